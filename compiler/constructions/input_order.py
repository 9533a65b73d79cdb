"""The order in which a linear decision diagram takes its inputs."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from reluc.constructions.ranks import PRIME, difference_rank
from reluc.ir.arrays import Array

_RANK_EFFORT = 1 << 25  # entries × rank for one level; a table that needs more has too little structure for its size
_SIFT_EFFORT = 1 << 28  # the same, over a whole search
_MOST_GROWTH = 1.15  # an input stops moving when the diagram is this much larger than the best
_MOST_SHRINKING = 3  # sifting is not started on a diagram this much larger than its goal
_SAMPLES = 96  # cofactors that show how closely some inputs belong together
_LARGEST_CLUSTER = 8


def permuted(table: Array, order: Sequence[int]) -> Array:
    """The table whose input i is the old input `order[i]`."""
    inputs = len(order)
    axes = [0, *(inputs - old for old in reversed(order))]
    return table.reshape(len(table), *[2] * inputs).transpose(axes).reshape(table.shape)


def largest_symmetric_set(table: Array) -> list[int]:
    """Inputs that can be permuted without changing the table."""
    classes: list[list[int]] = []
    table = np.packbits(table, axis=0) if len(table) > 8 else table
    for high in range(table.shape[1].bit_length() - 1):
        for members in classes:
            view = table.reshape(-1, 2, 1 << high - members[0] - 1, 2, 1 << members[0])
            if view[:, 0, :, 1].tobytes() == view[:, 1, :, 0].tobytes():
                members.append(high)
                break
        else:
            classes.append([high])
    return max(classes, key=len, default=[])


def level_ranks(words: Array, symmetric: int) -> list[int] | None:
    """The neurons that each level is expected to take, or None where finding out would take too long."""
    residues, most = _residues(words), max(2, _RANK_EFFORT // words.size)
    ranks = [min(level, 1) for level in range(symmetric)]
    for level in range(symmetric, words.shape[1].bit_length() - 1):
        ranks.append(difference_rank(residues, level, most))
        if ranks[-1] == most:
            return None
    return ranks


def good_order(words: Array, symmetric: int, ranks: Sequence[int], goal: float) -> tuple[list[int], list[int]]:
    """An order of the inputs with a low total rank, and its ranks. From the better of the present order and one by
    clusters, each input in turn moves to its best level, as in Rudell's sifting."""
    order = list(range(len(ranks)))
    if len(ranks) - symmetric > _LARGEST_CLUSTER:
        clustered = order[:symmetric] + _clustered(words, order[symmetric:])
        if (others := level_ranks(permuted(words, clustered), symmetric)) and sum(others) < sum(ranks):
            order, ranks = clustered, others
    search = _Sifting(permuted(words, order), symmetric, ranks)
    if sum(ranks) < _MOST_SHRINKING * goal:
        search.settle()
    return [order[moved] for moved in search.order], search.ranks


def _clustered(words: Array, inputs: Sequence[int]) -> list[int]:
    """Sifting cannot move inputs that belong together. So join first those whose cofactors span least."""
    residues = _residues(words)
    points = np.random.default_rng(0).integers(0, len(residues), (_SAMPLES, 1))

    @cache
    def cofactor_rank(cluster: tuple[int, ...]) -> int:
        offsets = (np.arange(1 << len(cluster))[:, None] >> np.arange(len(cluster)) & 1) @ (1 << np.array(cluster))
        cofactors = residues[points & ~offsets[-1] | offsets]
        return difference_rank(np.hstack([np.zeros_like(cofactors), cofactors]).ravel(), len(cluster), _LARGEST_CLUSTER)

    clusters: list[tuple[int, ...]] = [(position,) for position in inputs]
    while pairs := [(a, b) for a, b in combinations(clusters, 2) if len(a + b) <= _LARGEST_CLUSTER]:
        a, b = min(pairs, key=lambda pair: (cofactor_rank(pair[0] + pair[1]), len(pair[0] + pair[1])))
        clusters = [a + b if cluster == a else cluster for cluster in clusters if cluster != b]
    return [position for cluster in clusters for position in cluster]


def _residues(words: Array) -> Array:
    return (words.ravel() % PRIME).astype(np.uint32)


class _Sifting:
    def __init__(self, words: Array, lowest: int, ranks: Sequence[int]) -> None:
        self.residues, self.ranks, self.order = _residues(words), list(ranks), list(range(len(ranks)))
        self._lowest, self._effort = lowest, 0
        self._known: dict[tuple[frozenset[int], int], int] = {}

    def settle(self) -> None:
        before = sum(self.ranks) + 1
        while sum(self.ranks) < before:
            before = sum(self.ranks)
            for moving in self.order[self._lowest :][::-1]:
                self._sift(moving)

    def _sift(self, moving: int) -> None:
        start = best = self.residues, self.ranks, self.order
        position = self.order.index(moving)
        for levels in (range(position - 1, self._lowest - 1, -1), range(position, len(self.order) - 1)):
            self.residues, self.ranks, self.order = start
            for level in levels:
                if self._effort > _SIFT_EFFORT or sum(self.ranks) > _MOST_GROWTH * sum(best[1]) + 2:
                    break
                self._swap(level)
                if sum(self.ranks) < sum(best[1]):
                    best = self.residues, self.ranks, self.order
        self.residues, self.ranks, self.order = best

    def _swap(self, level: int) -> None:
        """Exchange two neighbours, which changes no other level's rank."""
        self.residues = self.residues.reshape(-1, 2, 2, 1 << level).swapaxes(1, 2).ravel()
        self.order, self.ranks = self.order.copy(), self.ranks.copy()
        self.order[level : level + 2] = self.order[level + 1], self.order[level]
        self._effort += 4 * len(self.residues)
        for changed in (level, level + 1):
            key = frozenset(self.order[:changed]), self.order[changed]
            if key not in self._known:
                self._known[key] = difference_rank(self.residues, changed, sum(self.ranks) + 1)
                self._effort += len(self.residues) * self._known[key]
            self.ranks[changed] = self._known[key]
