"""Liberty libraries: the pins, functions and flip-flops of their cells. Timing and power are passed over."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from reluc.grammar.source import Source
from reluc.ir.errors import RelucError
from reluc.ir.logic import Logic

type Function = str | tuple[str, Sequence[Function]]  # a pin, "0" or "1"; or one of ! ^ & | and its operands

MAX_NESTING: Final = 100  # of a function

_GROUPS = "cell|pin|pg_pin|bus|bundle|ff|latch|ff_bank|latch_bank|statetable"
_ATTRIBUTES = (
    "direction|function|state_function|three_state|next_state|clocked_on|enable|data_in|clear|preset"
    "|clear_preset_var[12]"
)
_STRING = r'"[^"]*+"'
# Nearly all of a library is tables, so a token takes with it all that is of no interest before it.
_TOKEN = re.compile(
    rf"""(?:[^\w"{{}}/]++|{_STRING}|/\*.*?\*/|//[^\n]*+|/(?!\*)|(?!(?:{_GROUPS})\s*+\(|(?:{_ATTRIBUTES})\b)\w++
        (?:[ \t]*+(?::[ \t]*+\w++|\(\w++\)))?)*+
    (?:(?P<group>{_GROUPS})\s*+\((?P<names>(?:{_STRING}|[^)"])*+)\)[\s\\]*+(?:/\*.*?\*/\s*+)*+\{{
      |(?P<attribute>{_ATTRIBUTES})\s*+:[\s\\]*+(?P<value>{_STRING}|[^;\n}}]++)
      |(?P<other>.|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_FUNCTION_TOKEN = re.compile(r"[\w.\[\]]++|[^\s\\]")
_OPERATORS = ("|+", "&*", "^")  # from the loosest; two operands side by side are joined by &
_WHEN_BOTH = {"L": "1'b0", "H": "1'b1"}  # the state while both clear and preset hold; anything else is x


@dataclass
class _Group:
    kind: str
    names: list[str]
    attributes: dict[str, str] = field(default_factory=dict)
    groups: list[_Group] = field(default_factory=list)


@dataclass
class LibertyCell:
    name: str
    source: Source
    line: int
    groups: list[_Group]

    def _pins(self, *directions: str) -> dict[str, dict[str, str]]:
        pins = [group for group in self.groups if group.kind == "pin"]
        return {
            name: pin.attributes for pin in pins if pin.attributes.get("direction") in directions for name in pin.names
        }

    @property
    def inputs(self) -> list[str]:
        return [name for name, pin in self._pins("input", "inout").items() if "function" not in pin]

    @property
    def outputs(self) -> dict[str, Function]:
        """Those that have a function."""
        pins = self._pins("output", "inout").items()
        return {name: self.function(pin["function"]) for name, pin in pins if "function" in pin}

    @property
    def is_sequential(self) -> bool:
        return any(group.kind.startswith(("ff", "latch", "statetable")) for group in self.groups)

    def function(self, text: str) -> Function:
        tokens = _FUNCTION_TOKEN.findall(text)[::-1]
        function = _parse(tokens, 0, 0)
        if function is None or tokens:
            raise self.source.error(f'cannot read the function "{text[:80]}" of the cell "{self.name}"', self.line)
        return function

    def verilog(self) -> str:
        """One line that defines the cell. An output that cannot be read has no driver, which is an error where used."""
        outputs = {name: pin for name, pin in self._pins("output", "inout").items() if name not in self.inputs}
        supplies = [name for group in self.groups if group.kind == "pg_pin" for name in group.names]
        listed = [name for group in self.groups if group.kind == "pin" for name in group.names]
        pins = [name for name in listed if name in outputs or name in self.inputs] + supplies
        ports = ", ".join(f"{'output' if name in outputs else 'input'} {_escaped(name)}" for name in pins)
        try:
            body = " ".join(self._statements(outputs))
        except RelucError, KeyError, ValueError:
            body = ""
        return f"module {_escaped(self.name)}({ports}); {body} endmodule"

    def _statements(self, outputs: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
        def text(function: str) -> str:
            return _verilog(self.function(function))

        for group in self.groups:
            if group.kind in ("ff", "latch"):
                given, (state, inverse) = group.attributes, map(_escaped, group.names)
                controls = [name for name in ("clear", "preset") if name in given]
                yield f"reg {state}; wire {inverse};"
                yield from (f"wire {name}$ = {text(given[name])};" for name in controls)
                steps = "".join(f"if ({name}$) {state} <= {int(name == 'preset')}; else " for name in controls)
                both = ""
                if len(controls) == 2:
                    first, second = (_WHEN_BOTH.get(given.get(f"clear_preset_var{n}", ""), "1'bx") for n in (1, 2))
                    steps, both = (
                        f"if (clear$ && preset$) {state} <= {first}; else {steps}",
                        f"clear$ && preset$ ? {second} :",
                    )
                if group.kind == "ff":
                    edges = " or ".join(f"posedge {name}$" for name in ["clock", *controls])
                    yield f"wire clock$ = {text(given['clocked_on'])};"
                    yield f"always @({edges}) {steps} {state} <= {text(given['next_state'])};"
                else:
                    yield f"always @* {steps} if ({text(given['enable'])}) {state} <= {text(given['data_in'])};"
                yield f"assign {inverse} = {both} ~{state};"
        for name, pin in outputs.items():
            if "function" in pin:
                released = f"{text(pin['three_state'])} ? 1'bz : " if "three_state" in pin else ""
                yield f"assign {_escaped(name)} = {released}{text(pin['function'])};"


class Library:
    """The cells of some files. Of two with one name, the first counts."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.cells: dict[str, LibertyCell] = {}
        for path in paths:
            self._read(Source.open(path))

    def __contains__(self, name: str) -> bool:
        return name in self.cells

    def cell(self, name: str) -> LibertyCell:
        return self.cells[name]

    def _read(self, source: Source) -> None:
        text, line, counted = source.text, 1, 0
        root, ignored = _Group("", []), _Group("", [])
        open_groups = [root]
        for token in _TOKEN.finditer(text):
            kind, names, attribute, value, other = token.groups()
            if other == "{":
                open_groups.append(ignored)
            elif other == "}" and len(open_groups) > 1:
                open_groups.pop()
            elif attribute:
                open_groups[-1].attributes[attribute] = value.strip().strip('"')
            elif kind:
                open_groups[-1].groups.append(group := _Group(kind, re.findall(r'[^\s",]+', names)))
                open_groups.append(group)
                if kind == "cell" and group.names:
                    line, counted = line + text.count("\n", counted, token.start("group")), token.start("group")
                    self.cells.setdefault(group.names[0], LibertyCell(group.names[0], source, line, group.groups))
            elif other or len(open_groups) > 1:
                at = token.start("other")
                cause = (
                    f'syntax error at "{text[at : at + 40].split()[0]}"'
                    if other
                    else 'the file ends before its last "}"'
                )
                raise source.error(cause, 1 + text.count("\n", 0, at if other else len(text.rstrip())))
        if not counted:
            raise source.error("this is no Liberty library: it defines no cell")


def build(function: Function, logic: Logic, pins: Mapping[str, int]) -> int:
    """The literal of a function, given those of its pins."""
    if isinstance(function, str):
        return int(function) if function in ("0", "1") else pins[function]
    operator, operands = function
    literals = [build(operand, logic, pins) for operand in operands]
    return (
        literals[0] ^ 1 if operator == "!" else {"^": logic.xor, "&": logic.and_, "|": logic.or_}[operator](*literals)
    )


def _parse(tokens: list[str], level: int, depth: int) -> Function | None:
    """Take a function off the end of the tokens, which are in reverse."""
    if not tokens or depth > MAX_NESTING:
        return None
    if level < len(_OPERATORS):
        operands = []
        while (operand := _parse(tokens, level + 1, depth)) is not None:
            operands.append(operand)
            if tokens and tokens[-1] in _OPERATORS[level]:
                tokens.pop()
            elif level != 1 or not tokens or tokens[-1] in "|+)":
                return (_OPERATORS[level][0], operands) if len(operands) > 1 else operand
        return None
    function: Function | None = tokens.pop()
    if function == "!":
        function = (inner := _parse(tokens, level, depth + 1)) and ("!", [inner])
    elif function == "(":
        function = _parse(tokens, 0, depth + 1)
        if not tokens or tokens.pop() != ")":
            return None
    elif not re.match(r"\w", str(function)):
        return None
    primes = 0
    while tokens and tokens[-1] == "'":
        primes += len(tokens.pop())
    return ("!", [function]) if function and primes % 2 else function


def _escaped(name: str) -> str:
    return f"\\{name} "


def _verilog(function: Function) -> str:
    if isinstance(function, str):
        return f"1'b{function}" if function in ("0", "1") else _escaped(function)
    operator, operands = function
    return f"(~{_verilog(operands[0])})" if operator == "!" else f"({operator.join(map(_verilog, operands))})"
