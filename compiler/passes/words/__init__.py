from dataclasses import dataclass
from graphlib import CycleError

from reluc.ir.aig import on_aig
from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.lowering.free_logic import FreeLogic
from reluc.passes import Pass
from reluc.passes.words.lift import lift_words


@dataclass(frozen=True)
class Words(Pass):
    """Find sums, products, selections and comparisons among the gates, and compute each on whole words."""

    takes = Draft
    deepens = True

    def run(self, design: Draft, settings: Settings) -> Draft:
        if not len(design.log):
            return lift_words(design.circuit, settings)
        free = FreeLogic(on_aig(design, self.name()))
        if not free.circuit.gates or not len((lifted := lift_words(free.circuit, settings)).log):
            return design
        try:
            return free.replaced_by(lifted)
        except CycleError:  # a word has bits on both sides of an equation
            return design
