"""The members of the built-in families. Generators carry these functions."""

import hashlib
import random
from collections.abc import Iterator

from reluc.backends.generator.neuron_logic import Builder
from reluc.ir.logic import FALSE, TRUE, Word


def build_parity(logic: Builder, n: int) -> None:
    logic.output("y", logic.xor(*logic.input_bus("x", n)))


def build_majority(logic: Builder, n: int) -> None:
    build_threshold(logic, n, n // 2 + 1)


def build_threshold(logic: Builder, n: int, k: int) -> None:
    logic.output("y", logic.at_least(logic.input_bus("x", n), k))


def count_ones(logic: Builder, bits: Word) -> list[int]:
    return logic.add([[bit] for bit in bits], len(bits).bit_length())


def build_popcount(logic: Builder, n: int) -> None:
    logic.output_bus("y", count_ones(logic, logic.input_bus("x", n)))


def build_mod(logic: Builder, n: int, k: int) -> None:
    count = count_ones(logic, logic.input_bus("x", n))
    logic.output("y", logic.look_up(count, [int(value % k == 0) for value in range(1 << len(count))]))


def build_equality(logic: Builder, n: int) -> None:
    logic.output("y", logic.equal(logic.input_bus("a", n), logic.input_bus("b", n)))


def build_comparison(logic: Builder, n: int) -> None:
    logic.output("y", logic.less(logic.input_bus("a", n), logic.input_bus("b", n)))


def build_adder(logic: Builder, n: int) -> None:
    logic.output_bus("y", logic.add([logic.input_bus("a", n), logic.input_bus("b", n)], n + 1))


def build_multiplier(logic: Builder, n: int) -> None:
    logic.output_bus("y", logic.multiply(logic.input_bus("a", n), logic.input_bus("b", n), 2 * n))


def build_multiplexer(logic: Builder, n: int) -> None:
    data = logic.input_bus("x", n)
    logic.output("y", logic.choose(logic.input_bus("s", (n - 1).bit_length()), data))


def build_sorter(logic: Builder, n: int) -> None:
    """Batcher's odd-even merge sort, which moves the ones to the low end."""
    bits = logic.input_bus("x", n)
    for level in range((n - 1).bit_length()):
        run = 1 << level  # the length of the sorted runs that are merged in pairs
        for gap in (run >> shift for shift in range(level + 1)):
            for start in range(gap % run, n - gap, 2 * gap):
                for i in range(start, min(start + gap, n - gap)):
                    if i // (2 * run) == (i + gap) // (2 * run):
                        bits[i], bits[i + gap] = logic.or_(bits[i], bits[i + gap]), logic.and_(bits[i], bits[i + gap])
        logic.name_bus(f"sorted{2 * run}", bits)
    logic.output_bus("y", bits)


def build_inner_product(logic: Builder, n: int) -> None:
    a, b = logic.input_bus("a", n), logic.input_bus("b", n)
    products = [logic.and_(x, y) for x, y in zip(a, b, strict=True)]
    logic.name_bus("product", products)
    logic.output("y", logic.xor(*products))


def build_reachability(logic: Builder, n: int) -> None:
    """Bit un + v is the edge from u to v. Each round extends every path by at least one edge."""
    edges = logic.input_bus("e", n * n)
    reached = [TRUE] + [FALSE] * (n - 1)
    for step in range(1, n):
        for v in range(1, n):
            arrivals = [logic.and_(reached[u], edges[u * n + v]) for u in range(n - 1) if u != v]
            reached[v] = logic.or_(reached[v], *arrivals)
        logic.name_bus(f"reached{step}", reached)
    logic.output("y", reached[-1])


def build_automaton(logic: Builder, n: int, rule: int) -> None:
    cells = logic.input_bus("x", n)
    table = [rule >> neighbourhood & 1 for neighbourhood in range(8)]
    for step in range(1, n + 1):
        cells = [logic.look_up([cells[(i + 1) % n], cells[i], cells[i - 1]], table) for i in range(n)]
        logic.name_bus(f"step{step}", cells)
    logic.output_bus("y", cells)


def random_gates(n: int, layers: int, seed: int) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    """Each gate's kind and its operands (signal, negated). Signals are the n inputs and then the gates.

    A gate reads the signal n before it, so none is dead. Python keeps the sequence of `random()` the same for ever.
    """
    uniform = random.Random(f"{seed} {n}").random
    for signal in range(n, n + layers * n):
        kind = ("and", "xor", "mux")[int(3 * uniform())]
        reads = [signal - n] + [int(signal * uniform()) for _ in range(2 if kind == "mux" else 1)]
        yield kind, [(read, int(2 * uniform())) for read in reads]


def build_random_circuit(logic: Builder, n: int, layers: int, seed: int) -> None:
    signals = logic.input_bus("x", n)
    for kind, operands in random_gates(n, layers, seed):
        reads = [signals[read] ^ negated for read, negated in operands]
        signals.append(
            logic.and_(*reads) if kind == "and" else logic.xor(*reads) if kind == "xor" else logic.mux(*reads)
        )
    logic.name_bus("gate", signals[n:])
    logic.output_bus("y", signals[-n:])


def random_bytes(n: int, seed: int) -> bytes:
    """One for each row of a table with n inputs."""
    return hashlib.shake_128(f"{seed} {n}".encode()).digest(1 << n)


def build_random_table(logic: Builder, n: int, seed: int) -> None:
    logic.output("y", logic.look_up(logic.input_bus("x", n), [byte & 1 for byte in random_bytes(n, seed)]))
