"""Shortens the first run: Numba compiles one kernel at a time, so several processes share the work."""

import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from reluc.flow.pipeline import as_network, parse_pipeline, run_pass
from reluc.ir import logic
from reluc.ir.circuit import Circuit
from reluc.ir.jit import announce_compiling, awaits_caching, cores
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass
from reluc.passes.resub import Resub

_SHARES = ("resub(effort=0)", "sweep", "words,map", "replay", "tables")  # pipelines and proofs, the longest first


def warm_up(steps: Iterable[Pass]) -> None:
    """Only a pipeline with the largest kernel of all is sure to gain."""
    if any(isinstance(step, Resub) for step in steps):
        _compile_in_children()


@cache
def _compile_in_children() -> None:
    from reluc.passes.resub.sweep import sweep

    if cores() > 1 and awaits_caching(sweep):
        announce_compiling()
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(_in_child, _SHARES))  # an interrupt here cancels the shares that wait


def _in_child(share: str) -> None:
    """Whatever a child fails to cache is compiled when it is needed."""
    subprocess.run([sys.executable, "-P", "-m", __name__, share], stdin=subprocess.DEVNULL, capture_output=True)


def _exercise(share: str) -> None:
    settings = Settings()
    design: Design = _multiplier(swapped=False)
    if share in ("replay", "sweep"):
        from reluc.proof.prover import prove

        prove(_multiplier(swapped=share == "sweep"), as_network(design, settings))
    else:
        for step in parse_pipeline(share):
            design = run_pass(step, design, settings)


def _multiplier(swapped: bool) -> Circuit:
    builder = NodeBuilder()
    a, b = builder.input_bus("a", 4), builder.input_bus("b", 4)
    builder.output_bus("y", logic.multiply(builder, *((b, a) if swapped else (a, b)), 8))
    return builder.finish()


if __name__ == "__main__":
    _exercise(sys.argv[1])
