"""The lean gadgets: small functions in the fewest neurons. Standard library only, so generators can carry it.

A *bit* is a form that is 0 or 1 on every input, and `1 - bit` is its negation.
"""

from collections.abc import Sequence

from reluc.ir.affine import Affine, Number, Sink, total


def and_(sink: Sink, bits: Sequence[Affine]) -> Affine:
    """One neuron."""
    return sink.relu(total(bits) - (len(bits) - 1))


def or_(sink: Sink, bits: Sequence[Affine]) -> Affine:
    """One neuron."""
    return 1 - sink.relu(1 - total(bits))


def xor(sink: Sink, bits: Sequence[Affine]) -> Affine:
    """⌈log₂ k⌉ neurons for k bits."""
    count = total(bits)
    for level in reversed(range((len(bits) - 1).bit_length())):
        count = reflect(sink, count, level)
    return count


def reflect(sink: Sink, count: Affine, level: int) -> Affine:
    """One neuron. Reflecting a count about 2^level keeps its parity and halves its range."""
    return (count - 2 * sink.relu(count - (1 << level))).within(0, 1 << level)


def mux(sink: Sink, select: Affine, if_one: Affine, if_zero: Affine) -> Affine:
    """One neuron, for bits or for whole words: the second choice plus the gated difference."""
    difference = if_one - if_zero
    shift = -difference.low
    gated = gate(sink, difference + shift, 1 - select)
    return (if_zero + gated - shift * select).within(min(if_one.low, if_zero.low), max(if_one.high, if_zero.high))


def gate(sink: Sink, value: Affine, failures: Affine) -> Affine:
    """One neuron: the non-negative `value` where `failures` is 0, and 0 where it is 1 or more."""
    return sink.relu(value - value.high * failures)


def threshold(sink: Sink, value: Affine, least: Number, steepness: Number = 1) -> Affine:
    """Two neurons for [value >= least]. No smaller value may come closer to `least` than 1 / steepness."""
    return sink.relu(1 - sink.relu((least - value) * steepness))


def equality(sink: Sink, value: Affine, target: Number, steepness: Number = 1) -> Affine:
    """Three neurons for [value == target]. No other value may come closer to `target` than 1 / steepness."""
    distance = (value - target) * steepness
    return sink.relu(1 - sink.relu(distance) - sink.relu(-distance))
