"""Building a Circuit by hand, with every argument checked."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from reprlib import repr as brief
from typing import Any, NoReturn

import numpy as np

from reluc.ir.arguments import checked, require
from reluc.ir.circuit import CELL, MAX_NODES, CellKind, Circuit
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.logic import FALSE, TRUE
from reluc.ir.node_builder import NodeBuilder


class Bit:
    """A wire of a circuit. `~ & | ^ == !=` build gates, on bits and the constants 0 and 1; other operators raise.

    It is no int, since NumPy would then compute with its literal in silence. `int(bit)` gives that literal.
    """

    __slots__ = ("_builder", "_literal")

    def __init__(self, builder: CircuitBuilder, literal: int) -> None:
        self._builder, self._literal = builder, literal

    def __int__(self) -> int:
        return self._literal

    def __repr__(self) -> str:
        return f"<bit {self._literal}>"

    def __hash__(self) -> int:
        return self._literal if self._literal <= TRUE else hash((id(self._builder), self._literal))

    def __bool__(self) -> bool:
        if self._literal > TRUE:
            raise RelucError(
                "a bit has no value while the circuit is built, so `if`, `and`, `or`, `not` and `in` cannot read it; "
                "use & | ~ or the builder's mux"
            )
        return self._literal == TRUE

    def __invert__(self) -> Bit:
        return Bit(self._builder, self._literal ^ 1)

    def __and__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else self._builder.and_(self, _operand(other))

    def __or__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else self._builder.or_(self, _operand(other))

    def __xor__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, np.ndarray) else self._builder.xor(self, _operand(other))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, Bit) and not _is_constant(other):
            return NotImplemented
        # A bit and itself, or its negation, compare without a gate, so that bits can be keys.
        mine, theirs = self._literal, self._builder._literal(other)
        return mine == theirs if mine >> 1 == theirs >> 1 else ~(self ^ other)

    def __ne__(self, other: Any) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else equal ^ True

    def _refuse(self, *_: Any) -> NoReturn:
        raise RelucError(
            "a bit takes the operators ~ & | ^ == != alone; for arithmetic use the builder's cell, or reluc.trace"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __pos__ = __abs__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = _refuse
    __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


type BitLike = Bit | int


def _is_constant(value: Any) -> bool:
    return isinstance(value, Integral | np.bool_) and value in (0, 1)


def _operand(value: Any) -> Any:
    if not isinstance(value, Bit) and not _is_constant(value):
        raise RelucError(f"a bit combines with a bit, 0 or 1, not with {brief(value)}")
    return value


class CircuitBuilder:
    """Gates on bits, where 0 is false, 1 is true and `x ^ 1` is NOT x. Constant operands fold away.

    >>> builder = CircuitBuilder("half_adder")
    >>> a, b = builder.input("a"), builder.input("b")
    >>> builder.output_bus("sum", [a ^ b, a & b])
    >>> circuit = builder.finish()
    """

    @checked
    def __init__(self, name: str = "circuit") -> None:
        self.name = name
        self.line = 0  # the source line given to new gates
        self.nets: dict[str, BitLike] = {}  # inner bits by name, for `keep` and probes
        self._nodes = NodeBuilder()
        self._registers: set[int] = set()

    @checked
    def input(self, label: str) -> Bit:
        return Bit(self, self._nodes.input(label))

    @checked
    def input_bus(self, name: str, width: int | Sequence[int], signed: bool = False) -> list[Bit]:
        """A bus of this width, or with these indices from the least significant bit up."""
        _require_width(width if isinstance(width, int) else len(width))
        return self._bits(self._nodes.input_bus(name, width, signed))

    def output(self, label: str, bit: BitLike, dont_care: BitLike = FALSE) -> None:
        """Either value of the output is right wherever `dont_care` is 1."""
        self._nodes.output(require("label", label, str), self._literal(bit), self._literal(dont_care))

    @checked
    def output_bus(
        self,
        name: str,
        word: Sequence[Any],
        indices: Sequence[int] = (),
        dont_cares: Sequence[Any] = (),
        signed: bool = False,
    ) -> None:
        if not {len(indices), len(dont_cares)} <= {0, len(word)}:
            raise RelucError(f'the bus "{name}" has {len(word):,} bits, and other numbers of indices or dont_cares')
        self._nodes.output_bus(name, self._word(word), indices, self._word(dont_cares), signed)

    @checked
    def register(self, label: str, reset: bool | None = None) -> Bit:
        """The present value of a flip-flop. Give its next one with `clock`."""
        literal = self._nodes.register(label, None if reset is None else int(reset))
        self._registers.add(literal)
        return Bit(self, literal)

    def clock(self, register: BitLike, next_value: BitLike) -> None:
        if self._literal(register) not in self._registers:
            raise RelucError(f"clock takes a bit that `register` returned, not {register!r}")
        self._nodes.clock(self._literal(register), self._literal(next_value))

    def and_(self, *bits: BitLike) -> Bit:
        return Bit(self, self._at_line().and_(*map(self._literal, bits)))

    def or_(self, *bits: BitLike) -> Bit:
        return Bit(self, self._at_line().or_(*map(self._literal, bits)))

    def xor(self, *bits: BitLike) -> Bit:
        return Bit(self, self._at_line().xor(*map(self._literal, bits)))

    def mux(self, select: BitLike, if_one: BitLike, if_zero: BitLike) -> Bit:
        return Bit(self, self._at_line().mux(*map(self._literal, (select, if_one, if_zero))))

    @checked
    def cell(self, kind: CellKind, words: Sequence[Sequence[Any]], width: int, table: Any = None) -> list[Bit]:
        """A word-level cell, which stays whole until a pass lowers it. `CellKind` gives the words of each kind."""
        _require_width(width)
        if (shape := _missed_shape(kind, list(map(len, words)), width)) is not None:
            raise RelucError(f"a {kind.name} cell takes {shape}")
        if kind is CellKind.TABLE:
            table = _table(table, len(words[0]))
            if len(table) != width:
                raise RelucError(f"the table has {len(table):,} rows, and the width is {width:,}")
        elif table is not None:
            raise RelucError(f"a {kind.name} cell takes no table")
        return self._bits(self._at_line().cell(kind, list(map(self._word, words)), width, table))

    @checked
    def table(self, index: Sequence[Any], table: Any) -> list[Bit]:
        """Look up `table[output, index]`, where the first bit is the lowest of the index."""
        return self._bits(self._at_line().table(self._word(index), _table(table, len(index))))

    def finish(self) -> Circuit:
        self._nodes.name = require("name", self.name, str)
        nets = require("nets", self.nets, dict[str, Any])
        self._nodes.nets = {name: self._literal(bit) for name, bit in nets.items()}
        return self._nodes.finish()

    def _at_line(self) -> NodeBuilder:
        self._nodes.line = self.line
        return self._nodes

    def _literal(self, bit: Any) -> int:
        if type(bit) is Bit:
            if bit._builder is not self and bit._literal > TRUE:
                raise RelucError("this bit belongs to another CircuitBuilder")
            return bit._literal
        if not isinstance(bit, Integral | np.bool_):
            raise RelucError(f"expected a bit, 0 or 1, not {brief(bit)}")
        literal, ops = int(bit), self._nodes.ops
        if not 0 <= literal < 2 * len(ops) or ops[literal >> 1] == CELL:
            raise RelucError(f"{brief(literal)} is neither 0, 1 nor a literal that this builder has made")
        return literal

    def _word(self, bits: Iterable[Any]) -> list[int]:
        return list(map(self._literal, bits))

    def _bits(self, literals: Iterable[int]) -> list[Bit]:
        return [Bit(self, literal) for literal in literals]


def _require_width(width: int) -> None:
    if width < 0:
        raise RelucError(f"a width cannot be {width}")
    if width > MAX_NODES:
        raise LimitError(f"a width of {brief(width)} passes {MAX_NODES:,} gates, which is the limit")


def _missed_shape(kind: CellKind, widths: list[int], width: int) -> str | None:
    """What a cell of this kind takes, if these words and this width are not that."""
    pair = len(widths) == 2 and widths[0] == widths[1]
    match kind:
        case CellKind.SUM:
            return None
        case CellKind.PRODUCT:
            return None if len(widths) == 2 else "two words"
        case CellKind.DIVIDE:
            return None if pair and width == 2 * widths[0] else "two words of one width, and twice that width"
        case CellKind.LESS | CellKind.EQUAL:
            return None if pair and width == 1 else "two words of one width, and the width 1"
        case CellKind.SHIFT:
            return None if widths[2:] == [1] else "three words: the data, the amount, and one bit to fill with"
        case CellKind.SELECT:
            return None if widths and set(widths[1:]) <= {width} else "an index, then choices of the cell's width"
        case CellKind.TABLE:
            return None if len(widths) == 1 else "one word, the index"
    return 'nothing from a builder: it is made by ports="integers"'


def _table(table: Any, index_bits: int) -> Any:
    try:
        entries = np.asarray(table)
    except ValueError:
        raise RelucError("the rows of the table differ in length") from None
    if entries.ndim != 2 or entries.shape[1] != 1 << index_bits:
        raise RelucError(f"the table must be an array [outputs, 2^{index_bits}], not {list(entries.shape)}")
    if entries.dtype.kind not in "biuf" or not ((entries == 0) | (entries == 1)).all():
        raise RelucError("each entry of the table must be 0 or 1")
    return (entries != 0).astype(np.uint8)
