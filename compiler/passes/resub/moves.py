"""A move gives the window's target a new form, over the divisors and up to two new neurons."""

from typing import Any

import numpy as np

from reluc.ir.accessors import add_leaf, add_term, add_witness, begin_record, record_end
from reluc.ir.arrays import Array
from reluc.ir.draft import WINDOW
from reluc.ir.jit import subkernel
from reluc.passes.resub.forms import project, sparse_form
from reluc.passes.resub.state import (
    INNER,
    LARGEST_VALUE,
    MOST_TERMS,
    NEW,
    ONE,
    SLOTS,
    TRIAL,
    form_cost,
    link,
    neuron_cost,
    refresh,
    unlink,
)
from reluc.passes.resub.window import add_multiple, fill, read_cost, read_hash, rectify


@subkernel
def clear_neuron(window: Any, neuron: int) -> None:
    for slot in range(SLOTS):
        window.forms[neuron, slot] = 0


@subkernel
def add_literal(window: Any, neuron: int, literal: int, weight: int) -> None:
    """A literal is 2·slot + negated."""
    window.forms[neuron, literal >> 1] += -weight if literal & 1 else weight
    window.forms[neuron, ONE] += weight * (literal & 1)


@subkernel
def _evaluate(window: Any, index: int) -> bool:
    """Form `index`, into its slot. False if it is too long or too large."""
    form, terms, total = window.forms[index], 0, 0
    for slot in range(window.slots):
        if form[slot]:
            terms += slot != ONE
            total += abs(form[slot]) * (max(window.highs[slot - NEW], 1) if NEW <= slot < TRIAL else 1)
    if terms > MOST_TERMS or total > min(LARGEST_VALUE, window.largest_total):
        return False
    fill(window, NEW + index, 0)
    for slot in range(window.slots):
        if form[slot]:
            add_multiple(window, NEW + index, slot, form[slot])
    return True


@subkernel
def _is_cared_for(window: Any, row: int) -> int:
    return int(np.int64(window.care[row >> 6])) >> (row & 63) & 1


@subkernel
def _pays(window: Any, variables: Array) -> bool:
    cost = reads = level = 0
    target = variables[window.variables[window.target]]
    for index in range(3):
        if window.new_neurons <= index < 2:
            continue
        length = 0
        for slot in range(window.slots):
            if window.forms[index, slot] and slot != ONE:
                length += 1 if NEW <= slot < TRIAL else variables[window.variables[slot]].length
                if not NEW <= slot < TRIAL:
                    level = max(level, variables[window.variables[slot]].level + (index < 2))
        cost += neuron_cost(window, length) if index < 2 else form_cost(window, length, target.uses)
    for slot in range(window.slots):
        is_read = window.forms[2, slot] != 0
        for neuron in range(window.new_neurons):
            is_read |= window.forms[neuron, slot] != 0
        if is_read and not ONE <= slot < INNER:
            reads += read_hash(window.variables[slot])
            cost += read_cost(window, variables, slot)
    cost += max(level - target.level, 0) * window.level_price
    return cost < window.freed_cost or (cost <= window.freed_cost + window.slack and reads != window.old_reads)


@subkernel
def complete(window: Any, span: Any, variables: Array) -> bool:
    """Given the new neurons and their factors, find the rest of the target's form. True if it is exact and pays."""
    target, rows = window.values[window.target], 64 * window.words
    for row in range(rows):
        window.vector[row] = target[row] * _is_cared_for(window, row)
    for neuron in range(window.new_neurons):
        if not _evaluate(window, neuron):
            return False
        rectify(window, NEW + neuron)
        values, high = window.values[NEW + neuron], 0
        for row in range(rows):
            value = values[row] * _is_cared_for(window, row)
            high = max(high, value)
            window.vector[row] -= window.factors[neuron] * value
        window.highs[neuron] = high
    project(window, span)
    if not sparse_form(span, window.forms[2]):
        return False
    for neuron in range(window.new_neurons):
        window.forms[2, NEW + neuron] = window.factors[neuron]
    if not _pays(window, variables) or not _evaluate(window, 2):
        return False
    trial, wrong = window.values[TRIAL], 0
    for row in range(rows):
        wrong |= (trial[row] != target[row]) & _is_cared_for(window, row)
    return not wrong


@subkernel
def _write(window: Any, log: Array, variables: Array, readers: Array, index: int, variable: int) -> None:
    record = window.log_size
    high = window.highs[index] if index < 2 else 1
    begin_record(log, record, variable, WINDOW, int(index < 2), 0, high, window.forms[index, ONE])
    for slot in range(window.slots):
        if window.forms[index, slot] and slot != ONE:
            add_term(log, record, window.variables[slot], window.forms[index, slot])
    for slot in range(window.leaves):
        add_leaf(log, record, window.variables[slot])
    for slot in range(INNER, window.slots):
        if window.is_witness[slot]:
            add_witness(log, record, window.variables[slot])
    window.log_size = record_end(log, record)
    variables[variable].record = record
    refresh(log, variables, variable)
    link(window, log, variables, readers, variable)


@subkernel
def commit(window: Any, log: Array, variables: Array, readers: Array, stack: Array) -> None:
    target = window.variables[window.target]
    old_record, terms = variables[target].record, 0
    for slot in range(window.slots):
        terms += window.forms[2, slot] != 0
    # A target that is just the new neuron takes its equation.
    is_the_neuron = window.new_neurons == 1 and terms == 1 and window.factors[0] == 1
    for index in range(1 if is_the_neuron else 3):
        if is_the_neuron or index == 2:
            _write(window, log, variables, readers, index, target)
        elif index < window.new_neurons:
            window.variables[NEW + index] = window.variable_count
            window.variable_count += 1
            _write(window, log, variables, readers, index, window.variables[NEW + index])
    unlink(window, log, variables, old_record, stack)
