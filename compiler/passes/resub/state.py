"""What the resubstitution kernels share: a table of variables, their readers, and the window being worked on."""

from typing import Any, Final

import numpy as np

from reluc.ir.accessors import header, term
from reluc.ir.arrays import Array
from reluc.ir.draft import NO_RECORD
from reluc.ir.jit import subkernel
from reluc.ir.prices import LONGEST_FORM
from reluc.ir.span import span_type

MOST_LEAVES: Final = 11  # each more doubles the time of a visit
ROWS: Final = 1 << MOST_LEAVES
MOST_TERMS: Final = 16  # of an equation that a window evaluates
MOST_DIVISORS: Final = 56
LARGEST_VALUE: Final = 127  # windows compute in bytes

# A window keeps the truth table of each of its variables in a slot. The leaves come first, then these.
ONE: Final = MOST_LEAVES  # the constant, whose weight in a form is the bias
NEW: Final = ONE + 1  # two neurons on trial
TRIAL: Final = NEW + 2  # the form on trial, or a cube being tested
INNER: Final = TRIAL + 1  # the target's cone from the bottom up, then its neighbours
SLOTS: Final = 128

PRODUCTS: Final = MOST_DIVISORS * MOST_DIVISORS // 2
BUCKETS: Final = 1 << 12

VARIABLE = np.dtype(
    [
        ("record", "i8"),
        ("mark", "i8"),  # the last window that it was in
        ("uses", "i4"),  # by live equations and outputs
        ("first_reader", "i4"),  # heads a list of READER entries; 0 ends it
        ("level", "i4"),  # at least the neurons on any path to it
        ("slot", "i2"),
        ("magnitude", "i2"),  # of its range, up to the first that is too large for a window
        ("length", "i1"),  # about the terms of its flattened form
        ("is_bit", "?"),
        ("is_small", "?"),  # a window can evaluate its equation
    ],
    align=True,
)
READER = np.dtype([("record", "i8"), ("variable", "i4"), ("next", "i4")], align=True)

SPAN = span_type(MOST_DIVISORS + 2, ROWS // 64)

WINDOW = np.dtype(
    [
        # The job.
        ("neuron_price", "i8"),
        ("fan_in", "i8"),
        ("largest_total", "i8"),
        ("level_price", "i8"),  # of deepening the target, which may deepen the whole network
        ("most_leaves", "i8"),
        ("most_divisors", "i8"),
        ("sharing", "i8"),  # what it is worth to read values that others read too
        ("slack", "i8"),  # how much a move may lose, in wires
        ("random", "u8"),
        ("log_size", "i8"),
        ("variable_count", "i8"),
        ("reader_count", "i8"),
        ("neurons", "i8"),
        # The window.
        ("mark", "i8"),
        ("leaves", "i8"),
        ("words", "i8"),
        ("target", "i8"),  # a slot
        ("slots", "i8"),
        ("variables", "i8", SLOTS),
        ("values", "i1", (SLOTS, ROWS)),
        ("bits", "u8", (SLOTS, ROWS // 64)),
        ("care", "u8", ROWS // 64),  # the rows in which no variable leaves its range
        ("is_witness", "i8", SLOTS),
        ("reads", "i8", 2 * SLOTS),
        ("stack", "i8", (SLOTS, 2)),
        # What a move would free, and what it may read.
        ("lost_uses", "i8", SLOTS),
        ("freed_neurons", "i8"),
        ("freed_cost", "i8"),
        ("old_reads", "i8"),  # a hash, to recognise a move that changes nothing
        ("divisor_count", "i8"),
        ("divisors", "i8", SLOTS),
        # The search.
        ("vector", "i8", ROWS),
        ("sums", "u4", (ROWS // 8, 256)),
        ("product_count", "i8"),
        ("products", "i8", (PRODUCTS, 4)),  # two literals of slots, the signature, and the next in its bucket
        ("buckets", "i2", BUCKETS),
        ("literals", "i8", 2 * SLOTS),
        # The move: two neurons and the target's form, as weights on slots.
        ("new_neurons", "i8"),
        ("forms", "i8", (3, SLOTS)),
        ("factors", "i8", 2),
        ("highs", "i8", 3),
    ],
    align=True,
)


@subkernel
def draw(window: Any, bound: int) -> int:
    """A seeded random number below `bound`."""
    window.random = window.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64(window.random >> np.uint64(33))) * bound >> 31


@subkernel
def refresh(log: Array, variables: Array, variable: int) -> None:
    """Derive a variable's entry from its equation and the entries of those it reads."""
    entry = variables[variable]
    equation = header(log, entry.record)
    level = length = 0
    total = abs(float(equation.bias))
    for index in range(equation.terms):
        source, weight = term(log, entry.record, index)
        level = max(level, variables[source].level)
        length += variables[source].length
        total += abs(float(weight)) * variables[source].magnitude
    entry.level = level + equation.relu
    entry.length = 1 if equation.relu else min(length, LONGEST_FORM)
    entry.magnitude = min(max(equation.high, -equation.low, 1), LARGEST_VALUE + 1)
    entry.is_bit = equation.low >= 0 and equation.high <= 1
    entry.is_small = max(total, entry.magnitude) <= LARGEST_VALUE and equation.terms <= MOST_TERMS


@subkernel
def link(window: Any, log: Array, variables: Array, readers: Array, variable: int) -> None:
    """Count a variable's equation as a reader of its terms."""
    record = variables[variable].record
    window.neurons += header(log, record).relu
    for index in range(header(log, record).terms):
        source, _ = term(log, record, index)
        read, reader = variables[source], readers[window.reader_count]
        reader.record, reader.variable, reader.next = record, variable, read.first_reader
        read.first_reader = window.reader_count
        read.uses += 1
        window.reader_count += 1


@subkernel
def unlink(window: Any, log: Array, variables: Array, record: int, stack: Array) -> None:
    """Drop an equation, and all that only it kept alive. Stale entries leave the reader lists when next met."""
    stack[0], top = record, 1
    while top:
        top -= 1
        record = stack[top]
        window.neurons -= header(log, record).relu
        for index in range(header(log, record).terms):
            source, _ = term(log, record, index)
            read = variables[source]
            read.uses -= 1
            if not read.uses and read.record != NO_RECORD:
                stack[top] = read.record
                top += 1


@subkernel
def neuron_cost(window: Any, length: int) -> int:
    """In wires, with the partial sums that the limit on fan-in would need."""
    return (window.neuron_price + 1) * (1 + max(length - 2, 0) // (window.fan_in - 1)) + length


@subkernel
def form_cost(window: Any, length: int, uses: int) -> int:
    """Of a linear form: its extra wires in each reader, or a neuron of its own."""
    own_neuron = neuron_cost(window, length)
    return own_neuron if length > window.fan_in else min(own_neuron, (length - 1) * (uses + 1))
