# What the run.sh scripts share. It takes their five arguments, and leaves the rest in "$@".

if (($# < 5)); then
  echo "usage: $0 DIR SRC TGT OUT MINUTES [flags for fairseq-train]" >&2
  exit 2
fi
dir=$1 src=$2 tgt=$3 out=$4 minutes=$5
shift 5

PATH=$PATH:$(dirname "${BASH_SOURCE[0]}")/../.venv/bin

# Validate and save by updates, since an epoch may take a second or an hour.
checkpoints=(--save-dir "$out/checkpoints" --save-interval-updates 500 --keep-interval-updates 1
  --validate-interval 1000000 --save-interval 1000000 --skip-invalid-size-inputs-valid-test)
search=(--path "$out/checkpoints/checkpoint_best.pt" --beam 5 --max-len-a 2 --max-len-b 10 --unkpen 100
  --max-tokens 2000 --num-workers 0)

fail() {
  echo "Error: $*" >&2
  exit 1
}

# list_outputs DIRECTORY: the files that a run has written there, as relative paths.
list_outputs() (
  cd "$1"
  shopt -s nullglob
  for path in bin/dict.*.txt bin/*.{bin,idx,unk} checkpoints/checkpoint*.pt lexicon.tsv pairs.{"$src","$tgt"} \
    hyp.{"$src-$tgt","$tgt-$src"} {preprocess,train,generate}*.log; do
    [[ ! -f $path ]] || echo "$path"
  done
)

# move_outputs FROM TO
move_outputs() {
  list_outputs "$1" | while IFS= read -r path; do
    mkdir -p "$2/$(dirname "$path")"
    mv "$1/$path" "$2/$path"
  done
}

has_checkpoint() {
  [[ $(list_outputs "$1") == *checkpoints/* ]]
}

# prepare_run INPUT...: check the arguments, and move an earlier run aside, which fairseq would otherwise resume.
prepare_run() {
  [[ $minutes =~ ^[0-9]*\.?[0-9]+$ ]] || fail "MINUTES must be a number, not '$minutes'"
  for input; do [[ -r $input ]] || fail "cannot read $input"; done
  mkdir -p "$out"
  backup=$(mktemp -d "$out/previous.XXXXXX")
  trap finish_run EXIT
  move_outputs "$out" "$backup"
}

# The earlier run's checkpoints are deleted only when this run has succeeded.
finish_run() {
  if (($? == 0)) && [[ -f $out/hyp.$src-$tgt ]] || ! has_checkpoint "$backup"; then
    rm -r "$backup"
  elif has_checkpoint "$out"; then
    echo "The earlier run is kept in $backup" >&2
  else
    list_outputs "$out" | while IFS= read -r path; do rm "$out/$path"; done
    move_outputs "$backup" "$out"
    rm -r "$backup"
  fi
}

# run_logged NAME COMMAND...: run a command with its output in OUT/NAME.log.
run_logged() {
  local log=$out/$1.log
  shift
  echo "[${SECONDS}s] $1 > $log" >&2
  "$@" >"$log" 2>&1 || fail "$1 failed: $(tail -n 1 "$log")"
}

# compute_training_hours TEXT...: what is left of MINUTES, less the time to start up and to translate TEXT.
compute_training_hours() {
  cat "$@" | LC_ALL=C awk -v minutes="$minutes" -v used="$SECONDS" '
    { words += NF }
    END {
      seconds = minutes * 60 * 0.99 - used - 18 - words / 700
      if (seconds < 10) {
        print "Warning: MINUTES leaves no time for training; taking 10 seconds more" > "/dev/stderr"
        seconds = 10
      }
      printf "%.6f", seconds / 3600
    }'
}

# print_bleu SRC TGT: score standard input against the test set.
print_bleu() {
  local result
  result=$(sacrebleu "$dir/test.$2" --tokenize none --force -f text -w 2) || fail "cannot score $1-$2"
  echo "[${SECONDS}s] $1-$2 $result"
}

# score_log NAME SRC TGT: take the translations from OUT/NAME.log, in the order of the test set, and score them.
score_log() {
  local hypotheses=$out/hyp.$2-$3
  grep -a '^H-' "$out/$1.log" | LC_ALL=C sort -t- -k2,2n | cut -f3 >"$hypotheses"
  print_bleu "$2" "$3" <"$hypotheses"
}
