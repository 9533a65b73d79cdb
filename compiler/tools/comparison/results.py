"""The runs of a comparison, and the figures that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean
from typing import Any

from reluc.backends.printable import printable
from reluc.ir.errors import MismatchError
from reluc.tools.comparison.runs import MEASURES, REFERENCE, Run, Sizes

COLUMNS = (
    *("source", "pipeline", "budget", "stage", "pass", "gates", *MEASURES),
    *("change", "reduction", "seconds", "check", "error"),
)


@dataclass(frozen=True, repr=False)
class Results:
    runs: Sequence[Run]
    pipelines: Sequence[str]  # those that were asked for; the runs also hold the reference
    options: Mapping[str, Any]

    @cached_property
    def _plain_runs(self) -> dict[tuple[str, str], Run]:
        return {(run.source, run.pipeline): run for run in self.runs if run.budget is None}

    @cached_property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(run.source for run in self.runs))

    @property
    def with_reference(self) -> list[str]:
        return list(dict.fromkeys([REFERENCE, *self.pipelines]))

    def run(self, source: str, pipeline: str) -> Run:
        return self._plain_runs[source, pipeline]

    def reduction(self, source: str, sizes: Sizes, measure: str = "neurons") -> float | None:
        """The reference's measure divided by this one, if neither is missing or 0."""
        reference, own = self.run(source, REFERENCE).result.get(measure), sizes.get(measure)
        return reference / own if reference and own else None

    def results(self, pipeline: str) -> dict[str, Sizes]:
        """By source, the sizes of the networks that the pipeline finished."""
        return {source: result for source in self.sources if (result := self.run(source, pipeline).result)}

    def mean_reduction(self, sizes: Mapping[str, Sizes], measure: str = "neurons") -> tuple[float | None, int]:
        """The geometric mean over the sources that have a reduction, and their number."""
        each = (self.reduction(source, own, measure) for source, own in sizes.items())
        known = [reduction for reduction in each if reduction]
        return geometric_mean(known) if known else None, len(known)

    @property
    def failures(self) -> list[Run]:
        """Runs that were asked for and failed. That the reference or a budget cannot meet the limits is no failure,
        but a wrong network always is."""
        return [
            run
            for run in self.runs
            if run.status == MismatchError.status or (run.status and not run.budget and run.pipeline in self.pipelines)
        ]

    @property
    def errors(self) -> list[str]:
        """A message for each failure. One that the reader gave names its file, and stands once."""
        return list(
            dict.fromkeys(
                printable(f"{run.source} with {run.pipeline}: ") + str(run.error) if run.circuit else str(run.error)
                for run in self.failures
            )
        )

    @property
    def status(self) -> int:
        return min((run.status for run in self.failures), default=0)

    def rows_of(self, run: Run) -> list[dict[str, Any]]:
        """The source, each pass, and the result. `change` is in gates or neurons, as a fraction of the row before."""
        stages = [{"stage": "source", **run.circuit}] if run.circuit and not run.budget else []
        stages += [{"stage": "pass", **step} for step in run.steps]
        stages += [{"stage": "result", **run.result, "check": run.check, "error": run.error}]
        rows: list[dict[str, Any]] = []
        for stage in stages:
            row = {"source": run.source, "pipeline": run.pipeline, "budget": run.budget, **stage}
            for size in ("gates", "neurons"):
                if row["stage"] == "pass" and size in row and rows and rows[-1][size]:
                    row["change"] = row[size] / rows[-1][size] - 1
            row["reduction"] = self.reduction(run.source, row)
            rows.append({column: row.get(column) for column in COLUMNS})
        return rows

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [row for run in self.runs for row in self.rows_of(run)]
