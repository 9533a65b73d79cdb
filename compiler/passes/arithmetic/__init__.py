from dataclasses import dataclass

from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Arithmetic(Pass):
    """Compute the source's sums, products, divisions, comparisons and selections on numbers, where that is cheaper than
    gates, and extract only the bits that are read.
    """

    takes = Circuit
    deepens = True

    def run(self, design: Circuit, settings: Settings) -> Circuit | Draft:
        from reluc.passes.arithmetic.lower import lower_arithmetic

        return lower_arithmetic(design, settings)
