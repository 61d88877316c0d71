#!/usr/bin/env bash
# From tokenized DIR/mono.LANG to OUT/hyp.SRC-TGT and OUT/hyp.TGT-SRC, within MINUTES.
# DIR/test.LANG is only translated and scored: neither training nor the choice of checkpoint sees it.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
prepare_run "$dir"/{mono,test}.{"$src","$tgt"}
plugin=(--user-dir "$(blimo user-dir)" --task unsup_translation)

blimo map "$dir/mono.$src" "$dir/mono.$tgt" -o "$out/lexicon.tsv" --pairs-output "$out"/pairs.{"$src","$tgt"}
echo "Word by word, the start to beat:"
blimo translate "$out/lexicon.tsv" --lm "$dir/mono.$tgt" <"$dir/test.$src" | print_bleu "$src" "$tgt"
blimo translate "$out/lexicon.tsv" --lm "$dir/mono.$src" --reverse <"$dir/test.$tgt" | print_bleu "$tgt" "$src"

for lang in "$src" "$tgt"; do
  run_logged "preprocess.$lang" fairseq-preprocess "${plugin[@]}" --only-source -s "$lang" --destdir "$out/bin" \
    --trainpref "$dir/mono" --testpref "$dir/test" --thresholdsrc 2 --nwordssrc 30000
done

hours=$(compute_training_hours "$dir"/test.{"$src","$tgt"})
run_logged train fairseq-train "$out/bin" "${plugin[@]}" --arch unsup_transformer --lexicon "$out/lexicon.tsv" \
  --mined-pairs "$out/pairs" --stop-time-hours "$hours" "${checkpoints[@]}" "$@"

run_logged "generate.$src" fairseq-generate "$out/bin" "${plugin[@]}" -s "$src" -t "$tgt" "${search[@]}"
score_log "generate.$src" "$src" "$tgt"
run_logged "generate.$tgt" fairseq-generate "$out/bin" "${plugin[@]}" -s "$tgt" -t "$src" "${search[@]}"
score_log "generate.$tgt" "$tgt" "$src"
