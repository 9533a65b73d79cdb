"""One visit to each live bit of a draft."""

from typing import Any, Final

from reluc.ir.accessors import header
from reluc.ir.arrays import Array
from reluc.ir.draft import HEADER, NO_RECORD
from reluc.ir.jit import kernel, subkernel
from reluc.ir.span import residue
from reluc.passes.resub.cubes import find_cube_move
from reluc.passes.resub.forms import factor
from reluc.passes.resub.moves import commit, complete
from reluc.passes.resub.products import find_product_move, list_products
from reluc.passes.resub.state import INNER, MOST_LEAVES, MOST_TERMS, SLOTS, draw, link, refresh
from reluc.passes.resub.window import choose_divisors, open_window

# The most that one move adds.
LOG_PER_MOVE: Final = 3 * (HEADER + 2 * MOST_TERMS + MOST_LEAVES + SLOTS)
READERS_PER_MOVE: Final = 3 * MOST_TERMS


@subkernel
def _find_move(window: Any, span: Any, on_cube: Any, variables: Array) -> bool:
    """The cheapest kinds first. A move that frees only as much as it adds is worth making, for it opens others."""
    for word in range(window.words):
        span.mask[word] = window.care[word]
    factor(window, span)
    if not residue(window.bits, span, window.target):
        window.new_neurons = 0
        return complete(window, span, variables)
    if not window.freed_neurons:
        return False
    cubes_first = draw(window, 2)
    if cubes_first and find_cube_move(window, span, on_cube, variables):
        return True
    list_products(window, span)
    return (
        find_product_move(window, span, variables, 1)
        or (not cubes_first and find_cube_move(window, span, on_cube, variables))
        or (window.freed_neurons > 1 and find_product_move(window, span, variables, 2))
    )


@subkernel
def _visit(window: Any, spans: Array, log: Array, variables: Array, readers: Array, target: int) -> bool:
    record = variables[target].record
    is_negation = not header(log, record).relu and header(log, record).terms < 2
    if is_negation or not variables[target].is_bit or not open_window(window, log, variables, readers, target):
        return False
    spared = -1
    for _ in range(2):
        choose_divisors(window, log, variables, spared)
        if _find_move(window, spans[0], spans[1], variables):
            return True
        if window.freed_neurons < 2:
            break
        # Try again with some of what only the target reads kept as divisors.
        seen = 0
        for slot in range(INNER, window.target):
            if window.lost_uses[slot] < 0 and variables[window.variables[slot]].is_bit:
                seen += 1
                spared = slot if draw(window, seen) == 0 else spared
    return False


@kernel
def sweep(
    windows: Array, spans: Array, log: Array, variables: Array, readers: Array, stack: Array, order: Array, first: int
) -> int:
    """Visit `order[first:]`, and return the position reached: short of the end if the arrays need more room.
    With `first` -1, only derive the table of variables."""
    window = windows[0]
    for position in range(max(first, 0), len(order)):
        target = order[position]
        entry = variables[target]
        if entry.record == NO_RECORD or (first >= 0 and not entry.uses):
            continue
        refresh(log, variables, target)
        if first < 0:
            link(window, log, variables, readers, target)
        elif (
            window.log_size + LOG_PER_MOVE > len(log)
            or window.reader_count + READERS_PER_MOVE > len(readers)
            or window.variable_count + 2 > min(len(variables), len(stack))
        ):
            return position
        elif _visit(window, spans, log, variables, readers, target):
            commit(window, log, variables, readers, stack)
    return len(order)
