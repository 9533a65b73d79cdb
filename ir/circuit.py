"""The Circuit: gates and word-level cells in flat arrays.

Node 0 is the constant 0, nodes 1..n are the inputs in label order, and every node comes after those it reads.
A *literal* is 2·node, plus 1 if it is negated; so FALSE is 0 and TRUE is 1, and NOT, OR and NAND need no node
of their own. Node i has the operation `ops[i]` on the literals `operands[starts[i]:starts[i + 1]]`.

A CELL node has no value. Its operands are its words laid end to end, each with the lowest bit first, and its
result is the `width` BIT nodes directly after it, lowest first, each with the CELL's literal as sole operand.
Flip-flops are in the interface: a circuit is one clock step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.interface import Interface

CONSTANT: Final = 0
INPUT: Final = 1
AND: Final = 2  # of two or more literals
XOR: Final = 3  # of two or more literals
MUX: Final = 4  # (select, if 1, if 0)
CELL: Final = 5
BIT: Final = 6

MAX_NODES: Final = 50_000_000


class CellKind(Enum):
    """Words are unsigned: a reader extends signs by repeating the top literal. Results wrap at the cell's width."""

    SUM = "sum"  # of any number of words; subtract by adding the complement and a word TRUE
    PRODUCT = "product"  # (a, b)
    DIVIDE = "divide"  # (a, b) of one width w: w bits of quotient, then w of remainder; all ones and a where b = 0
    LESS = "less"  # (a, b) of one width: the bit a < b
    EQUAL = "equal"  # (a, b) of one width
    SHIFT = "shift"  # (data, amount, fill): bit i is data[i + amount], or the one bit `fill` past the end
    SELECT = "select"  # (index, choice 0, choice 1, ...): 0 past the last choice
    TABLE = "table"  # (index): bit i is table[i, index]
    # Integer ports. These two stand only at the edge of a circuit whose interface has columns.
    UNPACK = "unpack"  # (number): the two's complement digits of an integer input
    PACK = "pack"  # (low bits, sign bit or nothing): it has no BIT nodes, and is itself an output that holds the number


@dataclass(frozen=True, eq=False)
class Cell:
    kind: CellKind
    word_widths: tuple[int, ...]
    width: int
    table: Array | None = None  # uint8 [width, 2^index bits]
    origin: int = -1  # in a draft: its place among the cells of the source, which lets a proof pair the two

    def words(self, operands: Sequence[int]) -> list[list[int]]:
        bits = iter(operands)
        return [[next(bits) for _ in range(width)] for width in self.word_widths]


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    interface: Interface
    ops: Array  # uint8 [nodes]
    starts: Array  # int64 [nodes + 1]
    operands: Array  # int32 literals
    outputs: Array  # int32 literals, one for each label
    lines: Array  # int32 [nodes]: the line of the source, or 0
    cells: Mapping[int, Cell] = field(default_factory=dict)  # by CELL node
    dont_cares: Array | None = None  # int32 literals, one for each output: 1 where either value is right
    net_names: Sequence[str] = ()
    net_literals: Array = field(default_factory=lambda: np.zeros(0, np.int32))  # one for each name
    reader: str | None = None  # which reader made it, for the report

    def __repr__(self) -> str:
        sizes = f"{self.input_count:,} inputs, {len(self.outputs):,} outputs, {self.gates:,} gates"
        return f"<circuit {self.interface.name}: {sizes}>"

    @property
    def nodes(self) -> int:
        return len(self.ops)

    @property
    def input_count(self) -> int:
        return len(self.interface.inputs)

    @property
    def gates(self) -> int:
        """Gates and cells. NOT and buffers are free."""
        return int(np.count_nonzero((self.ops >= AND) & (self.ops <= CELL)))

    def rebuilt(
        self, image: Array, ops: Array, starts: Array, operands: Array, lines: Array, cells: Mapping[int, Cell]
    ) -> Circuit:
        """The same ports and nets on new nodes. `image[i]` is the new literal of node i, or -1 if it is gone."""
        nets = moved(self.net_literals, image)
        kept = nets >= 0
        return replace(
            self,
            ops=ops,
            starts=starts,
            operands=operands,
            lines=lines,
            cells=cells,
            outputs=moved(self.outputs, image),
            dont_cares=None if self.dont_cares is None else moved(self.dont_cares, image),
            net_names=self.net_names if kept.all() else [self.net_names[i] for i in np.flatnonzero(kept).tolist()],
            net_literals=nets[kept],
        )

    def reordered(self, order: Array, alias: Array | None = None) -> Circuit:
        """The nodes listed in `order`, renumbered. With `alias`, node i first stands for the literal `alias[i]`."""
        image = np.full(self.nodes, -1, np.int32)
        image[order] = np.arange(0, 2 * len(order), 2, dtype=np.int32)
        if alias is not None:
            image = moved(alias, image)
        starts, picked = gather_spans(self.starts, order)
        operands = moved(self.operands[picked], image)
        cell_nodes = np.flatnonzero(self.ops[order] == CELL)
        cells = {new: self.cells[old] for new, old in zip(cell_nodes.tolist(), order[cell_nodes].tolist(), strict=True)}
        return self.rebuilt(image, self.ops[order], starts, operands, self.lines[order], cells)


def moved(literals: Array, image: Array) -> Array:
    """The literals once node i has become the literal `image[i]`."""
    return (image[literals >> 1] ^ (literals & 1)).astype(np.int32)


def bits_after_cells(circuit: Circuit, order: Array) -> Array:
    """The order with each cell's BIT nodes moved up to directly after it."""
    place = np.zeros(circuit.nodes, np.int64)
    place[order] = np.arange(len(order))
    bits = np.flatnonzero(circuit.ops == BIT)
    place[bits] = place[circuit.operands[circuit.starts[bits]] >> 1]
    return order[np.lexsort((order, place[order]))]


def starts_of(lengths: Array) -> Array:
    """The boundaries of consecutive spans with these lengths."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def gather_spans(starts: Array, rows: Array) -> tuple[Array, Array]:
    """For some rows of a ragged array: their new boundaries, and the old position of each of their entries."""
    lengths = starts[rows + 1] - starts[rows]
    new_starts = starts_of(lengths)
    return new_starts, np.repeat(starts[rows] - new_starts[:-1], lengths) + np.arange(new_starts[-1])
