"""Operators whose width and sign come from their context, and their values once that is known."""

from collections.abc import Sequence
from typing import NamedTuple

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.operators import extend, invert
from reluc.grammar.verilog.syntax import Expression, Walk
from reluc.ir.logic import FALSE, Word


class Term(NamedTuple):
    op: str  # empty for a leaf
    width: int
    signed: bool
    operands: Sequence[Term] = ()
    bits: Word = ()  # of a leaf
    extends_top: bool = False


def leaf(bits: Word, signed: bool = False, extends_top: bool = False) -> Term:
    return Term("", len(bits), signed, (), bits, extends_top)


def value_of(design: Design, term: Term, width: int, signed: bool, wanted: int) -> Walk[list[int]]:
    """The lowest `wanted` bits of a term in a context of this width and sign."""
    op, operands = term.op, term.operands
    design.spend(wanted)
    if not op:
        if wanted < len(term.bits):
            design.take_as_known(term.bits)
        return extend(term.bits, wanted, signed or term.extends_top)
    if design.exact and wanted < width and op in ("+", "-", "u-", "*"):  # an x in a high bit spoils the low ones
        return (yield value_of(design, term, width, signed, width))[:wanted]
    if op in ("+", "-", "u-"):
        return (yield _sum(design, term, width, signed, wanted))
    if op in ("&", "|", "^", "~^"):
        words = []
        for operand in chain(term) if op != "~^" else operands:
            words.append((yield value_of(design, operand, width, signed, wanted)))
        gate = design.and_ if op == "&" else design.or_ if op == "|" else design.xor
        columns = list(zip(*words, strict=True))
        made = {column: gate(*column) ^ (op == "~^") for column in dict.fromkeys(columns)}
        return [made[column] for column in columns]
    if op == "?:" and (condition := operands[2].bits[0]) <= 1:
        return (yield value_of(design, operands[1 - condition], width, signed, wanted))

    size = width if op in ("/", "%", ">>", ">>>", "**") else wanted  # where high bits reach low ones
    a = yield value_of(design, operands[0], width, signed, size)
    if op == "u~":
        return invert(a)
    if op in ("<<", "<<<"):
        return design.spoilt_by(operands[1].bits, operators.shift_left(design, a, operands[1].bits))
    if op in (">>", ">>>"):
        fill = a[-1] if signed and op == ">>>" else FALSE
        return design.spoilt_by(operands[1].bits, operators.shift_right(design, a, operands[1].bits, fill, wanted))
    if op == "**":
        power = operators.power(design, a, operands[1].bits, signed, operands[1].signed)
        return design.spoilt_by([*a, *operands[1].bits], power[:wanted])
    b = yield value_of(design, operands[1], width, signed, size)
    if op == "?:":
        return operators.choose(design, condition, a, b)
    if op == "*":
        return design.spoilt_by(a + b, operators.multiply(design, a, b))
    return design.spoilt_by(a + b, operators.divide(design, a, b, signed, op == "%")[:wanted])


def _sum(design: Design, term: Term, width: int, signed: bool, wanted: int) -> Walk[list[int]]:
    """Additions and subtractions in one context wrap at one width, so they make one cell."""
    words, subtractions, bits = [], 0, []
    pending = [(term, False)]
    while pending:
        part, negated = pending.pop()
        if part.op in ("+", "-", "u-"):
            pending.append((part.operands[-1], negated != (part.op != "+")))
            pending += [(left, negated) for left in part.operands[:-1]]
        else:
            word = yield value_of(design, part, width, signed, wanted)
            words.append(invert(word) if negated else word)
            subtractions += negated
            bits += word
    return design.spoilt_by(bits, operators.add(design, words, wanted, subtractions))


def chain[Tree: (Expression, Term)](root: Tree) -> list[Tree]:
    """The operands of a run of one associative operator."""
    found, pending = [], [root]
    while pending:
        part = pending.pop()
        if part.op == root.op:
            pending += reversed(part.operands)
        else:
            found.append(part)
    return found


def reduction(design: Design, operator: str, bits: Word) -> int:
    """A unary operator that gives one bit."""
    gate = {"&": design.and_, "^": design.xor}.get(operator[-1])
    return (gate(*bits) if gate else operators.nonzero(design, bits)) ^ (operator[0] in "~!")
