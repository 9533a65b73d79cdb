"""A report as one self-contained HTML page, as a fragment for a notebook, or as chart files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from itertools import chain
from pathlib import Path

from reluc.backends.files import PathLike, write_bytes
from reluc.backends.printable import printable
from reluc.ir.errors import RelucError
from reluc.tools.comparison.charts import CHART_FORMATS, FAINT, GRID, INK, Chart, render
from reluc.tools.comparison.tables import Table

_THEMED = {INK: "--ink", FAINT: "--faint", GRID: "--rule"}  # the page's variables, which follow a dark theme


@dataclass(frozen=True)
class Section:
    title: str  # without one, the chart and the table stand side by side
    blurb: str = ""
    charts: Sequence[Chart] = ()
    table: Table | None = None
    parts: Sequence[Section] = ()
    folded: bool = False


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    highlights: Sequence[tuple[str, str]]  # a figure and what it is
    sections: Sequence[Section]

    def to_html(self) -> str:
        assets = files(__package__)
        highlights = "".join(
            f"<li><b>{_raised(_text(figure))}</b>{_text(what)}</li>" for figure, what in self.highlights
        )
        return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(self.title)} · reluc</title>
<style>{(assets / "page.css").read_text("utf-8")}</style>
</head>
<body>
<header>
<p class="brand"><svg viewBox="0 0 24 16" aria-hidden="true"><path d="M2 14h10l10-12"/></svg>reluc</p>
<h1>{_text(self.title)}</h1>
<p>{_text(self.subtitle)}</p>
<ul class="highlights">{highlights}</ul>
</header>
<main>
{"".join(_section(section, 2) for section in self.sections)}</main>
<script>{(assets / "page.js").read_text("utf-8")}</script>
</body>
</html>
"""

    def to_fragment(self) -> str:
        """Without style sheet or script, which would reach the rest of a notebook."""
        return f"<h2>{_text(self.title)}</h2>" + "".join(_section(section, 3) for section in self.sections)

    def save(self, path: PathLike) -> None:
        """Write the page, or its charts: on one sheet, or one file each where the name holds "{}"."""
        file = Path(path)
        suffix = file.suffix.lower().removeprefix(".")
        groups = [charts for charts in _charts(self.sections) if charts]
        if suffix in ("html", "htm"):
            write_bytes(file, self.to_html().encode())
        elif suffix not in CHART_FORMATS:
            raise RelucError("a report is written as .html, or its charts as .svg, .pdf or .png", str(file))
        elif not groups:
            raise RelucError("there is no result to chart", str(file))
        elif "{}" in file.name:
            for chart in chain.from_iterable(groups):
                write_bytes(file.with_name(file.name.replace("{}", chart.name)), render([[chart]], suffix))
        else:
            write_bytes(file, render(groups, suffix))


def _charts(sections: Sequence[Section]) -> Iterator[Sequence[Chart]]:
    for section in sections:
        yield section.charts
        yield from _charts(section.parts)


def _section(section: Section, level: int) -> str:
    body = f"<p>{_text(section.blurb)}</p>\n" if section.blurb else ""
    if section.charts:
        body += f'<div class="charts">{"".join(map(_inline, section.charts))}</div>\n'
    body += section.table.to_html() if section.table else ""
    body += "".join(_section(part, level + 1) for part in section.parts)
    if not section.title:
        return f'<div class="beside">{body}</div>\n'
    if section.folded:
        return f"<details><summary>{_text(section.title)}</summary>\n{body}</details>\n"
    return f"<section><h{level}>{_text(section.title)}</h{level}>\n{body}</section>\n"


def _inline(chart: Chart) -> str:
    def adapted(tag: re.Match[str]) -> str:
        markup = re.sub(r'^<g id="[^"]*"', "<g", tag[0])  # every chart numbers its groups alike
        for colour, variable in _THEMED.items():
            markup = markup.replace(colour, f"var({variable}, {colour})")
        return markup

    svg = render([[chart]], "svg", transparent=True).decode()
    svg = re.sub(r"<[^>]*>", adapted, svg[svg.index("<svg") :])
    return svg.replace("<svg", f'<svg role="img" aria-label="{_text(chart.title)}"', 1)


def _raised(markup: str) -> str:
    return re.sub(r"\^(\S+)", r"<sup>\1</sup>", markup)


def _text(text: str) -> str:
    return escape(printable(text))
