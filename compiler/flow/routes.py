"""Running passes. A level is held against the levels below it, and where depth counts, it is run with and without
the passes that buy neurons with depth."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reluc.flow.pipeline import as_draft, as_network, chosen_passes, describe, run_pass
from reluc.ir.circuit import AND, CELL, Circuit
from reluc.ir.collector import collector_paused
from reluc.ir.draft import Draft
from reluc.ir.errors import LimitError
from reluc.ir.graph import GATE
from reluc.ir.liveness import live_order
from reluc.ir.measures import Stats, measure
from reluc.ir.prices import USUAL_DEPTH, USUAL_WIRES
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass

_MOST_GATES_LEFT = 0.58  # past this share, the copies of the gates' values across a deep pass cost more than it saves
_LEAST_NEURONS_A_GATE = 1 / 3  # that the passes on bits leave
_RIVALS = {1: (0,), 2: (0,), 3: (2, 0)}  # the levels that each must not lose to
_LAYERING_SPREAD = 2  # the factor by which the cost model may misjudge which of two drafts layers better
_FEW_GATES = 2000  # searching so few twice is quick
_SEARCHED_DEPTH = 0.65  # about the least share of a hasty network's depth that searching leaves


class Step(NamedTuple):
    """What an observer learns after each pass. `pipeline.as_network(design, settings)` makes it measurable."""

    name: str
    design: Design
    seconds: float
    settings: Settings


def take_step(step: Pass, design: Design, settings: Settings) -> Step:
    started = time.perf_counter()
    with collector_paused():
        result = run_pass(step, design, settings)
    return Step(describe(step), result, time.perf_counter() - started, settings)


def straight_route(
    passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]
) -> Iterator[Step]:
    for step in passes:
        begin(step.name())
        taken = take_step(step, design, settings)
        design = taken.design
        yield taken


def level_route(passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]) -> list[Step]:
    """The route of a level's passes and of any after them; or of a lower level, if its network is better."""

    def run(steps: Sequence[Pass], start: Design) -> list[Step]:
        return list((best_route if settings.prices.layer else straight_route)(steps, start, settings, begin))

    def stats(steps: Sequence[Step]) -> Stats:
        return measure(as_network(steps[-1].design, settings))

    route = run(passes, design)
    level = next((level for level in _RIVALS if list(passes[: len(own := chosen_passes(level))]) == own), 0)
    if not level or not isinstance(design, Circuit):
        return route
    tail, best = passes[len(chosen_passes(level)) :], stats(route)
    for rival in _RIVALS[level]:
        # At -O0 every gate takes a neuron, so most networks beat it without a try.
        if not rival and settings.objective != "depth" and price(best, settings)[0] < _live_gates(design):
            continue
        with suppress(LimitError):
            other = run([*chosen_passes(rival), *tail] if rival else chosen_passes(0), design)
            if tail and not rival:  # layering a deep network is slow, so the cost model judges first
                if price(stats(other), settings)[1] > _LAYERING_SPREAD * price(stats(route[: -len(tail)]), settings)[1]:
                    continue
                other += run(tail, other[-1].design)
            if price(found := stats(other), settings) < price(best, settings) and _keeps_limits(found, settings):
                route, best = other, found
    return route


def _live_gates(circuit: Circuit) -> int:
    ops = circuit.ops[live_order(Draft.of(circuit))]
    return int(((ops >= AND) & (ops < CELL)).sum())


def _keeps_limits(stats: Stats, settings: Settings) -> bool:
    limits = settings.precision, settings.max_fan_in, settings.operand_bits
    reached = stats.precision, stats.fan_in, stats.operand_bits
    return all(not limit or (value or 0) <= limit for limit, value in zip(limits, reached, strict=True))


def best_route(passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]) -> list[Step]:
    """Only finished networks show whether a pass that deepens pays, so the route forks at each."""
    route: list[Step] = []
    for position, step in enumerate(passes):
        begin(step.name())
        taken = take_step(step, design, settings)
        if step.deepens and _records(taken.design) > _records(design):
            gates = _open_gates(design)
            if gates and _open_gates(taken.design) > _MOST_GATES_LEFT * gates:
                continue
            if gates or _depth(taken.design, settings) > _depth(design, settings):
                return route + _better_branch(taken, design, gates, passes[position + 1 :], begin)
        route.append(taken)
        design = taken.design
    return route


class _Branch(NamedTuple):
    head: list[Step]  # the pass at the fork, or nothing
    start: Design
    tail: list[Step]
    stats: Stats


def _better_branch(
    taken: Step, without: Design, gates: int, rest: Sequence[Pass], begin: Callable[[str], None]
) -> list[Step]:
    """With many gates at stake both are first finished in haste, and only one that can still win gets the searches."""
    settings, refusals = taken.settings, []
    few, for_depth = gates <= _FEW_GATES, settings.objective == "depth"

    def finished(head: list[Step], start: Design, passes: Sequence[Pass]) -> list[_Branch]:
        try:
            tail = best_route(passes, start, settings, begin)
            return [_Branch(head, start, tail, measure(as_network(tail[-1].design if tail else start, settings)))]
        except LimitError as refusal:
            refusals.append(refusal)
            return []

    def branch_price(branch: _Branch) -> tuple[float, float]:
        return price(branch.stats, settings)

    def beats_gates(branch: _Branch) -> bool:
        """Whether a layered network costs less than the gates would at their best, with their copies. Rewriting leaves
        at least the square root of the depth. Few gates are quick to try, so their copies are not counted."""
        depth = 0 if few else max(USUAL_DEPTH, branch.stats.depth**0.5)
        neurons, least, total = branch.stats.neurons, gates * _LEAST_NEURONS_A_GATE, settings.prices.total
        return not for_depth and total(neurons, USUAL_WIRES * neurons) < total(least, USUAL_WIRES * least, 0, depth)

    first_try = rest if few else [step.hasty() for step in rest if not step.deepens]
    branches = finished([taken], taken.design, first_try)
    if not any(map(beats_gates, branches)):
        branches += finished([], without, first_try)
    if not few:
        scouts, branches = sorted(branches, key=branch_price), []
        for scout in scouts:
            if not branches or (for_depth and _SEARCHED_DEPTH * scout.stats.depth < branches[0].stats.depth):
                branches += finished(scout.head, scout.start, rest)
    if not branches:
        raise refusals[-1]
    best = min(branches, key=branch_price)
    return best.head + best.tail


def price(stats: Stats, settings: Settings) -> tuple[float, float]:
    """The objective alone comes first: a layer is stored as a dense matrix, so its wires cost little."""
    aim = getattr(stats, settings.objective.replace("-", "_"))
    return aim, settings.prices.total(stats.neurons, stats.wires, stats.p_size, stats.depth)


def _depth(design: Design, settings: Settings) -> int:
    return len(as_network(design, settings).layers) - 1


def _records(design: Design) -> int:
    return len(design.log) if isinstance(design, Draft) else 0


def _open_gates(design: Design) -> int:
    """The live gates that have no equation yet."""
    return len(as_draft(design).graph.live(GATE))
