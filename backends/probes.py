"""Where a network holds a net of its source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from reluc.backends.evaluators.exact import plain
from reluc.backends.tensors import tensor_values
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.network import Network
from reluc.ir.rows import Rows

_SUGGEST_AMONG = 20_000  # names; comparing more takes longer than it is worth


class Term(NamedTuple):
    layer: int  # 0 is the input
    neuron: int  # within its layer
    weight: int | Fraction


@dataclass(frozen=True)
class Probe:
    """On the network's domain, the net equals `bias` plus the weighted activations of `terms`."""

    name: str
    layer: int  # the deepest among the terms
    terms: tuple[Term, ...]
    bias: int | Fraction

    def __call__(self, activations: Sequence[Any] | Mapping[int, Any]) -> Any:
        """The net's values, where `activations[k]` is layer k as an array or a tensor [batch, width]."""
        try:
            return self._read(activations)
        except LookupError, TypeError, AttributeError:
            raise RelucError(
                f'the probe of "{self.name}" takes the layers 0 to {self.layer}, each an array [batch, width]'
            ) from None

    def _read(self, activations: Sequence[Any] | Mapping[int, Any]) -> Any:

        def typed(number: int | Fraction, like: Any) -> Any:
            exact = isinstance(number, int) or (isinstance(like, np.ndarray) and like.dtype == object)
            return number if exact else float(number)

        def widened(values: Any) -> Any:
            return values.astype(object) if isinstance(values, np.ndarray) and values.dtype.kind in "biu" else values

        total = widened(activations[self.layer][..., :0].sum(-1))  # zeros, in the shape of the batch
        total = total + typed(self.bias, total)
        for layer, neuron, weight in self.terms:
            values = widened(activations[layer][..., neuron])
            total = total + values * typed(weight, values)
        return total


class Probes:
    """Finds the probes of a network by name: its surviving nets, then its outputs and inputs."""

    def __init__(self, network: Network) -> None:
        self._network, inputs = network, network.input_count
        identity = Rows.naming(np.arange(inputs))
        self._bounds = tensor_values(network)
        self.forms = {name: (network.rows, row) for row, name in enumerate(network.interface.outputs, network.neurons)}
        self.forms |= {name: (identity, row) for row, name in enumerate(network.interface.inputs)}
        self.forms |= {name: (network.net_rows, row) for row, name in enumerate(network.net_names)}

    def __call__(self, name: str) -> Probe:
        if name not in self.forms:
            hint = suggestion(name, self.forms) if len(self.forms) < _SUGGEST_AMONG else ""
            raise RelucError(f'the network holds no net "{name}"; --keep makes a net of the source survive{hint}')
        rows, row = self.forms[name]
        terms = []
        for value, weight in sorted(rows.terms(row).items()):
            layer = int(np.searchsorted(self._bounds, value, side="right")) - 1
            terms.append(Term(layer, value - int(self._bounds[layer]), plain(weight)))
        return Probe(name, terms[-1].layer if terms else 0, tuple(terms), plain(rows.biases[row]))
