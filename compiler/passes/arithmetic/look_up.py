"""Table cells, built straight from their entries. Equal tables, such as a cipher's S-boxes, share one search."""

from dataclasses import replace
from typing import TYPE_CHECKING, Final

from reluc.ir.affine import Affine
from reluc.ir.cells import cell_gates
from reluc.ir.circuit import Cell
from reluc.ir.draft import DraftEditor
from reluc.ir.logic import Word
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.settings import Settings
from reluc.ir.word_rules import MEANING
from reluc.lowering.region_sink import RegionSink

if TYPE_CHECKING:
    from reluc.constructions.tally import Tally

_MOST_INDEX_BITS: Final = 16
# Neurons that optimised gates take for each multiplexer of a table's decision diagram, at the least. A structured
# table is better left to them, and to the pass `tables`, which may find a wider region around it.
_NEURONS_A_MULTIPLEXER: Final = 0.25


class Tables:
    def __init__(self, settings: Settings) -> None:
        self._settings = replace(settings, precision=(settings.largest_total - 1).bit_length())
        self._known: dict[tuple[int, bytes], Tally | None] = {}

    def construction(self, cell: Cell) -> Tally | None:
        """The cheapest, if it is well below the gates."""
        from reluc.constructions.diagram_table import MAX_ENTRIES
        from reluc.constructions.table_network import cheaper_tables
        from reluc.constructions.tally import cheapest

        assert cell.table is not None
        if cell.word_widths[0] > _MOST_INDEX_BITS or cell.table.size > MAX_ENTRIES:
            return None
        if (key := (cell.width, cell.table.tobytes())) not in self._known:
            builder, settings = NodeBuilder(), self._settings
            cell_gates(builder, cell, builder.input_bus("", cell.word_widths[0]))
            neurons = _NEURONS_A_MULTIPLEXER * (len(builder.ops) - 1 - cell.word_widths[0])
            to_beat = settings.prices.total(neurons, 6 * neurons, 12 * neurons)
            tally = cheapest(cheaper_tables(cell.table, settings, to_beat), settings) if neurons > cell.width else None
            self._known[key] = tally if tally and tally.price(settings) < to_beat else None
        return self._known[key]

    def write(self, editor: DraftEditor, cell: Cell, index: Word, bits: list[int]) -> None:
        tally = self.construction(cell)
        assert tally
        sink = RegionSink(editor, sorted({literal >> 1 for literal in index} - {0}))
        for bit, form in zip(bits, tally.construction(sink, list(map(editor.literal, index))), strict=True):
            editor.claim(bit, Affine(form.terms, form.bias, 0, 1), MEANING)
