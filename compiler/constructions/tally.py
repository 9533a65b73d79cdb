"""Measuring a construction without keeping it, and choosing the cheapest of several."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from reluc.ir.affine import Affine, Sink, variable
from reluc.ir.settings import Settings

# Writes the neurons of a table into a sink: from the bits of its inputs, lowest first, to those of its outputs.
Construction = Callable[[Sink, Sequence[Affine]], list[Affine]]


class Tally:
    """A sink that counts what a construction with integer weights would take."""

    def __init__(self, construction: Construction, inputs: int) -> None:
        self.construction = construction
        self.neurons = self.wires = self.p_size = self.depth = 0
        self.largest_total = 1
        self.lengths: list[int] = []  # the fan-in of each row
        self._uppers, self._levels = [1] * inputs, [0] * inputs
        for form in construction(self, [variable(index) for index in range(inputs)]):
            if form.bias or list(form.terms.values()) != [1]:
                self._count(form)

    def relu(self, form: Affine) -> Affine:
        self._count(form)
        self.neurons += 1
        self._levels.append(1 + max(map(self._levels.__getitem__, form.terms), default=0))
        self.depth = max(self.depth, self._levels[-1])
        self._uppers.append(max(form.high, 1))
        return variable(len(self._uppers) - 1, max(form.high, 0))

    def _count(self, form: Affine) -> None:
        reaches = [weight * self._uppers[source] for source, weight in form.terms.items()]
        net, gross = sum(reaches) + form.bias, sum(map(abs, reaches)) + abs(form.bias)
        self.largest_total = max(self.largest_total, (gross + abs(net)) // 2)
        wires = len(reaches) + bool(form.bias)
        self.wires += wires
        self.p_size += sum(map(int.bit_length, form.terms.values())) + form.bias.bit_length() + wires
        self.lengths.append(len(reaches))

    @property
    def precision(self) -> int:
        return max(1, (self.largest_total - 1).bit_length())

    @property
    def fan_in(self) -> int:
        return max(self.lengths, default=0)

    def is_precise(self, settings: Settings) -> bool:
        is_narrow = not settings.operand_bits or max(self._uppers, default=0) <= settings.largest_value
        return is_narrow and (settings.precision is None or self.precision <= settings.precision)

    def fits(self, settings: Settings) -> bool:
        return self.is_precise(settings) and self.fan_in <= (settings.max_fan_in or self.fan_in)

    def price(self, settings: Settings) -> float:
        """With the partial sums that rows past the fan-in would need."""
        limit = settings.max_fan_in
        sums = sum((length - 2) // (limit - 1) for length in self.lengths if length > limit) if limit else 0
        return settings.prices.total(self.neurons + sums, self.wires + 2 * sums, self.p_size + 4 * sums, self.depth)


@dataclass(frozen=True)
class Size:
    """What a construction is expected to take, from its shape alone."""

    neurons: float
    wires: float
    p_size: float
    depth: float
    precision: int

    def price(self, settings: Settings) -> float:
        return settings.prices.total(self.neurons, self.wires, self.p_size, self.depth)


def cheapest(tallies: Iterable[Tally], settings: Settings) -> Tally | None:
    return min(tallies, key=lambda tally: tally.price(settings), default=None)
