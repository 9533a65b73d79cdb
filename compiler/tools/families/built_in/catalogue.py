"""The built-in families. Each function here takes a family's parameters, and its references use plain integers."""

from collections.abc import Callable
from functools import lru_cache

from reluc.ir.errors import RelucError
from reluc.tools.families.built_in import circuits, inner_nets
from reluc.tools.families.definition import Bounds, Family
from reluc.tools.families.polynomial import N

# The largest n of a family whose size is linear, and of one whose size is quadratic.
_LINEAR = 2_000_000
_QUADRATIC = 2_000

_COUNTING = "Counting n bits takes at most n adders of 3 gates."
_THRESHOLD = Bounds.of_gates(N, N, 1, "One threshold on n bits counts as n gates.")


def _require(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise RelucError(f"{name} is {value}, but must be from {least} to {most:,}")


def parity() -> Family:
    return Family(
        "parity",
        "whether an odd number of the n bits x are 1",
        circuits.build_parity,
        lambda n: (n, 1),
        lambda n, x: x.bit_count() % 2,
        Bounds.of_gates(N, N, 1, "The circuit is one XOR of n bits."),
        _LINEAR,
        inner_nets=inner_nets.of_parity,
    )


def majority() -> Family:
    return Family(
        "majority",
        "whether more than half of the n bits x are 1",
        circuits.build_majority,
        lambda n: (n, 1),
        lambda n, x: 2 * x.bit_count() > n,
        _THRESHOLD,
        _LINEAR,
        inner_nets=inner_nets.of_count,
    )


def threshold(k: int = 2) -> Family:
    _require("k", k, 0, _LINEAR)
    return Family(
        "threshold",
        f"whether at least k = {k} of the n bits x are 1",
        circuits.build_threshold,
        lambda n: (n, 1),
        lambda n, x: x.bit_count() >= k,
        _THRESHOLD,
        _LINEAR,
        arguments={"k": k},
        inner_nets=inner_nets.of_count,
    )


def mod_k(k: int = 3) -> Family:
    _require("k", k, 1, _LINEAR)
    return Family(
        f"mod-{k}",
        f"whether the number of 1s among the n bits x is a multiple of k = {k}",
        circuits.build_mod,
        lambda n: (n, 1),
        lambda n, x: x.bit_count() % k == 0,
        Bounds.of_gates(5 * N, N, 1, f"{_COUNTING} Fewer than 2n multiplexers look the count up in a table."),
        _LINEAR,
        arguments={"k": k},
        inner_nets=inner_nets.of_count,
    )


def equality() -> Family:
    return Family(
        "equality",
        "whether a = b, for numbers of n bits",
        circuits.build_equality,
        lambda n: (n, n, 1),
        lambda n, a, b: a == b,
        Bounds.of_gates(2 * N, 2 * N, 1, "There are n XORs and one AND of n bits."),
        _LINEAR,
        inner_nets=inner_nets.of_equality,
    )


def comparison() -> Family:
    return Family(
        "comparison",
        "whether a < b, for unsigned numbers of n bits",
        circuits.build_comparison,
        lambda n: (n, n, 1),
        lambda n, a, b: a < b,
        Bounds.of_gates(2 * N, 2 * N, 1, "Each of the n places takes an XOR and a multiplexer."),
        _LINEAR,
        inner_nets=inner_nets.of_comparison,
    )


def adder() -> Family:
    return Family(
        "adder",
        "a + b in n + 1 bits, for numbers of n bits",
        circuits.build_adder,
        lambda n: (n, n, n + 1),
        lambda n, a, b: a + b,
        Bounds.of_gates(3 * N, 2 * N, N + 1, "The carry ripples through n adders of 3 gates."),
        _LINEAR,
        inner_nets=inner_nets.of_adder,
    )


def multiplier() -> Family:
    why = (
        "There are n^2 partial products. A full adder removes a bit and each of the 2n columns has at most one half"
        " adder, so at most n^2 + 2n adders of 3 gates sum them."
    )
    return Family(
        "multiplier",
        "a * b in 2n bits, for unsigned numbers of n bits",
        circuits.build_multiplier,
        lambda n: (n, n, 2 * n),
        lambda n, a, b: a * b,
        Bounds.of_gates(4 * N**2 + 6 * N, 2 * N, 2 * N, why),
        _QUADRATIC,
        inner_nets=inner_nets.of_multiplier,
    )


def popcount() -> Family:
    return Family(
        "popcount",
        "how many of the n bits x are 1",
        circuits.build_popcount,
        lambda n: (n, n.bit_length()),
        lambda n, x: x.bit_count(),
        Bounds.of_gates(3 * N, N, N, _COUNTING),
        _LINEAR,
        inner_nets=inner_nets.of_popcount,
    )


def multiplexer() -> Family:
    return Family(
        "multiplexer",
        "bit s of the n bits x, or 0 where s >= n",
        circuits.build_multiplexer,
        lambda n: (n, (n - 1).bit_length(), 1),
        lambda n, x, s: x >> s & 1,
        Bounds.of_gates(2 * N, 2 * N, 1, "A binary tree of multiplexers has fewer than 2n leaves."),
        _LINEAR,
        inner_nets=inner_nets.of_multiplexer,
    )


def sorter() -> Family:
    why = "With t = ceil(log2 n) there are t(t + 1)/2 <= n + 1 rounds, each of at most n/2 comparators of 2 gates."
    return Family(
        "sorter",
        "the n bits x sorted, with the 1s first",
        circuits.build_sorter,
        lambda n: (n, n),
        lambda n, x: 2 ** x.bit_count() - 1,
        Bounds.of_gates(N**2 + N, N, N, why),
        100_000,
    )


def inner_product() -> Family:
    return Family(
        "inner-product",
        "the inner product of the n bits a and the n bits b, modulo 2",
        circuits.build_inner_product,
        lambda n: (n, n, 1),
        lambda n, a, b: (a & b).bit_count() % 2,
        Bounds.of_gates(2 * N, 2 * N, 1, "There are n ANDs and one XOR of n bits."),
        _LINEAR,
    )


def reachability() -> Family:
    def search(n: int, edges: int) -> bool:
        seen, pending = {0}, [0]
        while pending:
            u = pending.pop()
            found = {v for v in range(n) if edges >> (u * n + v) & 1} - seen
            seen |= found
            pending += found
        return n - 1 in seen

    why = "In each of fewer than n rounds, each of fewer than n vertices takes n ANDs and one OR of n + 1 bits at most."
    return Family(
        "reachability",
        "whether a path leads from vertex 0 to vertex n - 1, where bit un + v of e is an edge from u to v",
        circuits.build_reachability,
        lambda n: (n * n, 1),
        search,
        Bounds.of_gates(2 * N**3, N**2, 1, why),
        250,
    )


def cellular_automaton(rule: int = 110) -> Family:
    def evolve(n: int, x: int) -> int:
        cells = [x >> i & 1 for i in range(n)]
        for _ in range(n):
            cells = [rule >> (4 * cells[i - 1] + 2 * cells[i] + cells[(i + 1) % n]) & 1 for i in range(n)]
        return sum(cell << i for i, cell in enumerate(cells))

    _require("rule", rule, 0, 255)
    return Family(
        "cellular-automaton",
        f"the ring of n cells x after n steps of the elementary automaton with rule = {rule}",
        circuits.build_automaton,
        lambda n: (n, n),
        evolve,
        Bounds.of_gates(3 * N**2, N, N, "Each of n cells takes 3 multiplexers in each of n steps."),
        _QUADRATIC,
        arguments={"rule": rule},
    )


def random_circuit(layers: int = 8, seed: int = 0) -> Family:
    gates = lru_cache(1)(lambda n: list(circuits.random_gates(n, layers, seed)))

    def evaluate(n: int, x: int) -> int:
        signals = [x >> i & 1 for i in range(n)]
        for kind, operands in gates(n):
            a, b, *c = (signals[read] ^ negated for read, negated in operands)
            signals.append(a & b if kind == "and" else a ^ b if kind == "xor" else b if a else c[0])
        return sum(bit << i for i, bit in enumerate(signals[-n:]))

    _require("layers", layers, 1, 100_000)
    return Family(
        "random-circuit",
        f"n outputs of layers = {layers} rounds of n random gates on the n bits x, with seed = {seed}",
        circuits.build_random_circuit,
        lambda n: (n, n),
        evaluate,
        Bounds.of_gates(layers * N, N, N, f"Each of {layers} rounds has n gates."),
        8 * _LINEAR // max(layers, 8),
        arguments={"layers": layers, "seed": seed},
    )


def random_table(seed: int = 0) -> Family:
    rows = lru_cache(1)(circuits.random_bytes)
    return Family(
        "random-table",
        f"a random truth table on the n bits x, with seed = {seed}",
        circuits.build_random_table,
        lambda n: (n, 1),
        lambda n, x: rows(n, seed)[x] & 1,
        None,
        22,
        arguments={"seed": seed},
    )


BUILT_IN: dict[str, Callable[..., Family]] = {
    "parity": parity,
    "majority": majority,
    "threshold": threshold,
    "mod-k": mod_k,
    "equality": equality,
    "comparison": comparison,
    "adder": adder,
    "multiplier": multiplier,
    "popcount": popcount,
    "multiplexer": multiplexer,
    "sorter": sorter,
    "inner-product": inner_product,
    "reachability": reachability,
    "cellular-automaton": cellular_automaton,
    "random-circuit": random_circuit,
    "random-table": random_table,
}
