from dataclasses import dataclass

from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Strash(Pass):
    """Rewrite in two-input ANDs, folding constants, merging equal gates and dropping dead logic.

    It leaves a design alone once that has equations.
    """

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Circuit | Draft:
        return design if len(design.log) else strash(design.circuit)
