"""One source through one pipeline, measured after each pass."""

import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from numba.core import event

from reluc.flow.driver import compile
from reluc.flow.kept_nets import without_kept_outputs
from reluc.flow.pipeline import as_network
from reluc.flow.routes import Step
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.measures import Stats, measure
from reluc.ir.network import Network

MEASURES = ("neurons", "wires", "depth", "width", "fan_in", "p_size", "precision")
REFERENCE = "-O0"

Sizes = dict[str, Any]  # `gates` for a circuit, or the MEASURES for a network; with `pass` and `seconds` after a pass


@dataclass(frozen=True)
class Run:
    source: str
    pipeline: str  # a level such as "-O2", or a string of passes
    budget: str | None = None  # its place in a sweep of the precision budget, if it is part of one
    circuit: Sizes = field(default_factory=dict)  # the source's `inputs`, `outputs`, and `gates` or `neurons`
    steps: list[Sizes] = field(default_factory=list)
    result: Sizes = field(default_factory=dict)  # the MEASURES, `exact_in`, and the `seconds` of the whole compile
    check: str | None = None  # how the result was checked against the source
    error: str | None = None
    status: int = 0


def measured_compile(source: Circuit | Network, options: dict[str, Any], each_pass: bool) -> dict[str, Any]:
    """The job: the fields of a Run that a compile fills in. A refusal keeps the rows of the passes before it."""
    observer = _Observer(each_pass)
    try:
        with event.install_listener("numba:compiler_lock", observer.numba):
            model = compile(source, observe=observer, **options)
    except RelucError as error:
        observer.measure_last()
        return {"steps": observer.steps, "error": str(error), "status": error.status}
    seconds = observer.total_seconds()
    observer.measure_last(model.stats)
    result = _sizes(model.stats) | {"exact_in": model.stats.exact_in, "seconds": seconds}
    return {"steps": observer.steps, "result": result, "check": model.notes.get("check", "not checked")}


class _Observer:
    """Measures one pass behind, so that the last draft need not be flattened a second time.

    Its times leave out the measuring, and Numba's compiling or loading of kernels, which only a first job would pay.
    """

    def __init__(self, each_pass: bool) -> None:
        self.steps: list[Sizes] = []
        self.numba = event.TimingListener()
        self._each_pass = each_pass
        self._last: Step | None = None
        self._numba_before_pass = 0.0
        self._started = self._clock()  # moved on by the time spent measuring

    def __call__(self, step: Step) -> None:
        if not self._each_pass:
            return
        paused, loading = self._clock(), self._numba_seconds() - self._numba_before_pass
        last = self._last
        if last and isinstance(last.design, Draft) and not len(last.design.log) and isinstance(step.design, Circuit):
            self._last = last._replace(design=last.design.circuit)  # that pass made no neuron
        self.measure_last()
        self._last = step._replace(seconds=max(0, step.seconds - loading))
        self._numba_before_pass = self._numba_seconds()
        self._started += self._clock() - paused

    def total_seconds(self) -> float:
        return max(0, self._clock() - self._started)

    def _numba_seconds(self) -> float:
        return self.numba.duration if self.numba.done else 0

    def _clock(self) -> float:
        return time.perf_counter() - self._numba_seconds()

    def measure_last(self, known: Stats | None = None) -> None:
        if (step := self._last) is None:
            return
        sizes: Sizes = {}
        if isinstance(step.design, Circuit):
            sizes = {"gates": step.design.gates}
        else:
            with suppress(LimitError):  # a later pass may still meet the limits
                sizes = _sizes(
                    known or measure(without_kept_outputs(as_network(step.design, step.settings), step.settings.keep))
                )
        self.steps.append({"pass": step.name, **sizes, "seconds": step.seconds})


def _sizes(stats: Stats) -> Sizes:
    return {name: value for name, value in asdict(stats).items() if name in MEASURES}
