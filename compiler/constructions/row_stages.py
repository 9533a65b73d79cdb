"""Neurons that fetch a word from a list by its index. Each stage serves several lists at once, whose words are all
below `bound`, and takes the index's bits lowest first."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from reluc.constructions.digits import horner
from reluc.ir import gadgets
from reluc.ir.affine import Affine, Sink, constant, total

Words = Sequence[int]


def chain(sink: Sink, bits: Sequence[Affine], lists: Sequence[Words], bound: int) -> list[Affine]:
    """Fan-in 2, and one neuron for two words: adding bound·index² makes the list convex, and so the maximum of its
    chords."""
    index, count = horner(sink, bits), 1 << len(bits)
    fetched = []
    for words in lists:
        convex = [word + bound * row * row for row, word in enumerate(words)]
        slopes = [convex[row + 1] - convex[row] for row in range(0, count, 2)]
        chords = [(slope, convex[2 * pair] - 2 * pair * slope) for pair, slope in enumerate(slopes)]
        lead = constant(0)  # how far the highest chord so far is above the latest
        for (slope, start), (next_slope, next_start) in pairwise(chords):
            lead = sink.relu(lead + (slope - next_slope) * index + (start - next_start))
        slope, start = chords[-1]
        word = sink.relu((lead + slope * index + start).within(0, convex[-1]))
        for position, bit in reversed(list(enumerate(bits))):
            rest = word - (bound << position) * sink.relu(index - count * (1 - bit))
            word = sink.relu(rest if position else rest.within(0, bound - 1))
        fetched.append(word)
    return fetched


def free_grid(sink: Sink, bits: Sequence[Affine], lists: Sequence[Words], bound: int) -> list[Affine]:
    """Any fan-in: a one-hot code of the low half of the index, and a gated word for each value of the high half."""
    low_bits = len(bits) - len(bits) // 2
    one_hot = [sink.relu(1 - distance) for distance in _distances(bits[:low_bits])]
    gates = [-bound * distance for distance in _distances(bits[low_bits:])]
    fetched = []
    for words in lists:
        gated = [
            sink.relu(
                _exclusive([*map(Affine.__mul__, one_hot, words[row << low_bits : row + 1 << low_bits], strict=False)])
                + gate
            )
            for row, gate in enumerate(gates)
        ]
        fetched.append(sink.relu(_exclusive(gated)))
    return fetched


def grid(sink: Sink, bits: Sequence[Affine], lists: Sequence[Words], bound: int, fan_in: int) -> list[Affine]:
    """The free grid with decoders for its codes and trees for its sums."""
    low_bits = len(bits) - len(bits) // 2
    one_hot, chosen = _decoder(sink, bits[:low_bits]), _decoder(sink, bits[low_bits:])
    fetched = []
    for words in lists:
        gated = []
        for row, is_chosen in enumerate(chosen):
            terms = [*map(Affine.__mul__, one_hot, words[row << low_bits : row + 1 << low_bits], strict=False)]
            highest = max(term.high for term in terms)
            root = _tree(sink, [*terms, bound * is_chosen], fan_in, highest, len(terms)) - bound
            gated.append(sink.relu(root.within(root.low, highest)))
        highest = max(word.high for word in gated)
        fetched.append(sink.relu(_tree(sink, gated, fan_in, highest, len(gated))) if len(gated) > 1 else gated[0])
    return fetched


def decoder_neurons(bits: int) -> int:
    return 1 if bits < 2 else 2**bits + decoder_neurons(bits // 2) + decoder_neurons(bits - bits // 2)


def _distances(bits: Sequence[Affine]) -> list[Affine]:
    """The Hamming distance from the bits to each pattern."""
    return [
        total(1 - bit if pattern >> position & 1 else bit for position, bit in enumerate(bits))
        for pattern in range(1 << len(bits))
    ]


def _decoder(sink: Sink, bits: Sequence[Affine]) -> list[Affine]:
    if len(bits) < 2:
        return [sink.relu(1 - bits[0]), bits[0]] if bits else [sink.relu(constant(1))]
    low_bits = len(bits) - len(bits) // 2
    high, low = _decoder(sink, bits[low_bits:]), _decoder(sink, bits[:low_bits])
    return [gadgets.and_(sink, [a, b]) for a in high for b in low]


def _exclusive(terms: Sequence[Affine]) -> Affine:
    """The sum of terms that are not negative, and of which at most one is not 0."""
    return total(terms).within(0, max(term.high for term in terms))


def _tree(sink: Sink, terms: Sequence[Affine], fan_in: int, highest: int, exclusive: int) -> Affine:
    """A sum in at most `fan_in` terms. The first `exclusive` of them total at most `highest`."""
    # Beside each term is what the others can add to that.
    queue = deque((term, 0 if position < exclusive else term.high) for position, term in enumerate(terms))
    while True:
        taken = [queue.popleft() for _ in range(min(fan_in, len(queue)))]
        extra = sum(beyond for _, beyond in taken)
        partial = total(term for term, _ in taken).within(0, highest + extra)
        if not queue:
            return partial
        queue.append((sink.relu(partial), extra))
