"""A search for the network with the fewest neurons, for functions of a few bits.

Take truth tables as vectors. A network is finished once its values span the outputs. A neuron that lies in the span
of the values and the outputs together is a *hit*: it brings one more dimension of the outputs, and never does harm.
Any other is *spare*. So the search takes every hit that it sees, and branches only on spare neurons, preferring those
that turn many others into hits. Neurons are compared by random projections, and every step is then made exactly.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from reluc.constructions.chain import Chain, cube, inputs_of
from reluc.constructions.four_inputs import INPUTS, listed_network
from reluc.ir.arrays import Array

MOST_INPUTS = 6
_MOST_SPARE = 4  # among so many the search is blind, and splitting on an input does better
_CANDIDATES = 10_000  # neurons looked at in one step, on four inputs; it doubles with each further input
_CHILDREN = 2  # of one state among several; siblings are much alike, so more would crowd out the rest
_HEAVIEST = 4  # weight of a candidate
_HITS_TRIED = 48  # in one step; the lightest come first, and the rest seldom add a dimension
_LARGEST = 1 << 10  # coefficient or value; it saves precision, and keeps the projections exact in float64
_MIXER = np.random.default_rng(0).integers(1, 1 << 18, (1 << MOST_INPUTS, 2))


@dataclass(frozen=True, eq=False)
class Span:
    """Some neurons, and what they span. Each vector v is `v @ coordinates @ values + v @ residue`, all in integers."""

    rows: tuple[list[int], ...]
    values: Array
    coordinates: Array
    residue: Array

    @staticmethod
    @cache
    def affine(inputs: int) -> Span:
        values = cube(inputs)
        coordinates = np.zeros(values.shape[::-1], np.int64)
        coordinates[0] = [1, *[-1] * inputs]
        coordinates[1 << np.arange(inputs), 1 + np.arange(inputs)] = 1
        return Span((), values, coordinates, np.eye(1 << inputs, dtype=np.int64) - coordinates @ values)

    def with_neuron(self, sums: Array) -> Span | None:
        """With max(0, sums), for sums in the span. None if it adds nothing, or if a reader might need fractions."""
        neuron = np.maximum(sums, 0)
        rest = neuron @ self.residue
        if np.gcd.reduce(rest) != 1:
            return None
        share = self.residue @ _bezout(rest)[:, None]
        coordinates = np.hstack([self.coordinates - share * (neuron @ self.coordinates), share])
        residue = self.residue - share * rest
        if max(neuron.max(), np.abs(residue).max(), np.abs(coordinates).max()) > _LARGEST:
            return None
        rows = (*self.rows, (sums @ self.coordinates).tolist())
        return Span(rows, np.vstack([self.values, neuron]), coordinates, residue)

    def with_neurons(self, all_sums: Iterable[Array]) -> Span:
        """With those of them that it can take."""
        span = self
        for sums in all_sums:
            if not (sums @ span.residue).any():
                span = span.with_neuron(sums) or span
        return span

    def lacking(self, table: Array) -> tuple[int, Array]:
        """How many dimensions of a table lie outside the span, and the residue modulo both."""
        missing, residue = 0, self.residue
        while (rests := table @ residue).any():
            rest = rests[rests.any(axis=1).argmax()]
            pivot = _least(rest)
            residue = residue * rest[pivot] - residue[:, pivot, None] * rest
            residue //= np.maximum(np.gcd.reduce(residue), 1)
            missing += 1
        return missing, residue


def _bezout(numbers: Array) -> Array:
    """Integer factors that combine these coprime numbers to 1."""
    factors = np.eye(len(numbers), dtype=np.int64)
    while abs(numbers[pivot := _least(numbers)]) > 1:
        quotients = numbers // numbers[pivot]
        quotients[pivot] = 0
        numbers, factors = numbers - quotients * numbers[pivot], factors - quotients[:, None] * factors[pivot]
    return factors[pivot] * numbers[pivot]


def _least(numbers: Array) -> np.intp:
    """Where the least magnitude lies, 0 aside."""
    return (np.abs(numbers) - 1).astype(np.uint64).argmin()


def rank_of(table: Array) -> int:
    """The dimensions of a table beyond the affine functions. No network has fewer neurons."""
    return Span.affine(inputs_of(table)).lacking(table)[0]


@cache
def _light_weights(length: int, count: int) -> Array:
    """The `count` shortest integer vectors, shortest first."""
    if not length:
        return np.zeros((1, 0), np.int64)
    heads, last = _light_weights(length - 1, count), np.arange(-_HEAVIEST, _HEAVIEST + 1)
    norms = (heads**2).sum(axis=1)[:, None] + last**2
    head, tail = np.divmod(np.argsort(norms.astype(np.int16), axis=None, kind="stable")[:count], len(last))
    return np.column_stack([heads[head], last[tail]])


@cache
def _one_sign(length: int, count: int) -> Array:
    """max(0, L) and max(0, -L) differ by L, so they span the same."""
    weights = _light_weights(length, count)
    return weights[np.sign(weights) @ 2.0 ** -np.arange(length) > 0].astype(float)


def with_biases(sums: Array, most: int | None = None) -> Array:
    """Each row less each integer that gives it both signs; the first `most` of them."""
    columns = np.ascontiguousarray(sums.T)  # NumPy reduces short rows slowly
    low = columns.min(axis=0)
    counts = np.maximum(columns.max(axis=0) - low - 1, 0).astype(np.int64)
    rows = np.repeat(np.arange(len(sums)), counts)[:most]
    return sums[rows] - ((low + 1 + counts - counts.cumsum())[rows] + np.arange(len(rows)))[:, None]


class _Outlook(NamedTuple):
    hits: Array  # the sums of each, the lightest first
    spares: Array  # one for each direction outside the span and the outputs
    promises: Array  # how many neurons each of those would turn into hits


@dataclass(frozen=True, eq=False)
class _State:
    span: Span
    table: Array

    @cached_property
    def _lacking(self) -> tuple[int, Array]:
        return self.span.lacking(self.table)

    @property
    def missing(self) -> int:
        return self._lacking[0]

    @property
    def fewest(self) -> int:
        """Neurons in any network that begins so."""
        return len(self.span.rows) + self.missing

    def outlook(self, spares: int) -> _Outlook:
        values, most = self.span.values[1:], _CANDIDATES << max(inputs_of(self.table) - INPUTS, 0)
        sums = with_biases(_one_sign(len(values), most // 2) @ values.astype(float), most)
        mixer = _MIXER[: values.shape[1]]
        images = np.maximum(sums, 0) @ np.hstack([self.span.residue @ mixer, self._lacking[1] @ mixer]).astype(float)
        new = np.flatnonzero(images[:, 0])
        new = new[np.sort(np.unique(images[new, 1] / images[new, 0], return_index=True)[1])]
        hits, others = new[images[new, 2] == 0], new[images[new, 2] != 0]
        _, firsts, sizes = np.unique(images[others, 3] / images[others, 2], return_index=True, return_counts=True)
        best = np.lexsort([firsts, -sizes])[:spares]
        return _Outlook(
            sums[hits[:_HITS_TRIED]].astype(np.int64), sums[others[firsts[best]]].astype(np.int64), sizes[best] - 1
        )

    def closed(self, spares: int) -> tuple[_State, list[tuple[int, Array]]]:
        """With all hits taken; and then the most promising spare neurons."""
        state = self
        while state.missing and np.abs(state._lacking[1]).max() <= _LARGEST:
            outlook, before = state.outlook(spares), state
            for sums in outlook.hits:
                if state.missing and (span := state.span.with_neuron(sums)):
                    state = min(_State(span, self.table), state, key=lambda choice: choice.fewest)
            if state is before:
                return state, list(zip(outlook.promises.tolist(), outlook.spares, strict=True))
        return state, []


def small_networks(table: Array, most: int, effort: int) -> list[Chain]:
    """The smallest networks found for a table of bits, if they have at most `most` neurons.

    For each count of spare neurons, `effort` choices of them are followed up; half as many for each input past four.
    """
    table, inputs = table.astype(np.int64), inputs_of(table)
    if len(table) == 1 and inputs <= INPUTS:
        return [chain for chain in [listed_network(table)] if len(chain.neurons) <= most]
    root = _State(Span.affine(inputs), table)
    if root.fewest > most:
        return []
    seeds = [_State(root.span.with_neurons(sums), table) for sums in _seeds(table, most, effort)]
    found = [state for state in seeds if not state.missing]
    most = min([most, *(state.fewest for state in found)])
    beam, effort = [root], max(effort >> max(inputs - INPUTS, 0), 1)
    for neurons in range(root.fewest, min(most, root.fewest + _MOST_SPARE) + 1):
        beam += [seed for seed in seeds if seed.fewest == neurons and seed.missing][:effort]
        closed = [state.closed(effort if len(beam) == 1 else _CHILDREN) for state in beam]
        if finished := [state for state, _ in closed if not state.missing]:
            found += finished
            break
        choices = [(state, promise, sums) for state, spares in closed for promise, sums in spares]
        choices.sort(key=lambda choice: (choice[0].missing - bool(choice[1]), -choice[1]))
        spans = (state.span.with_neuron(sums) for state, _, sums in choices[:effort] if neurons < most)
        beam = [_State(span, table) for span in spans if span]
    chains = [Chain.of(inputs, state.span.rows, table @ state.span.coordinates) for state in found]
    return [chain for chain in chains if len(chain.neurons) <= most]


def _seeds(table: Array, most: int, effort: int) -> Iterator[Array]:
    """Ways to begin, as the sums of their neurons: the listed networks of outputs, or a split on an input."""
    inputs = inputs_of(table)
    if inputs <= INPUTS:
        chains = [listed_network(output[None]) for output in table[: 1 << INPUTS]]
        beginnings = [chain.neurons @ chain.values() for chain in chains]
        yield from [*beginnings[:effort], np.vstack(beginnings)]
        return
    points = np.arange(1 << inputs)
    selects = cube(inputs)[1:]
    halves = [np.vstack([table[:, select == 0], table[:, select == 1]]) for select in selects]
    for split in sorted(range(inputs), key=lambda split: rank_of(halves[split]))[: 1 + effort // 16]:
        others = points >> 1 & -(1 << split) | points & (1 << split) - 1
        if_zero, if_one = np.split(halves[split][:, others], 2)
        multiplexers = if_one - if_zero + 2 * selects[split] - 1
        for chain in small_networks(halves[split], most, effort)[:1]:
            yield np.vstack([(chain.neurons @ chain.values())[:, others], multiplexers])
