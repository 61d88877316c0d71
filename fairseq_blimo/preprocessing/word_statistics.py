"""What a training text says about its scripts and about where its words split."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from fairseq_blimo.preprocessing.folding import fold_word
from fairseq_blimo.text.tokenizers import Tokenizer
from fairseq_blimo.text.tokenizers.characters import (
    CJK,
    HYPHENS,
    LETTER,
    NUMBER_PATTERN,
    compile_pattern,
)
from fairseq_blimo.text.tokenizers.tokens import WORD

if TYPE_CHECKING:
    from fairseq_blimo.text.corpus import Corpus

COMPOUND_HYPHEN = compile_pattern(rf"((?<!\d|^)[{HYPHENS}]|(?<!^)[{HYPHENS}](?!\d))")
HAS_DIGIT = re.compile(r"\d")
NUMBER_WITH_SUFFIX = compile_pattern(rf"({NUMBER_PATTERN})([:'’]?{LETTER}\D*)")
CJK_SCRIPT = "CJK"
_CJK = compile_pattern(CJK)
HAN = compile_pattern(r"(\p{Han}\p{M}*)")
_TYPED_FULL_STOPS = dict.fromkeys(("DEVANAGARI", "BENGALI", "GURMUKHI", "ORIYA"), "|") | {"ARMENIAN": ":"}


@dataclass(frozen=True, kw_only=True)
class _Thresholds:
    min_script_share: float = 0.15
    """The share of words from which a script is one of the language's own, not that of quoted names."""
    min_tone_digit_share: float = 0.05
    """The share of words with a digit after a letter from which digits mark tones, not product codes."""
    min_typed_full_stop_share: float = 0.02
    """Of the lines."""
    min_common_count: int = 2
    """Occurrences in lower case from which a word is taken as an ordinary one."""
    min_han_word_count: int = 5
    """A rarer word is split into its Han characters, each of which has a meaning that can be learned."""
    min_number_suffix_count: int = 5
    """A rarer suffix is a unit that stays with its number: "2.5ml"."""
    min_affix_host_count: int = 5
    """Different words that a part must be hyphenated with to be an affix."""


_THRESHOLDS = _Thresholds()


@dataclass(frozen=True, kw_only=True)
class WordUsage:
    """Words are case-folded."""

    scripts: frozenset[str] = frozenset()
    """If empty, no script is foreign."""
    copied_scripts: frozenset[str] = frozenset()
    """The source language's. A foreign word in one of them is a token, so that its source aligns to it."""
    has_tone_digits: bool = False
    typed_full_stop: str | None = None
    """An ASCII look-alike that the text has for its script's full stop: "|" for "।", or ":" for "։"."""
    common_words: frozenset[str] = frozenset()
    number_suffixes: frozenset[str] = frozenset()
    """As in "3rd" and "1990s"."""
    hyphenated_affixes: frozenset[str] = frozenset()
    """Each with its hyphen: "anti-", "-based"."""

    @classmethod
    def train(cls, text: Corpus, tokenizer: Tokenizer, copied_scripts: frozenset[str]) -> WordUsage:
        """Count the words of the raw `text`."""
        word_counts: Counter[str] = Counter()
        for chunk, count in zip(text.vocabulary.words, text.vocabulary.counts.tolist(), strict=True):
            for token in tokenizer.split_chunk(chunk):
                if token.kind == WORD:
                    word_counts[token.text] += count
        script_counts: Counter[str] = Counter()
        lowercase_counts: Counter[str] = Counter()
        suffix_counts: Counter[str] = Counter()
        tone_digit_count = 0
        for word, count in word_counts.items():
            script_counts[get_letter_script(word[len(word) // 2])] += count
            if word == word.lower():
                lowercase_counts[fold_word(word, tokenizer)] += count
            if match := word[0].isdecimal() and NUMBER_WITH_SUFFIX.fullmatch(word):
                suffix_counts[fold_word(match[2], tokenizer)] += count
            elif word[0].isalpha() and HAS_DIGIT.search(word):
                tone_digit_count += count
        del script_counts[""]
        min_script_count = _THRESHOLDS.min_script_share * script_counts.total()
        return cls(
            scripts=frozenset(script for script, count in script_counts.items() if count >= min_script_count),
            copied_scripts=copied_scripts,
            has_tone_digits=tone_digit_count > _THRESHOLDS.min_tone_digit_share * word_counts.total(),
            typed_full_stop=_find_typed_full_stop(text, script_counts),
            common_words=frozenset(
                word
                for word, count in lowercase_counts.items()
                if count
                >= (_THRESHOLDS.min_han_word_count if HAN.search(word) else _THRESHOLDS.min_common_count)
            ),
            number_suffixes=frozenset(
                suffix
                for suffix, count in suffix_counts.items()
                if count >= _THRESHOLDS.min_number_suffix_count
            ),
            hyphenated_affixes=_find_hyphenated_affixes(word_counts, tokenizer),
        )


def _find_hyphenated_affixes(words: Iterable[str], tokenizer: Tokenizer) -> frozenset[str]:
    hosts = defaultdict(set)
    for word in words:
        if not word.isalpha() and len(parts := COMPOUND_HYPHEN.split(word)[::2]) > 1:
            if not parts[0].istitle() and not parts[1].istitle():  # "al-Rashid" is one name.
                hosts[f"{fold_word(parts[0], tokenizer)}-"].add(parts[1])
            if parts[-1] == parts[-1].lower():
                hosts[f"-{fold_word(parts[-1], tokenizer)}"].add(parts[0])
    return frozenset(
        affix
        for affix, others in hosts.items()
        if len(others) >= _THRESHOLDS.min_affix_host_count and not HAS_DIGIT.search(affix)
    )


def _find_typed_full_stop(text: Corpus, script_counts: Counter[str]) -> str | None:
    script = max(script_counts, key=script_counts.__getitem__, default="")
    if (mark := _TYPED_FULL_STOPS.get(script)) is None:
        return None
    last_chunks = text.ids[text.offsets[1:][text.lengths > 0] - 1].tolist()
    count = sum(text.vocabulary.words[chunk].endswith(mark) for chunk in last_chunks)
    return mark if count > _THRESHOLDS.min_typed_full_stop_share * len(last_chunks) else None


@cache
def get_letter_script(character: str) -> str:
    """The script of a letter, by its Unicode name, or "" for a character that scripts share."""
    if _CJK.match(character):
        return CJK_SCRIPT
    base = unicodedata.normalize("NFKD", character)[0]
    if unicodedata.category(base) not in ("Lu", "Ll", "Lo") or character in "µªº":
        return ""
    return unicodedata.name(base, "").partition(" ")[0]
