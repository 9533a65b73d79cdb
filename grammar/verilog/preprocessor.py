"""Compiler directives, macros, comments and attributes. Every line of a file stays one line of the result."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final, NamedTuple

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.verilog.syntax import FULL_CASE, SIMPLE_NAME
from reluc.ir.errors import LimitError, RelucError, suggestion

MAX_NESTING: Final = 200  # of macros and included files
MAX_EXPANSION: Final = 1 << 26  # characters, and _EXPANSION_COST more for each use of a macro or included file
_EXPANSION_COST = 128

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_PLAIN = re.compile(rf'(?:[^/(`"\\]++|\((?!\*(?!\s*+\)))|/(?![/*])|\\\S*+|{_STRING}|")*+')
_PRAGMA = r"(?://|/\*)\s*+(?:synopsys|synthesis|pragma)\s++translate_"
_IGNORED = re.compile(
    rf"{_PRAGMA}off\b.*?(?:(?=/\*){_PRAGMA}on\b.*?\*/|{_PRAGMA}on\b[^\n]*+|\Z)"
    rf"|//[^\n]*+|/\*.*?\*/|\(\*(?:[^*\"]++|{_STRING}|\*(?!\)))*+\*\)",
    re.DOTALL,
)
_FULL_CASE = re.compile(r"(?:\(\*|/[/*]\s*+(?:synopsys|synthesis|pragma)\b)(?s:.*?)\bfull_case\b(?!\s*+=\s*+0)")
_DIRECTIVE = re.compile(rf"`({SIMPLE_NAME})?")
_MACRO_NAME = re.compile(rf"[ \t]*+({SIMPLE_NAME})")
_DEFINITION = re.compile(
    rf"[ \t]*+({SIMPLE_NAME})(?:\(([^)]*+)\))?((?:{_STRING}|/\*(?s:.*?)(?:\*/|\Z)|\\\n|[^\n])*+)",
)
_COMMENT_IN_BODY = re.compile(rf"({_STRING})|//[^\n]*+|/\*.*?(?:\*/|\Z)|\\?\n", re.DOTALL)
_BODY_PIECE = re.compile(rf'``|`"|`?{SIMPLE_NAME}|\'\w++|{_STRING}')
_ARGUMENT_PIECE = re.compile(rf"{_STRING}|//[^\n]*+|/\*.*?(?:\*/|\Z)|\\\S*+|[^][(){{}},\"/\\]++|.", re.DOTALL)
_INCLUDED = re.compile(r'[ \t]*+"([^"\n]+)"')
_REST_OF_LINE = re.compile(r"(?:[^\n/]|/(?![/*]))*+")
_UNQUOTABLE = re.compile(r'["\\\n]')
_OPEN = re.compile(r"\s*+\(")

_IGNORED_ALONE = {"celldefine", "endcelldefine", "nounconnected_drive", "end_keywords", "protect", "endprotect"}
_IGNORED_ALONE |= {"suppress_faults", "nosuppress_faults", "enable_portfaults", "disable_portfaults"}
_IGNORED_WITH_LINE = {"timescale", "line", "pragma", "begin_keywords", "default_decay_time", "default_trireg_strength"}
_CONDITIONALS = {"ifdef", "ifndef", "elsif", "else", "endif"}
_KNOWN = _CONDITIONALS | _IGNORED_ALONE | _IGNORED_WITH_LINE | {"define", "undef", "include", "default_nettype"}


class Stretch(NamedTuple):
    """From `line` of the result on, the text is that of `source` from `source_line` on."""

    line: int
    source: Source
    source_line: int


class _Macro(NamedTuple):
    arguments: dict[str, str | None] | None  # with their defaults
    body: str


@dataclass
class _Frame:
    """A file or a macro's text that is being read."""

    text: str
    source: Source
    line: int
    is_file: bool
    at: int = 0


@dataclass
class _Conditional:
    active: bool
    settled: bool  # no later branch can be taken
    source: Source
    line: int


class Preprocessor:
    def __init__(self, options: ReadOptions) -> None:
        self.stretches: list[Stretch] = []
        self.implicit_nets: list[tuple[int, bool]] = [(0, True)]  # from each line on: are they allowed?
        self._include_dirs = options.include_dirs
        defines = {"SYNTHESIS": "1", **options.defines}
        self._macros = {name: _Macro(None, " ".join(str(body).splitlines())) for name, body in defines.items()}
        self._pieces: list[str] = []
        self._line = 1
        self._frames: list[_Frame] = []
        self._conditionals: list[_Conditional] = []
        self._expansion = 0

    def run(self, sources: Sequence[Source]) -> str:
        """The text of these sources, and of those of earlier calls."""
        for source in sources:
            self._frames.append(_Frame(source.text, source, 1, True))
            self._start_stretch()
            while self._frames:
                self._step(self._frames[-1])
            if self._conditionals:
                last = self._conditionals[-1]
                raise last.source.error("this conditional has no `endif", last.line)
        return "".join(self._pieces)

    @property
    def _active(self) -> bool:
        return not self._conditionals or self._conditionals[-1].active

    def _start_stretch(self) -> None:
        self._pieces.append("\v\n")
        self._line += 1
        self.stretches.append(Stretch(self._line, self._frames[-1].source, self._frames[-1].line))

    def _advance(self, frame: _Frame, end: int, keep: bool = False) -> None:
        """Pass text on, or blank it so that what follows keeps its line and column."""
        text = frame.text[frame.at : end]
        newlines = text.count("\n")
        self._pieces.append(text if keep else "\n" * newlines + " " * (len(text) - text.rfind("\n") - 1))
        self._line += newlines
        frame.line += newlines
        frame.at = end

    def _error(self, cause: str, word: str = "", kind: type[RelucError] = RelucError) -> RelucError:
        return self._frames[-1].source.error(cause, self._frames[-1].line, word=word, kind=kind)

    def _take(self, frame: _Frame, pattern: re.Pattern[str], complaint: str = "") -> re.Match[str]:
        if not (found := pattern.match(frame.text, frame.at)):
            raise self._error(complaint)
        self._advance(frame, found.end(), keep=pattern is _PLAIN and self._active)
        return found

    def _step(self, frame: _Frame) -> None:
        self._take(frame, _PLAIN)
        if frame.at == len(frame.text):
            self._frames.pop()
            if frame.is_file and self._frames:
                self._start_stretch()
        elif frame.text[frame.at] != "`":
            what = "comment" if frame.text[frame.at] == "/" else "attribute"
            ignored = self._take(frame, _IGNORED, f"this {what} never ends")[0]
            if self._active and "translate_off" not in ignored and _FULL_CASE.match(ignored):
                self._pieces[-1] = self._pieces[-1][: self._pieces[-1].rfind("\n") + 1] + FULL_CASE
        elif (name := self._directive_name(frame)) in _CONDITIONALS:
            self._conditional(frame, name)
        elif self._active:
            self._directive(frame, name)

    def _directive_name(self, frame: _Frame) -> str:
        found = _DIRECTIVE.match(frame.text, frame.at)
        assert found
        frame.at = found.end()  # without a blank in its place, since 8'h`VALUE and `WIDTH'd0 are one number each
        return found[1] or ""

    def _conditional(self, frame: _Frame, name: str) -> None:
        holds = True
        if name in ("ifdef", "ifndef", "elsif"):
            macro = self._take(frame, _MACRO_NAME, f"`{name} needs the name of a macro")[1]
            holds = (macro in self._macros) != (name == "ifndef")
        if name in ("ifdef", "ifndef"):
            self._conditionals.append(_Conditional(False, not self._active, frame.source, frame.line))
        elif not self._conditionals:
            raise self._error(f"`{name} without `ifdef", name)
        if name == "endif":
            self._conditionals.pop()
        else:
            last = self._conditionals[-1]
            last.active = holds and not last.settled
            last.settled |= holds

    def _directive(self, frame: _Frame, name: str) -> None:
        if name == "define":
            macro, header, body = self._take(frame, _DEFINITION, "`define needs the name of a macro").groups()
            arguments = None
            if header is not None:
                parts = [part.partition("=") for part in header.replace("\\\n", " ").replace("\n", " ").split(",")]
                arguments = {word.strip(): default if equals else None for word, equals, default in parts}
            self._macros[macro] = _Macro(arguments, _COMMENT_IN_BODY.sub(lambda m: m[1] or " ", body).strip(" \t"))
        elif name == "undef":
            self._macros.pop(self._take(frame, _MACRO_NAME, "`undef needs the name of a macro")[1], None)
        elif name == "include":
            self._include(frame, self._take(frame, _INCLUDED, "`include needs a file name in double quotes")[1])
        elif name == "default_nettype":
            kind = self._take(frame, _MACRO_NAME, "`default_nettype needs a net type or none")[1]
            if kind not in ("wire", "tri", "uwire", "none"):
                raise self._error(f'nets of the type "{kind}" cannot be compiled', kind)
            self.implicit_nets.append((self._line, kind != "none"))
        elif name == "resetall":
            self.implicit_nets.append((self._line, True))
        elif name in self._macros:
            self._push(_Frame(self._expand(frame, name), frame.source, frame.line, False), name)
        elif name in ("__LINE__", "__FILE__"):
            self._pieces.append(
                str(frame.line) if name == "__LINE__" else f'"{_UNQUOTABLE.sub("_", frame.source.name)}"'
            )
        elif name in _IGNORED_WITH_LINE:
            self._take(frame, _REST_OF_LINE)
        elif name not in _IGNORED_ALONE and not name.startswith("delay_mode_"):
            raise self._error(f'"`{name}" is not defined{suggestion(name, [*self._macros, *_KNOWN])}', name)

    def _include(self, frame: _Frame, name: str) -> None:
        for folder in (Path(frame.source.name).parent, Path(), *map(Path, self._include_dirs)):
            if os.path.isfile(folder / name):
                source = Source.open((folder / name).absolute() if name == "-" else folder / name)
                self._push(_Frame(source.text, source, 1, True), name)
                self._start_stretch()
                return
        raise self._error(f'cannot find the included file "{name}"; name its folder with -I', name)

    def _push(self, frame: _Frame, name: str) -> None:
        if len(self._frames) > MAX_NESTING:
            cause = f"macros and included files nest more than {MAX_NESTING} deep, which is the limit"
            raise self._error(f'{cause}; does "{name}" use itself?', name, LimitError)
        self._spend(_EXPANSION_COST + len(frame.text))
        self._frames.append(frame)

    def _spend(self, characters: int) -> None:
        self._expansion += characters
        if self._expansion > MAX_EXPANSION:
            cause = f"macros and included files expand to more than {MAX_EXPANSION >> 20} MiB, which is the limit"
            raise self._error(cause, kind=LimitError)

    def _expand(self, frame: _Frame, name: str) -> str:
        defaults, body = self._macros[name]
        if defaults is None:
            return body
        given = self._arguments(frame, name)
        values = defaults | {
            word: text for word, text in zip(defaults, given, strict=False) if text or not defaults[word]
        }
        if len(given) > len(defaults) or None in values.values():
            raise self._error(f"`{name} takes {len(defaults)} arguments, not {len(given)}", name)
        values |= {"``": "", '`"': '"'}

        def substitute(piece: re.Match[str]) -> str:
            text = values.get(piece[0], piece[0]) or ""
            self._spend(len(text))
            return text

        return _BODY_PIECE.sub(substitute, body)

    def _arguments(self, frame: _Frame, name: str) -> list[str]:
        if opened := _OPEN.match(frame.text, frame.at):
            arguments: list[list[str]] = [[]]
            depth = 0
            for found in _ARGUMENT_PIECE.finditer(frame.text, opened.end()):
                piece = found[0]
                depth += (piece in "([{") - (piece in ")]}")
                if depth < 0:
                    self._advance(frame, found.end())
                    texts = ["".join(pieces).replace("\n", " ").strip() for pieces in arguments]
                    return [text + " " if "\\" in text else text for text in texts]  # an escaped name ends at a space
                if piece == "," and depth == 0:
                    arguments.append([])
                else:
                    arguments[-1].append(" " if piece.startswith(("//", "/*")) else piece)
        raise self._error(f"`{name} needs its arguments in parentheses", name)
