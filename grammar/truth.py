"""Truth tables as the IWLS contests write them: a line of 0s and 1s for each output, highest minterm first."""

import numpy as np

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.node_builder import NodeBuilder


def read_truth(source: Source, options: ReadOptions) -> Circuit:
    builder = NodeBuilder(source.stem)
    digits, length = bytearray(), 0
    for line, text in source.statements():
        row = text.encode()
        if stray := row.translate(None, b"01"):
            character = stray.decode()[0]
            column = source.line(line).index(character) + 1
            raise source.error(f"expected only 0 and 1, not {character!r}", line, column)
        if not length:
            length, builder.line = len(row), line
            if length & (length - 1):
                raise source.error(f"the table has {length:,} entries, which is no power of two", line)
        if len(row) != length:
            raise source.error(f"this output has {len(row):,} entries, and the first has {length:,}", line)
        digits += row
    if not length:
        raise source.error("the file holds no table")
    table = np.frombuffer(digits, np.uint8).reshape(-1, length)[:, ::-1] & 1
    inputs = length.bit_length() - 1
    builder.output_bus("y", builder.table(builder.input_bus("x", inputs) if inputs else [], table))
    return builder.finish()
