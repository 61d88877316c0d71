#!/usr/bin/env bash
# Both pipelines on a synthetic language pair, with a tiny model. usage: run.sh [OUT]
set -euo pipefail
examples=$(cd "$(dirname "$0")/.." && pwd)
PATH=$PATH:$examples/../.venv/bin
out=${1:-$(mktemp -d)}
tiny=(--encoder-embed-dim 64 --encoder-layers 2 --decoder-layers 2 --dropout 0 --lr 0.01 --warmup-updates 20
  --max-tokens 600)

# show RUN: a few lexicon entries and translations.
show() {
  echo "Lexicon:"
  head -n 6 "$out/$1/lexicon.tsv" | cut -f1-3 | sed 's/^/  /'
  echo "Translations:"
  paste "$out/data/test.src" "$out/$1/hyp.src-tgt" "$out/data/test.tgt" |
    awk -F'\t' 'NR <= 3 { printf "  source     %s\n  output     %s\n  reference  %s\n\n", $1, $2, $3 }'
}

"$(dirname "$(command -v blimo)")/python" -m fairseq_blimo.synthetic "$out/data"

echo "== From parallel text: lexicon, aligned dictionaries, one embedding table =="
"$examples/shared_embedding/run.sh" "$out/data" src tgt "$out/parallel" 10 "${tiny[@]}" --max-update 300
show parallel

echo "== From two unrelated texts: lexicon, word-by-word start, back-translation =="
"$examples/unsupervised/run.sh" "$out/data" src tgt "$out/unsupervised" 10 "${tiny[@]}" --max-update 300
show unsupervised

echo "Finished in $SECONDS s. The data, models and logs are in $out"
