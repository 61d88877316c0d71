"""The parts of a program's messages that are not language: tags, placeholders and accelerator marks."""

import regex

_INLINE_CODE = regex.compile(
    r"</?[a-zA-Z][\w:-]*(?:\s+[\w:-]+=(?:\"[^\"<]*\"|'[^'<]*'))*\s*/?>"  # <a href="x">
    r"|&(?:[a-z]+|#\d+);"
    r"|\$[a-zA-Z_]\w*+\$|%[a-zA-Z_][a-zA-Z\d_]{2,}+%|@[A-Z_]++@|__[a-zA-Z]+(?:_[a-zA-Z]+)*__"  # $name$
    r"|(?<!\d)%(?:\d++\$|\(\w+\)|<\w+>)?[-+#]?[\d*]*+(?:\.[\d*]++)?(?:hh?|ll?|[zjt])?"
    r"(?:@|[a-zA-Z](?![a-zA-Z]))"  # %1$s, %@
    r"|%\d\b|%[A-Z_]{2,}%?"  # %1, %NAME
    r"|[$%#]?\{\{?(?: ?\$?[\w.!]++(?:[:,][\w:.,#%<>+-]*+)? ?)?\}\}?"  # {name}, ${name}, {{ name }}, {0:N2}
    r"|\$\([\w.]+\)|(?<![a-zA-Z])\$[a-zA-Z_][a-zA-Z\d_]*+|\$[1-9](?![\d.,]?\d)"  # $(ARG1), $name, $1
    r"|\([_&~]\w\)"  # The accelerator of a Chinese or Japanese menu item.
)
_ACCELERATOR_MARK = regex.compile(r"(?:(?<!\w)|(?<=\b\p{Lu}\p{Ll}*))[_&~](?=\p{L})|(?<=\p{Ll})[&~](?=\p{Ll})")
_MAX_MENU_ITEM_LENGTH = 80


def remove_inline_codes(message: str) -> str:
    """Return `message` without its tags and placeholders, and without the mark in "_File" or "E&xit"."""
    message = _INLINE_CODE.sub(" ", message)
    if len(message) <= _MAX_MENU_ITEM_LENGTH and sum(map(message.count, "_&~")) == 1:
        return _ACCELERATOR_MARK.sub("", message)
    return message
