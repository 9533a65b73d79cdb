"""Building a family's member as a Circuit, where operations on words stay whole for the passes."""

from collections.abc import Sequence

import numpy as np

from reluc.ir.circuit import CellKind
from reluc.ir.logic import FALSE, Word, select
from reluc.ir.node_builder import NodeBuilder


class CellBuilder(NodeBuilder):
    """The `Builder` of `reluc.backends.generator.neuron_logic`, on cells."""

    def __init__(self, name: str, names_nets: bool) -> None:
        super().__init__(name)
        self._names_nets = names_nets

    def name_net(self, label: str, literal: int) -> None:
        if self._names_nets:
            self.nets[label] = literal

    def name_bus(self, name: str, bits: Word) -> None:
        for index, bit in enumerate(bits if self._names_nets else ()):
            self.name_net(f"{name}[{index}]", bit)

    def input_buses(self) -> list[list[int]]:
        return [[self._inputs[at][1] for at in bus] for bus in self._input_buses.values()]

    def add(self, words: Sequence[Word], width: int) -> list[int]:
        return self.cell(CellKind.SUM, words, width)

    def multiply(self, a: Word, b: Word, width: int) -> list[int]:
        return self.cell(CellKind.PRODUCT, [a, b], width)

    def less(self, a: Word, b: Word) -> int:
        return self.cell(CellKind.LESS, [a, b], 1)[0]

    def equal(self, a: Word, b: Word) -> int:
        return self.cell(CellKind.EQUAL, [a, b], 1)[0]

    def at_least(self, bits: Word, least: int) -> int:
        if least > len(bits):
            return FALSE
        count = self.add([[bit] for bit in bits], len(bits).bit_length())
        return self.less(count, [least >> place & 1 for place in range(len(count))]) ^ 1

    def choose(self, index: Word, choices: Word) -> int:
        return self.cell(CellKind.SELECT, [index, *([choice] for choice in choices)], 1)[0] if index else choices[0]

    def look_up(self, index: Word, table: Sequence[int]) -> int:
        if len(index) <= 3:  # as good as gates, and a cell is far dearer to keep
            return select(self, index, [[entry] for entry in table], 1)[0]
        return self.table(index, np.array([table]))[0]
