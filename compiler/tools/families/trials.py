"""The inputs on which a member is tried, and what its reference function gives for them."""

import random
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError
from reluc.ir.network import Network
from reluc.ir.simulate import every_vector, unpack
from reluc.tools.families.definition import Family

_MOST = 4096
_SAMPLES = 256
_FEWEST = 26  # two rounds of `_samples`
_SAMPLED_BITS = 1 << 22  # wider networks get fewer samples
_RATIONAL_TERMS = 1 << 22  # wires × vectors, where weights need unbounded arithmetic


def trials_for(member: Circuit | Network, seed: int) -> Array:
    affordable = _MOST
    if isinstance(member, Network) and not member.rows.is_int64:
        affordable = _RATIONAL_TERMS // (len(member.rows.sources) + 1)
    return trial_vectors(member.input_count, seed, min(_MOST, max(_FEWEST, affordable)))


def trial_vectors(inputs: int, seed: int = 0, most: int = _MOST) -> Array:
    """uint8 [vectors, inputs]: every vector if there are at most `most`, else seeded ones."""
    if inputs < most.bit_length():
        return np.ascontiguousarray(unpack(every_vector(inputs), 1 << inputs))
    count = min(most, _SAMPLES, max(_FEWEST, _SAMPLED_BITS // inputs))
    return np.array(list(islice(_samples(inputs, random.Random(seed)), count)), np.uint8)


def describe_trials(vectors: Array) -> str:
    count, inputs = vectors.shape
    if count < 1 << inputs:
        return f"{count} sampled inputs"
    return f"all {count:,} inputs" if inputs else "its one input"


def _samples(inputs: int, rng: random.Random) -> Iterator[list[int]]:
    """Uniform bits are almost never equal halves, a palindrome, a tie or well bracketed, so those are made on purpose.
    Each comes also with one bit changed."""

    def bits(count: int, density: float = 0.5) -> list[int]:
        return [int(rng.random() < density) for _ in range(count)]

    yield [0] * inputs
    yield [1] * inputs
    while True:
        half, middle = bits(inputs // 2), bits(inputs % 2)
        tie = rng.sample([0, 1] * len(half), 2 * len(half))
        depths = list(accumulate((1 - 2 * bit for bit in tie), initial=0))
        lowest = depths.index(min(depths))
        for vector in (
            bits(inputs),
            bits(inputs, inputs ** -rng.random()),
            half + middle + half,
            half + middle + half[::-1],
            half + middle + [1 - bit for bit in half],
            tie[lowest:] + tie[:lowest] + middle,
        ):
            yield vector
            changed = rng.randrange(inputs)
            yield [bit ^ (position == changed) for position, bit in enumerate(vector)]


def reference_outputs(family: Family, n: int, vectors: Array) -> Array:
    *widths, outputs = family.ports(n)
    buses = np.split(vectors, np.cumsum(widths)[:-1], axis=1)
    packed = [np.packbits(bus, axis=1, bitorder="little") for bus in buses]
    values = (family.reference(n, *(int.from_bytes(bus, "little") for bus in row)) for row in zip(*packed, strict=True))
    data = b"".join(int(value).to_bytes(-(-outputs // 8), "little") for value in values)
    return np.unpackbits(np.frombuffer(data, np.uint8).reshape(len(vectors), -1), 1, outputs, "little")


def require_agreement(vectors: Array, found: Array, expected: Array) -> None:
    wrong = np.flatnonzero((found != expected).any(axis=1))
    if len(wrong):
        given, output, reference = (_shown(table[wrong[0]].tolist()) for table in (vectors, found, expected))
        raise MismatchError(
            f"wrong on {len(wrong)} of {len(vectors)} inputs: {given} gives {output}, and the reference {reference}"
        )


def _shown(values: Sequence[object]) -> str:
    separator = "" if all(value in (0, 1) for value in values) else " "
    return '"' + separator.join(map(str, values[:200])) + ('..."' if len(values) > 200 else '"')
