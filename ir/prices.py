"""The one cost model of all passes, in units of a wire."""

from dataclasses import dataclass
from typing import Final

LONGEST_FORM: Final = 16  # terms: about where a form's copies come to cost as much as a neuron, so that it gets one
SMALL_WEIGHT_BITS = 2  # the p-size of a weight of ±1
USUAL_DEPTH = 8  # for pricing a neuron before the depth is known
USUAL_WIRES = 4  # of a neuron
_PART = 80  # neurons that a part of a network counts for when it saves a level, since other parts may keep the depth
_DEAREST_LEVEL = 255  # neurons; a dearer one saves hardly another layer


@dataclass(frozen=True)
class Prices:
    neuron: float
    wire: float = 1
    weight_bit: float = 0  # each bit of p-size
    layer: float = 0  # each level of depth, for each neuron of the network
    depth_power: int = 1  # above 1, a layer saved is worth more than its share of the neurons

    @property
    def neuron_in_wires(self) -> float:
        """How many wires of small weight a neuron is worth."""
        return (self.neuron + USUAL_DEPTH * self.layer) / (self.wire + SMALL_WEIGHT_BITS * self.weight_bit)

    @property
    def level(self) -> int:
        """How many neurons one part of a network may spend to save a level."""
        return min(round(self.of_part(0, 0, levels=1) / self.of_part(1, USUAL_WIRES)), _DEAREST_LEVEL)

    @property
    def most_copies(self) -> int:
        """The wires that copies of a form may take before it gets a neuron, which is a level and two wires too."""
        return int(self.neuron_in_wires) * (1 + self.level) + 2

    def total(self, neurons: float, wires: float, p_size: float = 0, depth: float = 0) -> float:
        """Of a whole network."""
        return (
            (self.neuron + self.layer * depth**self.depth_power) * neurons
            + self.wire * wires
            + self.weight_bit * p_size
        )

    def of_part(self, neurons: float, wires: float, levels: float = 0, weight_bits: float = SMALL_WEIGHT_BITS) -> float:
        """Of a part of a network, which adds so many levels to the paths through it."""
        return self.total(neurons, wires, wires * weight_bits) + levels * self.layer * self.depth_power * _PART


OBJECTIVES = {
    "neurons": Prices(neuron=64),
    "wires": Prices(neuron=0.25),
    "depth": Prices(neuron=8, layer=8, depth_power=5),
    "p-size": Prices(neuron=0.25, wire=0, weight_bit=0.5),
}
