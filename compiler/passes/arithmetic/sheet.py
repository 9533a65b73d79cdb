"""Integer forms over a draft, and the neurons that act on whole numbers."""

from collections.abc import Sequence
from typing import Final

from reluc.ir import gadgets
from reluc.ir.affine import Affine, constant, total
from reluc.ir.draft import INTERVAL, WINDOW, DraftEditor
from reluc.ir.settings import Settings
from reluc.ir.word_rules import SPLIT
from reluc.passes.words.plan import digits_at_once

_WIDEST_BITS: Final = 56  # so that the forms which only a proof reads, some times larger, still fit 64 bits
_MOST_OPENED: Final = 48  # variables, in the search for weights to reduce; it keeps long chains of sums linear in time

type Key = tuple[frozenset[tuple[int, int]], int]


def largest_size(settings: Settings) -> int:
    """What `Sheet.size` may reach. Cutting a row for the sake of its fan-in can take one more bit."""
    return min(settings.largest_value, 1 << _WIDEST_BITS) >> bool(settings.max_fan_in)


def variable_of(form: Affine) -> int:
    (variable,) = form.terms
    return variable


def top_level(form: Affine) -> int:
    """The lowest place from which the form's range has only two values: ⌊form / 2^place⌋ takes no more."""
    level = max((form.high - form.low).bit_length() - 1, 0)
    return level + ((form.high >> level) - (form.low >> level) > 1)


def residue(number: int, modulus: int) -> int:
    """The one nearest to 0."""
    return modulus // 2 - (modulus // 2 - number) % modulus


class Sheet:
    """Writes equations, and remembers them for the algebra that later cells need. No neuron is made twice."""

    def __init__(self, editor: DraftEditor, settings: Settings) -> None:
        self.editor, self.limit = editor, largest_size(settings)
        self.digits_at_once = digits_at_once(settings.prices)
        self.forms: dict[int, Affine] = {}  # of the linear variables
        self.neurons: dict[int, Affine] = {}
        self._made: dict[Key, Affine] = {}
        self._constants: dict[int, int] = {}
        self._gated: dict[Key, Affine] = {}

    def tight(self, form: Affine) -> Affine:
        """With the bounds that interval arithmetic gives, now that its terms are merged."""
        return self.editor.form(form.terms.items(), form.bias)

    def size(self, form: Affine) -> int:
        """At least either total of the row of a neuron that holds the form, or compares it with one of its values."""
        reach = 0
        for variable, weight in form.terms.items():
            low, high = self.editor.range_of(variable)
            reach += abs(weight) * max(high - min(low, 0), 1)
        return reach + max(form.low, -form.high, 0)

    def fits(self, form: Affine, times: int = 1) -> bool:
        return times * self.size(form) <= self.limit

    def has_digits(self, form: Affine, modulus: int) -> bool:
        """Whether its digits below the modulus can be extracted. That starts from a round number below its range."""
        unit = min(modulus, 1 << top_level(form))
        return form.high - form.low // unit * unit <= self.limit

    def linear(
        self, form: Affine, rule: int = INTERVAL, leaves: Sequence[int] = (), witnesses: Sequence[int] = ()
    ) -> Affine:
        """A new variable with the form's bounds, which the rule proves."""
        editor = self.editor
        variable, editor.variables = editor.variables, editor.variables + 1
        self.forms[variable] = form
        return Affine({variable: 1}, 0, *editor.claim(variable, form, rule, leaves, witnesses))

    def number(self, value: int) -> int:
        """A variable with this one value, which is how a rule is given a number."""
        if value not in self._constants:
            self._constants[value] = variable_of(self.linear(constant(value)))
        return self._constants[value]

    def neuron(self, form: Affine) -> Affine:
        if (key := _key(form)) not in self._made:
            self._made[key] = self.editor.relu(form)
            self.neurons[variable_of(self._made[key])] = form
        return self._made[key]

    def relu(self, form: Affine) -> Affine:
        """max(0, form), with no neuron where the sign is known."""
        form = self.tight(form)
        return form if form.low >= 0 else self.neuron(form) if form.high > 0 else constant(0)

    def has_ramp(self, form: Affine) -> bool:
        return _key(form) in self._made or _key(-form) in self._made

    def ramp(self, form: Affine) -> Affine:
        """max(0, form), from the neuron of the negated form if only that exists."""
        return form + self.relu(-form) if _key(form) not in self._made and self.has_ramp(form) else self.relu(form)

    def at_least(self, value: Affine, least: int, negated: bool = False) -> Affine:
        """[value >= least]. The last neuron holds that bit, or if `negated` its complement."""
        return 1 - gadgets.threshold(self, -value, 1 - least) if negated else gadgets.threshold(self, value, least)

    def gated(self, form: Affine, literal: int) -> Affine:
        """The form times a bit of the circuit, in one neuron."""
        bit, form = self.editor.literal(literal), self.tight(form)
        if not bit.terms or not form.terms:
            return form * bit.bias if not bit.terms else bit * form.bias
        if (key := _key(form)) not in self._gated:
            self._gated[key] = self.linear(form - form.low)
        shifted = self._gated[key]
        return (
            self.neuron((bit - 1) * max(shifted.high, 1) + shifted) + form.low * bit
        )  # the checker takes the first term as the bit

    def opened(self, form: Affine) -> Affine:
        """With the equations of its latest linear variables in their places."""
        for _ in range(_MOST_OPENED):
            if not (latest := max(form.terms.keys() & self.forms.keys(), default=0)):
                break
            form = self.with_equation(form, latest)
        return self.tight(form)

    def with_equation(self, form: Affine, variable: int) -> Affine:
        """Its bounds are of no use until it is made tight."""
        weight = form.terms.get(variable, 0)
        return total([form, Affine({variable: -weight}, 0, 0, 0), self.forms[variable] * weight]) if weight else form

    def peeled(self, value: Affine, unit: int, count: int) -> list[tuple[Affine, Affine]]:
        """The top digits of a variable in [0, unit·2^count), as many as one step takes, each with what it leaves."""
        digits, leaves = min(count, self.digits_at_once), [variable_of(value)]
        unit <<= count - digits
        steps = [self.at_least(value, least) for least in range(unit, value.high + 1, unit)]
        peeled = []
        for place in reversed(range(digits)):
            digit = total(step * ((at + 1 >> place & 1) - (at >> place & 1)) for at, step in enumerate(steps))
            if digit.low < 0 or digit.high > 1:
                digit = self.linear(digit.within(0, 1), WINDOW, leaves)
            value = self.linear((value - (unit << place) * digit).within(0, (unit << place) - 1), WINDOW, leaves)
            peeled.append((digit, value))
        return peeled

    def divided(self, value: Affine, divisor: int, with_digits: bool = False) -> tuple[Affine, Affine, list[Affine]]:
        """The quotient and the remainder of a variable that has a meaning, and the thresholds taken, lowest first.

        `with_digits` makes those the digits of the quotient. Otherwise the weights are first reduced modulo the divisor
        where that saves some.
        """

        def thresholds(form: Affine) -> int:
            return (form.high // divisor - form.low // divisor).bit_length()

        rest, quotient = value, constant(0)
        if not with_digits:
            if thresholds(value):
                whole = self.opened(value)
                terms = [(variable, residue(weight, divisor)) for variable, weight in whole.terms.items()]
                reduced = self.editor.form(terms, whole.bias % divisor)
                multiple = whole - reduced
                part = self.editor.form(((v, w // divisor) for v, w in multiple.terms.items()), whole.bias // divisor)
                if (
                    thresholds(reduced) < thresholds(value)
                    and self.size(reduced) + divisor <= self.limit
                    and self.fits(part, 2)
                ):
                    rest, quotient = reduced, part
            quotient += rest.low // divisor
            rest -= rest.low // divisor * divisor
        rest, count, digits = self.linear(rest), (rest.high // divisor).bit_length(), list[Affine]()
        while len(digits) < count:
            peeled = self.peeled(rest, divisor, count - len(digits))
            digits, rest = [digit for digit, _ in reversed(peeled)] + digits, peeled[-1][1]
        quotient += total(digit * (1 << place) for place, digit in enumerate(digits))
        return self.quotient(value, divisor, quotient, rest), rest, digits

    def quotient(self, value: Affine, divisor: int, form: Affine, remainder: Affine) -> Affine:
        """A variable for a form that is ⌊value / divisor⌋, since it leaves this remainder."""
        form = Affine(form.terms, form.bias, value.low // divisor, value.high // divisor)
        return self.linear(form, SPLIT, [variable_of(value), variable_of(remainder), self.number(divisor)])


def _key(form: Affine) -> Key:
    return frozenset(form.terms.items()), form.bias
