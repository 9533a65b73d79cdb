"""Regions of a draft that have few inputs, rebuilt as tables where that is cheaper."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from reluc.constructions.diagram_table import MAX_ENTRIES
from reluc.constructions.table_network import cheaper_tables
from reluc.constructions.tally import Tally, cheapest
from reluc.ir.affine import variable
from reluc.ir.arrays import Array
from reluc.ir.draft import WINDOW, Draft, DraftEditor
from reluc.ir.graph import FORM, NEURON
from reluc.ir.measures import measure
from reluc.ir.prices import SMALL_WEIGHT_BITS
from reluc.ir.settings import Settings
from reluc.ir.simulate import tabulate
from reluc.lowering.flatten import flatten
from reluc.lowering.gates import lower_gates
from reluc.lowering.region_sink import RegionSink
from reluc.passes.tables.cuts import distinct, narrow_cuts
from reluc.passes.tables.regions import Region, Regions

_CHEAP = (2, 0, 5)  # neurons up to which an output stays out of the table, in the order tried
_EFFORT_FOR_ALL = 1500  # searches for a small table that saving the whole network would be worth
_LEAST_AT_STAKE = 100  # neurons; a smaller network counts as this, or it would pay for any table to save one
_WORD = 18  # bits, about what fits float32
_WHOLE_EXTRA = 4  # a whole circuit may have this many inputs more than a region inside one
_PAIRED = 48  # how many of the best cuts are tried in pairs
_NEAR_MISS = 1.25  # a table this much dearer than its region earns the region's other outputs a try
# The neurons that a table of structured logic is expected to take.
_NEURONS_A_LEAF = 0.75
_NEURONS_AN_OUTPUT = 1.25
_LEFT_OF_LOGIC = 0.25
# In a small network searches are quick, so a region is tried even if it is expected to lose so many neurons.
_LONG_SHOT = 10
_SMALL_NETWORK = 500  # neurons
# What takes as long as one search for a small table. Evaluating a row of the region counts as eight entries.
_OUTPUTS_A_SEARCH = 16
_ENTRIES_A_SEARCH = 1 << 16


def rebuild_regions(draft: Draft, settings: Settings, widest: int, patience: int, gain: int) -> Draft:
    """A region has at most `widest` inputs, and its table must be `gain` times cheaper.

    Effort is counted in searches for a small table. A saving of 1/_EFFORT_FOR_ALL of the network's neurons cancels one
    search, and the pass stops once more than `patience` searches are left uncancelled.
    """
    settings = replace(settings, precision=(settings.largest_total - 1).bit_length())
    regions = Regions(lower_gates(draft, settings), draft.variables)
    editor, planner = DraftEditor(draft), _Planner(regions, settings, gain)
    changed = False
    widened: set[bytes] = set()
    waiting = list(_candidates(regions, widest, gain)[::-1])
    while waiting and planner.debt <= patience:
        cut = waiting.pop()
        if not regions.survey(cut[None], 0)[0, 1]:  # an earlier table has taken its logic
            continue
        promises = {cheap: _promise(regions, cut[None], cheap, gain)[0] for cheap in _CHEAP}
        choices = {regions.region(cut, cheap): promise for cheap, promise in promises.items() if promise > 0}
        if not choices:
            continue
        first = next(iter(choices))
        wider = regions.widened(first)
        extra = _promise(regions, wider, _CHEAP[0], gain) - max(promises.values())
        if len(parts := regions.parts(first)) > 1:
            waiting += parts
        elif len(first.leaves) < widest and extra.max(initial=0) > 1 and cut.tobytes() not in widened:
            widened.add(cut.tobytes())
            waiting += [cut, wider[extra.argmax()]]
        elif plan := planner.best(choices):
            write_plan(editor, regions, plan)
            regions.mark_rebuilt(plan.region)
            changed = True
    if not changed:
        return draft
    # Only flattening shows what the linear variables round a region really cost.
    return min(draft, editor.finish(), key=lambda choice: standing(choice, settings))


def standing(draft: Draft, settings: Settings) -> tuple[int, float]:
    stats = measure(flatten(draft, settings))
    price = settings.prices.total(stats.neurons, stats.wires, stats.p_size, stats.depth)
    return max(stats.precision or 0, settings.precision or 0), price


def _promise(regions: Regions, cuts: Array, cheap: int, gain: int) -> Array:
    """The neurons that a table is expected to save. It takes no more than a random one, and less for small logic."""
    _, outputs, freed = regions.survey(cuts, cheap).T
    leaves = (cuts >= 0).sum(axis=1)
    columns = np.clip(np.log2(_WORD / np.maximum(outputs, 1)).astype(int), 0, np.maximum(leaves // 2 - 2, 0))
    rows = np.ceil(outputs / _WORD) * 2.0 ** (leaves - columns)
    if_random = 2 * np.sqrt(rows) - leaves + 2 * columns + (outputs << columns) + outputs - 4
    if_random = np.minimum(if_random, 2.0**leaves - leaves - 1)  # all products of leaves
    if_structured = _NEURONS_A_LEAF * leaves + _NEURONS_AN_OUTPUT * (outputs - 1) + _LEFT_OF_LOGIC * freed
    optimism = _LONG_SHOT * max(0, 1 - regions.neurons / _SMALL_NETWORK)
    expected = np.minimum(if_random, if_structured) - optimism
    return np.where((outputs > 0) & (freed > np.maximum(2, gain * expected)), freed - expected, 0)


def _candidates(regions: Regions, widest: int, gain: int) -> Array:
    """Cuts, the most promising first."""

    def ranked(cuts: Array) -> Array:
        promise = np.maximum(_promise(regions, cuts, 0, gain), _promise(regions, cuts, 2, gain))
        order = np.argsort(-promise, kind="stable")
        return cuts[order[promise[order] > 0]]

    cuts = ranked(narrow_cuts(regions.graph, regions.marks["is_bit"], widest))
    best = [set(cut[cut >= 0].tolist()) for cut in cuts[:_PAIRED]]
    joined = [a | b for a, b in combinations(best, 2) if len(a | b) <= max(len(a), len(b)) + 2]
    joined = [leaves for leaves in joined if len(leaves) <= widest]
    if 0 < len(regions.inputs) <= widest + _WHOLE_EXTRA and regions.marks["is_bit"][regions.inputs].all():
        joined.append(set(regions.inputs.tolist()))
    width = widest + _WHOLE_EXTRA
    rows = np.array([[*leaves, *[-1] * (width - len(leaves))] for leaves in joined], np.int64).reshape(-1, width)
    return ranked(distinct(np.vstack([np.pad(cuts, [(0, 0), (_WHOLE_EXTRA, 0)], constant_values=-1), rows])))


@dataclass(frozen=True, eq=False)
class Plan:
    region: Region
    tally: Tally
    saving: float


class _Planner:
    """`debt` is the effort that no saving has cancelled yet."""

    def __init__(self, regions: Regions, settings: Settings, gain: int) -> None:
        self._regions, self._settings, self._gain = regions, settings, gain
        self._neurons_per_effort = max(regions.neurons, _LEAST_AT_STAKE) / _EFFORT_FOR_ALL
        self.debt = 0.0
        self._tried: set[bytes] = set()
        self._known: dict[tuple[int, bytes], tuple[float, Tally | None]] = {}  # the price to beat, and what did

    def best(self, choices: Mapping[Region, float]) -> Plan | None:
        """Of some regions on the same leaves, each with its promise."""
        plans = []
        for region, promise in choices.items():
            entries, key = len(region.outputs) << len(region.leaves), np.sort(region.replaced).tobytes()
            effort = len(region.outputs) / _OUTPUTS_A_SEARCH + (entries + (8 << len(region.leaves))) / _ENTRIES_A_SEARCH
            if key in self._tried or entries > MAX_ENTRIES or promise < effort * self._neurons_per_effort:
                continue
            self._tried.add(key)
            price = region_price(self._regions, region, self._settings)
            table = tabulate(self._regions.graph, region.leaves, region.cone, region.outputs)
            table ^= self._regions.negated[region.outputs, None]
            tally = self._cheapest(table, _NEAR_MISS * price / self._gain, 0.5 + effort)
            if tally and self._gain * tally.price(self._settings) < price:
                plans.append(Plan(region, tally, price - tally.price(self._settings)))
            elif not tally:
                break
        best = max(plans, key=lambda plan: plan.saving, default=None)
        if best:
            saved = (self._regions.graph.nodes["kind"][best.region.replaced] == NEURON).sum() - best.tally.neurons
            self.debt = max(self.debt - max(saved, 0) / self._neurons_per_effort, 0)
        return best

    def _cheapest(self, table: Array, to_beat: float, effort: float) -> Tally | None:
        key = len(table), table.tobytes()
        searched, tally = self._known.get(key, (0, None))
        if not tally and searched < to_beat:
            self.debt += effort
            tally = cheapest(cheaper_tables(table, self._settings, to_beat), self._settings)
            self._known[key] = to_beat, tally
        return tally if tally and tally.price(self._settings) < to_beat else None


def region_price(regions: Regions, region: Region, settings: Settings) -> float:
    graph = regions.graph
    nodes, weights = graph.nodes[region.replaced], graph.weights[graph.terms(region.replaced)]
    # A linear variable takes the place of one wire in its reader.
    wires = len(weights) + int(np.count_nonzero(nodes["bias"]) - np.count_nonzero(nodes["kind"] == FORM))
    p_size = SMALL_WEIGHT_BITS * wires + np.log2(np.maximum(np.abs(weights), 1)).sum()
    neurons = int(np.count_nonzero(nodes["kind"] == NEURON))
    return settings.prices.total(neurons, wires, p_size, regions.depth(region))


def write_plan(editor: DraftEditor, regions: Regions, plan: Plan) -> None:
    leaves = plan.region.leaves.tolist()
    forms = plan.tally.construction(RegionSink(editor, leaves), [variable(leaf) for leaf in leaves])
    # An output may read another. Claimed in this order, each meets the values that its table was made from.
    claims = zip(plan.region.outputs.tolist(), forms, strict=True)
    for output, form in sorted(claims, key=lambda claim: regions.graph.nodes["level"][claim[0]]):
        editor.claim(output, 1 - form if regions.negated[output] else form, WINDOW, leaves)
