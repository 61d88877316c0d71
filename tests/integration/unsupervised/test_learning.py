"""A tiny model learns a cipher language, through the real commands."""

import re
from types import SimpleNamespace

import pytest
from fairseq.models.transformer import TransformerModel
from sacrebleu import corpus_bleu


@pytest.fixture(scope="module")
def trained(corpus, blimo, fairseq, tmp_path_factory):
    """Sees nothing but the two monolingual texts."""
    root = tmp_path_factory.mktemp("trained")
    lexicon = root / "lexicon.tsv"
    blimo("map", corpus.text / "mono.src", corpus.text / "mono.tgt", "-o", lexicon)
    flags = "--dropout 0 --lr 0.02 --warmup-updates 10 --max-tokens 400 --max-update 160 --encoder-layers 1"
    flags += " --validate-interval 99 --save-interval 99 --log-interval 20"
    log = fairseq("train", corpus.data, *corpus.tiny, *flags.split(), "--lexicon", lexicon, cwd=root)
    return SimpleNamespace(log=log, lexicon=lexicon, checkpoint=root / "checkpoints" / "checkpoint_best.pt")


def compute_bleu(translations, references):
    assert len(translations) == len(references)
    return corpus_bleu(translations, [references]).score


@pytest.mark.parametrize(("source", "target"), [("src", "tgt"), ("tgt", "src")])
def test_reordered_cipher_is_learned_from_monolingual_text(
    corpus, trained, fairseq, parse_hypotheses, blimo, source, target
):
    flags = [corpus.data, *corpus.task, "-s", source, "-t", target, "--path", trained.checkpoint]
    translations = parse_hypotheses(fairseq("generate", *flags))
    word_by_word = blimo(
        "translate", trained.lexicon, stdin="\n".join(corpus.test["src"])
    ).stdout.splitlines()
    assert compute_bleu(word_by_word, corpus.test["tgt"]) < 30
    assert compute_bleu(translations, corpus.test[target]) > 60

    interactive_output = fairseq(
        "interactive", *flags, "--buffer-size", 64, "--batch-size", 64, stdin="\n".join(corpus.test[source])
    )
    assert parse_hypotheses(interactive_output) == translations
    directory = str(trained.checkpoint.parent)
    hub = TransformerModel.from_pretrained(
        directory, trained.checkpoint.name, str(corpus.data), source_lang=source, target_lang=target
    )
    assert hub.translate(corpus.test[source]) == translations
    hub.models[0] = hub.models[0].build_directional_model()
    assert hub.translate(corpus.test[source]) == translations


def test_log_reports_coverage_losses_samples_and_round_trip(trained):
    assert re.search(r"the lexicon covers \d+ of \d+ tgt words", trained.log)
    assert re.search(r"lm_loss=[\d.]+, back_loss=[\d.]+", trained.log)
    assert re.search(r"update 50, src: \w.* \| tgt: \w", trained.log)
    assert float(re.search(r"round_trip_bleu ([\d.]+) \| copy_rate 0", trained.log)[1]) > 60
