"""The kernel of the fast evaluator, which runs a tile of 256 vectors through every row.

The tile lives in one array of bytes. A value takes 1, 2, 4 or 8 *slots* of 256 bytes, as it has 1, 2, 4 or 8 bytes
for each vector. Its *place* is 4 × its first slot + its *size*, the logarithm of that number of bytes.

Sums are unsigned: each starts from its bias plus a *floor* that outweighs all its negative terms. They are written
as LLVM vectors, because the loop vectoriser neither keeps a sum in registers across terms nor compiles quickly.
"""

from typing import Any, Final

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from reluc.ir.arrays import Array
from reluc.ir.jit import kernel

TILE: Final = 256
SQUARE: Final = 16  # inputs are transposed in squares of this side

# The columns of a program, which has a line for each row.
END: Final = 0  # of its terms
SUM_SIZE: Final = 1
START: Final = 2  # bias + floor
CLAMP: Final = 3  # the floor for a neuron, and 0 for a readout
FLOOR: Final = 4
BOUND: Final = 5
PLACE: Final = 6
COLUMNS: Final = 7

intrinsic: Any = extending.intrinsic  # callers omit the first argument, which its own type does not say
_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


class _Vectors:
    """Emits vector code on the bytes of a tile."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def pointer(self, base: Any, offset: Any, kind: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(base, [offset]), kind.as_pointer())

    def lanes_at(self, tile: Any, place: Any, part: Any, size: int, lanes: int) -> Any:
        """Where this part of a value lies, given that it has this size."""
        builder = self.builder
        offset = builder.add(
            builder.mul(builder.lshr(place, _I64(2)), _I64(TILE)), builder.mul(part, _I64(lanes << size))
        )
        return self.pointer(tile, offset, ir.VectorType(ir.IntType(8 << size), lanes))

    def shuffled(self, first: Any, second: Any, order: Any) -> Any:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(order)), list(order)))

    def repeated(self, number: Any, kind: Any) -> Any:
        one = self.builder.insert_element(kind(None), self.builder.trunc(number, kind.element), _I32(0))
        return self.shuffled(one, one, [0] * kind.count)

    def larger(self, first: Any, second: Any) -> Any:
        kind = first.type
        name = f"llvm.umax.v{kind.count}i{kind.element.width}"
        function = cgutils.get_or_insert_function(self.builder.module, ir.FunctionType(kind, [kind, kind]), name)
        return self.builder.call(function, [first, second])

    def any_above(self, vector: Any, bound: Any) -> Any:
        for _ in range(3):
            half = vector.type.count // 2
            vector = self.larger(*(self.shuffled(vector, vector, range(at, at + half)) for at in (0, half)))
        above = self.builder.icmp_unsigned(">", vector, self.repeated(bound, vector.type))
        flags = self.builder.bitcast(above, ir.IntType(vector.type.count))
        return self.builder.icmp_unsigned("!=", flags, flags.type(0))

    def each_size(self, size: Any, largest: int) -> Any:
        """Branch on a size, and yield each possible one while its branch is being written."""
        builder = self.builder
        branches = [builder.append_basic_block() for _ in range(largest + 1)]
        after = builder.append_basic_block()
        switch = builder.switch(size, branches[0])
        for case, branch in enumerate(branches):
            switch.add_case(_I64(case), branch)
            builder.position_at_end(branch)
            yield case
            builder.branch(after)
        builder.position_at_end(after)


def _data(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> list[Any]:
    """The pointers of the first few arguments, which are arrays."""
    pairs = zip(signature.args[:count], arguments, strict=False)
    return [context.make_array(kind)(context, builder, array).data for kind, array in pairs]


def _emit_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    tile, program, places, weights = _data(context, builder, signature, arguments, 4)
    row, first = arguments[4:]
    vectors, line = _Vectors(builder), builder.gep(program, [builder.mul(row, _I64(COLUMNS))])
    end, sum_size, start, clamp, floor, bound, target = (
        builder.load(builder.gep(line, [_I64(c)])) for c in range(COLUMNS)
    )
    exceeded = cgutils.alloca_once_value(builder, cgutils.false_bit)
    for size in vectors.each_size(sum_size, 3):
        # Wider sums take the tile in several parts, so that a part always fills 256 bytes of registers.
        lanes = TILE >> size
        kind = ir.VectorType(ir.IntType(8 << size), lanes)
        # Processors multiply pairs of bytes but not bytes. The finished sums fit a byte, so all carries cancel.
        working = kind if size else ir.VectorType(_I16, lanes // 2)
        total = cgutils.alloca_once(builder, working)
        with cgutils.for_range(builder, _I64(1 << size)) as part:
            builder.store(builder.bitcast(vectors.repeated(start, kind), working), total)
            with cgutils.for_range(builder, end, start=first) as term:
                place = builder.zext(builder.load(builder.gep(places, [term.index])), _I64)
                weight = vectors.repeated(builder.load(builder.gep(weights, [term.index])), working)
                for stored in vectors.each_size(builder.and_(place, _I64(3)), size):
                    value = builder.load(vectors.lanes_at(tile, place, part.index, stored, lanes), align=1)
                    value = builder.bitcast(builder.zext(value, kind), working)
                    builder.store(builder.add(builder.load(total), builder.mul(value, weight)), total)
            value = vectors.larger(builder.bitcast(builder.load(total), kind), vectors.repeated(clamp, kind))
            value = builder.sub(value, vectors.repeated(floor, kind))
            builder.store(builder.or_(builder.load(exceeded), vectors.any_above(value, bound)), exceeded)
            for stored in vectors.each_size(builder.and_(target, _I64(3)), size):
                pointer = vectors.lanes_at(tile, target, part.index, stored, lanes)
                builder.store(builder.trunc(value, ir.VectorType(ir.IntType(8 << stored), lanes)), pointer, align=1)
    return builder.load(exceeded)


@intrinsic
def _run_row(_context: Any, tile: Any, program: Any, places: Any, weights: Any, row: Any, first_term: Any) -> Any:
    """Compute one row for the whole tile, and return whether it passed its bound."""
    return types.boolean(tile, program, places, weights, types.int64, types.int64), _emit_row


def _emit_square(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    tile, bits = _data(context, builder, signature, arguments, 2)
    target, source, stride = arguments[2:]
    vectors, kind, half = _Vectors(builder), ir.VectorType(_I8, SQUARE), SQUARE // 2
    offsets = (builder.add(source, builder.mul(stride, _I64(line))) for line in range(SQUARE))
    lines = [builder.load(vectors.pointer(bits, offset, kind), align=1) for offset in offsets]
    weaves = [[first + lane // 2 + lane % 2 * SQUARE for lane in range(SQUARE)] for first in (0, half)]
    for _ in range(4):  # four perfect shuffles make a transpose
        lines = [vectors.shuffled(lines[at], lines[at + half], weave) for at in range(half) for weave in weaves]
    for index, line in enumerate(lines):
        builder.store(line, vectors.pointer(tile, builder.add(target, _I64(index * TILE)), kind), align=1)


@intrinsic
def _transpose_square(_context: Any, tile: Any, bits: Any, target: Any, source: Any, stride: Any) -> Any:
    return types.void(tile, bits, types.int64, types.int64, types.int64), _emit_square


def _emit_copy(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    pointers = _data(context, builder, signature, arguments, 2)
    vectors, kind = _Vectors(builder), ir.VectorType(_I8, TILE)
    target, source = (vectors.pointer(*pair, kind) for pair in zip(pointers, arguments[2:], strict=True))
    builder.store(builder.load(source, align=1), target, align=1)


@intrinsic
def _copy_slot(_context: Any, outputs: Any, tile: Any, target: Any, source: Any) -> Any:
    return types.void(outputs, tile, types.int64, types.int64), _emit_copy


@kernel
def run_tiles(
    program: Array,
    places: Array,
    weights: Array,
    tile: Array,
    bits: Array,
    inputs: int,
    outputs: Array,
    first: int,
    last: int,
) -> int:
    """Run the tiles first:last, and return a row that passed its bound, or -1.

    `bits` is [vectors of these tiles, inputs], flat, with SQUARE spare bytes. Input i goes to slot i.
    `outputs` is bytes [readouts, all tiles, bytes of one readout in a tile].
    """
    readouts, tiles, length = outputs.shape
    neurons = len(program) - readouts
    for index in range(first, last):
        for column in range(0, inputs, SQUARE):
            for lane in range(0, TILE, SQUARE):
                _transpose_square(
                    tile, bits, column * TILE + lane, ((index - first) * TILE + lane) * inputs + column, inputs
                )
        term = 0
        for row in range(len(program)):
            if _run_row(tile, program, places, weights, row, term):
                return row
            term = program[row, END]
            if row >= neurons:
                for at in range(0, length, TILE):
                    target = ((row - neurons) * tiles + index) * length + at
                    _copy_slot(outputs, tile, target, (program[row, PLACE] >> 2) * TILE + at)
    return -1
