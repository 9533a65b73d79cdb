"""Sweeps: independent jobs on all cores or on a cluster, with results in order and failures kept apart."""

import json
import pickle
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reluc.api.progress import progress
from reluc.backends.files import make_folder, write_bytes
from reluc.ir.errors import RelucError
from reluc.tools.jobs.executors import Lost, choose_executor
from reluc.tools.jobs.journal import Journal, code_digest, job_key


@dataclass(frozen=True)
class Job:
    """The call `function(*arguments)`, which returns plain JSON values.

    With a `folder`, the function first gets an empty scratch folder, and the files that it leaves there are brought
    to `folder`. So a worker on another machine needs no shared disk.
    """

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    folder: Path | None = None
    reads: Sequence[Path] = ()  # files that the result depends on, besides the arguments


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str | None = None
    status: int = 0  # the exit status that the error stands for


@dataclass(frozen=True)
class _Delivery:
    outcome: Outcome
    files: Mapping[str, bytes] = field(default_factory=dict)


def run_jobs(work: Sequence[Job], jobs: int | None = None, cluster: str | None = None) -> list[Outcome]:
    """Run the work on `jobs` processes (None for all cores, 0 for this process), or on the Dask scheduler `cluster`.

    Until the sweep ends its finished jobs are kept on disk, and an identical job in a later sweep does not run again.
    """
    import cloudpickle

    parcels = [cloudpickle.dumps(job) for job in work]
    keys = [job_key(parcel, job.reads) for parcel, job in zip(parcels, work, strict=True)]
    journal = Journal()
    outcomes = {index: Outcome(value) for index, value in journal.recall(keys).items()}
    pending = [index for index in range(len(work)) if index not in outcomes]
    execute = choose_executor(len(pending), jobs, cluster)
    with (
        closing(execute(_run, [(parcels[index], code_digest()) for index in pending])) as finished,
        progress(len(pending)) as begin,
    ):
        begin("job")
        for position, delivery in finished:
            index = pending[position]
            if isinstance(delivery, Lost):
                delivery = _Delivery(Outcome(error=delivery.cause, status=RelucError.status))
            outcomes[index] = delivery.outcome
            if delivery.outcome.error is None:
                journal.record(keys[index], delivery.outcome.value, _unload(delivery.files, work[index].folder))
            if len(outcomes) < len(work):
                begin("job")
    journal.forget(keys)
    return [outcomes[index] for index in range(len(work))]


def _run(parcel: bytes, code: str) -> _Delivery:
    """What a worker does with one job."""
    try:
        if code != code_digest():
            raise RelucError("the worker has another version of reluc; install the same one on the whole cluster")
        job = pickle.loads(parcel)
        if job.folder is None:
            return _Delivery(_as_recalled(job.function(*job.arguments)))
        with tempfile.TemporaryDirectory(prefix="reluc-") as scratch:
            outcome = _as_recalled(job.function(Path(scratch), *job.arguments))
            written = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
            return _Delivery(outcome, {path.relative_to(scratch).as_posix(): path.read_bytes() for path in written})
    except RelucError as error:
        return _Delivery(Outcome(error=str(error), status=error.status))
    except (Exception, SystemExit) as error:
        return _Delivery(Outcome(error=f"{type(error).__name__}: {error}", status=RelucError.status))


def _as_recalled(value: Any) -> Outcome:
    """Passing through JSON makes a fresh result equal to one from the journal."""
    return Outcome(json.loads(json.dumps(value)))


def _unload(files: Mapping[str, bytes], folder: Path | None) -> dict[Path, bytes]:
    if folder is None:
        return {}
    placed = {folder / name: data for name, data in files.items()}
    for path, data in placed.items():
        make_folder(path.parent)
        write_bytes(path, data)
    return placed
