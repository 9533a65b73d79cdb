"""Which bits wait inside words between two uses.

Adding a bit to a word is linear, and so free. Taking the top bit out costs two neurons, and a word gives up one bit in
each layer. So the bit that is needed last takes the lowest place, and some bits must leave early and be copied.
"""

from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import kernel
from reluc.passes.layer.restraints import Restraints
from reluc.passes.layer.schedule import Schedule

_EXIT_NEURONS: Final = 2  # that take a bit out of a word
_WORDS_TRIED: Final = 512  # the latest open words; keeps the time linear
# A bit that waits L layers accepts a word that wastes up to patience·√L neurons. Each of these is tried.
_PATIENCES = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0)
# The waste counted for each layer by which a word must begin earlier, which later bits share; and for each layer by
# which it has begun too early, so that it could serve a longer wait. Both were tuned on the EPFL circuits.
_LATE_WORD: Final = 0.35
_EARLY_WORD: Final = 0.05

# Columns of the table of waits.
_NODE, _ENTRY, _NEED, _MARGIN, _WORD, _PLACE, _EXIT = range(7)
# Columns of the table of words.
_NUMBER, _SIZE, _BEGIN, _FREE = range(4)


class Stay(NamedTuple):
    """A node is added to a word from layer `entry`, and can be read again from layer `exit`."""

    node: int
    word: int
    place: int
    entry: int
    exit: int


def pack(schedule: Schedule, restraints: Restraints, packable: Array) -> list[Stay]:
    width, margins = restraints.word_bits, restraints.caution.tolist()  # a cautious bit leaves one layer early
    rows = [
        (node, entry, need, margins[node], 0, 0, 0)
        for node in np.flatnonzero(packable).tolist()
        for entry, need in pairwise(schedule.uses[node])
        if need - entry > _EXIT_NEURONS
    ]
    if not rows:
        return []
    waits = np.array(rows, np.int64)
    waits = waits[np.lexsort((waits[:, _ENTRY], -waits[:, _NEED]))]
    words = np.zeros((len(waits), 4), np.int64)
    patience = max(_PATIENCES, key=lambda patience: _assign(waits, words, width, patience))
    _assign(waits, words, width, patience)
    waits = waits[np.bincount(waits[:, _WORD])[waits[:, _WORD]] > 1]
    return list(map(Stay._make, waits[:, [_NODE, _WORD, _PLACE, _ENTRY, _EXIT]].tolist()))


@kernel
def _assign(waits: Array, words: Array, width: int, patience: float) -> int:
    """Give each wait, the latest first, the open word that wastes least, or a new one. Returns the neurons saved.

    Bits that all wait L layers for the same moment do best in words of √(2L), so a bit accepts a waste of about that.
    """
    open_words = made = saved = 0
    for at in range(len(waits)):
        entry, need = waits[at, _ENTRY], waits[at, _NEED] - waits[at, _MARGIN]
        best, least, gain = -1, patience * (need - entry) ** 0.5, 0
        for word in range(max(0, open_words - _WORDS_TRIED), open_words):
            exit_, begin = min(need, words[word, _FREE]), words[word, _BEGIN]
            waste = need - exit_ + _LATE_WORD * max(begin - entry, 0) + _EARLY_WORD * max(entry - begin, 0)
            if waste <= least and exit_ - max(entry, begin) > _EXIT_NEURONS:
                best, least, gain = word, waste, exit_ - max(entry, begin) - _EXIT_NEURONS
        if best < 0:
            best = open_words
            words[best, _NUMBER], words[best, _SIZE], words[best, _BEGIN], words[best, _FREE] = made, 0, entry, need
            open_words += 1
            made += 1
        saved += gain
        place, exit_ = words[best, _SIZE], min(need, words[best, _FREE])
        waits[at, _WORD], waits[at, _PLACE], waits[at, _EXIT] = words[best, _NUMBER], place, exit_
        words[best, _SIZE], words[best, _BEGIN] = place + 1, min(entry, words[best, _BEGIN])
        words[best, _FREE] = exit_ - (place > 0)  # the lowest bit is what remains, and takes no layer
        if place + 1 == width:
            open_words -= 1
            for column in range(4):
                words[best, column] = words[open_words, column]
    return saved
