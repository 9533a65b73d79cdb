"""Layered networks that pass exactly through given data, or through a truth table."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from math import isqrt
from numbers import Rational, Real
from os import PathLike
from typing import Any

import numpy as np
from gmpy2 import mpq

from reluc.api.model import Model
from reluc.backends.floats import dense_layers
from reluc.constructions.capacity import capacity, second_width
from reluc.constructions.interpolation import Interpolant, Numbers, Style, interpolate, projection
from reluc.constructions.truth import output_tables
from reluc.grammar.points import DecimalMark, Points, read_points
from reluc.ir.affine import Number, total
from reluc.ir.arguments import checked
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, MismatchError, RelucError
from reluc.ir.interface import Interface
from reluc.ir.network import Meaning, Network
from reluc.ir.network_builder import NetworkBuilder
from reluc.ir.settings import Settings

# Points × outputs, which is about the number of weights. The paper's weights are as long as they are many.
MAX_TARGETS: dict[Style, int] = {"small": 1 << 20, "rounded": 1 << 16, "paper": 1 << 12}
MAX_FITTED = 1 << 17  # on unevenly spaced points, even the small weights lengthen with the first layer


@checked
def fit(
    data: str | PathLike[str] | Any,
    targets: int | Any = 1,
    *,
    widths: int | Sequence[int] | None = None,
    style: Style = "small",
    decimal: DecimalMark | None = None,
) -> Model:
    """A network of one or two hidden layers that returns every target exactly, in rational arithmetic.

    `data` is a CSV file or an array [points, columns], whose last `targets` columns are fitted to the others. Or
    `data` holds the inputs alone, and `targets` is an array. `widths` are those of the hidden layers; by default the
    neurons are as few as can be. `style="paper"` takes Inoue's own weights. `decimal` settles a file's decimal mark.
    """
    points, outputs = _points(data, targets, decimal)
    inputs = len(points.labels) - outputs
    if outputs < 1 or inputs < 1:
        raise RelucError(f"{len(points.labels)} columns cannot be {outputs} targets and an input or more", points.file)
    rows = _distinct(points, inputs)
    if widths is None:
        pair = _best_widths(len(rows), inputs, outputs, Settings(), by_price=False)
        widths = min(pair, (max(1, len(rows) - 1),), key=lambda choice: (sum(choice), len(choice)))
    widths = _checked_widths(widths, len(rows), outputs, min(MAX_TARGETS[style], MAX_FITTED))
    weights, sums = projection([row[:inputs] for row in rows])
    places, ordered = zip(*sorted(zip(sums, rows, strict=True)), strict=True)
    wanted = [list(column) for column in zip(*ordered, strict=True)][inputs:]
    interpolant = interpolate(places, wanted, widths, style)
    if interpolant.values(places) != wanted:
        raise MismatchError("the fitted network misses a point")
    interface = Interface(points.name, tuple(points.labels[:inputs]), tuple(points.labels[inputs:]))
    network = replace(
        _network(interface, weights, interpolant), upper=None, meaning=Meaning(real_data=True, scores=True)
    )
    notes = {"widths": list(widths), "points": len(rows), "check": f"zero error at all {len(rows):,} points"}
    notes |= {f"{dtype}_error": float_error(network, rows, dtype) for dtype in ("float32", "float64")}
    return Model.of(replace(network, notes=notes))


def interpolated(circuit: Circuit, settings: Settings, style: Style, first_width: int | None = None) -> Network:
    """Two hidden layers through a circuit's truth table."""
    outputs = len(circuit.outputs)
    tables = output_tables(circuit, lambda inputs: f"about 2^{inputs // 2 + 1} neurons")
    support = sorted({position for table in tables for position in table.support})
    if outputs << len(support) > MAX_TARGETS[style]:
        raise LimitError(
            f"interpolating {outputs} × 2^{len(support)} entries would take as many weights and about "
            f"2^{(outputs << len(support)).bit_length() // 2 + 1} neurons; the limit is {MAX_TARGETS[style]:,} entries"
        )
    points = 1 << len(support)
    if first_width is None:
        widths = _best_widths(points, len(support), max(outputs, 1), settings, by_price=settings.objective != "neurons")
    else:
        pair = first_width, second_width(first_width, points, outputs)
        widths = _checked_widths(pair, points, max(outputs, 1), MAX_TARGETS[style])
    weights = [0] * circuit.input_count
    for place, position in enumerate(support):
        weights[position] = 1 << place
    targets = [table.over(support).tolist() for table in tables]
    interpolant = interpolate(range(points), targets, widths, style) if outputs else Interpolant(None, [], [])
    return _network(circuit.interface, weights, interpolant)


def float_error(network: Network, rows: Sequence[Numbers], dtype: str) -> float | str:
    """The largest error on the data when a layered network is rounded to a float type and run in it by NumPy."""
    try:
        with np.errstate(over="raise", invalid="raise"):
            table = np.array([[float(number) for number in row] for row in rows])
            matrices = list(dense_layers(network, dtype))
            worst = 0.0
            for batch in np.array_split(table, 1 + len(table) * network.neurons // 2**22):
                values = batch[:, : network.input_count].astype(dtype)
                for depth, (matrix, bias) in enumerate(matrices):
                    values = (np.maximum(values, 0) if depth else values) @ matrix.T + bias
                worst = np.abs(values - batch[:, network.input_count :]).max(initial=worst)
    except OverflowError, FloatingPointError, LimitError:
        return "overflow"
    return float(f"{worst:.2g}") if np.isfinite(worst) else "overflow"


def _network(interface: Interface, weights: Numbers, interpolant: Interpolant) -> Network:
    builder = NetworkBuilder()
    place = total([builder.input(label) * weight for label, weight in zip(interface.inputs, weights, strict=True)])
    for label, form in zip(interface.outputs, interpolant.build(builder, place), strict=True):
        builder.output(label, form)
    first = [1] * len(interpolant.knots or ())
    return builder.finish(interface, first + [1 + bool(first)] * len(interpolant.units))


def _best_widths(points: int, inputs: int, outputs: int, settings: Settings, by_price: bool) -> tuple[int, ...]:
    def fan_in(widths: tuple[int, int]) -> int:
        if capacity(widths, outputs) == widths[1] + 1:
            return max(inputs, widths[1])
        return max(inputs, widths[0], sum(divmod(widths[1], outputs)))

    def cost(widths: tuple[int, int]) -> tuple[float, int]:
        wires = (inputs + 1) * widths[0] + (widths[0] + 2) * widths[1]
        return settings.prices.total(sum(widths), wires, 16 * wires, 2) if by_price else sum(widths), wires

    firsts = range(1, min(points, 2 * isqrt(points * outputs) + 2) + 1)
    choices = [(first, second_width(first, points, outputs)) for first in firsts]
    if allowed := [widths for widths in choices if fan_in(widths) <= (settings.max_fan_in or fan_in(widths))]:
        return min(allowed, key=cost)
    raise LimitError(f"two hidden layers need a fan-in of {min(map(fan_in, choices))} here, not {settings.max_fan_in}")


def _checked_widths(given: int | Sequence[int], points: int, outputs: int, most_weights: int) -> tuple[int, ...]:
    widths = tuple(np.atleast_1d(given).tolist())
    if len(widths) not in (1, 2) or not all(isinstance(width, int) and width > 0 for width in widths):
        raise RelucError(f"the widths are one positive whole number or two, not {given}")
    shown, most = ",".join(map(str, widths)), capacity(widths, outputs)
    if most < points:
        enough = (points - 1,) if len(widths) == 1 else (widths[0], second_width(widths[0], points, outputs))
        raise LimitError(
            f"the widths {shown} have a capacity of {most:,} points with {outputs} target{'s' * (outputs > 1)}, "
            f"and the data has {points:,}; {','.join(map(str, enough))} would do"
        )
    if (size := max(most * outputs, *widths)) > (limit := most_weights if len(widths) == 2 else MAX_TARGETS["small"]):
        raise LimitError(f"the widths {shown} take about {size:,} weights, and the limit in this style is {limit:,}")
    return widths


def _distinct(points: Points, inputs: int) -> list[Numbers]:
    """The rows without repeats."""
    first_seen: dict[tuple[Number, ...], int] = {}
    for index, row in enumerate(points.rows):
        earlier = first_seen.setdefault(tuple(row[:inputs]), index)
        if points.rows[earlier] != row:
            where = f"{'lines' if points.file else 'rows'} {points.lines[earlier]} and {points.lines[index]}"
            line = points.lines[index] if points.file else None
            raise RelucError(f"{where} have equal inputs and different targets", points.file, line)
    return [points.rows[index] for index in first_seen.values()]


def _points(data: Any, targets: Any, decimal: DecimalMark | None) -> tuple[Points, int]:
    counted = isinstance(targets, int | np.integer)
    if isinstance(data, str | PathLike):
        if not counted:
            raise RelucError("with a file, `targets` is the number of its last columns to fit")
        return read_points(data, decimal), int(targets)
    table = _matrix(data)
    if not counted:
        wanted = _matrix(targets)
        if len(wanted) != len(table):
            raise RelucError(f"there are {len(table):,} points and {len(wanted):,} targets")
        table, targets = np.hstack([table, wanted]), wanted.shape[1]
    inputs = table.shape[1] - targets
    labels = [f"x[{index}]" if index < inputs else f"y[{index - inputs}]" for index in range(table.shape[1])]
    rows = [[_exact(value, index) for value in row] for index, row in enumerate(table.tolist())]
    return Points("fit", None, labels, rows, range(len(rows))), int(targets)


def _matrix(values: Any) -> Array:
    table = np.array(values, object)
    if table.ndim not in (1, 2) or not table.size:
        raise RelucError(f"the data must have the shape [points] or [points, columns], not {list(table.shape)}")
    return table.reshape(len(table), -1)


def _exact(value: Any, row: int) -> Number:
    if isinstance(value, Rational):
        return mpq(int(value.numerator), int(value.denominator))
    if isinstance(value, Real | Decimal | np.bool_) and np.isfinite(float(value)):
        return mpq(*(value if isinstance(value, Decimal) else float(value)).as_integer_ratio())
    raise RelucError(f"row {row} holds {value!r}, which is not a finite number")
