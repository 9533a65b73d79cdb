"""Case statements. The first arm that matches is taken, whatever `unique`, `priority` or `parallel_case` claim."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final

import numpy as np
from pyslang import ast

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.slang.branches import Branches, Run
from reluc.grammar.verilog.slang.front_end import Node
from reluc.grammar.verilog.slang.variables import Patch
from reluc.ir.arrays import Array
from reluc.ir.circuit import CellKind
from reluc.ir.logic import FALSE, TRUE, Word

_LONGEST_INDEX: Final = 16  # of a case that becomes a table
_SPARSEST_SELECT: Final = 4  # choices of a select cell, for each arm that assigns its word
_LARGEST_TABLE: Final = 1 << 27

_Kind = ast.CaseStatementCondition


def run_case(state: Branches, case: Node, run: Callable[[Node], bool], claims_to_be_full: bool) -> bool:
    design, selector, line = state.design, state.value(case.expr), state.design.program_line
    items, signed = case.items, case.expr.type.isSigned
    arms: list[Run] = [partial(run, item.stmt) for item in items]
    arms.append(partial(run, case.defaultCase))
    free_rest = claims_to_be_full and case.defaultCase is None
    if case.condition == _Kind.Inside:
        labels: list[list[Node]] = [list(item.expressions) for item in items]
        matches = lambda label: design.two_state([state.is_inside(selector, signed, label)])[0]  # noqa: E731
    else:
        labels = [[state.value(label) for label in item.expressions] for item in items]
        matches = partial(_matches, state, case.condition, selector)
        if (case.condition == _Kind.Normal or not design.exact) and (decoded := _decode(state, selector, labels)):
            return _run_decoded(state, *decoded, arms, free_rest)

    conditions: list[int] = []
    patches: list[Patch | None] = []
    for arm, alternatives in zip(arms, [*labels, None], strict=True):
        design.go_to(line)
        condition = TRUE if alternatives is None else design.or_(*[matches(label) for label in alternatives])
        if condition == TRUE and not conditions:
            return arm()
        if condition != FALSE:
            reached = partial(
                lambda when, earlier: design.and_(when, *operators.invert(conditions[:earlier])),
                condition,
                len(conditions),
            )
            patches.append(state.attempt(reached, arm))
            conditions.append(condition)
        if condition == TRUE:
            if free_rest and alternatives is None:
                patches[-1] = dont_cares(state, patches)
            break
    design.go_to(line)
    return state.merge_in_order(conditions, patches)


def dont_cares(state: Branches, patches: Sequence[Patch | None]) -> Patch:
    """For the arm that a full case lacks: x in each bit that the others assign and that would else be a latch."""
    mark = state.journal.mark()
    for variable, written in (entry for patch in patches for entry in (patch or {}).items()):
        for offset, bits in written if state.is_combinational and variable.nets else ():
            holders = [variable, variable.pending_for or variable]
            state.journal.write(
                variable,
                offset,
                [
                    state.design.unknown()
                    if all(own.bits[at] == own.nets[at] for own in holders)
                    else variable.bits[at]
                    for at in range(offset, offset + len(bits))
                ],
            )
    return state.journal.take_back(mark)


def _matches(state: Branches, kind: Node, selector: Word, label: Word) -> int:
    design = state.design
    if kind == _Kind.Normal:
        return state.identical(selector, label)
    kept = [at for at, pair in enumerate(zip(selector, label, strict=True)) if state.z_bits.isdisjoint(pair)]
    if kind == _Kind.WildcardJustZ:
        return state.identical([selector[at] for at in kept], [label[at] for at in kept])
    wild = [(at, design.unknown_among([selector[at], label[at]])) for at in kept]
    a, b = ([design.and_(word[at], skip ^ 1) for at, skip in wild if skip != TRUE] for word in (selector, label))
    return operators.equal(design, a, b)


def _decode(state: Branches, selector: Word, labels: Sequence[Sequence[Word]]) -> tuple[list[int], Array] | None:
    """If the labels are plain numbers: the varying bits of the selector, and the arm for each value of them."""
    index = [bit for bit in dict.fromkeys(selector) if bit > TRUE]
    if not 0 < len(index) <= _LONGEST_INDEX or not all(operators.is_constant(label) for arm in labels for label in arm):
        return None
    if state.design.unknown_literal in index or not state.z_bits.isdisjoint(index):
        return None
    firsts = [selector.index(bit) for bit in index]
    arm_at = np.full(1 << len(index), len(labels))
    for number, alternatives in reversed(list(enumerate(labels))):
        for label in alternatives:
            values = {FALSE: FALSE, TRUE: TRUE} | {bit: label[at] for bit, at in zip(index, firsts, strict=True)}
            if [values[bit] for bit in selector] == label:
                arm_at[operators.to_number([label[at] for at in firsts])] = number
    return index, arm_at


def _run_decoded(state: Branches, index: list[int], arm_at: Array, arms: Sequence[Run], free_rest: bool) -> bool:
    design, line, default = state.design, state.design.program_line, len(arms) - 1
    unknown = design.unknown_among(index)
    conditions: dict[int, int] = {}

    def condition(arm: int) -> int:
        if arm not in conditions:
            if arm == default:
                conditions[arm] = design.and_(*[condition(other) ^ 1 for other in possible if other != default])
            else:
                values = [
                    operators.constant_word(value, len(index)) for value in np.flatnonzero(arm_at == arm).tolist()
                ]
                equal = design.or_(*[operators.equal(design, index, value) for value in values])
                conditions[arm] = design.and_(equal, unknown ^ 1)
        return conditions[arm]

    possible = sorted({*np.unique(arm_at).tolist(), *[default] * (unknown != FALSE)})
    attempts = {arm: state.attempt(partial(condition, arm), arms[arm]) for arm in possible}
    if free_rest and default in attempts:
        attempts[default] = dont_cares(state, list(attempts.values()))
    patches = {arm: patch for arm, patch in attempts.items() if patch is not None}
    kept = list(patches)
    position = np.full(len(arms), len(kept) - 1)  # an arm that left may as well be the last
    position[kept] = range(len(kept))
    choice_at = position[arm_at]

    def combine(words: dict[int, list[int]], present: list[int]) -> list[int]:
        word = last = words.get(len(kept) - 1, present)
        numbers = range(len(kept) - 1) if last != present else words
        others = [number for number in numbers if words.get(number, present) != last]
        if len(others) > 1 or len(index) == len(others) == 1:
            choices = [words.get(number, present) for number in range(len(kept))]
            size, rows = len(arm_at) * len(present), operators.constant_rows(design, choices)
            if len(index) == 1:
                chosen = state.choose(index[0], choices[choice_at[1]], choices[choice_at[0]])
                return state.choose(unknown, last, chosen)
            if rows is not None and size <= _LARGEST_TABLE:
                return state.choose(unknown, last, operators.look_up(design, index, rows[choice_at]))
            if len(arm_at) <= _SPARSEST_SELECT * len(others):
                design.spend(size)
                chosen = design.cell(
                    CellKind.SELECT, [index, *(choices[at] for at in choice_at.tolist())], len(present)
                )
                return state.choose(unknown, last, chosen)
        for number in others:
            word = state.choose(condition(kept[number]), words.get(number, present), word)
        return word

    design.go_to(line)
    state.journal.merge(list(patches.values()), combine)
    return bool(kept)
