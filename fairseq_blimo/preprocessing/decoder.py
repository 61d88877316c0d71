"""Model tokens to text: protected spans, letter case, punctuation and spacing."""

import re
from collections.abc import Sequence

from fairseq_blimo.preprocessing.encoded import EncodedLine, EncodedSentence, TranslatedSentence
from fairseq_blimo.preprocessing.encoder import PieceEncoder
from fairseq_blimo.preprocessing.pieces import (
    FOREIGN,
    HYPHEN_TOKEN,
    PLACEHOLDER_TOKENS,
    POSSESSIVE_TOKEN,
    QUOTE_TOKENS,
    TERMINATOR_TOKENS,
    Piece,
)
from fairseq_blimo.preprocessing.repair import OutputToken, repair_translation
from fairseq_blimo.preprocessing.sentences import SentenceSplitter
from fairseq_blimo.preprocessing.truecasing import CLAUSE_OPENERS, MIN_INITIAL_CAPITAL_SHARE, Truecaser
from fairseq_blimo.preprocessing.typography import Typography
from fairseq_blimo.preprocessing.word_statistics import CJK_SCRIPT
from fairseq_blimo.text.tokenizers import spacing
from fairseq_blimo.text.tokenizers.characters import ALPHANUMERIC, UNSPACED_LETTER, compile_pattern
from fairseq_blimo.text.tokenizers.normalization import capitalize_word
from fairseq_blimo.text.tokenizers.spacing import CLOSING_QUOTE, OPENING_QUOTE
from fairseq_blimo.text.tokenizers.tokens import NUMBER, PUNCTUATION, SPAN, SYMBOL, TAG, WORD
from fairseq_blimo.utils.cache import BoundedCache

_LETTER = compile_pattern(rf"[{ALPHANUMERIC}{UNSPACED_LETTER}]")
_SPACED_CLASSES = (WORD, spacing.ELISION, spacing.CLITIC)
_URL = re.compile(r"://|^www\.|.@.")
_REGULAR_PLURAL = re.compile(r"[a-z]{2,}[^su]s")
_DASHES = frozenset("-–—")
_FREELY_SPACED_TOKENS = _DASHES | {"/", "&", "..."}
"""Punctuation that writers space in several ways."""
_MIN_RECASING_ODDS = 4.0
"""A copied lower-case word gets a capital only if the target text has it some ten times, always with one."""
_MAX_QUOTE_DEPTH = 4
_CJK_MARK_EQUIVALENTS = dict(zip("、【】", ",[]", strict=True))
_TITLE_MARK_ROLES = dict.fromkeys("《〈", OPENING_QUOTE) | dict.fromkeys("》〉", CLOSING_QUOTE)


class PieceDecoder:
    """Writes translations in one target language."""

    def __init__(
        self,
        encoder: PieceEncoder,
        truecaser: Truecaser,
        typography: Typography,
        splitter: SentenceSplitter,
    ) -> None:
        self._orthography = encoder.tokenizer.orthography
        self._is_foreign = encoder.is_foreign
        scripts = encoder.statistics.scripts
        self._has_sentence_spaces = bool(scripts) and scripts.isdisjoint((CJK_SCRIPT, "TIBETAN"))
        self._truecaser = truecaser
        self._typography = typography
        self._splitter = splitter
        self._token_pieces = BoundedCache(self._build_piece)

    def decode_line(self, source: EncodedLine, translations: Sequence[TranslatedSentence]) -> str:
        """The text of `translations`, one for each sentence of `source`."""
        if not source.sentences:
            return source.text
        parts: list[str] = []
        previous: Piece | None = None
        open_quotes: list[str] = []
        source_roles = iter(_get_source_quote_roles(source))
        for sentence, translation in zip(source.sentences, translations, strict=True):
            output = repair_translation(sentence, translation)
            if not output:  # Nothing is lost, even if the model gave only a full stop.
                output = [
                    OutputToken(piece.token, i, None)
                    for i, piece in enumerate(sentence.pieces)
                    if piece.surface_form
                ]
            pieces = [self._spell_token(sentence, item) for item in output]
            self._spell_quotes(pieces, next(source_roles), open_quotes)
            self._restore_case(sentence, output, pieces)
            parts.append(self._get_sentence_separator(previous, pieces[0], sentence.pieces[0]))
            parts.append(pieces[0].surface_form)
            for index in range(1, len(pieces)):
                left, right = pieces[index - 1], pieces[index]
                if (
                    right.token == "."
                    and left.kind == WORD
                    and left.surface_form.endswith(right.surface_form)
                ):
                    continue  # An abbreviation's full stop also ends the sentence.
                if right.token == POSSESSIVE_TOKEN and _REGULAR_PLURAL.fullmatch(left.surface_form):
                    right = right._replace(surface_form=right.surface_form[0])
                is_usual = left.right_class == right.left_class == WORD
                if is_usual or self._has_space(sentence, left, right, output[index - 1], output[index]):
                    parts.append(" ")
                parts.append(right.surface_form)
            previous = pieces[-1]
        return "".join(parts)

    def spell_phrase(self, tokens: Sequence[str]) -> str:
        """The text of `tokens` inside a sentence, without a source."""
        parts = []
        neighbors = ["", *tokens, ""]
        for index, token in enumerate(tokens):
            piece = self._token_pieces[token]
            if index and self._typography.has_space(
                self._token_pieces[tokens[index - 1]].right_class, piece.left_class
            ):
                parts.append(" ")
            parts.append(
                self._apply_truecaser(piece.surface_form, neighbors[index], token, neighbors[index + 2], 0.0)
            )
        return "".join(parts)

    def _build_piece(self, token: str) -> Piece:
        if token == HYPHEN_TOKEN:
            hyphen = self._typography.spellings.get(token, "-")
            return Piece(token, hyphen, PUNCTUATION, "", spacing.JOINER, spacing.JOINER)
        if self._has_sentence_spaces:
            if role := _TITLE_MARK_ROLES.get(token):
                return Piece(
                    token, self._typography.get_quotation_mark('"', role), PUNCTUATION, "", role, role
                )
            token = _CJK_MARK_EQUIVALENTS.get(token, token)
        text, kind = self._typography.get_spelling(token), WORD if _LETTER.search(token) else PUNCTUATION
        spacing_class = spacing.get_spacing_class(text, kind, self._orthography)
        if spacing_class == spacing.CJK_WORD and self._is_foreign(text):
            spacing_class = spacing.SOUTHEAST_ASIAN_WORD  # A copied word is set off from the target's own.
        elif spacing_class == WORD and self._is_foreign(text):
            spacing_class = SPAN
        return Piece(token, text, kind, "", spacing_class, spacing_class)

    def _spell_token(self, source: EncodedSentence, item: OutputToken) -> Piece:
        if item.token in PLACEHOLDER_TOKENS:
            if item.source_index < 0 or source.tokens[item.source_index] not in PLACEHOLDER_TOKENS:
                raise ValueError(
                    f"the placeholder {item.token} has source index {item.source_index}, which is not one"
                )
            return source.pieces[item.source_index]
        piece = self._token_pieces[item.token]
        if item.forced_form is not None:
            return piece._replace(surface_form=item.forced_form)
        if "'" in item.token and item.source_index >= 0 and source.tokens[item.source_index] == item.token:
            copy = source.pieces[item.source_index]  # An untranslated clitic stays attached.
            if copy.left_class in (spacing.CLITIC, spacing.ELISION):
                return piece._replace(left_class=copy.left_class, right_class=copy.right_class)
        return piece

    def _spell_quotes(self, pieces: list[Piece], source_roles: list[str], open_quotes: list[str]) -> None:
        """Quotation marks open and close as the source's do if they are as many, and otherwise in turn."""
        indices = [index for index, piece in enumerate(pieces) if piece.token in QUOTE_TOKENS]
        for rank, index in enumerate(indices):
            token = pieces[index].token
            if len(indices) == len(source_roles):
                role = source_roles[rank]
            else:
                is_final = all(piece.kind == PUNCTUATION for piece in pieces[index + 1 : index + 3])
                role = CLOSING_QUOTE if index and (token in open_quotes or is_final) else OPENING_QUOTE
            if role == CLOSING_QUOTE and token in open_quotes:
                open_quotes.remove(token)
            is_nested = len(indices) == len(source_roles) > 3 and open_quotes == ['"']
            if role == OPENING_QUOTE and len(open_quotes) < _MAX_QUOTE_DEPTH:
                open_quotes.append(token)
            mark = self._typography.get_quotation_mark("'" if is_nested else token, role)
            pieces[index] = Piece(token, mark, PUNCTUATION, "", role, role)

    def _restore_case(self, source: EncodedSentence, output: list[OutputToken], pieces: list[Piece]) -> None:
        truecaser = self._truecaser
        has_capitals = truecaser.initial_capital_share >= MIN_INITIAL_CAPITAL_SHARE
        is_initial = source.starts_with_capital
        if is_initial is None:
            is_initial = truecaser.initial_capital_share > 0.5
        tokens = ["", *(item.token for item in output), ""]
        for index, (piece, item) in enumerate(zip(pieces, output, strict=True)):
            if piece.kind != WORD:
                is_initial = self._is_initial_after(source, pieces, index, item, is_initial)
                continue
            form = piece.surface_form
            if item.forced_form is None:
                form = self._get_cased_form(source, item, form, tokens[index], tokens[index + 2])
            if is_initial and has_capitals and form.partition("-")[0].islower():
                form = capitalize_word(form, self._orthography.has_dotless_i)
            if form is not piece.surface_form:
                pieces[index] = piece._replace(surface_form=form)
            is_initial = False

    def _is_initial_after(
        self, source: EncodedSentence, pieces: list[Piece], index: int, item: OutputToken, is_initial: bool
    ) -> bool:
        """Whether a word after `pieces[index]`, which is not a word, is capitalized for its position."""
        piece = pieces[index]
        if piece.kind != PUNCTUATION:
            if not is_initial or piece.kind in (TAG, SYMBOL):
                return is_initial
            # A number or a span is the first word, unless the source capitalizes the word after it too.
            precedes_words = all(other.kind != WORD for other in source.pieces[: item.source_index])
            return precedes_words and source.starts_with_capital is True
        if piece.token in TERMINATOR_TOKENS and index:
            previous = pieces[index - 1]
            is_in_source = item.source_index >= 0 and source.tokens[item.source_index] == piece.token
            if is_in_source and item.source_index < len(source.tokens) - 2:
                return piece.token in source.capitalized_after or '"' in source.capitalized_after
            return previous.kind != NUMBER and not self._splitter.is_abbreviation(previous.token)
        if piece.left_class == CLOSING_QUOTE:
            return is_initial
        return is_initial or (piece.token in CLAUSE_OPENERS and piece.token in source.capitalized_after)

    def _get_cased_form(
        self, source: EncodedSentence, item: OutputToken, spelling: str, previous: str, following: str
    ) -> str:
        """The word `item` in the case that it has inside a sentence. `spelling` is its lower case."""
        truecaser, token, source_index = self._truecaser, item.token, item.source_index
        evidence = source.case_evidence[source_index] if source_index >= 0 else 0.0
        if source_index >= 0 and source.tokens[source_index] == token:
            copy = source.pieces[source_index].surface_form
            if self._is_foreign(token):
                return copy
            is_known = token in truecaser.log_odds
            if source.is_name[source_index] and evidence > 0 and not (is_known and source.has_uniform_case):
                return copy
            if copy == copy.lower() and truecaser.log_odds.get(token, 0) < _MIN_RECASING_ODDS:
                return spelling if is_known else self._typography.restyle_apostrophes(copy)
            if len(token) == 1 and following == ".":  # An initial.
                return copy
            if not is_known and evidence >= 0:  # It may be a name.
                return copy
        return self._apply_truecaser(spelling, previous, token, following, evidence)

    def _apply_truecaser(
        self, spelling: str, previous: str, token: str, following: str, evidence: float
    ) -> str:
        form = self._truecaser.capitalized_forms.get(token)
        if form and self._is_foreign(token):
            return form
        if not self._truecaser.needs_capital(previous, token, following, evidence):
            return spelling
        return form or capitalize_word(spelling, self._orthography.has_dotless_i)

    def _get_sentence_separator(self, previous: Piece | None, first: Piece, source_first: Piece) -> str:
        separator = source_first.separator
        if previous is None or "\t" in separator or TAG in (previous.kind, source_first.kind):
            return separator
        return " " * (
            self._has_sentence_spaces or self._typography.has_space(previous.right_class, first.left_class)
        )

    def _has_space(
        self,
        source: EncodedSentence,
        left: Piece,
        right: Piece,
        left_item: OutputToken,
        right_item: OutputToken,
    ) -> bool:
        """The source decides around markup, and the target's conventions before the source's elsewhere."""
        typography, indices = self._typography, (left_item.source_index, right_item.source_index)
        if left.kind == SPAN and right.left_class == WORD and _URL.search(left.surface_form):
            return True  # A suffix would become part of the address.
        has_space = _get_markup_spacing(source.pieces, left, right, *indices)
        if has_space is None and left.token == "...":
            has_space = _get_copied_spacing(source.pieces, left, right, *indices)
        if (
            has_space is None
            and PUNCTUATION in (left.kind, right.kind)
            and not self._lacks_dash_rule(left, right)
        ):
            has_space = typography.get_class_spacing(left.right_class, right.left_class)
        if has_space is None:
            has_space = _get_copied_spacing(source.pieces, left, right, *indices)
        if has_space is None:
            has_space = typography.get_word_spacing(left, right)
        return typography.has_space(left.right_class, right.left_class) if has_space is None else has_space

    def _lacks_dash_rule(self, *pieces: Piece) -> bool:
        """Whether one of `pieces` is a dash whose spacing the target text has not fixed on both sides."""
        get_rule = self._typography.get_class_spacing
        return any(
            piece.token in _DASHES
            and None in (get_rule(WORD, piece.left_class), get_rule(piece.right_class, WORD))
            for piece in pieces
        )


def _get_markup_spacing(
    source: list[Piece], left: Piece, right: Piece, left_index: int, right_index: int
) -> bool | None:
    """Whether a space separates two output pieces, if one is a tag or a span that touches a source word."""
    if left.kind in (TAG, SYMBOL, SPAN) and left_index + 1 < len(source):
        following = source[left_index + 1]
        if left.right_class == spacing.OPENING_TAG:
            return bool(following.separator)
        if not following.separator and following.left_class in _SPACED_CLASSES and _is_attachable(left, -1):
            return False
    if right.kind in (TAG, SYMBOL, SPAN) and right_index > 0:
        if right.left_class == spacing.CLOSING_TAG:
            return bool(right.separator)
        previous = source[right_index - 1]
        if not right.separator and previous.right_class in _SPACED_CLASSES and _is_attachable(right, 0):
            return False
    return None


def _get_copied_spacing(
    source: list[Piece], left: Piece, right: Piece, left_index: int, right_index: int
) -> bool | None:
    """Whether a space separates two output pieces, if they are copies whose spacing the source shows."""
    is_left_copy = left_index >= 0 and left.surface_form == source[left_index].surface_form
    is_right_copy = right_index >= 0 and right.surface_form == source[right_index].surface_form
    if is_left_copy and left.token in _FREELY_SPACED_TOKENS and left_index + 1 < len(source):
        following = source[left_index + 1]
        if {following.left_class, right.left_class} <= {WORD, NUMBER, SPAN}:
            return bool(following.separator)
    if is_right_copy and right.token in _FREELY_SPACED_TOKENS and right_index > 0:
        previous = source[right_index - 1]
        if {previous.right_class, left.right_class} <= {WORD, NUMBER, SPAN}:
            return bool(source[right_index].separator)
    if is_left_copy and is_right_copy and right_index == left_index + 1 and not source[right_index].separator:
        has_span = left.token in PLACEHOLDER_TOKENS or right.token in PLACEHOLDER_TOKENS
        if has_span and {left.kind, right.kind} != {FOREIGN, WORD}:
            return False
    return None


def _is_attachable(span: Piece, edge_index: int) -> bool:
    """Whether a word can touch that edge of `span` without reading as a part of it."""
    return not span.surface_form[edge_index].isalnum() or span.surface_form in ("\\n", "\\t")


def _get_source_quote_roles(source: EncodedLine) -> list[list[str]]:
    """For each sentence, the roles of its quotation marks: by their spacing, or else by their order."""
    quotes = [
        (sentence_index, index)
        for sentence_index, sentence in enumerate(source.sentences)
        for index, token in enumerate(sentence.tokens)
        if token in QUOTE_TOKENS
    ]
    marks = [source.sentences[sentence_index].pieces[index].surface_form for sentence_index, index in quotes]
    roles: list[list[str]] = [[] for _ in source.sentences]
    for (sentence_index, index), role in zip(quotes, spacing.assign_quote_roles(marks), strict=True):
        pieces = source.sentences[sentence_index].pieces
        following = pieces[index + 1] if index + 1 < len(pieces) else None
        is_free_before = not index or bool(pieces[index].separator)
        is_free_after = (
            following is None or bool(following.separator) or following.token in (*".,)", *QUOTE_TOKENS)
        )
        if is_free_before != is_free_after:
            role = OPENING_QUOTE if is_free_before else CLOSING_QUOTE
        roles[sentence_index].append(role)
    return roles
