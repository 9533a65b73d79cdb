from dataclasses import dataclass

from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Xors(Pass):
    """Derive networks of XORs afresh, each needed bit as one folded sum, where that is cheaper."""

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Draft:
        from reluc.passes.xors.folding import fold_xors

        return fold_xors(design, settings)
