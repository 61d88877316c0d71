"""Complete a translation that is only part of a multi-word expression: man → đàn ông, invisible → 不 可见.

The aligner links a word to one token of its translation. Another token belongs to the translation if it
nearly always stands next to that one, no other source word accounts for it, and it is not an article or a
particle, which goes with many words and is often unaligned.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.alignments import WordAlignments
from fairseq_blimo.alignment.word.lattice import MAX_SENTENCE_LENGTH
from fairseq_blimo.induction.config import RankingConfig
from fairseq_blimo.induction.phrase_search import extend_vocabulary
from fairseq_blimo.matching.association import AssociationMatrix
from fairseq_blimo.matching.word_pairs import IdPairs, ScoredPairs, encode_pair_keys, is_pair_in
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.utils.runtime import kernel, parallel_map, prefetch

_PAIRS_PER_TASK = 2000


def find_expressions(
    pairs: ScoredPairs,
    bitext: Bitext,
    matrix: AssociationMatrix,
    alignments: WordAlignments,
    config: RankingConfig,
) -> dict[int, str]:
    """The whole translation for each row of `pairs` that is partial. `alignments` are those of `bitext`."""
    assert pairs.link_counts is not None
    words, radius = bitext.target.vocabulary.words, config.max_expression_extension
    rows = np.flatnonzero(pairs.link_counts > config.min_expression_link_count - 1)
    contexts = np.full((len(rows), config.max_expression_sample_size, 2 * radius + 1), -1, np.int32)

    def fill_contexts(start: int) -> None:
        batch = slice(start, start + _PAIRS_PER_TASK)
        _collect_contexts(
            pairs.source_ids[rows[batch]],
            pairs.target_ids[rows[batch]],
            bitext.source.ids,
            bitext.source.offsets,
            matrix,
            (alignments.offsets, alignments.source_positions, alignments.target_positions),
            np.empty(MAX_SENTENCE_LENGTH, np.int32),
            contexts[batch],
        )

    parallel_map(fill_contexts, range(0, len(rows), _PAIRS_PER_TASK))
    sample_sizes = np.count_nonzero(contexts[:, :, radius] >= 0, axis=1)
    # A word that is in the majority of a slot is its median, when the padding is counted as the lowest.
    medians = np.sort(contexts, axis=1)[np.arange(len(rows)), -(sample_sizes // 2) - 1]
    match_counts = np.count_nonzero(contexts == medians[:, None], axis=1)
    min_match_counts = np.maximum(
        config.min_expression_share * sample_sizes, config.min_expression_link_count
    )
    is_fixed = (medians >= 0) & (match_counts >= min_match_counts[:, None])

    token_counts = np.bincount(bitext.target.ids, minlength=len(words)).clip(1)
    link_counts = np.bincount(
        alignments.expected_counts.target_ids, alignments.expected_counts.counts, len(words)
    )
    is_content = (link_counts / token_counts >= config.min_neighbor_link_rate)[medians]
    is_content |= pairs.link_counts[rows, None] >= config.min_neighbor_token_share * token_counts[medians]

    expressions = {}
    for index in np.flatnonzero(is_fixed[:, radius - 1] | is_fixed[:, radius + 1]).tolist():
        tokens, ends = [words[word] for word in medians[index].tolist()], [radius, radius]
        for side, slots in enumerate((range(radius - 1, -1, -1), range(radius + 1, 2 * radius + 1))):
            # A particle can be inside an expression (pomme de terre), but not at its end.
            for slot in slots:
                if not (is_fixed[index, slot] and tokens[slot][0].isalpha()):
                    break
                ends[side] = slot if is_content[index, slot] else ends[side]
        if ends[0] < ends[1] and tokens[radius][0].isalpha():
            expressions[int(rows[index])] = " ".join(tokens[ends[0] : ends[1] + 1])
    return expressions


def substitute_expressions(
    bitext: Bitext, pairs: ScoredPairs, expressions: dict[int, str], forbidden: IdPairs
) -> tuple[Bitext, ScoredPairs]:
    """Add `expressions` to the target vocabulary, and put them in their rows unless they are forbidden."""
    if not expressions:
        return bitext, pairs
    target = extend_vocabulary(bitext.target, list(expressions.values()))
    target_ids = pairs.target_ids.copy()
    target_ids[list(expressions)] = [
        target.vocabulary.index[expression] for expression in expressions.values()
    ]
    target_ids = np.where(is_pair_in(pairs.source_ids, target_ids, forbidden), pairs.target_ids, target_ids)
    # Two tokens of one expression may both be among a word's translations.
    _, first_rows = np.unique(encode_pair_keys(pairs.source_ids, target_ids), return_index=True)
    return replace(bitext, target=target), pairs._replace(target_ids=target_ids).select_rows(
        np.sort(first_rows)
    )


@kernel
def _collect_contexts(
    source_ids: NDArray[np.int32],
    target_ids: NDArray[np.int32],
    source_tokens: NDArray[np.int32],
    source_offsets: NDArray[np.int64],
    matrix: AssociationMatrix,
    links: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]],
    unclaimed: NDArray[np.int32],
    contexts: NDArray[np.int32],
) -> None:
    """Fill contexts (pairs, sample, window) with the target words around evenly spaced links of each pair.

    A slot stays -1 outside the sentence and for a token linked to another word. `unclaimed` is scratch.
    """
    (link_offsets, rows, columns), radius = links, contexts.shape[2] // 2
    for pair in range(len(source_ids)):
        start, stop = matrix.row_offsets[source_ids[pair]], matrix.row_offsets[source_ids[pair] + 1]
        sample_size, step = 0, (stop - start - 1) // contexts.shape[1] + 1
        # The sentences are scattered in memory; loading all at once overlaps their cache misses.
        for index in range(start, stop, step):
            sentence = np.int64(matrix.sentence_indices[index])
            for offset in (0, 16):
                prefetch(source_tokens, source_offsets[sentence] + offset)
                prefetch(matrix.target_ids, matrix.target_offsets[sentence] + offset)
                prefetch(rows, link_offsets[sentence] + offset)
                prefetch(columns, link_offsets[sentence] + offset)
        for index in range(start, stop, step):
            sentence, center = np.int64(matrix.sentence_indices[index]), -1
            source_start, target_start = source_offsets[sentence], matrix.target_offsets[sentence]
            length = matrix.target_offsets[sentence + 1] - target_start
            for position in range(length):
                unclaimed[position] = matrix.target_ids[target_start + position]
            for link in range(link_offsets[sentence], link_offsets[sentence + 1]):
                if source_tokens[source_start + rows[link]] != source_ids[pair]:
                    unclaimed[columns[link]] = -1
                elif matrix.target_ids[target_start + columns[link]] == target_ids[pair]:
                    center = columns[link]
            if center >= 0:
                for position in range(max(center - radius, 0), min(center + radius + 1, length)):
                    contexts[pair, sample_size, position - center + radius] = unclaimed[position]
                contexts[pair, sample_size, radius] = target_ids[pair]
                sample_size += 1
