"""Choosing between two numbers.

A choice is one number plus the gated difference. Where the select compares a form D with 0, and the difference is a
multiple of D wherever it counts, the gate is max(0, D) itself and no comparison is made. That covers every maximum,
minimum, absolute value and clamp, however it is spelt. The range is found for each outcome of the select by itself.
"""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil, floor
from typing import Final, NamedTuple

from reluc.ir.affine import Affine, constant, total
from reluc.ir.word_rules import CASES
from reluc.passes.arithmetic.limbs import Numbers
from reluc.passes.arithmetic.sheet import residue, variable_of

# How far below the operands a common variable is sought. A clamp of a sum takes five variables and one neuron.
_MOST_OPENED: Final = 10
_MOST_NEURONS: Final = 2
_MOST_OPENED_FOR_A_BIT: Final = 2  # a select that is no comparison may be a digit of the operands, such as their sign

type Range = tuple[int, int]


class Choice(NamedTuple):
    """A variable that stands on its gate, which ties it to a cell; and the cheaper form that it is to end with."""

    value: Affine
    cheaper: Affine | None
    leaves: list[int]


class _View(NamedTuple):
    """The operands seen down to some leaves."""

    leaves: list[int]
    ranges: tuple[Range, Range]  # of each operand where it is chosen
    multiple: tuple[int, int, int] | None  # an outcome, and k and c such that the difference there is k·D + c
    condition: Affine  # D for the outcome 1


def choose(numbers: Numbers, select: int, operands: tuple[Affine, Affine], modulus: int) -> Choice | None:
    """`operands[outcome]`, modulo `modulus` unless that is 0; or None if that does not fit the precision."""
    sheet, select = numbers.sheet, numbers.extracted(select)
    operands = sheet.tight(operands[0]), sheet.tight(operands[1])
    if not all(map(sheet.fits, operands)):
        return None
    if select < 2:
        return Choice(sheet.linear(operands[select]), None, [])
    views = list(_Viewer(numbers, select, operands).views())
    last = views[-1]

    def hull(shift: int, views: list[_View]) -> Range:
        ranges = [(view.ranges[0], (view.ranges[1][0] + shift, view.ranges[1][1] + shift)) for view in views]
        return max(min(zero[0], one[0]) for zero, one in ranges), min(max(zero[1], one[1]) for zero, one in ranges)

    shift = min((0, modulus, -modulus), key=lambda shift: hull(shift, views)[1] - hull(shift, views)[0])
    cheaper = None
    if last.multiple:
        outcome, factor, offset = last.multiple
        sign = 1 if outcome else -1
        if modulus and factor:
            shift = sign * (residue(offset, modulus) - offset)
        cheaper = _from_ramp(numbers, select ^ 1 ^ outcome, last, offset + sign * shift)
    operands = operands[0], operands[1] + shift
    if last.multiple and cheaper:
        cheaper = sheet.tight(operands[1 - last.multiple[0]] + cheaper)
    difference = sheet.tight(operands[1] - operands[0])
    form = sheet.tight(operands[0] + sheet.gated(difference, select))
    if cheaper and not sheet.fits(cheaper):
        cheaper = None
    if not cheaper and not (sheet.fits(difference, 2) and sheet.fits(form)):
        return None
    if modulus and not sheet.has_digits(form.within(*hull(shift, views)), modulus):
        return None
    value = sheet.linear(form)
    for view in views:
        low, high = hull(shift, [view])
        if low > value.low or high < value.high:
            value = value.within(low, high)
            sheet.editor.claim(
                variable_of(value), Affine(form.terms, form.bias, low, high), CASES, view.leaves, [select >> 1]
            )
    if cheaper and (cheaper.low > value.low or cheaper.high < value.high):
        value = value.within(cheaper.low, cheaper.high)
    return Choice(value, cheaper, last.leaves)


def _from_ramp(numbers: Numbers, literal: int, view: _View, offset: int) -> Affine | None:
    """k·D + offset where the literal holds, and 0 elsewhere."""
    assert view.multiple
    sheet, (outcome, factor, _), bit = numbers.sheet, view.multiple, numbers.sheet.editor.literal(literal)
    if not factor:
        return offset * bit
    condition = view.condition if outcome else 1 - view.condition
    if offset in (0, -factor) and not numbers.is_needed(literal >> 1):
        is_strict = not offset
    else:  # the comparison is made anyway, and its first neuron serves
        own = numbers.places[literal >> 1][0].condition(literal)
        assert own
        condition, is_strict = own, sheet.has_ramp(own)
    if not sheet.fits(condition := sheet.tight(condition)):
        return None
    ramp = sheet.ramp(condition if is_strict else condition - 1)
    if any(read in view.leaves for read in ramp.terms.keys() - condition.terms.keys()):
        return None  # it is one of the operands' own neurons, which a proof would take as unknown
    return factor * ramp + (offset if is_strict else offset + factor) * bit


class _Viewer:
    def __init__(self, numbers: Numbers, select: int, operands: tuple[Affine, Affine]) -> None:
        self._numbers, self._sheet, self._select, self._operands = numbers, numbers.sheet, select, operands
        self._opened: list[int] = []  # the latest first

    def views(self) -> Iterator[_View]:
        """First with the select as a leaf, then with its condition, ever further down until a multiple shows."""
        sheet, select, (zero, one) = self._sheet, self._select, self._operands
        leaves = {select >> 1, *zero.terms, *one.terms}

        def given(form: Affine, outcome: int) -> Range:
            terms = dict(form.terms)
            known = sheet.editor.form([], form.bias + terms.pop(select >> 1, 0) * (outcome ^ select & 1))
            known += sheet.editor.form(terms.items())
            return known.low, known.high

        yield _View(sorted(leaves), (given(zero, 0), given(one, 1)), None, zero)
        place = self._numbers.places.get(select >> 1)
        condition, comparing, most_opened = sheet.editor.literal(select), set(), _MOST_OPENED_FOR_A_BIT
        if place and (comparison := place[0].condition(select)):
            condition, comparing, most_opened = comparison, {select >> 1, *place[0].top_variables()}, _MOST_OPENED
        leaves = {*condition.terms, *zero.terms, *one.terms}
        while leaves.isdisjoint(comparing):
            if (view := self._view(leaves, condition)) is not None:
                yield view
            has_room = sum(variable in sheet.neurons for variable in self._opened) < _MOST_NEURONS
            inner = (
                v for v in leaves if v in sheet.forms or (has_room and v in sheet.neurons and v not in condition.terms)
            )
            latest = max((v for v in inner if not self._opened or v < self._opened[-1]), default=0)
            if (view and view.multiple) or not latest or len(self._opened) == most_opened:
                return
            self._opened.append(latest)
            leaves = leaves - {latest} | (sheet.forms.get(latest) or sheet.neurons[latest]).terms.keys()
            condition = sheet.with_equation(condition, latest) if latest in sheet.forms else condition

    def _view(self, leaves: set[int], condition: Affine) -> _View | None:
        """None if nothing is to be learnt here."""
        ranges, multiple, related = [], None, False
        compares = condition.terms and self._select >> 1 not in leaves
        for outcome, fact in enumerate((-condition, condition - 1)):
            chosen, other = self._operands[outcome], self._operands[1 - outcome]
            cases = self._cases(chosen, fact)
            related |= any(not form.terms.keys().isdisjoint(condition.terms) for form, _ in cases)
            bounds = [self._bounds(form, facts) for form, facts in cases]
            if not bounds or any(low > high for low, high in bounds):
                return None
            ranges.append((min(low for low, _ in bounds), max(high for _, high in bounds)))
            if len(differences := self._cases(chosen - other, fact)) == 1 and compares:
                (difference, _), positive = differences[0], fact + 1
                leaf, weight = next(iter(positive.terms.items()))
                rest = difference - (factor := difference.terms.get(leaf, 0) // weight) * positive
                multiple = multiple if rest.terms else (outcome, factor, rest.bias)
        return _View(sorted(leaves), (ranges[0], ranges[1]), multiple, condition) if related or multiple else None

    def _cases(self, form: Affine, fact: Affine) -> list[tuple[Affine, list[Affine]]]:
        """The form in the leaves, for each sign that the opened neurons can have, with the forms that are then >= 0."""
        cases: list[tuple[dict[int, Affine], list[Affine]]] = [({}, [fact])]

        def put(values: dict[int, Affine], form: Affine) -> Affine:
            parts = (values.get(v, Affine({v: 1}, 0, 0, 0)) * weight for v, weight in form.terms.items())
            return total([constant(form.bias), *parts])

        read = set(form.terms)
        for variable in self._opened:
            if variable in read:
                read.update((self._sheet.forms.get(variable) or self._sheet.neurons[variable]).terms)
        for variable in (variable for variable in reversed(self._opened) if variable in read):
            for values, facts in list(cases):
                if variable in self._sheet.forms:
                    values[variable] = put(values, self._sheet.forms[variable])
                    continue
                values[variable] = value = put(values, self._sheet.neurons[variable])
                low, high = self._bounds(value, facts)
                if high <= 0:
                    values[variable] = constant(0)
                elif low < 0:
                    cases.append((values | {variable: constant(0)}, [*facts, -value]))
                    facts.append(value - 1)
        return [(put(values, form), facts) for values, facts in cases]

    def _bounds(self, form: Affine, facts: list[Affine]) -> Range:
        tight = self._sheet.tight(form)
        low, high = tight.low, tight.high
        for fact in facts:
            for ratio in {
                Fraction(form.terms[leaf], fact.terms[leaf]) for leaf in form.terms.keys() & fact.terms.keys()
            }:
                rest = self._sheet.tight(form * ratio.denominator - fact * ratio.numerator)
                if ratio > 0:
                    low = max(low, ceil(Fraction(rest.low, ratio.denominator)))
                else:
                    high = min(high, floor(Fraction(rest.high, ratio.denominator)))
        return low, high
