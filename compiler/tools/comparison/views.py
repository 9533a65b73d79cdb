"""The tables of a comparison, and the text that the terminal shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from reluc.backends.printable import printable
from reluc.ir.errors import MismatchError
from reluc.tools.comparison.results import Results
from reluc.tools.comparison.runs import REFERENCE, Run
from reluc.tools.comparison.tables import BLANK, Cell, Table, cell, heading

SHOWN = ("neurons", "wires", "depth", "fan_in", "p_size", "precision")
_AGAINST = f"vs {REFERENCE}"
_TIMES, _SECONDS, _PERCENT = "{:,.2f}×", "{:,.2f} s", "{:+.1%}"


def describe_source(run: Run) -> str:
    return ", ".join(f"{count:,} {name[:-1] if count == 1 else name}" for name, count in run.circuit.items())


def verdict(run: Run) -> str:
    return run.check or "failed: " + str(run.error).partition("\n")[0]


def _checked(run: Run, brief: bool) -> Cell:
    if run.check:
        return cell(run.check.split()[0].rstrip(",:;") if brief else run.check)
    return cell("WRONG" if run.status == MismatchError.status else "not compiled")


def _sizes(row: Mapping[str, Any], measures: Sequence[str] = SHOWN) -> list[Cell]:
    """A network has every measure, except that it may have no precision."""
    missing = None if row.get("neurons") is None else "none"
    return [cell(missing if row.get(measure) is None else row[measure]) for measure in measures]


def _outcome(comparison: Results, run: Run) -> list[Cell]:
    reduction = comparison.reduction(run.source, run.result)
    return [*_sizes(run.result), cell(reduction, _TIMES), cell(run.result.get("seconds"), _SECONDS)]


def pass_table(comparison: Results, run: Run) -> Table:
    def line(name: str, row: Mapping[str, Any]) -> list[Cell]:
        tail = [
            cell(row["change"], _PERCENT if row["change"] else "0%"),
            cell(row["reduction"], _TIMES),
            cell(row["seconds"], _SECONDS),
        ]
        return [cell(name), cell(row["gates"]), *_sizes(row), *tail]

    *before, result = comparison.rows_of(run)
    totals = [line("failed" if run.error else "result", result)]
    if run.pipeline != REFERENCE and (reference := comparison.run(run.source, REFERENCE)).result:
        totals.append(line(f"{REFERENCE} reference", comparison.rows_of(reference)[-1]))
    headings = ["pass", "gates", *map(heading, SHOWN), "change", _AGAINST, "time"]
    return Table(headings, [line(row["pass"] or "source", row) for row in before], totals)


def side_by_side(comparison: Results, source: str) -> Table:
    """A column for each pipeline."""
    runs = [comparison.run(source, pipeline) for pipeline in comparison.with_reference]
    names = [cell(name) for name in (*map(heading, SHOWN), f"neurons {_AGAINST}", "time")]
    rows = zip(names, *(_outcome(comparison, run) for run in runs), strict=True)
    return Table(["", *comparison.with_reference], list(rows))


def suite_table(comparison: Results, brief: bool = False) -> Table:
    """A row for each source and pipeline, and each pipeline's geometric mean against the reference."""
    rows = []
    for source in comparison.sources:
        reference = cell(comparison.run(source, REFERENCE).result.get("neurons"))
        for run in (comparison.run(source, pipeline) for pipeline in comparison.pipelines):
            start = [cell(source), cell(run.pipeline), cell(run.circuit.get("gates")), reference]
            rows.append([*start, *_outcome(comparison, run), _checked(run, brief)])
    means = []
    for pipeline in comparison.pipelines:
        mean, count = comparison.mean_reduction(comparison.results(pipeline))
        gap = [BLANK] * (2 + len(SHOWN))
        means.append([cell(f"mean of {count}"), cell(pipeline), *gap, cell(mean, _TIMES), BLANK, BLANK])
    headings = ["source", "pipeline", "gates", f"at {REFERENCE}", *map(heading, SHOWN), _AGAINST, "time", "check"]
    return Table(headings, rows, means, sortable=True)


def budget_table(runs: Sequence[Run], brief: bool = False) -> Table:
    measures = ("neurons", "p_size") if brief else SHOWN
    rows = [[cell(run.pipeline), cell(run.budget), *_sizes(run.result, measures), _checked(run, brief)] for run in runs]
    return Table(["pipeline", "budget", *map(heading, measures), "check"], rows)


def budget_sweeps(comparison: Results) -> dict[str, list[Run]]:
    """By source, the runs at each budget. Neighbouring budgets that give the same result share one."""
    sweeps: dict[str, list[Run]] = {}
    for run in comparison.runs:
        if run.budget:
            sweeps.setdefault(run.source, []).append(run)
    return {source: _merged(runs) for source, runs in sweeps.items()}


def _merged(runs: Sequence[Run]) -> list[Run]:
    merged = []
    for _, alike in groupby(runs, lambda run: (run.pipeline, _sizes(run.result), run.check, run.status)):
        first, *rest = alike
        merged.append(replace(first, budget=f"{first.budget} to {rest[-1].budget}") if rest else first)
    return merged


def as_text(comparison: Results, each_pass: bool) -> str:
    suite = len(comparison.sources) > 1
    blocks = []
    for source in comparison.sources if each_pass or not suite else ():
        runs = [comparison.run(source, pipeline) for pipeline in comparison.pipelines]
        if not runs[0].circuit:
            continue
        blocks.append(f"{printable(source)}: {describe_source(runs[0])}")
        for run in runs:
            blocks.append(printable(f"{run.pipeline}: {verdict(run)}") + "\n" + pass_table(comparison, run).to_text())
        if len(runs) > 1:
            blocks.append(side_by_side(comparison, source).to_text())
    if suite:
        blocks.append(suite_table(comparison).to_text())
    for source, runs in budget_sweeps(comparison).items():
        blocks.append(f"{printable(source)}, as the precision budget grows\n{budget_table(runs).to_text()}")
    return "\n\n".join(blocks)
