"""Integer functions of bits, as edge-valued decision diagrams (Lai and Sastry).

A node at some level is `low` where that level's bit is 0, and `high + weight` where it is 1. Node 0 is the function 0.
So every node is 0 on the vector of zeros, and a function is a node plus an offset. A weighted sum takes a node a bit.
"""

from collections.abc import Callable, Iterable
from typing import Final

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.jit import kernel, subkernel
from reluc.proof.budget import Budget

Function = tuple[int, int]  # node, offset
ZERO: Final = (0, 0)
UNIT: Final = (0, 1)

_LEVEL, _LOW, _HIGH, _WEIGHT, _LEAST, _MOST = range(6)
# The operations on nodes f and g and a number k. But for _ADD, g is a 0/1 function, passed as 2·node + offset.
_ADD: Final = 0  # f + k·g
_RELU: Final = 1  # max(0, f + k) where g is 1, and whatever is small elsewhere
_STEP: Final = 2  # g·[f + k >= 0]
_MASK: Final = 3  # g·(f + k)
_INT64: Final = 1 << 63


class TooLarge(Exception):
    """The diagrams have outgrown their store, or their values int64."""


class Diagrams:
    """A store of at most `capacity` nodes, a power of two, over `levels` bits."""

    def __init__(self, capacity: int, levels: int, budget: Budget) -> None:
        self.capacity, self.levels, self._budget = capacity, levels, budget
        self._nodes = np.zeros((capacity, 6), np.int64)
        self._nodes[0, _LEVEL] = levels
        self._unique = np.zeros(2 * capacity, np.int32)
        self._memo = np.zeros((min(capacity, 1 << 20), 6), np.int64)
        self._frames = np.zeros((levels + 2, 6), np.int64)
        self._used = np.ones(1, np.int64)

    @property
    def is_crowded(self) -> bool:
        return 2 * self._used.item() > self.capacity

    def word(self, first_level: int, bits: int, base: int = 0) -> Function:
        """The number on these levels, with its top bit first."""
        if bits > 62:
            raise TooLarge
        node = 0
        for bit in range(bits):
            node = _node(self._nodes, self._unique, self._used, first_level + bits - 1 - bit, node, node, 1 << bit)
            if node < 0:
                raise TooLarge
        return node, base

    def bounds(self, function: Function) -> tuple[int, int]:
        node, offset = function
        return self._nodes.item(node, _LEAST) + offset, self._nodes.item(node, _MOST) + offset

    def add(self, first: Function, second: Function, factor: int = 1) -> Function:
        offset = first[1] + factor * second[1]
        if second[0] == 0 or factor == 0:
            return first[0], offset
        (low, high), (least, most) = self.bounds(first), self.bounds(second)
        if high - low + abs(factor) * (most - least) >= _INT64:
            raise TooLarge
        return self._apply(_ADD, first[0], second[0], factor)[0], offset

    def total(self, functions: Iterable[Function], weights: Iterable[int], bias: int) -> Function:
        scaled = [self.add(ZERO, function, weight) for function, weight in zip(functions, weights, strict=True)]
        return self.add(_folded(self.add, scaled, ZERO), UNIT, bias)

    def relu(self, function: Function, care: Function) -> Function:
        return self._where(_RELU, function, care)

    def at_least(self, function: Function, least: int, care: Function) -> Function:
        return self._where(_STEP, (function[0], function[1] - least), care)

    def between(self, function: Function, low: int, high: int, care: Function) -> Function:
        """The 0/1 function `care`, cleared wherever `function` is out of the range."""
        least, most = self.bounds(function)
        if least < low:
            care = self.at_least(function, low, care)
        if most > high:
            care = self.add(care, self.at_least(function, high + 1, care), -1)
        return care

    def times(self, function: Function, bit: Function) -> Function:
        return self._where(_MASK, function, bit)

    def all_of(self, bits: list[Function]) -> Function:
        return _folded(self.times, bits, UNIT)

    def parity(self, bits: list[Function]) -> Function:
        return _folded(lambda a, b: self.add(self.add(a, b), self.times(a, b), -2), bits, ZERO)

    def largest_at(self, function: Function) -> list[int]:
        """A value for each level's bit, on which the function is at its largest."""
        bits, node = [0] * self.levels, function[0]
        while node:
            level, low, high, _, _, most = self._nodes[node].tolist()
            bits[level] = int(self._nodes[low, _MOST] != most)
            node = high if bits[level] else low
        return bits

    def value_at(self, function: Function, bits: list[int]) -> int:
        node, value = function
        while node:
            level, low, high, weight, _, _ = self._nodes[node].tolist()
            node, value = (high, value + weight) if bits[level] else (low, value)
        return value

    def _where(self, operation: int, function: Function, bit: Function) -> Function:
        low, high = self.bounds(function)
        if max(high, 0) - min(low, 0) >= _INT64:
            raise TooLarge
        return self._apply(operation, function[0], 2 * bit[0] + bit[1], function[1])

    def _apply(self, operation: int, f: int, g: int, k: int) -> Function:
        node, offset, steps = _apply(
            self._nodes, self._unique, self._used, self._memo, self._frames, operation, f, g, k
        )
        self._budget.spend(300 + 4 * steps)
        if node < 0:
            raise TooLarge
        return node, offset


def _folded(combine: Callable[[Function, Function], Function], items: list[Function], empty: Function) -> Function:
    """In pairs, since one at a time is quadratic."""
    while len(items) > 1:
        items = [*map(combine, items[::2], items[1::2], strict=False), *items[len(items) & ~1 :]]
    return items[0] if items else empty


@subkernel
def _hash(a: int, b: int, c: int, d: int) -> int:
    mixed = (a * 0x2545F4914F6CDD1D + b) * 0x5851F42D4C957F2D + c
    mixed = ((mixed ^ mixed >> 32) + d) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 32) * 0x5851F42D4C957F2D
    return mixed >> 32


@kernel
def _node(nodes: Array, unique: Array, used: Array, level: int, low: int, high: int, weight: int) -> int:
    """The one node with these fields, or -1 if the store is full."""
    if low == high and weight == 0:
        return low
    slot = _hash(level, low, high, weight) & (len(unique) - 1)
    while unique[slot]:
        row = nodes[unique[slot]]
        if row[_LEVEL] == level and row[_LOW] == low and row[_HIGH] == high and row[_WEIGHT] == weight:
            return int(unique[slot])
        slot = (slot + 1) & (len(unique) - 1)
    node = used[0]
    if node == len(nodes):
        return -1
    used[0] += 1
    unique[slot] = node
    row = nodes[node]
    row[_LEVEL], row[_LOW], row[_HIGH], row[_WEIGHT] = level, low, high, weight
    row[_LEAST] = min(nodes[low, _LEAST], nodes[high, _LEAST] + weight)
    row[_MOST] = max(nodes[low, _MOST], nodes[high, _MOST] + weight)
    return node


@subkernel
def _settled(nodes: Array, operation: int, f: int, g: int, k: int) -> tuple[int, int]:
    """The result where no level has to be split, else the node -1."""
    if operation == _ADD:
        return f if g == 0 else g if f == 0 and k == 1 else -1, 0
    if g == 0:
        return 0, 0
    if operation == _MASK:
        return f if g == 1 or (f == 0 and k == 0) else -1, k
    if k + nodes[f, _MOST] < (operation == _RELU):
        return 0, 0
    if k + nodes[f, _LEAST] < 0:
        return -1, 0
    return (f, k) if operation == _RELU else (g >> 1, g & 1)


@kernel
def _apply(
    nodes: Array, unique: Array, used: Array, memo: Array, frames: Array, operation: int, f: int, g: int, k: int
) -> tuple[int, int, int]:
    """The node, its offset, and the steps taken. A frame is f, g, k, the branches done, and the first one's result."""
    frames[0, 0], frames[0, 1], frames[0, 2], frames[0, 3] = f, g, k, 0
    depth = steps = node = offset = 0
    while depth >= 0:
        frame = frames[depth]
        f, g, k, branch = frame[0], frame[1], frame[2], frame[3]
        steps += 1
        if steps > 64 * len(nodes):
            return -1, 0, steps
        if branch == 0:
            node, offset = _settled(nodes, operation, f, g, k)
            if node >= 0:
                depth -= 1
                continue
        entry = memo[_hash(operation, f, g, k) & (len(memo) - 1)]
        if branch == 0 and entry[0] == operation + 1 and entry[1] == f and entry[2] == g and entry[3] == k:
            node, offset = entry[4], entry[5]
            depth -= 1
            continue
        g_node = g if operation == _ADD else g >> 1
        level = min(nodes[f, _LEVEL], nodes[g_node, _LEVEL])
        f0, f1, f_weight, g0, g1, g_weight = f, f, 0, g_node, g_node, 0
        if nodes[f, _LEVEL] == level:
            f0, f1, f_weight = nodes[f, _LOW], nodes[f, _HIGH], nodes[f, _WEIGHT]
        if nodes[g_node, _LEVEL] == level:
            g0, g1, g_weight = nodes[g_node, _LOW], nodes[g_node, _HIGH], nodes[g_node, _WEIGHT]
        if operation != _ADD:
            g0, g1 = 2 * g0 + (g & 1), 2 * g1 + (g & 1) + g_weight
        if branch < 2:
            frame[3], frame[4], frame[5] = branch + 1, node, offset
            depth += 1
            frame = frames[depth]
            frame[0], frame[1], frame[3] = f1 if branch else f0, g1 if branch else g0, 0
            frame[2] = k + f_weight if branch and operation != _ADD else k
            continue
        if operation == _ADD:
            offset += f_weight + k * g_weight
        if operation == _RELU and g1 == 0:
            node, offset = frame[4], frame[5]
        elif operation != _RELU or g0 != 0:
            node, offset = _node(nodes, unique, used, level, frame[4], node, offset - frame[5]), frame[5]
            if node < 0:
                return -1, 0, steps
        entry[0], entry[1], entry[2], entry[3], entry[4], entry[5] = operation + 1, f, g, k, node, offset
        depth -= 1
    return node, offset, steps
