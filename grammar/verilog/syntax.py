"""What the parser makes of a module. Lines count from 0 at the start of the text that was parsed."""

import re
from collections.abc import Generator, Sequence
from typing import Any, Final, NamedTuple

from reluc.ir.errors import RelucError

SIMPLE_NAME: Final = r"[A-Za-z_][A-Za-z0-9_$]*+"
NAME: Final = rf"(?:{SIMPLE_NAME}|\\\S++)"

GATES: Final = frozenset({"and", "nand", "or", "nor", "xor", "xnor", "buf", "not"})
SWITCH: Final = re.compile(r"\b(?:r?[npc]mos|r?tran(?:if[01])?|tri(?:reg|and|or)|wand|wor|highz[01])\b")
THREE_STATE: Final = re.compile(r"(?:buf|not)if[01]|pull(?:up|down)")
FULL_CASE: Final = "/*full_case*/"  # all that the preprocessor leaves of attributes and comments

_NEEDLESS_ESCAPE = re.compile(rf"\\(?!(?:{'|'.join(sorted(GATES))})$){SIMPLE_NAME}")


def identifier(spelling: str) -> str:
    """`\\sum` and `sum` are one name. Other escaped names keep their backslash."""
    return spelling[1:] if spelling[0] == "\\" and _NEEDLESS_ESCAPE.fullmatch(spelling) else str(spelling)


class BeyondSubset(Exception):
    """Verilog that is slang's job. With a `mistake`, it is more likely an error, and that describes it best."""

    def __init__(self, construct: str, line: int, word: str = "", mistake: RelucError | None = None) -> None:
        self.construct, self.line, self.word, self.mistake = construct, line, word, mistake


class Expression(NamedTuple):
    """`op` is a binary operator, "u" and a unary one or a system function, or one of these:

    "name", "literal" and "real", with their `text`; the selects "[]", "[:]", "[+:]" and "[-:]" of the name `text`;
    "?:"; "{}"; and "{{}}", whose operands are the count and a concatenation.
    """

    op: str
    operands: Sequence[Expression] = ()
    text: str = ""


Range = tuple[Expression, Expression]


class Type(NamedTuple):
    direction: str = ""  # of a port
    kind: str = ""  # wire, reg, supply0, parameter, localparam, ...
    signed: bool = False
    range: Range | None = None


class Declaration(NamedTuple):
    line: int
    type: Type
    name: str
    value: Expression | None


class Assignment(NamedTuple):
    line: int
    target: Expression
    value: Expression
    blocking: bool = False


class Connection(NamedTuple):
    """A port of a module's header, or a port or parameter of an instance."""

    name: str | None
    value: Expression | None


class Instance(NamedTuple):
    line: int
    module: str
    parameters: Sequence[Connection]
    name: str | None
    range: Range | None
    ports: Sequence[Connection]


class Branch(NamedTuple):
    line: int
    condition: Expression
    if_true: Sequence[Assignment | Branch]
    if_false: Sequence[Assignment | Branch]


class Process(NamedTuple):
    """An always block on one clock edge, or an initial block if there is no clock."""

    line: int
    clock: Expression | None
    rising: bool
    steps: Sequence[Assignment | Branch]


class NetlistRun(NamedTuple):
    """Assignments and instances that are still text."""

    line: int
    text: str


Statement = Assignment | Instance | Process | NetlistRun


class Module(NamedTuple):
    ports: Sequence[Connection]
    parameters: Sequence[Declaration]
    nets: Sequence[Declaration]
    wires: Sequence[str]  # plain one-bit wires
    statements: Sequence[Statement]


type Walk[Result] = Generator[Any, Any, Result]


def walk[Result](root: Walk[Result]) -> Result:
    """Run a recursive generator on a stack of our own: `yield f(x)` stands for the call `f(x)`."""
    stack: list[Walk[Any]] = [root]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return result
