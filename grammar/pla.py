"""Espresso's PLA format, for two-valued functions."""

import re
from dataclasses import dataclass, field

import numpy as np

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import suggestion
from reluc.ir.logic import FALSE
from reluc.ir.node_builder import NodeBuilder

MAX_COLUMNS = 1 << 16  # in each plane
MAX_CUBES_COMPARED = 50_000  # looking for cubes that contradict each other takes quadratic time

# A type names the sets that its cubes describe: f is the on-set, d the don't-cares and r the off-set.
_TYPES = ("f", "r", "fd", "fr", "dr", "fdr", "esop")
_ADVICE = (".phase", ".pair", ".model")  # which leaves the function as it is
_MULTIPLE_VALUED = (".mv", ".label", ".symbolic", ".symbolic-output", ".kiss")
_KEYWORDS = (".i", ".o", ".p", ".ilb", ".ob", ".type", ".e", ".end", *_ADVICE)
_CUBE = re.compile(r"[-~|\s]*+[01][-~|\s0-4]*+")
_SEPARATORS = b" \t|"
_SYNONYMS = bytes.maketrans(b"24", b"-1")


@dataclass
class _Planes:
    source: Source
    counts: dict[str, int] = field(default_factory=dict)  # by keyword
    labels: dict[str, tuple[int, list[str]]] = field(default_factory=dict)  # by keyword, with its line
    type: str = "fd"
    characters: bytearray = field(default_factory=bytearray)  # of all cubes, end to end
    lines: list[int] = field(default_factory=list)  # where each cube starts


def read_pla(source: Source, options: ReadOptions) -> Circuit:
    planes = _parse(source)
    input_labels, output_labels = _labels(planes, ".ilb", ".i", "x"), _labels(planes, ".ob", ".o", "z")
    characters = np.frombuffer(planes.characters.translate(_SYNONYMS), np.uint8)
    cubes = characters.reshape(len(planes.lines), len(input_labels) + len(output_labels))
    conditions, results = np.hsplit(cubes, [len(input_labels)])
    _check_characters(planes, conditions, "01-", "an input")
    # Espresso's manual and its program disagree on whether 3 stands for ~ or for 0, which matters only to an off-set.
    _check_characters(planes, results, "01-~" if "r" in planes.type else "01-~3", "an output")
    letters = "f" if planes.type == "esop" else planes.type
    sets = {letter: results == ord({"f": "1", "r": "0", "d": "-"}[letter]) for letter in letters}
    if "f" in sets and "r" in sets and len(cubes) <= MAX_CUBES_COMPARED:
        _check_disjoint(planes, conditions, sets["f"], sets["r"], output_labels)

    builder = NodeBuilder(source.stem)
    inputs = np.array([builder.input(label) for label in input_labels], np.int32)
    builder.nets.update(zip(input_labels, inputs.tolist(), strict=True))
    terms = np.zeros(len(cubes), np.int32)
    for cube in np.flatnonzero(np.any(list(sets.values()), axis=(0, 2))).tolist():
        builder.line, row = planes.lines[cube], conditions[cube]
        terms[cube] = builder.and_(*(inputs ^ (row == ord("0")))[row != ord("-")].tolist())
    builder.line = 0
    combine = builder.xor if planes.type == "esop" else builder.or_
    for output, label in enumerate(output_labels):
        covers = {letter: combine(*terms[members[:, output]].tolist()) for letter, members in sets.items()}
        # As in espresso, a don't-care overrides the on-set, and the off-set overrides a don't-care.
        unstated = covers["f"] ^ 1 if "f" in covers and "r" in covers else FALSE
        free = builder.and_(builder.or_(covers.get("d", FALSE), unstated), covers.get("r", FALSE) ^ 1)
        value = builder.nets[label] = covers["f"] if "f" in covers else covers["r"] ^ 1
        builder.output(label, value, free)
    return builder.finish()


def _parse(source: Source) -> _Planes:
    planes, missing, ended, wanted = _Planes(source), 0, False, 0
    names: list[str] = []
    for line, text in source.statements():
        if text.startswith("."):
            keyword, *words = text.split()
            if missing or (ended := keyword.lower() in (".e", ".end")):
                break
            _keyword(planes, keyword, words, line)
            _, names = planes.labels.get(keyword.lower(), (line, []))
            wanted = planes.counts.get({".ilb": ".i", ".ob": ".o"}.get(keyword.lower(), ""), 0)
            continue
        if ".i" not in planes.counts or ".o" not in planes.counts:
            if _CUBE.fullmatch(text):
                raise source.error('expected ".i" and ".o" before the first cube', line)
            continue  # a title
        if len(names) < wanted and not _CUBE.fullmatch(text):  # names may run over several lines
            names += text.split()
            continue
        if not missing:
            missing = planes.counts[".i"] + planes.counts[".o"]
            planes.lines.append(line)
        characters = text.encode().translate(None, _SEPARATORS)
        planes.characters += characters
        if (missing := missing - len(characters)) < 0:
            break
    if ".i" not in planes.counts or ".o" not in planes.counts:
        raise source.error('the file needs ".i" and ".o", the numbers of inputs and outputs')
    if missing:
        cause = f"this cube does not have {planes.counts['.i']} inputs and {planes.counts['.o']} outputs"
        raise source.error(cause, planes.lines[-1])
    if not ended and len(planes.lines) < planes.counts.get(".p", 0):
        raise source.error(f'the file ends after {len(planes.lines):,} of the {planes.counts[".p"]:,} cubes of ".p"')
    return planes


def _keyword(planes: _Planes, word: str, words: list[str], line: int) -> None:
    source, keyword = planes.source, word.lower()
    if keyword in (".i", ".o", ".p"):
        if len(words) != 1:
            raise source.error(f'"{word}" takes one number', line)
        [count] = source.integers(words, line)
        if keyword != ".p":
            source.limit(count, MAX_COLUMNS, "inputs" if keyword == ".i" else "outputs", line)
            if planes.counts.get(keyword, count) != count:
                raise source.error(f'"{word}" was {planes.counts[keyword]} before', line)
        if keyword == ".o" and not count:
            raise source.error("the circuit has no outputs", line)
        planes.counts[keyword] = count
    elif keyword in (".ilb", ".ob"):
        planes.labels.setdefault(keyword, (line, []))[1].extend(words)
    elif keyword == ".type":
        planes.type = " ".join(words).lower()
        if planes.type not in _TYPES:
            raise source.error(f"the type must be one of {', '.join(_TYPES)}", line, word=" ".join(words))
    elif keyword in _MULTIPLE_VALUED:
        raise source.error(f'"{word}" is for multiple-valued functions; encode them in bits first', line)
    elif keyword not in _ADVICE:
        # Espresso skips what it does not know, but a misspelt type would change the function.
        if " ".join(words).lower() in _TYPES and (hint := suggestion(word, [".type"])):
            raise source.error(f'unknown keyword "{word}"{hint}', line)
        source.note(f"skipping the unknown keyword {word!r:.40}{suggestion(word, _KEYWORDS)}", line)


def _labels(planes: _Planes, keyword: str, count_keyword: str, prefix: str) -> list[str]:
    count = planes.counts[count_keyword]
    if keyword not in planes.labels:
        return [f"{prefix}{index}" for index in range(count)]
    line, labels = planes.labels[keyword]
    if len(labels) != count:
        raise planes.source.error(f'"{keyword}" gives {len(labels)} names, and "{count_keyword}" is {count}', line)
    return labels


def _check_characters(planes: _Planes, plane: Array, allowed: str, what: str) -> None:
    stray = ~np.isin(plane, list(allowed.encode()), kind="table")
    if stray.any():
        cause = f"{what} of this cube is none of {', '.join(allowed[:4])}"
        raise planes.source.error(cause, planes.lines[np.argmax(stray.any(axis=1))])


def _check_disjoint(planes: _Planes, conditions: Array, on: Array, off: Array, labels: list[str]) -> None:
    """Refuse a vector that one cube puts in an output's on-set and another in its off-set."""

    def cube_sets(plane: Array) -> list[int]:
        return [int.from_bytes(column.tobytes(), "little") for column in np.packbits(plane, 0, bitorder="little").T]

    allowing = {ord("0"): cube_sets(conditions != ord("1")), ord("1"): cube_sets(conditions != ord("0"))}
    off_sets = cube_sets(off)
    for cube in np.flatnonzero(on.any(axis=1)).tolist():
        rivals = 0
        for output in np.flatnonzero(on[cube]).tolist():
            rivals |= off_sets[output]
        for position, character in enumerate(conditions[cube].tolist()):
            if rivals and character in allowing:
                rivals &= allowing[character][position]
        if rivals:
            rival = rivals.bit_length() - 1
            label = labels[np.argmax(on[cube] & off[rival])]
            cause = f'this cube sets "{label}" to 1 where the cube on line {planes.lines[rival]} sets it to 0'
            raise planes.source.error(cause, planes.lines[cube])
