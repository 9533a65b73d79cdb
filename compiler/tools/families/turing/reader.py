"""Reading a Turing machine from its text file. docs/families.md has the format."""

import ast
import re
from fractions import Fraction

from reluc.grammar.source import Source
from reluc.ir.errors import LimitError, suggestion
from reluc.tools.families.polynomial import N, Polynomial
from reluc.tools.families.turing.machine import ACCEPT, BLANK, Machine

MAX_RULES = 10_000
MAX_DEGREE = 8
MAX_STEPS_TEXT = 100  # characters

_REJECT = "reject"
_MOVES = {"l": -1, "r": 1, "s": 0}
_KEYS = ("steps", "start", "summary")


def read_machine(source: Source) -> tuple[Machine, str]:
    """The machine, and its summary."""
    headers: dict[str, tuple[int, str]] = {}
    rows: list[tuple[int, list[str]]] = []
    for line, text in source.statements():
        key, value = re.fullmatch(r"([^\s:=]*)[\s:=]*(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
        if key.lower() == "summary" or (key.lower() in _KEYS and "->" not in text):
            if key.lower() in headers:
                raise source.error(f'"{key}" was already given on line {headers[key.lower()][0]}', line)
            headers[key.lower()] = line, value
        elif "->" in text:
            rows.append((line, _rule_words(source, line, text)))
            if len(rows) > MAX_RULES:
                raise source.error(f"more than {MAX_RULES:,} rules, which is the limit", line, kind=LimitError)
        else:
            raise source.error(f'expected a rule with "->", or one of {", ".join(_KEYS)}{suggestion(key, _KEYS)}', line)
    if not rows:
        raise source.error("the machine has no rules")
    if "steps" not in headers:
        raise source.error('the machine has no step bound; add a line such as "steps n^2 + 1"')

    symbols = list(dict.fromkeys([BLANK, "0", "1", *(words[3] for _, words in rows if len(words) > 3)]))
    rules = _rules(source, rows, set(symbols))
    line, start = headers.get("start", (0, rows[0][1][0]))
    if start not in rules:
        raise source.error(f'the start state "{start}" has no rules{suggestion(start, rules)}', line, word=start)
    summary = headers.get("summary", (0, ""))[1] or "whether the machine accepts the n bits x"
    return Machine(start, _step_bound(source, *headers["steps"]).coefficients, tuple(symbols), rules), summary


def _rule_words(source: Source, line: int, text: str) -> list[str]:
    """State, symbol read and next state; then the symbol written and the move, which a halting rule may leave out."""
    before, after = (side.replace(",", " ").split() for side in text.split("->", 1))
    if after and after[0].lower() in (ACCEPT, _REJECT):
        after[0] = after[0].lower()
    if len(before) != 2 or not (len(after) == 3 or after in ([ACCEPT], [_REJECT])):
        raise source.error('a rule is "STATE READ -> NEXT WRITE MOVE", or ends in "-> accept" or "-> reject"', line)
    if before[0].lower() in (ACCEPT, _REJECT):
        raise source.error(f'"{before[0]}" halts the machine, so it can have no rules', line)
    if len(after) == 3 and after[2].lower() not in _MOVES:
        raise source.error(f'the move "{after[2]}" is none of L, R and S', line, word=after[2])
    return before + after


def _rules(
    source: Source, rows: list[tuple[int, list[str]]], symbols: set[str]
) -> dict[str, dict[str, tuple[str, str, int]]]:
    rules: dict[str, dict[str, tuple[str, str, int]]] = {words[0]: {} for _, words in rows}
    lines: dict[tuple[str, str], int] = {}
    for line, (state, read, following, *action) in rows:
        if (first := lines.setdefault((state, read), line)) != line:
            raise source.error(f'state "{state}" already has a rule for "{read}", on line {first}', line)
        if read not in symbols:
            raise source.error(f'no rule writes the symbol "{read}"; the blank is "{BLANK}"', line, word=read)
        if following == ACCEPT:
            rules[state][read] = ACCEPT, read, 0
        elif following in rules:
            rules[state][read] = following, action[0], _MOVES[action[1].lower()]
        elif following != _REJECT:
            near = suggestion(following, [*rules, ACCEPT, _REJECT])
            raise source.error(f'state "{following}" has no rules{near}', line, word=following)
    return rules


def _step_bound(source: Source, line: int, text: str) -> Polynomial:
    def value(node: ast.expr) -> Polynomial:
        match node:
            case ast.Name("n"):
                return N
            case ast.Constant(int(number)):
                return Polynomial.of(number)
            case ast.BinOp(left, ast.Add(), right):
                return value(left) + value(right)
            case ast.BinOp(left, ast.Mult(), right):
                return limited(value(left) * value(right))
            case ast.BinOp(left, ast.Div(), ast.Constant(int(divisor))) if divisor:
                return value(left) * Fraction(1, divisor)
            case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))):
                return limited(value(left) ** exponent if exponent <= MAX_DEGREE else N ** (MAX_DEGREE + 1))
        raise SyntaxError

    def limited(bound: Polynomial) -> Polynomial:
        if bound.degree > MAX_DEGREE or any(max(c.numerator, c.denominator) >= 10**12 for c in bound.coefficients):
            cause = f"the step bound is past the limits, which are degree {MAX_DEGREE} and coefficients of 12 digits"
            raise source.error(cause, line, kind=LimitError)
        return bound

    if len(text) > MAX_STEPS_TEXT:
        raise source.error(f"the step bound is over {MAX_STEPS_TEXT} characters long", line, kind=LimitError)
    python = re.sub(r"(?<=[\dn)])\s*(?=[n(])", "*", text.lower()).replace("^", "**")
    try:
        if not re.fullmatch(r"[0-9n+*/()\s]+", python):
            raise SyntaxError
        return limited(value(ast.parse(python, mode="eval").body))
    except SyntaxError:
        cause = 'the step bound must be a polynomial in n without subtraction, such as "n^2/2 + 3n + 1"'
        raise source.error(cause, line, word=text) from None
