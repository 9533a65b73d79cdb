"""Moves of the shape: any form of the divisors, plus one or two products of two of them.

A *signature* is the inner product with a random vector that is orthogonal to all divisors. It is linear and is 0 on
their span, so products that complete the target are those whose signatures add up to its own.
"""

from typing import Any, Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import subkernel
from reluc.ir.span import PRIME
from reluc.passes.resub.forms import project
from reluc.passes.resub.moves import add_literal, clear_neuron, complete
from reluc.passes.resub.state import BUCKETS, ONE, draw

_SIGNATURE: Final = 2
_NEXT: Final = 3
_MOVES_TRIED: Final = 12  # each is evaluated on every row


@subkernel
def _prepare_signatures(window: Any, span: Any) -> None:
    """Tabulate the random vector's sums over each byte of a truth table."""
    rows = 64 * window.words
    for row in range(rows):
        window.vector[row] = draw(window, PRIME) * (np.int64(window.care[row >> 6]) >> (row & 63) & 1)
    project(window, span)
    for i in range(span.rank):
        values, weight = window.values[span.slots[i]], span.solution[i]
        for row in range(rows):
            window.vector[row] -= weight & -np.int64(values[row])
    for row in range(rows):
        entry = np.uint32(window.vector[row] % PRIME * (np.int64(window.care[row >> 6]) >> (row & 63) & 1))
        sums, half = window.sums[row >> 3], 1 << (row & 7)
        upper = sums[half:]
        for byte in range(half):
            upper[byte] = sums[byte] + entry


@subkernel
def _signature(window: Any, a: int, b: int) -> int:
    total = 0
    for word in range(np.uint64(window.words)):
        bits = window.bits[a, word] & window.bits[b, word]
        for part in range(8):
            total += window.sums[np.uint64(8 * word + part), bits >> np.uint64(8 * part) & np.uint64(255)]
    return total % PRIME


@subkernel
def _unsigned(signature: int) -> int:
    return min(signature, PRIME - signature)


@subkernel
def list_products(window: Any, span: Any) -> None:
    """Negating a factor only changes the sign of a product's signature, so one polarity is enough."""
    _prepare_signatures(window, span)
    for bucket in range(BUCKETS):
        window.buckets[bucket] = 0
    window.product_count = 1
    for i in range(window.divisor_count):
        for j in range(i):
            signature = _signature(window, window.divisors[i], window.divisors[j])
            if signature:
                product, bucket = window.products[window.product_count], _unsigned(signature) & BUCKETS - 1
                product[0], product[1], product[_SIGNATURE] = 2 * window.divisors[i], 2 * window.divisors[j], signature
                product[_NEXT], window.buckets[bucket] = window.buckets[bucket], window.product_count
                window.product_count += 1


@subkernel
def _set_product(window: Any, neuron: int, product: Any, factor: int) -> None:
    clear_neuron(window, neuron)
    window.forms[neuron, ONE] = -1
    flips = draw(window, 4)
    for i in range(2):
        add_literal(window, neuron, product[i] ^ (flips >> i & 1), 1)
    window.factors[neuron] = -factor if flips in (1, 2) else factor


@subkernel
def _set_gated_sum(window: Any, first: Any, second: Any, factor: int, other_factor: int) -> bool:
    """s·x and s·y with factors of one size are the single neuron s·(x ± y), as in a multiplexer."""
    for choice in range(4 * (abs(factor) == abs(other_factor))):
        i, j = choice & 1, choice >> 1
        if first[i] == second[j]:
            flip = draw(window, 2)
            clear_neuron(window, 0)
            add_literal(window, 0, first[i] ^ 1 ^ flip, -2)
            add_literal(window, 0, first[1 - i], 1)
            add_literal(window, 0, second[1 - j] ^ (factor != other_factor), 1)
            window.factors[0] = -factor if flip else factor
            return True
    return False


@subkernel
def find_product_move(window: Any, span: Any, variables: Array, neurons: int) -> bool:
    goal, tries = _signature(window, window.target, window.target), 0
    window.new_neurons = neurons
    for index in range(1, window.product_count):
        first = window.products[index]
        for factor in (1, -1, 2, -2):
            rest = (goal - factor * first[_SIGNATURE]) % PRIME
            if not rest and neurons == 1:
                _set_product(window, 0, first, factor)
                tries += 1
                if complete(window, span, variables):
                    return True
            other = window.buckets[_unsigned(rest) & BUCKETS - 1]
            while other and tries < _MOVES_TRIED:
                second = window.products[other]
                other, other_factor = second[_NEXT], 1 if second[_SIGNATURE] == rest else -1
                if _unsigned(second[_SIGNATURE]) != _unsigned(rest):
                    continue
                if neurons == 2:
                    _set_product(window, 0, first, factor)
                    _set_product(window, 1, second, other_factor)
                elif not _set_gated_sum(window, first, second, factor, other_factor):
                    continue
                tries += 1
                if complete(window, span, variables):
                    return True
            if tries >= _MOVES_TRIED:
                return False
    return False
