"""Running a job for each n, and what comes of the rows: a manifest, a table and a chart."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reluc.backends.circuits import CIRCUIT_FORMATS
from reluc.backends.files import write_text
from reluc.flow.pipeline import chosen_passes
from reluc.flow.warm_up import warm_up
from reluc.ir.errors import RelucError
from reluc.tools.families import growth
from reluc.tools.families.audit import audit_row, verdict
from reluc.tools.families.members import member_row
from reluc.tools.families.recipes import Recipe, Request
from reluc.tools.jobs import Job, Outcome, run_jobs

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Report:
    """`document` is plain JSON. Its "members" has a flat row for each n, with an "error" where the job failed."""

    document: dict[str, Any]
    status: int


@dataclass(frozen=True)
class Sweep:
    request: Request
    recipe: Recipe
    sizes: Sequence[int]
    jobs: int | None = None
    cluster: str | None = None

    def measure(self, options: Mapping[str, Any]) -> Report:
        _warm_up(options)
        return self._report(
            [Job(member_row, (Path(), self.request, n, (), options), None, self._reads) for n in self.sizes]
        )

    def write_file(self, path: Path, options: Mapping[str, Any]) -> Report:
        [n] = self.sizes
        return self._of_outcomes([Outcome(member_row(path.parent, self.request, n, [path.name], options))])

    def write_folder(self, folder: Path, formats: Sequence[str], options: Mapping[str, Any]) -> Report:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RelucError(f"cannot make the folder: {error.strerror}", str(folder)) from None
        files = {n: [f"{self.recipe.name}_{n}.{format}" for format in formats] for n in self.sizes}
        if not CIRCUIT_FORMATS.keys() >= set(formats):
            _warm_up(options)
        report = self._report(
            [Job(member_row, (self.request, n, files[n], options), folder, self._reads) for n in files]
        )
        write_text(folder / MANIFEST, json.dumps(report.document, indent=1) + "\n")
        return report

    def audit(self) -> Report:
        family = self.recipe.family
        assert family is not None
        report = self._report([Job(audit_row, (self.request, n), None, self._reads) for n in self.sizes])
        status, sentence = verdict(family, report.document["members"])
        bounds = {name: str(bound) for name, bound in family.bounds.polynomials.items()} if family.bounds else None
        return Report(report.document | {"bounds": bounds, "passed": status == 0, "verdict": sentence}, status)

    @property
    def _reads(self) -> list[Path]:
        return [self.recipe.file] if self.recipe.file else []

    def _report(self, work: Sequence[Job]) -> Report:
        return self._of_outcomes(run_jobs(work, self.jobs, self.cluster))

    def _of_outcomes(self, outcomes: Sequence[Outcome]) -> Report:
        rows = [found.value or {"n": n, "error": found.error} for n, found in zip(self.sizes, outcomes, strict=True)]
        document = {"family": self.recipe.name, "summary": self.recipe.summary, "members": rows}
        # A wrong member matters more than one that could not be built.
        status = min((outcome.status for outcome in outcomes if outcome.status), default=0)
        return Report(document | {"exponents": growth.exponents(rows)}, status)


def _warm_up(options: Mapping[str, Any]) -> None:
    """Or else every worker would compile every kernel."""
    warm_up(chosen_passes(options.get("level"), options.get("passes")))


def save_growth(report: Report, path: Path) -> None:
    """A page or a chart of the measures against n. Bounds are drawn for an audit, since they are the generator's."""
    from reluc.tools.families.growth_page import Bound, Growth

    rows = [row for row in report.document["members"] if "neurons" in row]
    if not rows:
        raise RelucError("no network was built, so there is nothing to draw", str(path))
    stated = report.document.get("bounds") or {}
    bounds = {name: Bound(text, [row[f"{name}_bound"] for row in rows]) for name, text in stated.items()}
    shown = [{key: value for key, value in row.items() if not key.endswith("_bound")} for row in rows]
    Growth(report.document["family"], shown, bounds).save(path)
