"""Filling a scope with a module's parameters and nets."""

from collections.abc import Mapping, Sequence

from reluc.grammar.verilog.design import NET_COST
from reluc.grammar.verilog.expressions import Evaluator
from reluc.grammar.verilog.scope import Signal, bus_indices
from reluc.grammar.verilog.syntax import Declaration, Module, Range
from reluc.grammar.verilog.terms import Term
from reluc.ir.logic import TRUE


def indices_of(evaluator: Evaluator, bounds: Range) -> range:
    left, right = map(evaluator.number, bounds)
    evaluator.design.check_width(abs(left - right) + 1)
    return bus_indices(left, right)


def declare_parameters(
    evaluator: Evaluator, parameters: Sequence[Declaration], given: Mapping[str, Term], first_line: int
) -> None:
    design, signals = evaluator.design, evaluator.scope.signals
    for line, declared, name, default in parameters:
        design.go_to(first_line + line)
        if name in signals:
            raise design.error(f'"{name}" is declared twice', name)
        if default is None:
            raise design.error(f'the parameter "{name}" needs a value', name)
        term = given.get(name) or evaluator.constant_term(default)
        # Without a range, a parameter takes the width and sign of its value.
        indices = indices_of(evaluator, declared.range) if declared.range else range(term.width)
        bits = evaluator.assigned(term, len(indices))
        if any(bit > TRUE and bit != design.unknown_literal for bit in bits):
            raise design.error(f'the value of the parameter "{name}" is not a constant', name)
        signals[name] = Signal(bits, indices, declared.signed or (term.signed and not declared.range), True)


def declare_nets(evaluator: Evaluator, module: Module, first_line: int) -> dict[str, str]:
    """Returns the direction of each net that has one. A port may be declared twice, as `output y; reg y;`."""
    design, scope = evaluator.design, evaluator.scope
    directions: dict[str, str] = {}
    shapes: dict[str, range | None] = {}
    signed = set()
    for line, declared, name, _ in module.nets:
        design.go_to(first_line + line)
        indices = declared.range and indices_of(evaluator, declared.range)
        if name in scope.signals or (declared.direction and name in directions):
            raise design.error(f'"{name}" is declared twice', name)
        if shapes.setdefault(name, indices) != indices:
            raise design.error(f'"{name}" is declared twice, with different ranges', name)
        design.spend(NET_COST * len(indices or [0]))
        if declared.direction:
            directions[name] = declared.direction
        if declared.signed:
            signed.add(name)
    scope.buses = {name: indices for name, indices in shapes.items() if indices}
    if clashes := (scope.buses.keys() | scope.signals.keys()).intersection(module.wires):
        line, _, name, _ = next(found for found in (*module.parameters, *module.nets) if found.name in clashes)
        raise design.program.error(f'"{name}" is also declared as a one-bit wire', first_line + line, name)
    for line, _, name, _ in module.nets:
        if name not in scope.signals:
            design.go_to(first_line + line)
            scope.declare(name, name in signed)
    scope.declare_wires(module.wires)
    return directions
