"""The window around one bit: a cut of a few bits below it, and the truth table of all that those leaves determine.

A variable's range is proven, so a row in which it would leave that range can never occur. Such rows are don't-cares.
"""

from typing import Any, Final

import numpy as np

from reluc.ir.accessors import header, term
from reluc.ir.arrays import Array
from reluc.ir.draft import NO_RECORD
from reluc.ir.jit import ALL_ONES, lowest_bits, subkernel
from reluc.passes.resub.state import INNER, MOST_LEAVES, NEW, SLOTS, draw, form_cost, neuron_cost

_LARGEST_CONE: Final = 40  # leaves room in the slots for the neighbours
_READERS_TRIED: Final = 48  # of each variable, so that a busy one costs no more than others
# The score of expanding a leaf: for each bit that it adds, for having other readers, and at most by chance.
_NEW_BIT: Final = 8
_SHARED: Final = 4
_CHANCE: Final = 12
_UNPLACED: Final = -1


@subkernel
def _unseen_reads(window: Any, log: Array, variables: Array, variable: int) -> tuple[int, int]:
    """List what a bit reads outside the window, looking through variables that are not bits. Returns how many are
    listed and how many of them are bits; -1 for both if the window cannot grow here."""
    if not variables[variable].is_small:
        return -1, -1
    count = bits = 0
    done = -1
    while done < count:
        reader = variable if done < 0 else window.reads[done]
        if done < 0 or not variables[reader].is_bit:
            record = variables[reader].record
            if not variables[reader].is_small or count > 2 * MOST_LEAVES:
                return -1, -1
            for index in range(header(log, record).terms):
                read, _ = term(log, record, index)
                is_new = variables[read].mark != window.mark
                for i in range(count):
                    is_new &= window.reads[i] != read
                if is_new:
                    window.reads[count] = read
                    count += 1
                    bits += variables[read].is_bit
        done += 1
    return count, bits


@subkernel
def _grow_cut(window: Any, log: Array, variables: Array, target: int) -> bool:
    """Keep replacing the leaf that adds the fewest others, so that paths which reconverge end up inside."""
    window.mark += 1
    window.variables[0], window.leaves = target, 1
    variables[target].mark, variables[target].slot = window.mark, _UNPLACED
    cone = 0
    while cone < _LARGEST_CONE:
        best, best_score = -1, 1 << 30
        for leaf in range(window.leaves):
            _, bits = _unseen_reads(window, log, variables, window.variables[leaf])
            if bits >= 0 and window.leaves - 1 + bits <= (window.most_leaves if cone else MOST_LEAVES):
                # A leaf with one reader goes first, since a move could free it.
                is_shared = variables[window.variables[leaf]].uses > 1
                score = _NEW_BIT * bits + _SHARED * is_shared + draw(window, _CHANCE)
                if score < best_score:
                    best, best_score = leaf, score
        if best < 0:
            break
        count, _ = _unseen_reads(window, log, variables, window.variables[best])
        window.leaves -= 1
        window.variables[best] = window.variables[window.leaves]
        cone += 1
        for i in range(count):
            read = variables[window.reads[i]]
            read.mark, read.slot = window.mark, _UNPLACED
            if read.is_bit:
                window.variables[window.leaves] = window.reads[i]
                window.leaves += 1
            else:
                cone += 1
    return cone > 0


@subkernel
def add_multiple(window: Any, slot: int, source: int, weight: int) -> None:
    into, read = window.values[slot], window.values[source]
    for row in range(64 * window.words):
        into[row] += weight * read[row]


@subkernel
def fill(window: Any, slot: int, value: int) -> None:
    into = window.values[slot]
    for row in range(64 * window.words):
        into[row] = value


@subkernel
def rectify(window: Any, slot: int) -> None:
    into = window.values[slot]
    for row in range(64 * window.words):
        into[row] &= ~(into[row] >> 7)


@subkernel
def pack_bits(window: Any, slot: int) -> None:
    for word in range(window.words):
        window.bits[slot, word] = lowest_bits(window.values[slot], word)


@subkernel
def _place(window: Any, log: Array, variables: Array, variable: int) -> None:
    """Give a variable the next slot, and evaluate it there."""
    slot, record = window.slots, variables[variable].record
    window.slots += 1
    window.variables[slot], window.is_witness[slot] = variable, False
    variables[variable].mark, variables[variable].slot = window.mark, slot
    equation = header(log, record)
    fill(window, slot, equation.bias)
    for index in range(equation.terms):
        source, weight = term(log, record, index)
        add_multiple(window, slot, variables[source].slot, weight)
    if equation.relu:
        rectify(window, slot)
    pack_bits(window, slot)
    values, outside = window.values[slot], window.values[NEW]
    low, spread = equation.low, np.uint8(equation.high - equation.low)
    anywhere = np.uint8(0)
    for row in range(64 * window.words):
        outside[row] = np.uint8(values[row] - low) > spread
        anywhere = np.uint8(anywhere | np.uint8(outside[row]))
    if anywhere:
        pack_bits(window, NEW)
        for word in range(window.words):
            window.is_witness[slot] |= window.care[word] & window.bits[NEW, word] != 0
            window.care[word] &= ~window.bits[NEW, word]


@subkernel
def _place_cone(window: Any, log: Array, variables: Array, target: int) -> None:
    window.stack[0, 0], window.stack[0, 1] = target, 0
    top = 0
    while top >= 0:
        variable, position = window.stack[top, 0], window.stack[top, 1]
        record = variables[variable].record
        if position == header(log, record).terms:
            _place(window, log, variables, variable)
            top -= 1
            continue
        window.stack[top, 1] += 1
        read, _ = term(log, record, position)
        if variables[read].slot == _UNPLACED:
            top += 1
            window.stack[top, 0], window.stack[top, 1] = read, 0


@subkernel
def _place_neighbours(window: Any, log: Array, variables: Array, readers: Array) -> None:
    """Whatever reads only the window, though never the target: so none of it depends on the target."""
    limit = min(SLOTS, INNER + 3 * window.most_divisors // 2)
    slot = 0
    while slot < window.slots < limit:
        if slot != window.target and not window.leaves <= slot < INNER:
            source = variables[window.variables[slot]]
            previous, entry, tried = 0, source.first_reader, 0
            while entry and tried < _READERS_TRIED and window.slots < limit:
                reader = variables[readers[entry].variable]
                record = reader.record
                if record != readers[entry].record or not reader.uses:
                    if previous:
                        readers[previous].next = readers[entry].next
                    else:
                        source.first_reader = readers[entry].next
                else:
                    previous = entry
                    tried += 1
                    inside, index = reader.is_small and reader.mark != window.mark, 0
                    while inside and index < header(log, record).terms:
                        read = variables[term(log, record, index)[0]]
                        inside = read.mark == window.mark and read.slot != window.target
                        index += 1
                    if inside:
                        _place(window, log, variables, readers[entry].variable)
                entry = readers[entry].next
        slot += 1


@subkernel
def open_window(window: Any, log: Array, variables: Array, readers: Array, target: int) -> bool:
    if not _grow_cut(window, log, variables, target):
        return False
    window.words, window.slots = max(1, 1 << window.leaves >> 6), INNER
    for leaf in range(window.leaves):
        variables[window.variables[leaf]].slot = leaf
    for word in range(window.words):
        window.care[word] = ALL_ONES
    _place_cone(window, log, variables, target)
    window.target = window.slots - 1
    _place_neighbours(window, log, variables, readers)
    return True


@subkernel
def read_hash(variable: int) -> int:
    return (variable + 1) * (variable * 0x9E3779B1 + 12345) & 0xFFFFFFFFFF


@subkernel
def read_cost(window: Any, variables: Array, slot: int) -> int:
    """A share of what the slot's value costs, so that moves drift away from values with few readers."""
    entry = variables[window.variables[slot]]
    return 0 if entry.record == NO_RECORD else window.sharing // (1 + entry.uses - window.lost_uses[slot])


@subkernel
def choose_divisors(window: Any, log: Array, variables: Array, spared: int) -> None:
    """Find what only the target keeps alive, apart from the slot `spared`. The other bits are the divisors."""
    for slot in range(window.slots):
        window.lost_uses[slot] = 0
    window.freed_neurons = window.freed_cost = window.old_reads = window.divisor_count = 0
    for slot in range(window.target, INNER - 1, -1):
        entry = variables[window.variables[slot]]
        if slot == window.target or (slot != spared and window.lost_uses[slot] == entry.uses):
            window.lost_uses[slot], record, length = -1, entry.record, 0
            for index in range(header(log, record).terms):
                source, _ = term(log, record, index)
                window.lost_uses[variables[source].slot] += 1
                length += variables[source].length
            window.freed_neurons += header(log, record).relu
            if header(log, record).relu:
                window.freed_cost += neuron_cost(window, length)
            elif slot == window.target:
                window.freed_cost += form_cost(window, length, entry.uses)
    level = variables[window.variables[window.target]].level
    for slot in range(window.slots):
        entry = variables[window.variables[slot]]
        if window.leaves <= slot < INNER or window.lost_uses[slot] < 0:
            continue
        if window.lost_uses[slot]:
            window.old_reads += read_hash(window.variables[slot])
            window.freed_cost += read_cost(window, variables, slot)
        if (
            entry.is_bit
            and window.divisor_count < window.most_divisors
            and (entry.level - level) * window.level_price <= window.freed_cost
        ):
            # Shuffled, so that each visit meets other solutions.
            position = draw(window, window.divisor_count + 1)
            window.divisors[window.divisor_count] = window.divisors[position]
            window.divisors[position] = slot
            window.divisor_count += 1
    _drop_repeats(window)


@subkernel
def _drop_repeats(window: Any) -> None:
    """Of divisors that are equal or opposite, one is enough; a constant one is of no use."""
    kept = 0
    for i in range(window.divisor_count):
        slot, is_new = window.divisors[i], True
        for j in range(-1, kept):
            differs = agrees = np.uint64(0)
            for word in range(window.words):
                difference = window.bits[slot, word] ^ (window.bits[window.divisors[j], word] if j >= 0 else ALL_ONES)
                differs |= difference & window.care[word]
                agrees |= ~difference & window.care[word]
                if differs and agrees:
                    break
            if not (differs and agrees):
                is_new = False
                break
        if is_new:
            window.divisors[kept] = slot
            kept += 1
    window.divisor_count = kept
