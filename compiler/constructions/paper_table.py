"""Theorem 1 of He and Papakonstantinou as published: any function in O(2^(n/2)) neurons of fan-in 2."""

from collections.abc import Sequence

from reluc.constructions.digits import horner, to_words
from reluc.constructions.paper_gates import and_, at_least, equal, select
from reluc.ir.affine import Affine, Sink, constant
from reluc.ir.arrays import Array


def paper_table_neurons(inputs: int) -> int:
    """For one output."""
    return 13 * 2 ** (inputs // 2) + 26 * 2 ** (inputs - inputs // 2) + max(inputs - 2, 0)


def paper_table(table: Array, sink: Sink, bits: Sequence[Affine]) -> list[Affine]:
    return [_one_output(entries, sink, bits) for entries in table]


def _one_output(entries: Array, sink: Sink, bits: Sequence[Affine]) -> Affine:
    column_bits = len(bits) - len(bits) // 2
    columns = 1 << column_bits
    bound = 1 << columns
    row, column = horner(sink, bits[column_bits:]), horner(sink, bits[:column_bits])

    # Algorithm 2 fetches the row. Its first entry is the lowest digit, where the paper prints it as the highest.
    word = constant(0)
    for index, candidate in enumerate(to_words(entries.reshape(-1, columns)[:, ::-1])):
        chosen = select(sink, equal(sink, row, index), constant(candidate), constant(0), bound)
        word = sink.relu((word + chosen).within(0, bound - 1))

    # Algorithm 1 peels the digits off from the top, and keeps the one in the wanted column.
    result = constant(0)
    for index in reversed(range(columns)):
        digit = at_least(sink, word, 1 << index)
        result = sink.relu((result + and_(sink, [digit, equal(sink, column, index)])).within(0, 1))
        word = select(sink, digit, word - (1 << index), word, bound)
    return result
