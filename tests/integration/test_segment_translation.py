import re
import shutil
from itertools import product

import pytest

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.segmentation.training import SegmentationConfig, train_segmenter

STEMS = {"ном": "ᠨᠣᠮ", "гал": "ᠭᠠᠯ", "мал": "ᠮᠠ\u180bᠯ", "хот": "ᠬᠣᠲ\u180eᠠ"}
SUFFIXES = {"ын": "\u202fᠤᠨ", "аас": "\u202fᠠᠴᠠ", "тай": "\u202fᠲᠠᠢ"}
WORDS = {stem + suffix: STEMS[stem] + SUFFIXES[suffix] for stem, suffix in product(STEMS, SUFFIXES)}
SOURCES = [" ".join(words) for words in product(WORDS, ["", "@@", *STEMS])]
TARGETS = [" ".join((WORDS | STEMS).get(word, word) for word in line.split()) for line in SOURCES]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Synthetic Cyrillic to traditional Mongolian, as text.* and, segmented beforehand, as segmented.*."""
    directory = tmp_path_factory.mktemp("segmented")
    rows = [f"{stem}{suffix}\t{stem} @@{suffix}" for stem, suffix in product(STEMS, SUFFIXES)]
    (directory / "words").write_text(
        "\n".join([*rows, *(f"{stem}\t{stem}" for stem in STEMS)]), encoding="utf-8"
    )
    train_segmenter([directory / "words"], config=SegmentationConfig(surface_only=True)).save(
        directory / "model"
    )
    for lang, lines in (("cy", SOURCES), ("tr", TARGETS)):
        text = "".join(f"{line}\n" for line in lines)
        (directory / f"text.{lang}").write_text(text, encoding="utf-8")
        (directory / f"segmented.{lang}").write_text(
            Segmenter.load(directory / "model").apply(text), encoding="utf-8"
        )
    return directory


def get_preprocess_flags(data, prefix, destination):
    return [
        "-s",
        "cy",
        "-t",
        "tr",
        "--trainpref",
        data / prefix,
        "--validpref",
        data / prefix,
        "--destdir",
        destination,
    ]


def get_segmenter_flags(data):
    return [
        "--task",
        "segment_translation",
        "--source-segmenter",
        data / "model",
        "--target-segmenter",
        data / "model",
    ]


def read_binarized_files(directory):
    return {
        path.name: path.read_bytes()
        for path in directory.iterdir()
        if path.suffix in (".bin", ".idx", ".txt")
    }


@pytest.fixture(scope="module")
def binarized(data, fairseq, blimo):
    plugin = ["--user-dir", blimo("user-dir").stdout.strip()]
    fairseq(
        "preprocess",
        *plugin,
        *get_segmenter_flags(data),
        *get_preprocess_flags(data, "text", data / "bin"),
        "--workers",
        2,
    )
    return data / "bin"


@pytest.fixture(scope="module")
def trained(binarized, fairseq):
    """The checkpoint and log of fairseq's own task and model."""
    sizes = [
        f"--{side}-{size}"
        for side in ("encoder", "decoder")
        for size in ("layers=1", "embed-dim=32", "ffn-embed-dim=64", "attention-heads=2")
    ]
    log = fairseq(
        *("train", binarized, "--user-dir", "fairseq_blimo", "--task", "translation"),
        *("--arch", "transformer", *sizes, "--dropout", 0, "--optimizer", "adam", "--lr", 0.01, "--cpu"),
        *("--max-tokens", 2000, "--max-update", 80, "--num-workers", 0, "--data-buffer-size", 0),
        *("--eval-bleu", "--eval-bleu-remove-bpe", "stem_affix", "--eval-bleu-print-samples"),
        *(
            "--validate-interval",
            80,
            "--save-interval",
            80,
            "--no-epoch-checkpoints",
            "--save-dir",
            binarized,
        ),
    )
    return binarized / "checkpoint_last.pt", log


@pytest.fixture
def translate(binarized, trained, fairseq, parse_hypotheses):
    """The joined translations of fairseq-generate or fairseq-interactive."""

    def run_command(name, *args, data=binarized, **options):
        flags = ["--user-dir", "fairseq_blimo", "--path", trained[0], "--beam", 1, "--num-workers", 0]
        batches = ["--buffer-size", 100, "--batch-size", 100] if name == "interactive" else []
        return parse_hypotheses(fairseq(name, data, *flags, *batches, *args, **options), "D-")

    return run_command


@pytest.fixture
def dictionary_directory(binarized, tmp_path):
    """The dictionaries without the segmenters, as when the text was segmented before binarizing."""
    for path in binarized.glob("dict.*"):
        shutil.copy(path, tmp_path)
    return tmp_path


def test_segmenting_during_preprocess_equals_segmenting_first(data, binarized, run_preprocess, tmp_path):
    run_preprocess(*get_preprocess_flags(data, "segmented", tmp_path))
    assert "@@_ᠤᠨ".encode() in read_binarized_files(binarized)["dict.tr.txt"]
    assert read_binarized_files(binarized) == read_binarized_files(tmp_path)


@pytest.mark.parametrize("dictionaries", ["joined", "given"])
def test_segmenting_works_with_joined_and_given_dictionaries(
    data, binarized, run_preprocess, tmp_path, dictionaries
):
    given = ["--srcdict", binarized / "dict.cy.txt", "--tgtdict", binarized / "dict.tr.txt"]
    flags = given if dictionaries == "given" else ["--joined-dictionary"]
    run_preprocess(*get_preprocess_flags(data, "segmented", tmp_path / "first"), *flags)
    run_preprocess(
        *get_preprocess_flags(data, "text", tmp_path / "during"), *flags, *get_segmenter_flags(data)
    )
    assert read_binarized_files(tmp_path / "first") == read_binarized_files(tmp_path / "during")


def test_side_without_segmenter_is_not_segmented(data, run_preprocess, tmp_path):
    run_preprocess(
        *get_preprocess_flags(data, "text", tmp_path),
        "--task",
        "segment_translation",
        "--target-segmenter",
        data / "model",
    )
    assert "номын ".encode() in read_binarized_files(tmp_path)["dict.cy.txt"]
    assert "@@_ᠤᠨ ".encode() in read_binarized_files(tmp_path)["dict.tr.txt"]


def test_preprocess_rejects_flags_that_skip_segmentation(data, run_preprocess, tmp_path):
    model = ["--source-segmenter", data / "model"]
    for message, flags in [
        ("give --task", ["--bpe", "stem_affix"]),
        ("give --task", model),
        ("needs --source-segmenter", ["--task", "segment_translation"]),
        ("same model", ["--task", "segment_translation", *model, "--joined-dictionary"]),
        ("unsegmented", [*get_segmenter_flags(data), "--dataset-impl", "raw"]),
    ]:
        with pytest.raises(InputError, match=message):
            run_preprocess(*get_preprocess_flags(data, "text", tmp_path), *flags)


def test_validation_bleu_uses_joined_text(trained):
    (reference, *_) = (line for line in trained[1].split("\n") if "example reference" in line)
    assert reference.partition("example reference: ")[2] in TARGETS


def test_generate_joins_output_without_model(translate):
    flags = ["--gen-subset", "valid", "--bpe", "stem_affix", "--scoring", "sacrebleu"]
    assert translate("generate", *flags) == TARGETS


@pytest.mark.parametrize("task", ["translation", "segment_translation"])
def test_interactive_applies_stored_segmenter(data, translate, task):
    assert translate("interactive", "--task", task, "--input", data / "text.cy") == TARGETS


def test_interactive_applies_named_segmenter(data, translate, dictionary_directory):
    flags = ["-s", "cy", "-t", "tr", "--bpe", "stem_affix", "--stem-affix-model", data / "model"]
    assert translate("interactive", *flags, "--input", data / "text.cy", data=dictionary_directory) == TARGETS


def test_interactive_segments_by_dictionary_without_model(data, translate, dictionary_directory):
    rows = [row for row, line in enumerate(SOURCES) if "@@" not in line]
    segmented = (data / "segmented.cy").read_text(encoding="utf-8").splitlines()
    lines = [SOURCES[row] for row in rows[:20]] + [segmented[row] for row in rows[20:]]
    translations = translate(
        "interactive", "-s", "cy", "-t", "tr", stdin="\n".join(lines), data=dictionary_directory
    )
    assert translations == [TARGETS[row] for row in rows]


def test_stem_affix_without_model_is_rejected(trained, fairseq_error, dictionary_directory):
    flags = [
        "--user-dir",
        "fairseq_blimo",
        "-s",
        "cy",
        "-t",
        "tr",
        "--path",
        trained[0],
        "--bpe",
        "stem_affix",
    ]
    assert "--stem-affix-model" in fairseq_error("interactive", dictionary_directory, *flags, stdin="номын")


def test_constraints_use_target_segmenter(data, binarized, trained, fairseq, tmp_path):
    # This source segmenter would split the constraint into characters.
    (tmp_path / "text").write_text(" ".join(WORDS.values()), encoding="utf-8")
    config = SegmentationConfig(method="bpe", vocab_size=18)
    train_segmenter(text=[tmp_path / "text"], config=config).save(tmp_path / "model")
    flags = ["--user-dir", "fairseq_blimo", "--path", trained[0], "--constraints", "--max-len-b", 9]
    flags += ["--bpe", "stem_affix", "--stem-affix-model", tmp_path / "model"]
    output = fairseq("interactive", binarized, *flags, stdin=f"ном\t{WORDS['галын']}")
    assert "C-0\tᠭᠠᠯ @@_ᠤᠨ\n" in output
    assert re.search(f"D-0.*{WORDS['галын']}", output)


def test_from_pretrained_segments_input(binarized, trained):
    from fairseq.models.transformer import TransformerModel

    model = str(binarized / "segmenter.cy.npz")
    hub = TransformerModel.from_pretrained(
        str(binarized), trained[0].name, bpe="stem_affix", stem_affix_model=model
    )
    assert hub.translate(SOURCES[:9], beam=1) == TARGETS[:9]
