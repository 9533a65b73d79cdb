"""Running passes, and where depth counts, running them with and without those that buy neurons with depth."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from reluc.flow.pipeline import as_draft, as_network, describe, run_pass
from reluc.ir.collector import collector_paused
from reluc.ir.draft import Draft
from reluc.ir.errors import LimitError
from reluc.ir.graph import GATE
from reluc.ir.measures import Stats, measure
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass

_MOST_GATES_LEFT = 0.58  # a deep pass that leaves a larger share of the gates makes them all wait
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

    def price(branch: _Branch) -> tuple[float, float]:
        return _price(branch.stats, settings)

    def beats_gates(branch: _Branch) -> bool:
        """So many gates seldom take fewer neurons."""
        share = 1 / 3 if few else max(0.7, branch.stats.depth**0.5 / 16)
        return not for_depth and branch.stats.neurons < gates * share

    first_try = rest if few else [step.hasty() for step in rest if not step.deepens]
    branches = finished([taken], taken.design, first_try)
    if not any(map(beats_gates, branches)):
        branches += finished([], without, first_try)
    if not few:
        scouts, branches = sorted(branches, key=price), []
        for scout in scouts:
            if not branches or (for_depth and _SEARCHED_DEPTH * scout.stats.depth < branches[0].stats.depth):
                branches += finished(scout.head, scout.start, rest)
    if not branches:
        raise refusals[-1]
    best = min(branches, key=price)
    return best.head + best.tail


def _price(stats: Stats, settings: Settings) -> tuple[float, float]:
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
