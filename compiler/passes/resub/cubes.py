"""Moves of the shape: a literal or a constant, plus or minus an affine form that a cube of any width gates."""

from typing import Any, Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import subkernel
from reluc.ir.span import backward, residue
from reluc.passes.resub.forms import factor, sparse_form
from reluc.passes.resub.moves import add_literal, clear_neuron, complete
from reluc.passes.resub.state import ONE, TRIAL, draw

_GATED_FORMS_TRIED: Final = 3  # each costs a factorisation


@subkernel
def _literal_word(window: Any, literal: int, word: int) -> np.uint64:
    return window.bits[literal >> 1, word] ^ np.uint64(-(literal & 1))


@subkernel
def _tightest_cube(window: Any, mask: Any) -> int:
    """Few literals whose AND, left in `mask`, is the least cube around the bits on trial."""
    count = 0
    for word in range(window.words):
        mask[word] = window.care[word]
    for i in range(2 * window.divisor_count):
        literal, word = 2 * window.divisors[i >> 1] + (i & 1), 0
        while word < window.words and not window.bits[TRIAL, word] & ~_literal_word(window, literal, word):
            word += 1
        if word == window.words:
            window.literals[count] = literal
            count += 1
            for word in range(window.words):
                mask[word] &= _literal_word(window, literal, word)
    for dropped in range(count - 1, -1, -1):
        extra = np.uint64(0)
        for word in range(window.words):
            others = window.care[word] & ~mask[word]
            for i in range(count):
                if i != dropped:
                    others &= _literal_word(window, window.literals[i], word)
            extra |= others
        if not extra:
            count -= 1
            window.literals[dropped] = window.literals[count]
    return count


@subkernel
def find_cube_move(window: Any, span: Any, on_cube: Any, variables: Array) -> bool:
    bases, tries = 2 * window.divisor_count + 2, 0
    first = draw(window, bases)
    window.new_neurons = 1
    for turn in range(bases):
        choice = (first + turn) % bases
        base = 2 * (ONE if choice < 2 else window.divisors[(choice >> 1) - 1]) + (choice & 1)
        above = below = np.uint64(0)
        for word in range(window.words):
            difference = (window.bits[window.target, word] ^ _literal_word(window, base, word)) & window.care[word]
            window.bits[TRIAL, word] = difference
            above |= difference & window.bits[window.target, word]
            below |= difference & ~window.bits[window.target, word]
        if above and below:
            continue
        count = _tightest_cube(window, on_cube.mask)
        gaps = np.uint64(0)
        for word in range(window.words):
            gaps |= on_cube.mask[word] & ~window.bits[TRIAL, word]
        if not gaps:
            clear_neuron(window, 0)
            window.forms[0, ONE] = 1
        else:
            if not count or tries == _GATED_FORMS_TRIED:
                continue
            tries += 1
            factor(window, on_cube)
            if residue(window.bits, on_cube, TRIAL):
                continue
            backward(on_cube, on_cube.solution)
            if not sparse_form(on_cube, window.forms[0]):
                continue
        window.factors[0] = 1 if above else -1
        # Each literal that fails must pull the form down to 0, which may take more than 1.
        for _ in range(3 if gaps else 1):
            for i in range(count):
                add_literal(window, 0, window.literals[i] ^ 1, -1)
            if complete(window, span, variables):
                return True
    return False
