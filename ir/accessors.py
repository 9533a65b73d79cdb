"""How kernels read a graph, and read and write the records of a log. A record is named by where it starts."""

from typing import Any, NamedTuple

from reluc.ir.arrays import Array
from reluc.ir.jit import subkernel
from reluc.ir.records import BIAS, HEADER, HIGH, LEAVES, LOW, RELU, RULE, TARGET, TERMS, WITNESSES


class Header(NamedTuple):
    target: int
    rule: int
    relu: int
    low: int
    high: int
    bias: int
    terms: int  # how many, as are the next two
    leaves: int
    witnesses: int


@subkernel
def terms_of(graph: Any, variable: int) -> range:
    """Positions in `graph.reads` and `graph.weights`."""
    return range(graph.starts[variable], graph.starts[variable + 1])


@subkernel
def readers_of(graph: Any, variable: int) -> range:
    """Positions in `graph.readers`."""
    return range(graph.reader_starts[variable], graph.reader_starts[variable + 1])


@subkernel
def header(log: Array, record: int) -> Header:
    """Only the fields that the caller uses are loaded."""
    at = log[record : record + HEADER]
    return Header(at[TARGET], at[RULE], at[RELU], at[LOW], at[HIGH], at[BIAS], at[TERMS], at[LEAVES], at[WITNESSES])


@subkernel
def term(log: Array, record: int, index: int) -> tuple[int, int]:
    """A variable and its weight."""
    return log[record + HEADER + 2 * index], log[record + HEADER + 2 * index + 1]


@subkernel
def hint(log: Array, record: int, index: int) -> int:
    """A leaf; or past the last leaf, a witness."""
    return log[record + HEADER + 2 * log[record + TERMS] + index]


@subkernel
def record_end(log: Array, record: int) -> int:
    return record + HEADER + 2 * log[record + TERMS] + log[record + LEAVES] + log[record + WITNESSES]


@subkernel
def begin_record(log: Array, record: int, target: int, rule: int, relu: int, low: int, high: int, bias: int) -> None:
    """Start a record at the end of a log. Add its terms next, then its leaves, then its witnesses."""
    at = log[record : record + HEADER]
    at[TARGET], at[RULE], at[RELU], at[LOW], at[HIGH], at[BIAS] = target, rule, relu, low, high, bias
    at[TERMS] = at[LEAVES] = at[WITNESSES] = 0


@subkernel
def add_term(log: Array, record: int, variable: int, weight: int) -> None:
    end = record_end(log, record)
    log[end], log[end + 1] = variable, weight
    log[record + TERMS] += 1


@subkernel
def add_leaf(log: Array, record: int, variable: int) -> None:
    log[record_end(log, record)] = variable
    log[record + LEAVES] += 1


@subkernel
def add_witness(log: Array, record: int, variable: int) -> None:
    log[record_end(log, record)] = variable
    log[record + WITNESSES] += 1
