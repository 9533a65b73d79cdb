"""The netlist that both routes fill: it adds x values, clocks and limits to the shared resolver."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from reluc.grammar.netlist import Netlist
from reluc.grammar.verilog.program import Program
from reluc.grammar.verilog.unknowns import resolve_unknowns
from reluc.ir.circuit import AND, Circuit
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.logic import FALSE, TRUE, Word

MAX_WIDTH: Final = 1 << 20  # of a net or an expression
MAX_WORK: Final = 1 << 24  # bits of nets and of intermediate results, besides one for each character of the source
NET_COST: Final = 3  # what a declared bit counts for, since it carries a name

_CONSTANT_DEPTH = 4  # enough for the set and reset pins of a library's flip-flop
_HIDDEN = "\0"  # starts the name of a net that is only there to be looked at once it is resolved
_X_TEST = _HIDDEN + "?"  # the input that marks an AND node as a test for x among its other operands


class _NeedsExactness(Exception):
    """An x may reach something that tests for it."""


def elaborate(build: Callable[[bool], Circuit]) -> Circuit:
    """Call `build(exact)`, which fills and finishes a Design.

    Following every x exactly takes time and hides the widths of values, and it matters only where an x may reach a
    condition or a two-state variable. So a design is first built without it.
    """
    try:
        return build(False)
    except _NeedsExactness:
        return build(True)


class _FlipFlop(NamedTuple):
    label: str
    clock: str  # a hidden net
    line: int


class Design(Netlist):
    def __init__(self, program: Program, exact: bool = False) -> None:
        super().__init__(program.top.removeprefix("\\"), program.first_source)
        self.program = program
        self.exact = exact
        self.program_line = 0
        self.unknown_literal: int | None = None
        self.signed_nets: dict[str, range] = {}  # the indices of each signed bus, in case it is state
        self.work_left = MAX_WORK + len(program.text)
        self._flip_flops: list[_FlipFlop] = []
        self._x_test: int | None = None
        self._tests_for_x = False
        self._taken_as_known: set[int] = set()

    @property
    def is_plain(self) -> bool:
        """Whether it has only gates and nets."""
        return not (self.cells or self._flip_flops or self._tests_for_x or self.unknown_literal)

    def go_to(self, line: int) -> None:
        """Make this line of the program the present one."""
        self.program_line = line
        self.source, self.line = self.program.locate(line)

    def limit_error(self, what: str) -> RelucError:
        return self.source.error(f"{what}, which is the limit", self.line, kind=LimitError)

    def check_width(self, width: int) -> None:
        if width > MAX_WIDTH:
            raise self.limit_error(f"a net or value here is wider than {MAX_WIDTH:,} bits")

    def spend(self, bits: int) -> None:
        self.check_budget(bits)
        self.work_left -= bits

    def check_budget(self, bits: int) -> None:
        if bits > self.work_left:
            raise self.limit_error(f"the design expands to more than {MAX_WORK:,} bits of nets and logic")

    def unknown(self) -> int:
        """The literal of x. It is an input until `finish`."""
        if self.unknown_literal is None:
            self.unknown_literal = self.input(_HIDDEN)
        return self.unknown_literal

    def take_as_known(self, bits: Word) -> None:
        """What was just built is exact only if none of these bits is x."""
        self._taken_as_known.update(bits)

    def unknown_among(self, bits: Word) -> int:
        """A literal that is 1 where one of these bits is x."""
        if max(bits, default=FALSE) <= TRUE:
            return FALSE
        self._tests_for_x = True
        return self._unknown_among(bits)

    def _unknown_among(self, bits: Word) -> int:
        if self.unknown_literal and self.unknown_literal in bits:
            return TRUE
        if not self.exact:
            self._taken_as_known.update(bits)
            return FALSE
        if not (varying := [bit for bit in dict.fromkeys(bits) if bit > TRUE]):
            return FALSE
        self._x_test = self._x_test or self.input(_X_TEST)
        return self.node(AND, (self._x_test, *varying))

    def two_state(self, word: Word) -> list[int]:
        """The word with 0 for x. A condition is read so too."""
        made = {bit: self.and_(bit, self.unknown_among([bit]) ^ 1) for bit in dict.fromkeys(word)}
        return [made[bit] for bit in word]

    def spoilt_by(self, operands: Word, result: list[int]) -> list[int]:
        """The result of arithmetic, all of which is x if any bit of an operand is."""
        # A test of a result that was folded to a constant would go unnoticed, so the fold counts as one.
        spoilt = (self.unknown_among if max(result, default=FALSE) <= TRUE else self._unknown_among)(operands)
        if spoilt <= TRUE:
            return [self.unknown()] * len(result) if spoilt else result
        zero_or_x = self.and_(spoilt, self.unknown())
        made = {bit: self.xor(bit, zero_or_x) for bit in dict.fromkeys(result)}
        return [made[bit] for bit in result]

    def constant_value(self, literal: int, depth: int = _CONSTANT_DEPTH) -> int | None:
        """0 or 1, if the literal is tied to that through nets and a few AND gates."""
        literal = self.origin(literal)
        node = literal >> 1
        if literal <= TRUE or not depth or self.ops[node] != AND:
            return literal if literal <= TRUE else None
        values = {
            self.constant_value(read, depth - 1) for read in self.operands[self.starts[node] : self.starts[node + 1]]
        }
        return literal & 1 if FALSE in values else ~literal & 1 if values == {TRUE} else None

    def is_x_test(self, operands: Word) -> bool:
        return bool(operands) and operands[0] == self._x_test

    def input_port(self, name: str, indices: Sequence[int] | None, signed: bool) -> list[int]:
        return [self.input(name)] if indices is None else self.input_bus(name, indices, signed)

    def output_port(self, name: str, indices: Sequence[int] | None, bits: Word, signed: bool) -> None:
        if indices is None:
            self.output(name, bits[0])
        else:
            self.output_bus(name, bits, indices, signed=signed)

    def flip_flop(self, label: str, clock: int, next_value: int, reset: int | None) -> int:
        """The present value of a new flip-flop, which takes its next one when `clock` rises."""
        state = self.register(label, reset)
        self.clock(state, next_value)
        self._flip_flops.append(_FlipFlop(label, self._watch(clock), self.program_line))
        return state

    def _watch(self, literal: int) -> str:
        self.nets[name := f"{_HIDDEN}{literal}"] = literal
        return name

    def finish(self) -> Circuit:
        in_doubt = []
        if self.exact:
            self.unknown()
        elif self.unknown_literal and self._tests_for_x:
            in_doubt = [self._watch(bit) for bit in self._taken_as_known]
        circuit = super().finish()
        if not (self._flip_flops or self.unknown_literal):
            return circuit
        nets = dict(zip(circuit.net_names, circuit.net_literals.tolist(), strict=True))
        watched = {name: nets.pop(name) for name in list(nets) if name.startswith(_HIDDEN)}
        circuit = replace(circuit, net_names=list(nets), net_literals=np.fromiter(nets.values(), np.int32, len(nets)))
        hidden = {label: at for at, label in enumerate(circuit.interface.inputs) if label.startswith(_HIDDEN)}
        unused = set(hidden.values())
        if self._flip_flops:
            unused |= _if_unread(circuit, self._clock_position(circuit, watched))
            circuit = _sign_state(_name_state(circuit, nets), self.signed_nets)
        if self.unknown_literal:
            circuit, tainted = resolve_unknowns(circuit, hidden[_HIDDEN] + 1, hidden.get(_X_TEST, -2) + 1)
            if any(watched.get(name, FALSE) >> 1 in tainted for name in in_doubt):
                raise _NeedsExactness
        return _arrange_inputs(circuit, unused)

    def _clock_position(self, circuit: Circuit, watched: dict[str, int]) -> int:
        """Which input is the one clock."""
        labels = circuit.interface.inputs[: -len(self._flip_flops)]
        edges: dict[int, _FlipFlop] = {}
        for flip_flop in self._flip_flops:
            edge = watched.get(flip_flop.clock, FALSE)
            if not 1 <= edge >> 1 <= len(labels) or labels[(edge >> 1) - 1].startswith(_HIDDEN):
                cause = f'the clock of "{flip_flop.label}" is not an input of the top module'
                raise self.program.error(f"{cause}; gated and derived clocks cannot be compiled", flip_flop.line)
            edges.setdefault(edge, flip_flop)
            if len(edges) > 1:
                first, second = (
                    f'"{user.label}" on the {"falling" if edge & 1 else "rising"} edge of "{labels[(edge >> 1) - 1]}"'
                    for edge, user in edges.items()
                )
                raise self.program.error(f"a second clock: {second}, but {first}", flip_flop.line)
        return (edge >> 1) - 1


def _if_unread(circuit: Circuit, position: int) -> set[int]:
    """A clock that is nothing else is no input of a clock step."""
    in_bus = any(position in bus for bus in circuit.interface.declared_input_buses.values())
    read = (circuit.operands >> 1 == position + 1).any() or (circuit.outputs >> 1 == position + 1).any()
    return set() if in_bus or read else {position}


def natural_order(name: str) -> list[tuple[str, int, str]]:
    """A key under which q[2] comes before q[10]."""
    return [(text, len(digits), digits) for text, digits in re.findall(r"(\D*)(\d*)", name)]


def _name_state(circuit: Circuit, nets: dict[str, int]) -> Circuit:
    """Call a flip-flop inside an instance after the highest net in the hierarchy that carries its value."""
    interface = circuit.interface
    first = len(interface.inputs) - len(interface.resets)
    aliases: dict[int, list[str]] = {2 * (first + 1 + offset): [] for offset in range(len(interface.resets))}
    for name, literal in nets.items():
        if literal in aliases:
            aliases[literal].append(name)
    labels = [
        min([own, *names], key=lambda name: (name.count("."), name != own, natural_order(name)))
        for own, names in zip(interface.inputs[first:], aliases.values(), strict=True)
    ]
    outputs = interface.outputs[: -len(labels)] + tuple(f"next({label})" for label in labels)
    return replace(circuit, interface=replace(interface, inputs=(*interface.inputs[:first], *labels), outputs=outputs))


def _sign_state(circuit: Circuit, signed_nets: dict[str, range]) -> Circuit:
    """State is sorted by label, so it spells a signed number only where all of a descending bus is state."""
    interface = circuit.interface
    state = set(interface.inputs[-len(interface.resets) :])
    whole = [
        name
        for name, indices in signed_nets.items()
        if indices.step > 0 and all(f"{name}[{index}]" in state for index in indices)
    ]
    signed = interface.signed_ports.union(whole, (f"next({name})" for name in whole))
    return replace(circuit, interface=replace(interface, signed_ports=signed))


def _arrange_inputs(circuit: Circuit, unused: set[int]) -> Circuit:
    """Drop these inputs, and sort the state by label, so that its order does not depend on the route."""
    interface = circuit.interface
    first, first_next = (len(labels) - len(interface.resets) for labels in (interface.inputs, interface.outputs))
    state = sorted(range(len(interface.resets)), key=lambda offset: natural_order(interface.inputs[first + offset]))
    inputs = [position for position in range(first) if position not in unused] + [first + offset for offset in state]
    outputs = [*range(first_next), *(first_next + offset for offset in state)]
    moved = {old: new for new, old in enumerate(inputs)}
    order = np.concatenate([[0], np.array(inputs, np.int64) + 1, np.arange(circuit.input_count + 1, circuit.nodes)])
    circuit = circuit.reordered(order)
    return replace(
        circuit,
        outputs=circuit.outputs[outputs],
        dont_cares=None if circuit.dont_cares is None else circuit.dont_cares[outputs],
        interface=replace(
            interface,
            inputs=tuple(interface.inputs[position] for position in inputs),
            outputs=tuple(interface.outputs[position] for position in outputs),
            declared_input_buses={
                name: tuple(moved[position] for position in bus) for name, bus in interface.declared_input_buses.items()
            },
            resets=tuple(interface.resets[offset] for offset in state),
        ),
    )
