"""However a run is cut short, it says why in a line, never exits 1, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import EXAMPLES, random_circuit

import reluc
from reluc.ir.aig import strash
from reluc.passes.rewrite import abc

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, /dev/full and ABC")

ADDER = str(EXAMPLES / "full_adder.bench")
STAND_IN = """
import pathlib, reluc.passes.rewrite.abc as abc
abc.abc_program = lambda: pathlib.Path({!r})
"""


@pytest.fixture
def start(tmp_path):
    """Starts the command line after some Python, with a temporary folder of its own that must end up empty."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def start(*arguments, before="", stdout=subprocess.PIPE, **variables):
        command = [sys.executable, "-c", f"{before}\nfrom reluc.cli import main; main()", *map(str, arguments)]
        environment = os.environ | {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(tmp_path), **variables}
        environment.pop("PYTHONUNBUFFERED", None)
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=stdout, stderr=-1, text=True)

    yield start
    assert not list(scratch.iterdir())


def ending(process):
    messages = process.communicate(timeout=300)[1]
    assert "Traceback" not in messages and "Exception ignored" not in messages
    return process.returncode, "".join(line for line in messages.splitlines() if "compiling kernels" not in line)


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def wait_for(*paths):
    for _ in range(3000):
        if all(path.exists() for path in paths):
            return
        time.sleep(0.1)
    pytest.fail(f"{paths} never appeared")


def stop(process, number):
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    assert ending(process) == (128 + number, "")
    _, left = psutil.wait_procs(children, timeout=5)
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in left)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_abc(start, tmp_path, number):
    slow = script(tmp_path / "abc", f"touch {tmp_path}/running; exec sleep 600")
    arguments = ["compile", EXAMPLES / "seven_segment.pla", "--passes", "strash,rewrite"]
    process = start(*arguments, before=STAND_IN.format(str(slow)))
    wait_for(tmp_path / "running")
    stop(process, number)


def test_a_signal_ends_the_workers(start, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\ndef build(n):\n    pathlib.Path(f'running{n}').touch()\n    time.sleep(600)\n"
    )
    process = start("family", "slow.py", "-n", "1..3", "-j", "2", "-O0", "-o", "members")
    wait_for(tmp_path / "running1", tmp_path / "running2")
    stop(process, signal.SIGTERM)


def failing(statement):
    return f"import reluc.cli.passes as c, os, sys, time, threading\ndef f(**_): {statement}\nc.command.callback = f"


def test_a_signal_does_not_wait_for_a_busy_thread(start):
    busy = "t = threading.Thread(target=time.sleep, args=[600]); t.start(); os.kill(os.getpid(), 15); t.join()"
    assert ending(start("passes", before=failing(busy))) == (143, "")


@pytest.mark.parametrize("statement", ["1 / 0", "raise EOFError", "sys.exit('no')", "raise MemoryError"])
def test_no_exception_exits_1(start, statement):
    status, message = ending(start("passes", before=failing(statement)))
    assert status == 2 and message.startswith("reluc: ")


@pytest.mark.parametrize("arguments", [["--help"], ["bounds", "--shape", "2,3,1"]])
def test_standard_output_that_is_full_or_closed(start, arguments):
    with open("/dev/full", "w") as full:
        status, message = ending(start(*arguments, stdout=full))
    assert status == 2 and "No space left" in message
    reader, writer = os.pipe()
    os.close(reader)
    assert ending(start(*arguments, stdout=writer)) == (141, "")
    os.close(writer)


@pytest.mark.parametrize("source", ["seven_segment.pla", "priority_encoder.v"])
def test_scratch_files_that_cannot_be_written(start, source):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))"
    status, message = ending(start("compile", EXAMPLES / source, "--passes", "strash,rewrite", before=limit))
    assert status == 2 and "File too large" in message


def test_a_huge_seed_and_a_disabled_jit(start, tmp_path):
    arguments = ["compile", ADDER, "--passes", "gadgets,layer,disguise", "--seed", 2**64, "-o", "hidden.json"]
    assert ending(start(*arguments, NUMBA_DISABLE_JIT="1")) == (0, "")
    assert f'"seed":{2**64}' in (tmp_path / "hidden.key.json").read_text()


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [("kill -KILL $$", "Killed"), ("echo no library; exit 127", "no library"), ("echo aig 9 >out.aig", "damaged")],
)
def test_a_failure_of_abc_stops_the_compile(tmp_path, monkeypatch, behaviour, cause):
    monkeypatch.setattr(abc, "abc_program", lambda: script(tmp_path / "abc", behaviour))
    with pytest.raises(reluc.RelucError, match=cause):
        abc.run_abc(strash(random_circuit(1)), "dc2")


def test_a_circuit_that_abc_cannot_cope_with_gets_a_warning(tmp_path, monkeypatch):
    gates = strash(reluc.read(EXAMPLES / "multiplier.v"))
    assert abc.run_abc(gates, "collapse -B 10") is None  # the script's own limit is no failure
    monkeypatch.setattr(abc, "abc_program", lambda: script(tmp_path / "abc", "kill -SEGV $$"))
    with pytest.warns(UserWarning, match="ABC failed .Segmentation fault.*may be larger"):
        assert abc.run_abc(gates, "dc2") is None
