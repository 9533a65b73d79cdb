from dataclasses import dataclass

from reluc.ir.draft import Draft
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Layer(Pass):
    """Make a plain multilayer perceptron: schedule the neurons, and carry only what later layers need.

    --layered adds this pass, and naming it implies --layered.
    """

    takes = Network
    reads_draft = True

    def run(self, design: Draft | Network, settings: Settings) -> Network:
        from reluc.passes.layer.build import layered

        return layered(design, settings)
