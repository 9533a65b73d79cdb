"""Turing machines, and the two ways to make a network of one. Generators carry this module."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from reluc.backends.generator.neuron_logic import Builder
from reluc.backends.generator.stream import NetworkSink
from reluc.ir.affine import Affine, Sink, constant, total
from reluc.ir.gadgets import and_, gate
from reluc.ir.logic import FALSE, TRUE

ACCEPT = "accept"
BLANK = "_"


class Machine(NamedTuple):
    """One tape, infinite both ways, with the head on the first input bit. Where no rule applies the machine rejects."""

    start: str
    steps: Sequence[Fraction]  # the coefficients of the step bound, lowest power first
    symbols: Sequence[str]  # the blank, "0", "1", and any others
    rules: Mapping[str, Mapping[str, tuple[str, str, int]]]  # state, symbol -> next state, symbol written, move

    def step_bound(self, n: int) -> int:
        return int(sum(coefficient * n**power for power, coefficient in enumerate(self.steps)))

    def run(self, bits: Sequence[int]) -> bool | None:
        """Whether the machine accepts; None if it is still running at its step bound."""
        tape = dict(enumerate(map(str, bits)))
        state, cell = self.start, 0
        for _ in range(self.step_bound(len(bits))):
            rule = self.rules[state].get(tape.get(cell, BLANK))
            if rule is None or rule[0] == ACCEPT:
                return rule is not None
            state, tape[cell], move = rule
            cell += move
        return None


def build_tableau(logic: Builder, n: int, machine: Machine) -> None:
    """The Cook-Levin tableau, with a bit for each symbol that a cell can hold and each place and state of the head.

    Entries that are 0 on every input are left out, and a cell that no rule changes keeps its bits.
    """
    tape: dict[int, dict[str, int]] = defaultdict(lambda: {BLANK: TRUE})
    tape.update((cell, {"0": bit ^ 1, "1": bit}) for cell, bit in enumerate(logic.input_bus("x", n)))
    heads = {(0, machine.start): TRUE}
    accepting = []
    for step in range(1, machine.step_bound(n) + 1):
        arriving, erasing, writing = defaultdict(list), defaultdict(list), defaultdict(list)
        for (cell, state), head in heads.items():
            for read, (following, written, move) in machine.rules[state].items():
                if read not in tape[cell] or (fires := logic.and_(head, tape[cell][read])) == FALSE:
                    continue
                if following == ACCEPT:
                    accepting.append(fires)
                    continue
                arriving[cell + move, following].append(fires)
                if written != read:
                    erasing[cell, read].append(fires ^ 1)
                    writing[cell, written].append(fires)
        for (cell, symbol), spared in erasing.items():
            tape[cell][symbol] = logic.and_(tape[cell][symbol], *spared)
        for (cell, symbol), fired in writing.items():
            tape[cell][symbol] = logic.or_(tape[cell].get(symbol, FALSE), *fired)
        heads = {place: logic.or_(*fired) for place, fired in arriving.items()}
        for (cell, state), head in heads.items():
            logic.name_net(f"step{step}.{state}[{cell}]", head)
        if not heads:
            break
    logic.output("y", logic.or_(*accepting))


def stack_base(machine: Machine) -> int:
    """At least twice the number of symbols; a power of two, so that short stacks are exact in floating point."""
    return 1 << (2 * len(machine.symbols) - 1).bit_length()


def split_stack(sink: Sink, stack: Affine, machine: Machine) -> tuple[list[Affine], Affine]:
    """The bits [top >= a] for a = 0 to the number of symbols, and the stack without its top."""
    shifted = stack * stack_base(machine)
    at_least = [
        (sink.relu(shifted - (2 * a - 1)) - sink.relu(shifted - 2 * a)).within(0, 1)
        for a in range(1, len(machine.symbols))
    ]
    return [constant(1), *at_least, constant(0)], (shifted - 2 * total(at_least)).within(0, 1)


def build_stacks(sink: NetworkSink, n: int, machine: Machine) -> None:
    """Two stacks, after Siegelmann and Sontag. In base B the stack a1 a2 ... is the number 2a1/B + 2a2/B^2 + ...

    `right` holds the scanned cell and all to the right of it, and `left` holds the rest.
    """

    def pushed(symbol: Affine, stack: Affine) -> Affine:
        return ((2 * symbol + stack) * Fraction(1, stack_base(machine))).within(0, 1)

    code = {symbol: number for number, symbol in enumerate(machine.symbols)}
    moves = {move for rules in machine.rules.values() for state, _, move in rules.values() if state != ACCEPT}
    left = right = constant(0)
    for bit in reversed(sink.input_bus("x", n)):
        right = sink.relu(pushed(bit + 1, right))
    heads = {machine.start: constant(1)}
    accepting = []
    for _ in range(machine.step_bound(n)):
        at_least, right_rest = split_stack(sink, right, machine)
        arriving, moving, writing = defaultdict(list), defaultdict(list), []
        for state, head in heads.items():
            for read, (following, written, move) in machine.rules[state].items():
                fires = and_(sink, [head, (at_least[code[read]] - at_least[code[read] + 1]).within(0, 1)])
                if following == ACCEPT:
                    accepting.append(fires)
                else:
                    arriving[following].append(fires)
                    moving[move].append(fires)
                    writing.append(code[written] * fires)
        if not arriving:
            break
        symbol = total(writing)
        stacks = {1: (pushed(symbol, left), right_rest), 0: (left, pushed(symbol, right_rest))}  # after each move
        if -1 in moving:
            at_least, left_rest = split_stack(sink, left, machine)
            stacks[-1] = left_rest, pushed(total(at_least[1:]), pushed(symbol, right_rest))
        # Only the move that is made lets its stacks through. A machine that never moves left needs no left stack.
        idle = {move: (1 - total(fired)).within(0, 1) for move, fired in moving.items()}
        if -1 in moves:
            left = total(gate(sink, stacks[move][0], idle[move]) for move in idle).within(0, 1)
        right = total(gate(sink, stacks[move][1], idle[move]) for move in idle).within(0, 1)
        heads = {state: sink.relu(total(fired).within(0, 1)) for state, fired in arriving.items()}
    sink.output("y", total(accepting))
