"""Time whole `reluc compile -O0` processes on generated Verilog netlists.

One is set against the time that Yosys takes just to read the same file, and against a netlist ten times as large.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PORTS = 64
FORMS = ["{} & {}", "~{} & {}", "{} | ~{}", "~({} | {})", "{} ^ {}"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def write_netlist(path: Path, assignments: int) -> Path:
    """Each gate is read by the one PORTS places after it, so all of them reach an output."""
    rng = random.Random(0)
    names = [f"n{net}" for net in range(PORTS + assignments)]
    inputs, outputs = ", ".join(names[:PORTS]), ", ".join(names[-PORTS:])
    with path.open("w") as file:
        file.write(f"module top({inputs}, {outputs});\n  input {inputs};\n  output {outputs};\n")
        file.writelines(f"  wire {name};\n" for name in names[PORTS:-PORTS])
        for net in range(PORTS, len(names)):
            other = rng.randrange(max(0, net - 2000), net)
            file.write(f"  assign {names[net]} = {rng.choice(FORMS).format(names[net - PORTS], names[other])};\n")
        file.write("endmodule\n")
    return path


def measure(command: list[str], folder: Path) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assignments", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3, help="of the smaller netlist; the quickest counts")
    arguments = parser.parse_args()
    if not shutil.which("yosys"):
        sys.exit("this benchmark needs yosys on the PATH")
    count = arguments.assignments

    def compile_(path: Path) -> Cost:
        return measure([sys.executable, "-m", "reluc", "compile", "-O0", path.name, "-o", "out.json"], path.parent)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compile_(write_netlist(folder / "warm.v", 5000))  # so that Numba's one-time compilation is not timed
        small = write_netlist(folder / "small.v", count)
        rounds = [
            (measure(["yosys", "-q", "-p", "read_verilog small.v"], folder), compile_(small))
            for _ in range(arguments.repeats)
        ]
        yosys, ours = map(min, zip(*rounds, strict=True))
        large = compile_(write_netlist(folder / "large.v", 10 * count))

    version = " ".join(subprocess.run(["yosys", "-V"], capture_output=True, text=True, check=True).stdout.split()[:2])
    print("| job | assignments | seconds | CPU seconds | peak MB |\n|---|--:|--:|--:|--:|")
    for job, size, cost in [
        (f"{version}, `read_verilog` alone", count, yosys),
        ("`reluc compile -O0`", count, ours),
        ("`reluc compile -O0`", 10 * count, large),
    ]:
        print(f"| {job} | {size:,} | {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.megabytes:,.0f} |")
    print(f"\nThe compile takes {ours.seconds / yosys.seconds:.2f} of the time that Yosys reads for.")
    print(f"Ten times the gates take {large.seconds / ours.seconds:.1f} times as long.")


if __name__ == "__main__":
    main()
