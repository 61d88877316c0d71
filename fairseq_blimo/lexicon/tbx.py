"""Writes a lexicon as a TBX 2 termbase, through the Translate Toolkit."""

from fairseq_blimo.errors import InputError, import_extra
from fairseq_blimo.lexicon.columns import EXAMPLE_COLUMNS
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.lexicon.writing import format_scores
from fairseq_blimo.text.languages import LanguagePair, standardize_tag
from fairseq_blimo.utils.files import StrPath, open_atomic_output

_NOTE_ORIGIN = "developer"
"""Weblate shows the notes from this origin, and none that has no origin."""


def check_tbx(languages: LanguagePair) -> tuple[str, str]:
    """Return the two BCP 47 tags, or raise InputError if a TBX file cannot be written with `languages`."""
    import_extra("translate.storage.tbx", extra="formats")
    source_tag, target_tag = map(standardize_tag, languages)
    if not source_tag or not target_tag or source_tag == target_tag:
        given = " and ".join(repr(label) for label in languages if label)
        raise InputError(
            "TBX needs two language codes that differ and are registered (or private, qaa to qtz), "
            "as in --source-lang en --target-lang fr-CA" + (f"; got {given}" if given else "")
        )
    return source_tag, target_tag


def write_tbx(lexicon: Lexicon, path: StrPath, languages: LanguagePair) -> None:
    """Write a concept for each entry, because the translations of one word need not be synonyms."""
    source_tag, target_tag = check_tbx(languages)
    if not len(lexicon):
        raise InputError(f"cannot write {path}: no entry is selected, and a TBX file needs at least one")
    tbx = import_extra("translate.storage.tbx", extra="formats")
    store = tbx.tbxfile(sourcelanguage=source_tag, targetlanguage=target_tag)
    rows = zip(lexicon, format_scores(lexicon), *map(lexicon.get_texts, EXAMPLE_COLUMNS), strict=True)
    for entry_number, (entry, score, *examples) in enumerate(rows, 1):
        unit = tbx.tbxunit(None)
        unit.setid(f"entry{entry_number}")
        # The schema requires the notes before the languages.
        unit.addnote("\n".join([f"score {score}", *filter(None, examples)]), origin=_NOTE_ORIGIN)
        for tag, term in ((source_tag, entry.source), (target_tag, entry.target)):
            unit.xmlelement.append(unit.createlanguageNode(tag, term, None))
        store.addunit(unit)
    with open_atomic_output(path, binary=True) as output:
        store.serialize(output)
