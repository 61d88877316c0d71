"""Induce a lexicon from the user's own files, with their surface forms, line numbers and sentences."""

from dataclasses import replace

from fairseq_blimo.induction.config import InductionConfig
from fairseq_blimo.induction.examples import resolve_examples
from fairseq_blimo.induction.induce import induce_from_bitext, prepare_bitext
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.text.lines import split_tokens
from fairseq_blimo.text.parallel import ParallelText
from fairseq_blimo.text.tokenized_text import TokenizedText


def induce_glossary(
    text: ParallelText,
    config: InductionConfig | None = None,
    *,
    pin: Lexicon | None = None,
    forbid: Lexicon | None = None,
    phrases: bool = False,
) -> Lexicon:
    """`induce` on a corpus as it was read. `line` is a line of its file, and examples are its own sentences.

    With `phrases`, recurring multi-word terms have entries too.
    """
    config = config or InductionConfig()
    bitext, lines = prepare_bitext(text.source.tokens, text.target.tokens, text.lines)
    tokenized_pin, tokenized_forbid = (pairs and _tokenize_pairs(pairs, text) for pairs in (pin, forbid))
    lexicon = induce_from_bitext(bitext, config, tokenized_pin, tokenized_forbid)
    if phrases:
        from fairseq_blimo.induction.phrases import add_phrases

        lexicon = add_phrases(lexicon, bitext, config, tokenized_pin, tokenized_forbid)

    # A pinned entry keeps the user's spelling, and so do the other entries of its source word.
    source, target = (text.target, text.source) if config.reverse else (text.source, text.target)
    step, pinned_sources, pinned_targets = -1 if config.reverse else 1, {}, {}
    for tokenized, original in zip(tokenized_pin or (), pin or (), strict=True):
        (source_tokens, target_tokens), (source_form, target_form) = (
            tokenized[:2][::step],
            original[:2][::step],
        )
        pinned_sources[source_tokens], pinned_targets[source_tokens, target_tokens] = source_form, target_form
    sources = map(pinned_sources.get, lexicon.sources, source.get_surface_forms(lexicon.sources))
    targets = map(
        pinned_targets.get,
        zip(lexicon.sources, lexicon.targets, strict=True),
        target.get_surface_forms(lexicon.targets),
    )
    lexicon = replace(lexicon, sources=list(sources), targets=list(targets))
    return resolve_examples(lexicon, lines, (text.source.original, text.target.original), text.lines, config)


def _tokenize_pairs(pairs: Lexicon, text: ParallelText) -> Lexicon:
    sources = [_tokenize_phrase(phrase, text.source) for phrase in pairs.sources]
    return Lexicon(sources, [_tokenize_phrase(phrase, text.target) for phrase in pairs.targets], pairs.scores)


def _tokenize_phrase(phrase: str, text: TokenizedText) -> str:
    """A token that the text has only in lower case is taken as that: tokenized text is often lowercased."""
    vocabulary = text.tokens.vocabulary.index
    tokens = split_tokens(text.tokenize_phrase(phrase))
    return (
        " ".join(
            token.lower() if token not in vocabulary and token.lower() in vocabulary else token
            for token in tokens
        )
        or phrase
    )
