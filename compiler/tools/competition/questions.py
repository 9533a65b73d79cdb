"""Circuits with one output, and a known answer to whether any input makes it 1."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import gmpy2
import numpy as np

from reluc.ir import logic
from reluc.ir.aig import strash
from reluc.ir.cells import copy_nodes
from reluc.ir.circuit import Circuit, moved
from reluc.ir.errors import MismatchError, UndecidedError
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.simulate import evaluate
from reluc.passes.rewrite.abc import abc_program, run_abc
from reluc.proof.budget import Budget, OutOfBudget, Refuted
from reluc.proof.search.sweeping import Sweeper

_RESTRUCTURE = "dc2; if -g; strash; if -g; strash"
_EFFORT = 2 * 10**9  # the prover's steps for one answer
_TARGETS_TRIED = 16
_RAREST = 32  # a fault shows on one input in 2 to this power


@dataclass(frozen=True)
class Question:
    circuit: Circuit
    witness: list[int] | None  # None where no input makes the output 1
    reason: str


class _Frame:
    """A circuit under construction. The `bits` that it works on are its inputs, shuffled and negated at random, and
    beyond `free` of them, random constants. They take `values` at the input `witness`."""

    def __init__(self, chance: random.Random, values: Sequence[int], free: int) -> None:
        self.builder = NodeBuilder("question")
        self.bits = list(values)
        self.witness = _random_bits(chance, min(free, len(values)))
        self.inputs = self.builder.input_bus("x", len(self.witness))
        places = chance.sample(range(len(values)), len(self.witness))
        for place, literal, bit in zip(places, self.inputs, self.witness, strict=True):
            self.bits[place] = literal ^ bit ^ values[place]

    def outputs_of(self, gates: Circuit) -> list[int]:
        return moved(gates.outputs, copy_nodes(self.builder, gates, self.bits)).tolist()

    def differ(self, ours: Sequence[int], theirs: Sequence[int]) -> int:
        return self.builder.or_(*map(self.builder.xor, ours, theirs, strict=True))

    def asking(self, literal: int) -> Circuit:
        self.builder.output("y", literal)
        return self.builder.finish()


def miter(source: Circuit, free: int, chance: random.Random) -> Question:
    """Whether a circuit ever differs from a restructured copy."""
    ours, theirs = _two_implementations(source)
    if _difference(ours, theirs) is not None:
        raise MismatchError("ABC's restructuring changed the circuit's function")
    frame = _Frame(chance, _random_bits(chance, source.input_count), free)
    question = frame.asking(frame.differ(frame.outputs_of(ours), frame.outputs_of(theirs)))
    return Question(question, None, "SAT sweeping proves the two implementations equal")


def commutativity(width: int, chance: random.Random) -> Question:
    """Whether a·b ever differs from b·a. The two arrays share little, so SAT is soon out of its depth too."""
    frame = _Frame(chance, [0] * (2 * width), 2 * width)
    a, b = frame.bits[:width], frame.bits[width:]
    products = [logic.multiply(frame.builder, *factors, 2 * width) for factors in ((a, b), (b, a))]
    return Question(frame.asking(frame.differ(*products)), None, "by construction: the two sides are a*b and b*a")


def fault(source: Circuit, free: int, chance: random.Random) -> Question:
    """A miter in which one output of the copy is wrong wherever some independent parities of the inputs hold."""
    ours, theirs = _two_implementations(source)
    frame = _Frame(chance, _random_bits(chance, source.input_count), free)
    strays = [literal ^ bit for literal, bit in zip(frame.inputs, frame.witness, strict=True)][:_RAREST]
    parities = [frame.builder.xor(stray, *chance.sample(strays[:at], min(at, 2))) for at, stray in enumerate(strays)]
    faulty = frame.outputs_of(theirs)
    place = chance.randrange(len(faulty))
    faulty[place] = frame.builder.xor(faulty[place], frame.builder.or_(*parities) ^ 1)
    question = frame.asking(frame.differ(frame.outputs_of(ours), faulty))
    return Question(question, frame.witness, f"the planted fault shows on 1 in 2^{len(strays)} bit vectors")


def factoring(width: int, chance: random.Random, solvable: bool) -> Question:
    """Whether two numbers of `width` bits have a given product."""

    def prime(bits: int) -> int:
        while True:
            # Below 2^64 no composite passes this test.
            if gmpy2.is_bpsw_prp(candidate := chance.getrandbits(bits - 1) | 1 << bits - 1):
                return candidate

    p, q = prime(width), prime(width)
    product, reason = p * q, f"{p * q} = {p} * {q}"
    if not solvable:
        product = prime(max(product.bit_length(), width + 1))
        reason = f"{product} is prime, and has more than {width} bits"
    frame = _Frame(chance, _digits(p, width) + _digits(q, width), 2 * width)
    found = logic.multiply(frame.builder, frame.bits[:width], frame.bits[width:], 2 * width)
    question = frame.asking(frame.differ(found, _digits(product, 2 * width)) ^ 1)
    return Question(question, frame.witness if solvable else None, reason)


def reach(source: Circuit, free: int, chance: random.Random, solvable: bool) -> Question | None:
    """Whether a circuit ever gives a chosen output. None if no output is found that it never gives."""
    gates = _plain_gates(source)
    for _ in range(_TARGETS_TRIED):
        values = _random_bits(chance, gates.input_count)
        frame = _Frame(chance, values, free)
        target = evaluate(gates, np.array([values], np.uint8))[0].tolist()
        if not solvable:
            target[chance.randrange(len(target))] ^= 1
        question = frame.asking(frame.differ(frame.outputs_of(gates), target) ^ 1)
        if solvable:
            return Question(question, frame.witness, "the target is the circuit's output at the witness")
        try:
            never = replace(question, outputs=np.zeros(1, np.int32))
            if strash(question).gates and _difference(question, never, _EFFORT // _TARGETS_TRIED) is None:
                return Question(question, None, "SAT proves that no input gives the target")
        except UndecidedError:
            continue
    return None


def _random_bits(chance: random.Random, count: int) -> list[int]:
    return _digits(chance.getrandbits(count), count)


def _digits(number: int, width: int) -> list[int]:
    return [number >> place & 1 for place in range(width)]


def _plain_gates(source: Circuit) -> Circuit:
    return strash(replace(source, dont_cares=None))


def _two_implementations(source: Circuit) -> tuple[Circuit, Circuit]:
    gates = _plain_gates(source)
    return gates, (run_abc(gates, _RESTRUCTURE) if abc_program() and gates.gates else None) or gates


def _difference(ours: Circuit, theirs: Circuit, effort: int = _EFFORT) -> list[int] | None:
    """An input on which two circuits of gates differ, or None once it is proved that there is none."""
    try:
        sweeper = Sweeper(ours, theirs, np.arange(len(ours.outputs)), Budget(effort))
        while sweeper.faults.any():
            sweeper.run_round()
    except Refuted as refuted:
        return refuted.vector.tolist()
    except OutOfBudget:
        raise UndecidedError("SAT did not prove the verdict within its effort") from None
    return None
