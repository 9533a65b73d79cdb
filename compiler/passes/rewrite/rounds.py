"""Logic optimisation by ABC. Each round offers the mapper two new structures, and the cheapest so far is kept.

These rewrites record nothing: a proof compares their result with the source by SAT sweeping.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from graphlib import CycleError

import numpy as np

from reluc.ir.aig import and_pairs
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.jit import cores
from reluc.ir.settings import Settings
from reluc.ir.simulate import simulate
from reluc.lowering.free_logic import FreeLogic
from reluc.passes.map.cover import mapped_price
from reluc.passes.rewrite.abc import abc_program, run_abc

_MERGE = "&get; &fraig -x -C 200; &put"
_QUICK_MERGE = "&get; &fraig -x -C 20; &put"
_QUICK = "drw; drf; balance"
_RESUBSTITUTE = (
    "balance -l; resub -l -K 6; rewrite -l; resub -l -K 8 -N 2; refactor -l; balance -l; resub -l -K 10 -N 2; "
    "rewrite -lz; resub -l -K 12 -N 2; refactor -lz; rewrite -lz"
)
# Mapping to lookup tables lets mfs2 use don't-cares, and fx then factors the tables afresh.
_THROUGH_SIX = "&get; &if -K 6 -a; &put; mfs2 -a -C 200; fx; strash; dc2"
_THROUGH_FOUR = "if -K 4 -a; mfs2 -C 200; fx; strash; dc2"
# dch keeps several structures of each net at once, and the mappers choose among them.
_CHOICES = "dch -C 200; amap -m; mfs2 -a -C 200"
# Equal gates are merged before the scripts of the first round.
_SMALL_ROUNDS = (
    (f"dc2; {_RESUBSTITUTE}", f"dc2; {_THROUGH_SIX}"),
    (_THROUGH_FOUR, _THROUGH_SIX),
    (f"{_RESUBSTITUTE}; {_CHOICES}", f"dch -C 200; {_THROUGH_FOUR}"),
    (f"if -g; strash; dc2; {_THROUGH_FOUR}", f"{_THROUGH_SIX}; {_RESUBSTITUTE}"),
)
# Through a decision diagram, if that stays small: it undoes a poor two-level cover as no local rewrite can.
_COLLAPSE = "collapse -B 4000; sop -C 600; fx; strash; dc2"
_MOST_COLLAPSED = 20_000  # nodes
_WIDEST_COLLAPSED = 64  # inputs of one output; on wider ones sop can take exponential time before it meets its limit
_MOST_LITERAL_PAIRS = 1 << 20  # fx lists every pair of literals in a cube, and then revisits them for each factor
# SAT sweeping takes time cubic in the length of a chain of gates that simulation cannot tell from constants.
_LONGEST_QUIET_CHAIN = 100
_QUIET_WORDS = 4  # of 64 vectors, as in each round of the sweep
_FLATTEN = "if -g; strash"
_SHALLOW_ROUNDS = (
    (f"dc2; {_FLATTEN}; {_FLATTEN}", f"{_FLATTEN}; dc2; {_FLATTEN}"),
    (f"dch -C 200; {_FLATTEN}", "dch -C 200; if -K 6 -C 16; strash"),
    (f"dc2; {_FLATTEN}", "&get; &dsdb; &st; &if -y -K 6; &st; &put"),
)
_ROUND_OVERHEAD = 3000  # in gates: what starting ABC and pricing its result take
_GATES_PER_EFFORT = 16_000  # that rounds may work through; about a second of ABC
_LEAST_GAIN = 0.01  # a round that gains less counts as a failure
_EFFORT_A_FAILURE = 8  # each so much allows one more failure in a row


def rewrite(draft: Draft, settings: Settings, effort: int, fewest: int) -> Draft:
    """With `effort` 0, one quick script. Else rounds, until they stop gaining or have worked through enough gates."""
    if not abc_program():
        return draft
    free = FreeLogic(draft)
    if not free.circuit.gates or (free.circuit.gates < fewest and not settings.prices.level):
        return draft
    best = _improved(free.circuit, settings, effort)
    try:
        return draft if best is free.circuit else free.replaced_by(Draft.of(best))
    except CycleError:
        return draft


def _improved(circuit: Circuit, settings: Settings, effort: int) -> Circuit:
    shallow = settings.prices.level > 0
    merge = "strash" if _quiet_chain(circuit) > _LONGEST_QUIET_CHAIN else _MERGE if effort else _QUICK_MERGE
    if not effort:
        result = run_abc(circuit, f"{merge}; {_QUICK}; {_FLATTEN}" if shallow else f"{merge}; {_QUICK}")
        return result if result and (shallow or result.gates < circuit.gates) else circuit
    rounds = _SHALLOW_ROUNDS if shallow else _SMALL_ROUNDS
    budget, failures, done = effort * _GATES_PER_EFFORT, 0, 0
    with ThreadPoolExecutor(min(3, max(2, cores()))) as pool:
        price = mapped_price(circuit, settings)
        while not done or (budget > circuit.gates and failures < min(len(rounds), 1 + effort // _EFFORT_A_FAILURE)):
            budget -= circuit.gates + _ROUND_OVERHEAD
            scripts = [script if done % len(rounds) else f"{merge}; {script}" for script in rounds[done % len(rounds)]]
            if not done and circuit.nodes <= _MOST_COLLAPSED and _can_collapse(circuit):
                scripts.append(_COLLAPSE)
            results = list(pool.map(partial(_tried, circuit, settings), scripts))
            new_price, new = min(results, key=lambda result: result[0])
            failures = 0 if new_price < price * (1 - _LEAST_GAIN) else failures + 1
            if new_price < price:
                price, circuit = new_price, new
            done += 1
    return circuit


def _quiet_chain(circuit: Circuit) -> int:
    """The most gates on a path that all keep one value on a few random vectors."""
    vectors = np.random.default_rng(0).integers(0, 2**64, (circuit.input_count, _QUIET_WORDS), np.uint64)
    values = simulate(circuit, vectors, np.arange(0, 2 * circuit.nodes, 2))
    quiet = np.flatnonzero(~values.any(axis=1) | ~(~values).any(axis=1))
    lengths: dict[int, int] = {}
    for node, (a, b) in zip(quiet.tolist(), (and_pairs(circuit)[quiet] >> 1).tolist(), strict=True):
        lengths[node] = 1 + max(lengths.get(a, 0), lengths.get(b, 0))
    return max(lengths.values())


def _can_collapse(circuit: Circuit) -> bool:
    """Judged by how many inputs each output depends on."""
    supports = [0, *(1 << place for place in range(circuit.input_count))]
    for a, b in (and_pairs(circuit)[len(supports) :] >> 1).tolist():
        supports.append(supports[a] | supports[b])
    widths = [supports[node].bit_count() for node in (circuit.outputs >> 1).tolist()]
    return max(widths, default=0) <= _WIDEST_COLLAPSED and sum(width**2 for width in widths) <= _MOST_LITERAL_PAIRS


def _tried(circuit: Circuit, settings: Settings, script: str) -> tuple[float, Circuit]:
    result = run_abc(circuit, script)
    return (mapped_price(result, settings), result) if result else (math.inf, circuit)
