"""Edits of the text, for sources that other tools read and slang does not.

Code that a parameter switches off, such as `if (W > 8) y = a[W-1:8];`, may make no sense at that value, and slang
then gives up on the whole block. The edits give it some meaning, and change nothing in instances where it has one.
"""

import re
from collections.abc import Container, Iterator
from typing import Any, Final

from pyslang import ast, syntax

type Edit = tuple[int, int, str]  # the start and end of some bytes, and their replacement

_Kind = syntax.SyntaxKind
_STAND_IN: Final = "1'b1 /* for a count */"
_RUN_BY_US = (_Kind.ExpressionStatement, _Kind.ContinuousAssign)
_PRINTING = re.compile(r"\s*+\$(?:dump|fsdb|vcdplus|shm_|f?display|f?write|f?strobe|f?monitor)")
_LAST_COMMA = re.compile(rb",(?=\s*+\))")
_NET_KEYWORD = re.compile(rb"\b(?:output|input|inout|wire)\b")
_TOKEN = re.compile(
    rb"""(?P<operand> "(?:[^"\\\n]|\\.)*+" | \\\S++ | (?:\d[\d_]*+\s*+)?'[sS]?[bodhBODH]\s*+[\w?]++
        | '?(?!return\b)[\w$]++ | \+\+ | -- | [])}])
    | (?P<joint> \. | :: | '(?=[({])) | (?P<opening> [({[]) | return | && | \|\| | [-+!&|^]= | [-+]: | \|?->
    | (?P<sign> ~[&|^] | \^~ | [-+!~&|^]) | \S""",
    re.VERBOSE,
)


def given_up(root: Any) -> list[Any]:
    """The symbols that slang gave up on. For a reversed select in dead code, it does so without a word."""
    found: list[Any] = []

    def check(symbol: Any, *parts: Any) -> None:
        if symbol.syntax is not None and any(part is not None and part.bad for part in parts):
            found.append(symbol)

    def generated(block: Any) -> ast.VisitAction:
        check(block, block.conditionExpression)
        return ast.VisitAction.Skip if block.isUninstantiated else ast.VisitAction.Advance

    def instantiated(instance: Any) -> ast.VisitAction:
        if instance.body.isUninstantiated:  # slang makes one of each module, even without values for its parameters
            return ast.VisitAction.Skip
        check(instance, *(joint.expression for joint in instance.portConnections))
        return ast.VisitAction.Advance

    kind = ast.SymbolKind
    root.visit(
        lookup_table={
            **dict.fromkeys((kind.ProceduralBlock, kind.Subroutine), lambda own: check(own, own.body)),
            **dict.fromkeys((kind.Net, kind.Variable, kind.Parameter), lambda own: check(own, own.initializer)),
            kind.ContinuousAssign: lambda own: check(own, own.assignment),
            kind.Instance: instantiated,
            kind.GenerateBlock: generated,
        }
    )
    return found


def ordered_selects(symbol: Any, text: bytes) -> Iterator[Edit]:
    """Make each select run the way of its array. One that is reversed in live code has been refused by now."""
    source = symbol.syntax
    if symbol.kind == ast.SymbolKind.GenerateBlock:
        source = symbol.conditionExpression.syntax or source.parent
    for select in _outermost(source, _Kind.SimpleRangeSelect):
        name, bounds = select.parent.parent, (select.left, select.right)
        if name.kind != _Kind.IdentifierSelectName:
            continue
        while name.parent.kind == _Kind.ScopedName:
            name = name.parent
        array = text[name.sourceRange.start.offset : select.parent.sourceRange.start.offset].decode()
        left, right = (f"$signed(({bound} ) + 0)" for bound in bounds)
        swap = f"$size({array} ) > 1 && ({left} < {right}) == ($left({array} ) > $right({array} ))"
        yield _edit(select, f"({swap} ? {right} : {left}) : ({swap} ? {left} : {right})")


def positive_counts(tree: Any, offsets: Container[int]) -> Iterator[Edit]:
    """Give the replications and indexed selects whose counts are at these offsets a stand-in for a bad count."""
    for whole in _outermost(tree.root, _Kind.MultipleConcatenationExpression):
        if _is_faulted(count := whole.expression, offsets):
            yield _edit(count, f"(({count} ) < 0 ? {_STAND_IN} : $unsigned({count} ))")
    for select in _outermost(tree.root, _Kind.AscendingRangeSelect, _Kind.DescendingRangeSelect):
        if _is_faulted(count := select.right, offsets):
            yield _edit(count, f"(({count} ) < 1 ? {_STAND_IN} : $unsigned({count} ))")


def without_printing(tree: Any, offsets: Container[int]) -> Iterator[Edit]:
    """Drop the statements at these offsets that only print, such as `$dumpvars(0, top)`."""
    for statement in _outermost(tree.root, _Kind.ExpressionStatement):
        if _PRINTING.match(str(statement.expr)) and _holds(statement.expr, offsets):
            yield _edit(statement.expr, "")


def rounded_logarithms(tree: Any, offsets: Container[int]) -> Iterator[Edit]:
    """Simulators round the real number in `$clog2(50e6 / 9600)`."""
    for call in _outermost(tree.root, _Kind.InvocationExpression):
        given = str(call.arguments)
        if str(call.left).strip() == "$clog2" and not given.startswith("($rtoi(0.5 +") and _holds(call, offsets):
            yield _edit(call.arguments, f"($rtoi(0.5 + {given}))")


def without_last_commas(tree: Any, text: bytes) -> Iterator[Edit]:
    """Yosys allows one after the last named connection."""
    for instance in _outermost(tree.root, _Kind.HierarchicalInstance):
        span = instance.sourceRange
        if text[instance.openParen.location.offset + 1 : span.end.offset].lstrip().startswith(b"."):
            yield from ((*comma.span(), "") for comma in _LAST_COMMA.finditer(text, span.start.offset, span.end.offset))


def nets_as_variables(tree: Any, text: bytes, names: dict[int, str]) -> Iterator[Edit]:
    """Yosys lets a process assign a net. These are the names of such nets, by the offsets of the assignments."""
    for module in _outermost(tree.root, _Kind.ModuleDeclaration):
        start, end = module.sourceRange.start.offset, module.sourceRange.end.offset
        wanted = {name for offset, name in names.items() if start <= offset < end}
        declarators = _outermost(module, _Kind.Declarator) if wanted else []
        for declarator in {own.name.valueText: own for own in declarators if own.name.valueText in wanted}.values():
            parent = declarator.parent
            if parent.kind in (_Kind.NetDeclaration, _Kind.PortDeclaration, _Kind.ImplicitAnsiPort):
                for keyword in list(_NET_KEYWORD.finditer(text, start, declarator.sourceRange.start.offset))[-1:]:
                    if keyword[0] in (b"output", b"wire") and "=" not in str(parent):
                        yield *keyword.span(), "output reg" if keyword[0] == b"output" else "reg"


def bracketed_signs(text: bytes) -> Iterator[Edit]:
    """The standard's grammar lacks a unary operator on another, as in `!|a`. Most tools read it as `!(|a)`."""
    tokens = list(_TOKEN.finditer(text))
    kinds, ends, opened = [token.lastgroup for token in tokens] + [None], {}, []
    for at, token in enumerate(tokens):
        if kinds[at] == "opening":
            opened.append(at)
        elif token[0] in b"])}" and opened:
            ends[opened.pop()] = at
    for at in range(1, len(tokens) - 1):
        if kinds[at] == kinds[at + 1] == "sign" and (kinds[at - 1] != "operand" or tokens[at][0] in (b"!", b"~")):
            end = at + 1
            while kinds[end] == "sign":
                end += 1
            end = ends.get(end, end)
            while end + 2 < len(tokens) and kinds[end + 1] in ("opening", "joint"):
                end += 1 + (kinds[end + 1] == "joint")
                end = ends.get(end, end)
            if end < len(tokens):
                yield tokens[at].end(), tokens[at].end(), "("
                yield tokens[end].end(), tokens[end].end(), " )"


def stand_in_condition(count: Any) -> Any:
    """The expression that says whether this count is a mere stand-in, which must not be run; or None."""
    is_edited = type(count) is ast.ConditionalExpression and _STAND_IN in str(count.syntax)
    return count.conditions[0].expr if is_edited else None


def _is_faulted(count: Any, offsets: Container[int]) -> bool:
    """What slang itself evaluates, such as a parameter or a function, is left to fail."""
    around, part = set(), count
    while (part := part.parent) is not None:
        around.add(part.kind)
    is_run_by_us = not around.isdisjoint(_RUN_BY_US) and _Kind.FunctionDeclaration not in around
    return is_run_by_us and _STAND_IN not in str(count) and _holds(count, offsets)


def _holds(node: Any, offsets: Container[int]) -> bool:
    return any(at in offsets for at in range(node.sourceRange.start.offset, node.sourceRange.end.offset))


def _outermost(root: Any, *kinds: Any) -> list[Any]:
    found: list[Any] = []

    def note(node: Any) -> ast.VisitAction:
        found.append(node)
        return ast.VisitAction.Skip

    root.visit(lookup_table=dict.fromkeys(kinds, note))
    return found


def _edit(node: Any, new: str) -> Edit:
    return node.sourceRange.start.offset, node.sourceRange.end.offset, new
