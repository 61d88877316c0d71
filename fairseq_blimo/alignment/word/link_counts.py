"""Expected link counts of the word pairs in the lattices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.alignment.word.candidates import Candidates
from fairseq_blimo.alignment.word.expansion import NEW_PAIR
from fairseq_blimo.alignment.word.lattice import Lattice
from fairseq_blimo.matching.word_pairs import decode_pair_keys, encode_pair_keys
from fairseq_blimo.utils.runtime import kernel, parallel_map

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_EPSILON = np.float32(1e-12)
"""Added for each link, so that every pair in a lattice has a non-zero count."""


class LinkCounts(NamedTuple):
    """Word pairs, sorted by source id and then by target id. Every array is (pairs,)."""

    source_ids: NDArray[np.int32]
    target_ids: NDArray[np.int32]
    counts: NDArray[np.float32]


def count_initial_links(
    lattices: list[Lattice], source_candidates: Candidates, target_candidates: Candidates
) -> LinkCounts:
    """Count new lattices, and change each `pair_index` from a candidate slot to a row of the result."""
    source_lists, target_lists = source_candidates.ids, target_candidates.ids
    counts = _sum_posteriors(lattices, source_lists.size + target_lists.size)
    source_slots = np.flatnonzero(counts[: source_lists.size])
    target_slots = np.flatnonzero(counts[source_lists.size :])
    keys = np.append(
        encode_pair_keys(source_slots // source_lists.shape[1], source_lists.ravel()[source_slots]),
        encode_pair_keys(target_lists.ravel()[target_slots], target_slots // target_lists.shape[1]),
    )
    order = np.argsort(keys)
    slots = np.append(source_slots, target_slots + source_lists.size)[order]
    _reindex_pairs(lattices, slots, len(counts))
    return LinkCounts(*decode_pair_keys(keys[order]), counts[slots])


def index_new_links(lattices: list[Lattice], previous: LinkCounts) -> LinkCounts:
    """Set the `pair_index` of the links that expansion added. Word pairs not in `previous` get count 0."""
    keys = encode_pair_keys(previous.source_ids, previous.target_ids)
    key_count, table = len(keys), np.zeros(0, np.int32)
    for lattice in lattices:
        if key_count + len(lattice.links) > len(table) // 2:
            table = np.full(1 << (4 * (key_count + len(lattice.links))).bit_length(), -1, np.int32)
            keys = np.resize(keys[:key_count], len(table) // 2)
            _insert_keys(keys[:key_count], table)
        key_count = _assign_pair_indices(lattice, keys, key_count, table)
    order = np.argsort(keys[:key_count])
    _reindex_pairs(lattices, order, key_count)
    counts = np.pad(previous.counts, (0, key_count - len(previous.counts)))
    return LinkCounts(*decode_pair_keys(keys[order]), counts[order])


def recount_links(lattices: list[Lattice], previous: LinkCounts) -> tuple[LinkCounts, NDArray[np.int64]]:
    """Count the pairs that still have a link. Also return their indices in `previous`."""
    counts = _sum_posteriors(lattices, len(previous.counts))
    kept = np.flatnonzero(counts)
    _reindex_pairs(lattices, kept, len(counts))
    return LinkCounts(previous.source_ids[kept], previous.target_ids[kept], counts[kept]), kept


def _sum_posteriors(lattices: list[Lattice], pair_count: int) -> NDArray[np.float32]:
    # Sequential, so that rounding is the same for any number of threads.
    counts = np.zeros(pair_count, np.float64)
    for lattice in lattices:
        _add_posteriors(lattice.links[: lattice.link_offsets[-1]], counts)
    return counts.astype(np.float32)


def _reindex_pairs(lattices: list[Lattice], old_indices: NDArray[np.int64], old_pair_count: int) -> None:
    new_indices = np.zeros(old_pair_count, np.uint32)
    new_indices[old_indices] = np.arange(len(old_indices))
    parallel_map(
        lambda lattice: _map_pair_indices(lattice.links[: lattice.link_offsets[-1]], new_indices), lattices
    )


@kernel
def _find_slot(key: int, keys: NDArray[np.int64], table: NDArray[np.int32]) -> int:
    """Linear probing in a hash table of indices into `keys`: the slot that holds `key`, or an empty one."""
    mask = len(table) - 1
    slot = (key * _HASH_MULTIPLIER >> 32) & mask
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _insert_keys(keys: NDArray[np.int64], table: NDArray[np.int32]) -> None:
    for index in range(len(keys)):
        table[_find_slot(keys[index], keys, table)] = index


@kernel
def _assign_pair_indices(
    lattice: Lattice, keys: NDArray[np.int64], key_count: int, table: NDArray[np.int32]
) -> int:
    """Look up each new link's word pair, appending to keys[:key_count] if absent. Return its size."""
    for sentence in range(len(lattice.link_offsets) - 1):
        source_start, target_start = lattice.source_offsets[sentence], lattice.target_offsets[sentence]
        for index in range(lattice.link_offsets[sentence], lattice.link_offsets[sentence + 1]):
            link = lattice.links[index]
            if link.pair_index == NEW_PAIR:
                source_id = np.int64(lattice.source_ids[source_start + link.row])
                key = int(source_id << 32 | np.int64(lattice.target_ids[target_start + link.column]))
                slot = _find_slot(key, keys, table)
                if table[slot] < 0:
                    keys[key_count], table[slot] = key, key_count
                    key_count += 1
                link.pair_index = table[slot]
    return key_count


@kernel
def _add_posteriors(links: NDArray[np.void], counts: NDArray[np.float64]) -> None:
    for index in range(len(links)):
        counts[links[index].pair_index] += links[index].posterior + _EPSILON


@kernel
def _map_pair_indices(links: NDArray[np.void], new_indices: NDArray[np.uint32]) -> None:
    for index in range(len(links)):
        links[index].pair_index = new_indices[links[index].pair_index]
