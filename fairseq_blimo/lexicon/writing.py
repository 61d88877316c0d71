"""Writes lexicon.tsv."""

from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.text.formats.dialects import has_spreadsheet_quoting
from fairseq_blimo.utils.files import StrPath, open_atomic_output

REQUIRED_HEADINGS = ("source", "target", "score")
FORMAT_VERSION = 1
FORMAT_MARKER = "blimo-format-"
"""Followed by a version, the last cell of the header. A file without it has format 1."""


def write_lexicon(lexicon: Lexicon, path: StrPath) -> None:
    """Write a header and a tab-separated row for each entry, unquoted, as UTF-8."""
    rows = zip(
        lexicon.sources, lexicon.targets, format_scores(lexicon), *lexicon.details.values(), strict=True
    )
    header = "\t".join([*REQUIRED_HEADINGS, *lexicon.columns])
    body = "\n".join([*map("\t".join, rows), ""])
    if has_spreadsheet_quoting(f"{header}\n{body}".encode()):
        header += f"\t{FORMAT_MARKER}{FORMAT_VERSION}"  # Tells the reader that the quotation marks are text.
    with open_atomic_output(path) as output:
        output.writelines([header, "\n", body])


def format_scores(lexicon: Lexicon) -> list[str]:
    """Return the scores as every format writes them."""
    return [f"{score:.6g}" for score in lexicon.scores.tolist()]
