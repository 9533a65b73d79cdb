"""Where the bits of the cells' results are: each lies in a limb, a number whose digits are extracted on demand."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from reluc.ir.affine import Affine, constant, total
from reluc.ir.arrays import Array
from reluc.ir.draft import WINDOW
from reluc.ir.logic import Word
from reluc.ir.word_rules import MEANING, SPLIT
from reluc.passes.arithmetic.sheet import Sheet, residue, top_level, variable_of

UNNAMED = 0  # in place of the node of a digit that the circuit does not have


class Limb:
    """A variable whose low digits are some nodes.

    It is *exact* if its range leaves it only two values from some digit up, the *top*. That digit then stands for all
    higher ones, and the variable is a weighted sum of its digits. Otherwise it has wrapped, and holds a carry too.
    Digits are extracted from the top down, and each step leaves the remainder as a variable.
    """

    def __init__(self, numbers: Numbers, value: Affine, nodes: Sequence[int], known: Sequence[Affine] = ()) -> None:
        """`known` are the digits, where the variable was made from them."""
        self._sheet, self._numbers, self._known = numbers.sheet, numbers, known
        self.value, self.width = value, len(nodes)
        level = top_level(value)
        self.is_exact = level < len(nodes)
        self._level = level = min(level, len(nodes))
        self.nodes, self.weights, self.offset = list(nodes[:level]), [1 << place for place in range(level)], 0
        self._remainders: dict[int, Affine] = {}
        self._digits: dict[int, Affine] = {}
        self._floors: dict[int, Affine] = {}
        if self.is_exact:
            self._tie_to_top(nodes[level:])
        needed = (place for place, node in enumerate(self.nodes) if numbers.is_needed(node))
        self._lowest_cut = next(needed, len(nodes) + 1)  # down to where digits are extracted in any case

    def _tie_to_top(self, nodes: Sequence[int]) -> None:
        below, above = self.value.low >> self._level, self.value.high >> self._level
        self._is_above = 0  # the literal that tells the two values apart
        for place, node in enumerate(nodes):
            at_below, at_above = below >> place & 1, above >> place & 1
            if node != UNNAMED and at_below != at_above and not self._is_above:
                self._is_above = 2 * node + at_below
            elif node != UNNAMED:
                self._numbers.ties[node] = at_below if at_below == at_above else self._is_above ^ at_below
        self.offset = (above if self._is_above & 1 else below) << self._level
        if below != above:
            self.nodes.append(self._is_above >> 1)
            self.weights.append((-1 if self._is_above & 1 else 1) << self._level)

    def condition(self, literal: int) -> Affine | None:
        """For a literal of the top digit: a form that is positive exactly where it holds."""
        if self._known or not (self.is_exact and self._level and literal >> 1 == self._is_above >> 1):
            return None
        least = self.value.high >> self._level << self._level
        return self.value - least + 1 if literal == self._is_above else least - self.value

    def top_variables(self) -> set[int]:
        """The variables between the value and its top digit."""
        sheet, found, pending = self._sheet, set(), [variable_of(self.floor(self._level))]
        while pending:
            if (variable := pending.pop()) not in self.value.terms:
                found.add(variable)
                pending += (sheet.forms.get(variable) or sheet.neurons[variable]).terms
        return found

    def carry(self) -> Affine:
        """The number above the limb's digits."""
        below, above, places = self.value.low >> self._level, self.value.high >> self._level, self.width - self._level
        if self.is_exact and below >> places == above >> places:
            return constant(below >> places)
        return self.floor(self._level) + ((below >> places) - below)

    def remainder(self, place: int) -> Affine:
        """The value modulo 2^place."""
        sheet, remainders = self._sheet, self._remainders
        if not remainders:
            self._start()
        while (top := next(reversed(remainders))) > place:
            whole = remainders[top]
            for digit, rest in [self._known_step(top - 1)] if self._known else sheet.peeled(whole, 1, top):
                top -= 1
                leaves = [variable_of(whole), variable_of(rest), sheet.number(1 << top)]
                if self.nodes[top] == UNNAMED:
                    sheet.linear(digit, SPLIT, leaves)
                else:
                    sheet.editor.claim(self.nodes[top], Affine(digit.terms, digit.bias, 0, 1), SPLIT, leaves)
                self._digits[top], remainders[top], whole = digit, rest, rest
        return remainders[place]

    def _known_step(self, place: int) -> tuple[Affine, Affine]:
        lower = total(digit * (1 << at) for at, digit in enumerate(self._known[:place]))
        return self._known[place] if place < len(self._known) else constant(0), self._sheet.linear(lower)

    def _start(self) -> None:
        sheet, value, level = self._sheet, self.value, self._level
        if not self.is_exact:
            self._floors[level], self._remainders[level], _ = sheet.divided(value, 1 << level)
            return
        below, literal = value.low >> level, self._is_above
        if self._known:
            is_above, rest = self._known_step(level)
        else:
            # An AND can absorb a comparison only if its last neuron holds the literal that the AND reads.
            # The complement adds to the remainder's row, so it needs room there.
            has_room = value.high - min(value.low, 0) + (1 << level) <= sheet.limit
            is_above = sheet.at_least(value, below + 1 << level, has_room and self._numbers.is_read_negated(literal))
            rest = (value - (below + is_above) * (1 << level)).within(0, (1 << level) - 1)
            rest = sheet.linear(rest, WINDOW, [variable_of(value)])
        self._remainders[level] = rest
        self._floors[level] = sheet.quotient(value, 1 << level, below + is_above, rest)
        if literal:
            bit = self._floors[level] - below
            sheet.editor.claim(literal >> 1, 1 - bit if literal & 1 else bit, MEANING)

    def floor(self, place: int) -> Affine:
        """⌊value / 2^place⌋."""
        remainder = self.remainder(place)
        if place not in self._floors:
            digits = (self._digits[at] * (1 << at - place) for at in range(place, self._level))
            form = total([self._floors[self._level] * (1 << self._level - place), *digits])
            self._floors[place] = self._sheet.quotient(self.value, 1 << place, form, remainder)
        return self._floors[place]

    def bit(self, place: int) -> Affine:
        self.remainder(place)
        return self._sheet.editor.literal(2 * self.nodes[place])

    def cost_of_bits(self) -> int:
        """The neurons that all its digits take, beyond those of the digits that are extracted anyway."""
        if self._known:
            return 0
        return 2 * max(min(self._lowest_cut, len(self.nodes), *self._remainders) - 1, 0)

    def read(self, weights: dict[int, int], modulus: int, lazily: bool) -> Affine:
        """Σ weight·digit, modulo `modulus` unless that is 0, from as few extracted digits as will do.

        `lazily`, it may include a multiple of the modulus where that spares extracting digits.
        """

        def follows(first: int, place: int) -> bool:
            """Whether a digit's weight is that of the digit `first`, scaled as it is in the value."""
            excess = weights.get(place, 0) - weights[first] * (self.weights[place] >> first)
            return not (excess % modulus if modulus else excess)

        digits, used, parts, run = len(self.nodes), max(weights) + 1, [], 0
        if 0 in weights and self._level:
            run = sum(1 for _ in takewhile(lambda place: follows(0, place), range(digits)))
            if run == digits and (self.is_exact or (modulus and not (weights[0] << digits) % modulus)):
                is_cut = min(self._lowest_cut, *self._remainders, used + 1) <= used
                if (self.is_exact and used == digits) or (lazily and not is_cut):
                    return (self.value - self.offset) * weights[0]
            if (run := min(run, used, self._level)) > 1:
                parts.append(self.remainder(run) * weights[0])
        single = sorted(place for place in weights if place >= run or run < 2)
        if self.is_exact and len(single) > 1 and all(follows(single[0], place) for place in range(single[0], digits)):
            return total([*parts, (self.floor(single[0]) - (self.offset >> single[0])) * weights[single[0]]])
        return total(parts + [self.bit(place) * weights[place] for place in single])


class Numbers:
    """Reads the words of the circuit as numbers. A *sum of digits* is a form whose variables are all nodes."""

    def __init__(self, sheet: Sheet, needed: Array, negated: Array, signs: set[int]) -> None:
        """`needed` marks the nodes that gates and outputs read, `negated` those that most ANDs read negated."""
        self.sheet, self._needed, self._negated = sheet, needed, negated
        self.ties: dict[int, int] = {}  # nodes that a range shows to equal a constant or a lower digit's literal
        self.places: dict[int, tuple[Limb, int]] = {}
        self.signs = signs  # nodes that were last seen as the sign of a number

    def is_needed(self, node: int) -> bool:
        return node != UNNAMED and bool(self._needed[node])

    def is_read_negated(self, literal: int) -> bool:
        return bool(self._negated[literal >> 1]) != literal & 1

    def add(self, value: Affine, nodes: Sequence[int], known: Sequence[Affine] = ()) -> Limb:
        limb = Limb(self, value, nodes, known)
        self.places.update((node, (limb, place)) for place, node in enumerate(limb.nodes) if node != UNNAMED)
        if limb.weights and limb.weights[-1] < 0:
            self.signs.add(limb.nodes[-1])
        return limb

    def literal(self, literal: int) -> int:
        return self.ties.get(literal >> 1, literal & ~1) ^ (literal & 1)

    def extracted(self, literal: int) -> int:
        """An equal literal, whose node has an equation or a gate."""
        literal = self.literal(literal)
        if literal >> 1 in self.places:
            limb, place = self.places[literal >> 1]
            limb.bit(place)
        return literal

    def digits(self, word: Word, modulus: int = 0) -> Affine:
        """A word as a sum of digits, with its weights reduced unless the modulus is 0."""
        terms: dict[int, int] = defaultdict(int)
        bias = 0
        for place, literal in enumerate(map(self.literal, word)):
            terms[literal >> 1] += (-1 if literal & 1 else 1) << place
            bias += (literal & 1) << place
        terms.pop(0, None)
        return self.reduced(Affine(terms, bias, 0, 0), modulus)

    def reduced(self, digits: Affine, modulus: int) -> Affine:
        """A weight of half the modulus is as good negated. It is then a sign only if its node was one before."""
        terms, before = {}, 0
        for node, weight in digits.terms.items():
            weight = residue(weight, modulus) if modulus else weight
            if modulus and 2 * weight == modulus and before:
                weight *= -1 if (before < 0) != (node in self.signs) else 1
            elif before and abs(weight) == 2 * abs(before):
                (self.signs.add if weight == -2 * before else self.signs.discard)(node)
            if weight:
                terms[node] = before = weight
        low, high = (sum(pick(weight, 0) for weight in terms.values()) for pick in (min, max))
        form = Affine(terms, digits.bias, digits.bias + low, digits.bias + high)
        return centred(form, modulus) if modulus else form

    def read(self, digits: Affine, modulus: int = 0, lazily: bool = False) -> Affine:
        """A sum of digits as a form in the variables that hold them."""
        groups: dict[Limb, dict[int, int]] = defaultdict(dict)
        plain = []
        for node, weight in digits.terms.items():
            if node in self.places:
                limb, place = self.places[node]
                groups[limb][place] = weight
            else:
                plain.append((node, weight))
        parts = [limb.read(weights, modulus, lazily) for limb, weights in groups.items()]
        return total([self.sheet.editor.form(plain, digits.bias), *parts])

    def word(self, word: Word, modulus: int = 0, lazily: bool = False) -> Affine:
        return self.read(self.digits(word, modulus), modulus, lazily)

    def cost_of_bits(self, digits: Affine) -> int:
        limbs = {self.places[node][0] for node in digits.terms if node in self.places}
        return sum(limb.cost_of_bits() for limb in limbs)


def centred(form: Affine, modulus: int) -> Affine:
    """Less a multiple of the modulus that leaves it around 0; or in [0, modulus), if it varies and that can be had."""
    fits = form.terms and form.low // modulus == form.high // modulus
    return form - modulus * (form.low // modulus if fits else (form.low + form.high + modulus - 1) // (2 * modulus))
