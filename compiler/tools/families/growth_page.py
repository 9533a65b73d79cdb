"""The page of a family: how its members grow with n, against the bounds stated for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reluc.backends.files import PathLike
from reluc.tools.comparison.charts import COLOURS, GREY, Series, line_chart
from reluc.tools.comparison.page import Page, Section
from reluc.tools.comparison.tables import Table, cell, heading
from reluc.tools.families.growth import MEASURES, exponents

_HEADLINES = ("neurons", "wires", "depth", "p_size")


class Bound(NamedTuple):
    formula: str
    values: Sequence[float]  # one for each member


@dataclass(frozen=True)
class Growth:
    name: str
    members: Sequence[Mapping[str, Any]]  # each with `n` and its measures; other keys go in the table
    bounds: Mapping[str, Bound] = field(default_factory=dict)  # by measure

    def save(self, path: PathLike) -> None:
        """Write the page as .html, or its charts as .svg, .pdf or .png."""
        self.page().save(path)

    def page(self) -> Page:
        charts = []
        for measure in dict.fromkeys([*_HEADLINES, *MEASURES, *self.bounds]):
            points = [(member["n"], member[measure]) for member in self.members if member.get(measure) is not None]
            if not points:
                continue
            lines = [Series("measured", COLOURS[0], points)]
            if bound := self.bounds.get(measure):
                limits = [(member["n"], float(value)) for member, value in zip(self.members, bound.values, strict=True)]
                lines.append(Series(f"bound: {bound.formula}", GREY, limits, dashed=True))
            charts.append(line_chart(heading(measure).replace(" ", "-"), heading(measure), "n", "", lines))
        fits = exponents(self.members)
        highlights = [
            (f"n^{fits[name]:.2f}", f"fitted growth of {heading(name)}") for name in _HEADLINES if name in fits
        ]
        columns = list(dict.fromkeys(key for member in self.members for key in member))
        rows = [[cell(_flat(member.get(column))) for column in columns] for member in self.members]
        blurb = "On logarithmic axes a polynomial tends to a straight line, whose slope is its degree."
        sections = [
            Section("Growth in n", blurb, charts),
            Section("Members", table=Table([*map(heading, columns)], rows, sortable=True)),
        ]
        sizes = [member["n"] for member in self.members]
        return Page(self.name, f"A family, from n = {min(sizes):,} to {max(sizes):,}", highlights, sections)


def _flat(value: Any) -> Any:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
