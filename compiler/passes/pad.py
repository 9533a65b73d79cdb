from dataclasses import dataclass

from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Pad(Pass):
    """Fill a layered network out to --width and --depth, with idle neurons and layers of copies.

    Either option adds this pass.
    """

    takes = Network

    def run(self, design: Network, settings: Settings) -> Network:
        from reluc.passes.layer.padding import padded

        return padded(design, settings)
