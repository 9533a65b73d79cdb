"""The resolver that all readers share: nets that may be read before they are driven."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from reluc.grammar.ordering import NET, UNDRIVEN, dependency_order, resolve_nets
from reluc.grammar.source import Source
from reluc.ir.arrays import Array
from reluc.ir.cells import cell_gates
from reluc.ir.circuit import CELL, INPUT, MAX_NODES, Circuit, bits_after_cells
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.node_builder import NodeBuilder

_HOPS_SHOWN = 40
_NAMES_COMPARED = 2000  # for a near miss, which is slow to find


class Netlist(NodeBuilder):
    """A builder whose gates come in any order. Keep `source` and `line` at the statement being built.

    >>> netlist = Netlist("inverter", Source("inverter.txt", b""))
    >>> netlist.output("y", netlist.net("y"))
    >>> netlist.drive(netlist.net("y"), netlist.net("a") ^ 1)
    >>> netlist.drive(netlist.net("a"), netlist.input("a"))
    >>> circuit = netlist.finish()

    A net is a literal like any other. Nothing folds through it, so finished gates may have constant operands.
    """

    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name)
        self.hints: dict[str, str] = {}  # by name, why a net may lack a driver
        self._source = source
        self._source_changes = [(0, source)]  # each with the first node made in it
        self._driver_sources: dict[int, Source] = {}  # of nets driven after the first change

    @property
    def source(self) -> Source:
        return self._source

    @source.setter
    def source(self, source: Source) -> None:
        if source is not self._source:
            self._source = source
            self._source_changes.append((len(self.ops), source))

    def net(self, name: str) -> int:
        """The net of this name, made on first mention."""
        literal = self.nets.get(name)
        if literal is None:
            literal = self.nets[name] = self.node(NET, (UNDRIVEN,))
        return literal

    def new_nets(self, names: Sequence[str] | int) -> list[int]:
        """Fresh nets in bulk: one for each name, or this many without names."""
        count = names if isinstance(names, int) else len(names)
        first, end = len(self.ops), len(self.operands)
        if first + count > MAX_NODES:
            raise self.error(f"the circuit has more than {MAX_NODES:,} gates and nets, which is the limit")
        self.ops.extend([NET] * count)
        self.operands.extend([UNDRIVEN] * count)
        self.starts.extend(range(end + 1, end + 1 + count))
        self.lines.extend([self.line] * count)
        literals = list(range(2 * first, 2 * (first + count), 2))
        if not isinstance(names, int):
            self.nets.update(zip(names, literals, strict=True))
        return literals

    def is_driven(self, net: int) -> bool:
        return self.operands[self.starts[net >> 1]] != UNDRIVEN

    def origin(self, literal: int) -> int:
        """Follow nets back to the gate, input or undriven net that they stand for. On a loop, stop anywhere."""
        seen = set()
        while self.ops[literal >> 1] == NET and self.is_driven(literal) and literal not in seen:
            seen.add(literal)
            literal = self.operands[self.starts[literal >> 1]] ^ (literal & 1)
        return literal

    def drive(self, net: int, value: int) -> None:
        """Give a net its one driver."""
        node = net >> 1
        slot = self.starts[node]
        if self.operands[slot] != UNDRIVEN:
            name = self._names().get(node, "")
            cause = f"{_called(name)} has two drivers: this one, and that at {self._place(node)}"
            raise self.error(cause, name)
        self.operands[slot] = value
        self.lines[node] = self.line
        if len(self._source_changes) > 1:
            self._driver_sources[node] = self._source

    def define(self, name: str, value: int) -> None:
        """Drive the net of this name, in one step if nothing has read it yet."""
        if name in self.nets:
            self.drive(self.nets[name], value)
        else:
            self.nets[name] = self.node(NET, (value,))

    def error(self, cause: str, word: str = "") -> RelucError:
        """An error at the present line, with the caret under `word`."""
        return self._source.error(cause, self.line, word=word)

    def finish(self) -> Circuit:
        """Order the gates. Dead ones stay, and read 0 from any net without a driver."""
        while True:
            circuit, first = self.unordered()
            order, suspects = dependency_order(circuit)
            if suspects.any():
                if self._expand_cells(circuit, suspects):
                    continue
                raise self._loop_error(suspects)
            alias, undriven = resolve_nets(circuit, order)
            results = circuit.outputs
            if circuit.dont_cares is not None:
                results = np.concatenate([results, circuit.dont_cares])
            reached = np.flatnonzero(undriven[results >> 1])
            if len(reached) == 0:
                break
            if not self._expand_cells(circuit, undriven > 0):
                output = circuit.interface.outputs[reached[0] % len(circuit.outputs)]
                raise self._undriven_error(circuit, int(undriven[results[reached[0]] >> 1]), output)
        order = order[(circuit.ops[order] > INPUT) & (circuit.ops[order] != NET)]
        if circuit.cells:
            order = bits_after_cells(circuit, order)
        if not (defined := undriven[circuit.net_literals >> 1] == 0).all():
            names = list(compress(circuit.net_names, defined.tolist()))
            circuit = replace(circuit, net_names=names, net_literals=circuit.net_literals[defined])
        return circuit.reordered(np.concatenate([first, order]), alias)

    def _expand_cells(self, circuit: Circuit, suspects: Array) -> bool:
        """Turn these cells into gates, if there are any: a fault among words may be none among their bits."""
        cells = np.flatnonzero(suspects & (circuit.ops == CELL)).tolist()
        for node in cells:
            self.source, self.line = self._source_of(node), self.lines[node]
            bits = cell_gates(self, self.cells.pop(node), self.operands[self.starts[node] : self.starts[node + 1]])
            self.ops[node] = NET  # which nothing reads, so it drops out
            for bit_node, bit in enumerate(bits, node + 1):
                self.ops[bit_node] = NET
                self.operands[self.starts[bit_node]] = bit
        return bool(cells)

    def _names(self) -> dict[int, str]:
        return {literal >> 1: name for name, literal in self.nets.items() if self.ops[literal >> 1] == NET}

    def _source_of(self, node: int) -> Source:
        change = bisect_right(self._source_changes, node, key=lambda change: change[0]) - 1
        return self._driver_sources.get(node, self._source_changes[change][1])

    def _place(self, node: int) -> str:
        return f"{self._source_of(node).name}:{self.lines[node]}" if self.lines[node] else self._source_of(node).name

    def _loop_error(self, looped: Array) -> RelucError:
        steps: dict[int, int] = {}
        node = int(np.argmax(looped))
        while node not in steps:
            steps[node] = len(steps)
            node = next(x >> 1 for x in self.operands[self.starts[node] : self.starts[node + 1]] if looped[x >> 1])
        loop = list(steps)[steps[node] :]
        names = self._names()
        hops = [node for node in loop if node in names] or loop
        start = hops.index(min(hops, key=self.lines.__getitem__))
        hops = hops[start:] + hops[:start]
        lines = [
            f"{self._place(node)}: {_called(names.get(node))} reads {_called(names.get(read))}"
            for node, read in zip(hops[:_HOPS_SHOWN], [*hops[1:], hops[0]], strict=False)
        ]
        if len(hops) > _HOPS_SHOWN:
            lines.append(f"and {len(hops) - _HOPS_SHOWN:,} more hops")
        cause = "\n    ".join(["combinational loop:", *lines])
        return self._source_of(hops[0]).error(cause, self.lines[hops[0]], word=names.get(hops[0], ""))

    def _undriven_error(self, circuit: Circuit, node: int, output: str) -> RelucError:
        name = self._names().get(node, "")
        if name == output:
            cause = f'output "{name}" is not driven'
        else:
            cause = f'{_called(name)} is not driven, and it reaches the output "{output}"'
            if len(reads := np.flatnonzero(circuit.operands >> 1 == node)):
                node = int(np.searchsorted(circuit.starts, reads[0], side="right")) - 1
        hint = self.hints.get(name) or self._near_miss(circuit, name)
        return self._source_of(node).error(cause + hint, self.lines[node], word=name)

    def _near_miss(self, circuit: Circuit, name: str) -> str:
        """Search a few likely nets: those that nothing reads, then those that share half of the name, then any."""
        read = np.zeros(circuit.nodes, np.bool_)
        read[circuit.operands[circuit.operands != UNDRIVEN] >> 1] = read[circuit.outputs >> 1] = True
        driven = [other for other, net in self.nets.items() if self.ops[net >> 1] != NET or self.is_driven(net)]
        head, tail = name[: len(name) // 2].lower(), name[len(name) // 2 :].lower()
        unread = (other for other in driven if not read[self.nets[other] >> 1])
        alike = (other for other in driven if other.lower().startswith(head) or other.lower().endswith(tail))
        hints = (suggestion(name, islice(names, _NAMES_COMPARED)) for names in (unread, alike, driven))
        return next(filter(None, hints), "")


def _called(name: str | None) -> str:
    return f'net "{name}"' if name else "an unnamed net"
