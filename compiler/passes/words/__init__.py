from dataclasses import dataclass

from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass
from reluc.passes.words.lift import lift_words


@dataclass(frozen=True)
class Words(Pass):
    """Find sums, products, selections and comparisons among the gates, and compute each on whole words."""

    takes = Circuit
    deepens = True

    def run(self, design: Circuit, settings: Settings) -> Draft:
        return lift_words(design, settings)
