"""A whole benchmark set: which instances it has, their time-outs, and the files that describe them."""

import csv
import io
import json
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reluc.backends.circuits import circuit_file
from reluc.backends.files import PathLike, all_or_none, make_folder, write_bytes
from reluc.grammar import formats
from reluc.ir.arguments import checked
from reluc.ir.errors import LimitError, RelucError, suggestion
from reluc.tools.competition.instances import DIFFICULTIES, Pair, build_pair, unpacked
from reluc.tools.competition.properties import vnnlib_1, vnnlib_2
from reluc.tools.competition.regeneration import regeneration_files
from reluc.tools.families.built_in.catalogue import BUILT_IN
from reluc.tools.jobs import Job, run_jobs

KINDS = ("miter", "reach", "factoring")
MAX_INSTANCES = 2000
_SEED_BITS = 53  # which every reader of JSON or CSV keeps exactly
_TOTAL_SECONDS = 6 * 3600
_SECONDS = (30, 60, 120, 300, 600, 600)  # at each difficulty
_DEFAULT_SUBJECTS = {"miter": ("adder", "commutativity"), "reach": ("cellular-automaton", "sorter")}
_PATHS = {
    "onnx": "onnx/{}.onnx",
    "vnnlib": "vnnlib/{}.vnnlib",
    "vnnlib2": "vnnlib2/{}.vnnlib",
    "witness": "witnesses/{}.json",
}
_TABLES = {
    "verdicts.csv": ("onnx", "vnnlib", "verdict", "witness"),
    "reasons.csv": ("onnx", "kind", "difficulty", "inputs", "neurons", "depth", "verdict", "reason", "seed"),
    "instances.csv": ("onnx", "vnnlib", "timeout"),
    "instances_vnnlib2.csv": ("onnx", "vnnlib2", "timeout"),
}

Row = dict[str, Any]


@checked
def vnncomp(
    folder: PathLike,
    seed: int | None = None,
    sources: Sequence[PathLike] = (),
    *,
    families: Sequence[str] = (),
    kinds: Sequence[str] = (),
    difficulties: Sequence[int] = (1, 2, 3, 4, 5),
    jobs: int | None = None,
    cluster: str | None = None,
    **read_options: Any,
) -> list[Row]:
    """Write a VNN-COMP benchmark set, and return a row for each instance.

    Whoever has the `seed` has the answers, so by default it is a fresh one, recorded in reasons.csv alone. `sources`
    are circuit files and `families` are built-in ones; with neither, each kind has its own circuits. `kinds` are among
    miter, reach and factoring, and `difficulties` run from 1 to 6. Other keywords are those of `read`.
    """
    folder, seed = Path(folder), secrets.randbits(_SEED_BITS) if seed is None else seed
    families = list(dict.fromkeys(name.lower() for name in families))
    kinds = sorted({"miter" if kind == "fault" else kind for kind in kinds})  # a miter has a fault in it
    _require_known(kinds, families, difficulties)
    difficulties = sorted(set(difficulties))
    if (sources or families) and kinds == ["factoring"]:
        raise RelucError("factoring has circuits of its own, so it takes no source and no family")
    # A misspelt keyword is refused even if there is no source to read.
    formats.read_options({key: value for key, value in read_options.items() if key != "format"})
    circuits = _circuits(sources, families, read_options)
    pairs = list(_pairs({**dict.fromkeys(families), **circuits}, kinds, difficulties, seed))
    if 2 * len(pairs) > MAX_INSTANCES:
        raise LimitError(f"the set would have {2 * len(pairs):,} instances, and the limit is {MAX_INSTANCES:,}")
    make_folder(folder)
    instances = _built(pairs, jobs, cluster)
    rows = [_row(name, instance) for name, instance in instances.items()]
    _share_time(rows)
    files = {f"circuits/{name}.aig": data for name, data in circuits.items()}
    files |= regeneration_files(list(files), {"families": families, "kinds": kinds, "difficulties": difficulties})
    files |= {name: _table(name, rows) for name in _TABLES}
    with all_or_none() as changes:
        changes.remove(_earlier_files(folder))
        for name, data in _all_files(rows, instances, files):
            make_folder((folder / name).parent)
            write_bytes(folder / name, data)
    return rows


def _built(pairs: Sequence[Pair], jobs: int | None, cluster: str | None) -> dict[str, Row]:
    instances: dict[str, Row] = {}
    for pair, outcome in zip(pairs, run_jobs([Job(build_pair, (pair,)) for pair in pairs], jobs, cluster), strict=True):
        if outcome.error:
            failure = RelucError(f"instances {pair.name}: {outcome.error}")
            failure.status = outcome.status
            raise failure
        shared = {"kind": pair.kind, "difficulty": pair.difficulty, "seed": pair.seed}
        instances |= {f"{pair.name}_{number}": shared | instance for number, instance in enumerate(outcome.value)}
    return instances


def _row(name: str, instance: Row) -> Row:
    row = {key: value for key, value in instance.items() if key != "model"}
    row |= {column: path.format(name) for column, path in _PATHS.items()}
    return row if row["verdict"] == "sat" else row | {"witness": ""}


def _share_time(rows: Sequence[Row]) -> None:
    wanted = sum(_SECONDS[row["difficulty"] - 1] for row in rows)
    for row in rows:
        seconds = _SECONDS[row["difficulty"] - 1]
        row["timeout"] = min(seconds, 1 + seconds * (_TOTAL_SECONDS - len(rows)) // wanted)


def _table(name: str, rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    table = csv.DictWriter(text, _TABLES[name], extrasaction="ignore", lineterminator="\n")
    if not name.startswith("instances"):  # the competition's file has no header
        table.writeheader()
    table.writerows(rows)
    return text.getvalue().encode()


def _all_files(
    rows: Sequence[Row], instances: Mapping[str, Row], others: Mapping[str, bytes]
) -> Iterator[tuple[str, bytes]]:
    """Witnesses come last, or the times of the other files would show which have one."""
    for row, instance in zip(rows, instances.values(), strict=True):
        yield row["onnx"], unpacked(instance["model"])
        yield row["vnnlib"], vnnlib_1(row["inputs"]).encode()
        yield row["vnnlib2"], vnnlib_2(row["inputs"]).encode()
    yield from others.items()
    for row, instance in zip(rows, instances.values(), strict=True):
        if row["witness"]:
            yield row["witness"], f"{json.dumps(list(map(float, instance['witness'])))}\n".encode()


def _earlier_files(folder: Path) -> list[Path]:
    """Those of the set that this one replaces, by the names that reluc gave them."""
    table = folder / "reasons.csv"
    text = table.read_text(errors="replace") if table.is_file() else ""
    names = re.findall(r"^onnx/([\w-]+_d\d_\d)\.onnx,", text, re.MULTILINE)
    instances = [folder / path.format(name) for name in names for path in _PATHS.values()]
    return [*instances, *folder.glob("wheels/reluc-*+code*.whl")]


def _require_known(kinds: Sequence[str], families: Sequence[str], difficulties: Sequence[int]) -> None:
    for what, names, known in (("kind", kinds, KINDS), ("built-in family", families, list(BUILT_IN))):
        for name in names:
            if name not in known:
                hint = suggestion(name, known) or f"; there are {', '.join(known)}"
                raise RelucError(f'there is no {what} "{name}"{hint}')
    if not difficulties or not all(1 <= difficulty <= DIFFICULTIES for difficulty in difficulties):
        raise RelucError(f"the difficulties are 1 to {DIFFICULTIES}")


def _circuits(sources: Sequence[PathLike], taken: Sequence[str], read_options: Mapping[str, Any]) -> dict[str, bytes]:
    """As AIGER, which the set keeps, so that its script needs no other file and no option."""
    circuits: dict[str, bytes] = {}
    for path in sources:
        circuit = formats.read(path, **read_options)
        if not circuit.input_count or not len(circuit.outputs):
            raise RelucError("an instance needs a circuit with inputs and outputs", str(path))
        name = re.sub(r"[^a-z0-9_]", "_", Path(path).stem.lower())[:64]
        while name in circuits or name in taken:
            name += "_"
        circuits[name] = circuit_file(circuit, "aig")
    return circuits


def _pairs(
    subjects: Mapping[str, bytes | None], kinds: Sequence[str], difficulties: Sequence[int], seed: int
) -> Iterator[Pair]:
    wanted = kinds or (_DEFAULT_SUBJECTS if subjects else KINDS)
    for difficulty in difficulties:
        for kind in (kind for kind in KINDS if kind in wanted):
            for name in [""] if kind == "factoring" else subjects or _DEFAULT_SUBJECTS[kind]:
                yield Pair(kind, name, difficulty, seed, subjects.get(name))
