import os
import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import random_circuit

import reluc
from reluc.cli import cli
from reluc.ir.errors import MismatchError, RelucError
from reluc.tools.jobs import Job, Outcome, journal, run_jobs


@pytest.fixture(autouse=True)
def private_journal(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def mixed_work(folder):
    """Local functions travel by value, so workers need not import this module."""

    def mismatch():
        raise MismatchError("output y differs")

    def write(scratch, text):
        (scratch / "deep").mkdir()
        (scratch / "deep" / "file.txt").write_text(text)
        return text

    return [
        Job(lambda: time.sleep(0.2) or (1, 2**70)),
        Job(lambda: os.kill(os.getpid(), signal.SIGKILL)),
        Job(mismatch),
        Job(lambda: 1 // 0),
        Job(write, ("hello",), folder=folder),
    ]


def assert_mixed_outcomes(outcomes, folder):
    assert [outcome.status for outcome in outcomes] == [0, 2, 1, 2, 0]
    assert outcomes[0] == Outcome([1, 2**70])
    assert "process died" in outcomes[1].error
    assert outcomes[2].error == "output y differs"
    assert outcomes[3].error.startswith("ZeroDivisionError")
    assert (folder / "deep" / "file.txt").read_text() == outcomes[4].value == "hello"


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_job_costs_only_its_own_result(tmp_path, jobs):
    assert_mixed_outcomes(run_jobs(mixed_work(tmp_path / "out"), jobs), tmp_path / "out")


def test_a_single_job_needs_no_pool():
    assert run_jobs([Job(os.getpid)]) == [Outcome(os.getpid())]
    assert run_jobs([]) == []


def test_jobs_and_cluster_exclude_each_other():
    with pytest.raises(RelucError, match="not both"):
        run_jobs([Job(os.getpid)], jobs=2, cluster="unused")


def logged_step(scratch, log, name):
    if name == "last" and not Path(log).with_name("go").exists():
        raise KeyboardInterrupt
    with open(log, "a") as file:
        file.write(f"{name} ")
    (scratch / name).write_text(name)
    return name


class TestResuming:
    @pytest.fixture(autouse=True)
    def interrupted(self, tmp_path, private_journal):
        self.folder = tmp_path
        (tmp_path / "source").write_text("old")
        with pytest.raises(KeyboardInterrupt):
            self.sweep()
        (tmp_path / "go").touch()

    def sweep(self, names=("a", "b", "last")):
        """The jobs that really ran."""
        log = self.folder / "log"
        log.write_text("")
        reads = {"a": [self.folder / "source"]}
        work = [Job(logged_step, (str(log), name), self.folder / "out", reads.get(name, ())) for name in names]
        assert [outcome.value for outcome in run_jobs(work, jobs=0)] == list(names)
        return log.read_text().split()

    def test_finished_work_is_kept_until_the_sweep_ends(self):
        assert self.sweep() == ["last"]
        assert not list(self.folder.glob("cache/**/*.json"))
        assert self.sweep() == ["a", "b", "last"]

    def test_changed_arguments(self):
        assert self.sweep(("a", "c", "last")) == ["c", "last"]

    def test_changed_source(self):
        (self.folder / "source").write_text("new")
        assert self.sweep() == ["a", "last"]

    def test_changed_output(self):
        (self.folder / "out" / "b").write_text("edited")
        assert self.sweep() == ["b", "last"]

    def test_changed_version(self, monkeypatch):
        monkeypatch.setattr(journal, "code_digest", lambda: "newer")
        assert self.sweep() == ["a", "b", "last"]

    def test_entries_cut_short(self):
        for entry in self.folder.glob("cache/**/*.json"):
            entry.write_text(entry.read_text()[:9])
        assert self.sweep() == ["a", "b", "last"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    import dask

    settings = {
        "distributed.scheduler.allowed-failures": 1,
        "distributed.deploy.lost-worker-timeout": "10m",  # or a worker that restarts slowly is dropped for good
        "temporary-directory": str(tmp_path_factory.mktemp("dask")),
    }
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with dask.config.set(settings), distributed.LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback) as local:
        yield local.scheduler_address


def test_a_cluster_survives_a_worker_killed_midway(cluster, tmp_path):
    def square(number):
        if number == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return number * number

    outcomes = run_jobs([Job(square, (number,)) for number in range(8)], cluster=cluster)
    assert outcomes == [Outcome(number * number) for number in range(8)]
    assert int((tmp_path / "killed").read_text()) != os.getpid()


def test_a_bad_job_on_a_cluster_costs_only_its_own_result(cluster, tmp_path):
    assert_mixed_outcomes(run_jobs(mixed_work(tmp_path / "out"), cluster=cluster), tmp_path / "out")


def test_compare_on_a_cluster_gives_the_same_rows(cluster):
    def rows(**where):
        comparison = reluc.compare(random_circuit(1), random_circuit(2), passes="strash,gadgets", **where)
        assert not comparison.errors
        return [row | {"seconds": None} for row in comparison.rows]

    assert rows(cluster=cluster) == rows(jobs=0)


def test_a_family_on_a_cluster_writes_the_same_files(cluster, tmp_path):
    for name, where in (("there", ["--cluster", cluster]), ("here", ["-j0"])):
        result = CliRunner().invoke(cli, ["family", "adder", "-n", "2..3", "-O0", "-o", str(tmp_path / name), *where])
        assert result.exit_code == 0
    there, here = ({file.name: file.read_bytes() for file in (tmp_path / name).iterdir()} for name in ("there", "here"))
    assert there == here and len(here) == 3


def test_a_worker_with_other_code_refuses(cluster, monkeypatch):
    monkeypatch.setattr("reluc.tools.jobs.code_digest", lambda: "other")
    assert "another version of reluc" in run_jobs([Job(os.getpid)], cluster=cluster)[0].error
