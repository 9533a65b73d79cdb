from dataclasses import dataclass

from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass
from reluc.passes.absorb.merging import absorb


@dataclass(frozen=True)
class Absorb(Pass):
    """Merge a neuron into the neurons that read it, as when an AND of ANDs becomes one wide AND."""

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Draft:
        return absorb(design, settings)
