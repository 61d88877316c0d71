"""Files that release 0.1.0 wrote from `SyntheticPair(words=40)`. They are never regenerated."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from fairseq_blimo.deployment.translator import Translator
from fairseq_blimo.experiments.logs import Training
from fairseq_blimo.experiments.results import Comparison, Results, SystemResult
from fairseq_blimo.experiments.tables import tables
from fairseq_blimo.lexicon import read_lexicon, write_lexicon
from fairseq_blimo.lexicon.dictionaries import align_dictionaries, write_dictionaries
from fairseq_blimo.mapping import read_transforms, read_vectors
from fairseq_blimo.metrics import Score
from fairseq_blimo.segmentation.segmenter import Segmenter
from fairseq_blimo.synthetic import SyntheticPair
from fairseq_blimo.text.corpus import Corpus

DIRECTORY = Path(__file__).with_name("format_1")
PAIR = SyntheticPair(words=40)
# Both checkpoints give every token of these translations a probability above 0.7.
SOURCES = [
    "taganoma susi rutabate taganoma nalupo tagodi taganoma gupa",
    "gegasi baro taganoma mutugino sikebi",
    "mipane potunanu sikebi bagebu taganoma dasemeke mupa",
]
TRANSLATIONS = [
    "xofa jaqizaqu xofa cazy xofa vovavy cyxy haju",
    "vofufu xofa qyhu waxuxa javovazi",
    "cuxo qyhu hofyviwu xofa cohi xica xifuwoja",
]


def test_lexicon_is_read_and_rewritten_unchanged(tmp_path):
    lexicon = read_lexicon(DIRECTORY / "lexicon.tsv")
    assert lexicon.best() == PAIR.lexicon.best()
    write_lexicon(lexicon, tmp_path / "lexicon.tsv")
    assert (tmp_path / "lexicon.tsv").read_bytes() == (DIRECTORY / "lexicon.tsv").read_bytes()


def test_aligned_dictionaries_are_reproduced(tmp_path):
    vocabularies = [Corpus.from_lines(lines).vocabulary for lines in PAIR.sentences(2000)]
    paths = [tmp_path / "dict.src.txt", tmp_path / "dict.tgt.txt"]
    write_dictionaries(align_dictionaries(read_lexicon(DIRECTORY / "lexicon.tsv"), *vocabularies), paths)
    for path in paths:
        assert path.read_bytes() == (DIRECTORY / "aligned" / path.name).read_bytes()


def test_segmenter_gives_same_boundaries():
    expected = (DIRECTORY / "words.segmented.txt").read_text("utf-8")
    assert Segmenter.load(DIRECTORY / "segmenter.npz").apply(expected.replace(" @@", "")) == expected


@pytest.mark.parametrize(
    ("name", "file_name"),
    [
        ("aligned", "checkpoint.pt"),
        ("unsupervised", "checkpoint.pt"),
        ("aligned", "../../format_2/checkpoint.pt"),  # The first, saved again in format 2.
    ],
)
def test_checkpoint_gives_same_translations(name, file_name):
    from fairseq import checkpoint_utils, hub_utils

    overrides = {"data": str(DIRECTORY / name), "source_lang": "src", "target_lang": "tgt"}
    models, config, task = checkpoint_utils.load_model_ensemble_and_task(
        [str(DIRECTORY / name / file_name)], overrides
    )
    translator = hub_utils.GeneratorHubInterface(config, task, models).eval()
    assert translator.translate(SOURCES, beam=1) == TRANSLATIONS


def test_exported_model_gives_same_translations():
    translations = Translator(DIRECTORY / "exported").translate([f"{line.capitalize()}." for line in SOURCES])
    assert translations == [f"{line.capitalize()}." for line in TRANSLATIONS]


def test_transform_reproduces_mapped_vectors():
    vectors = read_vectors(DIRECTORY / "mapping/source.vec").matrix
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = read_vectors(DIRECTORY / "mapping/mapped.source.vec").matrix
    with np.load(DIRECTORY / "mapping/mapped.transform.npz") as transforms:
        np.testing.assert_allclose(vectors @ transforms["source"], expected, atol=1e-4)
    transform, _ = read_transforms(DIRECTORY / "mapping/mapped.transform.npz")
    original = read_vectors(DIRECTORY / "mapping/source.vec").matrix
    np.testing.assert_allclose(transform.apply(original), expected, atol=1e-4)


def test_results_keep_their_fields_and_table():
    stored = json.loads((DIRECTORY / "results.json").read_text("utf-8"))
    system, comparison = stored["systems"]["translator"], stored["comparisons"][0]
    scores = {metric: Score(**score) for metric, score in comparison["scores"]["translator"].items()}
    parsed = {
        "systems": {"translator": SystemResult(**system | {"training": Training(**system["training"])})},
        "comparisons": [Comparison(**comparison | {"scores": {"translator": scores}})],
    }
    results = Results(**stored | parsed)
    assert json.loads(json.dumps(asdict(results))) == stored
    markdown = "\n".join(table.markdown() for table in tables(results))
    assert markdown == (DIRECTORY / "results.md").read_text("utf-8")
