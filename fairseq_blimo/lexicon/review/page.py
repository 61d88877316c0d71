"""A lexicon as one HTML page that needs no server and loads nothing."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from fairseq_blimo.lexicon.columns import EXAMPLE_COLUMNS
from fairseq_blimo.lexicon.lexicon import Lexicon
from fairseq_blimo.lexicon.writing import format_scores
from fairseq_blimo.text.languages import LanguagePair, standardize_tag
from fairseq_blimo.utils.files import StrPath, open_atomic_output


def write_page(lexicon: Lexicon, path: StrPath, languages: LanguagePair = (None, None)) -> None:
    """Embed the entries as JSON. The page's script renders them in batches, always as text."""
    examples = zip(*map(lexicon.get_texts, EXAMPLE_COLUMNS), strict=True)
    example_indices = {("", ""): 0}  # Many entries share one sentence pair.
    source, target = map(standardize_tag, languages)
    data = {
        "source": lexicon.sources,
        "target": lexicon.targets,
        "score": list(map(float, format_scores(lexicon))),
        "count": lexicon.details.get("source_count"),
        "line": lexicon.details.get("line"),
        "example": [example_indices.setdefault(example, len(example_indices)) for example in examples],
        "sentences": list(example_indices),
        "languages": [source or "", target or ""],
    }
    template, script, style = (
        (files(__package__) / f"page.{suffix}").read_text("utf-8") for suffix in ("html", "js", "css")
    )
    page = Template(template).substitute(
        title=html.escape(f"Lexicon: {source} to {target}" if source and target else "Lexicon"),
        # Without "<", no text can end the element that holds it.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        style=style,
        script_hash=_compute_csp_hash(script),
        style_hash=_compute_csp_hash(style),
    )
    with open_atomic_output(path) as output:
        output.write(page)


def _compute_csp_hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
