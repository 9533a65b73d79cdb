"""The last steps: drive the variables, make the flip-flops that outputs depend on, and judge the faults."""

from collections.abc import Sequence
from itertools import groupby

from pyslang import ast

from reluc.grammar.ordering import NET, UNDRIVEN
from reluc.grammar.verilog.slang.processes import Driver, Processes
from reluc.ir.logic import FALSE, TRUE


def close(state: Processes, outputs: Sequence[int]) -> None:
    design = state.design
    registers = {}
    for net, driver in state.drivers.items():
        if driver.clock is None or design.is_driven(net):  # the second is an error, which `drive` words
            if driver.line != design.program_line:
                design.go_to(driver.line)
            design.drive(net, driver.value)
        else:
            registers[net] = driver
    initial = _initial_values(state, registers)
    for first, second, line in sorted(state.shared_clocks):
        if design.origin(first) != design.origin(second):
            raise design.program.error("a second clock: another block writes this memory on a different edge", line)
    for missing, line, nets in state.unheard:
        varying = [net for net in missing if not state.is_constant_or_x([design.origin(net)])]
        if varying:
            design.go_to(line)
            name = state.labels[varying[0]]
            cause = f'"{name}" is missing from the sensitivity list, so a simulator keeps old values; write @*'
            for net in nets:
                design.operands[design.starts[net >> 1]] = state.fault(cause, "@")
    if registers or state.faults:
        roots, faults = _make_live_state(state, outputs, registers, initial)
        felt = _felt(state, roots, faults) if faults and not design.exact else []
        if felt and felt[0] in state.faults:
            raise design.program.error(*state.faults[felt[0]])
        for net in set(faults).difference(felt):  # `Design.finish` reports a net without a driver
            design.drive(net, design.unknown() if design.exact else FALSE)


def _initial_values(state: Processes, registers: dict[int, Driver]) -> dict[int, int]:
    """Those of the registers. Any other variable without a driver keeps its own for ever."""
    design, initial = state.design, {}
    for symbol, variable in state.variables.items():
        if type(symbol) is not ast.VariableSymbol or all(map(design.is_driven, variable.nets)):
            continue
        state.go_to(symbol.location)
        name, unset = symbol.name, not symbol.type.isFourState
        if symbol in state.initial:
            values = [design.origin(bit) for bit in state.initial[symbol].bits]
            if not state.is_constant_or_x(values):
                fault = state.fault(f'the initial value of "{name}" is not a constant', name)
                values = [bit if state.is_constant_or_x([bit]) or bit in state.faults else fault for bit in values]
        elif not unset and all(net in registers or design.is_driven(net) for net in variable.nets):
            continue
        elif state.assigned.get(symbol) or (unset and symbol not in state.assigned):
            values = state.unset(symbol.type)
        elif variable.is_memory and symbol not in state.assigned:
            fault = state.fault(f'the memory "{name}" is read, but never written or given initial values', name)
            values = [fault] * len(variable.nets)
        elif variable.is_memory:
            values = state.unset(symbol.type)
        else:
            continue
        for net, value in zip(variable.nets, values, strict=True):
            if net in registers and value not in state.faults:
                initial[net] = value
            elif not design.is_driven(net):
                registers.pop(net, None)
                design.drive(net, value)
    return initial


def _make_live_state(
    state: Processes, outputs: Sequence[int], registers: dict[int, Driver], initial: dict[int, int]
) -> tuple[list[int], list[int]]:
    """Walk back from the outputs. Returns them with the next states, and the faults and undriven nets met."""
    design, roots, faults = state.design, list(outputs), []
    starts, operands = design.starts, design.operands
    pending, seen = [literal >> 1 for literal in outputs], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        if driver := registers.get(net := 2 * node):
            if driver.word[0] >> 1 not in seen or net == driver.word[0]:
                pending += [other >> 1 for other in driver.word]
            _flip_flop(state, net, driver, initial.get(net))
            roots.append(driver.value)
            pending += [driver.value >> 1, (driver.clock or FALSE) >> 1]
        elif design.ops[node] == NET and not design.is_driven(net):
            faults.append(net)
        pending += [literal >> 1 for literal in operands[starts[node] : starts[node + 1]] if literal != UNDRIVEN]
    return roots, faults


def _flip_flop(state: Processes, net: int, driver: Driver, reset: int | None) -> None:
    """An asynchronous reset acts on the output at once. Its process has already given it to the next state."""
    design = state.design
    design.go_to(driver.line)
    forced = [(when, value) for when, value in driver.forced if design.constant_value(when) != FALSE]
    if (reset is None or reset > TRUE) and len(forced) == 1:
        reset = design.constant_value(forced[0][1])
    bit = design.flip_flop(state.labels[net], driver.clock or FALSE, driver.value, reset if reset in (0, 1) else None)
    for when, value in reversed(forced):
        bit = design.mux(when, value, bit)
    design.drive(net, bit)


def _felt(state: Processes, roots: Sequence[int], faults: list[int]) -> list[int]:
    """Some faults on which a root depends. Logic may mask one, like the latch in `if (a) ... else if (!a) ...`."""
    from reluc.grammar.verilog.slang.solver import Solver

    solver = Solver(state.design)
    faults.sort()
    first, second = ({net >> 1: solver.free() for net in faults} for _ in range(2))
    pairs = [(solver.copy(root, first), solver.copy(root, second)) for root in roots]
    differ = solver.or_(*[solver.xor(a, b) for a, b in pairs if a != b])
    if not solver.may_hold([differ]):
        return []
    # Blame the first fault without which the outputs are settled.
    same = {net: solver.xor(first[net >> 1], second[net >> 1]) ^ 1 for net in faults}
    groups = [
        list(group) for _, group in groupby(faults, lambda net: state.faults[net][1:] if net in state.faults else ())
    ]
    fixed: list[int] = []
    for group in reversed(groups):
        fixed += [same[net] for net in group]
        if not solver.may_hold([differ, *fixed]):
            break
    return group
