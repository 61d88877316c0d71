#!/usr/bin/env bash
# From tokenized DIR/{train,valid,test}.LANG to OUT/hyp.SRC-TGT and its BLEU, within MINUTES.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
prepare_run "$dir"/{train,valid,test}.{"$src","$tgt"}
for split in valid test; do
  counts=("$(grep -ac '' "$dir/$split.$src" || true)" "$(grep -ac '' "$dir/$split.$tgt" || true)")
  ((counts[0] == counts[1])) || fail "$dir/$split.$src has ${counts[0]} lines and $split.$tgt has ${counts[1]}"
done
plugin=(--user-dir "$(blimo user-dir)" --task lexicon_translation -s "$src" -t "$tgt")

blimo induce "$dir/train.$src" "$dir/train.$tgt" --tokenized -o "$out/lexicon.tsv"
blimo dicts "$out/lexicon.tsv" -s "$src" -t "$tgt" --trainpref "$dir/train" --destdir "$out/bin" \
  --min-count 2 --vocab-size 30000

run_logged preprocess fairseq-preprocess "${plugin[@]}" --destdir "$out/bin" --workers 2 \
  --srcdict "$out/bin/dict.$src.txt" --tgtdict "$out/bin/dict.$tgt.txt" \
  --trainpref "$dir/train" --validpref "$dir/valid" --testpref "$dir/test"

hours=$(compute_training_hours "$dir"/{valid,test}."$tgt")
run_logged train fairseq-train "$out/bin" "${plugin[@]}" --arch lexicon_transformer --stop-time-hours "$hours" \
  --eval-bleu --eval-bleu-args '{"beam": 1, "max_len_a": 2, "max_len_b": 10}' \
  --best-checkpoint-metric bleu --maximize-best-checkpoint-metric "${checkpoints[@]}" "$@"

run_logged generate fairseq-generate "$out/bin" "${plugin[@]}" "${search[@]}"
score_log generate "$src" "$tgt"
