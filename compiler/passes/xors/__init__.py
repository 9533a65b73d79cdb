from dataclasses import dataclass

from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass
from reluc.passes.xors.regions import fold_xors


@dataclass(frozen=True)
class Xors(Pass):
    """Derive networks of XORs afresh, each needed bit as one folded sum, where that is cheaper."""

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Draft:
        return fold_xors(design, settings)
