"""The word aligner: candidates from BLIMO's matrix, EM on a sparse lattice, and symmetrization."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.alignments import WordAlignments
from fairseq_blimo.alignment.word.candidates import (
    Candidates,
    WordStatistics,
    compute_word_statistics,
    find_candidates,
)
from fairseq_blimo.alignment.word.config import WordAlignerConfig
from fairseq_blimo.alignment.word.expansion import expand_lattices
from fairseq_blimo.alignment.word.features import PairFeatures
from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH, build_lattices
from fairseq_blimo.alignment.word.link_counts import (
    LinkCounts,
    count_initial_links,
    index_new_links,
    recount_links,
)
from fairseq_blimo.alignment.word.parameters import estimate_parameters
from fairseq_blimo.alignment.word.posteriors import update_posteriors
from fairseq_blimo.alignment.word.surface_forms import SurfaceForms
from fairseq_blimo.alignment.word.symmetrization import symmetrize_links
from fairseq_blimo.errors import InputError
from fairseq_blimo.matching.association import AssociationMatrix, build_association_matrix
from fairseq_blimo.matching.word_pairs import PairConstraints, is_pair_in
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.utils.runtime import call_in_parallel


class LexicalModel(NamedTuple):
    """What the aligner has learned about word pairs."""

    expected_counts: LinkCounts
    spelling_ratios: NDArray[np.float32]
    """Of each pair in `expected_counts`."""
    features: PairFeatures
    source_candidates: Candidates
    source_statistics: WordStatistics
    matrix: AssociationMatrix


class WordAligner:
    """Unsupervised word alignment. The result is the same for any number of threads."""

    def __init__(self, config: WordAlignerConfig | None = None) -> None:
        self.config = config or WordAlignerConfig()

    def align(self, source: Corpus, target: Corpus) -> WordAlignments:
        """Train on the sentence pairs and align every one of them. A pair with an empty side has no links."""
        if len(source) != len(target):
            raise InputError(f"{source.name} has {len(source)} lines but {target.name} has {len(target)}")
        if not np.any(source.lengths * target.lengths):
            no_ids = np.zeros(0, np.int32)
            no_counts = LinkCounts(no_ids, no_ids, np.zeros(0, np.float32))
            return WordAlignments(np.zeros(len(source) + 1, np.int64), no_ids, no_ids, no_counts)
        chunks = Bitext(source, target, np.arange(len(source))).split_long_pairs(MAX_SENTENCE_LENGTH)
        _, alignments = self.train(chunks, PairConstraints())
        return alignments if len(chunks) == len(source) else _join_chunks(alignments, chunks, source, target)

    def train(self, bitext: Bitext, constraints: PairConstraints) -> tuple[LexicalModel, WordAlignments]:
        """`bitext` has no sentence over MAX_SENTENCE_LENGTH tokens."""
        config = self.config
        matrix, transposed = call_in_parallel(
            lambda: build_association_matrix(bitext, constraints.forbidden),
            lambda: build_association_matrix(bitext.swap_sides(), constraints.swap_sides().forbidden),
        )
        statistics = compute_word_statistics(matrix, config), compute_word_statistics(transposed, config)
        candidates = find_candidates(matrix, transposed, *statistics, constraints.pinned, config)
        del transposed
        lattices = build_lattices(bitext, *candidates, *statistics, config)
        counts, forms = call_in_parallel(
            partial(count_initial_links, lattices, *candidates),
            lambda: (
                SurfaceForms(bitext.source.vocabulary.words),
                SurfaceForms(bitext.target.vocabulary.words),
            ),
        )

        features = PairFeatures(*forms, counts, config)
        spelling_ratios = features.compute_spelling_ratios(counts.source_ids, counts.target_ids)
        prior_lifts = features.compute_prior_lifts(counts, spelling_ratios)

        for iteration in range(config.iteration_count):
            if iteration in config.expansion_iterations:
                lattices = expand_lattices(lattices, config)
                counts = index_new_links(lattices, counts)
                spelling_ratios = features.compute_spelling_ratios(counts.source_ids, counts.target_ids)
                prior_lifts = features.compute_prior_lifts(counts, spelling_ratios)
            is_pinned = is_pair_in(counts.source_ids, counts.target_ids, constraints.pinned)
            smoothed = counts._replace(counts=counts.counts.copy())
            smoothed.counts[is_pinned] += config.pinned_link_count
            update_posteriors(
                lattices, estimate_parameters(lattices, smoothed, prior_lifts, *statistics, config)
            )
            counts, kept_indices = recount_links(lattices, counts)
            spelling_ratios, prior_lifts = spelling_ratios[kept_indices], prior_lifts[kept_indices]
        model = LexicalModel(counts, spelling_ratios, features, candidates[0], statistics[0], matrix)
        return model, WordAlignments(*symmetrize_links(lattices, config), counts)


def _join_chunks(
    alignments: WordAlignments, chunks: Bitext, source: Corpus, target: Corpus
) -> WordAlignments:
    """Convert the alignments of `chunks` to those of the corpora that they were split from."""
    source_positions, target_positions = (
        positions
        + np.repeat(
            (chunked.offsets[:-1] - whole.offsets[chunks.line_indices]).astype(np.int32),
            np.diff(alignments.offsets),
        )
        for positions, whole, chunked in (
            (alignments.source_positions, source, chunks.source),
            (alignments.target_positions, target, chunks.target),
        )
    )
    offsets = alignments.offsets[np.searchsorted(chunks.line_indices, np.arange(len(source) + 1))]
    return WordAlignments(offsets, source_positions, target_positions, alignments.expected_counts)
