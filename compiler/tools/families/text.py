"""Reports on families, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from reluc.backends.printable import printable
from reluc.tools.comparison.tables import Table, cell

_HEADINGS = {
    "n": "n",
    "inputs": "inputs",
    "outputs": "outputs",
    "bytes": "description bytes",
    "neurons": "neurons",
    "wires": "wires",
    "depth": "depth",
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
        yield _table(rows)
    if exponents := document["exponents"]:
        yield "fitted growth: " + ", ".join(f"{_HEADINGS[name]} n^{k:.2f}" for name, k in exponents.items())
    if "verdict" in document:
        yield document["verdict"]


def problems(document: Mapping[str, Any]) -> Iterator[str]:
    for row in document["members"]:
        for problem in [row["error"]] if "error" in row else row.get("violations", ()):
            yield f"n = {row['n']}: {problem}"


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = [key for key in _HEADINGS if any(key in row for row in rows)]
    cells = [
        [*(cell(row.get(key)) for key in columns), cell("FAILED" if row.get("violations") else row["checked"])]
        for row in rows
    ]
    return Table([*(_HEADINGS[key] for key in columns), "checked"], cells).to_text()
