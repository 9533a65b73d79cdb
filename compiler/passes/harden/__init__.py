from dataclasses import dataclass

from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Harden(Pass):
    """Round real inputs to bits, and fade all outputs to 0 where an input is between 1/4 and 3/4.

    Real-valued queries then reveal no more than queries on bits. --harden adds this pass.
    """

    takes = Network

    def run(self, design: Network, settings: Settings) -> Network:
        from reluc.passes.harden.guard import hardened

        return hardened(design, settings)
