"""Tables that read well both in a terminal and on a page."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from reluc.backends.printable import printable


class Cell(NamedTuple):
    text: str
    number: float | None = None  # what a column of numbers sorts by


BLANK = Cell("")
_LONGEST_UNWRAPPED = 40  # characters


def cell(value: Any, layout: str = "") -> Cell:
    """Text, a number in the `str.format` layout, or nothing."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Cell((layout or ("{:,}" if isinstance(value, int) else "{:,.3g}")).format(value), value)
    return BLANK if value is None else Cell(printable(str(value)))


def heading(measure: str) -> str:
    return measure.replace("_", "-" if measure in ("fan_in", "p_size", "flip_flops") else " ")


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    totals: Sequence[Sequence[Cell]] = ()  # last rows, which stand out and are not sorted
    sortable: bool = False

    def _numeric(self) -> list[bool]:
        rows = [*self.rows, *self.totals]
        return [
            any(row[column].number is not None for row in rows) or not any(row[column].text for row in rows)
            for column in range(len(self.headings))
        ]

    def to_text(self) -> str:
        grid = [[*map(printable, self.headings)], *([text for text, _ in row] for row in (*self.rows, *self.totals))]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        layout = "  ".join(f"{{:{'<>'[right]}{width}}}" for right, width in zip(self._numeric(), widths, strict=True))
        return "\n".join(layout.format(*line).rstrip() for line in grid)

    def to_html(self) -> str:
        classes = [' class="number"' if numeric else "" for numeric in self._numeric()]

        def entry(kind: str, content: Cell) -> str:
            kind = ' class="long"' if len(content.text) > _LONGEST_UNWRAPPED else kind
            key = f' data-key="{content.number}"' if self.sortable and content.number is not None else ""
            return f"<td{kind}{key}>{escape(content.text)}</td>"

        def group(tag: str, rows: Sequence[Sequence[Cell]]) -> str:
            lines = "".join(f"<tr>{''.join(map(entry, classes, row, strict=False))}</tr>\n" for row in rows)
            return lines and f"<{tag}>{lines}</{tag}>"

        titles = "".join(
            f'<th scope="col"{kind}>{escape(printable(text))}</th>'
            for kind, text in zip(classes, self.headings, strict=True)
        )
        return (
            f'<div class="scroll"><table{" data-sortable" * self.sortable}><thead><tr>{titles}</tr></thead>\n'
            f"{group('tbody', self.rows)}{group('tfoot', self.totals)}</table></div>\n"
        )


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """A heading and these rows, where a missing key is an empty cell."""
    text = io.StringIO()
    cells = ([_spreadsheet_cell(row.get(column)) for column in columns] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([map(_spreadsheet_cell, columns), *cells])
    return text.getvalue()


def _spreadsheet_cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text such as "=A1" or "-O2" as a formula."""
    if isinstance(value, float):
        return round(value, 6)
    if not isinstance(value, str):
        return value
    text = printable(value.partition("\n")[0])
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
