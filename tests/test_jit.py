"""ir/jit.py against the installed Numba: what it compiles, and when the cache on disk is believed."""

import os
import subprocess
import sys

import numpy as np
import pytest

from reluc.ir import jit

KERNEL = """
import sys
from helper import OFFSET, scaled
from reluc.ir.jit import awaits_caching, kernel

@kernel
def compute(x):
    return scaled(x) + OFFSET

print(awaits_caching(compute), compute(7), compute(0.5), "numba.np.linalg" in sys.modules)
"""
HELPER = "from reluc.ir.jit import subkernel\nOFFSET = {}\n@subkernel\ndef scaled(x):\n    return {} * x\n"


@pytest.fixture
def run(tmp_path):
    """Runs the kernel in a process and a cache of its own, and gives its words and its messages."""
    (tmp_path / "helper.py").write_text(HELPER.format(1, 2))
    (tmp_path / "main.py").write_text(KERNEL)

    def run(before="", **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), **variables}
        command = [sys.executable, "-B", "-c", f"{before}\nimport main"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout.split(), done.stderr

    return run


def test_the_cache_is_used_until_it_is_damaged_or_stale(run, tmp_path):
    compiled, loaded = ["False", "15", "2.0", "True"], ["False", "15", "2.0", "False"]
    assert run() == (["True", *compiled[1:]], "")
    assert run() == (loaded, "")
    cut, changed = (tmp_path / "cache").rglob("*.nbc")
    cut.write_bytes(cut.read_bytes()[:1000])
    changed.write_bytes(changed.read_bytes().replace(b"ELF", b"\0\0\0"))
    assert run() == (compiled, "")
    assert run() == (loaded, "")
    (tmp_path / "helper.py").write_text(HELPER.format(1, 3))
    assert run()[0][1:3] == ["22", "2.5"]


def test_imported_constants_are_part_of_the_fingerprint():
    values = (1, 2, 2.5, np.uint64(3))
    assert len({jit._fingerprint({"LIMIT": value}, set()) for value in values}) == len(values)


def test_a_cache_that_cannot_be_written_is_only_a_message(run, tmp_path):
    words, messages = run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))")
    assert words[1:3] == ["15", "2.0"] and messages.count("cannot cache kernels") == 1
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_disabled_jit_is_refused_by_name(run):
    assert "RelucError: reluc's kernels run only as machine code" in run(NUMBA_DISABLE_JIT="1")[1]


@jit.subkernel
def _twice(value):
    return 2 * value


@jit.subkernel
def _four_times(value):
    return _twice(_twice(value))


@jit.kernel
def _probe(narrow, lanes):
    word = jit.lowest_bits(lanes, 1)
    return _four_times(narrow[0]), _four_times(3), word, jit.popcount(word), jit.popcount(jit.ALL_ONES)


def test_subkernels_and_intrinsics():
    lanes = np.random.default_rng(0).integers(-128, 128, 128, np.int8)
    word = sum((int(lane) & 1) << place for place, lane in enumerate(lanes[64:]))
    assert _probe(np.array([2**31 - 1], np.int32), lanes) == (2**33 - 4, 12, word, word.bit_count(), 64)
