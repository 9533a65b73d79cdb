"""Compare random behavioural modules with Icarus Verilog 13 and Verilator 5, which must be on the PATH.

`python benchmarks/statements.py` takes 20,000 modules; `python benchmarks/statements.py DIALECT FIRST END` takes those
seeds. tests/random_behaviour.py describes the dialects.
"""

import sys
from itertools import batched
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from random_behaviour import disagreements

SEEDS = {"verilog": range(12_000), "two-state": range(6_000), "system": range(2_000)}
# Modules in one run of the simulator. Icarus crashes on some two-state modules, and a run that fails is halved.
BATCH = {"verilog": 200, "two-state": 25, "system": 200}


def compare(seeds: tuple[int, ...], dialect: str) -> tuple[int, int]:
    """How many modules disagree, and how many the simulator cannot run."""
    try:
        found = disagreements(seeds, dialect)
    except ChildProcessError as error:
        if len(seeds) == 1:
            print(f"{dialect} {seeds[0]}: {error}", flush=True)
            return 0, 1
        first, second = compare(seeds[: len(seeds) // 2], dialect), compare(seeds[len(seeds) // 2 :], dialect)
        return first[0] + second[0], first[1] + second[1]
    for module, how in found:
        print(f"{dialect} {module.name}: {how}\n{module.text}", flush=True)
    return len(found), 0


def main() -> None:
    chosen = {sys.argv[1]: range(int(sys.argv[2]), int(sys.argv[3]))} if sys.argv[1:] else SEEDS
    failed = False
    for dialect, seeds in chosen.items():
        done = wrong = skipped = 0
        for batch in batched(seeds, BATCH[dialect], strict=False):
            more_wrong, more_skipped = compare(batch, dialect)
            done, wrong, skipped = done + len(batch), wrong + more_wrong, skipped + more_skipped
            print(f"{dialect}: {done:,} modules, {wrong} disagree, {skipped} fail in the simulator", flush=True)
        failed |= wrong > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
