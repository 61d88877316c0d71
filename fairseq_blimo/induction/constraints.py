"""The user's pinned and forbidden word pairs."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from fairseq_blimo.errors import InputError
from fairseq_blimo.induction.phrase_search import extend_vocabulary
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.lexicon.reading import read_reviewed_lexicon
from fairseq_blimo.matching.word_pairs import (
    IdPairs,
    PairConstraints,
    ScoredPairs,
    compute_ranks_within_source,
    encode_pair_keys,
    is_pair_in,
)
from fairseq_blimo.text.bitext import Bitext
from fairseq_blimo.text.languages import LanguagePair
from fairseq_blimo.utils.files import StrPath

logger = logging.getLogger(__name__)


def read_constraints(
    pin_paths: Sequence[StrPath], forbid_paths: Sequence[StrPath], languages: LanguagePair
) -> tuple[Lexicon, Lexicon]:
    """The pinned and the forbidden pairs of all files. A row whose status is `rejected` is forbidden."""
    pinned, forbidden = [], []
    for path in pin_paths:
        accepted, rejected = read_reviewed_lexicon(path, languages)
        pinned += list(accepted)
        forbidden += list(rejected)
    for path in forbid_paths:
        accepted, rejected = read_reviewed_lexicon(path, languages)
        if len(rejected) and len(accepted):
            logger.info("%s is a reviewed lexicon: forbidding its %d rejected rows only", path, len(rejected))
        forbidden += list(rejected or accepted)
    return Lexicon.from_entries(pinned), Lexicon.from_entries(forbidden)


def encode_constraints(
    bitext: Bitext, pin: Lexicon | None, forbid: Lexicon | None, is_one_to_one: bool
) -> tuple[Bitext, PairConstraints]:
    """Convert the pairs to word ids. A pinned phrase, or a word that the text lacks, joins its vocabulary."""
    pinned, forbidden = (dict.fromkeys(entry[:2] for entry in lexicon or ()) for lexicon in (pin, forbid))
    if not pinned and not forbidden:
        return bitext, PairConstraints()
    for pair in pinned:
        if pair in forbidden:
            raise InputError(f"the pair '{pair[0]} {pair[1]}' is both pinned and forbidden")
    pinned_words = [[pair[side] for pair in pinned] for side in (0, 1)]
    for words in pinned_words if pinned and is_one_to_one else ():
        ((word, count),) = Counter(words).most_common(1)
        if count > 1:
            raise InputError(f"'{word}' is in {count} pinned pairs, but the lexicon must be one-to-one")
    # A forbidden multi-word side needs an id too, since it could be induced as an expression.
    source, target = (
        extend_vocabulary(
            corpus, pinned_words[side] + [pair[side] for pair in forbidden if " " in pair[side]]
        )
        for side, corpus in enumerate((bitext.source, bitext.target))
    )
    bitext = replace(bitext, source=source, target=target)
    constraints = PairConstraints(_encode_pairs(bitext, pinned), _encode_pairs(bitext, forbidden))
    for name, pairs, ids in zip(("pinned", "forbidden"), (pinned, forbidden), constraints, strict=True):
        present_count = np.count_nonzero(
            source.vocabulary.counts[ids[:, 0]] * target.vocabulary.counts[ids[:, 1]]
        )
        if present_count < len(pairs):
            logger.warning(
                "%d of %d %s pairs have a word that the text lacks",
                len(pairs) - present_count,
                len(pairs),
                name,
            )
    return bitext, constraints


def insert_pinned_pairs(
    induced: ScoredPairs, pinned: IdPairs, top_k: int, is_one_to_one: bool
) -> ScoredPairs:
    """Put each pinned pair first for its word, with score 1. Induced pairs follow, up to `top_k` in all."""
    if not len(pinned):
        return induced
    source_ids, target_ids = pinned.T
    is_replaced = is_pinned = is_pair_in(induced.source_ids, induced.target_ids, pinned)
    if is_one_to_one:
        is_replaced = np.isin(induced.source_ids, source_ids) | np.isin(induced.target_ids, target_ids)
    remaining = induced.select_rows(~is_replaced)
    link_counts = None
    if induced.link_counts is not None:
        keys = encode_pair_keys(induced.source_ids, induced.target_ids)[is_pinned]
        counts_by_key = dict(zip(keys, induced.link_counts[is_pinned], strict=True))
        pinned_counts = [counts_by_key.get(key, 0) for key in encode_pair_keys(source_ids, target_ids)]
        link_counts = np.append(pinned_counts, induced.link_counts[~is_replaced])
    merged = ScoredPairs(
        np.append(source_ids, remaining.source_ids),
        np.append(target_ids, remaining.target_ids),
        np.append(np.ones(len(pinned)), remaining.scores),
        link_counts,
    )
    order = np.argsort(merged.source_ids, kind="stable")
    if not is_one_to_one:
        order = order[(order < len(pinned)) | (compute_ranks_within_source(merged.source_ids[order]) < top_k)]
    return merged.select_rows(order)


def _encode_pairs(bitext: Bitext, pairs: Iterable[tuple[str, str]]) -> IdPairs:
    """The ids of the pairs whose words are both in the vocabularies."""
    source_ids, target_ids = bitext.source.vocabulary.index, bitext.target.vocabulary.index
    ids = [
        (source_ids[source], target_ids[target])
        for source, target in pairs
        if source in source_ids and target in target_ids
    ]
    return np.array(ids, np.int64).reshape(-1, 2)
