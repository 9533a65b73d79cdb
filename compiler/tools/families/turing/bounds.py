"""The family of a Turing machine, with the bounds of each construction."""

from bisect import bisect_right

from reluc.ir.errors import ViolationError
from reluc.tools.families.definition import Bounds, Family
from reluc.tools.families.polynomial import N, Polynomial
from reluc.tools.families.turing.machine import Machine, build_stacks, build_tableau, stack_base

MAX_STEPS = 1_000_000


class OverrunError(ViolationError):
    """A machine that has not halted at its step bound. That is no rejection: the bound is wrong."""


def machine_family(name: str, summary: str, machine: Machine, stacks: bool = False) -> Family:
    def reference(n: int, x: int) -> bool:
        bits = [x >> i & 1 for i in range(n)]
        accepted = machine.run(bits)
        if accepted is None:
            word = "".join(map(str, bits))
            raise OverrunError(
                f'the machine overruns its bound of {machine.step_bound(n)} steps on the input "{word}", which it has'
                ' neither accepted nor rejected; raise "steps"'
            )
        return accepted

    return Family(
        name,
        summary,
        build_stacks if stacks else build_tableau,
        lambda n: (n, 1),
        reference,
        _stack_bounds(machine) if stacks else _tableau_bounds(machine),
        most=bisect_right(range(MAX_STEPS + 1), MAX_STEPS, key=machine.step_bound) - 1,
        least=0,
        arguments={"machine": machine},
        of_gates=not stacks,
    )


def _sizes(machine: Machine) -> tuple[Polynomial, int, str]:
    steps, rules = Polynomial(tuple(machine.steps)), sum(map(len, machine.rules.values()))
    return (
        steps,
        rules,
        f"The machine runs for at most T = {steps} steps, and has R = {rules} rules that do not reject.",
    )


def _tableau_bounds(machine: Machine) -> Bounds:
    steps, rules, why = _sizes(machine)
    why += (
        " At step t the head is in one of 2t + 1 cells, which makes T^2 places in all. In each, a rule takes one AND"
        " and is an operand of at most 3 other gates."
    )
    return Bounds.of_gates(4 * rules * steps**2, N, 1, why)


def _stack_bounds(machine: Machine) -> Bounds:
    steps, rules, why = _sizes(machine)
    symbols, states, base = len(machine.symbols), len(machine.rules), stack_base(machine)
    neurons = 4 * symbols + rules + states + 2
    wires = 16 * symbols + 8 * rules + 6 * (rules + 4 * symbols + 4)
    largest = 2 * base**2
    bits = 2 * largest.bit_length()
    why += (
        f" It has Q = {states} states and G = {symbols} symbols. Each input takes one neuron of 3 wires. In a step,"
        " 4(G - 1) neurons of 4 wires read the tops of the stacks, R neurons of 6 wires fire the rules, R wires in all"
        " feed Q states and R the output, and 6 neurons of R + 4G + 4 wires make the new stacks. That is at most"
        f" {neurons} neurons and {wires} wires. No numerator or denominator exceeds {largest}, so a wire has at most"
        f" {bits} bits."
    )
    all_wires = wires * steps + 3 * N
    return Bounds.of(neurons * steps + N, all_wires, bits * all_wires, N + 1, why, 2 * len(str(largest)) + 4)
