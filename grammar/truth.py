"""Truth tables: a line for each output, highest minterm first, in binary (the IWLS contests) or hexadecimal (ABC)."""

import numpy as np

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.node_builder import NodeBuilder

_HEXADECIMAL = b"0123456789abcdef"
_VALUES = bytes.maketrans(_HEXADECIMAL, bytes(range(16)))


def read_truth(source: Source, options: ReadOptions) -> Circuit:
    rows = [(line, text.lower().encode()) for line, text in source.statements()]
    if not rows:
        raise source.error("the file holds no table")
    stated = (options.format or "").lower().partition("-")[2]
    hexadecimal = stated == "hex" if stated else any(row.translate(None, b"01") for _, row in rows)
    prefixed = hexadecimal and all(row.startswith(b"0x") for _, row in rows)
    entries_a_digit = 4 if hexadecimal else 1
    digits, length = bytearray(), 0
    for line, row in rows:
        row = row.removeprefix(b"0x") if hexadecimal else row
        if stray := row.translate(None, _HEXADECIMAL if hexadecimal else b"01"):
            character = stray.decode()[0]
            wanted = "binary or hexadecimal digits" if hexadecimal else "only 0 and 1"
            column = source.line(line).lower().index(character) + 1
            raise source.error(f"expected {wanted}, not {character!r}", line, column)
        entries = len(row) * entries_a_digit
        if not length and entries.bit_count() != 1:
            raise source.error(f"the table has {entries:,} entries, which is no power of two", line)
        if entries != (length := length or entries):
            raise source.error(f"this output has {entries:,} entries, and the first has {length:,}", line)
        digits += row
    table = np.frombuffer(digits.translate(_VALUES), np.uint8)[:, None]
    if hexadecimal:
        table = np.unpackbits(table, axis=1)[:, 4:]
    inputs = length.bit_length() - 1
    if not stated and not hexadecimal:
        source.note(
            f"read as binary, with {inputs} inputs; --format truth-hex reads it as hexadecimal, with {inputs + 2}"
        )
    elif not stated and not prefixed:
        source.note(f"read as hexadecimal, with {inputs} inputs, since it has digits other than 0 and 1")
    builder = NodeBuilder(source.stem)
    builder.line = rows[0][0]
    index = builder.input_bus("x", inputs) if inputs else []
    builder.output_bus("y", builder.table(index, table.reshape(-1, length)[:, ::-1]))
    return builder.finish()
