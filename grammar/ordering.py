"""Putting the nodes of a netlist after those they read."""

from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import BIT, Circuit
from reluc.ir.jit import kernel

NET: Final = BIT + 1  # a node that stands for its sole operand; only a Netlist holds any
UNDRIVEN: Final = -1  # the operand of a NET until it is driven


def dependency_order(circuit: Circuit) -> tuple[Array, Array]:
    """Every node, after those that it reads; and a mask of the nodes on loops, for which no such order exists."""
    order, rank, lowest, path, waiting = np.zeros((5, circuit.nodes), np.int32)
    looped = np.zeros(circuit.nodes, np.bool_)
    # Starting from the gates keeps those of a file that is already in order as they were written.
    roots = np.argsort(circuit.ops == NET, kind="stable")
    cursors = circuit.starts.copy()
    _strong_components(circuit.starts, circuit.operands, roots, order, looped, rank, lowest, path, waiting, cursors)
    return order, looped


def resolve_nets(circuit: Circuit, order: Array) -> tuple[Array, Array]:
    """For each node: the literal that it stands for, and an undriven net that reaches it, or 0."""
    alias, undriven = np.zeros((2, circuit.nodes), np.int32)
    _resolve(circuit.ops, circuit.starts, circuit.operands, order, alias, undriven)
    return alias, undriven


@kernel
def _strong_components(
    starts: Array,
    operands: Array,
    roots: Array,
    order: Array,
    looped: Array,
    rank: Array,
    lowest: Array,
    path: Array,
    waiting: Array,
    cursors: Array,
) -> None:
    """Tarjan's algorithm. A node's rank is 0 until it is met, and above all others once it is placed."""
    met = placed = waiting_count = 0
    for root in roots:
        depth = 0 if rank[root] == 0 else -1
        path[0] = root
        while depth >= 0:
            node = path[depth]
            if rank[node] == 0:
                met += 1
                rank[node] = lowest[node] = met
                waiting[waiting_count] = node
                waiting_count += 1
            if cursors[node] < starts[node + 1]:
                operand = operands[cursors[node]] >> 1
                if operand >= 0 and rank[operand] == 0:
                    depth += 1
                    path[depth] = operand
                    continue
                cursors[node] += 1
                if operand >= 0 and rank[operand] <= met:
                    looped[node] = True
                    if lowest[operand] < lowest[node]:
                        lowest[node] = lowest[operand]
                continue
            depth -= 1
            while lowest[node] == rank[node]:
                waiting_count -= 1
                order[placed] = waiting[waiting_count]
                rank[order[placed]] = len(rank) + 1
                placed += 1


@kernel
def _resolve(ops: Array, starts: Array, operands: Array, order: Array, alias: Array, undriven: Array) -> None:
    for node in order:
        alias[node] = 0 if ops[node] == NET else 2 * node
        for at in range(starts[node], starts[node + 1]):
            literal = operands[at]
            if literal == UNDRIVEN:
                undriven[node] = node
            else:
                if undriven[node] == 0:
                    undriven[node] = undriven[literal >> 1]
                if ops[node] == NET:
                    alias[node] = alias[literal >> 1] ^ (literal & 1)
