"""Learn from a text which apostrophes are letters, and which end an elided word or start a clitic."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fairseq_blimo.text.corpus import Corpus
from fairseq_blimo.text.rewriting import count_per_line, rewrite_corpus
from fairseq_blimo.text.tokenizers.characters import LETTER, compile_pattern
from fairseq_blimo.text.tokenizers.normalization import (
    attach_apostrophes,
    fold_case,
    remove_ignorable_characters,
)
from fairseq_blimo.text.tokenizers.orthography import Orthography

_WORD = compile_pattern(rf"'?{LETTER}+(?:'{LETTER}+)*'?")


@dataclass(frozen=True, kw_only=True)
class _Thresholds:
    min_host_count: int = 8
    """An elision or a clitic is productive: it attaches to at least this many different words."""
    min_free_host_share: float = 0.5
    """Most of those also occur alone. What precedes or follows a glottal stop does not."""
    min_explained_share: float = 0.4
    """Where apostrophes mark boundaries, they do so in many of the words that have one. Otherwise a short
    syllable passes the two tests above by chance."""
    min_word_count: int = 3
    """Occurrences from which the spelling of one word is trusted."""
    min_evidence_count: int = 20
    """Occurrences from which a rule for the whole text is trusted."""
    min_letter_share: float = 0.005
    """Rarer letters before a detached apostrophe are the ends of words before a quotation."""


_THRESHOLDS = _Thresholds()


def train_orthography(text: Corpus, known: Orthography | None) -> Orthography:
    """The orthography of the raw `text`. The rules of a `known` one are kept."""
    is_detached = np.fromiter(map(_is_detached_apostrophe, text.vocabulary.words), bool)[text.ids]
    detached = frozenset(_find_letters_before_detached_apostrophe(text, is_detached))
    if known is not None:
        return replace(known, letters_before_detached_apostrophe=detached)
    if detached:
        has_detached = count_per_line(text, is_detached) > 0
        text = rewrite_corpus(text, lambda line: attach_apostrophes(line, detached), has_detached)
    counts = np.bincount(text.ids, minlength=len(text.vocabulary)).tolist()
    chunk_counts = {chunk: count for chunk, count in zip(text.vocabulary.words, counts, strict=True) if count}

    all_chunks = "".join(chunk_counts)
    has_dotless_i = all_chunks.count("ı") > len(all_chunks) / 100 and "İ" in all_chunks
    word_counts: Counter[str] = Counter()
    for chunk, count in chunk_counts.items():
        folded = fold_case(remove_ignorable_characters(chunk), has_dotless_i)
        for word in (folded,) if folded.isalpha() else _WORD.findall(folded):
            word_counts[word] += count
    elisions, clitics = _find_elisions_and_clitics(word_counts)
    edge_counts = {word: count for word, count in word_counts.items() if "'" in (word[0], word[-1])}
    # Quotation marks fall on any word, and so on each far less often than the word occurs without them.
    apostrophe_words = frozenset(
        word
        for word, count in edge_counts.items()
        if count >= max(_THRESHOLDS.min_word_count, word_counts[word.strip("'")])
        and not word[0] == word[-1] == "'"
    )
    edge_count = sum(edge_counts.values())
    are_quotation_marks = (
        edge_count >= _THRESHOLDS.min_evidence_count
        and sum(map(edge_counts.__getitem__, apostrophe_words)) < edge_count / 4
    )
    return Orthography(
        elisions=elisions,
        clitics=clitics,
        has_edge_apostrophes=not are_quotation_marks,
        apostrophe_words=frozenset() if are_quotation_marks else apostrophe_words,
        letters_before_detached_apostrophe=detached,
        has_dotless_i=has_dotless_i,
    )


def _find_elisions_and_clitics(word_counts: Counter[str]) -> tuple[frozenset[str], frozenset[str]]:
    pairs = [parts for word in word_counts if "'" in word and len(parts := word.strip("'").split("'")) == 2]
    prefixes = _find_productive_affixes(((left, right) for left, right in pairs), word_counts)
    suffixes = _find_productive_affixes(
        ((right, left) for left, right in pairs if left not in prefixes), word_counts
    )
    explained_count = sum(left in prefixes or right in suffixes for left, right in pairs)
    if explained_count < _THRESHOLDS.min_explained_share * len(pairs):
        return frozenset(), frozenset()
    return frozenset(f"{prefix}'" for prefix in prefixes), frozenset(f"'{suffix}" for suffix in suffixes)


def _find_productive_affixes(pairs: Iterable[tuple[str, str]], word_counts: Counter[str]) -> set[str]:
    """Of (affix, host) `pairs`, the affixes that attach to many free words."""
    hosts = defaultdict(set)
    for affix, host in pairs:
        hosts[affix].add(host)
    return {
        affix
        for affix, words in hosts.items()
        # One or two letters are a word by chance.
        if sum(len(word) > 2 and word in word_counts for word in words)
        >= max(_THRESHOLDS.min_host_count, _THRESHOLDS.min_free_host_share * len(words))
    }


def _is_detached_apostrophe(chunk: str) -> bool:
    return chunk[0] in "'’" and (len(chunk) == 1 or chunk[1].isalpha())


def _find_letters_before_detached_apostrophe(text: Corpus, is_detached: NDArray[np.bool_]) -> set[str]:
    """If what precedes a detached apostrophe rarely occurs without one, it is a fragment of a word."""
    before_counts: Counter[str] = Counter()
    fragment_counts: Counter[str] = Counter()
    positions = np.flatnonzero(is_detached)
    positions = positions[~np.isin(positions, text.offsets)]
    total_counts = np.bincount(text.ids)
    for chunk_id, count in Counter(text.ids[positions - 1].tolist()).items():
        if (letter := text.vocabulary.words[chunk_id][-1].lower()).isalpha():
            before_counts[letter] += count
            if count >= max(_THRESHOLDS.min_word_count, total_counts[chunk_id] / 2):
                fragment_counts[letter] += count
    fragment_count = fragment_counts.total()
    if fragment_count < max(_THRESHOLDS.min_evidence_count, before_counts.total() / 2):
        return set()
    return {
        letter
        for letter, count in fragment_counts.items()
        if count >= max(_THRESHOLDS.min_letter_share * fragment_count, before_counts[letter] / 4)
    }
