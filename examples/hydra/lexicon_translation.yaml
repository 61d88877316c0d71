# fairseq-hydra-train --config-dir examples/hydra --config-name lexicon_translation task.data=BIN
hydra:
  run:
    dir: .
  output_subdir: null

common:
  user_dir: fairseq_blimo

task:
  _name: lexicon_translation
  data: ???
  eval_bleu: true
  eval_bleu_args: '{"beam": 1, "max_len_a": 2, "max_len_b": 10}'

model:
  _name: lexicon_transformer

optimization:
  stop_time_hours: 0.2

dataset:
  skip_invalid_size_inputs_valid_test: true

checkpoint:
  no_epoch_checkpoints: true
  best_checkpoint_metric: bleu
  maximize_best_checkpoint_metric: true
