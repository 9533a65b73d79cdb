"""Reports on families as text: for a terminal, and as CSV."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reluc.backends.printable import printable
from reluc.tools.comparison.tables import Table, cell, csv_text
from reluc.tools.families.growth import Row, formulas

_HEADINGS = {
    "inputs": "inputs",
    "outputs": "outputs",
    "bytes": "description bytes",
    "neurons": "neurons",
    "wires": "wires",
    "depth": "depth",
    "width": "width",
    "p_size": "p-size",
    "value_bits": "longest value bits",
    "generator_seconds": "generate s",
    "check_seconds": "check s",
}


def report_lines(document: Mapping[str, Any]) -> Iterator[str]:
    yield printable(f"{document['family']}: {document['summary']}")
    for name, bound in (document.get("bounds") or {}).items():
        yield f"  {_HEADINGS[name]} <= {bound}"
    if rows := [row for row in document["members"] if "error" not in row]:
        yield _table(rows, document["varied"])
    for fits in document["growth"]:
        if found := ", ".join(f"{_HEADINGS[measure]} {formula}" for measure, formula in formulas(fits).items()):
            yield printable(f"fitted growth{fits['label'] and ' of '}{fits['label']}: {found}")
    if "verdict" in document:
        yield document["verdict"]


def problems(document: Mapping[str, Any]) -> Iterator[str]:
    for row in document["members"]:
        for problem in [row["error"]] if "error" in row else row.get("violations", ()):
            yield ", ".join(f"{key} = {row[key]}" for key in ("n", *document["varied"])) + f": {problem}"


def _table(rows: Sequence[Row], varied: Sequence[str]) -> str:
    columns = ["n", *varied, *(key for key in _HEADINGS if any(key in row for row in rows))]
    cells = [
        [*(cell(row.get(key)) for key in columns), cell("FAILED" if row.get("violations") else row["checked"])]
        for row in rows
    ]
    return Table([*(_HEADINGS.get(key, key) for key in columns), "checked"], cells).to_text()


def members_csv(rows: Sequence[Row]) -> str:
    return csv_text(columns_of(rows), [flat(row) for row in rows])


def columns_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def flat(row: Row) -> Row:
    return {key: " ".join(value) if isinstance(value, list | tuple) else value for key, value in row.items()}
