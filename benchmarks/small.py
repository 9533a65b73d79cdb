"""Neurons on small functions: the 222 NPN classes of four inputs, some S-boxes, and rounds of a cipher.

Every network is proved against its source.
"""

import argparse
from collections.abc import Iterable

import numpy as np

import reluc
from reluc.constructions.four_inputs import classes
from reluc.constructions.lower_bound import lower_bound
from reluc.flow.pipeline import LEVELS

PRESENT = [int(digit, 16) for digit in "c56b90ad3ef84712"]
CHI = [x ^ ~(x >> 1 | x << 4) & (x >> 2 | x << 3) & 31 for x in range(32)]  # a row of Keccak's step χ


def bits_of(words: Iterable[int], width: int) -> np.ndarray:
    return np.array(list(words))[:, None] >> np.arange(width) & 1


def cipher(rounds: int) -> reluc.Circuit:
    """Rounds of PRESENT, each with a key of its own."""
    builder = reluc.CircuitBuilder("present")
    state = builder.input_bus("x", 64)
    for round_ in range(rounds):
        mixed = [builder.xor(*pair) for pair in zip(state, builder.input_bus(f"k{round_}", 64), strict=True)]
        boxed = [builder.table(mixed[4 * box : 4 * box + 4], bits_of(PRESENT, 4).T) for box in range(16)]
        state = [boxed[box][bit] for bit in range(4) for box in range(16)]
    builder.output_bus("y", state)
    return builder.finish()


def jobs(samples: int) -> dict[str, list[reluc.Circuit]]:
    generator = np.random.default_rng(0)

    def tables(inputs: int, outputs: int) -> list[reluc.Circuit]:
        return [reluc.truth_table(generator.integers(0, 2, (1 << inputs, outputs))) for _ in range(samples)]

    return {
        "the 222 classes": [reluc.truth_table(bits_of([name], 16).T) for name in classes()],
        "PRESENT's S-box": [reluc.truth_table(bits_of(PRESENT, 4))],
        "Keccak's χ": [reluc.truth_table(bits_of(CHI, 5))],
        f"{samples} random 4-bit S-boxes": [
            reluc.truth_table(bits_of(generator.permutation(16), 4)) for _ in range(samples)
        ],
        **{f"{samples} random {n} × {m} tables": tables(n, m) for n, m in ((5, 1), (6, 1), (6, 4))},
        "4 rounds of PRESENT": [cipher(4)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10, help="of each random kind")
    without = LEVELS[2].replace(",small", "")
    parser.add_argument("--passes", nargs="+", default=[without, *LEVELS[2:]], help="pipelines to compare")
    arguments = parser.parse_args()

    print("pipelines:", *arguments.passes, sep="\n  ")
    for job, circuits in jobs(arguments.samples).items():
        networks = [[reluc.compile(one, passes=passes, prove=True) for one in circuits] for passes in arguments.passes]
        sizes = " | ".join(str(sum(network.neurons for network in group)) for group in networks)
        print(f"| {job} | {sizes} | at least {sum(lower_bound(one) or 0 for one in networks[-1])} |", flush=True)


if __name__ == "__main__":
    main()
