"""How fast a measure grows with n, fitted to the members that were built."""

from collections.abc import Mapping, Sequence
from math import log2
from statistics import linear_regression
from typing import Any

MEASURES = ("bytes", "neurons", "wires", "depth", "p_size", "value_bits")


def exponents(rows: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """For each measure, the k of the best fit c·n^k."""
    fits = {measure: _slope(rows, measure, logarithmic=True) for measure in MEASURES}
    return {measure: round(slope, 2) + 0.0 for measure, slope in fits.items() if slope is not None}


def base(rows: Sequence[Mapping[str, Any]], measure: str) -> float | None:
    """The r of the best fit c·r^n."""
    slope = _slope(rows, measure, logarithmic=False)
    return None if slope is None else round(2**slope, 2)


def _slope(rows: Sequence[Mapping[str, Any]], measure: str, logarithmic: bool) -> float | None:
    """Over the larger half of the members, since lower terms bend the start of the curve."""
    points = [(row["n"], row[measure]) for row in rows if row["n"] and row.get(measure)]
    if len(points) < 2:
        return None
    points = points[(len(points) - 1) // 2 :]
    sizes = [log2(n) if logarithmic else n for n, _ in points]
    return linear_regression(sizes, [log2(value) for _, value in points]).slope
