from dataclasses import dataclass

from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Snap(Pass):
    """Round real inputs to bits, and add the output g = Σ min(x, 1 - x).

    Wherever g <= 1/4 in the box [0, 1]^n, the other outputs are exactly those of the nearest bit vector.
    """

    takes = Network
    follows_check = True

    def run(self, design: Network, settings: Settings) -> Network:
        from reluc.passes.snap.front import snapped

        return snapped(design)
