import re
import shlex
import shutil
from types import SimpleNamespace

import pytest
import torch
from fairseq.models.transformer import TransformerModel
from sacrebleu import corpus_bleu

import fairseq_blimo
from fairseq_blimo.errors import InputError
from fairseq_blimo.synthetic import SyntheticPair

TASK = ["--user-dir", fairseq_blimo.__path__[0], "--task", "lexicon_translation"]
TINY = shlex.split("--arch lexicon_transformer --encoder-embed-dim 48 --encoder-layers 1 --decoder-layers 2")
TRAINING = shlex.split(
    "--dropout 0.05 --lr 0.015 --warmup-updates 20 --max-tokens 600 --no-epoch-checkpoints"
)


def get_preprocess_flags(text, out, splits=("train",)):
    dictionaries = ["--srcdict", text / "dict.src.txt", "--tgtdict", text / "dict.tgt.txt"]
    prefixes = [flag for split in splits for flag in (f"--{split}pref", text / split)]
    return ["-s", "src", "-t", "tgt", "--destdir", out, *dictionaries, *prefixes]


@pytest.fixture(scope="module")
def make_dictionaries(blimo):
    return lambda text: blimo(
        "dicts", text / "gold.tsv", "-s", "src", "-t", "tgt", "--trainpref", text / "train", "--destdir", text
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory, make_dictionaries, fairseq):
    """A trained model. Its data went through stock fairseq-preprocess, and was then moved."""
    root = tmp_path_factory.mktemp("lexicon")
    text = root / "text"
    SyntheticPair(words=40).write(text, train=2000, held_out=21)
    make_dictionaries(text)
    fairseq("preprocess", *get_preprocess_flags(text, root / "first", ("train", "valid", "test")))
    data = shutil.move(root / "first", root / "bin")
    train = [data, *TASK, *TINY, *TRAINING, "--max-update", 120, "--save-interval-updates", 110]
    train += ["--eval-bleu", "--eval-bleu-args", '{"beam": 1, "max_len_b": 15}']
    log = fairseq("train", *train, "--save-dir", root / "model")
    sources, references = ((text / f"test.{side}").read_text().splitlines() for side in ("src", "tgt"))
    checkpoint = root / "model" / "checkpoint_last.pt"
    return SimpleNamespace(**locals())


@pytest.fixture(scope="module")
def translations(trained, fairseq, parse_hypotheses):
    return parse_hypotheses(fairseq("generate", trained.data, *TASK, "--path", trained.checkpoint))


@pytest.fixture
def pretrained(trained):
    return TransformerModel.from_pretrained(
        str(trained.checkpoint.parent), trained.checkpoint.name, str(trained.data), user_dir="fairseq_blimo"
    )


def test_generate_translates_all_21_sentences(trained, translations):
    assert len(translations) == len(trained.sources) == 21
    assert corpus_bleu(translations, [trained.references]).score > 80


def test_validation_scores_every_sentence(trained):
    last = re.findall(r"valid on 'valid' subset \|.*", trained.log)[-1]
    assert "| bsz 10.5 |" in last  # The mean of 16 and 5.
    assert float(re.search(r"\| bleu ([\d.]+)", last)[1]) > 80


def test_interactive_matches_generate(trained, translations, fairseq, parse_hypotheses):
    flags = ["--path", trained.checkpoint, "--buffer-size", 32, "--batch-size", 32]
    assert (
        parse_hypotheses(
            fairseq("interactive", trained.data, *TASK, *flags, stdin="\n".join(trained.sources))
        )
        == translations
    )


def test_from_pretrained_matches_generate(trained, translations, pretrained):
    assert pretrained.translate(trained.sources) == translations


def test_moved_checkpoint_needs_only_its_dictionaries(trained, translations, tmp_path):
    for path in (trained.checkpoint, *trained.data.glob("dict.*")):
        shutil.copy(path, tmp_path)
    hidden = trained.root.rename(trained.root.with_name("hidden"))
    try:
        moved = TransformerModel.from_pretrained(str(tmp_path), trained.checkpoint.name)
    finally:
        hidden.rename(trained.root)
    assert moved.translate(trained.sources) == translations


def test_checkpoint_rejects_reverse_direction(trained):
    directory, reversed_languages = (
        str(trained.checkpoint.parent),
        {"source_lang": "tgt", "target_lang": "src"},
    )
    with pytest.raises(InputError, match="not in that direction"):
        TransformerModel.from_pretrained(
            directory, trained.checkpoint.name, str(trained.data), **reversed_languages
        )


def test_damaged_checkpoint_gives_one_line_error(trained, fairseq, tmp_path):
    damaged = bytearray(trained.checkpoint.read_bytes())
    middle = len(damaged) // 2
    damaged[middle : middle + 1000] = bytes(1000)
    (tmp_path / "model.pt").write_bytes(damaged)
    output = fairseq("generate", trained.data, *TASK, "--path", tmp_path / "model.pt", fails=True)
    assert "Traceback" not in output
    assert re.fullmatch("Error: cannot load .*model.pt: .*damaged.*", output.splitlines()[-1])


def test_encoder_decoder_and_output_share_embeddings(pretrained):
    (model,) = pretrained.models
    assert model.encoder.embed_tokens.weight is model.decoder.embed_tokens.weight
    assert model.encoder.embed_tokens.weight is model.decoder.output_projection.weight


def test_size_flags_take_effect(pretrained):
    (model,) = pretrained.models
    assert (len(model.encoder.layers), len(model.decoder.layers)) == (1, 2)
    assert model.decoder.layers[0].fc1.weight.shape == (192, 48)


@pytest.mark.parametrize("search", [{"beam": 3}, {"beam": 1, "sampling": True}])
def test_filler_is_never_generated(trained, pretrained, search):
    fillers = torch.tensor(pretrained.tgt_dict.get_filler_indices())
    output_layer = pretrained.models[0].decoder.output_projection
    output_layer.register_forward_hook(lambda _, x, logits: logits.index_fill(-1, fillers, logits.max() + 5))
    output = " ".join(pretrained.translate(trained.sources, **search))
    assert len(output.split()) > 21
    assert "madeupword" not in output


def test_resumed_run_reproduces_weights(trained, fairseq, have_equal_weights, tmp_path):
    (intermediate,) = trained.checkpoint.parent.glob("checkpoint_*_110.pt")
    shutil.copy(intermediate, tmp_path / "checkpoint_last.pt")
    assert "@ 110 updates" in fairseq("train", *trained.train, "--save-dir", tmp_path)
    assert have_equal_weights(tmp_path / "checkpoint_last.pt", trained.checkpoint)
    assert not have_equal_weights(intermediate, trained.checkpoint)


def test_stock_optimizer_and_criterion_use_annealed_rate(trained, fairseq):
    flags = "--optimizer adam --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --lr 0.004"
    limits = "--max-update 8 --warmup-updates 1 --log-interval 1 --no-save --disable-validation"
    log = fairseq("train", trained.data, *TASK, *TINY, *flags.split(), *limits.split(), cwd=trained.root)
    rates = [float(rate) for rate in re.findall(r" lr=([\d.e-]+)", log)]
    assert "nll_loss" in log
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] < rates[0] / 2


def test_unaligned_dictionaries_give_one_line_error(trained, run_preprocess, fairseq, tmp_path):
    run_preprocess("-s", "src", "-t", "tgt", "--trainpref", trained.text / "train", "--destdir", tmp_path)
    output = fairseq("train", tmp_path, *TASK, *TINY, fails=True, cwd=tmp_path)
    assert "Traceback" not in output
    assert re.fullmatch("Error: .* are not aligned: .*blimo dicts.*", output.splitlines()[-1])


def test_architecture_rejects_unaligned_dictionaries_under_stock_task(
    trained, run_preprocess, build_task, tmp_path
):
    run_preprocess("-s", "src", "-t", "tgt", "--trainpref", trained.text / "train", "--destdir", tmp_path)
    with pytest.raises(InputError, match="blimo dicts"):
        build_task(tmp_path, *TINY)
    _, model, _ = build_task(tmp_path, *TASK, *TINY, "--separate-tables")
    assert model.encoder.embed_tokens is not model.decoder.embed_tokens


def test_joined_dictionary_counts_as_aligned(trained, run_preprocess, build_task, tmp_path):
    text = ["-s", "src", "-t", "tgt", "--trainpref", trained.text / "valid"]
    run_preprocess(*text, "--joined-dictionary", "--destdir", tmp_path)
    _, model, _ = build_task(tmp_path, *TASK, *TINY)
    assert model.encoder.embed_tokens is model.decoder.embed_tokens


@pytest.mark.parametrize("arch", ["transformer_tiny", "lstm_wiseman_iwslt_de_en"])
def test_stock_architectures_share_aligned_embeddings(trained, build_task, arch):
    task, model, _ = build_task(trained.data, *TASK, "--arch", arch, "--share-all-embeddings")
    assert model.encoder.embed_tokens is model.decoder.embed_tokens
    assert task.source_dictionary != task.target_dictionary


def test_default_criterion_rejects_model_without_output_projection(trained, build_task):
    _, model, criterion = build_task(trained.data, *TASK, "--arch", "lstm_wiseman_iwslt_de_en")
    with pytest.raises(InputError, match="--criterion cross_entropy"):
        criterion(model, {})


def test_private_channels_receive_their_own_gradient(trained, build_task):
    _, model, _ = build_task(trained.data, *TASK, *TINY, "--private-dim", 8)
    source = model.encoder.embed_tokens
    source(torch.tensor([5])).sum().backward()
    assert model.decoder.embed_tokens.weight.grad[5].tolist() == [1] * 40 + [0] * 8
    assert source.private.grad[5].tolist() == [1] * 8


def test_source_embedding_mixes_translations_and_private_row(trained, build_task, tmp_path):
    task, _, _ = build_task(trained.data, *TASK, *TINY)
    source, target = task.src_dict, task.tgt_dict
    most_frequent, second = torch.tensor(source.count).topk(2).indices.tolist()
    entries = [(most_frequent, 10, 0.3), (most_frequent, 11, 0.4), (second, 10, 0.2)]
    rows = [f"{source[s]}\t{target[t]}\t{score}\n" for s, t, score in entries]
    (tmp_path / "lexicon.tsv").write_text("source\ttarget\tscore\n" + "".join(rows))
    flags = ["--source-lexicon", tmp_path / "lexicon.tsv", "--private-words", 1]
    _, model, _ = build_task(trained.data, *TASK, *TINY, *flags)
    embedding, table = model.encoder.embed_tokens, model.decoder.embed_tokens.weight
    expected = table[[source.unk()] * len(source)]
    expected[: source.nspecial] = table[: source.nspecial]
    expected[most_frequent], expected[second] = (
        0.6 * table[10] + 0.8 * table[11] + embedding.private[0],
        table[10],
    )
    torch.testing.assert_close(embedding.weight, expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--separate-tables", "choose one of"),
        ("--private-words -1", "--private-words"),
        ("-s tgt -t src", "the lexicon covers 0 of"),
        ("--task translation --criterion cross_entropy", "--task lexicon_translation"),
    ],
)
def test_invalid_source_lexicon_is_rejected(trained, build_task, flags, message):
    with pytest.raises(InputError, match=message):
        build_task(trained.data, *TASK, *TINY, "--source-lexicon", trained.text / "gold.tsv", *flags.split())


def test_paper_preset_has_dimension_256_in_reverse_direction(trained, build_task):
    task, model, _ = build_task(
        trained.data, *TASK, "-s", "tgt", "-t", "src", "--arch", "lexicon_transformer_paper"
    )
    assert model.encoder.embed_tokens.weight.shape == (len(task.tgt_dict), 256)


@pytest.fixture(scope="module")
def mongolian_chinese(tmp_path_factory, make_dictionaries):
    text = tmp_path_factory.mktemp("joined")
    (text / "train.src").write_text("\ufeffᠭᠡᠷ\u202fᠦᠨ ᠨᠣᠮ\n\nᠨᠣᠮ\n", encoding="utf-8")
    (text / "train.tgt").write_text("家的 书本\n书本\n书本\n", encoding="utf-8")
    (text / "gold.tsv").write_text("source\ttarget\tscore\nᠨᠣᠮ\t书本\t1\n", encoding="utf-8")
    make_dictionaries(text)
    return text


def test_narrow_space_words_are_kept_and_empty_pairs_skipped(
    mongolian_chinese, run_preprocess, build_task, tmp_path
):
    run_preprocess(*TASK, *get_preprocess_flags(mongolian_chinese, tmp_path))
    task, _, _ = build_task(tmp_path, *TASK, *TINY)
    task.load_dataset("train")
    assert task.src_dict.string(task.dataset("train").src[0]) == "ᠭᠡᠷ\u202fᠦᠨ ᠨᠣᠮ"
    batches = task.get_batch_iterator(
        task.dataset("train"), max_tokens=50, max_positions=(9, 9)
    ).frozen_batches
    assert sorted(index for batch in batches for index in batch) == [0, 2]


def test_data_split_at_narrow_space_is_rejected(mongolian_chinese, run_preprocess, build_task, tmp_path):
    run_preprocess(*get_preprocess_flags(mongolian_chinese, tmp_path))
    task, _, _ = build_task(tmp_path, *TASK, *TINY)
    with pytest.raises(InputError, match=r"U\+202F.*--task lexicon_translation"):
        task.load_dataset("train")


def test_validation_bleu_counts_chinese_characters(mongolian_chinese, run_preprocess, build_task, tmp_path):
    run_preprocess(*TASK, *get_preprocess_flags(mongolian_chinese, tmp_path))
    task, model, _ = build_task(tmp_path, *TASK, *TINY, "--eval-bleu")
    reference = task.tgt_dict.encode_line("家的 书本 书本", add_if_not_exist=False)
    task.inference_step = lambda *args: [[{"tokens": reference}]]
    statistics = task.compute_bleu_statistics({"target": reference[None]}, model)
    assert [statistics[f"_bleu0_{name}"] for name in ("sys_len", "ref_len", "counts3")] == [6, 6, 3]
