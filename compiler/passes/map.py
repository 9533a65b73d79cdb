from dataclasses import dataclass

from reluc.ir.aig import on_aig
from reluc.ir.draft import Draft
from reluc.optimiser.mapping import map_gates
from reluc.passes import Pass
from reluc.settings import Settings


@dataclass(frozen=True)
class Map(Pass):
    """Cover the gates with cells of up to six inputs, priced in neurons and wires."""

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Draft:
        return map_gates(on_aig(design, self.name()), settings)
