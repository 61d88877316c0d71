"""Learns a segmentation model from annotations, from raw text, or by BPE."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fairseq_blimo.errors import InputError
from fairseq_blimo.segmentation.annotations import Annotation, read_annotations
from fairseq_blimo.segmentation.bpe import Bpe
from fairseq_blimo.segmentation.canonical.analyser import Analyser
from fairseq_blimo.segmentation.model import SegmentationModel
from fairseq_blimo.segmentation.projection import project
from fairseq_blimo.segmentation.tagger import Tagger
from fairseq_blimo.segmentation.tagger_training import train_tagger
from fairseq_blimo.segmentation.unsupervised import discover_morphemes
from fairseq_blimo.segmentation.words import MAX_LETTERS, WORD, fold
from fairseq_blimo.text.monolingual import read_monolingual_corpora
from fairseq_blimo.utils.files import StrPath, check_readable, get_input_name

logger = logging.getLogger(__name__)

METHODS = ("stem-affix", "bpe")
_RANKED_WORDS = 50_000
# Rarer words than these add little to the list of suffixes, and are often misspelled.
_WORDS_TO_LEARN_FROM = 100_000
# A translation model has enough examples of such words to learn them whole.
_MOST_KEPT_WHOLE, _FREQUENT = 500, 100
_MIN_SCRIPT_SHARE = 0.2
"""A script with a smaller share of the words is that of foreign names."""


@dataclass(frozen=True, kw_only=True)
class SegmentationConfig:
    method: str = "stem-affix"
    """Or "bpe", sentencepiece's byte-pair encoding."""
    vocab_size: int = 8000
    """The most pieces that BPE may learn."""
    depth: int | None = None
    """The most affixes to cut from a word, counted from its end; None for all of them."""
    keep_frequent: int | None = None
    """How many of the text's most frequent words stay whole; None for up to 500 that are seen 100 times."""
    surface_only: bool = False
    """Learn no canonical forms from the annotations, which saves most of the time."""
    seed: int = 0


def count_words(paths: Sequence[StrPath]) -> dict[str, int]:
    """The `fold`ed words of raw or tokenized text with their counts, most frequent first."""
    counts: Counter[str] = Counter()
    for corpus in read_monolingual_corpora(paths):
        vocabulary = corpus.vocabulary
        for token, count in zip(vocabulary.words, vocabulary.counts.tolist(), strict=True):
            for word in map(fold, WORD.findall(token)):
                if len(word) <= MAX_LETTERS:
                    counts[word] += count
    if paths and not counts:
        raise InputError(f"no words in {', '.join(map(get_input_name, paths))}")
    # Ties go by spelling, so that the order of the lines does not matter.
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _check_config(config: SegmentationConfig, annotated: Sequence[StrPath], text: Sequence[StrPath]) -> None:
    if config.method not in METHODS:
        raise InputError(f"unknown method {config.method}: choose {' or '.join(METHODS)}")
    if config.method == "bpe" and (annotated or not text):
        raise InputError("BPE learns from text alone: give the file after --text")
    if not annotated and not text:
        raise InputError("give a file of annotations, or raw text after --text")
    if config.keep_frequent and not text:
        raise InputError("--keep-frequent needs --text, to count the words in")
    check_readable(*annotated, *text)


def _check_annotations(annotations: Sequence[Annotation], counts: Mapping[str, int]) -> None:
    """Raise InputError if `annotations` cannot teach a model to segment the words in `counts`."""
    if all(len(annotation.morphemes) == 1 for annotation in annotations):
        raise InputError(
            "no annotated word has a morpheme boundary: write a word, a tab and `walk @@ed` or `walk-ed`"
        )
    annotated_scripts = _count_scripts(
        {annotation.word: 1 for annotation in annotations if annotation.morphemes[1:]}
    )
    text_scripts = _count_scripts(counts)
    covered_count = sum(
        text_scripts[script]
        for script, count in annotated_scripts.items()
        if count >= _MIN_SCRIPT_SHARE * annotated_scripts.total()
    )
    if covered_count < _MIN_SCRIPT_SHARE * text_scripts.total() and annotated_scripts:
        annotated_script, text_script = (
            scripts.most_common(1)[0][0] for scripts in (annotated_scripts, text_scripts)
        )
        raise InputError(
            f"the annotations are in {annotated_script} script and the --text is in {text_script} script: "
            "give annotations in the text's script, or train on --text alone"
        )


def _count_scripts(word_counts: Mapping[str, int]) -> Counter[str]:
    """Count words by the script of their first letter, which is the first word of its Unicode name."""
    counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        if word[0].isalpha():
            counts[unicodedata.name(word[0], "unknown").partition(" ")[0].title()] += count
    return counts


def _train_unsupervised_tagger(counts: Mapping[str, int]) -> Tagger:
    words = [word for word in counts if not any(map(str.isdigit, word))][:_WORDS_TO_LEARN_FROM]
    if not words:
        raise InputError("the text has no words made of letters")
    logger.info("looking for suffixes in %d distinct words", len(words))
    return train_tagger(discover_morphemes(words), noisy=True)


def _count_unsegmented_words(config: SegmentationConfig, counts: Mapping[str, int]) -> int:
    if config.keep_frequent is not None:
        return config.keep_frequent
    if config.method == "bpe":  # It chooses its own whole words, within --vocab-size.
        return 0
    return min(_MOST_KEPT_WHOLE, sum(count >= _FREQUENT for count in counts.values()))


def train_segmenter(
    annotated: Sequence[StrPath] = (), text: Sequence[StrPath] = (), config: SegmentationConfig | None = None
) -> SegmentationModel:
    """Learn from the `annotated` files if there are any, and otherwise from the `text` files alone."""
    config = config or SegmentationConfig()
    _check_config(config, annotated, text)
    annotations = read_annotations(annotated)
    counts = count_words(text)
    cutter: Tagger | Bpe
    analyser = None
    if config.method == "bpe":
        cutter = Bpe.train(counts, config.vocab_size)
    elif not annotated:
        cutter = _train_unsupervised_tagger(counts)
    else:
        _check_annotations(annotations, counts)
        logger.info("learning from %d annotated words", len(annotations))
        analyses = project(annotations)
        with ThreadPoolExecutor(1) as beside:
            tagger = beside.submit(train_tagger, [analysis.surface for analysis in analyses])
            if not config.surface_only:
                analyser = Analyser.train(analyses, config.seed).to_arrays()
        cutter = tagger.result()
    kept = _count_unsegmented_words(config, counts)
    return SegmentationModel(
        cutter=cutter,
        analyser=analyser,
        frequent_words=list(counts)[: max(_RANKED_WORDS, kept)],
        depth=config.depth,
        keep_frequent=kept,
    )
