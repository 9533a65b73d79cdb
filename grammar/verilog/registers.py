"""Clocked assignments and initial values."""

from collections.abc import Sequence
from itertools import groupby

from reluc.grammar.verilog.expressions import Evaluator
from reluc.grammar.verilog.operators import choose, nonzero
from reluc.grammar.verilog.syntax import Assignment, BeyondSubset, Branch, Process, Walk, walk
from reluc.ir.logic import TRUE


def build_registers(evaluator: Evaluator, processes: Sequence[Process], first_line: int) -> None:
    """Make the flip-flops of one instance. A reg that has an initial value and no other is a constant."""
    design, scope = evaluator.design, evaluator.scope
    homes = {
        bit: (name, f"[{signal.indices[offset]}]" if signal.indices else "")
        for name, signal in scope.signals.items()
        if not signal.is_parameter
        for offset, bit in enumerate(signal.bits)
    }

    def run(steps: Sequence[Assignment | Branch], values: dict[int, int], clocked: bool) -> Walk[dict[int, int]]:
        """Update the values of nets, and return the earlier values of those that were assigned."""
        earlier: dict[int, int] = {}
        for step in steps:
            design.go_to(first_line + step.line)
            updates = {}
            if isinstance(step, Assignment):
                if step.blocking and clocked:
                    raise BeyondSubset('a blocking assignment under "always"', design.program_line, "=")
                nets = evaluator.target(step.target, clocked=True)
                if not all(net in homes for net in nets):
                    raise BeyondSubset("an assignment to something that is not a bit of a reg", design.program_line)
                updates = dict(zip(nets, evaluator.value(step.value, len(nets)), strict=True))
            else:
                [condition] = design.two_state([nonzero(design, evaluator.value(step.condition))])
                sides = []
                for side in (step.if_true, step.if_false):
                    before = yield run(side, values, clocked)
                    sides.append({net: values[net] for net in before})
                    values.update(before)
                design.go_to(first_line + step.line)
                for _, group in groupby(sorted(sides[0] | sides[1]), lambda net: homes[net][0]):
                    design.spend(len(nets := list(group)))
                    words = ([side.get(net, values[net]) for net in nets] for side in sides)
                    updates.update(zip(nets, choose(design, condition, *words), strict=True))
            earlier |= {net: values.get(net, net) for net in updates if net not in earlier}
            values.update(updates)
        return earlier

    initial: dict[int, int] = {}
    for process in processes:
        if process.clock is None:
            assigned = walk(run(process.steps, initial, False))
            if any(initial[net] > TRUE and initial[net] != design.unknown_literal for net in assigned):
                raise BeyondSubset('"initial"', first_line + process.line, "initial")
    for process in processes:
        if process.clock is not None:
            next_values: dict[int, int] = {}
            start = len(design.operands)
            walk(run(process.steps, next_values, True))
            design.go_to(first_line + process.line)
            clock = evaluator.value(process.clock, 1)[0] ^ (not process.rising)
            if not {clock, clock ^ 1}.isdisjoint((*design.operands[start:], *next_values.values())):
                raise BeyondSubset("a block that reads its own clock", design.program_line)
            for net, value in next_values.items():
                name, index = homes[net]
                reset = initial.pop(net, net)
                state = design.flip_flop(scope.label(name) + index, clock, value, reset if reset <= TRUE else None)
                design.drive(net, state)
    for net, value in initial.items():
        design.drive(net, value)
