"""The cost model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prices:
    """The one cost model of all passes, in units of a wire."""

    neuron: float
    wire: float = 1
    weight_bit: float = 0  # each bit of p-size
    layer: float = 0  # each level of depth, for each neuron of the network
    depth_power: int = 1  # above 1, a layer saved is worth more than its share of the neurons

    @property
    def neuron_in_wires(self) -> float:
        """How many wires of small weight a neuron is worth."""
        return (self.neuron + 8 * self.layer) / (self.wire + 2 * self.weight_bit)

    @property
    def most_copies(self) -> int:
        """The wires that copies of a form may take before it gets a neuron, which is also one more layer."""
        return int(self.neuron_in_wires) * (256 if self.depth_power > 1 else 1) + 2

    def total(self, neurons: float, wires: float, p_size: float = 0, depth: float = 0) -> float:
        return (
            (self.neuron + self.layer * depth**self.depth_power) * neurons
            + self.wire * wires
            + self.weight_bit * p_size
        )


OBJECTIVES = {
    "neurons": Prices(neuron=64),
    "wires": Prices(neuron=0.25),
    "depth": Prices(neuron=8, layer=8, depth_power=5),
    "p-size": Prices(neuron=0.25, wire=0, weight_bit=0.5),
}
