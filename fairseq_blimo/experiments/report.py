"""One HTML page that needs no other file, no script and no network."""

import base64
import io
from collections.abc import Iterable, Iterator
from html import escape

from fairseq_blimo.errors import import_extra
from fairseq_blimo.experiments.results import Comparison, Results
from fairseq_blimo.experiments.tables import Table, tables

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; max-width: 70rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0; line-height: 1.2 }
h2 { margin-top: 2.5rem } h3 { font-size: 1rem; margin-bottom: .5rem }
.quiet, dt { color: #57606a } ul.quiet { font-size: .85rem; list-style: none; padding: 0 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .35rem .7rem; border-bottom: 1px solid #d8dee4; text-align: right }
th:first-child { text-align: left; padding-left: 0 } tbody th { font-weight: normal }
thead th { white-space: normal; overflow-wrap: normal; border-bottom: 2px solid #1c2128 }
img { max-width: 100% } .curves { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }
.curves img { width: 100%; max-width: 34rem }
dl { display: grid; grid-template-columns: fit-content(35%) 1fr; gap: .15rem 1.2rem;
  margin: 0; padding: .9rem 0; border-top: 1px solid #d8dee4 }
dd { margin: 0 } dd.given { font-weight: 600 }
summary { cursor: pointer } pre { background: #f6f8fa; padding: .8rem; overflow-x: auto; font-size: .8rem }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MARKED_POINTS = 15


def render(results: Results, figure: bytes | None = None) -> str:
    """The report. `figure` is an SVG image of precision by bin."""
    about = [f"size “{results.size}”"] * bool(results.size) + [results.machine]
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(results.title)}</title>\n<style>{_STYLE}</style>",
        f'<h1>{escape(results.title)}</h1>\n<p class="quiet">{escape(" · ".join(about))}</p>',
        *_section("Results", map(_table, tables(results))),
        *([_image(figure, "Precision at 1 by bin")] if figure else []),
        *_section("Learning curves", _curves(results)),
        *_section(
            "Sample translations", (part for c in results.comparisons for part in _samples(results, c))
        ),
        *_section("Commands", _commands(results)),
        "</html>\n",
    ]
    return "\n".join(parts)


def _section(heading: str, parts: Iterable[str]) -> list[str]:
    content = list(parts)
    return [f"<h2>{heading}</h2>", *content] if content else []


def _table(table: Table) -> str:
    header = "".join(f'<th scope="col">{escape(cell)}</th>' for cell in table.header)
    rows = "\n".join(
        f'<tr><th scope="row">{escape(name)}</th>{"".join(f"<td>{escape(cell)}</td>" for cell in cells)}</tr>'
        for name, *cells in table.rows
    )
    notes = "".join(f"<li>{escape(note)}</li>" for note in table.notes)
    return (
        f'<h3>{escape(table.caption)}</h3>\n<div class="scroll"><table><thead><tr>{header}</tr></thead>\n'
        f'<tbody>{rows}</tbody></table></div>\n<ul class="quiet">{notes}</ul>'
    )


def _image(svg: bytes, description: str) -> str:
    return (
        f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
    )


def _curves(results: Results) -> list[str]:
    titles = dict.fromkeys(title for system in results.systems.values() for title in system.training.curves)
    images = [_image(_chart(results, title), f"{title}, by update") for title in titles]
    return [f'<div class="curves">{"".join(images)}</div>'] if images else []


def _chart(results: Results, title: str) -> bytes:
    matplotlib = import_extra("matplotlib", extra="plot")
    # The browser draws the text, so titles in any script show; a $ in one is not mathematics.
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False, "font.size": 11}):
        figure = import_extra("matplotlib.figure", extra="plot").Figure(
            figsize=(4.6, 4.6), layout="constrained"
        )
        axes = figure.subplots()
        lines = {}
        for number, system in enumerate(results.systems.values()):
            if points := sorted(system.training.curves.get(title, {}).items()):
                marker = "osD^vP"[number % 6] if len(points) <= _MARKED_POINTS else None
                (line,) = axes.plot(
                    *zip(*points, strict=True), color=f"C{number}", marker=marker, markersize=4
                )
                lines[line] = system.title
        axes.set(title=title, xlabel="Updates", xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        figure.legend(lines.keys(), lines.values(), loc="outside lower left", frameon=False, fontsize=10)
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()


def _samples(results: Results, comparison: Comparison) -> Iterator[str]:
    def entry(label: str, text: str, language: str, style: str = "") -> str:
        tag = escape(language.replace("_", "-"))
        return f'<dt>{escape(label)}</dt><dd lang="{tag}" dir="auto" class="{style}">{escape(text)}</dd>'

    yield f"<h3>{escape(comparison.source)} → {escape(comparison.target)}, evenly spaced</h3>"
    for sample in comparison.samples:
        entries = [
            entry("Source", sample.source, comparison.source, "given"),
            entry("Reference", sample.reference, comparison.target, "given"),
            *(
                entry(results.systems[name].title, text, comparison.target)
                for name, text in sample.translations.items()
            ),
        ]
        yield f"<dl>{''.join(entries)}</dl>"


def _commands(results: Results) -> Iterator[str]:
    for system in results.systems.values():
        commands = escape("\n".join(system.commands))
        yield f"<details><summary>{escape(system.title)}</summary><pre>{commands}</pre></details>"
