"""Traced functions: sizes and whole-process times of the examples beside Bristol's files, and the speed of tracing."""

import argparse
import tempfile
import time
from pathlib import Path

from suite import compiled

from reluc.api.tracing import lookup, maximum, trace

EXAMPLES = Path(__file__).parent.parent / "examples"
MASK = 0xFFFFFFFF
S_BOX = [byte * 167 + 13 & 255 for byte in range(256)]
# Each takes two 32-bit words to two others, in so many operations.
STEPS = {
    "add, rotate, XOR": (7, lambda a, b: (b, (a + b) & MASK ^ (b << 7 | b >> 25) & MASK)),
    "one long sum": (2, lambda a, b: (a + 3 * b, b)),
    "products and maxima": (3, lambda a, b: (b, maximum(a * b & MASK, a))),
    "look-ups": (3, lambda a, b: (b, lookup(S_BOX, a & 255) ^ b)),
}


def examples(circuits: Path) -> None:
    runs = {
        "Speck32/64": (EXAMPLES / "speck.py", []),
        "Speck32/64, key fixed": (EXAMPLES / "speck.py", ["--set", "key=0x1918111009080100"]),
        "AES-128": (EXAMPLES / "aes.py", []),
        "AES-128 from Bristol's file": (circuits / "bristol" / "aes_128.txt", []),
        "SHA-256": (EXAMPLES / "sha256.py", []),
        "SHA-256 from Bristol's file": (circuits / "bristol" / "sha256.txt", []),
        "Keccak-f[200]": (EXAMPLES / "keccak.py", []),
        "the classifier": (EXAMPLES / "classifier.py", []),
    }
    print("| source | neurons | wires | depth | seconds | check |\n|---|" + "--:|" * 4 + "---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (source, options) in runs.items():
            result = compiled(source, options, Path(scratch) / "network.json")
            sizes = "{neurons:,} | {wires:,} | {depth:,} | {seconds:.1f}".format(**result)
            print(f"| {name} | {sizes} | {result['check'].split()[0]} |", flush=True)


def seconds_to_trace(step, repeats: int) -> float:
    def function(a, b):
        for _ in range(repeats):
            a, b = step(a, b)
        return a, b

    start = time.process_time()
    trace(function, a=32, b=32)
    return time.process_time() - start


def speed() -> None:
    counts = (10_000, 100_000, 300_000)
    print("| CPU seconds to trace, on 32 bits |", *(f"{count:,} operations |" for count in counts))
    print("|---|" + "--:|" * len(counts))
    for name, (operations, step) in STEPS.items():
        print(f"| {name} |", *(f"{seconds_to_trace(step, count // operations):.2f} |" for count in counts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", nargs="?", type=Path, help="holds the folder bristol; without it, time tracing")
    circuits = parser.parse_args().circuits
    examples(circuits) if circuits else speed()
