"""Linear algebra on integer tables. Elimination runs modulo a prime, so what it finds is a guess: a rank only steers
a search, and a factorisation is multiplied out before it is used."""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import kernel, subkernel

PRIME: Final = 2**31 - 1

_MOST_CANCELLATION = 6  # a combination's terms may outweigh their sum by this factor; more would cost precision


def spanning_rows(matrix: Array, order: Array | None = None) -> tuple[Array, Array]:
    """Few row numbers, and small integer `factors` such that `factors @ matrix[rows]` is the matrix.

    Rows are taken in `order`, or else the lightest first.
    """
    weight = np.abs(matrix).sum(axis=1)
    order = np.argsort(weight, kind="stable") if order is None else order
    count, width = matrix.shape
    most = min(count, width)
    factors, basis = np.zeros((count, most), np.int64), np.zeros(most, np.int64)
    work = np.zeros((most + 1, width + most), np.uint32)
    rank = _eliminate(np.ascontiguousarray(matrix), order, work, np.zeros(most + 1, np.int64), basis, factors)
    factors, basis = factors[:, :rank], basis[:rank]
    good = np.abs(factors) @ weight[basis].astype(float) <= _MOST_CANCELLATION * weight
    combined = good.copy()
    combined[basis] = False
    good[combined] = (factors[combined] @ matrix[basis] == matrix[combined]).all(axis=1)
    if good.all():
        return basis, factors
    # The others stand for themselves, each once.
    others = np.flatnonzero(~good)
    copies: dict[bytes, int] = {}
    kinds = np.array([copies.setdefault(row.tobytes(), len(copies)) for row in matrix[others]])
    if len(copies) > width:
        return np.arange(count), np.zeros((0, 0), np.int64)
    factors = np.hstack([factors * good[:, None], np.zeros((count, len(copies)), np.int64)])
    factors[others, rank + kinds] = 1
    representatives = np.empty(len(copies), np.int64)
    representatives[kinds] = others
    return np.concatenate([basis, representatives]), factors


def difference_rank(residues: Array, level: int, most: int) -> int:
    """Cut a flat table into rows of 2^level entries, and subtract them in pairs. This is the rank of the differences
    beside a constant row, or `most` if that is less."""
    most = min(most, len(residues) >> level + 1, (1 << level) - 1)
    work = np.empty((most + 1, 1 << level), np.uint32)
    return _difference_rank(residues, work, np.empty(most + 1, np.int64)) if most else 0


@subkernel
def _residue(value: int) -> int:
    """Of a number below 2^62, without a division, so that loops vectorise."""
    folded = np.uint32((np.uint64(value) & np.uint64(PRIME)) + (np.uint64(value) >> np.uint64(31)))
    return min(folded, np.uint32(folded - np.uint32(PRIME)))  # type: ignore[return-value]


@subkernel
def _reduce(work: Array, pivots: Array, rank: int, width: int) -> bool:
    """Clear row `rank` by those above it. If some of its first `width` entries are left, give it a pivot of 1."""
    row = work[rank]
    for earlier in range(rank):
        if row[pivots[earlier]]:
            factor, other = np.uint64(np.uint32(PRIME - row[pivots[earlier]])), work[earlier]
            for at in range(len(row)):
                row[at] = _residue(factor * other[at] + row[at])
    for pivot in range(width):
        if row[pivot]:
            inverse, power = np.uint64(1), np.uint64(row[pivot])
            for bit in range(31):
                if (PRIME - 2) >> bit & 1:
                    inverse = np.uint64(_residue(inverse * power))
                power = np.uint64(_residue(power * power))
            for at in range(len(row)):
                row[at] = _residue(inverse * row[at])
            pivots[rank] = pivot
            return True
    return False


@kernel
def _difference_rank(residues: Array, work: Array, pivots: Array) -> int:
    width = work.shape[1]
    rank = 0
    for first in range(0, len(residues), 2 * width):
        zero, one, row = residues[first : first + width], residues[first + width : first + 2 * width], work[rank]
        shift = np.uint64(2 * PRIME + np.int64(zero[0]) - np.int64(one[0]))
        for at in range(width):
            row[at] = _residue(shift + one[at] + np.uint32(PRIME - zero[at]))
        rank += _reduce(work, pivots, rank, width)
        if rank == len(work) - 1:
            break
    return rank


@kernel
def _eliminate(matrix: Array, order: Array, work: Array, pivots: Array, basis: Array, factors: Array) -> int:
    """Past the matrix's columns, each row of `work` says which combination of the basis it is."""
    width = matrix.shape[1]
    rank = 0
    for row in order:
        for at in range(work.shape[1]):
            work[rank, at] = matrix[row, at] % PRIME if at < width else at == width + rank
        if _reduce(work, pivots, rank, width):
            basis[rank], factors[row, rank] = row, 1
            rank += 1
        else:
            for earlier in range(rank):
                residue = np.int64(work[rank, width + earlier])
                factors[row, earlier] = PRIME - residue if residue > PRIME // 2 else -residue
    return rank
