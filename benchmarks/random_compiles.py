"""Compile random circuits across levels, objectives and limits, and prove each network from its certificate."""

import argparse
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from tqdm import tqdm

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from trials import compile_trial

PROVED, REFUSED = "proved from the certificate", "limits refused"


def outcome(abc_every: int, seed: int) -> str:
    try:
        options, verdict = compile_trial(seed, with_abc=seed % abc_every == 0)
    except Exception:
        print(f"seed {seed}: {traceback.format_exc(limit=-2)}", file=sys.stderr)
        return "the compiler failed"
    if verdict is None:
        return REFUSED
    if verdict and not verdict.remarks:
        return PROVED
    print(f"seed {seed}, {options}: {'; '.join([str(verdict), *verdict.remarks])}", file=sys.stderr)
    return "proved otherwise" if verdict else verdict.status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--circuits", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument(
        "--abc-every", type=int, default=5, help="other seeds skip rewrite, whose start takes most time"
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.circuits)
    with ProcessPoolExecutor() as pool:
        outcomes = pool.map(partial(outcome, arguments.abc_every), seeds, chunksize=10)
        counts = Counter(tqdm(outcomes, total=len(seeds), mininterval=10))
    print("| outcome | circuits |\n|---|--:|")
    for name, count in counts.most_common():
        print(f"| {name} | {count:,} |")
    sys.exit(bool(counts.keys() - {PROVED, REFUSED}))


if __name__ == "__main__":
    main()
