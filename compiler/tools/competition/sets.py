"""A whole benchmark set: which instances it has, their time-outs, and the files that describe them."""

import csv
import io
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from reluc.backends.circuits import circuit_file
from reluc.backends.files import PathLike, write_bytes, write_text
from reluc.grammar.formats import read
from reluc.ir.errors import LimitError, RelucError, suggestion
from reluc.tools.competition.instances import DIFFICULTIES, Request, write_instance
from reluc.tools.families.catalogue import BUILT_IN
from reluc.tools.jobs import Job, run_jobs

KINDS = ("miter", "fault", "factoring", "reach")
MAX_INSTANCES = 2000
_TOTAL_SECONDS = 6 * 3600
_SECONDS = (30, 60, 120, 300, 600, 600)  # at each difficulty
# Each kind of question, with the family that it is put to, and whether it has a solution.
_ON_ANY_CIRCUIT = (("miter", False), ("fault", True), ("reach", True), ("reach", False))
_DEFAULT_SET = (
    ("miter", "adder", False),
    ("fault", "adder", True),
    ("miter", "commutativity", False),
    ("reach", "cellular-automaton", True),
    ("reach", "sorter", False),
)
_TABLES = {
    "verdicts.csv": ("onnx", "vnnlib", "verdict", "witness"),
    "reasons.csv": ("onnx", "kind", "difficulty", "inputs", "neurons", "depth", "verdict", "reason"),
    "instances.csv": ("onnx", "vnnlib", "timeout"),
}
_GENERATOR = '''"""Write this benchmark set again for another seed. It needs reluc."""

import argparse
from pathlib import Path

import reluc

CIRCUITS = {circuits!r}
OPTIONS = {options!r}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    here = Path(__file__).resolve().parent
    try:
        reluc.vnncomp(here, parser.parse_args().seed, [here / name for name in CIRCUITS], **OPTIONS)
    except reluc.RelucError as error:
        parser.exit(error.status, f"{{error}}\\n")
'''


def vnncomp(
    folder: PathLike,
    seed: int = 0,
    sources: Sequence[PathLike] = (),
    *,
    families: Sequence[str] = (),
    kinds: Sequence[str] = (),
    difficulties: Sequence[int] = (1, 2, 3, 4, 5),
    jobs: int | None = None,
    cluster: str | None = None,
    **read_options: Any,
) -> list[dict[str, Any]]:
    """Write a VNN-COMP benchmark set, and return a row for each instance.

    `sources` are circuit files and `families` are built-in ones; with neither, each kind has its own circuits. `kinds`
    are among miter, fault, factoring and reach, and `difficulties` run from 1 to 6. Other keywords are those of `read`.
    """
    folder, difficulties = Path(folder), sorted(set(difficulties))
    families = list(dict.fromkeys(name.lower() for name in families))
    _require_known(kinds, families, difficulties)
    if (sources or families) and set(kinds) == {"factoring"}:
        raise RelucError("factoring has circuits of its own, so it takes no source and no family")
    circuits = _circuits(sources, families, read_options)
    subjects: dict[str, bytes | None] = {**dict.fromkeys(families), **circuits}
    named = list(_named(list(_requests(subjects, kinds, difficulties, seed)), seed))
    if len(named) > MAX_INSTANCES:
        raise LimitError(f"the set would have {len(named):,} instances, and the limit is {MAX_INSTANCES:,}")
    try:
        (folder / "circuits" if circuits else folder).mkdir(parents=True, exist_ok=True)
        # If this run stops half way, the answers of an earlier one must not stand beside new networks.
        for stale in (*_earlier_files(folder), *_TABLES, *(f"witnesses/{name}.json" for name, _ in named)):
            (folder / stale).unlink(missing_ok=True)
    except OSError as error:
        raise RelucError(f"cannot write there: {error.strerror}", str(folder)) from None
    outcomes = run_jobs([Job(write_instance, (request, name), folder) for name, request in named], jobs, cluster)
    rows = []
    for (name, request), outcome in zip(named, outcomes, strict=True):
        if outcome.error:
            failure = RelucError(f"instance {name}: {outcome.error}")
            failure.status = outcome.status
            raise failure
        if outcome.value:
            rows.append({"kind": request.kind, "difficulty": request.difficulty, **outcome.value})
    wanted = sum(_SECONDS[row["difficulty"] - 1] for row in rows)
    for row in rows:
        seconds = _SECONDS[row["difficulty"] - 1]
        spare = seconds * (_TOTAL_SECONDS - len(rows)) // wanted
        row["timeout"] = min(seconds, 1 + spare)
    for name, data in circuits.items():
        write_bytes(folder / "circuits" / f"{name}.aig", data)
    options = {"families": families, "kinds": list(kinds), "difficulties": difficulties}
    script = _GENERATOR.format(circuits=[f"circuits/{name}.aig" for name in circuits], options=options)
    write_text(folder / "generate_properties.py", script)
    for name, columns in _TABLES.items():
        text = io.StringIO()
        table = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
        if name != "instances.csv":  # the competition's file has no header
            table.writeheader()
        table.writerows(rows)
        write_text(folder / name, text.getvalue())
    return rows


def _earlier_files(folder: Path) -> list[str]:
    """The instances of the set that this one replaces, by the names that reluc gave them."""
    table = folder / "reasons.csv"
    text = table.read_text(errors="replace") if table.is_file() else ""
    names = re.findall(r"^onnx/([\w-]+_d\d_\d)\.onnx,", text, re.MULTILINE)
    return [file for name in names for file in (f"onnx/{name}.onnx", f"vnnlib/{name}.vnnlib", f"witnesses/{name}.json")]


def _require_known(kinds: Sequence[str], families: Sequence[str], difficulties: Sequence[int]) -> None:
    for what, names, known in (("kind", kinds, KINDS), ("built-in family", families, list(BUILT_IN))):
        for name in names:
            if name not in known:
                hint = suggestion(name, known) or f"; there are {', '.join(known)}"
                raise RelucError(f'there is no {what} "{name}"{hint}')
    if not difficulties or not 1 <= difficulties[0] <= difficulties[-1] <= DIFFICULTIES:
        raise RelucError(f"the difficulties are 1 to {DIFFICULTIES}")


def _circuits(sources: Sequence[PathLike], taken: Sequence[str], read_options: Mapping[str, Any]) -> dict[str, bytes]:
    """As AIGER, which the set keeps, so that its script needs no other file and no option."""
    circuits: dict[str, bytes] = {}
    for path in sources:
        circuit = read(path, **read_options)
        if not circuit.input_count or not len(circuit.outputs):
            raise RelucError("an instance needs a circuit with inputs and outputs", str(path))
        name = re.sub(r"[^a-z0-9_]", "_", Path(path).stem.lower())[:64]
        while name in circuits or name in taken:
            name += "_"
        circuits[name] = circuit_file(circuit, "aig")
    return circuits


def _requests(
    subjects: Mapping[str, bytes | None], kinds: Sequence[str], difficulties: Sequence[int], seed: int
) -> Iterator[Request]:
    if subjects:
        wanted = [(kind, name, solvable) for name in subjects for kind, solvable in _ON_ANY_CIRCUIT]
    else:
        wanted = list(_DEFAULT_SET)
    if "factoring" in kinds or not subjects:
        wanted += [("factoring", "", solvable) for solvable in (True, False)]
    for difficulty in difficulties:
        for kind, name, solvable in wanted:
            if kind in (kinds or KINDS):
                yield Request(kind, name, difficulty, solvable, seed, subjects.get(name))


def _named(requests: Sequence[Request], seed: int) -> Iterator[tuple[str, Request]]:
    """Instances that differ in their verdict alone are numbered at random."""

    def stem(request: Request) -> str:
        kind = "miter" if request.kind == "fault" else request.kind
        return "_".join(filter(None, (kind, request.subject, f"d{request.difficulty}")))

    chance = random.Random(seed)
    for name, alike in groupby(requests, stem):
        group = list(alike)
        chance.shuffle(group)
        yield from ((f"{name}_{number}", request) for number, request in enumerate(group))
