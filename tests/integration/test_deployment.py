import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import sentencepiece
import torch
from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq_cli import generate, train
from sacrebleu import corpus_bleu

from fairseq_blimo.deployment.export import ExportConfig, export_model
from fairseq_blimo.deployment.model_directory import is_checkpoint
from fairseq_blimo.deployment.translator import TranslationConfig, Translator
from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.training import SegmentationConfig, train_segmenter
from fairseq_blimo.synthetic import SyntheticPair

TINY = shlex.split(
    "--encoder-embed-dim 48 --encoder-layers 1 --decoder-layers 2 --dropout 0 --lr 0.015 --warmup-updates 20 "
    "--no-epoch-checkpoints --disable-validation --valid-subset test --save-interval 99 --cpu"
)
SEARCH = shlex.split("--beam 5 --unkpen 100 --max-len-a 2 --max-len-b 10 --num-workers 0 --cpu")


def run_training(*args):
    parsed = options.parse_args_and_arch(options.get_training_parser(), [*map(str, args), *TINY])
    train.main(convert_namespace_to_omegaconf(parsed))


@pytest.fixture(scope="module")
def run_generate(parse_hypotheses, tmp_path_factory):
    """The translations of the test set by fairseq-generate."""

    def run(*args):
        results = tmp_path_factory.mktemp("generated")
        flags = [*map(str, args), "--results-path", str(results), *SEARCH]
        generate.main(options.parse_args_and_arch(options.get_generation_parser(), flags))
        return parse_hypotheses((results / "generate-test.txt").read_text())

    return run


@pytest.fixture(scope="module")
def supervised(tmp_path_factory, blimo, run_preprocess):
    """A lexicon_translation model of lowercased text with full stops, cut into BPE pieces on both sides."""
    root = tmp_path_factory.mktemp("deployed")
    data, checkpoint, model = root / "bin", root / "checkpoint_last.pt", root / "model"
    SyntheticPair(words=40).write(root, train=2000, held_out=30)
    whole = {}
    for lang in ("src", "tgt"):
        bpe = SegmentationConfig(method="bpe", vocab_size=110)
        train_segmenter(text=[root / f"train.{lang}"], config=bpe).save(root / f"bpe.{lang}")
        for split in ("train", "test"):
            text = (root / f"{split}.{lang}").read_text().replace("\n", " .\n")
            (root / f"{split}.{lang}").write_text(Segmenter.load(root / f"bpe.{lang}").apply(text))
        whole[lang] = text.splitlines()
    langs = ["-s", "src", "-t", "tgt"]
    blimo("dicts", root / "gold.tsv", *langs, "--trainpref", root / "train", "--destdir", data)
    dictionaries = ["--srcdict", data / "dict.src.txt", "--tgtdict", data / "dict.tgt.txt"]
    run_preprocess(
        *langs, *dictionaries, "--trainpref", root / "train", "--testpref", root / "test", "--destdir", data
    )
    task = ["--task", "lexicon_translation"]
    flags = ["--max-tokens", 700, "--max-update", 170, "--private-dim", 8, "--save-dir", root]
    flags += ["--max-source-positions", 100, "--max-target-positions", 100]
    run_training(data, *task, "--arch", "lexicon_transformer", *flags)
    config = ExportConfig(segmenter=root / "bpe.src")
    export_model(checkpoint, model, config)
    raw = {lang: [line.replace(" .", ".") for line in lines] for lang, lines in whole.items()}
    return SimpleNamespace(**locals())


def test_float32_export_matches_fairseq_generate(supervised, run_generate, tmp_path):
    run = supervised
    expected = run_generate(run.data, *run.task, "--path", run.checkpoint)
    assert "@@" in "".join(expected)
    export_model(run.checkpoint, tmp_path, replace(run.config, quantization="float32"))
    translations = Translator(tmp_path, TranslationConfig(tokenized=True)).translate(run.whole["src"])
    assert translations == [line.replace(" @@", "") for line in expected]


def test_export_and_translate_commands_handle_raw_text(supervised, blimo, tmp_path):
    run = supervised
    export = blimo("export", run.checkpoint, "-o", tmp_path / "first", "--segmenter", run.config.segmenter)
    (summary,) = export.stderr.splitlines()
    assert "src (tokenizer src, lowercase, segmented)" in summary
    moved = shutil.move(tmp_path / "first", tmp_path / "moved")
    text = "\ufeff\r\n" + "\r\n".join(line.capitalize() for line in run.raw["src"])
    empty, *lines, end = blimo("translate", moved, stdin=text.encode()).stdout.decode().split("\n")
    assert (empty, end) == ("", "")
    assert corpus_bleu(lines, [run.raw["tgt"]], tokenize="none").score > 70


def test_paragraph_over_max_positions_is_fully_translated(supervised):
    translator, lines = Translator(supervised.model), supervised.raw["src"]
    assert len(" ".join(lines).split()) > 100
    (paragraph,) = translator.translate([" ".join(line.capitalize() for line in lines)])
    assert corpus_bleu([paragraph], [[" ".join(translator.translate(lines))]]).score > 95


def test_output_has_one_line_per_input_line(supervised):
    lines = ["", "</s> <pad>", "@@", "@@x", "\x00", "a\u2028b\x85c\rd", "😀 " * 600, "x" * 5000, " "]
    translations = Translator(supervised.model, TranslationConfig(beam=1)).translate(lines)
    assert len(translations) == len(lines)
    assert not set("<\n") & set("".join(translations))


def test_translator_imports_neither_torch_nor_fairseq(supervised):
    script = (
        "import sys; from fairseq_blimo.deployment.translator import Translator;"
        "Translator(sys.argv[1]).translate(['Ab, c.']);"
        "print({'torch', 'fairseq', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, supervised.model], text=True) == "set()\n"


def test_source_lexicon_model_exports_without_lexicon(run_preprocess, run_generate, tmp_path):
    SyntheticPair(words=40).write(tmp_path, train=2000, held_out=20)
    data, task = tmp_path / "bin", ["--task", "lexicon_translation"]
    prefixes = ["--trainpref", tmp_path / "train", "--testpref", tmp_path / "test"]
    run_preprocess("-s", "src", "-t", "tgt", *prefixes, "--destdir", data)
    flags = ["--source-lexicon", tmp_path / "gold.tsv", "--max-tokens", 500, "--max-update", 100]
    run_training(data, *task, "--arch", "lexicon_transformer", *flags, "--save-dir", tmp_path)
    (tmp_path / "gold.tsv").unlink()
    checkpoint = tmp_path / "checkpoint_last.pt"
    expected = run_generate(data, *task, "--path", checkpoint)
    sources, references = ((tmp_path / f"test.{lang}").read_text().splitlines() for lang in ("src", "tgt"))
    assert corpus_bleu(expected, [references]).score > 70
    export_model(checkpoint, tmp_path / "model", ExportConfig(quantization="float32"))
    assert Translator(tmp_path / "model", TranslationConfig(tokenized=True)).translate(sources) == expected


def test_unsupervised_model_exports_in_each_direction(run_preprocess, run_generate, tmp_path):
    SyntheticPair(words=40).write(tmp_path, train=1000, held_out=20)
    data, task = tmp_path / "bin", ["--task", "unsup_translation"]
    for lang in ("src", "tgt"):
        prefixes = ["--trainpref", tmp_path / "mono", "--testpref", tmp_path / "test"]
        run_preprocess("--only-source", "-s", lang, *prefixes, "--destdir", data)
    flags = ["--lexicon", tmp_path / "gold.tsv", "--max-tokens", 300, "--max-update", 50]
    run_training(
        data, *task, "-a", "unsup_transformer_paper", "--shared-layers", 1, *flags, "--save-dir", data
    )
    (tmp_path / "gold.tsv").unlink()
    data = shutil.move(data, tmp_path / "moved")
    checkpoint = data / "checkpoint_last.pt"
    for source, target in (("src", "tgt"), ("tgt", "src")):
        expected = run_generate(data, *task, "--path", checkpoint, "-s", source, "-t", target)
        export_model(checkpoint, tmp_path / "model", ExportConfig(target_lang=target, quantization="float32"))
        lines = Translator(tmp_path / "model").translate(
            (tmp_path / f"test.{source}").read_text().splitlines()
        )
        assert len(set(expected)) > 10
        # So young a model has near ties, on which the two searches may part.
        assert sum(line == other for line, other in zip(lines, expected, strict=True)) >= 18


def test_export_rejects_mismatched_inputs(supervised, tmp_path):
    run = supervised
    (tmp_path / "other").mkdir()
    for lang in ("src", "tgt"):
        first, second, *rest = (run.data / f"dict.{lang}.txt").read_text().splitlines(keepends=True)
        (tmp_path / "other" / f"dict.{lang}.txt").write_text("".join([second, first, *rest]))
    for message, changes in {
        "name the model with --segmenter": {"segmenter": None},
        "reproduces the segmentation of only": {"segmenter": run.root / "bpe.tgt"},
        "translates only -s src -t tgt": {"source_lang": "tgt"},
        "name their directory with --data": {"data": tmp_path},
        "was not trained on": {"data": tmp_path / "other"},
        "--target-tokenizer none": {"target_tokenizer": "no language"},
        "unknown quantization": {"quantization": "int4"},
    }.items():
        with pytest.raises(InputError, match=message):
            export_model(run.checkpoint, tmp_path / "model", replace(run.config, **changes))
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_export_rejects_unconvertible_checkpoints(supervised, tmp_path):
    def assert_rejected(message):
        with pytest.raises(InputError, match=message):
            export_model(tmp_path / "changed", tmp_path / "model", supervised.config)

    (tmp_path / "changed").write_bytes(supervised.checkpoint.read_bytes()[:5000])
    assert_rejected("damaged")
    state = torch.load(supervised.checkpoint)
    state["model"]["decoder.layers.0.fc1.bias"][0] = torch.nan
    torch.save(state, tmp_path / "changed")
    assert is_checkpoint(tmp_path / "changed")
    assert_rejected("diverged")
    state["cfg"]["model"]["decoder_attention_heads"] = 2
    torch.save(state, tmp_path / "changed")
    assert_rejected("--decoder-attention-heads")


def test_export_overwrites_only_model_directory(supervised, tmp_path):
    shutil.copytree(supervised.model, tmp_path / "model")
    (tmp_path / "model" / "notes.txt").write_text("mine")
    for output in (tmp_path / "model", tmp_path / "model" / "notes.txt", tmp_path):
        with pytest.raises(InputError, match="cannot write"):
            export_model(supervised.checkpoint, output, supervised.config)
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"


def test_damaged_or_newer_model_is_reported(supervised, tmp_path):
    model = shutil.copytree(supervised.model, tmp_path / "model")
    manifest = json.loads((model / "blimo.json").read_text())
    for name, contents, message in [
        (
            "model.bin",
            (model / "model.bin").read_bytes()[:-1] + b"\x01",
            "model.bin is missing or has changed",
        ),
        ("blimo.json", json.dumps(manifest | {"format": 99}).encode(), "needs a newer"),
        ("blimo.json", b"[1", "cannot parse"),
    ]:
        (model / name).write_bytes(contents)
        with pytest.raises(InputError, match=message):
            Translator(model)


def test_translate_command_reports_usage_errors(supervised, blimo_error):
    assert "blimo export" in blimo_error("translate", supervised.checkpoint)
    assert "has no blimo.json" in blimo_error("translate", supervised.data)
    assert "--reverse does not go with a model" in blimo_error("translate", supervised.model, "--reverse")
    assert "standard input:1" in blimo_error("translate", supervised.model, stdin=b"\xff\n").decode()


def test_stock_model_with_sentencepiece_layerdrop_and_output_dim_exports(
    run_preprocess, run_generate, fairseq, fairseq_error, parse_hypotheses, tmp_path
):
    pair, data = SyntheticPair(words=20), tmp_path / "bin"
    sides = [[f"{line.capitalize()}." for line in lines] for lines in pair.sentences(500)]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sides[0] + sides[1]),
        model_prefix=tmp_path / "pieces",
        vocab_size=90,
        model_type="bpe",
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(str(tmp_path / "pieces.model"))
    for language, lines in zip(("src", "tgt"), sides, strict=True):
        for split, count in (("train", 500), ("test", 10)):
            encoded = [" ".join(processor.encode(line, out_type=str)) for line in lines[:count]]
            (tmp_path / f"{split}.{language}").write_text("\n".join(encoded), encoding="utf-8")
    prefixes = ["--trainpref", tmp_path / "train", "--testpref", tmp_path / "test"]
    run_preprocess("-s", "src", "-t", "tgt", *prefixes, "--joined-dictionary", "--destdir", data)
    flags = (
        "--task lexicon_translation --arch transformer_tiny --encoder-ffn-embed-dim 48 --decoder-embed-dim 48"
    )
    flags += " --decoder-output-dim 32 --decoder-layerdrop 0.5 --max-tokens 500 --max-update 100"
    flags += " --bpe sentencepiece"
    run_training(data, *flags.split(), "--sentencepiece-model", tmp_path / "pieces.model", "--save-dir", data)
    checkpoint = data / "checkpoint_last.pt"
    pieces = run_generate(data, "--task", "lexicon_translation", "--path", checkpoint)
    export_model(checkpoint, tmp_path / "model", ExportConfig(quantization="float32"))
    with pytest.raises(InputError, match="--canonical has no effect"):
        export_model(checkpoint, tmp_path / "model", ExportConfig(canonical=True))
    interactive = ["interactive", data, "--user-dir", "fairseq_blimo", "--task", "lexicon_translation"]
    interactive += ["--path", checkpoint, "--max-len-b", 3]
    output = fairseq(*interactive, stdin=sides[0][0])
    assert parse_hypotheses(output, "S-") == [" ".join(processor.encode(sides[0][0], out_type=str))]
    (tmp_path / "pieces.model").unlink()
    assert "--sentencepiece-model" in fairseq_error(*interactive, stdin=sides[0][0])
    translations = Translator(tmp_path / "model").translate(sides[0][:10])
    expected = [processor.decode(line.split()) for line in pieces]
    assert len(set(expected)) > 2
    # An undertrained model has near ties, on which the two searches may differ.
    assert sum(line == other for line, other in zip(translations, expected, strict=True)) >= 8, (
        translations,
        expected,
    )
    with pytest.raises(InputError, match="sentencepiece: name the model with --segmenter"):
        export_model(checkpoint, tmp_path / "model")
