"""Building a family's member as a Circuit, where operations on words stay whole for the passes."""

from collections.abc import Sequence

import numpy as np

from reluc.ir.circuit import CellKind
from reluc.ir.logic import FALSE, Word, select
from reluc.ir.node_builder import NodeBuilder


class CircuitLogic(NodeBuilder):
    """The `Builder` of `reluc.backends.generator.neuron_logic`, on cells."""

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
