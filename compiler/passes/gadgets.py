from dataclasses import dataclass
from typing import Literal

from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.lowering.gates import lower_gates
from reluc.passes import Pass


@dataclass(frozen=True)
class Gadgets(Pass):
    """One gadget for each gate: the lean ones, or those of He and Papakonstantinou's Lemma 8."""

    takes = Draft
    style: Literal["lean", "paper"] = "lean"

    def run(self, design: Draft, settings: Settings) -> Draft | Network:
        if self.style == "lean":
            return lower_gates(design, settings)
        if len(design.log):
            raise RelucError(
                "gadgets(style=paper) lowers a whole circuit, so it cannot follow a pass that makes neurons"
            )
        from reluc.constructions.paper_gates import paper_gadgets

        return paper_gadgets(design.circuit)
