"""Recognizes structured formats from the start of a file, so that none is read as plain text."""

import re

from fairseq_blimo.errors import InputError

_SAMPLE_BYTES = 1 << 16
_XML_ROOT = re.compile(
    r"\s*(?P<prolog>(?:<\?[^>]*>\s*|<!--(?:(?!-->).)*-->\s*)*)"
    r"<(?P<doctype>!doctype\s+)?(?:\w+:)?(?P<root>[\w.-]+)(?=[\s>/\[])",
    re.DOTALL | re.IGNORECASE,
)
_XML_FORMATS = {
    "tmx": "TMX",
    "xliff": "XLIFF",
    "martif": "TBX",
    "tbx": "TBX",
    "lift": "LIFT",
    "usx": "USX",
    "usfx": "USFX",
    "osis": "OSIS",
    "html": "HTML",
    **dict.fromkeys(("resources", "mteval", "srcset", "refset", "tei"), "XML"),
}
_SIGNATURES = {
    "PO": re.compile(r'^msgstr(?:\[0\])? +"', re.MULTILINE),
    "subtitle": re.compile(r"\A\s*(?:WEBVTT\b|\d+\s*\n\d\d:\d\d:\d\d[,.]\d+ *-->)"),
    "JSON": re.compile(r'\A\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:\s*["\[{\d]'),
    "RTF": re.compile(r"\A\{\\rtf"),
    "PDF": re.compile(r"\A%PDF-\d"),
}
_STANDARD_FORMAT_MARKER = re.compile(r"\\(\w+)(?:\s|$)")
_STANDARD_FORMATS = {
    "USFM": {"id", "c", "v"},
    "Toolbox (SFM)": {"_sh", "lx", "ge", "gn", "de", "ps", "tx", "ft", "ref"},
}
_MIN_MARKER_LINE_SHARE = 0.3
"""Fields wrap over several lines, so not every line starts with a marker."""
_ADVICE = {
    **dict.fromkeys(("TMX", "PO"), "it can only be a parallel corpus, and must then be the only input file"),
    "XLIFF": "convert it to PO or TMX",
}


def detect_markup(start: bytes) -> str | None:
    """Return the name of the structured format of a file that begins with `start`, or None for plain text."""
    # Without NUL bytes and undecodable ones, the ASCII markup of a UTF-16 file is visible too.
    text = start[:_SAMPLE_BYTES].replace(b"\0", b"").decode(errors="ignore").removeprefix("\ufeff")
    if root := _XML_ROOT.match(text):
        is_declared = root["doctype"] or root["prolog"].startswith("<?xml")
        if format_name := _XML_FORMATS.get(root["root"].lower(), "XML" if is_declared else None):
            return format_name
    for format_name, signature in _SIGNATURES.items():
        if signature.search(text):
            return format_name
    lines = [line.lstrip() for line in text.splitlines() if line.strip()]
    markers = [match[1] for match in map(_STANDARD_FORMAT_MARKER.match, lines) if match]
    if markers and len(markers) >= _MIN_MARKER_LINE_SHARE * len(lines):
        counts = {name: sum(map(known.__contains__, markers)) for name, known in _STANDARD_FORMATS.items()}
        if any(counts.values()):
            return max(counts, key=counts.__getitem__)
    return None


def check_plain_text(start: bytes, name: str) -> None:
    """Raise InputError, naming the format, if the file `name` that begins with `start` is structured."""
    if format_name := detect_markup(start):
        advice = _ADVICE.get(format_name, "export its text as plain lines or as a table")
        raise InputError(f"{name} is in {format_name} format, not plain text: {advice}")
