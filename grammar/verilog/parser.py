"""From preprocessed text to the records of syntax.py."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from reluc.grammar.verilog.program import Program
from reluc.grammar.verilog.syntax import (
    NAME,
    SWITCH,
    Assignment,
    BeyondSubset,
    Branch,
    Connection,
    Declaration,
    Expression,
    Instance,
    Module,
    NetlistRun,
    Process,
    Range,
    Statement,
    Type,
    identifier,
)
from reluc.ir.errors import suggestion

_LEVELS = ["||", "&&", "|", "^ ~^ ^~", "&", "== != === !==", "< <= > >=", "<< >> <<< >>>", "+ -", "* / %", "**"]
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}

_WORD = r"(?<![\w$\\])(?:{})(?![\w$])"
_DRIVEN_WIRE = re.compile(rf"(?<![^\s;])wire(\s++)({NAME})")
_BEHAVIOUR = re.compile(_WORD.format(r"always\w*|initial|generate|genvar|function|task|logic|typedef|import"))
_FILE_LEVEL_WORDS = {"package", "import", "typedef", "interface", "function", "task", "parameter", "localparam"}
_STATEMENT_WORDS = [
    "assign",
    "wire",
    "input",
    "output",
    "parameter",
    "localparam",
    "always",
    "module",
    "endmodule",
    "reg",
]


def parse_module(program: Program, text: str, line: int) -> Module:
    """`line` is the program's line on which the text starts."""
    return _parse(program, "", text, line)


def parse_statement(program: Program, text: str, line: int) -> list[Statement]:
    return _parse(program, ":", text, line)


def try_statement(text: str) -> list[Statement] | None:
    return _try(":" + text)


def try_expression(text: str) -> Expression | None:
    return _try("=" + text)


def explain_outside(program: Program, line: int, text: str) -> Exception:
    """What to make of text that is in no module."""
    at = len(text) - len(text.lstrip())
    line, word = line + text.count("\n", 0, at), text[at:].split(None, 1)[0][:40]
    mistake = program.error(f'"{word}" is outside any module{suggestion(word, ["module"])}', line, word)
    return BeyondSubset(f'"{word}" outside a module', line, word, None if word in _FILE_LEVEL_WORDS else mistake)


def _try(text: str) -> Any:
    try:
        return _parser().parse(text)
    except UnexpectedInput:
        return None


def _parse(program: Program, mark: str, text: str, line: int) -> Any:
    try:
        return _parser().parse(mark + text)
    except UnexpectedInput as error:
        raise _explain(program, text, line, max(0, (error.pos_in_stream or 0) - len(mark)), error) from None


def _explain(program: Program, text: str, first_line: int, at: int, error: UnexpectedInput) -> Exception:
    """Whatever the parser does not take may yet be Verilog, so slang has the last word."""

    def line_of(position: int) -> int:
        return first_line + text.count("\n", 0, position)

    start, end = text.rfind(";", 0, at) + 1, text.find(";", at) % (len(text) + 1)
    if found := SWITCH.search(text, start, end):
        return program.switch_error(found[0], line_of(found.start()))
    if found := _BEHAVIOUR.search(text):
        return BeyondSubset(f'"{found[0]}"', line_of(found.start()), found[0])

    word = re.compile(rf"{NAME}|\S?").match(text, at)
    assert word
    cause = f'syntax error at "{word[0][:40]}"'
    first_word = "".join(text[start:at].split(None, 1)[:1])
    expected = error.expected if isinstance(error, UnexpectedToken) else set()
    if first_word not in _STATEMENT_WORDS and (hint := suggestion(first_word, _STATEMENT_WORDS)):
        cause = f'syntax error after "{first_word}"{hint}'
    elif "SEMICOLON" in expected and text[start:at].rstrip(" \t").endswith("\n"):
        cause += '; is a ";" missing before it?'
    mistake = program.error(cause, line_of(at), column=at - text.rfind("\n", 0, at))
    return BeyondSubset(f'"{word[0][:40]}"', line_of(at), word[0], mistake)


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("verilog.lark").read_text()
    return Lark(grammar, parser="lalr", transformer=_Records())


def _line(token: Token) -> int:
    return (token.line or 1) - 1


def _name(token: Token) -> Expression:
    return Expression("name", (), identifier(token))


_Declarator = tuple[Token, Expression | None]
_Steps = list[Assignment | Branch]


@v_args(inline=True)
class _Records(Transformer):
    """One method for each rule of the grammar, called as the rule is reduced."""

    def module(self, _: Token, header: list[Declaration] | None, ports: list[Any] | None, *items: Any) -> Module:
        found: list[Any] = [*(header or ()), *(ports or ())]
        wires: list[str] = []
        for item in items:
            if not isinstance(item, Token):
                found += item
            elif item.type == "WIRES":
                names = re.findall(NAME, item) if "\\" in item else item.replace(",", " ").replace(";", " ").split()
                wires += [identifier(name) for name in names if name != "wire"]
            elif item.type == "DRIVEN_WIRES":
                wires += [identifier(name) for _, name in _DRIVEN_WIRE.findall(item)]
                found.append(NetlistRun(_line(item), _DRIVEN_WIRE.sub(r"assign\1\2", item)))
            else:
                found.append(NetlistRun(_line(item), str(item)))
        declarations = [item for item in found if isinstance(item, Declaration)]
        return Module(
            [item for item in found if isinstance(item, Connection)],
            [item for item in declarations if "param" in item.type.kind],
            [item for item in declarations if "param" not in item.type.kind],
            wires,
            [item for item in found if not isinstance(item, Connection | Declaration)],
        )

    def parameter_ports(self, *ports: tuple[Type | None, Token, Expression]) -> list[Declaration]:
        declared, last = [], Type(kind="parameter")
        for own, name, value in ports:
            last = own or last
            declared.append(Declaration(_line(name), last, identifier(name), value))
        return declared

    def parameter_type(self, kind: Token, modifier: Token | None, bounds: Range | None) -> Type:
        if modifier == "integer":
            bounds = (Expression("literal", (), "31"), Expression("literal", (), "0"))
        return Type("", str(kind), modifier is not None, bounds)

    def ports(self, *ports: Any) -> list[Connection | Declaration]:
        found: list[Connection | Declaration] = []
        last = None
        for port in ports if ports != (None,) else ():
            if port is None or isinstance(port, Connection):
                found.append(port or Connection(None, None))
                continue
            own, name, select, value = port
            found.append(Connection(None if select else identifier(name), self.reference(name, select)))
            if last := own or last:
                if select:
                    raise UnexpectedToken(name, set())
                found.append(Declaration(_line(name), last, identifier(name), value))
        return found

    def named_port(self, name: Token, value: Expression | None) -> Connection:
        return Connection(identifier(name), value)

    def unnamed_port(self, *parts: Expression) -> Connection:
        return Connection(None, Expression("{}", parts))

    def port_type(self, direction: str, kind: str | None, signed: Token | None, bounds: Range | None) -> Type:
        return Type(direction, kind or "", signed is not None, bounds)

    def net_type(self, kind: str, signed: Token | None, bounds: Range | None, _delay: Any) -> Type:
        return Type("", kind, signed is not None, bounds)

    def declaration(self, declared: Type, *declarators: _Declarator) -> list[Declaration]:
        return [Declaration(_line(name), declared, identifier(name), value) for name, value in declarators]

    def assignments(self, _delay: Any, *assignments: Assignment) -> list[Assignment]:
        return list(assignments)

    def assignment(self, target: Expression, equals: Token, value: Expression) -> Assignment:
        return Assignment(_line(equals), target, value)

    def instances(self, module: Token, parameters: list[Connection] | None, *instances: Any) -> list[Instance]:
        return [
            Instance(
                _line(name or module), identifier(module), parameters or (), name and identifier(name), bounds, ports
            )
            for name, bounds, ports in instances
        ]

    def connections(self, *given: Connection | None) -> list[Connection]:
        return [] if given == (None,) else [connection or Connection(None, None) for connection in given]

    def connection(self, *values: Expression) -> Connection:
        return Connection(None, values[len(values) // 2])  # the typical one of min:typical:max

    def clocked(self, edge: Token, clock: Expression, steps: _Steps) -> list[Process]:
        return [Process(_line(edge), clock, edge == "posedge", steps)]

    def initial(self, keyword: Token, steps: _Steps) -> list[Process]:
        return [Process(_line(keyword), None, False, steps)]

    def update(self, target: Expression, operator: Token, _delay: Any, value: Expression) -> _Steps:
        return [Assignment(_line(operator), target, value, operator == "=")]

    def block(self, *parts: Token | _Steps) -> _Steps:
        return [step for steps in parts if not isinstance(steps, Token) for step in steps]

    def branch(self, keyword: Token, condition: Expression, if_true: _Steps, if_false: _Steps | None) -> _Steps:
        return [Branch(_line(keyword), condition, if_true, if_false or ())]

    def conditional(self, *operands: Expression) -> Expression:
        return Expression("?:", operands)

    def chain(self, first: Expression, *rest: Any) -> Expression:
        """Every binary operator groups from the left."""
        operands = [first]
        operators: list[str] = []

        def group_down_to(level: int) -> None:
            while operators and _PRECEDENCE[operators[-1]] >= level:
                operands[-2:] = [Expression(operators.pop(), operands[-2:])]

        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            group_down_to(_PRECEDENCE[operator])
            operators.append("~^" if operator == "^~" else str(operator))
            operands.append(operand)
        group_down_to(0)
        return operands[0]

    def reference(self, name: Token, select: tuple[Any, ...] | None) -> Expression:
        if select is None:
            return _name(name)
        return Expression(f"[{select[1]}]" if len(select) > 1 else "[]", select[::2], identifier(name))

    def plain_range(self, brackets: Token) -> tuple[Expression, ...]:
        return tuple(Expression("literal", (), digits) for digits in brackets[1:-1].split(":"))

    def plain_select(self, brackets: Token) -> tuple[Expression | str, ...]:
        first, *last = self.plain_range(brackets)
        return (first, ":", *last) if last else (first,)

    def literal(self, token: Token) -> Expression:
        return Expression("real" if token.type == "REAL" else "literal", (), str(token))

    def unary(self, operator: Token, operand: Expression) -> Expression:
        return Expression("u" + operator.replace("^~", "~^"), (operand,))

    def concatenation(self, *parts: Expression) -> Expression:
        return Expression("{}", parts)

    def replication(self, count: Expression, *parts: Expression) -> Expression:
        return Expression("{{}}", (count, Expression("{}", parts)))

    def nothing(self, *_: Token) -> None:
        return None

    def keep(self, *children: Any) -> tuple[Any, ...]:
        return children

    def arguments(self, connections: list[Connection]) -> list[Connection]:
        return connections

    def direction(self, token: Token) -> str:
        return str(token)

    net_kind = direction
    named_connection = named_port
    parameter_declaration = declaration
    parameter_port = port = declarator = range = instance = select = keep
