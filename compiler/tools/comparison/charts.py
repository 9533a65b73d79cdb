"""The kinds of chart, drawn by matplotlib without pyplot, so that no window opens and no global state changes."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Bbox

from reluc.backends.printable import printable, shortened

INK, FAINT, GRID = "#1c2430", "#667085", "#e4e7ec"
GREY = "#98a2b3"
COLOURS = ("#3b7ddd", "#e8882a", "#22a07a", "#a06cd5", "#d9567f", "#22a5c4", "#9aa324", "#b0724a")

_WIDTH = 4.3  # inches: about a phone's screen, or a column of a paper
_PLOT_HEIGHT = 3.3
_ROW_HEIGHT = 0.27
_LONGEST_LABEL = 22
_LONGEST_TITLE = 44
_SHEET_COLUMNS = 3
_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],  # comes with matplotlib
    "text.parse_math": False,  # a "$" in a name is text
    "text.color": INK,
    "axes.labelcolor": FAINT,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "grid.color": GRID,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "savefig.dpi": 200,
}
_NO_DATE: dict[str, dict[str, Any]] = {
    "svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    "pdf": {"CreationDate": None},
    "png": {},
}
CHART_FORMATS = tuple(_NO_DATE)


@dataclass(frozen=True)
class Chart:
    name: str  # for its file
    title: str
    height: float  # inches
    draw: Callable[[Axes], None]


class Bar(NamedTuple):
    label: str
    value: float
    colour: str


class Series(NamedTuple):
    label: str
    colour: str
    points: Sequence[tuple[float, float]]
    notes: Sequence[str] = ()  # one for each point
    dashed: bool = False


def bar_chart(name: str, title: str, bars: Sequence[Bar], layout: str = "{:,}", longest: float = 0) -> Chart:
    """Horizontal bars from the top, each with its value. Charts with the same `longest` share a scale."""

    def draw(axes: Axes) -> None:
        drawn = axes.barh(range(len(bars)), [bar.value for bar in bars], 0.68, color=[bar.colour for bar in bars])
        axes.bar_label(drawn, [layout.format(bar.value) for bar in bars], padding=4)
        axes.set_yticks(range(len(bars)), [shortened(bar.label, _LONGEST_LABEL) for bar in bars])
        axes.set(
            xticks=[], xlim=(0, 1.3 * max(longest, *(bar.value for bar in bars)) or 1), ylim=(len(bars) - 0.4, -0.6)
        )
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(length=0, pad=6)

    return Chart(name, title, 0.5 + _ROW_HEIGHT * len(bars), draw)


def line_chart(name: str, title: str, x_label: str, y_label: str, lines: Sequence[Series]) -> Chart:
    """An axis is logarithmic if its values are positive and span a factor of four."""

    def draw(axes: Axes) -> None:
        for line in lines:
            xs, ys = zip(*line.points, strict=True)
            marker = "o" if len(xs) == 1 or not (line.dashed or len(xs) > 40) else ""
            style = "--" if line.dashed else "-"
            axes.plot(xs, ys, style, color=line.colour, marker=marker, ms=5)
        for index, (axis, set_scale) in enumerate([(axes.xaxis, axes.set_xscale), (axes.yaxis, axes.set_yscale)]):
            values = [point[index] for line in lines for point in line.points]
            if 0 < 4 * min(values) <= max(values):
                set_scale("log")
                steps = (1, 2, 5) if max(values) < 100 * min(values) else (1,)
                axis.set_major_locator(LogLocator(subs=steps, numticks=7))
                axis.set_minor_locator(NullLocator())
            else:
                axis.set_major_locator(MaxNLocator(6, integer=True, steps=(1, 2, 5, 10), min_n_ticks=1))
            axis.set_major_formatter(FuncFormatter(_tick))
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.margins(0.12)
        axes.grid(True)
        _annotate(axes, lines)
        # Under the plot it can hide no point.
        names = [fill(printable(line.label), 44) for line in lines]
        columns = 3 if sum(map(len, names)) < 32 else 1
        axes.figure.legend(axes.lines, names, loc="outside lower left", ncols=columns)

    return Chart(name, title, _PLOT_HEIGHT + 0.1 * len(lines), draw)


def _annotate(axes: Axes, lines: Sequence[Series]) -> None:
    """Each note goes above its point or else below it, and is left out where others take both places."""
    axes.autoscale_view()
    taken: list[Bbox] = []  # in fractions of the axes
    for line in lines:
        for point, note in reversed([*zip(line.points, line.notes, strict=False)]):
            x, y = (axes.transScale + axes.transLimits).transform(point)
            for rise, offset in ((0.02, 5), (-0.08, -12)):
                room = Bbox.from_bounds(x, y + rise, 0.022 * len(note), 0.06)
                if note and not room.count_overlaps(taken):
                    axes.annotate(note, point, (5, offset), textcoords="offset points", size=8.5)
                    taken.append(room)
                    break


def _tick(value: float, _position: int) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if unit <= value < 1000 * unit:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"


def render(groups: Sequence[Sequence[Chart]], file_format: str, transparent: bool = False) -> bytes:
    """The charts on one sheet, as one of CHART_FORMATS. Each group starts a row."""
    rows = [group[first : first + _SHEET_COLUMNS] for group in groups for first in range(0, len(group), _SHEET_COLUMNS)]
    columns = max(map(len, rows))
    heights = [max(chart.height for chart in row) for row in rows]
    # The salt keeps the ids of charts on one page apart, and the same from run to run.
    style = _STYLE | {"svg.hashsalt": rows[0][0].name}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        figure = Figure((_WIDTH * columns, sum(heights)), layout="constrained")
        panels = figure.subfigures(len(rows), columns, squeeze=False, height_ratios=heights)
        for chart, panel in chain.from_iterable(map(zip, rows, panels, strict=False)):
            panel.suptitle(
                shortened(chart.title, _LONGEST_TITLE), x=0.02, horizontalalignment="left", weight="bold", size=10.5
            )
            chart.draw(panel.add_subplot())
        data = io.BytesIO()
        figure.savefig(data, format=file_format, metadata=_NO_DATE[file_format], transparent=transparent)
    return data.getvalue()
