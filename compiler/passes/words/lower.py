"""Words as neurons, with the records that prove them.

While proofs are being written, every gate of the circuit keeps its own equation and every variable of a word is stated
as a sum of the circuit's nets, so no proof depends on another's. The cheap equations come back at the end.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from reluc.ir import gadgets
from reluc.ir.affine import Affine, constant, total
from reluc.ir.draft import DIGITS, FORGET, LINEAR, NEXT_DIGIT, RESTORE, WINDOW, DraftEditor
from reluc.passes.words.word import Chain, Cube, Equality, Limb, Run, Sum, Switch, Term, Word, Words

literal_form = DraftEditor.literal


def number_of(variable: Affine) -> int:
    return next(iter(variable.terms))


def weighted(bits: Iterable[Affine]) -> Affine:
    return total(bit * (1 << place) for place, bit in enumerate(bits))


class Lowering:
    def __init__(self, editor: DraftEditor, words: Words, digits_at_once: int) -> None:
        self._editor, self._words, self._digits_at_once = editor, words, digits_at_once
        self._packed: dict[tuple[Word, int], tuple[Affine, int]] = {}  # by lowest bit: a variable, and where it ends
        self._cubes: dict[Cube, Affine] = {}
        self._extracted: list[tuple[int, Affine]] = []  # literals, each with a variable that equals it
        self._cheap: list[tuple[Affine, Affine]] = []  # variables, each with the form that it is to end with

    def run(self) -> None:
        editor = self._editor
        for word in self._words:
            if isinstance(word, Sum):
                self._sum(word)
            elif isinstance(word, Chain):
                self._chain(word)
            elif isinstance(word, Equality):
                self._equality(word)
            else:
                assert isinstance(word, Switch)
                for limb in word.limbs:
                    self._switch(word, limb)
        for literal, digit in self._extracted:
            editor.claim(literal >> 1, 1 - digit if literal & 1 else digit, WINDOW, [literal >> 1])
        for variable, form in self._cheap:
            editor.claim(number_of(variable), form.within(variable.low, variable.high), RESTORE)

    def _value(self, terms: Iterable[Term], limb: Limb) -> Affine:
        """The sum of the terms that lie in a limb, in units of its lowest bit."""
        runs, plain = self._words.split((bit, place - limb.low) for bit, place in terms)
        parts = [literal_form(literal) * (1 << place) for literal, place in plain]
        return total(parts + [self._run(run) * (1 << run.place) for run in runs])

    def _run(self, run: Run) -> Affine:
        parts, index = [], run.low
        while index < run.high:
            value, end = self._packed.get((run.word, index), (None, index + 1))
            if value is None or end > run.high:
                value, end = literal_form(run.word.bits[index]), index + 1
            parts.append(value * (1 << index - run.low))
            index = end
        return (1 << run.high - run.low) - 1 - total(parts) if run.negated else total(parts)

    def _remainders(self, value: Affine, width: int) -> tuple[list[Affine], list[Affine]]:
        """At least `width` digits of a variable, and its remainders modulo 1, 2, 4 and so on. Unread ones are free."""
        editor = self._editor
        top = max(width, int(value.high).bit_length())
        digits: list[Affine] = []
        remainders = [value]
        while top > 1:
            # A group of digits takes a threshold for each of its values. None straddles the width: carries are urgent.
            place = max(top - self._digits_at_once, width if top > width else 1)
            weight, leaves = 1 << place, [number_of(value)]
            steps = [
                gadgets.threshold(editor, value, least) if least < value.high else editor.relu(value - (least - 1))
                for least in range(weight, value.high + 1, weight)
            ]
            group = [
                total(step * ((count + 1 >> bit & 1) - (count >> bit & 1)) for count, step in enumerate(steps))
                for bit in range(top - place)
            ]
            group = [editor.define(bit.within(0, 1), leaves) if len(bit.terms) > 1 else bit for bit in group]
            if steps:
                value = editor.define((value - weight * total(steps)).within(0, weight - 1), leaves)
            digits += reversed(group)
            remainders += (value + weight * weighted(group[:bits]) for bits in reversed(range(top - place)))
            top = place
        return [value, *reversed(digits)], [constant(0), *reversed(remainders)]

    def _digits(self, word: Word, limb: Limb, value: Affine) -> tuple[list[Affine], Affine]:
        """Variables for the bits of a limb, still to be tied to the circuit's; and what the limb carries out."""
        editor = self._editor
        low, middle, high = limb
        digits, remainders = self._remainders(value, high - low)
        copies = [editor.define(Affine(digit.terms, digit.bias, 0, 1)) for digit in digits[: high - low]]
        first = middle - low if middle - low > 1 else 0
        self._extracted += zip(word.bits[low + first : high], copies[first:], strict=True)
        self._cheap += zip(copies[first:], digits[first : high - low], strict=True)
        if first:
            packed = editor.define(remainders[first])
            form = weighted(copies[:first]).within(packed.low, packed.high)
            editor.claim(number_of(packed), form, LINEAR, [number_of(value)])
            self._packed[word, low] = packed, middle
            self._cheap.append((packed, remainders[first]))
        return copies, weighted(digits[high - low :])

    def _tie(self, digits: Sequence[Affine], bits: Sequence[int], leaves: Sequence[int] = ()) -> None:
        for place, (digit, literal) in enumerate(zip(digits, bits, strict=True)):
            rule = NEXT_DIGIT if place else DIGITS
            self._editor.claim(number_of(digit), literal_form(literal), rule, () if place else leaves)

    def _sum(self, word: Sum) -> None:
        editor = self._editor
        digits: list[Affine] = []
        carry = constant(0)
        for limb in word.limbs:
            terms = ((literal, place) for place in range(limb.low, limb.high) for literal in word.columns[place])
            form = self._value(terms, limb) + carry
            copies, carry = self._digits(word, limb, value := editor.define(form))
            if carry.terms and carry.high > (most := value.high >> limb.high - limb.low):
                carry = editor.define(carry.within(0, most), [number_of(value)])
            digits += copies
        for step in word.steps + word.blurred:
            form = total(literal_form(literal) * weight for literal, weight in step.terms) + step.bias
            editor.claim(step.node, Affine(form.terms, form.bias, 0, 1), WINDOW, step.leaves)
        self._tie(digits, word.bits)
        for step in word.steps + word.blurred:
            editor.claim(step.node, Affine({}, 0, 0, 1), FORGET)

    def _chain(self, word: Chain) -> None:
        editor, carry, stretches = self._editor, constant(0), word.stretches()
        for low, _, high in word.limbs:
            weights = [weight for weight, _ in islice(word.weights(low), high - low)]
            parts = [carry]
            for part in stretches:
                if low <= part.low < high:
                    terms = ((bit, place) for place in range(part.low, part.high) for bit in word.columns[place])
                    parts.append(self._value(terms, part) * weights[part.low - low])
            tie = sum(weight * (quorum - 1) for weight, quorum in zip(weights, word.quorums[low:high], strict=True))
            if word.in_one_layer:
                excess = editor.define(total(parts) - tie)
                carry = editor.define((editor.relu(excess) - editor.relu(excess - 1)).within(0, 1), [number_of(excess)])
            else:
                carry = gadgets.threshold(editor, total(parts), tie + 1)
        self._decide(word, carry, word.leaves)

    def _equality(self, word: Equality) -> None:
        editor = self._editor
        failures = [literal_form(literal ^ 1) for literal in word.conditions]
        for limb in word.limbs:
            one, other = (self._value(terms[limb.low : limb.high], limb) for terms in word.operands())
            failures += (editor.relu(one - other), editor.relu(other - one))
        literals = [*word.conditions, *(literal for pair in reversed(word.pairs) for literal in pair)]
        self._decide(word, editor.relu(1 - total(failures)), [literal >> 1 for literal in literals])

    def _decide(self, word: Word, result: Affine, leaves: Sequence[int]) -> None:
        """Give a word of one bit its value."""
        (literal,) = word.bits
        copy = self._editor.define(result)
        self._editor.claim(number_of(copy), literal_form(literal), WINDOW, leaves)
        self._extracted.append((literal, copy))
        self._cheap.append((copy, result))

    def _switch(self, word: Switch, limb: Limb) -> None:
        editor = self._editor
        low, middle, high = limb
        default, *choices = (self._value(terms[low:high], limb) for terms in word.operands())
        parts = [default]
        for cube, choice in zip(word.cubes, choices, strict=True):
            difference = choice - default
            if not difference.terms and not difference.bias:
                continue
            failures = total(literal_form(literal ^ 1) for literal in cube)
            parts.append(gadgets.gate(editor, difference - min(difference.low, 0), failures))
            if difference.low < 0:
                if cube not in self._cubes:
                    self._cubes[cube] = editor.relu(1 - failures) if len(cube) > 1 else 1 - failures
                parts.append(self._cubes[cube] * difference.low)
        bits = weighted(map(literal_form, word.bits[low:high]))
        value, cheap = editor.define(bits), total(parts)
        data = [source[place] >> 1 for place in reversed(range(low, high)) for source in (word.default, *word.choices)]
        leaves = [node for node in dict.fromkeys(word.leaves + data) if node]
        editor.claim(number_of(value), cheap.within(0, value.high), WINDOW, leaves)
        editor.claim(number_of(value), bits, RESTORE)
        self._cheap.append((value, cheap))
        if middle == high and high - low > 1:
            self._packed[word, low] = value, high
        else:
            self._tie(self._digits(word, limb, value)[0], word.bits[low:high])
