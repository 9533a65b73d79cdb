"""Sizes of the optimised networks beside a baseline, and whole-process times beside ABC's mapping flow."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

MOST_RATIO = 10  # so that no circuit decides a mean alone
LARGE = 18_000  # gates; times are summed over the circuits above this
ABC_FLOW = "strash; dc2; dch; map -a"
RUNS = {"-O1": ["-O1"], "-O2": ["-O2"], "-O3": ["-O3"], "shallow": ["--objective", "depth"]}


def timed(command: list[str]) -> tuple[str, float]:
    started = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return output, time.perf_counter() - started


def compiled(circuit: Path, options: list[str], output: Path) -> dict:
    report, seconds = timed(
        [sys.executable, "-m", "reluc", "compile", str(circuit), "-o", str(output), "--json", *options]
    )
    return json.loads(report) | {"seconds": seconds}


def print_means(name: str, rows: list[dict]) -> None:
    def fewer(column: str) -> float:
        return geometric_mean(min(MOST_RATIO, int(row[column]) / max(row[name]["neurons"], 1)) for row in rows)

    def share(measure: str, column: str) -> float:
        return geometric_mean(max(row[name][measure], 1) / int(row[column]) for row in rows)

    above = sum(row[name]["neurons"] > int(row["mapped"]) for row in rows)
    proved = sum(row[name]["check"].startswith("proved") for row in rows)
    seconds = sum(row[name]["seconds"] for row in rows)
    ratios = (fewer("mapped"), fewer("aig_neurons"), share("wires", "aig_wires"), share("depth", "depth"))
    means = " | ".join(f"{ratio:.2f}" for ratio in ratios)
    print(f"| {name} | {means} | {above} | {proved} of {len(rows)} | {seconds:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, help="the folder that the baseline's paths start from")
    parser.add_argument("--baseline", type=Path, default=Path(__file__).with_name("baseline.csv"))
    parser.add_argument("--runs", default="-O1,-O2", help=f"some of {','.join(RUNS)}")
    parser.add_argument("--networks", type=Path, help="keep the -O2 networks in this folder, for proofs.py")
    parser.add_argument("--means-only", action="store_true", help="send the rows of the circuits to standard error")
    arguments = parser.parse_args()
    names = arguments.runs.split(",")
    with arguments.baseline.open() as file:
        rows: list[dict] = list(csv.DictReader(file))

    print_row = partial(print, file=sys.stderr if arguments.means_only else sys.stdout, flush=True)
    print_row(
        "| circuit | aig_neurons | mapped |" + "".join(f" {name} neurons | wires | depth | seconds |" for name in names)
    )
    print_row("|---|--:|--:|" + "--:|" * 4 * len(names))
    with tempfile.TemporaryDirectory() as scratch:
        compiled(arguments.circuits / rows[0]["circuit"], [], Path(scratch, "warm.json"))  # Numba's first run
        for row in rows:
            circuit = arguments.circuits / row["circuit"]
            line = f"| {circuit.stem} | {int(row['aig_neurons']):,} | {int(row['mapped']):,} |"
            for name in names:
                folder = arguments.networks if name == "-O2" and arguments.networks else Path(scratch)
                row[name] = result = compiled(circuit, RUNS[name], folder / f"{circuit.stem}.json")
                line += " {neurons:,} | {wires:,} | {depth:,} | {seconds:.1f} |".format(**result)
            if int(row["and_gates"]) > LARGE and {"-O1", "-O2"} & set(names):
                row["abc"] = timed(["berkeley-abc", "-q", f"read {circuit}; {ABC_FLOW}"])[1]
            print_row(line)

    print(
        "\n| run | mapped ÷ neurons | aig_neurons ÷ neurons | wires ÷ aig_wires | depth ÷ baseline "
        "| above mapped | proved in the compile | seconds in all |"
    )
    print("|---" + "|--:" * 7 + "|")
    for name in names:
        print_means(name, rows)
    if large := [row for row in rows if "abc" in row]:
        abc = sum(row["abc"] for row in large)
        print(f"\n| whole processes, {len(large)} circuits over {LARGE:,} gates | seconds | ÷ ABC |\n|---|--:|--:|")
        print(f"| ABC, `{ABC_FLOW}` | {abc:.1f} | 1.00 |")
        for name in names:
            seconds = sum(row[name]["seconds"] for row in large)
            print(f"| reluc {name} | {seconds:.1f} | {seconds / abc:.2f} |")


if __name__ == "__main__":
    main()
