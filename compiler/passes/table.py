from dataclasses import dataclass
from typing import Literal

from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Table(Pass):
    """Compile through the truth table, in about 2^(n/2) neurons for n inputs.

    The paper style is He and Papakonstantinou's Theorem 1. The lean style chooses its variant by the objective,
    unless `rows` fixes how a word is fetched, `columns` how many inputs pick an entry within it, or `refresh` how
    many folds pass between copies of it.
    """

    takes = Circuit
    unbounded_precision = True
    style: Literal["lean", "paper"] = "lean"
    rows: Literal["auto", "chain", "grid", "free", "diagram"] = "auto"
    columns: int | None = None
    refresh: int | None = None

    def __post_init__(self) -> None:
        if self.refresh == 0:
            raise RelucError('option "refresh" of pass "table" is at least 1')
        tuned = self.columns is not None or self.refresh is not None
        if self.style == "paper" and (tuned or self.rows != "auto"):
            raise RelucError("table(style=paper) has no variants, so it takes no other option")
        if self.rows == "diagram" and tuned:
            raise RelucError("table(rows=diagram) chooses its own columns and refreshes")

    def run(self, design: Circuit, settings: Settings) -> Network:
        from reluc.constructions.table_network import Variant, paper_network, table_network

        if self.style == "paper":
            return paper_network(design, settings)
        return table_network(design, settings, Variant(self.rows, self.columns, self.refresh))
