from dataclasses import dataclass

from reluc.ir.aig import on_aig
from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass
from reluc.passes.map.cover import map_gates


@dataclass(frozen=True)
class Map(Pass):
    """Cover the gates with cells of up to six inputs, priced in neurons and wires."""

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Draft:
        return map_gates(on_aig(design, self.name()), settings)
