"""What differs between orthographies when words are split."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Orthography:
    """Strings are case-folded. By default an apostrophe next to a letter is a letter, unless it quotes."""

    elisions: frozenset[str] = frozenset()
    """Elided words that are split from the next word: "l'"."""
    clitics: frozenset[str] = frozenset()
    """Endings that are split from the previous word: "'s"."""
    has_edge_apostrophes: bool = True
    """Whether a word can start or end with an apostrophe."""
    apostrophe_words: frozenset[str] = frozenset()
    """Words whose first or last apostrophe is never a quotation mark: "ye'"."""
    letters_before_detached_apostrophe: frozenset[str] = frozenset()
    """After these, spaces around an apostrophe are another tokenizer's damage: "jach ' a"."""
    has_dotless_i: bool = False
    """Whether the lower case of I is ı."""


def _parse_elisions(words: str) -> frozenset[str]:
    return frozenset(f"{word}'" for word in words.split())


KNOWN_ORTHOGRAPHIES = {
    "en": Orthography(
        clitics=frozenset(("'s", "'t", "'re", "'ve", "'ll", "'d", "'m")), has_edge_apostrophes=False
    ),
    "fr": Orthography(
        elisions=_parse_elisions("c ç d j l m n s t qu jusqu lorsqu puisqu quoiqu"),
        has_edge_apostrophes=False,
    ),
    "it": Orthography(
        elisions=_parse_elisions(
            "c d l m n s t v ch gl un all coll dall dell nell sull agl dagl degl negl quell quest bell sant "
            "anch neanch com cos dov quand quant qual senz tutt nient nessun alcun ciascun qualcos mezz "
            "vent trent quarant cinquant cent"
        )
    ),
    "ca": Orthography(elisions=_parse_elisions("d l m n s t"), has_edge_apostrophes=False),
}
"""Languages whose apostrophes follow fixed rules. For any other they are learned from the text."""

DOTLESS_I_LANGUAGES = ("tr", "az", "crh", "gag")

TITLE_ABBREVIATIONS = ("mr", "mrs", "ms", "dr", "prof", "sr", "sra", "srta", "dra", "jr", "vs", "mme", "mlle")
"""Abbreviations that keep their full stop in any language."""
