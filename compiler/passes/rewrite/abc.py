"""ABC, as the pyosys package ships it. A copy on PATH is never used, so it cannot change a result."""

import signal
import subprocess
import tempfile
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from reluc.backends.circuits.aiger import binary_aiger
from reluc.grammar.aiger import read_aiger
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError

# The cells of one neuron, for ABC's mappers. They read the scripts' result back as an AIG of the chosen structure.
_CELLS = {f"and{k}": ("*".join("abcdef"[:k]), 1.0) for k in range(2, 7)}
_CELLS |= {f"or_and{k}": ("f+" + "*".join("abcde"[:k]), 1.0) for k in range(2, 6)}
_CELLS |= {
    "nand": ("!(a*b)", 1),
    "xor": ("a*!b+!a*b", 1),
    "mux": ("s*a+!s*b", 1),
    "buf": ("a", 0.001),
    "not": ("!a", 0.001),
}
_LIBRARY = "GATE zero 0 Y=CONST0;\nGATE one 0 Y=CONST1;\n" + "".join(
    f"GATE {name} {cost} Y={formula}; PIN * UNKNOWN 1 999 {cost} 0 {cost} 0\n"
    for name, (formula, cost) in _CELLS.items()
)
# How `collapse -B` and `sop -C` say that they have reached the limit that the script set.
_AT_ITS_LIMIT = ("Collapsing has failed", "to SOP has failed")
# A crash follows from the circuit, and the compile can go on. Any other end is a fault of the machine.
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE)


@cache
def abc_program() -> Path | None:
    package = find_spec("pyosys")
    program = Path(package.origin).with_name("yosys-abc") if package and package.origin else None
    if program and program.exists():
        return program
    warnings.warn("pyosys is not installed, so ABC rewrites no logic and networks may be larger", stacklevel=1)
    return None


def run_abc(circuit: Circuit, script: str) -> Circuit | None:
    """The AIG that a script leaves, with the same ports in the same order.

    None if the script reaches a limit of its own; also, with a warning, if ABC cannot cope with this circuit.
    """
    commands = f"read_genlib neurons.genlib; read_aiger in.aig; {script}; strash; write_aiger out.aig"
    try:
        with tempfile.TemporaryDirectory(prefix="reluc-") as folder:
            Path(folder, "in.aig").write_bytes(binary_aiger(circuit))
            Path(folder, "neurons.genlib").write_text(_LIBRARY)
            run = subprocess.run(
                [str(abc_program()), "-s", "-q", commands],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            )
            result = Path(folder, "out.aig")
            if not run.returncode and result.exists():
                return _read_result(result)
    except OSError as error:
        raise RelucError(f"cannot run ABC: {error.strerror}", error.filename or tempfile.tempdir) from None
    _report(run.returncode, run.stdout)
    return None


def _read_result(path: Path) -> Circuit:
    try:
        return read_aiger(Source.open(path), ReadOptions())
    except RelucError as error:  # ABC does not notice a write that fails
        raise RelucError(f"ABC's result is damaged ({error.cause}); is the disk full?", tempfile.tempdir) from None


def _report(status: int, log: str) -> None:
    if not status and any(words in log for words in _AT_ITS_LIMIT):
        return
    ending = signal.strsignal(-status) if status < 0 else f"exit status {status}" if status else "no result"
    cause = ": ".join([f"ABC failed ({ending})", *log.strip().splitlines()[-1:]])
    if (status and -status not in _CRASHES) or "Cannot open the output file" in log:
        raise RelucError(cause)
    warnings.warn(f"{cause}; the network may be larger without that rewrite", stacklevel=1)
