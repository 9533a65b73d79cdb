"""Two networks as one, in series or side by side, with the ranges of both."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from reluc.api.composed_ports import Wiring, wiring
from reluc.backends.floats import stats_of
from reluc.ir.affine import Affine, constant, total, variable
from reluc.ir.arrays import Array
from reluc.ir.measures import measure, row_operand_bits, signed_totals
from reluc.ir.network import Meaning, Network, in_layers
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.ranges import outputs_are_in_range, with_ranges
from reluc.ir.rows import Rows, exact_array


def composed(first: Network, second: Network, connect: Mapping[str, str], share: Collection[str]) -> Network:
    """A link between the two costs no neuron, unless the whole would then be exact in fewer float types than both."""
    wires = wiring(first.interface, second.interface, connect, share)
    whole, meaning = _joined(first, second, wires, ()), _meaning(first, second, wires)
    # The second network's ranges hold only if it is fed what its ports allow.
    fits = not wires.links or outputs_are_in_range(first)
    if fits and second.meaning.float_type and second.meaning.scores:  # its weights must stay floats
        whole = _joined(first, second, wires, set(wires.links.values()))
    if whole.upper is None or not fits:
        whole = replace(whole, upper=None, meaning=meaning)
        return whole if meaning.real_data else with_ranges(whole)
    common = set(stats_of(first).exact_in) & set(stats_of(second).exact_in)
    if wires.links and not common <= set(measure(whole).exact_in):
        whole = _joined(first, second, wires, _costly_links(first, second, wires, common))
    return replace(whole, meaning=meaning)


def _costly_links(first: Network, second: Network, wires: Wiring, types: set[str]) -> set[int]:
    """The outputs of the first network that are read by rows which have outgrown one of these types."""
    # Between layered networks the links make a whole layer. Totals do not tell which rows of fractions are too wide.
    if (first.is_layered and second.is_layered) or not (first.rows.is_int64 and second.rows.is_int64):
        return set(wires.links.values())
    whole = _joined(first, second, wires, (), in_order=True)
    bits = min(FLOAT_TYPES[name].significand_bits for name in types - {"tf32"})
    too_wide = np.maximum(*signed_totals(whole)) > 1 << bits
    if "tf32" in types:
        too_wide |= row_operand_bits(whole) > FLOAT_TYPES["tf32"].significand_bits
    rows = [*range(second.neurons), *(second.neurons + at if owner else -1 for owner, at in wires.outputs)]
    faulty = [row for row, wide in zip(rows, too_wide[first.neurons :].tolist(), strict=True) if wide and row >= 0]
    return {wires.links[value] for row in faulty for value in second.rows.terms(row) if value in wires.links}


def _joined(first: Network, second: Network, wires: Wiring, held: Collection[int], in_order: bool = False) -> Network:
    """The neurons of the first, one for each of its outputs in `held`, then those of the second.

    `in_order` leaves them so, with no regard to layers.
    """
    inputs = len(wires.inputs)
    place = {origin: at for at, origin in enumerate(wires.inputs)}
    renumber = np.array(
        [*(place[0, at] for at in range(first.input_count)), *range(inputs, inputs + first.neurons)], int
    )
    ours = first.rows.picked(np.arange(len(first.rows)), renumber)
    results = [_form(ours, row) for row in range(first.neurons, len(ours))]
    layered = first.is_layered and second.is_layered
    holders, upper = [], []
    for output in sorted(held):
        low, high = first.interface.output_ranges[output]
        if layered or second.meaning.scores or list(results[output].terms.values()) not in ([], [1], [-1]):
            holders.append(results[output] - low)
            upper.append(high - low)
            results[output] = variable(inputs + first.neurons + len(holders) - 1) + low
    values = [
        results[wires.links[at]]
        if at in wires.links
        else variable(place[(0, wires.shared[at]) if at in wires.shared else (1, at)])
        for at in range(second.input_count)
    ]
    values += (variable(inputs + first.neurons + len(holders) + neuron) for neuron in range(second.neurons))

    def substituted(rows: Rows) -> list[Affine]:
        return [
            total([constant(bias), *(values[value] * weight for value, weight in rows.terms(row).items())])
            for row, bias in enumerate(rows.biases.tolist())
        ]

    theirs = substituted(second.rows)
    readouts = [theirs[second.neurons + at] if owner else results[at] for owner, at in wires.outputs]
    rows = Rows.stacked([ours.picked(np.arange(first.neurons)), Rows.of(holders + theirs[: second.neurons] + readouts)])
    bounds = None
    if first.upper is not None and second.upper is not None:
        bounds = exact_array(first.upper.tolist() + upper + second.upper.tolist())
    if in_order:
        return Network(wires.interface, rows, np.array([0, len(rows) - len(readouts)]), bounds)
    levels = None
    if layered:
        depth = len(first.layers) - 1 + bool(holders) if wires.links else 0
        levels = np.concatenate([_levels(first), np.full(len(holders), depth), depth + _levels(second)])
    taken = set(first.net_names)
    nets = [net for net, name in enumerate(second.net_names) if name not in taken]
    net_rows = [
        first.net_rows.picked(np.arange(len(first.net_rows)), renumber),
        Rows.of(substituted(second.net_rows.picked(np.array(nets, np.int64)))),
    ]
    names = [*first.net_names, *(second.net_names[net] for net in nets)]
    return in_layers(wires.interface, rows, bounds, names, Rows.stacked(net_rows), levels=levels)


def _form(rows: Rows, row: int) -> Affine:
    return Affine(rows.terms(row), rows.biases.item(row), 0, 0)


def _levels(network: Network) -> Array:
    return np.repeat(np.arange(1, len(network.layers)), np.diff(network.layers))


def _meaning(first: Network, second: Network, wires: Wiring) -> Meaning:
    both = first.meaning, second.meaning
    budgets = [meaning.precision_budget for meaning in both]
    parts = [{network.meaning.float_type, *stats_of(network).exact_in} for network in (first, second)]
    trained_in = [meaning.float_type for meaning in both if meaning.scores]
    return Meaning(
        real_data=any(both[owner].real_data for owner in {0, *(owner for owner, _ in wires.inputs)}),
        scores=any(both[owner].scores for owner, _ in wires.outputs),
        precision_budget=max(filter(None, budgets), default=None),
        float_type=next((name for name in trained_in if name and name in parts[0] & parts[1]), None),
        signs_known=all(meaning.signs_known for meaning in both),
        outputs_checked=all(meaning.outputs_checked for meaning in both),
        dense=all(meaning.dense for meaning in both),
    )
