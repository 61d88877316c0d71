"""Translation memories in TMX, parsed by the Translate Toolkit."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.text.formats.records import BitextRecords
from fairseq_blimo.text.languages import (
    UNDETERMINED,
    LanguagePair,
    get_script,
    is_same_language,
    match_labels,
    standardize_tag,
)

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_CODE_TAGS = ("{*}bpt", "{*}ept", "{*}it", "{*}ph", "{*}ut")
_MAX_LISTED_TAGS = 20


def read_tmx(data: bytes, name: str, languages: LanguagePair) -> BitextRecords:
    """Return the translation units of a TMX file in two of its languages, without their native codes."""
    store = _parse_tmx(data, name)
    _remove_native_codes(store.document)
    units = [(unit, {_get_tag(node): node for node in unit.getlanguageNodes()}) for unit in store.units]
    tag_counts = Counter(tag for _, variants in units for tag in variants if tag)
    if not tag_counts:
        raise InputError(f"{name} has no translation units")
    source_tags, target_tags = _select_tags(tag_counts, languages, store.sourcelanguage or "", name)

    def iterate_rows() -> Iterator[tuple[int, str, str]]:
        for unit, variants in units:
            nodes = [
                next((variants[tag] for tag in tags if tag in variants), None)
                for tags in (source_tags, target_tags)
            ]
            source, target = (unit.getNodeText(node) or "" for node in nodes)
            segment = None if nodes[0] is None else nodes[0].find("{*}seg")
            yield (unit.xmlelement if segment is None else segment).sourceline, source, target

    source_language, target_language = (
        standardize_tag(tags[0]) or UNDETERMINED for tags in (source_tags, target_tags)
    )
    return BitextRecords(iterate_rows(), (source_language, target_language), has_inline_codes=True)


def _parse_tmx(data: bytes, name: str) -> Any:
    tmx, base, etree = (
        import_extra(module, extra="formats")
        for module in ("translate.storage.tmx", "translate.storage.base", "lxml.etree")
    )
    try:
        store = tmx.tmxfile.parsestring(data.lstrip())
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{name}:{error.lineno}: not well-formed XML: {' '.join(error.msg.split())}"
        ) from None
    except AssertionError:
        raise InputError(f"{name} is XML but not TMX") from None
    except base.ParseError as error:
        raise InputError(f"{name}: {error}") from None
    declarations = store.document.docinfo.internalDTD
    for entity in declarations.iterentities() if declarations is not None else ():
        if entity.system_url:
            raise InputError(
                f"{name} refers to an external entity, {entity.name}, and those are never loaded"
            )
    return store


def _remove_native_codes(document: Any) -> None:
    # A list, because clearing an element that has children, such as <sub>, ends a live iteration.
    for element in list(document.iter(*_NATIVE_CODE_TAGS)):
        element.clear(keep_tail=True)
        # A standalone code, such as a line break, separates words. A paired one can start inside a word.
        element.text = " " if element.tag.endswith("ph") else ""


def _get_tag(variant: Any) -> str:
    tag = variant.get(_XML_LANG) or variant.get("lang") or ""  # TMX 1.1 has `lang`.
    return tag.strip().lower().replace("_", "-")


def _select_tags(
    tag_counts: Counter[str], requested: LanguagePair, header_language: str, name: str
) -> tuple[list[str], list[str]]:
    """Return the tags of the source and of the target, most frequent first."""
    tags = [tag for tag, _ in tag_counts.most_common()]
    listing = ", ".join(tags[:_MAX_LISTED_TAGS])
    source_tags, target_tags = (match_labels(label, tags) if label else [] for label in requested)
    for label, matches in zip(requested, (source_tags, target_tags), strict=True):
        if label and not matches:
            raise InputError(f"{name} has no {label} text; its languages are {listing}")

    if not source_tags:
        candidates = [tag for tag in tags if tag not in target_tags]
        groups = _group_by_language(candidates)
        if len(groups) == (1 if target_tags else 2):  # Without a usable header, the file's first language.
            source_tags = next(group for tag in tag_counts for group in groups if tag in group)
        source_tags = [tag for tag in candidates if is_same_language(tag, header_language)] or source_tags
        if len(set(map(get_script, source_tags))) > 1:
            source_tags = [
                tag for tag in source_tags if tag in match_labels(header_language, tags)
            ] or source_tags
    if source_tags and not target_tags:
        groups = _group_by_language([tag for tag in tags if tag not in source_tags])
        groups = [group for group in groups if not is_same_language(group[0], source_tags[0])] or groups
        target_tags = groups[0] if len(groups) == 1 else []
    if not source_tags or not target_tags or set(source_tags) & set(target_tags):
        raise InputError(
            f"{name} has the languages {listing}: choose two with --source-lang and --target-lang"
        )

    for option, matches in (("--source-lang", source_tags), ("--target-lang", target_tags)):
        if len(set(map(get_script, matches))) > 1:
            raise InputError(
                f"{name} has {', '.join(matches)}, in different scripts: choose one with {option}"
            )
    return source_tags, target_tags


def _group_by_language(tags: list[str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for tag in tags:
        groups.setdefault(next((first for first in groups if is_same_language(first, tag)), tag), []).append(
            tag
        )
    return list(groups.values())
