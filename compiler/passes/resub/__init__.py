from dataclasses import dataclass, replace

from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Resub(Pass):
    """Re-express each bit over the real span of its neighbours, with up to two new neurons.

    With `effort` 0 it makes one quick sweep. Several `walks` run side by side, and the best is kept.
    """

    takes = Draft
    effort: int = 4
    walks: int = 1

    def hasty(self) -> Pass:
        return replace(self, effort=0)

    def run(self, design: Draft, settings: Settings) -> Draft:
        from reluc.passes.resub.search import resubstitute

        return resubstitute(design, settings, self.effort, max(1, self.walks))
