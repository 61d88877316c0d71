# fairseq-hydra-train --config-dir examples/hydra --config-name unsup_translation \
#   task.data=BIN task.lexicon=FILE
hydra:
  run:
    dir: .
  output_subdir: null

common:
  user_dir: fairseq_blimo

task:
  _name: unsup_translation
  data: ???
  lexicon: ???

model:
  _name: unsup_transformer

optimization:
  stop_time_hours: 0.5

checkpoint:
  no_epoch_checkpoints: true
