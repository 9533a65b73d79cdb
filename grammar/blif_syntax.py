"""The models of a BLIF file, as they are written."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from reluc.grammar.parsing import parse
from reluc.grammar.source import Source
from reluc.ir.errors import suggestion

_CONTINUATION = re.compile(r"\\[ \t]*\n")
_LOGICAL_LINE = re.compile(r"((?:[^\n#\\]++|\\[ \t]*+\n?)*)")
_NAMES_COMMAND = re.compile(r"^[^\S\n]*+\.names", re.IGNORECASE | re.MULTILINE)
_COMMANDS = (".model", ".inputs", ".outputs", ".names", ".latch", ".subckt", ".gate", ".exdc", ".end")
# Timing, layout and annotations, which leave the function as it is.
_IGNORED = re.compile(
    r"\.(area|delay|wire|wire_load_slope|(default_)?(input_arrival|output_required|input_drive|max_input_load|"
    r"output_load)|and_gate_delay|clock|cycle|clock_event|latch_order|search|attr|attrib|param|cname|no_merge)"
)
_RESETS = {"0": 0, "1": 1, "2": None, "3": None}


class Cover(NamedTuple):
    """The OR of cubes, each the AND of (operand's position, 1 if it is negated); negated for rows that end in 0."""

    cubes: tuple[tuple[tuple[int, int], ...], ...]
    negated: int


_BUFFER = Cover((((0, 0),),), 0)


class Latch(NamedTuple):
    line: int
    next_value: str
    output: str
    reset: int | None
    clock: str | None
    falling: bool


class Instance(NamedTuple):
    line: int
    model: str
    connections: list[tuple[str, str]]  # port, net


@dataclass(eq=False)
class Model:
    name: str
    source: Source
    line: int
    inputs: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    outputs: list[tuple[int, str]] = field(default_factory=list)
    # The nets of a gate, its output last, stay one string: a list of them would triple the memory.
    gates: list[tuple[int, str, Cover]] = field(default_factory=list)
    latches: list[Latch] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    dont_cares: Model | None = None
    black_box: bool = False


def parse_blif(source: Source) -> list[Model]:
    commands = _Commands(source)
    parse(source, "blif.lark", commands, 'a command that begins with a dot; rows belong after ".names"')
    return commands.models


class _Commands:
    """A method for each rule of the grammar."""

    def __init__(self, source: Source) -> None:
        self.models: list[Model] = []
        self._source = source
        self._open: Model | None = None
        self._covers: dict[tuple[int, str], Cover] = {}  # most files repeat a few

    def model(self, line: int, text: str) -> None:
        self._begin(line, " ".join(_words(text)))

    def inputs(self, line: int, text: str) -> None:
        self._model(line).inputs.extend((line, name) for name in _words(text))

    def outputs(self, line: int, text: str) -> None:
        self._model(line).outputs.extend((line, name) for name in _words(text))

    def gates(self, line: int, text: str) -> None:
        gates = self._model(line).gates
        for gate in _NAMES_COMMAND.split(text)[1:]:
            names, _, rows = gate.partition("\n")
            if "\\" in names or "#" in names:
                _, names, rows = _LOGICAL_LINE.split(gate, maxsplit=1)
                names = _CONTINUATION.sub(" ", names)
            key = (len(names.split()) - 1, rows)
            cover = self._covers.get(key)
            if cover is None:
                if key[0] < 0:
                    raise self._source.error('".names" needs at least the net that it drives', line)
                cover = self._covers[key] = self._cover(*key, line + gate.count("\n") - rows.count("\n"))
            gates.append((line, names, cover))
            line += gate.count("\n")

    def latch(self, line: int, text: str) -> None:
        words = _words(text)
        reset = words.pop() if len(words) in (3, 5) else "3"
        if len(words) not in (2, 4) or reset not in _RESETS:
            raise self._source.error(
                'expected ".latch input output [type clock] [reset]", with a reset of 0, 1, 2 or 3', line
            )
        kind, clock = words[2:] or ("re", "NIL")
        if kind.lower() not in ("re", "fe"):
            raise self._source.error(
                f'a latch must be edge-triggered, of type "re" or "fe", not "{kind}"', line, word=kind
            )
        self._model(line).latches.append(
            Latch(line, words[0], words[1], _RESETS[reset], None if clock == "NIL" else clock, kind.lower() == "fe")
        )

    def subckt(self, line: int, text: str) -> None:
        words = _words(text)
        pairs = [pair.partition("=") for pair in " ".join(words[1:]).replace(" =", "=").replace("= ", "=").split()]
        if not words or not all(port and net for port, _, net in pairs):
            raise self._source.error("expected the name of a model, then connections like port=net", line)
        self._model(line).instances.append(Instance(line, words[0], [(port, net) for port, _, net in pairs]))

    def exdc(self, line: int, text: str) -> None:
        model = self._model(line)
        self._open = model.dont_cares = Model(model.name, self._source, line)

    def end(self, line: int, text: str) -> None:
        self._open = None

    def other(self, line: int, text: str) -> None:
        words, word = _words(text), text.split()[0]
        command = word.lower()
        if command in (".conn", ".barbuf") and len(words) == 2:
            self._model(line).gates.append((line, " ".join(words), _BUFFER))
        elif command == ".blackbox":
            self._model(line).black_box = True
        elif command == ".start_kiss":
            raise self._source.error("a state table must be encoded as latches and covers first", line)
        elif not _IGNORED.fullmatch(command):
            raise self._source.error(f'unknown command "{word}"{suggestion(word, _COMMANDS)}', line)

    def _begin(self, line: int, name: str) -> Model:
        self._open = Model(name or self._source.stem, self._source, line)
        self.models.append(self._open)
        return self._open

    def _model(self, line: int) -> Model:
        if self._open is None and self.models:
            raise self._source.error('after ".end", expected ".model"', line)
        return self._open or self._begin(line, "")

    def _cover(self, width: int, text: str, first_line: int) -> Cover:
        cubes, values, row = [], set(), ""
        for line, written in enumerate([*text.split("\n"), ""], first_line):
            words = written.partition("#")[0].split()
            row += "".join(words)
            if row.endswith("\\"):
                row = row[:-1]
            elif row:
                if len(words) > 1 and len(words[-1]) > 1 and not words[-1].strip("01-"):
                    cause = f'a ".names" has one output, and this row gives {len(words[-1])}; write one for each'
                    raise self._source.error(cause, line)
                if len(row) != width + 1 or row.strip("01-") or row[-1] == "-":
                    raise self._source.error(f"expected a row of {width} inputs (0, 1 or -) and then 0 or 1", line)
                values.add(row[-1])
                if len(values) > 1:
                    raise self._source.error("the rows of a cover must all end in 1 or all end in 0", line)
                cubes.append(_cube(row[:-1]))
                row = ""
        return Cover(tuple(cubes), int("0" in values))


@lru_cache(1 << 12)  # the covers of look-up tables differ, but are made of the same few rows
def _cube(row: str) -> tuple[tuple[int, int], ...]:
    return tuple((at, int(bit == "0")) for at, bit in enumerate(row) if bit != "-")


def _words(command: str) -> list[str]:
    """The words after the command itself."""
    return _CONTINUATION.sub(" ", command).split()[1:]
