"""The network as users hold it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from reluc.backends import formats
from reluc.backends.evaluators.choice import Evaluator
from reluc.backends.evaluators.exact import as_array, exact_inputs, narrowed, outside_ranges, plain_bools
from reluc.backends.files import PathLike
from reluc.ir.arguments import checked, require
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.measures import Stats, input_bounds, measure
from reluc.ir.network import Domain, Network, with_neurons_read_out

if TYPE_CHECKING:
    from reluc.api.stepping import Stepper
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

    def __call__(self, x: Any = None, /, **ports: Any) -> Any:
        """`network(x)` gives the exact outputs [batch, outputs] for [batch, inputs], or [outputs] for one vector.

        Integer ports take integers in their ranges, and give int64. Other inputs may be any real numbers, and floats
        are taken exactly; the result is then uint8 when every output is a bit, else int64, or ints and Fractions.

        `network(a=3, b=5)` takes an integer or an array for each port, also in a dict, and gives a dict by port.
        """
        if (
            x is None
            and list(ports) == ["x"]
            and not any(name.partition("[")[0] == "x" for name in self.interface.inputs)
        ):
            x = ports.pop("x")
        if x is None or isinstance(x, Mapping):
            from reluc.api.port_call import call_by_port

            return call_by_port(self, self._evaluator, {**require("ports", x or {}, dict[str, Any]), **ports})
        if ports:
            raise RelucError("give the inputs either as one array or by port, not both")
        outputs = self._applied(self._evaluator, x)
        return outputs.astype(np.int64) if self.domain is Domain.INTEGERS and outputs.dtype == np.uint8 else outputs

    def activations(self, x: Any) -> list[Array]:
        """The exact values of every layer, each [batch, width]. Layer 0 is the input."""

        def every_value(vectors: Array) -> Array:
            values = narrowed(np.hstack([exact_inputs(vectors), self._neuron_evaluator(vectors)]))
            return values.astype(np.int64) if values.dtype == np.uint8 else values  # so that differences do not wrap

        values = self._applied(every_value, x)
        return np.split(values, self.input_count + self.layers, axis=-1)[:-1]

    def _applied(self, evaluate: Callable[[Array], Array], x: Any) -> Array:
        vectors = as_array(x)
        if vectors.ndim not in (1, 2) or vectors.shape[-1] != self.input_count:
            raise RelucError(f"the network takes an array [batch, {self.input_count}], not {list(vectors.shape)}")
        batch = vectors if vectors.ndim == 2 else vectors[None]
        results = evaluate(self._within_ports(batch) if self.domain is Domain.INTEGERS else batch)
        return results if vectors.ndim == 2 else results[0]

    def _within_ports(self, vectors: Array) -> Array:
        """The vectors as int64. Outside its ports' ranges nothing is known of a network, so such inputs are refused."""
        low, high = input_bounds(self)
        vectors = plain_bools(vectors) if vectors.dtype.kind in "biuf" else exact_inputs(vectors)
        if (outside := outside_ranges(vectors, low, high)).any():
            row, at = np.argwhere(outside)[0]
            value, label = vectors[row, at], self.interface.inputs[at]
            shown = f"{value!s:.40}" if not abs(value) > 2**128 else "vast"
            raise RelucError(f"{label} is {shown}, which is no integer in {low[at]:,}..{high[at]:,}")
        return vectors.astype(np.int64, copy=False)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(Network(self.interface, self.rows, self.layers, self.upper))

    @cached_property
    def _neuron_evaluator(self) -> Evaluator:
        return Evaluator(with_neurons_read_out(self))

    @checked
    def save(self, path: PathLike, format: str | None = None, dtype: Any = None, inexact: bool = False) -> None:
        """Write .json, .onnx or .safetensors. A float `dtype` that could give a wrong bit is refused.

        `inexact=True` allows a network fitted to real data to be rounded.
        """
        formats.save(self, path, format, dtype, inexact)

    @checked
    def to_torch(self, dtype: Any = None, sparse: bool = False, guard: bool = True, inexact: bool = False) -> Any:
        """An nn.Sequential of Linear and ReLU if the network is layered and not `sparse`, else a sparse module.

        Hooks make it refuse to run in a type that could give a wrong bit; `guard=False` leaves them out.
        """
        if find_spec("torch") is None:
            raise RelucError("to_torch() needs PyTorch: pip install 'reluc[torch]'")
        from reluc.backends.torch_module import to_torch

        return to_torch(self, dtype, sparse, guard, inexact)

    @checked
    def then(self, second: Network, connect: Mapping[str, str] | None = None, share: Sequence[str] = ()) -> Model:
        """This network feeding `second`. `connect` names, for input ports of `second`, the output port that each reads.

        By default the ports are connected by name, or else in order. Ports that are not connected remain.
        An input port of both is one if `share` names it, else that of `second` gains a suffix such as `_2`.
        """
        from reluc.api.composed_ports import usual_connections
        from reluc.api.composing import composed

        if connect is None:
            connect = usual_connections(self.interface, second.interface, share)
        return Model.of(composed(self, second, connect, share))

    @checked
    def beside(self, second: Network, share: Sequence[str] = ()) -> Model:
        """Both networks side by side, with the ports of this one first. `share` is as in `then`."""
        return self.then(second, {}, share)

    def stepper(self, state: Mapping[str, int | str] | None = None, reset: int | None = None) -> Stepper:
        """Run a clocked network a cycle at a time: `stepper(enable=1)` gives that cycle's outputs by port."""
        from reluc.api.stepping import Stepper

        return Stepper(self, state, reset)

    @checked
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


@checked
def load(path: Any, certificate: bool = True) -> Model:
    """Read a network file, ONNX, safetensors or a PyTorch module.

    Only a proof needs the `certificate`, and leaving it out saves time and memory.
    """
    from reluc.backends.importers import import_network

    network, stated_precision = import_network(path, certificate)
    return Model(**_fields(network), stated_precision=stated_precision)


def _fields(network: Network) -> dict[str, Any]:
    return {field.name: getattr(network, field.name) for field in fields(Network)}
