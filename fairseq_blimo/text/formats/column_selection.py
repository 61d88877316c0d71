"""Chooses the source and the target column of a table: by the requested languages, headings, then content."""

from collections.abc import Iterable

from fairseq_blimo.errors import InputError
from fairseq_blimo.text.formats.headings import find_role_columns
from fairseq_blimo.text.formats.tables import ColumnKind, DelimitedTable
from fairseq_blimo.text.languages import LanguagePair, is_known_language, match_labels

_CORPUS_ADVICE = "choose two with --source-lang and --target-lang, or as in --columns 1,2"
_WORD_LIST_ADVICE = "head two of them `source` and `target`, or remove the others"


def select_columns(table: DelimitedTable, requested: LanguagePair, *, is_word_list: bool) -> tuple[int, int]:
    """Return the indices of the source and the target column, or raise InputError if they are ambiguous.

    Further columns of text are notes in a word list, unless its header names a language.
    """
    advice = _WORD_LIST_ADVICE if is_word_list else _CORPUS_ADVICE
    languages = {index: heading.language for index, heading in enumerate(table.headings) if heading.language}
    role_columns = find_role_columns(table.header, table.headings)
    if not role_columns:
        text_columns = _find_text_columns(table, is_word_list)
        languages = {
            index: label
            for index, label in languages.items()
            if table.column_kinds[index] != ColumnKind.NUMBER
        }
    source, target = (_match_language(table, label, languages, advice) for label in requested)
    if source is not None and source == target:
        raise InputError(f"{table.name} has one column for {requested[0]} and {requested[1]}: {advice}")
    if source is not None and target is not None:
        return source, target

    missing_labels = [
        label for label, index in zip(requested, (source, target), strict=True) if index is None
    ]
    if role_columns:
        candidates = [index for index in role_columns if index not in (source, target)]
        if len(candidates) > len(missing_labels):
            candidates = [role_columns[0 if source is None else 1]]
    else:
        candidates = [index for index in text_columns if index not in (source, target)]
        headed = [index for index in languages if index not in (source, target)]
        if any(label and is_known_language(label) for label in missing_labels):
            unheaded = [index for index in candidates if index not in languages]
            candidates = unheaded if len(unheaded) >= len(missing_labels) else candidates
        elif len(languages) > 1 and len(headed) >= len(missing_labels):
            candidates = headed
        if is_word_list and not languages:
            candidates = candidates[:2]
        if len(candidates) == len(missing_labels) == 2 and _has_target_first(table, *candidates):
            candidates.reverse()

    if len(candidates) < len(missing_labels):
        raise InputError(f"{table.name} does not have two columns of text")
    for label, index in zip(missing_labels, candidates, strict=False):
        if label and is_known_language(label) and index in languages:
            raise InputError(
                f"{table.name} has no {label} column; its header has {_list_headings(table, languages)}"
            )
    if len(candidates) > len(missing_labels):
        if len(languages) > 2:
            raise InputError(f"{table.name} has the languages {', '.join(languages.values())}: {advice}")
        raise InputError(f"{table.name} has {len(text_columns)} columns of text: {advice}")
    return candidates[0] if source is None else source, candidates[-1] if target is None else target


def _match_language(
    table: DelimitedTable, label: str | None, languages: dict[int, str], advice: str
) -> int | None:
    matches = match_labels(label, languages.values()) if label and languages else []
    indices = [index for index, language in languages.items() if language in matches]
    if len(indices) > 1:
        raise InputError(
            f"{table.name} has {len(indices)} columns for {label}, {_list_headings(table, indices)}: {advice}"
        )
    return indices[0] if indices else None


def _find_text_columns(table: DelimitedTable, is_word_list: bool) -> list[int]:
    """Return the columns that can hold a language, by the first criterion that two of them meet."""
    kinds = table.column_kinds
    metadata = {index for index, heading in enumerate(table.headings) if heading.role == "metadata"}
    texts = [index for index, kind in enumerate(kinds) if kind == ColumnKind.TEXT]
    texts_and_labels = [
        index for index, kind in enumerate(kinds) if kind in (ColumnKind.TEXT, ColumnKind.LABEL)
    ]
    if is_word_list and table.width == 2 and kinds[0] != ColumnKind.VERSE_REFERENCE:
        return [0, 1]
    for candidates in (texts, texts_and_labels):
        for width in (table.width, table.width if table.header else len(kinds)):
            indices = [index for index in candidates if index < width and index not in metadata]
            if len(indices) > 1:
                return indices
        if len(texts) == 1 and ColumnKind.BLANK in kinds:  # Identifiers, text, and no translation yet.
            return texts
    return (
        texts_and_labels
        if table.width == 2
        else [index for index in texts_and_labels if index not in metadata]
    )


def _has_target_first(table: DelimitedTable, first: int, second: int) -> bool:
    if not table.headings:
        return False
    return table.headings[first].role == "target" or table.headings[second].role in ("source", "headword")


def _list_headings(table: DelimitedTable, indices: Iterable[int]) -> str:
    return ", ".join(table.header[index] for index in indices)
