"""Shapes that tempt a pass into more than linear time, or a level into losing to a lower one, at sizes n and 10n."""

import argparse
import os
from functools import reduce
from itertools import accumulate

import reluc
from reluc.ir.node_builder import NodeBuilder

CRC32 = 0x04C11DB7


def crc(gates: NodeBuilder, bits: list[int]) -> list[int]:
    state = [0] * 32
    for bit in bits:
        feedback = gates.xor(state[-1], bit)
        state = [gates.xor(old, feedback) if CRC32 >> at & 1 else old for at, old in enumerate([0, *state[:-1]])]
    return state


def arbiter(gates: NodeBuilder, bits: list[int]) -> list[int]:
    return [gates.and_(bit, busy ^ 1) for bit, busy in zip(bits, accumulate(bits, gates.or_, initial=0), strict=False)]


SHAPES = {
    "prefix OR": lambda gates, bits: list(accumulate(bits, gates.or_)),
    "prefix XOR": lambda gates, bits: list(accumulate(bits, gates.xor)),
    "arbiter": arbiter,
    "CRC": crc,
    "wide AND": lambda gates, bits: [gates.and_(*bits)],
    "wide XOR": lambda gates, bits: [gates.xor(*bits)],
    "AND chain": lambda gates, bits: [reduce(gates.and_, bits)],
    "XOR chain": lambda gates, bits: [reduce(gates.xor, bits)],
}


def shape(name: str, inputs: int) -> reluc.Circuit:
    gates = NodeBuilder()
    gates.output_bus("y", SHAPES[name](gates, gates.input_bus("x", inputs)))
    return gates.finish()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=200)
    inputs = parser.parse_args().n
    reluc.compile(shape("CRC", 8))  # loads the kernels
    print("| shape | inputs | -O0 neurons | -O2 neurons | CPU seconds | slowest pass |\n|---|--:|--:|--:|--:|---|")
    for name in SHAPES:
        for size in (inputs, 10 * inputs):
            circuit, steps, started = shape(name, size), [], sum(os.times()[:4])
            neurons = reluc.compile(circuit, prove=False, observe=steps.append).neurons
            seconds, slowest = sum(os.times()[:4]) - started, max(steps, key=lambda step: step.seconds)
            plain = reluc.compile(circuit, 0, prove=False).neurons
            print(f"| {name} | {size:,} | {plain:,} | {neurons:,} | {seconds:.1f} | {slowest.name} |", flush=True)


if __name__ == "__main__":
    main()
