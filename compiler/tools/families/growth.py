"""How fast a measure grows with n, fitted to the members that were built."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reluc.ir.arrays import Array

MEASURES = ("bytes", "neurons", "wires", "depth", "p_size", "value_bits")

_DEGREES = np.arange(0.1, 10, 0.02)  # that a polynomial is tried with
_LEAST_BASE = 1.15  # over the sizes that can be built, a smaller one cannot be told from a polynomial
_BASES = np.geomspace(_LEAST_BASE, 8, 500)
FEWEST_TO_TELL = 4  # members; a + c·f(n) fits any three

type Row = Mapping[str, Any]


def curves(rows: Sequence[Row], varied: Sequence[str], axis: str = "n") -> dict[str, list[Row]]:
    """A labelled curve for each setting of the `varied` columns: a row for each `axis` value, averaged over seeds."""
    groups: dict[str, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        named = [key for key in varied if key != axis and key.lower() != "seed"]
        label = ", ".join(row[key] if isinstance(row[key], str) else f"{key} = {row[key]}" for key in named)
        groups[label][row[axis]].append(row)
    return {label: [{axis: x} | _means(alike) for x, alike in sorted(group.items())] for label, group in groups.items()}


def _means(rows: Sequence[Row]) -> dict[str, float]:
    values = {key: [row[key] for row in rows if row.get(key) is not None] for key in MEASURES}
    return {key: sum(found) / len(found) for key, found in values.items() if found}


def fit(curve: Sequence[Row], exponential: bool | None = None) -> dict[str, dict[str, float]]:
    """For each measure, the k of c·n^k among "exponents", or else the r of c·r^n among "bases".

    `exponential` says which it is, if that is known; else the better fit does.
    """
    fits: dict[str, dict[str, float]] = {"exponents": {}, "bases": {}}
    for measure in MEASURES:
        points = [(row["n"], row[measure]) for row in curve if row["n"] and row.get(measure)]
        if len(points) < 2:
            continue
        sizes, values = np.array(points, float).T
        larger = slice((len(points) - 1) // 2, None)  # lower terms bend the start of the curve
        exponent = np.polyfit(np.log(sizes[larger]), np.log(values[larger]), 1)[0]
        base = np.exp(np.polyfit(sizes[larger], np.log(values[larger]), 1)[0])
        is_steep = exponential
        if is_steep is None:
            is_steep = exponent > _DEGREES[-1] or (len(points) >= FEWEST_TO_TELL and _is_exponential(sizes, values))
        if is_steep and base >= _LEAST_BASE:
            fits["bases"][measure] = round(float(base), 2)
        else:
            fits["exponents"][measure] = round(float(exponent), 2) + 0.0
    return fits


def _is_exponential(sizes: Array, values: Array) -> bool:
    powers = (sizes / sizes[-1]) ** _DEGREES[:, None]
    return _misfit(_BASES[:, None] ** (sizes - sizes[-1]), values) < _misfit(powers, values)


def _misfit(shapes: Array, values: Array) -> float:
    """The least sum of squared relative errors of a + c·shape, over a, c and the shapes."""
    terms = np.stack([np.ones_like(shapes), shapes], axis=2) / values[:, None]
    terms /= terms.max(axis=1, keepdims=True)
    fitted = terms @ (np.linalg.pinv(terms) @ np.ones((len(values), 1)))
    return float(((fitted - 1) ** 2).sum(axis=(1, 2)).min())


def formulas(fits: Row) -> dict[str, str]:
    """By measure, as "n^2.00" or "1.41^n"."""
    found = {measure: f"n^{k:.2f}" for measure, k in fits["exponents"].items()}
    found |= {measure: f"{r:.2f}^n" for measure, r in fits["bases"].items()}
    return {measure: found[measure] for measure in MEASURES if measure in found}
