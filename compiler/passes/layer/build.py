"""From any network to a plain multilayer perceptron. docs/layered.md gives the method."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError
from reluc.ir.measures import signed_totals
from reluc.ir.network import Front, Network
from reluc.ir.settings import Settings
from reluc.lowering.flatten import flatten
from reluc.lowering.gates import lower_gates
from reluc.passes.layer.emit import Emitter
from reluc.passes.layer.long_weights import long_weights, with_short_weights
from reluc.passes.layer.packing import Stay, pack
from reluc.passes.layer.restraints import Restraints
from reluc.passes.layer.schedule import Pace, Schedule, schedule
from reluc.passes.layer.shape import MAX_NEURONS, Shape, require_size
from reluc.passes.layer.workload import Workload, of_draft, of_network

_REPAIRS = 5  # rounds of restraining the rows that passed a limit; few networks need more than two
_SLOWING = 0.8  # each pace allows this share of the neurons in a layer that the one before did
_FRUITLESS_PACES = 6  # in a row; after so many that narrow nothing, the copies alone fill the layers


def layered(design: Draft | Network, settings: Settings) -> Network:
    """Each way of doing it is tried until one keeps the limits. The last is plain copies, which raise neither."""
    if isinstance(design, Draft):
        design = lower_gates(design, settings)
        if result := _narrowed(of_draft(design, settings), settings, plain=False):
            return result
        design = flatten(design, settings)
    if design.is_layered and Shape.of(design).width <= (settings.width or design.neurons):
        return _finished(design, settings)
    if design.meaning.real_data:
        if design.is_layered:
            return design
        raise RelucError("this network takes any real inputs, and a ReLU cannot copy one that is negative")
    upper = [0] * design.neurons if design.upper is None else design.upper.tolist()
    # Partial sums and words rely on integer ranges, which a snapped or hardened network leaves on real inputs.
    has_ranges = design.rows.is_int64 and design.upper is not None and design.upper.dtype == np.int64
    result = None
    if has_ranges and design.meaning.front is Front.PLAIN:
        result = _narrowed(of_network(design, upper, settings), settings, plain=False)
    result = result or _narrowed(of_network(design, upper, None), settings, plain=True)
    assert result
    upper_bounds = None if design.upper is None else result.upper
    return replace(result, upper=upper_bounds, notes=design.notes, meaning=design.meaning)


def _narrowed(work: Workload, settings: Settings, plain: bool) -> Network | None:
    """The shallowest schedule found that keeps the width; failing that, the one nearest to the shape asked for.

    Which schedules are tried does not depend on the width, so asking for the nearest shape finds it again.
    """
    build = partial(_plain if plain else _within_limits, work, settings)
    first = build(None)
    if not first or not settings.width or Shape.of(first).width <= settings.width:
        return first
    restraints = Restraints.plain(work) if plain else Restraints.foreseen(work, settings)
    nearest: tuple[float, Callable[[], Network | None]] = Shape.of(first).excess(settings), lambda: first
    for pace, shape in _slower_paces(work, restraints, settings.depth or MAX_NEURONS):
        if shape.excess(settings) == 1 and (network := build(pace)) and Shape.of(network).excess(settings) == 1:
            return network
        if 1 < shape.excess(settings) < nearest[0]:
            nearest = shape.excess(settings), partial(build, pace)
    return nearest[1]() or first


def _slower_paces(work: Workload, restraints: Restraints, depth: int) -> Iterator[tuple[Pace, Shape]]:
    """Ever fewer new neurons in a layer, up to about twice this depth.

    Taking the neurons layer by layer costs the least depth. Taking them output by output leaves the fewest waiting.
    """
    packable = restraints.packable(work)
    ready = schedule(work, restraints, packable).ready
    by_output = [node for node, equation in enumerate(work.equations) if equation.relu]
    for neurons in (sorted(by_output, key=ready.__getitem__), by_output):
        most = int(np.bincount([0, *(ready[node] for node in neurons)]).max())
        narrowest, fruitless = MAX_NEURONS, 0
        while (most := int(most * _SLOWING)) and fruitless < _FRUITLESS_PACES:
            times = schedule(work, restraints, packable, pace := Pace(neurons, most))
            widths = _widths(times, pack(times, restraints, packable))
            if widths.sum() > MAX_NEURONS:
                break
            yield pace, (shape := Shape(int(widths.max()), times.depth))
            if shape.depth > 2 * depth:
                break
            narrowest, fruitless = min(narrowest, shape.width), 0 if shape.width < narrowest else fruitless + 1


def _plain(work: Workload, settings: Settings, pace: Pace | None) -> Network:
    return _finished(_emitted(work, Restraints.plain(work), pace).network, settings)


def _within_limits(work: Workload, settings: Settings, pace: Pace | None) -> Network | None:
    restraints = Restraints.foreseen(work, settings)
    for _ in range(_REPAIRS):
        emitter = _emitted(work, restraints, pace)
        network = emitter.network
        faulty = np.maximum(*signed_totals(network)) > settings.largest_total
        if settings.max_fan_in:
            rows = network.rows
            twins = rows.sums(1 * long_weights(rows.weights, settings.operand_bits)) if settings.operand_bits else 0
            faulty |= rows.lengths + twins > settings.max_fan_in
        if not faulty.any():
            return _finished(network, settings)
        for owner in sorted({emitter.owners[row] for row in np.flatnonzero(faulty).tolist()}):
            restraints.tighten(work, owner)
    return None


def _finished(network: Network, settings: Settings) -> Network:
    return with_short_weights(network, settings.operand_bits) if settings.operand_bits else network


def _emitted(work: Workload, restraints: Restraints, pace: Pace | None) -> Emitter:
    packable = restraints.packable(work)
    times = schedule(work, restraints, packable, pace)
    stays = pack(times, restraints, packable)
    require_size(int(_widths(times, stays).sum()))
    return Emitter(work, times, stays)


def _widths(times: Schedule, stays: list[Stay]) -> Array:
    """The neurons of each layer, before any is built. A span (a, b, n) adds n to the layers after a, up to b."""
    spans = [(start, uses[-1], 1) for start, uses in zip(times.start, times.uses, strict=True)]
    words: dict[int, tuple[int, int]] = {}
    for stay in stays:
        spans.append((stay.entry, stay.exit, -1))
        if stay.place:
            spans.append((stay.exit - 1, stay.exit, 2))
        begin, end = words.get(stay.word, (stay.entry, stay.exit))
        words[stay.word] = min(begin, stay.entry), max(end, stay.exit)
    begins, ends, neurons = np.array(spans + [(*span, 1) for span in words.values()], np.int64).reshape(-1, 3).T
    changes = np.bincount(begins, neurons, times.depth + 1) - np.bincount(ends, neurons, times.depth + 1)
    return np.cumsum(changes).astype(np.int64)
