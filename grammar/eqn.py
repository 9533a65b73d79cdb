"""Equations as ABC writes them: `INORDER = a b; OUTORDER = y; y = !a * b + 0;`."""

import re
from collections.abc import Sequence

from reluc.grammar.netlist import Netlist
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.logic import FALSE, TRUE

_TOKEN = re.compile(r"[()!*+^=]|[^\s()!*+^=]++")
# Older versions of ABC have no XOR, and let a name hold its sign.
_TOKEN_WITHOUT_XOR = re.compile(_TOKEN.pattern.replace("+^", "+"))
_CARET_IN_PORT = re.compile(r"(?:\A|;)\s*+(?:IN|OUT)ORDER\b[^;^]*+\^", re.IGNORECASE)
_COMMENT = re.compile(r"#[^\n]*+")
_SIGNS = frozenset("()!*+^=")
_CONSTANTS = {"0": FALSE, "1": TRUE}


def read_eqn(source: Source, options: ReadOptions) -> Circuit:
    netlist, line, has_outputs = Netlist(source.stem, source), 1, False
    text = _COMMENT.sub("", source.text)
    token = _TOKEN_WITHOUT_XOR if _CARET_IN_PORT.search(text) else _TOKEN
    *statements, rest = text.split(";")
    for statement in statements:
        netlist.line = line + statement[: -len(statement.lstrip())].count("\n")
        line += statement.count("\n")
        if not (tokens := token.findall(statement)):
            continue
        target, equals, words = tokens[0], tokens[1:2], tokens[2:]
        if equals != ["="] or target in _SIGNS or target in _CONSTANTS:
            raise netlist.error("expected INORDER = names; OUTORDER = names; or net = expression;")
        if "=" in words:
            raise netlist.error('a second "=" follows, so a ";" is missing')
        keyword = target.upper()
        if keyword not in ("INORDER", "OUTORDER"):
            netlist.define(target, _expression(netlist, words))
            continue
        for name in words:
            if name in _SIGNS or name in _CONSTANTS:
                raise netlist.error(f'"{name}" cannot be the name of a net', name)
            if keyword == "INORDER":
                netlist.define(name, netlist.input(name))
            else:
                netlist.output(name, netlist.net(name))
                has_outputs = True
    if rest.strip():
        raise source.error('the last statement does not end with ";"', line + rest[: -len(rest.lstrip())].count("\n"))
    if not has_outputs:
        raise source.error("the file lists no outputs in an OUTORDER")
    return netlist.finish()


def _expression(netlist: Netlist, tokens: Sequence[str]) -> int:
    """From the tightest, the operators are ! (NOT), * (AND), ^ (XOR) and + (OR)."""
    outer: list[tuple[list[int], list[int], list[int], int]] = []  # at each open parenthesis
    ors: list[int] = []
    xors: list[int] = []
    ands: list[int] = []
    negated, wants_operand = 0, True
    for token in ("(", *tokens, ")"):
        if wants_operand:
            if token == "!":
                negated ^= 1
            elif token == "(":
                outer.append((ors, xors, ands, negated))
                ors, xors, ands, negated = [], [], [], 0
            elif token in _SIGNS:
                raise netlist.error("an operator lacks its operand")
            else:
                ands.append((_CONSTANTS[token] if token in _CONSTANTS else netlist.net(token)) ^ negated)
                negated, wants_operand = 0, False
        elif token not in ("*", "^", "+", ")"):
            raise netlist.error(f'expected one of the operators *, ^ and + before "{token}"', token)
        elif not outer:
            raise netlist.error('a ")" closes nothing')
        else:
            wants_operand = token != ")"
            if token != "*":
                xors.append(netlist.and_(*ands))
                ands = []
            if token in "+)":
                ors.append(netlist.xor(*xors))
                xors = []
            if token == ")":
                value = netlist.or_(*ors)
                ors, xors, ands, flip = outer.pop()
                ands.append(value ^ flip)
    if outer:
        raise netlist.error('a "(" is not closed')
    return ands[0]
