"""Building a network by hand."""

from collections.abc import Sequence

from reluc.api.model import Model
from reluc.ir import network_builder
from reluc.ir.interface import Interface


class NetworkBuilder(network_builder.NetworkBuilder):
    """Forms add, subtract and scale by exact numbers for free; `relu`, `threshold`, `equality` and `select` make
    neurons. Inputs are bits.

    >>> builder = NetworkBuilder("majority")
    >>> builder.output("y", builder.threshold(sum(builder.input_bus("x", 5)), 3))
    >>> builder.finish()([1, 0, 1, 1, 0])
    array([1], dtype=uint8)
    """

    def finish(self, interface: Interface | None = None, levels: Sequence[int] | None = None) -> Model:
        return Model.of(super().finish(interface, levels))
