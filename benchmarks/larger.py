"""Sizes and whole-process times of `reluc compile` on circuits that have no baseline."""

import argparse
import tempfile
from pathlib import Path

from suite import compiled

import reluc


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", nargs="+", type=Path)
    parser.add_argument("--networks", type=Path, help="keep the networks in this folder, for proofs.py")
    arguments = parser.parse_args()
    print("| circuit | gates in the source | neurons | wires | depth | seconds | check |\n|---|" + "--:|" * 5 + "---|")
    with tempfile.TemporaryDirectory() as scratch:
        for circuit in arguments.circuits:
            result = compiled(circuit, [], (arguments.networks or Path(scratch)) / f"{circuit.stem}.json")
            sizes = "{neurons:,} | {wires:,} | {depth:,} | {seconds:.1f}".format(**result)
            print(f"| {circuit.stem} | {reluc.read(circuit).gates:,} | {sizes} | {result['check'].split()[0]} |")


if __name__ == "__main__":
    main()
