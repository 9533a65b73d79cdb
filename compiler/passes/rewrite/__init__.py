from dataclasses import dataclass, replace

from reluc.ir.aig import on_aig
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Rewrite(Pass):
    """Restructure the gates with ABC, keeping a result only if it maps more cheaply. Gates that words rely on stay.

    With `effort` 0 it runs one quick script. Unless depth counts, it leaves fewer than `fewest` gates as they are.
    """

    takes = Draft
    effort: int = 8
    fewest: int = 0

    def hasty(self) -> Pass:
        return replace(self, effort=0)

    def run(self, design: Draft, settings: Settings) -> Circuit | Draft:
        from reluc.passes.rewrite.rounds import rewrite

        result = rewrite(on_aig(design, self.name()), settings, self.effort, self.fewest)
        return result if len(result.log) else result.circuit
