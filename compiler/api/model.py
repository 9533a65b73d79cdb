"""The network as users hold it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from reluc.backends import formats
from reluc.backends.evaluators.choice import Evaluator
from reluc.backends.evaluators.exact import exact_inputs, narrowed
from reluc.backends.files import PathLike
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.measures import Stats, measure
from reluc.ir.network import Network, with_neurons_read_out

if TYPE_CHECKING:
    from reluc.backends.probes import Probe, Probes


@dataclass(frozen=True, eq=False, repr=False)
class Model(Network):
    """A network that can be called, measured and saved."""

    stated_precision: int | None = None  # what its file claims, if it was loaded from one

    @staticmethod
    def of(network: Network) -> Model:
        return network if isinstance(network, Model) else Model(**_fields(network))

    @cached_property
    def stats(self) -> Stats:
        return measure(self)

    def __call__(self, x: Any) -> Array:
        """The exact outputs [batch, outputs] for [batch, inputs], or [outputs] for one vector.

        Inputs may be any real numbers, and floats are taken exactly. The result is uint8 when every output is a bit;
        otherwise it is int64, or holds Python's ints and Fractions.
        """
        return self._applied(self._evaluator, x)

    def activations(self, x: Any) -> list[Array]:
        """The exact values of every layer, each [batch, width]. Layer 0 is the input."""

        def every_value(vectors: Array) -> Array:
            values = narrowed(np.hstack([exact_inputs(vectors), self._neuron_evaluator(vectors)]))
            return values.astype(np.int64) if values.dtype == np.uint8 else values  # so that differences do not wrap

        values = self._applied(every_value, x)
        return np.split(values, self.input_count + self.layers, axis=-1)[:-1]

    def _applied(self, evaluate: Callable[[Array], Array], x: Any) -> Array:
        vectors = _as_array(x)
        if vectors.ndim not in (1, 2) or vectors.shape[-1] != self.input_count:
            raise RelucError(f"the network takes an array [batch, {self.input_count}], not {list(vectors.shape)}")
        return evaluate(vectors) if vectors.ndim == 2 else evaluate(vectors[None])[0]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(Network(self.interface, self.rows, self.layers, self.upper))

    @cached_property
    def _neuron_evaluator(self) -> Evaluator:
        return Evaluator(with_neurons_read_out(self))

    def save(self, path: PathLike, format: str | None = None, dtype: str | None = None, inexact: bool = False) -> None:
        """Write .json, .onnx or .safetensors. A float `dtype` that could give a wrong bit is refused.

        `inexact=True` allows a network fitted to real data to be rounded.
        """
        formats.save(self, path, format, dtype, inexact)

    def to_torch(self, dtype: Any = None, sparse: bool = False, guard: bool = True, inexact: bool = False) -> Any:
        """An nn.Sequential of Linear and ReLU if the network is layered and not `sparse`, else a sparse module.

        Hooks make it refuse to run in a type that could give a wrong bit; `guard=False` leaves them out.
        """
        if find_spec("torch") is None:
            raise RelucError("to_torch() needs PyTorch: pip install 'reluc[torch]'")
        from reluc.backends.torch_module import to_torch

        return to_torch(self, dtype, sparse, guard, inexact)

    def probe(self, name: str) -> Probe:
        """The layer and the affine form that hold a port, or a net of the source that is among `net_names`."""
        return self._probes(name)

    @cached_property
    def _probes(self) -> Probes:
        from reluc.backends.probes import Probes

        return Probes(Network(**_fields(self)))

    def to_networkx(self) -> Any:
        """A DiGraph with an exact `weight` on each edge and a `bias` on each neuron and output."""
        from reluc.backends.drawing.graphs import to_networkx

        return to_networkx(self)

    def _repr_svg_(self) -> str | None:
        """In a notebook a small network shows its schematic, and a large one its sizes."""
        from reluc.backends.drawing.schematic import can_draw, to_svg

        return to_svg(self) if can_draw(self) else None

    def __repr__(self) -> str:
        sizes = f"{self.input_count:,} inputs, {len(self.interface.outputs):,} outputs, {self.neurons:,} neurons"
        return f"<network {self.interface.name}: {sizes}>"


def load(path: PathLike, certificate: bool = True) -> Model:
    """Read a network file. Only a proof needs the `certificate`, and leaving it out saves time and memory."""
    from reluc.backends.importers import import_network

    network, stated_precision = import_network(path, certificate)
    return Model(**_fields(network), stated_precision=stated_precision)


def _fields(network: Network) -> dict[str, Any]:
    return {field.name: getattr(network, field.name) for field in fields(Network)}


def _as_array(x: Any) -> Array:
    try:
        vectors = np.asarray(x)
    except ValueError:
        raise RelucError("the input vectors differ in length") from None
    # NumPy rounds the large integers of a list that also holds floats.
    rounded = isinstance(x, list | tuple) and vectors.dtype.kind == "f" and (abs(vectors) >= 2**53).any()
    return np.array(x, object) if rounded else vectors
