"""Patterns of protected spans: text that is one token and is never translated.

Every repetition that can fail is bounded, so that scanning a line takes linear time.
"""

from fairseq_blimo.text.tokenizers.characters import (
    ALPHANUMERIC,
    FULL_WIDTH_PUNCTUATION,
    LETTER,
    UNSPACED_LETTER,
)

_WORD_START = rf"(?<!{ALPHANUMERIC})"
_WORD_END = rf"(?!{ALPHANUMERIC})"

_ATTRIBUTE_NAME = r"[\w:@.-]{1,64}"
_ATTRIBUTE = rf"""{_ATTRIBUTE_NAME}\s?=\s?(?:"[^"<]{{0,2000}}"|'[^'<]{{0,2000}}'|[^\s"'<>]{{1,200}})"""
_FLAGS = rf"(?:\s+{_ATTRIBUTE_NAME}(?=[\s/>])){{0,4}}"
_LINK_TARGET = r"\]\((?:[^\s()]|\([^\s()]{0,200}\)){1,2000}\)"
TAG = "|".join(
    (
        rf"</?\w[\w:.-]{{0,63}}(?:{_FLAGS}\s+{_ATTRIBUTE}){{1,32}}{_FLAGS}\s*/?>",
        r"</?\w[\w:.-]{0,63}\s?/?>",
        r"<!--[^<>]{0,2000}-->",
        r"\[/?(?:[bius]|url|img|code|quote|color|size)(?:=[^\s\[\]]{1,2000})?\]",  # BBCode
        rf"!?\[(?=[^\[\]]{{0,200}}{_LINK_TARGET})|{_LINK_TARGET}",  # Markdown link
    )
)
"""Inline markup, which encloses translatable text."""

_IPA_LETTER = r"[\u0250-\u02af\u02c8\u02cc\u02d0θðæŋ]"
DELIMITED_SPAN = "|".join(
    (
        r"\{\w{1,64}, ?(?:plural|select)(?:[^{}]{0,80}\{[^{}]{0,200}\}){1,8} ?\}",  # ICU message
        r"\[\[[\w.]{1,64}\]\]",
        r"[$#%]?\{\{[^{}]{0,80}\}\}|[$#%]?\{[^{}]{0,80}\}",  # {name}, {{ user.name }}
        r"(?:\+\d{1,3} ?)?\(\d{3}\) ?\d{3}[ -]\d{4}(?!\d)",  # Telephone number
        r"<%[^<>]{0,200}%>",
        rf"{_WORD_START}`[^`\s][^`]{{0,200}}`{_WORD_END}",
        rf"(?<!{ALPHANUMERIC}|[/:<])/(?=[^/]{{0,60}}{_IPA_LETTER})[^/\s][^/]{{0,60}}(?<!\s)/{_WORD_END}",
        r"\[(?=[^\[\]]{0,60}[ˈˌː])[^\[\]]{1,60}\]",
    )
)
"""Spans that may contain spaces, as tags may."""
DELIMITER_START = r"[<{`\[]|\(\d{3}\)|(?:^|[\s(])/"
"""A `re` pattern that matches in each line that has a `TAG` or a `DELIMITED_SPAN` with spaces."""

_URL_CHARACTER = rf"""[^\s<>"“”«»()\[\]…—।॥،؟{FULL_WIDTH_PUNCTUATION}{UNSPACED_LETTER}]"""
# In text without spaces the next word follows a URL directly, unless it starts a component of the URL.
_URL_REST = (
    rf"(?:{_URL_CHARACTER}|\([^\s()]{{0,200}}\)|\[\w{{0,64}}\]|(?<=[/=#]){UNSPACED_LETTER}++)"
    r"+(?<![.,;:!?'’*])"
)
_NAME_SUFFIX = (
    r"[a-z]{2}|(?i:com|org|net|edu|gov|int|mil|info|biz|app|dev|xyz|online|news|blog|example|"
    r"pdf|docx?|xlsx?|pptx?|od[tsp]|txt|[ct]sv|json|ya?ml|toml|xml|html?|php|css|ini|cfg|conf|log|zip|tar|"
    r"exe|dll|apk|png|jpe?g|gif|svg|mp[34]|wav)"
)
_ADDRESSES = (
    rf"(?i:[a-z][a-z\d+]{{1,15}}://|www\.|mailto:|tel:(?=[+\d])|doi:(?=\d)){_URL_REST}",
    rf"{ALPHANUMERIC}[{ALPHANUMERIC}_.+%'-]{{0,63}}@(?:[{ALPHANUMERIC}-]{{1,63}}\.){{1,8}}{LETTER}{{2,24}}",
    # A host or file name. One letter before the dot is an abbreviation, as in "p.ej.", unless a path follows.
    rf"(?![a-zA-Z]\.[a-z]{{2}}(?![\w/]))(?:[a-zA-Z\d][a-zA-Z\d_-]{{0,62}}\.){{1,8}}(?:{_NAME_SUFFIX})"
    rf"(?!{ALPHANUMERIC}|['’]{LETTER})(?::\d{{1,5}})?(?:/(?:{_URL_REST})?)?",
    rf"(?:[A-Za-z]:\\|\\\\(?=\w)|~/|\.\.?/|(?<![/<])/(?=[a-zA-Z.][\w.-]{{0,63}}/\w)){_URL_REST}",  # A path
    r"[0-9a-fA-F]{1,4}(?:::?[0-9a-fA-F]{1,4}){2,7}(?<=[a-fA-F].{0,38})(?!\w)",  # IPv6 or MAC address
)
_IDENTIFIERS = (
    r"(?<!@)@\w{1,64}(?:\.[a-z\d]\w{1,63}){1,4}",  # User name with dots
    rf"(?<!@)[#@][{ALPHANUMERIC}_]+",  # Hashtag or user name
    rf"_{{0,2}}{ALPHANUMERIC}{{1,64}}+(?:(?:_{{1,2}}|&(?![a-z]{{2,8}};)){ALPHANUMERIC}+)+_*",  # a_b, AT&T
    r"\$[A-Z_]{3,}(?![a-z\d$])|\$[a-z_]\w{2,63}|\$\(\w{1,64}\)",  # Shell or template variable
    r"__[a-zA-Z]{1,64}__|(?<!\S):[a-z][a-z_]{2,31}(?![\w:])",  # Placeholder of i18next or Laravel
    r"v?\d{1,4}(?:\.\d{1,4}){2,3}-[a-z]{2,16}(?:\.?\d{1,4})?",  # Version with a pre-release label
    r"\d{1,4}(?:\([a-z\d]{1,4}\)){1,8}",  # Legal citation
    rf"(?<![^\s(])/{LETTER}{{2,32}}/(?![\w/])",  # Phonemic transcription without an IPA letter
    r"--[a-z][a-z\d-]+(?:=\w+)?",  # Command-line option
    rf":[a-z_]{{3,32}}:{_WORD_END}",  # Emoji short code
    r"(?<![^\s])(?:[:;=]['-]?[()DPp/|]+|<3+|\^_*\^)(?!\w)",  # Emoticon
    rf"[A-Za-z](?:\+\+|#){_WORD_END}",  # C++
)
_FORMAT_CODES = (
    r"%\(\w{1,64}\)[\d.]{0,6}[sdifr]",
    r"(?<!\d)%(?:\d{1,2}\$)?[-+#]?[\d*]{0,3}(?:\.[\d*]{1,3})?"
    r"(?:hh?|ll?|[zjt])?[a-zA-Z@](?![a-zA-Z])|%%",
    r"(?<!\d)%[A-Z_]{2,}%?|(?<!\d)%[a-z_]{2,64}%",
    r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});",
    r"(?<!\d)%[1-9](?![\w$]|[.,]\d)",  # Qt. More digits are a Turkish percentage.
    r"\\(?:[ux][\da-fA-F]{2,8}|[nrtN]|[a-zA-Z](?![a-zA-Z]))",
)
_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}]|[#*\d]\ufe0f?\u20e3)\X"

SPAN = "|".join(
    (DELIMITED_SPAN, rf"{_WORD_START}(?:{'|'.join(_ADDRESSES + _IDENTIFIERS)})", *_FORMAT_CODES, _EMOJI)
)
"""Any protected span but a tag or a number."""
