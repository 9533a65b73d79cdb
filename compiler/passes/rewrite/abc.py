"""ABC, as the pyosys package ships it. A copy on PATH is never used, so it cannot change a result."""

import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from reluc.backends.circuits.aiger import binary_aiger
from reluc.grammar.aiger import read_aiger
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit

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


@cache
def abc_program() -> Path | None:
    package = find_spec("pyosys")
    program = Path(package.origin).with_name("yosys-abc") if package and package.origin else None
    return program if program and program.exists() else None


def run_abc(circuit: Circuit, script: str) -> Circuit | None:
    """The AIG that a script leaves, with the same ports in the same order.

    None if ABC gives up, as some of its commands do on graphs thousands of levels deep.
    """
    with tempfile.TemporaryDirectory(prefix="reluc-") as folder:
        Path(folder, "in.aig").write_bytes(binary_aiger(circuit))
        Path(folder, "neurons.genlib").write_text(_LIBRARY)
        commands = f"read_genlib neurons.genlib; read_aiger in.aig; {script}; strash; write_aiger out.aig"
        run = subprocess.run(
            [str(abc_program()), "-s", "-q", commands], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
        )
        result = Path(folder, "out.aig")
        if run.returncode or not result.exists():
            return None
        return read_aiger(Source.open(result), ReadOptions())
