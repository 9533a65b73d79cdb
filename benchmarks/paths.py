"""Time each reader, pass, back end, API call and command on a tiny input, a usual one and one ten times as large.

Each row runs in a process of its own, after an untimed run on the tiny input has loaded the libraries and kernels.
Within each table the rows are ranked by growth: the time of the large input over that of the usual one.
"""

import argparse
import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import inputs
import numpy as np

import reluc
from reluc.backends.circuits import CIRCUIT_FORMATS, circuit_file
from reluc.flow.pipeline import LEVELS, parse_pipeline, run_pass
from reluc.ir.settings import Settings

Work = Callable[[], object]


class Scale(NamedTuple):
    unit: str
    sizes: tuple[int, int, int]


NETLIST = Scale("gates", (40, 10_000, 100_000))
DESIGN = Scale("gates", (10, 2_000, 20_000))
TABLE = Scale("entries", (16, 10 << 10, 100 << 10))
POINTS = Scale("points", (10, 1_000, 10_000))
VECTORS = Scale("vectors", (1, 10_000, 100_000))
MEMBERS = Scale("n", (2, 200, 2_000))
DIFFICULTY = Scale("difficulty", (1, 3, 5))
BITS = Scale("bits", (2, 12, 15))


class Row(NamedTuple):
    name: str
    scale: Scale
    prepare: Callable[[int], Work]  # which is not timed, and leaves its files in the working folder


def source(gates: int) -> Path:
    path = Path(f"mixed{gates}.bench")
    if not path.exists():
        path.write_bytes(circuit_file(inputs.mixed_design(gates), "bench"))
    return path


def designs(gates: int) -> list:
    """The mixed design before each pass of -O2, and then its network."""
    path = Path(f"mixed{gates}.pickle")
    if not path.exists():
        stages = [reluc.read(source(gates))]
        network = reluc.compile(stages[0], observe=lambda step: stages.append(step.design))
        network.save(path.with_suffix(".json"))
        path.write_bytes(pickle.dumps([*stages[:-1], network]))
    return pickle.loads(path.read_bytes())


def network_file(gates: int) -> Path:
    designs(gates)
    return Path(f"mixed{gates}.json")


def random_table(entries: int) -> reluc.Circuit:
    """As many outputs as make up the entries."""
    rows = min(entries, 1 << 10)
    return reluc.truth_table(np.random.default_rng(0).integers(0, 2, (rows, entries // rows)))


def random_vectors(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 2, (count, designs(DESIGN.sizes[1])[0].input_count), np.uint8)


def vector_file(count: int) -> Path:
    path = Path(f"vectors{count}.txt")
    np.savetxt(path, random_vectors(count), "%d", "")
    return path


def readers() -> Iterator[Row]:
    for name in inputs.WRITERS:
        yield Row(
            name, NETLIST, lambda gates, name=name: partial(reluc.read, inputs.write_netlist(name, gates, Path()))
        )


def passes() -> Iterator[Row]:
    def alone(text: str, scale: Scale, design: Callable[[int], object], **settings: object) -> Row:
        [step] = parse_pipeline(text)
        return Row(f"`{text}`", scale, lambda size: partial(run_pass, step, design(size), Settings(**settings)))

    for position, text in enumerate(LEVELS[2].split(",")):
        yield alone(text, DESIGN, lambda gates, position=position: designs(gates)[position])
    for text in ("gadgets", "gadgets(style=paper)"):
        yield alone(text, DESIGN, lambda gates: designs(gates)[0])
    for text in ("layer", "snap", "disguise"):
        yield alone(text, DESIGN, lambda gates: designs(gates)[-1])
    for text in ("table", "table(style=paper)", "interpolate"):
        yield alone(text, TABLE, random_table, precision=None)


def back_ends() -> Iterator[Row]:
    for suffix in ("json", "onnx", "safetensors", "dot", "graphml"):
        yield Row(f"`.{suffix}`", DESIGN, lambda gates, to=suffix: partial(designs(gates)[-1].save, f"out.{to}"))
    for suffix in CIRCUIT_FORMATS:
        yield Row(f"`.{suffix}`", DESIGN, lambda gates, to=suffix: partial(circuit_file, designs(gates)[0], to))
    yield Row("`to_torch()`", DESIGN, lambda gates: designs(gates)[-1].to_torch)
    yield Row("`to_networkx()`", DESIGN, lambda gates: designs(gates)[-1].to_networkx)


def calls() -> Iterator[Row]:
    def compiling(**options: object) -> Row:
        spelt = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return Row(f"`compile({spelt})`", DESIGN, lambda gates: partial(reluc.compile, designs(gates)[0], **options))

    def usual_network() -> reluc.Model:
        return designs(DESIGN.sizes[1])[-1]

    yield from (compiling(level=level) for level in range(len(LEVELS)))
    yield from (compiling(objective=objective) for objective in ("wires", "depth"))
    yield from (compiling(layered=True), compiling(max_fan_in=4), compiling(precision="bfloat16"))
    yield Row("`load`", DESIGN, lambda gates: partial(reluc.load, network_file(gates)))
    yield Row("`verify`", DESIGN, lambda gates: partial(reluc.verify, designs(gates)[0], designs(gates)[-1]))
    yield Row("`network(x)`", VECTORS, lambda count: partial(usual_network(), random_vectors(count)))
    yield Row("`activations(x)`", POINTS, lambda count: partial(usual_network().activations, random_vectors(count)))
    yield Row("`fit`", POINTS, lambda count: partial(reluc.fit, inputs.write_points(count, Path())))
    yield Row("`family('adder')`", MEMBERS, lambda n: partial(reluc.family, "adder", n))


def run_command(*words: object, **environment: str) -> None:
    command = [sys.executable, "-m", "reluc", *map(str, words)]
    subprocess.run(command, capture_output=True, check=True, env=os.environ | environment)


def commands() -> Iterator[Row]:
    def command(text: str, scale: Scale, *makers: Callable[[int], object]) -> Row:
        """Each word in capitals is made for the size."""

        def prepare(size: int) -> Work:
            made = (make(size) for make in makers)
            return partial(run_command, *(next(made) if word.isupper() else word for word in text.split()))

        return Row(f"`{text}`", scale, prepare)

    yield command("compile SOURCE -o out.json", DESIGN, source)
    yield command("compare SOURCE --html out.html", DESIGN, source)
    yield command("verify SOURCE NETWORK", DESIGN, source, network_file)
    yield command("stats NETWORK", DESIGN, network_file)
    yield command("draw NETWORK -o out.dot", DESIGN, network_file)
    yield command("run NETWORK --vectors FILE", VECTORS, lambda _: network_file(DESIGN.sizes[1]), vector_file)
    yield command("family adder -n N -o out.json", MEMBERS, str)
    yield command("family adder -n N --audit", MEMBERS, str)
    yield command("fit DATA -o out.json", POINTS, lambda count: inputs.write_points(count, Path()))
    yield command("bounds --inputs N", BITS, str)
    yield command("vnncomp -o out --difficulty D", DIFFICULTY, str)


TABLES = {"readers": readers, "passes": passes, "back ends": back_ends, "calls": calls, "commands": commands}


def timed(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def measure(table: str, name: str, folder: str) -> tuple[list[float], float]:
    """The seconds at each size, and the peak memory in MB of this process or a child."""
    os.chdir(folder)
    [row] = (row for row in TABLES[table]() if row.name == name)
    row.prepare(row.scale.sizes[0])()
    seconds = [timed(row.prepare(size)) for size in row.scale.sizes]
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def prepare_designs(folder: str) -> None:
    """In a process of its own, so that no row's memory counts it."""
    os.chdir(folder)
    for gates in DESIGN.sizes:
        designs(gates)


def print_first_runs(folder: str) -> None:
    """Each command on the tiny input, with an empty cache of kernels and then again."""
    circuit, network = (Path(folder, f"mixed{DESIGN.sizes[0]}{suffix}") for suffix in (".bench", ".json"))
    print("| first run | seconds | the next run, s |\n|---|--:|--:|")
    for text in ("compile SOURCE", "compile SOURCE -O0", "compare SOURCE", "verify SOURCE NETWORK", "stats NETWORK"):
        words = [{"SOURCE": circuit, "NETWORK": network}.get(word, word) for word in text.split()]
        with tempfile.TemporaryDirectory() as cache:
            first, second = (timed(partial(run_command, *words, NUMBA_CACHE_DIR=cache)) for _ in range(2))
        print(f"| `{text}` | {first:.1f} | {second:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="time only the rows whose table or name holds this text")
    parser.add_argument("--folder", help="keep the inputs here, for the next run")
    arguments = parser.parse_args()
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or scratch
        pool.submit(prepare_designs, folder).result()
        for table, rows in TABLES.items():
            lines = []
            for name, scale, _ in (row for row in rows() if arguments.only in f"{table} {row.name}"):
                seconds, peak = pool.submit(measure, table, name, folder).result()
                sizes = f"{', '.join(f'{size:,}' for size in scale.sizes)} {scale.unit}"
                growth, times = seconds[2] / seconds[1], " | ".join(f"{second:.3f}" for second in seconds)
                lines.append((growth, f"| {name} | {sizes} | {times} | {growth:.1f} | {peak:,.0f} |"))
                print(lines[-1][1], file=sys.stderr)
            if lines:
                print(f"| {table} | sizes | tiny, s | usual, s | large, s | growth | peak MB |\n|---|---|" + "--:|" * 5)
                print(*(line for _, line in sorted(lines, reverse=True)), "", sep="\n")
        if arguments.only in "first run":
            print_first_runs(folder)


if __name__ == "__main__":
    main()
