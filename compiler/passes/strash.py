from dataclasses import dataclass

from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Strash(Pass):
    """Rewrite in two-input ANDs, folding constants, merging equal gates and dropping dead logic."""

    takes = Circuit

    def run(self, design: Circuit, settings: Settings) -> Circuit:
        return strash(design)
