"""`compare`: which compiles a comparison needs, and running them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from inspect import signature
from pathlib import Path
from typing import Any

from reluc.api.progress import progress
from reluc.api.sources import as_design, is_given
from reluc.backends.importers import NETWORK_SUFFIXES, is_network_file, is_torch_module
from reluc.flow.driver import chosen_settings, compile
from reluc.flow.pipeline import chosen_passes
from reluc.flow.warm_up import warm_up
from reluc.grammar.formats import SUFFIXES
from reluc.ir.arguments import checked, require
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.settings import Settings, precision_bits
from reluc.recovery import may_hold_logic
from reluc.tools.comparison.forms import Comparison
from reluc.tools.comparison.runs import REFERENCE, Run, measured_compile
from reluc.tools.jobs import Job, run_jobs

Source = Circuit | Network
Options = dict[str, Any]

# Tables gain from every bit of a float, and the other passes mostly from the first few.
_TABLE_BUDGETS = ("4", "8", "11", "24", "53", "exact")
_OTHER_BUDGETS = ("2", "3", "4", "8", "24", "exact")
_TINY_NODES = 100
_TABLE_INPUTS = 14  # up to which the usual sweep of budgets adds the table pass


@checked
def compare(
    *sources: Any,
    level: int | Sequence[int] | None = None,
    passes: str | Sequence[str] | None = None,
    budgets: str | Sequence[str | int] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Comparison:
    """Compile each source with each pipeline and with -O0, and measure the result of every pass.

    A source is one of `compile`'s, or a folder of such files. `level` and `passes` each name one pipeline or several.
    `budgets` lists precisions at which to compile everything again, for the plot of neurons against p-size; "auto"
    tries the usual ones on one source. `jobs` counts the worker processes (0 for none) and `cluster` is the address
    of a Dask scheduler. Other keywords are those of `compile`. A source that fails costs only its own rows.
    """
    pipelines = _pipelines(level, passes)
    defaults = {name: keyword.default for name, keyword in signature(compile).parameters.items()}
    reading = {name: value for name, value in options.items() if name not in defaults and is_given(value)}
    kinds = {name: keyword.annotation for name, keyword in signature(compile).parameters.items()}
    options = {name: require(name, value, kinds[name]) for name, value in options.items() if name in defaults}
    options = {name: value for name, value in options.items() if value != defaults[name]}
    # Limits that make no sense are refused once, and not by every job.
    chosen_settings((), **{field.name: options[field.name] for field in fields(Settings) if field.name in options})
    circuits = _read_all(_named(sources, every_file="format" in reading), reading)
    readable = {name: circuit for name, circuit in circuits.items() if not isinstance(circuit, RelucError)}
    if not pipelines:
        has_logic = any(isinstance(one, Circuit) or may_hold_logic(one) for one in readable.values())
        pipelines = {"-O2": {"level": 2}} if has_logic or not readable else {REFERENCE: {"level": 0}}

    plan = [
        (Run(name, label), chosen)
        for name in circuits
        for label, chosen in ({REFERENCE: {"level": 0}} | pipelines).items()
    ]
    plan += _budget_plan(readable, pipelines, budgets)
    work = [
        Job(measured_compile, (readable[run.source], options | chosen, run.budget is None))
        for run, chosen in plan
        if run.source in readable
    ]
    if jobs is None and cluster is None and len(circuits) == 1:
        (only,) = readable.values()
        # The reference is quick, and so is anything on a tiny circuit: workers would take longer to start.
        jobs = 0 if len(work) <= 2 or (_size(only) <= _TINY_NODES and not getattr(only, "cells", None)) else None
    for chosen in pipelines.values():  # or else every worker would compile every kernel
        warm_up(chosen_passes(**chosen))
    outcomes = iter(run_jobs(work, jobs, cluster))
    runs = []
    for run, _ in plan:
        circuit = circuits[run.source]
        if isinstance(circuit, RelucError):
            runs.append(replace(run, error=str(circuit), status=circuit.status))
            continue
        outcome = next(outcomes)
        ports = {"inputs": circuit.input_count, "outputs": len(circuit.interface.outputs)}
        ports["gates" if isinstance(circuit, Circuit) else "neurons"] = _size(circuit)
        runs.append(replace(run, circuit=ports, **outcome.value or {"error": outcome.error, "status": outcome.status}))
    return Comparison(runs, list(pipelines), options | reading)


def _size(source: Source) -> int:
    return source.gates if isinstance(source, Circuit) else source.neurons


def _pipelines(level: int | Sequence[int] | None, passes: str | Sequence[str] | None) -> dict[str, Options]:
    """By label, the options of `compile` that choose each pipeline. A misspelt one is refused before any work."""
    pipelines: dict[str, Options] = {}
    for number in [level] if isinstance(level, int) else level or ():
        pipelines[f"-O{number}"] = {"level": number}
    for text in [passes] if isinstance(passes, str) else passes or ():
        pipelines[text] = {"passes": text}
    for chosen in pipelines.values():
        chosen_passes(**chosen)
    return pipelines


def _named(sources: Sequence[Any], every_file: bool) -> dict[str, Any]:
    """Each source under its file's name or its own, or under more where that would be ambiguous."""
    found: list[Any] = []
    for group in sources:
        for source in group if isinstance(group, Iterable) and not _is_one_source(group) else [group]:
            if not isinstance(source, str | os.PathLike):
                found.append(as_design(source))
            else:
                found += _files_in(Path(source), every_file) if os.path.isdir(source) else [source]
    if not found:
        raise RelucError("there is no source to compare")
    short = [source.interface.name if isinstance(source, Source) else Path(source).name for source in found]
    uses = Counter(short)
    named = {}
    for place, (name, source) in enumerate(zip(short, found, strict=True), 1):
        longer = f"{name} #{place}" if isinstance(source, Source) else os.fspath(source)
        named[name if uses[name] == 1 else longer] = source
    return named


def _is_one_source(iterable: object) -> bool:
    return isinstance(iterable, str | bytes | Mapping) or is_torch_module(iterable)


def _files_in(folder: Path, every_file: bool) -> list[Path]:
    try:
        files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    except OSError as error:
        raise RelucError(f"cannot read the folder: {error.strerror}", str(folder)) from None
    # Padding the numbers puts c432 before c1355.
    files.sort(key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name))
    if not every_file:
        networks = [path for path in files if is_network_file(path) and path.name.lower().endswith(NETWORK_SUFFIXES)]
        circuits = [path for path in files if path.name.lower().removesuffix(".gz").endswith(tuple(SUFFIXES))]
        # Networks that lie beside circuits are mostly what was compiled from them.
        files = [path for path in circuits if path not in networks] or networks
    if not files:
        raise RelucError(f"the folder holds no circuit file: none ends in {', '.join(SUFFIXES)}", str(folder))
    return files


def _read_all(sources: dict[str, Any], options: Options) -> dict[str, Source | RelucError]:
    """Reading here, and not in the jobs, means that workers need no files, and that a resumed sweep notices a change
    in an included file too."""
    circuits: dict[str, Source | RelucError] = {}
    with progress(len(sources)) as begin:
        for name, source in sources.items():
            begin("reading")
            try:
                circuits[name] = as_design(source, **options)
            except RelucError as error:
                if len(sources) == 1:
                    raise
                circuits[name] = error
    return circuits


def _budget_plan(
    circuits: dict[str, Source], pipelines: dict[str, Options], budgets: Sequence[str | int]
) -> list[tuple[Run, Options]]:
    names = list(circuits)
    if budgets == "auto":
        if narrow := [name for name in names if circuits[name].input_count <= _TABLE_INPUTS]:
            names = [max(narrow, key=lambda name: circuits[name].input_count)]
            pipelines, budgets = pipelines | {"table": {"passes": "table"}}, _TABLE_BUDGETS
        else:
            names = sorted(names, key=lambda name: _size(circuits[name]))[:1]
            budgets = _OTHER_BUDGETS
    elif isinstance(budgets, str):
        budgets = [budget.strip() for budget in budgets.split(",")]
    ascending = sorted({precision_bits(budget) for budget in budgets}, key=lambda bits: bits or float("inf"))
    return [
        (Run(name, label, str(bits or "exact")), chosen | {"precision": bits or "exact"})
        for name in names
        for label, chosen in pipelines.items()
        for bits in ascending
    ]
