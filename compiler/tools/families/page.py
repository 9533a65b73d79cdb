"""The page of a family: for each measure one chart, which holds every construction and the bounds."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from reluc.constructions.capacity import p_size_bound
from reluc.ir.errors import RelucError
from reluc.tools.comparison.charts import COLOURS, GREY, Series, line_chart
from reluc.tools.comparison.page import Page, Section
from reluc.tools.comparison.tables import Table, cell, heading
from reluc.tools.families.definition import Family
from reluc.tools.families.growth import MEASURES, Row, curves, formulas
from reluc.tools.families.texts import columns_of, flat

_HEADLINES = ("neurons", "wires", "depth", "p_size")


class Guide(NamedTuple):
    """A dashed line in the chart of one measure."""

    measure: str
    label: str
    points: Sequence[tuple[float, float]]


def lower_bounds(sizes: Sequence[int]) -> list[Guide]:
    """Those of the hardest functions of n bits."""
    return [
        Guide("neurons", "Shannon's 2^n/n gates", [(n, 2**n / n) for n in sizes]),
        Guide("p_size", "lower bound, by counting", [(n, bound) for n in sizes if (bound := p_size_bound(n))]),
    ]


def family_page(document: Mapping[str, Any], family: Family | None) -> Page:
    """Against n; or, if there is only one size, against the first parameter that varies."""
    rows = [row for row in document["members"] if "neurons" in row]
    if not rows:
        raise RelucError("no network was built, so there is nothing to draw")
    sizes = sorted({row["n"] for row in rows})
    axis = next((key for key in ("n", *document["varied"]) if len({row[key] for row in rows}) > 1), "n")
    axis = "n" if axis == "pipeline" else axis
    guides = []
    if family and axis == "n":
        guides = [
            Guide(measure, f"the generator's bound: {bound}", [(n, bound(n)) for n in sizes if n])
            for measure, bound in (family.bounds.polynomials.items() if family.bounds else ())
        ] or lower_bounds(sizes)
    highlights = [
        (formula, " of ".join(filter(None, (f"fitted growth of {heading(measure)}", fits["label"]))))
        for fits in document["growth"][: len(COLOURS)]
        for measure, formula in formulas(fits).items()
        if measure in (_HEADLINES if len(document["growth"]) == 1 else ["neurons"])
    ]
    subtitle = f"A family, from n = {sizes[0]:,} to {sizes[-1]:,}"
    return Page(document["family"], subtitle, highlights, growth_sections(rows, document["varied"], guides, axis))


def growth_sections(rows: Sequence[Row], varied: Sequence[str], guides: Sequence[Guide], axis: str) -> list[Section]:
    labelled, charts = curves(rows, varied, axis), []
    for measure in dict.fromkeys([*_HEADLINES, *MEASURES]):
        lines = [
            Series(label or "measured", colour, points)
            for (label, curve), colour in zip(labelled.items(), cycle(COLOURS), strict=False)
            if (points := [(row[axis], row[measure]) for row in curve if measure in row])
        ]
        if lines:
            wanted = (guide for guide in guides if guide.measure == measure and guide.points)
            lines += [Series(guide.label, GREY, guide.points, dashed=True) for guide in wanted]
            charts.append(line_chart(heading(measure).replace(" ", "-"), heading(measure), axis, "", lines))
    columns = [key for key in columns_of(rows) if not key.endswith("_bound")]
    table = Table([*map(heading, columns)], [[cell(flat(row).get(key)) for key in columns] for row in rows], (), True)
    blurb = "On logarithmic axes a polynomial tends to a straight line, whose slope is its degree."
    return [Section(f"Growth in {axis}", blurb, charts), Section("Members", table=table)]
