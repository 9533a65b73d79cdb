"""The small tables of sizes that stand beside the constructions in the manual."""

import argparse
import json
import subprocess
import sys
from functools import reduce
from operator import xor

import reluc

UNPRUNED = {4: (178, 357, 116), 8: (520, 1125, 208), 16: (1732, 3909, 392)}  # the same with nothing left out


def aes_sbox() -> list[int]:
    """The inverse in GF(2^8), where 3 generates the units, and then the affine map of FIPS 197."""
    powers = [1]
    for _ in range(254):
        powers.append(powers[-1] ^ powers[-1] << 1 ^ 0x11B * (powers[-1] >> 7))
    inverses = {0: 0} | {power: powers[-exponent] for exponent, power in enumerate(powers)}
    return [reduce(xor, (inverses[x] * 0x101 >> 8 - turn for turn in range(5)), 0x63) & 255 for x in range(256)]


def structured_tables() -> None:
    functions = {
        "majority of 15": reluc.truth_table(lambda x: x.bit_count() > 7, 15),
        "8 + 8 bit sum": reluc.truth_table(lambda x: (x & 255) + (x >> 8), 16),
        "8 × 8 bit product": reluc.truth_table(lambda x: (x & 255) * (x >> 8), 16),
        "the AES S-box": reluc.truth_table(aes_sbox()),
    }
    print("| Function, from its table, in float32 | Neurons | Wires |\n|---|--:|--:|")
    for name, circuit in functions.items():
        stats = reluc.compile(circuit, passes="table", precision="float32").stats
        print(f"| {name} | {stats.neurons:,} | {stats.wires:,} |")


def parity_machine() -> None:
    def members(*options: str) -> list[dict]:
        command = [sys.executable, "-m", "reluc", "family", "tm-parity", "-n", "4..16:x2", "--audit", "--json"]
        return json.loads(subprocess.run([*command, *options], capture_output=True, check=True).stdout)["members"]

    print("| n | tableau neurons | tableau wires | two-stack neurons |\n" + "|--:" * 4 + "|")
    for tableau, stacks in zip(members(), members("--stacks"), strict=True):
        sizes = zip((tableau["neurons"], tableau["wires"], stacks["neurons"]), UNPRUNED[tableau["n"]], strict=True)
        print(f"| {tableau['n']} |", " | ".join(f"{ours:,} ({unpruned:,})" for ours, unpruned in sizes), "|")


if __name__ == "__main__":
    tables = {"structured": structured_tables, "machine": parity_machine}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    tables[parser.parse_args().table]()
