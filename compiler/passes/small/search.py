"""Regions of a draft that have very few inputs, rebuilt with the fewest neurons that a search finds."""

from dataclasses import replace

import numpy as np

from reluc.constructions.chain import Chain, canonical, inputs_of
from reluc.constructions.chain_search import rank_of, small_networks
from reluc.constructions.four_inputs import INPUTS
from reluc.constructions.tally import Tally, cheapest
from reluc.ir.arrays import Array
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.graph import NEURON
from reluc.ir.settings import Settings
from reluc.ir.simulate import tabulate
from reluc.lowering.gates import lower_gates
from reluc.passes.tables.cuts import distinct, narrow_cuts
from reluc.passes.tables.regions import Region, Regions
from reluc.passes.tables.search import Plan, region_price, standing, write_plan

_EVERY_OUTPUT = -1  # as `cheap`: an output with no neuron of its own may still keep those of another alive
_SEARCHES_FOR_ALL = 200  # what saving the whole network would be worth
_LOOKS_A_SEARCH = 16  # regions that can be tabulated and looked up in the time of one search
_FEW_VARIABLES = 2000  # in so small a graph the inputs below each output are a cut too


def rebuild_small_regions(draft: Draft, settings: Settings, widest: int, effort: int, patience: int) -> Draft:
    """Regions of four inputs come first, since their searches are quicker and succeed more often."""
    settings = replace(settings, precision=(settings.largest_total - 1).bit_length())
    for widths in (range(1, min(widest, INPUTS) + 1), range(INPUTS + 1, widest + 1)):
        if widths:
            draft = _rebuilt(draft, settings, widths, effort, patience)
    return draft


def _rebuilt(draft: Draft, settings: Settings, widths: range, effort: int, patience: int) -> Draft:
    """A saving of 1/_SEARCHES_FOR_ALL of the network's neurons cancels one search, and the pass stops once more than
    `patience` searches are left uncancelled."""
    regions = Regions(lower_gates(draft, settings), draft.variables)
    editor, planner = DraftEditor(draft), _Planner(regions, settings, effort)
    changed = False
    waiting = list(_candidates(regions, widths[-1])[::-1])
    while waiting and planner.debt <= patience:
        cut = waiting.pop()
        if _promise(regions, cut[None])[0] <= 0:  # an earlier network may have taken its logic
            continue
        region = regions.region(cut, _EVERY_OUTPUT)
        if len(region.leaves) > INPUTS and len(parts := regions.parts(region)) > 1:
            waiting += parts
        elif len(region.leaves) in widths and (plan := planner.plan(region)):
            write_plan(editor, regions, plan)
            regions.mark_rebuilt(region)
            changed = True
    # Only flattening shows what the linear variables round a region really cost.
    return min(draft, editor.finish(), key=lambda choice: standing(choice, settings)) if changed else draft


def _promise(regions: Regions, cuts: Array) -> Array:
    """The neurons that a region has beyond one for each output that has any. Rarely can it lose more."""
    costly = regions.survey(cuts, 0)[:, 1]
    _, outputs, freed = regions.survey(cuts, _EVERY_OUTPUT).T
    is_whole = freed == regions.neurons  # then a look is cheap, and the outputs may well depend on one another
    return np.where(outputs > 0, np.where(is_whole, freed, freed - np.maximum(costly, 1)), 0)


def _candidates(regions: Regions, widest: int) -> Array:
    """Cuts, the most promising first."""
    graph, is_bit = regions.graph, regions.marks["is_bit"]
    supports = [set(regions.inputs.tolist())]
    if len(supports[0]) > widest and len(graph.order) <= _FEW_VARIABLES:
        below = {source: {source} for source in supports[0]}
        for variable in graph.order.tolist():
            reads = graph.read_by(variable)
            if reads and all(read in below for read in reads):
                joined = set().union(*map(below.__getitem__, reads))
                below |= {variable: joined} if len(joined) <= widest else {}
        supports += [leaves for variable, leaves in below.items() if graph.nodes["is_output"][variable]]
    rows = [[*cut, *[-1] * (widest - len(cut))] for cut in supports if len(cut) <= widest and is_bit[list(cut)].all()]
    cuts = distinct(np.vstack([np.array(rows, np.int64).reshape(-1, widest), narrow_cuts(graph, is_bit, widest)]))
    promise = _promise(regions, cuts)
    order = np.argsort(-promise, kind="stable")
    return cuts[order[promise[order] > 0]]


class _Planner:
    def __init__(self, regions: Regions, settings: Settings, effort: int) -> None:
        self._regions, self._settings, self._effort = regions, settings, effort
        self._known: dict[tuple[int, bytes], tuple[int, list[Chain]]] = {}  # the most neurons allowed, and the result
        self.debt = 0.0

    def plan(self, region: Region) -> Plan | None:
        regions, settings = self._regions, self._settings
        self.debt += 1 / _LOOKS_A_SEARCH
        table = tabulate(regions.graph, region.leaves, region.cone, region.outputs)
        table ^= regions.negated[region.outputs, None]
        freed = int(np.count_nonzero(regions.graph.nodes["kind"][region.replaced] == NEURON))
        tallies = [Tally(chain, chain.inputs) for chain in self._networks(table, freed - 1)]
        best = cheapest((tally for tally in tallies if tally.is_precise(settings)), settings)
        if not best or (saving := region_price(regions, region, settings) - best.price(settings)) <= 0:
            return None
        self.debt = max(
            self.debt - 1 / _LOOKS_A_SEARCH - (freed - best.neurons) / regions.neurons * _SEARCHES_FOR_ALL, 0
        )
        return Plan(region, best, saving)

    def _networks(self, table: Array, most: int) -> list[Chain]:
        """The copies of one S-box share a search, however their inputs and outputs are ordered and negated."""
        if rank_of(table) > most:
            return []
        inputs = inputs_of(table)
        plain = table.astype(np.int64), np.arange(1 << inputs), np.zeros(len(table), np.int64)
        table, points, negated = canonical(table) if inputs <= INPUTS else plain
        functions, outputs = np.unique(table, axis=0, return_inverse=True)
        key = inputs, functions.tobytes()
        allowed, chains = self._known.get(key, (-1, []))
        if not chains and allowed < most:
            self.debt += 1 << inputs - INPUTS if inputs > INPUTS else len(functions) > 1
            self._known[key] = _, chains = most, small_networks(functions, most, self._effort)
        return [replace(chain, readouts=chain.readouts[outputs]).moved(points, negated) for chain in chains]
