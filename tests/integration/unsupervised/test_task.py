"""The loss, the start, the model and validation, in this process."""

import shlex

import numpy as np
import pytest
import torch
from fairseq.logging import metrics
from torch.nn import functional

from fairseq_blimo.errors import InputError
from fairseq_blimo.optim.schedule import Progress
from fairseq_blimo.synthetic import SyntheticPair

PAD = 1


@pytest.fixture
def build_training(corpus, build_task):
    """A task with its model, criterion and one training batch, past the warm-up."""

    def build_from_flags(*flags, data=corpus.data):
        torch.manual_seed(0)
        task, model, criterion = build_task(
            data, *corpus.tiny, "--dropout", 0, "--cpu-precision", "fp32", *(flags or corpus.lexicon_flags)
        )
        task.load_dataset("train")
        task.progress = Progress(update_count=100, budget_fraction=0.5)
        dataset = task.dataset("train")
        return task, model, criterion, dataset.collater(dataset.ordered_indices()[::250].tolist())

    return build_from_flags


def compute_reference_loss(model, source, target, source_side, target_side):
    """One sentence at a time, through fairseq's own layers."""
    total = 0
    for row, reference in zip(source, target, strict=True):
        row, reference = row[row != PAD], reference[reference != PAD]
        memory = model.encoders[source_side](row[None])
        logits, _ = model.decoders[target_side](reference.roll(1)[None], memory)
        total += functional.cross_entropy(logits[0], reference, reduction="sum")
    return total


def test_loss_is_weighted_sum_of_terms(corpus, build_training):
    flags = shlex.split("--alpha 0.3 --label-smoothing 0 --back-noise 0 --shared-layers 1")
    flags += ["--parallel-weight", 0.5]
    _, model, criterion, sample = build_training(*corpus.lexicon_flags, *flags, data=corpus.mixed)
    noised = []

    def record_output(add_noise):
        return lambda *args: noised.append(add_noise(*args)) or noised[-1]

    criterion._add_noise = [record_output(add_noise) for add_noise in criterion._add_noise]
    loss, size, log = criterion(model, sample)

    clean, pairs = sample["sentences"], sample["parallel"]
    lm = sum(compute_reference_loss(model, noised[side], clean[side], side, side) for side in (0, 1))
    back = sum(
        compute_reference_loss(model, model.translate(clean[side], side), clean[side], 1 - side, side)
        for side in (0, 1)
    )
    parallel = sum(
        compute_reference_loss(model, pairs[1 - side], pairs[side], 1 - side, side) for side in (0, 1)
    )
    expected = 0.3 * lm + 0.7 * back + 0.5 * parallel
    assert not torch.equal(noised[0], clean[0])
    assert size == sum((side != PAD).sum() for side in clean)
    torch.testing.assert_close(
        [loss, log["lm_loss"], log["back_loss"]], [expected, lm, back], rtol=1e-4, atol=0
    )
    gradients = [torch.autograd.grad(value, list(model.parameters())) for value in (loss, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-2, atol=1e-3)


@pytest.mark.parametrize(
    ("alpha", "passes", "translations"),
    [("1", [(0, 0), (1, 1)], 0), ("0", [(1, 0), (0, 1)], 2), ("0:1,50:0", [(1, 0), (0, 1)], 2)],
)
def test_zero_weight_term_is_not_computed(corpus, build_training, alpha, passes, translations):
    _, model, criterion, sample = build_training(*corpus.lexicon_flags, "--alpha", alpha)
    seen, translated, translate = [], [], model.translate
    model.register_forward_pre_hook(lambda _, args, options: seen.append(options["sides"]), with_kwargs=True)
    model.translate = lambda *args: translated.append(args) or translate(*args)
    criterion(model, sample)
    assert (seen, len(translated)) == (passes, translations)


def test_warmup_translates_by_lexicon_from_equal_embeddings(build_training):
    task, model, _, sample = build_training()
    gold = SyntheticPair(words=40).lexicon.best()
    source, target = task.dictionaries
    assert all(
        torch.equal(
            model.get_embedding_table(0)[source.index(s)], model.get_embedding_table(1)[target.index(t)]
        )
        for s, t in gold.items()
    )
    task.progress = Progress()
    sentence = sample["sentences"][0][-1]
    translation = task.back_translate(model, sentence[None], 0, 0.0)[0]
    expected = {gold[word] for word in source.string(sentence).split()}
    assert len(expected & set(target.string(translation).split())) >= 0.7 * len(expected)


@pytest.mark.parametrize(
    ("until", "epoch", "updates", "by_model"),
    [("auto", 2, 100, False), ("auto", 3, 100, True), ("auto", 1, 2000, True), ("30%", 1, 100, True)],
)
def test_default_warmup_lasts_two_epochs_of_small_text(
    corpus, build_training, until, epoch, updates, by_model
):
    task, model, _, sample = build_training(*corpus.lexicon_flags, "--word-by-word-until", until)
    task.begin_epoch(epoch, model)
    task.progress = Progress(updates, budget_fraction=0.5)
    batch = sample["sentences"][0]
    assert torch.equal(task.back_translate(model, batch, 0, 0.0), model.translate(batch, 0)) == by_model


def test_untrained_model_prefers_translations_of_input(corpus, build_training):
    gold = SyntheticPair(words=40).lexicon.best()

    def compute_margin(gain):
        task, model, _, _ = build_training(*corpus.lexicon_flags, "--copy-gain", gain)
        source, target = task.dictionaries
        tokens = torch.tensor([[source.index(word), source.eos()] for word in gold])
        logits = model(tokens, None, tokens[:, 1:])[0][:, 0]
        return (
            logits[range(len(gold)), [target.index(word) for word in gold.values()]] - logits.mean(1)
        ).mean()

    assert compute_margin(3) > compute_margin(0) + 2


def test_mined_translation_replaces_back_translation(corpus, build_training, tmp_path):
    task, model, _, sample = build_training()
    batches, dictionaries = sample["sentences"], task.dictionaries
    mined = [
        words.string(batch[2][batch[2] != PAD]) for words, batch in zip(dictionaries, batches, strict=True)
    ]
    for language, line in zip(task.languages, mined, strict=True):
        (tmp_path / f"pairs.{language}").write_text(f"\n{line}\n")
    task, model, _, _ = build_training(*corpus.lexicon_flags, "--mined-pairs", tmp_path / "pairs")
    for side, batch in enumerate(batches):
        expected, found = (
            [dictionaries[1 - side].string(row[row != PAD]) for row in rows]
            for rows in (model.translate(batch, side), task.back_translate(model, batch, side, 0.0))
        )
        assert expected[2] != mined[1 - side]
        assert found == [*expected[:2], mined[1 - side], *expected[3:]]

    (tmp_path / "pairs.tgt").write_text("one line\n")
    with pytest.raises(InputError, match=r"pairs.src has 2 lines and .*pairs.tgt has 1"):
        build_training(*corpus.lexicon_flags, "--mined-pairs", tmp_path / "pairs")


def test_mapped_vectors_initialize_embeddings(build_training, tmp_path):
    gold = SyntheticPair(words=40).lexicon
    matrix = np.random.default_rng(0).normal(size=(len(gold), 20))
    for name, words in (("src", gold.sources), ("tgt", gold.targets)):
        rows = (f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, matrix, strict=True))
        (tmp_path / name).write_text(f"{len(words)} 20\n" + "".join(rows))
    vectors = ["--source-vectors", tmp_path / "tgt", "--target-vectors", tmp_path / "src"]
    task, model, _, _ = build_training("-s", "tgt", *vectors)
    source = model.get_embedding_table(0)[[task.dictionaries[0].index(word) for word in gold.sources]]
    target = model.get_embedding_table(1)[[task.dictionaries[1].index(word) for word in gold.targets]]
    unit = functional.normalize(torch.tensor(matrix).float())
    torch.testing.assert_close(source @ target.T, unit @ unit.T, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("shared", "encoder", "decoder"), [(0, [0, 0], [0, 0]), (1, [0, 1], [1, 0]), (2, [1, 1], [1, 1])]
)
def test_top_encoder_and_bottom_decoder_layers_are_shared(build_training, shared, encoder, decoder):
    _, model, _, _ = build_training("--from-scratch", "--shared-layers", shared)
    for (first, second), expected in ((model.encoders, encoder), (model.decoders, decoder)):
        assert [a is b for a, b in zip(first.layers, second.layers, strict=True)] == expected


def test_flags_override_paper_preset_loss(corpus, build_task):
    flags = ["--arch", "unsup_transformer_paper", "--from-scratch", "--word-drop", 0.3, "--back-noise", 0.5]
    _, model, criterion = build_task(corpus.data, *corpus.task, *flags)
    assert (model.get_embedding_table(0).size(1), len(model.encoder.layers), model.args.shared_layers) == (
        100,
        4,
        3,
    )
    settings = criterion._cfg
    assert (settings.alpha, settings.word_blank) == ("0.5", 0.2)
    assert (settings.word_drop, settings.back_noise) == (0.3, "0.5")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--lexicon.*--from-scratch"),
        ("--lexicon missing.tsv", "missing.tsv"),
        ("--from-scratch --mined-pairs missing", "missing.src"),
        ("--source-vectors a.vec", "both"),
        ("--from-scratch --criterion cross_entropy", "--criterion unsup_loss, not cross_entropy"),
        ("--from-scratch --arch transformer", "--arch unsup_transformer, not transformer"),
        ("--from-scratch --shared-layers 3", "has 2 layers"),
        ("--from-scratch --alpha 2", "--alpha"),
        ("--from-scratch --word-drop 10", "--word-drop"),
        ("--from-scratch --encoder-layerdrop 0.1", "--encoder-layerdrop"),
        ("--from-scratch -s src -t xx", "dict.xx.txt"),
    ],
)
def test_invalid_flag_is_named(corpus, build_task, flags, message):
    with pytest.raises(InputError, match=message):
        build_task(corpus.data, *corpus.tiny, *flags.split())


def test_lexicon_without_coverage_is_rejected(corpus, build_training, tmp_path):
    (tmp_path / "upper.tsv").write_text(
        "\n".join(f"{s.upper()}\t{t.upper()}" for s, t, _ in SyntheticPair(40).lexicon)
    )
    with pytest.raises(InputError, match="the lexicon covers 0 of"):
        build_training("--lexicon", tmp_path / "upper.tsv")


def validate(task, model, criterion):
    task.load_dataset("valid")
    dataset = task.dataset("valid")
    with metrics.aggregate(new_root=True) as totals:
        for indices in np.array_split(dataset.ordered_indices(), 2):
            task.reduce_metrics(
                [task.valid_step(dataset.collater(indices.tolist()), model, criterion)[2]], criterion
            )
    return totals.get_smoothed_values()


def test_validation_is_held_out_and_penalizes_copying(build_training):
    task, model, criterion, _ = build_training("--from-scratch")
    model.translate = lambda tokens, *_: tokens
    translator = validate(task, model, criterion)
    task._scorers[1] = task._scorers[0]
    copier = validate(task, model, criterion)
    assert [translator[key] for key in ("round_trip_bleu", "copy_rate", "bleu_gap")] == [100, 0, 0]
    assert [copier[key] for key in ("round_trip_bleu", "copy_rate", "bleu_gap")] == [100, 1, 100]
    for train, valid in zip(task.dataset("train").sides, task.dataset("valid").sides, strict=True):
        assert sorted([*train.rows, *valid.rows]) == list(range(1500))


def test_parallel_validation_set_is_preferred(corpus, build_training):
    task, model, criterion, sample = build_training(data=corpus.mixed)
    gold = SyntheticPair(words=40).lexicon.best()
    for source, target in zip(*sample["parallel"], strict=True):
        words = (
            side.string(row[row != PAD]).split()
            for side, row in zip(task.dictionaries, (source, target), strict=True)
        )
        assert sorted(map(gold.get, next(words))) == sorted(next(words))
    scores = validate(task, model, criterion)
    assert "round_trip_bleu" not in scores
    assert scores["bleu_gap"] == pytest.approx(100 - scores["bleu"], abs=0.011)
    assert len(task.dataset("train")) == 1500


@pytest.mark.parametrize("template", ["\u2581{} {}", "{}@@ {}", "{} @@{}"])
def test_validation_scores_words_not_subwords(corpus, run_preprocess, build_training, tmp_path, template):
    word_count = 0
    for language, lines in corpus.test.items():
        words = [line.split() for line in lines]
        word_count += sum(map(len, words))
        lines = [" ".join(template.format(word[:2], word[2:]) for word in line) for line in words]
        (tmp_path / f"text.{language}").write_text("\n".join(lines), encoding="utf-8")
        prefixes = ["--trainpref", tmp_path / "text", "--validpref", tmp_path / "text"]
        run_preprocess("--only-source", "-s", language, *prefixes, "--destdir", tmp_path)
    task, model, _, _ = build_training("--from-scratch", data=tmp_path)
    task.load_dataset("valid")
    dataset = task.dataset("valid")
    statistics = task.compute_bleu_statistics(dataset.collater(dataset.ordered_indices().tolist()), model)
    assert statistics["_round_trip_bleu0_ref_len"] + statistics["_round_trip_bleu1_ref_len"] == word_count


def test_validation_follows_eval_bleu_args(corpus, build_training):
    flags = ["--from-scratch", "--eval-bleu-args", '{"beam": 2, "min_len": 3, "max_len_b": 3}']
    task, model, _, sample = build_training(*flags)
    statistics = task.compute_bleu_statistics(sample, model)
    assert [statistics[f"_round_trip_bleu{side}_sys_len"] for side in (0, 1)] == [3 * len(sample["id"])] * 2
