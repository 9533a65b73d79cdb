"""The kernel of flattening. A *value* is an input or a neuron of the network, and each variable gets a form on them."""

from typing import Any, Final, NamedTuple

import numpy as np

from reluc.ir.accessors import terms_of
from reluc.ir.arrays import Array
from reluc.ir.graph import NEURON, SOURCE
from reluc.ir.jit import kernel, subkernel

_LONGEST_LINEAR: Final = 4096  # keeps chains of sums that nobody else reads from taking quadratic time
_OVERFLOW = 2.0**62
_NO_ROOM: Final = -1

_ROW = [("start", "i8"), ("length", "i8"), ("bias", "i8")]  # its terms lie in the pool
TERM = np.dtype([("value", "i8"), ("weight", "i8")], align=True)
FORM = np.dtype(
    [
        *_ROW,
        ("copies", "i8"),  # wires spent on extra copies of this form and of the linear ones inside it
        ("positive", "i8"),  # the most that its positive terms can add up to, without the bias
        ("negative", "i8"),
    ],
    align=True,
)
VALUE = np.dtype(
    [
        *_ROW,
        ("low", "i8"),  # below 0 only for an input
        ("high", "i8"),
        ("origin", "i8"),  # it holds this variable minus the offset; -1 for a partial sum
        ("offset", "i8"),
        ("slot", "i8"),  # where in the pool it was last written, which finds repeated terms
    ],
    align=True,
)
JOB = np.dtype([(name, "i8") for name in ("largest_total", "fan_in", "most_copies", "values", "terms")], align=True)


class Work(NamedTuple):
    job: Array  # one JOB: the limits, and how many values and terms are in use
    forms: Array  # by variable
    values: Array
    pool: Array
    stack: Array


@subkernel
def _total(form: Any, shift: int) -> int:
    """What decides the precision of a row that holds the form plus a shift."""
    return max(form.positive + max(form.bias + shift, 0), form.negative + max(-form.bias - shift, 0))


@subkernel
def _shift(node: Any) -> int:
    """What makes a variable never negative."""
    return max(-node.low, 0)


@subkernel
def _new_neuron(values: Array, job: Any, start: int, length: int, bias: int, high: int) -> int:
    value = values[job.values]
    value.start, value.length, value.bias, value.high, value.origin = start, length, bias, high, -1
    job.values += 1
    return job.values - 1


@subkernel
def _name_value(work: Any, variable: int, value: int) -> None:
    """Make a value, plus its offset, a variable's whole form."""
    job, form, held = work.job[0], work.forms[variable], work.values[value]
    work.pool[job.terms].value, work.pool[job.terms].weight = value, 1
    form.start, form.length, form.bias, form.copies = job.terms, 1, held.offset, 0
    form.positive, form.negative = held.high, -held.low
    job.terms += 1


@subkernel
def _give_neuron(work: Any, node: Any, variable: int) -> None:
    form, shift = work.forms[variable], _shift(node)
    value = _new_neuron(work.values, work.job[0], form.start, form.length, form.bias + shift, node.high + shift)
    work.values[value].origin, work.values[value].offset = variable, -shift
    _name_value(work, variable, value)


@subkernel
def _merge(graph: Any, work: Any, variable: int) -> None:
    """Write a variable's form at the end of the pool, from the forms of those it reads."""
    form, pool = work.forms[variable], work.pool
    form.start, form.bias = work.job[0].terms, graph.nodes[variable].bias
    end = form.start
    for at in terms_of(graph, variable):
        read, factor = work.forms[graph.reads[at]], graph.weights[at]
        form.bias += factor * read.bias
        for inner in pool[read.start : read.start + read.length]:
            value = work.values[inner.value]
            if not (form.start <= value.slot < end and pool[value.slot].value == inner.value):
                value.slot, pool[end].value, pool[end].weight = end, inner.value, 0
                end += 1
            pool[value.slot].weight += factor * inner.weight
    form.length = form.positive = form.negative = 0
    for term in pool[form.start : end]:
        if term.weight:
            value, kept = work.values[term.value], pool[form.start + form.length]
            kept.value, kept.weight = term.value, term.weight
            form.length += 1
            # A value counts as at least 1, since its weight must be exact by itself.
            at_low, at_high = term.weight * value.low, term.weight * max(value.high, 1)
            form.positive += max(at_low, at_high)
            form.negative -= min(at_low, at_high)


@subkernel
def _split(work: Any, form: Any) -> None:
    """Replace the first terms by their sum at the back, until the form, which ends the pool, is short enough."""
    job, pool = work.job[0], work.pool
    while form.length > job.fan_in:
        count = min(job.fan_in, form.length - job.fan_in + 1)
        low = high = 0
        for term in pool[form.start : form.start + count]:
            at_low, at_high = term.weight * work.values[term.value].low, term.weight * work.values[term.value].high
            low += min(at_low, at_high)
            high += max(at_low, at_high)
        # A mostly negative sum is stored negated, which keeps the shift, and so the precision, small.
        sign, shift = 1 if high >= -low else -1, min(high, -low)
        for term in pool[form.start : form.start + count]:
            term.weight *= sign
        value = _new_neuron(work.values, job, form.start, count, shift, high - low)
        pool[job.terms].value, pool[job.terms].weight = value, sign
        job.terms += 1
        form.start += count
        form.length -= count - 1
        form.bias -= sign * shift
        if sign > 0:  # the shift has moved from one side's terms to the other's
            form.positive, form.negative = form.positive + shift, form.negative - shift
        else:
            form.positive, form.negative = form.positive - shift, form.negative + shift


@subkernel
def _try_merge(graph: Any, work: Any, variable: int, shift: int) -> int:
    """Merge a variable's form. Returns a linear variable in it that must get a neuron first, else 0; or _NO_ROOM."""
    job, forms, node = work.job[0], work.forms, graph.nodes[variable]
    terms = copies = inflated = longest = 0  # the last two: the read that wastes most precision, and the longest
    magnitude = worst_waste = 0.0
    for at in terms_of(graph, variable):
        read, factor = graph.reads[at], abs(float(graph.weights[at]))
        terms += forms[read].length
        copies = max(copies, forms[read].copies)
        magnitude += factor * _total(forms[read], 0)
        as_neuron = max(graph.nodes[read].high, 0) + _shift(graph.nodes[read])
        if as_neuron <= job.largest_total or magnitude >= _OVERFLOW:
            waste = factor * (_total(forms[read], 0) - as_neuron)
            if waste > worst_waste:
                worst_waste, inflated = waste, read
            if forms[read].length > max(forms[longest].length, 1):
                longest = read
    if job.terms + 2 * terms + 2 > len(work.pool) or job.values + terms + 2 > len(work.values):
        return _NO_ROOM
    if magnitude >= _OVERFLOW and inflated:
        return inflated
    _merge(graph, work, variable)
    form = forms[variable]
    form.copies = copies
    # No neuron helps a variable whose own range is too wide. Its terms may yet cancel in its readers.
    if _total(form, shift) > job.largest_total >= max(node.high, -node.low):
        return inflated or longest
    shortens = forms[longest].length >= job.fan_in or graph.nodes[longest].uses > 1
    return longest if form.length > job.fan_in and shortens else 0


@kernel
def substitute(graph: Any, work: Any, inputs: int) -> bool:
    """Fill the forms and the values. False if there was too little room."""
    job, stack = work.job[0], work.stack
    for value in range(inputs):
        work.values[value].low, work.values[value].high = graph.nodes[value + 1].low, graph.nodes[value + 1].high
        _name_value(work, value + 1, value)
    job.values = inputs
    for target in graph.order:
        # Above the target wait the variables that must get a neuron, but whose row would not fit once it is shifted.
        stack[0], top = target, 0 if graph.nodes[target].kind != SOURCE else -1
        while top >= 0:
            variable = stack[top]
            node, form = graph.nodes[variable], work.forms[variable]
            relief = _try_merge(graph, work, variable, _shift(node) if top else 0)
            if relief == _NO_ROOM:
                return False
            if relief and _total(work.forms[relief], _shift(graph.nodes[relief])) > job.largest_total:
                top += 1
                stack[top] = relief
                continue
            if not relief:
                job.terms += form.length
                _split(work, form)
                form.copies = form.copies + (form.length - 1) * (node.uses - 1) if form.length > 1 else 0
                is_costly = node.uses > 1 and form.copies > job.most_copies
                is_costly |= form.length > _LONGEST_LINEAR and not node.is_output
                if top or node.kind == NEURON or (is_costly and _total(form, _shift(node)) <= job.largest_total):
                    relief = variable
                top -= 1
            if relief:
                _give_neuron(work, graph.nodes[relief], relief)
    return True


@kernel
def mark_needed(rows: Array, pool: Array, needed: Array) -> None:
    """`rows` are the start and length of each value's terms, and then of each readout's."""
    for row in range(len(rows) - 1, -1, -1):
        if row >= len(needed) or needed[row]:
            for term in pool[rows[row, 0] : rows[row, 0] + rows[row, 1]]:
                needed[term.value] = True
