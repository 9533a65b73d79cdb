"""Circuits with one output, and a known answer to whether any input makes it 1.

A question's last inputs are its *key*. One key makes it solvable and another does not, so the compiler, which sees the
key as free inputs, cannot put a trace of the verdict in the weights.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import xor
from random import Random
from typing import NamedTuple

import gmpy2
import numpy as np

from reluc.ir import logic
from reluc.ir.aig import strash
from reluc.ir.cells import copy_nodes
from reluc.ir.circuit import Circuit, moved
from reluc.ir.errors import RelucError, UndecidedError
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.simulate import evaluate
from reluc.passes.rewrite.abc import abc_program, run_abc
from reluc.proof.budget import Budget, OutOfBudget, Refuted
from reluc.proof.search.sweeping import Sweeper

_RESTRUCTURE = "dc2; if -g; strash; if -g; strash"
_EFFORT = 2 * 10**9  # the prover's steps for one answer
_TARGETS_TRIED = 16
_RAREST = 32  # a trigger fires on one input in 2 to this power
_MOST_MIXED = 8  # bits of a target; a longer one has so many values that its number of 1s says little

type Parities = list[set[int]]  # each is the XOR of the bits at these places


class Chance(NamedTuple):
    """Two streams, since the circuit shows what was drawn for it, and `Random` can be predicted from its draws."""

    shown: Random
    secret: Random

    @staticmethod
    def of(seed: str) -> Chance:
        return Chance(*(Random(hashlib.sha256(f"{seed} {stream}".encode()).digest()) for stream in Chance._fields))


class Answer(NamedTuple):
    key: list[int]
    witness: list[int] | None  # None where no input makes the output 1
    reason: str


@dataclass(frozen=True)
class Question:
    circuit: Circuit
    sat: Answer
    unsat: Answer


class _Frame:
    """A question under construction. The `bits` that it works on are its inputs, shuffled and negated at random, and
    beyond `free` of them, random constants."""

    def __init__(self, chance: Chance, count: int, free: int) -> None:
        self.builder, self.chance = NodeBuilder("question"), chance
        self.inputs = self.builder.input_bus("x", min(free, count))
        self._places = chance.shown.sample(range(count), len(self.inputs))
        self._offsets = _random_bits(chance.shown, count)
        self.bits = self.bits_at(self.inputs)

    def bits_at(self, inputs: Sequence[int]) -> list[int]:
        bits = list(self._offsets)
        for place, bit in zip(self._places, inputs, strict=True):
            bits[place] ^= bit
        return bits

    def inputs_for(self, bits: Sequence[int]) -> list[int]:
        return [bits[place] ^ self._offsets[place] for place in self._places]

    def secret_inputs(self) -> list[int]:
        return _random_bits(self.chance.secret, len(self.inputs))

    def outputs_of(self, gates: Circuit) -> list[int]:
        return moved(gates.outputs, copy_nodes(self.builder, gates, self.bits)).tolist()

    def differ(self, ours: Sequence[int], theirs: Sequence[int]) -> int:
        return self.builder.or_(*map(self.builder.xor, ours, theirs, strict=True))

    def parities(self, rows: Parities, literals: Sequence[int]) -> list[int]:
        return [self.builder.xor(*(literals[at] for at in sorted(row))) for row in rows]

    def meets_key(self, literals: Sequence[int]) -> int:
        return self.differ(literals, self.builder.input_bus("key", len(literals))) ^ 1

    def asking(self, literal: int) -> Circuit:
        self.builder.output("y", literal)
        return self.builder.finish()


class _Trigger:
    """Independent parities of k inputs, and the sum of them all. Values for these k + 1 can be met by one input in 2^k
    if their own parity is even, and else by none; any k of the values say nothing about which."""

    def __init__(self, frame: _Frame) -> None:
        self.rarity = min(len(frame.inputs), _RAREST)
        self._rows = [{at, *frame.chance.shown.sample(range(at), min(at, 2))} for at in range(self.rarity)]
        self._rows.append(reduce(xor, self._rows))
        self._secret = frame.chance.secret
        self.literals = frame.parities(self._rows, frame.inputs)

    def met_by(self, inputs: Sequence[int]) -> list[int]:
        return _values(self._rows, inputs)

    def contradictory(self, inputs: Sequence[int]) -> list[int]:
        return _flipped(self.met_by(inputs), self._secret.randrange(len(self._rows)))


def miter(source: Circuit, free: int, chance: Chance) -> Question:
    """Whether a circuit ever differs from a restructured copy."""
    ours = _plain_gates(source)
    theirs = (run_abc(ours, _RESTRUCTURE) if abc_program() and ours.gates else None) or ours
    if not _are_equal(ours, theirs, _EFFORT):
        raise RelucError("ABC's restructuring changed the circuit's function")
    frame = _Frame(chance, source.input_count, free)
    return _with_fault(frame, frame.outputs_of(ours), frame.outputs_of(theirs), "SAT sweeping proves the sides equal")


def commutativity(width: int, chance: Chance) -> Question:
    """Whether a·b ever differs from b·a. The two arrays share little, so SAT is soon out of its depth too."""
    frame = _Frame(chance, 2 * width, 2 * width)
    a, b = frame.bits[:width], frame.bits[width:]
    ours, theirs = (logic.multiply(frame.builder, *factors, 2 * width) for factors in ((a, b), (b, a)))
    return _with_fault(frame, ours, theirs, "the sides are a*b and b*a")


def _with_fault(frame: _Frame, ours: list[int], theirs: list[int], why_equal: str) -> Question:
    """A miter of two equal sides, in which a trigger negates one output of the second."""
    trigger, place = _Trigger(frame), frame.chance.shown.randrange(len(theirs))
    theirs[place] = frame.builder.xor(theirs[place], frame.meets_key(trigger.literals))
    witness, other = frame.secret_inputs(), frame.secret_inputs()
    return Question(
        frame.asking(frame.differ(ours, theirs)),
        Answer(trigger.met_by(witness), witness, f"the fault shows on 1 in 2^{trigger.rarity} bit vectors"),
        Answer(trigger.contradictory(other), None, f"{why_equal}, and the fault's parities contradict"),
    )


def factoring(width: int, chance: Chance) -> Question:
    """Whether two numbers of `width` bits have a given product."""

    def prime() -> int:
        while True:
            if _is_prime(candidate := chance.secret.getrandbits(width - 1) | 1 << width - 1):
                return candidate

    frame = _Frame(chance, 2 * width, 2 * width)
    found = logic.multiply(frame.builder, frame.bits[:width], frame.bits[width:], 2 * width)
    mixing = _mixing(chance.shown, 2 * width)
    circuit = frame.asking(frame.meets_key(frame.parities(mixing, found)))
    p, q, lone = prime(), prime(), prime() * prime()
    while not _is_prime(lone):  # so that its leading bits are those of a product
        lone += 1
    witness = frame.inputs_for(_digits(p | q << width, 2 * width))
    return Question(
        circuit,
        Answer(_values(mixing, _digits(p * q, 2 * width)), witness, f"{p * q} = {p} * {q}"),
        Answer(_values(mixing, _digits(lone, 2 * width)), None, f"{lone} is prime, and has more than {width} bits"),
    )


def reach(source: Circuit, free: int, chance: Chance) -> Question:
    """Whether a circuit ever gives a chosen output. If every output tried can be given, a trigger must fire too."""
    gates = _plain_gates(source)
    frame = _Frame(chance, gates.input_count, free)
    outputs = frame.outputs_of(gates)
    samples = [frame.secret_inputs() for _ in range(2 + _TARGETS_TRIED)]
    given = evaluate(gates, np.array([frame.bits_at(inputs) for inputs in samples], np.uint8))
    order = np.argsort(~given.any(axis=1), kind="stable")  # no mixing hides a target of all 0s, so it comes last
    witness, other = samples[order[0]], samples[order[1]]
    reached, reached_by_other, *targets = given[order].tolist()
    # To contradict an output that never changes would be too plain.
    changing = np.flatnonzero(given.min(axis=0) != given.max(axis=0)).tolist()
    near_misses = (_flipped(target, chance.secret.choice(changing)) for target in targets if changing)
    missed = next((target for target in near_misses if any(target) and _never_gives(gates, frame, target)), None)
    mixing = _mixing(chance.shown, len(outputs))
    asked, met = frame.parities(mixing, outputs), _values(mixing, reached)
    if missed is None:
        trigger = _Trigger(frame)
        asked, met = asked + trigger.literals, met + trigger.met_by(witness)
        key = _values(mixing, reached_by_other) + trigger.contradictory(other)
        unsat = Answer(key, None, "the parities asked of the input contradict")
    else:
        unsat = Answer(_values(mixing, missed), None, "SAT proves that no input gives the target")
    sat = Answer(met, witness, "the target is the circuit's output there")
    return Question(frame.asking(frame.meets_key(asked)), sat, unsat)


def _never_gives(gates: Circuit, frame: _Frame, target: Sequence[int]) -> bool:
    builder = NodeBuilder()
    image = copy_nodes(builder, gates, frame.bits_at(builder.input_bus("x", len(frame.inputs))))
    builder.output("y", logic.equal(builder, moved(gates.outputs, image).tolist(), target))
    gives = strash(builder.finish())
    try:
        return _are_equal(gives, replace(gives, outputs=np.zeros(1, np.int32)), _EFFORT // _TARGETS_TRIED)
    except UndecidedError:
        return False


def _mixing(chance: Random, count: int) -> Parities:
    """Independent parities, through which a word is compared with its target.

    Biases add up to the number of 1s in a key, and that is not alike for a short product and a short prime.
    """
    rows = [{at} for at in range(count)]
    for _ in range(2 * count**2 if 1 < count <= _MOST_MIXED else 0):
        one, other = chance.sample(rows, 2)
        one ^= other
    return rows


def _values(rows: Parities, bits: Sequence[int]) -> list[int]:
    return [sum(bits[at] for at in row) & 1 for row in rows]


def _is_prime(number: int) -> bool:
    """Below 2^64 no composite passes this test."""
    return gmpy2.is_bpsw_prp(number)


def _random_bits(chance: Random, count: int) -> list[int]:
    return _digits(chance.getrandbits(count), count)


def _digits(number: int, width: int) -> list[int]:
    return [number >> place & 1 for place in range(width)]


def _flipped(bits: Sequence[int], place: int) -> list[int]:
    return [bit ^ (at == place) for at, bit in enumerate(bits)]


def _plain_gates(source: Circuit) -> Circuit:
    return strash(replace(source, dont_cares=None))


def _are_equal(ours: Circuit, theirs: Circuit, effort: int) -> bool:
    try:
        sweeper = Sweeper(ours, theirs, np.arange(len(ours.outputs)), Budget(effort))
        while sweeper.faults.any():
            sweeper.run_round()
    except Refuted:
        return False
    except OutOfBudget:
        raise UndecidedError("SAT did not prove the verdict within its effort") from None
    return True
