"""All the sources as one preprocessed text: where each line came from, which modules there are, and the top one."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.verilog.flip_flops import flip_flop_module, flip_flop_name
from reluc.grammar.verilog.liberty import Library
from reluc.grammar.verilog.preprocessor import Preprocessor, Stretch
from reluc.grammar.verilog.syntax import NAME, identifier
from reluc.grammar.verilog.vendors import vendor_hint, vendor_sources
from reluc.ir.errors import RelucError, suggestion

_START = re.compile(rf"(?<![^\s;])(?:macro)?(module|primitive)\s++(?:(?:automatic|static)\s++)?({NAME})")
_END = {
    kind: re.compile(rf"end{kind}(?<![^\s;]end{kind})(?![\w$])(\s*+:\s*+{NAME})?") for kind in ("module", "primitive")
}
_INSTANTIATED = re.compile(rf"(?<![^\s;)])({NAME})\s*+(?:#|{NAME}\s*+[(\[])|\)\s*+,\s*+{NAME}\s*+\(")
_NO_PORTS = re.compile(rf"\w+\s++{NAME}\s*+(?:\(\s*+\)\s*+)?;")
_SUPPLY_PIN = re.compile(r"V(?:DD|SS|CC|PWR|GND|P[BW]|N[BW]|B[BP])\w*|GND", re.IGNORECASE)
_NAMES_SHOWN = 8


class ModuleText(NamedTuple):
    line: int
    text: str


class Program:
    """Lines are those of the whole text, until `locate` traces one back to its file."""

    def __init__(self, sources: Sequence[Source], options: ReadOptions) -> None:
        preprocessor = Preprocessor(options)
        self.text = preprocessor.run(sources)
        self.first_source = sources[0]
        self.modules: dict[str, ModuleText] = {}
        self.primitives: dict[str, ModuleText] = {}
        self.outside: list[ModuleText] = []  # text between modules, such as packages
        self._stretches = preprocessor.stretches
        self._implicit_nets = preprocessor.implicit_nets
        self._declared_cells = {flip_flop_name(declaration): declaration for declaration in options.flip_flops}
        self._split(0, is_library=False)
        own = [name for name in self.modules if name not in self._declared_cells]
        if options.cells:
            end, self.text = len(self.text), preprocessor.run(vendor_sources(options.cells))
            self._split(end, is_library=True)
        self._last_line = self.text.count("\n") + 1
        for name, cell in Library(options.liberty).cells.items():
            if identifier("\\" + name) not in own:
                self._add(identifier("\\" + name), cell.verilog(), cell.source, cell.line)
        for name, declaration in self._declared_cells.items():
            replaced = self.primitives.pop(name, None) or self.modules.get(name)
            text = flip_flop_module(declaration, replaced.text if replaced else "")
            self._add(name, text, Source("--flip-flop", declaration.encode()), 1)
        self.top = self._find_top(options.top, own)

    def _add(self, name: str, text: str, source: Source, source_line: int) -> None:
        """Define a module by one more line."""
        self._last_line += 1
        self._stretches.append(Stretch(self._last_line, source, source_line))
        self.modules[name] = ModuleText(self._last_line, text)

    def locate(self, line: int) -> tuple[Source, int]:
        stretch = self._stretches[max(0, bisect_right(self._stretches, line, key=lambda found: found.line) - 1)]
        return stretch.source, max(1, stretch.source_line + line - stretch.line)

    def allows_implicit_nets(self, line: int) -> bool:
        return self._implicit_nets[bisect_right(self._implicit_nets, (line, True)) - 1][1]

    def error(
        self, cause: str, line: int, word: str = "", column: int | None = None, kind: type[RelucError] = RelucError
    ) -> RelucError:
        source, line = self.locate(line)
        return source.error(cause, line, column, word=word, kind=kind)

    def switch_error(self, word: str, line: int) -> RelucError:
        cause = f'"{word}" is switch-level or tri-state logic, which is not a boolean function'
        if around := [name for name, module in self.modules.items() if 0 <= line - module.line <= _lines(module)]:
            cause += "" if around[-1] == self.top else flip_flop_hint(around[-1])
        return self.error(cause, line, word)

    def undefined_error(self, name: str, line: int, others: Sequence[str] = ()) -> RelucError:
        shown = name.removeprefix("\\")
        vendors = vendor_hint(shown)
        if not vendors and (hint := suggestion(name, [*self.modules, *others])):
            cause = f'module "{shown}" is not defined{hint}'
        else:
            cause = f'module "{shown}" is not defined; add its file{vendors}, or its library with --liberty'
            cause += flip_flop_hint(shown)
        return self.error(cause, line, shown)

    @cached_property
    def children(self) -> dict[str, Counter[str]]:
        """How often each module's text instantiates each module."""
        found: dict[str, Counter[str]] = {}
        for name, module in self.modules.items():
            found[name], child = Counter(), ""
            for word in _INSTANTIATED.findall(module.text, max(0, module.text.find(";"))):
                child = identifier(word) if word else child  # no word: one more instance in the same statement
                if child in self.modules:
                    found[name][child] += 1
        return found

    @cached_property
    def mentions_z(self) -> bool:
        return bool(re.search(r"'[sS]?[bohdBOHD]?\s*+[zZ]|bufif|notif", self.text))

    def reachable(self, *others: str) -> list[str]:
        """The top module, these others, and those under them."""
        found, seen = [self.top, *others], {self.top, *others}
        for name in found:
            found += (fresh := [child for child in self.children[name] if child not in seen])
            seen.update(fresh)
        return found

    def has_ports(self, name: str) -> bool:
        return not _NO_PORTS.match(self.modules[name].text)

    def _split(self, at: int, is_library: bool) -> None:
        """A library gives only the modules that are not defined yet."""
        line = 1 + self.text.count("\n", 0, at)
        while True:
            start = _START.search(self.text, at)
            gap = self.text[at : start.start() if start else None]
            if gap.replace(";", "").strip() and not is_library:
                self.outside.append(ModuleText(line, gap))
            line += gap.count("\n")
            if not start:
                return
            kind, name = start[1], identifier(start[2])
            if not (end := _END[kind].search(self.text, start.end())):
                raise self.error(f'{kind} "{name}" has no "end{kind}"', line, name)
            if name in self.modules and name not in self._declared_cells and not is_library:
                source, first = self.locate(self.modules[name].line)
                raise self.error(f'module "{name}" is defined twice: here, and at {source.name}:{first}', line, name)
            definitions = self.modules if kind == "module" else self.primitives
            definitions.setdefault(name, ModuleText(line, f"{self.text[start.start() : end.start()]}end{kind}"))
            line += self.text.count("\n", start.start(), end.end())
            at = end.end()

    def _find_top(self, asked: str | None, own: list[str]) -> str:
        if not own:
            raise self.first_source.error("there is no module in the Verilog source")
        if asked:
            for name in (identifier(asked), "\\" + asked):
                if name in self.modules:
                    return name
            raise self.first_source.error(f'there is no module "{asked}"{suggestion(asked, own) or _listing(own)}')
        # A module without ports is a test bench, and what it instantiates may still be the top.
        designs = [name for name in own if self.has_ports(name)] or own
        if len(designs) == 1:
            return designs[0]
        used = {child for name in designs for child in self.children[name] if child != name}
        tops = [name for name in designs if name not in used] or designs[:1]
        if len(tops) > 1:
            raise self.first_source.error(f"several modules could be the top; choose one with --top{_listing(tops)}")
        return tops[0]


def flip_flop_hint(name: str) -> str:
    return f"; if \"{name}\" is a D flip-flop, list its pins in order, as in --flip-flop '{name}(clock,q,d)'"


def is_physical_only(pins: Iterable[str | None]) -> bool:
    """Whether an instance with these connections is a tap or filler cell, which needs no definition."""
    return all(pin and _SUPPLY_PIN.fullmatch(pin) for pin in pins)


def inout_cause(port: str) -> str:
    return f'the inout port "{port}" is in use, and tri-state logic is not a boolean function'


def narrow_connection_cause(port: str) -> str:
    """The standard widens `a + b` to its port before adding, and Icarus and Yosys do so afterwards."""
    return (
        f'the expression at the port "{port}" is narrower than the port, and tools differ on what that means; '
        "pass it through a wire"
    )


def _lines(module: ModuleText) -> int:
    return module.text.count("\n")


def _listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f" (there are {', '.join(names[:_NAMES_SHOWN])}{more})"
