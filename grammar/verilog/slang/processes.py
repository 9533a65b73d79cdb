"""Always blocks: what one leaves in its variables becomes their logic, or the next state of their flip-flops."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from pyslang import ast

from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.slang.front_end import FrontEnd, Node
from reluc.grammar.verilog.slang.statements import Statements
from reluc.grammar.verilog.slang.variables import Patch, Variable
from reluc.ir.errors import RelucError
from reluc.ir.logic import TRUE

_LEVEL = (ast.ProceduralBlockKind.AlwaysComb, ast.ProceduralBlockKind.AlwaysLatch)
_NAMES = (ast.ExpressionKind.NamedValue, ast.ExpressionKind.HierarchicalValue)


class Driver(NamedTuple):
    """What a process gives one net. With a clock it is the next state."""

    value: int
    line: int
    clock: int | None = None
    forced: Sequence[tuple[int, int]] = ()  # asynchronously: when, and to what; the first one wins
    word: Sequence[int] = ()  # the nets that are state together with it


class Processes(Statements):
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        super().__init__(design, front_end)
        self.drivers: dict[int, Driver] = {}  # by net
        self.unheard: list[tuple[list[int], int, list[int]]] = []  # nets missing from a list; its line; its results
        self.shared_clocks: set[tuple[int, int, int]] = set()  # of two processes that write one memory; a line

    def always(self, block: Node) -> None:
        body = block.body
        if block.procedureKind in _LEVEL:
            self.combinational(lambda: self.run(body))
            return
        while type(body) is ast.BlockStatement:
            body = body.body
        if block.syntax.kind.name.endswith("AssertionMember") or body.kind == ast.StatementKind.ConcurrentAssertion:
            self.combinational(lambda: self.run(body))
            return
        timing = getattr(body, "timing", None)
        events: list[Node] = timing.events if type(timing) is ast.EventListControl else [timing]
        if type(timing) is ast.ImplicitEventControl:
            self.combinational(lambda: self.run(body.stmt))
        elif any(type(event) is not ast.SignalEventControl for event in events):
            raise self.refusal('an always block that does not start with "@"', "always")
        elif any(event.iffCondition is not None for event in events):
            raise self.refusal('"iff"', "iff")
        elif len(edges := {event.edge.name for event in events} - {"PosEdge", "NegEdge"}) == 0:
            self._clocked(events, body.stmt)
        elif edges == {event.edge.name for event in events} - {"BothEdges"}:
            self._listed(events, body.stmt)
        else:
            raise self.refusal("an always block on both edges of a signal, or on an edge and a level,", "always")

    def _effects(self, run: Callable[[], object]) -> tuple[Patch, int]:
        """What a process assigns, and where the operands of its logic start."""
        mark, start, line = self.journal.mark(), len(self.design.operands), self.design.program_line
        self.read = set()
        run()
        self.design.go_to(line)
        self.guarded.clear()
        return self.journal.take_back(mark), start

    def combinational(self, run: Callable[[], object]) -> list[int]:
        """Returns the nets that it drives. Where it reads a value that it has yet to assign, that is a latch."""
        design, self.is_combinational = self.design, True
        patch, start = self._effects(run)
        if not patch:
            return []
        values = _by_net(entry for entry in patch.items() if not entry[0].pending_for)
        late = [entry for entry in patch.items() if entry[0].pending_for]
        read = {literal & ~1 for literal in {*design.operands[start:], *values.values(), *_by_net(late).values()}}
        held = {net: self._latch(net) for net in values if net in read}

        def patched(literal: int) -> int:
            return held[literal & ~1] ^ (literal & 1) if literal & ~1 in held else literal

        if held:
            for at in range(start, len(design.operands)):
                design.operands[at] = patched(design.operands[at])
        values = self._settle(late, {net: patched(value) for net, value in values.items()}, self._latch, patched)
        for net, value in values.items():
            self._drive(net, Driver(value, design.program_line))
        return list(values)

    def _latch(self, net: int) -> int:
        label = self.labels[net]
        cause = f'a latch is inferred for "{label}": assign it on every path and before it is read, or on a clock edge'
        return self.fault(cause, label.rpartition(".")[2].partition("[")[0])

    def _settle(
        self,
        late: Iterable[tuple[Variable, list[tuple[int, list[int]]]]],
        values: dict[int, int],
        kept: Callable[[int], int] = int,
        patched: Callable[[int], int] = int,
    ) -> dict[int, int]:
        """Add the non-blocking assignments. Where none is made, a net has its blocking value, or else `kept(net)`."""
        for pending, written in late:
            assert pending.pending_for
            for offset, bits in written:
                for at, bit in enumerate(bits, offset):
                    net = pending.pending_for.nets[at]
                    if not self.design.is_driven(pending.nets[at]):
                        self.design.drive(pending.nets[at], values[net] if net in values else kept(net))
                    values[net] = patched(bit)
        return values

    def _drive(self, net: int, driver: Driver) -> None:
        """Two processes may share a loop's counter, so two drivers are an error only if something reads them."""
        if earlier := self.drivers.get(net):
            source, line = self.design.program.locate(earlier.line)
            cause = f'net "{self.labels[net]}" has two drivers: this one, and that at {source.name}:{line}'
            driver = Driver(self.fault(cause), driver.line)
        self.drivers[net] = driver

    def _listed(self, events: Sequence[Node], body: Node) -> None:
        """A simulator does not run the block when a signal that is missing from its list changes."""
        design, listed = self.design, set[int]()
        for event in events:
            bits = self.value(event.expr)
            listed.update(bits)
            if not all(bit in self.labels for bit in bits):  # an expression hears all that it names
                hear = dict.fromkeys(_NAMES, lambda name: listed.update(self.variable(name.symbol).nets))
                event.expr.visit(lookup_table=hear)
        start = len(design.ops)
        nets = self.combinational(lambda: self.run(body))
        missing = self._read_by([self.drivers[net].value for net in nets], start).difference(listed, nets)
        if missing := missing & self.labels.keys():
            self.unheard.append((sorted(missing), design.program_line, nets))

    def _read_by(self, values: Iterable[int], first_node: int) -> set[int]:
        """The nets and gates under these values, looking only through gates from this node on."""
        design, found, pending = self.design, set(), list(values)
        while pending:
            if (literal := pending.pop() & ~1) not in found and literal > TRUE:
                found.add(literal)
                if (node := literal >> 1) >= first_node:
                    pending += design.operands[design.starts[node] : design.starts[node + 1]]
        return found

    def _clocked(self, events: Sequence[Node], body: Node) -> None:
        design, self.is_combinational = self.design, False
        edges = [self.value(event.expr)[0] ^ (event.edge == ast.EdgeKind.NegEdge) for event in events]
        patch, start = self._effects(lambda: self.run(body))
        resets, read = {}, self.read
        if len(edges) > 1:
            operands = set(design.operands[start:])
            for variable in read:
                for edge in edges:
                    if edge & ~1 in variable.nets and (len(variable.nets) == 1 or {edge, edge ^ 1} & operands):
                        resets[edge] = variable
            resets = {edge: resets[edge] for edge in edges if edge in resets}
            if not patch:
                return
        if len(set(edges) - resets.keys()) > 1:
            raise self._second_clock()
        clock, forced = self._forced(edges, resets, body)
        for variable in [variable for variable in read if clock & ~1 in variable.nets]:
            _assume(variable, clock, TRUE)  # the block sees its clock after the edge
            patch, _ = self._effects(lambda: self.run(body))
            _assume(variable, clock, None)
        late = [entry for entry in patch.items() if entry[0].pending_for]
        values = self._settle(late, _by_net(entry for entry in patch.items() if not entry[0].pending_for))
        done: set[int] = set()
        for holder, written in patch.items():
            variable = holder.pending_for or holder
            words = [variable.nets[offset : offset + len(bits)] for offset, bits in written]
            for word in words if variable.is_memory else [list(chain(*words))]:
                for net in word:
                    if net not in done:
                        earlier = self.drivers.get(net)
                        if (
                            earlier
                            and earlier.clock
                            and not earlier.forced
                            and holder.pending_for
                            and variable.is_memory
                        ):
                            self.shared_clocks.add((self.drivers.pop(net).clock or clock, clock, design.program_line))
                        forcing = [(when, to[net]) for when, to in forced if net in to]
                        self._drive(net, Driver(values[net], design.program_line, clock, forcing, word))
                done.update(word)
            if holder.pending_for and variable.is_memory:  # another write port starts from this one's result
                for offset, bits in written:
                    holder.bits[offset : offset + len(bits)] = bits

    def _second_clock(self) -> RelucError:
        return self.design.error("a second clock: all but one edge of this block must be a reset that it tests", "@")

    def _forced(
        self, edges: Sequence[int], resets: dict[int, Variable], body: Node
    ) -> tuple[int, list[tuple[int, dict[int, int]]]]:
        """The clock; and for each asynchronous reset, by priority, when it decides and the values that it gives."""
        forced, waiting, others_idle = [], list(dict.fromkeys(edges)), TRUE
        while len(waiting) > 1:
            for edge in filter(resets.__contains__, waiting):
                _assume(resets[edge], edge, TRUE)
                start = len(self.design.ops)
                patch, _ = self._effects(lambda: self.run(body))
                values, own = {}, set()
                for holder, written in sorted(patch.items(), key=lambda entry: bool(entry[0].pending_for)):
                    nets = (holder.pending_for or holder).nets
                    for offset, bits in written:
                        for at, bit in enumerate(bits, offset):
                            own |= {nets[at], holder.bits[at]}
                            if bit not in (nets[at], holder.bits[at]):
                                values[nets[at]] = bit
                # What still depends on another edge is guarded by a reset of higher priority, which must come first.
                under = self._read_by(values.values(), start)
                if under.isdisjoint(other & ~1 for other in waiting):
                    break
                _assume(resets[edge], edge, None)
            else:
                raise self._second_clock()
            if not (_is_one_conditional(body) and own.isdisjoint(under)):
                cause = "this is assigned on the edge of the reset too, which makes that a second clock"
                values = {
                    net: bit if self.is_constant_or_x([bit]) else self.fault(cause) for net, bit in values.items()
                }
            forced.append((self.design.and_(edge, others_idle), values))
            others_idle = self.design.and_(others_idle, edge ^ 1)
            _assume(resets[edge], edge, TRUE ^ 1)
            waiting.remove(edge)
        for edge, variable in resets.items():
            _assume(variable, edge, None)
        return waiting[0], forced


def _assume(variable: Variable, literal: int, value: int | None) -> None:
    """Make a literal on one of the variable's nets read as a constant; or with None, as itself again."""
    net = literal & ~1
    variable.bits[variable.nets.index(net)] = net if value is None else value ^ (literal & 1)


def _is_one_conditional(body: Node) -> bool:
    while type(body) is ast.BlockStatement:
        body = body.body
    steps = body.list if type(body) is ast.StatementList else [body]
    return [type(step) for step in steps if type(step) is not ast.VariableDeclStatement] == [ast.ConditionalStatement]


def _by_net(entries: Iterable[tuple[Variable, list[tuple[int, list[int]]]]]) -> dict[int, int]:
    values: dict[int, int] = {}
    for variable, written in entries:
        for offset, bits in written:
            values.update(zip(variable.nets[offset : offset + len(bits)], bits, strict=True))
    return values
