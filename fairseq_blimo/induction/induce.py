"""Induce a lexicon from parallel text."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.sentence import LinePairs, realign_lines
from fairseq_blimo.alignment.sentence.lengths import are_lengths_parallel, standardize_lengths
from fairseq_blimo.alignment.word.aligner import WordAligner
from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH
from fairseq_blimo.induction.config import InductionConfig
from fairseq_blimo.induction.constraints import encode_constraints, insert_pinned_pairs
from fairseq_blimo.induction.examples import find_example_lines, resolve_examples
from fairseq_blimo.induction.expressions import find_expressions, substitute_expressions
from fairseq_blimo.induction.phrase_search import count_cooccurrences
from fairseq_blimo.induction.ranking import rank_translations
from fairseq_blimo.induction.sampling import subsample_pairs
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.matching.association import build_association_matrix
from fairseq_blimo.matching.exact import find_exact_matching
from fairseq_blimo.matching.greedy import find_greedy_matching
from fairseq_blimo.matching.word_pairs import ScoredPairs, compute_ranks_within_source
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.formats.line_aligned import equalize_line_counts
from fairseq_blimo.text.parallel import find_usable_pairs
from fairseq_blimo.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_MAX_MATCHED_SENTENCE_LENGTH = 1000
"""The greedy and exact methods split longer pairs, which keeps their time linear."""


def induce(
    source: Corpus,
    target: Corpus,
    config: InductionConfig | None = None,
    *,
    pin: Lexicon | None = None,
    forbid: Lexicon | None = None,
) -> Lexicon:
    """Translate the source's words, most frequent first. Line n of one text translates line n of the other.

    Pairs in `pin` are taken as correct and come first for their word; pairs in `forbid` are never returned.
    Both have the source text's word first, even with `config.reverse`.
    """
    config = config or InductionConfig()
    bitext, lines = prepare_bitext(source, target)
    lexicon = induce_from_bitext(bitext, config, pin, forbid)
    return resolve_examples(lexicon, lines, (source, target), np.arange(1, len(source) + 1), config)


def prepare_bitext(
    source: Corpus, target: Corpus, line_numbers: NDArray[np.int64] | None = None
) -> tuple[Bitext, LinePairs]:
    """The pairs that are translations, and their lines. Words are counted in these pairs only."""
    source, target = equalize_line_counts(source, target)
    find_usable_pairs(source, target, line_numbers)
    source_lines, target_lines = realign_lines(source, target, line_numbers)
    is_usable = (source.lengths[source_lines] > 0) & (target.lengths[target_lines] > 0)
    lines = LinePairs(source_lines[is_usable], target_lines[is_usable])
    if len(lines.source_lines) < len(source):
        source, target = _select_lines(source, lines.source_lines), _select_lines(target, lines.target_lines)
    return Bitext(source, target, np.arange(len(source))), lines


def induce_from_bitext(
    bitext: Bitext, config: InductionConfig, pin: Lexicon | None = None, forbid: Lexicon | None = None
) -> Lexicon:
    """`induce` on pairs taken as they are, without example text. `line` is bitext.line_indices + 1."""
    bitext = bitext.truncate_vocabularies(config.vocab_size)
    bitext, constraints = encode_constraints(bitext, pin, forbid, config.is_one_to_one)
    if config.reverse:
        bitext, constraints = bitext.swap_sides(), constraints.swap_sides()

    if config.method == "refined":
        chunks = bitext.split_long_pairs(MAX_SENTENCE_LENGTH)
        sample = subsample_pairs(chunks, config.ranking)
        aligner = WordAligner(config.ingredients.apply_to(config.ranking.aligner))
        model, alignments = aligner.train(sample, constraints)
        matrix = model.matrix
        pairs = rank_translations(model, constraints.forbidden, config)
        _warn_if_not_parallel(pairs, bitext)
        if config.expressions and config.vocab_size is None:  # A truncated vocabulary makes false neighbours.
            expressions = find_expressions(pairs, sample, matrix, alignments, config.ranking)
            bitext, pairs = substitute_expressions(bitext, pairs, expressions, constraints.forbidden)
        if len(sample) < len(chunks):
            sampled_shares = np.diff(matrix.row_offsets).clip(1) / bitext.source.vocabulary.counts.clip(1)
            pairs = pairs._replace(link_counts=pairs.link_counts / sampled_shares[pairs.source_ids])
    else:
        sample = bitext.split_long_pairs(_MAX_MATCHED_SENTENCE_LENGTH)
        matrix = build_association_matrix(sample, constraints.forbidden)
        find_matching = find_exact_matching if config.method == "exact" else find_greedy_matching
        pairs = find_matching(matrix, constraints.pinned)

    pairs = pairs.select_rows(pairs.scores >= config.min_score)
    pairs = insert_pinned_pairs(pairs, constraints.pinned, config.top_k, config.is_one_to_one)
    lexicon = _build_lexicon(pairs, find_example_lines(matrix, sample.line_indices, pairs), bitext)
    return lexicon.one_to_one() if config.one_to_one else lexicon


def _select_lines(corpus: Corpus, line_indices: NDArray[np.int64]) -> Corpus:
    """The lines at the increasing `line_indices`, with a vocabulary of their own words."""
    is_selected = np.zeros(len(corpus), np.bool_)
    is_selected[line_indices] = True
    corpus = corpus.select(is_selected)
    counts = np.bincount(corpus.ids, minlength=len(corpus.vocabulary))
    order = np.argsort(-counts, kind="stable")
    old_ids = order[: np.count_nonzero(counts)]
    vocabulary = Vocabulary([corpus.vocabulary.words[word] for word in old_ids.tolist()], counts[old_ids])
    return replace(corpus, ids=np.argsort(order).astype(np.int32)[corpus.ids], vocabulary=vocabulary)


def _warn_if_not_parallel(pairs: ScoredPairs, bitext: Bitext) -> None:
    # Of the words seen 5 times, half or more score 0.7 in most parallel text, and under a quarter in other
    # text. A language of very long words scores low too, but its sentence lengths still correlate.
    is_best = compute_ranks_within_source(pairs.source_ids) == 0
    scores = pairs.scores[is_best & (bitext.source.vocabulary.counts[pairs.source_ids] >= 5)]
    if len(scores) < 200 or (confident_share := np.mean(scores >= 0.7)) >= 0.25:
        return
    if not are_lengths_parallel(standardize_lengths(bitext.source), standardize_lengths(bitext.target)):
        logger.warning(
            "only %.0f%% of recurring words have a confident translation: "
            "does line n of %s translate line n of %s? If not, use `blimo map`",
            100 * confident_share, bitext.source.name, bitext.target.name,
        )  # fmt: skip


def _build_lexicon(pairs: ScoredPairs, line_indices: NDArray[np.int64], bitext: Bitext) -> Lexicon:
    source, target = bitext.source.vocabulary, bitext.target.vocabulary
    sources = [source.words[word] for word in pairs.source_ids.tolist()]
    targets = [target.words[word] for word in pairs.target_ids.tolist()]
    counts = {
        "source_count": source.counts[pairs.source_ids],
        "target_count": target.counts[pairs.target_ids],
    }

    # The association matrix indexes single tokens, so multi-word entries are searched for separately.
    rows = [
        row
        for row, entry in enumerate(zip(sources, targets, strict=True))
        if " " in entry[0] or " " in entry[1]
    ]
    cooccurrence_counts, sentences = count_cooccurrences(
        bitext, [sources[row] for row in rows], [targets[row] for row in rows]
    )
    line_indices[rows] = np.append(bitext.line_indices, -1)[sentences]
    if pairs.link_counts is not None:
        link_counts = np.rint(pairs.link_counts).astype(np.int64)
        link_counts[rows] = cooccurrence_counts
        counts = {"links": np.minimum(link_counts, np.minimum(*counts.values())), **counts}
    return Lexicon(sources, targets, pairs.scores.astype(np.float64), {**counts, "line": line_indices + 1})
