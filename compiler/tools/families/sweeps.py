"""Running a job for each member, and the manifest that comes of the rows."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from reluc.backends.circuits import CIRCUIT_FORMATS
from reluc.backends.files import make_folder, write_text
from reluc.flow.driver import chosen_settings
from reluc.flow.pipeline import chosen_passes
from reluc.flow.warm_up import warm_up
from reluc.ir.errors import LimitError
from reluc.ir.measures import Stats
from reluc.ir.settings import Settings
from reluc.passes import Pass
from reluc.tools.families import growth
from reluc.tools.families.audit import audit_row, verdict
from reluc.tools.families.members import member_row
from reluc.tools.families.ranges import MAX_MEMBERS, parameter_ranges
from reluc.tools.families.recipes import Recipe, Request
from reluc.tools.families.texts import members_csv
from reluc.tools.jobs import Job, Outcome, run_jobs

# A parameter with one of these names gets the column "parameter_NAME".
_OWN_COLUMNS = {"n", "pipeline", "checked", "files", "error", *growth.MEASURES, *(f.name for f in fields(Stats))}


@dataclass(frozen=True)
class Report:
    """`document` is plain JSON. Its "members" has a flat row for each, with an "error" where the job failed."""

    document: dict[str, Any]
    status: int


class Pipeline(NamedTuple):
    label: str
    tag: str  # in the names of files
    options: Mapping[str, Any]  # for `compile`

    @property
    def steps(self) -> list[Pass]:
        return chosen_passes(self.options.get("level"), self.options.get("passes"))


def pipelines(levels: Sequence[int], passes: Sequence[str], options: Mapping[str, Any]) -> list[Pipeline]:
    """Those that the options name, or the default one. Any that makes no sense is refused now, and not by each job."""
    named = [Pipeline(f"-O{level}", f"O{level}", {**options, "level": level}) for level in dict.fromkeys(levels)]
    for number, text in enumerate(dict.fromkeys(passes), 1):
        named.append(Pipeline(text, f"passes{number}", {**options, "passes": text}))
    chosen = named or [Pipeline("", "", options)]
    limits = {field.name: options[field.name] for field in fields(Settings) if field.name in options}
    for pipeline in chosen:
        chosen_settings(pipeline.steps, **limits)
    return chosen


class _Member(NamedTuple):
    request: Request  # with one value for each parameter
    n: int
    options: Mapping[str, Any]
    columns: dict[str, Any]  # what tells it from the others
    stem: str  # of its files


@dataclass(frozen=True)
class Sweep:
    """A member for each size, each combination of the parameters that are ranges, and each pipeline."""

    request: Request
    sizes: Sequence[int]
    pipelines: Sequence[Pipeline]
    jobs: int | None = None
    cluster: str | None = None

    @cached_property
    def ranges(self) -> dict[str, list[int]]:
        return parameter_ranges(self.request.parameters, has_lists=self.request.suffix == ".py")

    @property
    def count(self) -> int:
        return len(self.sizes) * len(self.pipelines) * prod(map(len, self.ranges.values()))

    @cached_property
    def recipe(self) -> Recipe:
        """That of the first member, less what does not hold for the last."""
        first = self._request([values[0] for values in self.ranges.values()]).recipe()
        if not self.ranges:
            return first
        last = self._request([values[-1] for values in self.ranges.values()]).recipe()
        summary = first.summary
        for name, values in self.ranges.items():
            given = f"{name.lower()} = {self.request.parameters[name]}"
            summary = re.sub(rf"\b{re.escape(name.lower())} = {values[0]}\b", given, summary)
        name = first.name if first.name == last.name else self.request.name.lower()
        return replace(first, name=name, summary=summary, family=last.family)

    def measure(self) -> Report:
        self._warm_up()
        members = self._members(self.pipelines)
        work = [Job(member_row, (Path(), m.request, m.n, (), m.options), None, self._reads) for m in members]
        return self._report(members, run_jobs(work, self.jobs, self.cluster))

    def write_file(self, path: Path) -> Report:
        [member] = self._members(self.pipelines)
        row = member_row(path.parent, member.request, member.n, [path.name], member.options)
        return self._report([member], [Outcome(row)])

    def write_folder(self, folder: Path, formats: Sequence[str]) -> Report:
        members, work = self._members(self.pipelines), []
        make_folder(folder)
        if not CIRCUIT_FORMATS.keys() >= set(formats):
            self._warm_up()
        for member in members:
            files = [f"{member.stem}.{format}" for format in formats]
            work.append(Job(member_row, (member.request, member.n, files, member.options), folder, self._reads))
        report = self._report(members, run_jobs(work, self.jobs, self.cluster))
        write_text(folder / "manifest.json", json.dumps(report.document, indent=1) + "\n")
        if report.document["varied"]:
            write_text(folder / "index.csv", members_csv(report.document["members"]))
        return report

    def audit(self) -> Report:
        family = self.recipe.family
        assert family is not None
        members = self._members(self.pipelines[:1])  # a generator runs no passes
        work = [Job(audit_row, (member.request, member.n), None, self._reads) for member in members]
        document = self._report(members, run_jobs(work, self.jobs, self.cluster)).document
        status, sentence = verdict(family, document["members"], document["bases"].get("bytes"))
        bounds = {name: str(bound) for name, bound in family.bounds.polynomials.items()} if family.bounds else None
        return Report(document | {"bounds": bounds, "passed": status == 0, "verdict": sentence}, status)

    @property
    def _reads(self) -> list[Path]:
        return [self.recipe.file] if self.recipe.file else []

    @property
    def _exponential(self) -> bool | None:
        """Whether sizes grow exponentially, where the family and the passes say more than the members can."""
        family = self.recipe.family
        if family and not family.bounds:
            return True
        if any(step.unbounded_precision for pipeline in self.pipelines for step in pipeline.steps):  # a truth table
            return len(self.sizes) < growth.FEWEST_TO_TELL or None
        return False if family else None

    def _request(self, values: Sequence[int]) -> Request:
        chosen = dict(zip(self.ranges, map(str, values), strict=True))
        return replace(self.request, parameters={**self.request.parameters, **chosen})

    def _members(self, pipelines: Sequence[Pipeline]) -> list[_Member]:
        if self.count > MAX_MEMBERS:
            raise LimitError(f"that makes {self.count:,} members, and the limit is {MAX_MEMBERS:,}")
        members = []
        for n, values, pipeline in product(self.sizes, product(*self.ranges.values()), pipelines):
            chosen = dict(zip(self.ranges, values, strict=True))
            columns: dict[str, Any] = {"n": n}
            columns |= {f"parameter_{key}" if key in _OWN_COLUMNS else key: value for key, value in chosen.items()}
            tags = [self.recipe.name, str(n), *(re.sub(r"\W", "_", key) + str(value) for key, value in chosen.items())]
            if len(pipelines) > 1:
                columns["pipeline"] = pipeline.label
                tags.append(pipeline.tag)
            members.append(_Member(self._request(values), n, pipeline.options, columns, "_".join(tags)))
        return members

    def _warm_up(self) -> None:
        """Or else every worker would compile every kernel."""
        warm_up([step for pipeline in self.pipelines for step in pipeline.steps])

    def _report(self, members: Sequence[_Member], outcomes: Sequence[Outcome]) -> Report:
        pairs = zip(members, outcomes, strict=True)
        rows = [member.columns | (found.value or {"error": found.error}) for member, found in pairs]
        varied = list(members[0].columns)[1:]
        fits = {label: growth.fit(curve, self._exponential) for label, curve in growth.curves(rows, varied).items()}
        document: dict[str, Any] = {"family": self.recipe.name, "summary": self.recipe.summary}
        document |= {"varied": varied, "members": rows}
        document |= next(iter(fits.values())) if len(fits) == 1 else growth.fit([])
        document |= {"growth": [{"label": label, **found} for label, found in fits.items()]}
        # A wrong member matters more than one that could not be built.
        return Report(document, min((outcome.status for outcome in outcomes if outcome.status), default=0))
