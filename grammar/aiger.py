"""AIGER 1.9 in both encodings, as Biere, Heljanko and Wieringa define it in "AIGER 1.9 And Beyond"."""

import io
import re
from collections.abc import Iterable, Iterator

import numpy as np

from reluc.grammar.netlist import Netlist
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import MAX_PORT_BITS, Source
from reluc.ir.arrays import Array
from reluc.ir.circuit import AND, MAX_NODES, Circuit
from reluc.ir.node_builder import NodeBuilder

_SYMBOL = re.compile(r"([ilobc])(\d{1,18})[ \t]+(.+)")
_LONGEST_DELTA = 5  # bytes

_Row = tuple[int, list[int]]  # a line's number, and the literals on it


def read_aiger(source: Source, options: ReadOptions) -> Circuit:
    """The first word, not the suffix, tells the encoding."""
    return _BinaryFile(source).read() if source.data.startswith(b"aig") else _AsciiFile(source).read()


class _File:
    """What the encodings share: the header, rows of literals, and the symbol table."""

    def __init__(self, source: Source, lines: Iterable[str], magic: str) -> None:
        self.source = source
        self.lines = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
        self.header_line, header = next(self.lines, (1, ""))
        words = header.split()
        if words[:1] != [magic] or not 6 <= len(words) <= 10:
            raise source.error('expected the header "aag M I L O A" or "aig M I L O A"', self.header_line)
        counts = [*source.integers(words[1:], self.header_line), 0, 0, 0, 0]
        self.variables, self.inputs, self.latches, outputs, self.ands, bad, constraints, justice, fairness = counts[:9]
        if justice or fairness:
            cause = "the file has liveness properties (justice or fairness), which no network can express"
            raise source.error(cause, self.header_line)
        source.limit(self.inputs, MAX_PORT_BITS, "inputs", self.header_line)
        source.limit(self.latches + self.ands, MAX_NODES, "gates and latches", self.header_line)
        self.counts = {"i": self.inputs, "l": self.latches, "o": outputs, "b": bad, "c": constraints}
        self.output_count = outputs + bad + constraints

    def rows(self, count: int, what: str, *lengths: int) -> Iterator[_Row]:
        for index in range(count):
            number, line = next(self.lines, (0, ""))
            if not number:
                raise self.source.error(f"the file ends before {what} {index + 1:,} of {count:,}", self.header_line)
            words = line.split()
            if len(words) not in lengths:
                cause = f"expected {what} {index + 1:,} of {count:,}, as {' or '.join(map(str, lengths))} literal(s)"
                raise self.source.error(cause, number)
            literals = self.source.integers(words, number)
            if (largest := max(literals)) > 2 * self.variables + 1:
                cause = f"literal {largest} is past the header's last variable, {self.variables}"
                raise self.source.error(cause, number, word=str(largest))
            yield number, literals

    def labels(self, numbered: bool) -> dict[str, list[str]]:
        """Read the symbol table, which ends the file but for comments."""
        labels = {kind: [f"{kind}{index}" for index in range(count)] for kind, count in self.counts.items()}
        for number, line in self.lines:
            symbol = _SYMBOL.fullmatch(line.strip())
            if symbol and int(symbol[2]) < self.counts[symbol[1]]:
                labels[symbol[1]][int(symbol[2])] = symbol[3]
            elif not symbol and line.lstrip().startswith("c"):
                break
            else:
                cause = 'expected a symbol of a port that the header declares, like "i0 name", or "c" for comments'
                raise self.source.error(f"after the last AND gate, {cause}", number if numbered else None)
        return labels

    def reset(self, line: int, latch: int, given: list[int]) -> int | None:
        """A latch whose reset is its own literal starts unknown."""
        value = given[0] if given else 0
        if value not in (0, 1, latch):
            raise self.source.error(
                f"the reset must be 0, 1 or the latch's own literal, {latch}", line, word=str(value)
            )
        return None if value == latch else value

    @staticmethod
    def output_labels(labels: dict[str, list[str]]) -> list[str]:
        return labels["o"] + labels["b"] + labels["c"]


class _AsciiFile(_File):
    def __init__(self, source: Source) -> None:
        super().__init__(source, source.lines(), "aag")
        self.netlist = Netlist(source.stem, source)

    def read(self) -> Circuit:
        netlist, value = self.netlist, self._value
        inputs = list(self.rows(self.inputs, "input", 1))
        latches = list(self.rows(self.latches, "latch", 2, 3))
        outputs = list(self.rows(self.output_count, "output", 1))
        for netlist.line, (target, left, right) in self.rows(self.ands, "AND gate", 3):
            self._define(target, netlist.and_(value(left), value(right)))
        labels = self.labels(numbered=True)
        for label, (netlist.line, (target,)) in zip(labels["i"], inputs, strict=True):
            self._define(target, netlist.input(label))
        for label, (netlist.line, (target, next_value, *reset)) in zip(labels["l"], latches, strict=True):
            register = netlist.register(label, self.reset(netlist.line, target, reset))
            netlist.clock(register, value(next_value))
            self._define(target, register)
        for label, (netlist.line, (literal,)) in zip(self.output_labels(labels), outputs, strict=True):
            netlist.output(label, value(literal))
        return netlist.finish()

    def _value(self, literal: int) -> int:
        return literal if literal < 2 else self.netlist.net(str(literal & ~1)) ^ (literal & 1)

    def _define(self, target: int, value: int) -> None:
        if target < 2 or target & 1:
            raise self.netlist.error(f"only an even literal above 0 can be defined, not {target}", str(target))
        self.netlist.define(str(target), value)


class _BinaryFile(_File):
    """Its variables are in order, so its literals are the circuit's own."""

    def __init__(self, source: Source) -> None:
        self.stream = io.BytesIO(source.data)
        super().__init__(source, (line.decode(errors="backslashreplace") for line in self.stream), "aig")

    def read(self) -> Circuit:
        if self.variables != self.inputs + self.latches + self.ands:
            raise self.source.error("in a binary file, the header's M must equal I + L + A", self.header_line)
        latches = list(self.rows(self.latches, "latch", 1, 2))
        outputs = list(self.rows(self.output_count, "output", 1))
        operands = self._operands()
        labels = self.labels(numbered=False)
        builder = NodeBuilder(self.source.stem)
        for label in labels["i"]:
            builder.input(label)
        for label, (line, (next_value, *reset)) in zip(labels["l"], latches, strict=True):
            builder.clock(builder.register(label, self.reset(line, 2 * len(builder.ops), reset)), next_value)
        builder.ops.frombytes(bytes([AND]) * self.ands)
        builder.operands.frombytes(operands.astype(np.int32).tobytes())
        builder.starts.frombytes(np.arange(2, 2 * self.ands + 1, 2, dtype=np.int64).tobytes())
        builder.lines.frombytes(np.zeros(self.ands, np.int32).tobytes())
        for label, (_, (literal,)) in zip(self.output_labels(labels), outputs, strict=True):
            builder.output(label, literal)
        return builder.unordered()[0]

    def _operands(self) -> Array:
        """[gates, 2]. Each is the literal before it less a delta, written 7 bits a byte with the lowest first."""
        first = self.stream.tell()
        data = np.frombuffer(self.source.data, np.uint8)[first : first + 2 * self.ands * _LONGEST_DELTA]
        ends = np.flatnonzero(data < 0x80)[: 2 * self.ands] + 1
        if len(ends) < 2 * self.ands:
            raise self.source.error(
                f"the file ends, or is damaged, in AND gate {len(ends) // 2 + 1:,} of {self.ands:,}"
            )
        lengths = np.diff(ends, prepend=0)
        self.stream.seek(first + int(lengths.sum()))
        deltas = np.zeros(len(ends), np.int64)
        for place in range(_LONGEST_DELTA):
            longer = lengths > place
            deltas[longer] |= (data[(ends - lengths)[longer] + place] & 0x7F).astype(np.int64) << 7 * place
        targets = 2 * np.arange(self.variables - self.ands + 1, self.variables + 1)
        operands = targets[:, None] - deltas.reshape(-1, 2).cumsum(axis=1)
        damaged = (operands[:, 1] < 0) | (deltas[::2] == 0) | (lengths.reshape(-1, 2) > _LONGEST_DELTA).any(axis=1)
        if damaged.any():
            raise self.source.error(f"AND gate {np.argmax(damaged) + 1:,} is damaged: it reads no earlier literal")
        return operands
