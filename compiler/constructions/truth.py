"""Between circuits and truth tables."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reluc.backends.evaluators.exact import plain_bools
from reluc.ir.arguments import checked
from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import CELL, CellKind, Circuit
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.simulate import every_vector, simulate, unpack

MAX_INPUTS = 26  # of one table
MAX_ENTRIES = 1 << 28  # outputs × 2^inputs, over all tables of a circuit


@checked
def truth_table(values: Any, inputs: int | None = None, outputs: int | None = None, name: str = "table") -> Circuit:
    """A circuit from the bus `x` to the bus `y`, given by all its values.

    `values` is a sequence or array with an entry for each number x, or a function of x. An entry is a number, whose
    binary digits are the outputs, or a sequence of bits. Bit 0 of a number is always the first port. `outputs`
    defaults to the width of the largest entry.

    >>> sbox = truth_table([12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2])
    >>> prime = truth_table(lambda x: x > 1 and all(x % d for d in range(2, x)), inputs=8)
    """
    if inputs is not None and not 0 <= inputs <= MAX_INPUTS:
        raise LimitError(f"a table has 0 to {MAX_INPUTS} inputs, not {inputs}")
    if callable(values):
        if inputs is None:
            raise RelucError("a function needs `inputs`, the number of bits that it takes")
        values = [values(number) for number in range(1 << inputs)]
    entries = _integers(values)
    inputs = max(len(entries) - 1, 0).bit_length() if inputs is None else inputs
    if len(entries) != 1 << inputs:
        raise RelucError(f"a table of {inputs} inputs has {1 << inputs:,} entries, not {len(entries):,}")
    if entries.ndim == 1:
        outputs = max(int(entries.max()).bit_length(), 1) if outputs is None else outputs
    elif outputs not in (None, entries.shape[1]):
        raise RelucError(f"each entry has {entries.shape[1]} bits, not {outputs}")
    width = (outputs or 0) if entries.ndim == 1 else 1
    if not entries.size or width < 1:
        raise RelucError("a table needs an output")
    if entries.size * width > MAX_ENTRIES:
        raise LimitError(f"the table has {entries.size * width:,} bits, and the limit is {MAX_ENTRIES:,}")
    if len(wrong := np.argwhere((entries < 0) | (entries > (1 << width) - 1))):
        raise RelucError(f"entry {wrong[0][0]} holds {entries[tuple(wrong[0])]}, outside 0..{(1 << width) - 1}")
    table = (
        entries.T if entries.ndim == 2 else np.array([(entries >> bit & 1).astype(np.uint8) for bit in range(width)])
    )
    builder = NodeBuilder(name)
    builder.output_bus("y", builder.table(builder.input_bus("x", inputs), table))
    return builder.finish()


def _integers(values: ArrayLike) -> Array:
    try:
        entries = np.asarray(values)
    except ValueError:
        raise RelucError("the entries of a table must all have the same length") from None
    if entries.ndim not in (1, 2):
        raise RelucError(f"a table has the shape [entries] or [entries, bits], not {list(entries.shape)}")
    if entries.dtype.kind in "biu":
        return plain_bools(entries)
    # Floats can be whole, and NumPy turns some lists of long integers into floats or objects.
    entries = np.array(values, object)
    for entry in entries.flat:
        if not isinstance(entry, int | np.integer | np.bool_) and not (isinstance(entry, float) and entry.is_integer()):
            raise RelucError(f"the entries of a table are whole numbers or bits, not {entry!r}")
    return np.asarray(np.frompyfunc(int, 1, 1)(entries))


@dataclass(frozen=True, eq=False)
class OutputTable:
    """One output, over the inputs that it depends on."""

    support: tuple[int, ...]
    entries: Array  # uint8 [2^len(support)]

    def over(self, inputs: Sequence[int]) -> Array:
        """The entries for more inputs, in rising order."""
        shape = [2 if position in self.support else 1 for position in reversed(inputs)]
        return np.broadcast_to(self.entries.reshape(shape), [2] * len(inputs)).ravel()


def positions(mask: int) -> list[int]:
    """The set bits of an integer."""
    return np.flatnonzero(
        np.unpackbits(np.frombuffer(mask.to_bytes(-(-mask.bit_length() // 8), "little"), np.uint8), bitorder="little")
    ).tolist()


def output_tables(circuit: Circuit, size_for: Callable[[int], str]) -> list[OutputTable]:
    """Each output's table, with don't-cares spent on dropping inputs and on repeating entries.

    `size_for` says what a network for so many inputs would take, for the message that refuses it.
    """
    circuit = expand_cells(circuit, keep=[CellKind.TABLE])
    free = np.zeros_like(circuit.outputs) if circuit.dont_cares is None else circuit.dont_cares
    reached = _reached_inputs(circuit)
    supports = [reached[a >> 1] | reached[b >> 1] for a, b in zip(circuit.outputs.tolist(), free.tolist(), strict=True)]
    for label, support in zip(circuit.interface.outputs, supports, strict=True):
        if (count := support.bit_count()) > MAX_INPUTS:
            raise LimitError(
                f'output "{label}" reads {count} inputs, and the limit for a table is {MAX_INPUTS}; '
                f"it would have 2^{count} entries and take {size_for(count)}"
            )
    if (entries := sum(1 << support.bit_count() for support in supports)) > MAX_ENTRIES:
        widest = max(support.bit_count() for support in supports)
        raise LimitError(
            f"the outputs' tables would have {entries:,} entries, and the limit is {MAX_ENTRIES:,}; "
            f"the largest alone would take {size_for(widest)}"
        )
    sharing: dict[int, list[int]] = {}
    for output, support in enumerate(supports):
        sharing.setdefault(support, []).append(output)
    tables: dict[int, OutputTable] = {}
    for support, members in sharing.items():
        inputs = positions(support)
        literals = np.concatenate([circuit.outputs[members], free[members]])
        packed = _simulated(circuit, inputs, literals)
        for position, output in enumerate(members):
            values, unset = unpack(packed[position :: len(members)], 1 << len(inputs)).T
            tables[output] = _reduced(inputs, values, unset if free[output] else None)
    return [tables[output] for output in range(len(supports))]


def _reached_inputs(circuit: Circuit) -> list[int]:
    """For each node, the inputs with a path to it, as the bits of an integer."""
    reached = [0, *(1 << position for position in range(circuit.input_count))]
    starts, reads = circuit.starts.tolist(), (circuit.operands >> 1).tolist()
    for node in range(len(reached), circuit.nodes):
        mask = 0
        for read in reads[starts[node] : starts[node + 1]]:
            mask |= reached[read]
        reached.append(mask)
    return reached


def _simulated(circuit: Circuit, inputs: Sequence[int], literals: Array) -> Array:
    """Some literals on every vector of the inputs that they read. Only their cone is simulated."""
    nodes = np.array(sorted({0, *(position + 1 for position in inputs), *_cone(circuit, literals)}))
    cone = circuit.reordered(nodes)
    return simulate(cone, every_vector(len(inputs)), 2 * np.searchsorted(nodes, literals >> 1) + (literals & 1))


def _cone(circuit: Circuit, literals: Array) -> Iterator[int]:
    waiting = (literals >> 1).tolist()
    seen = set(waiting)
    while waiting:
        yield (node := waiting.pop())
        if circuit.ops[node] == CELL:
            yield from range(node + 1, node + 1 + circuit.cells[node].width)
        reads = set((circuit.operands[circuit.starts[node] : circuit.starts[node + 1]] >> 1).tolist()) - seen
        seen |= reads
        waiting += reads


def _reduced(inputs: Sequence[int], values: Array, unset: Array | None) -> OutputTable:
    support = list(inputs)
    ones = values.astype(bool) if unset is None else values > unset
    zeros = ~ones if unset is None else (values | unset) == 0
    for position in reversed(range(len(inputs))):
        one, zero = ones.reshape(-1, 2, 1 << position), zeros.reshape(-1, 2, 1 << position)
        # A few entries nearly always show that the input matters.
        if not any(
            (one[part, 0] & zero[part, 1] | one[part, 1] & zero[part, 0]).any() for part in (slice(64), slice(None))
        ):
            ones, zeros = (one[:, 0] | one[:, 1]).ravel(), (zero[:, 0] | zero[:, 1]).ravel()
            del support[position]
    if unset is not None:
        # An open entry copies a neighbour, which keeps the differences between cofactors sparse.
        for position in reversed(range(len(support))):
            one, zero = ones.reshape(-1, 2, 1 << position), zeros.reshape(-1, 2, 1 << position)
            still_open = ~(one | zero)
            ones, zeros = (one | still_open & one[:, ::-1]).ravel(), (zero | still_open & zero[:, ::-1]).ravel()
    return OutputTable(tuple(support), ones.view(np.uint8))
