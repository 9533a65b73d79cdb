"""A whole circuit as tables: which outputs share one, and which construction each gets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np

from reluc.constructions.diagram_table import diagram_tables
from reluc.constructions.lean_table import LeanTable, lean_tables
from reluc.constructions.paper_table import paper_table, paper_table_neurons
from reluc.constructions.tally import Size, Tally, cheapest
from reluc.constructions.truth import OutputTable, output_tables
from reluc.ir.affine import Affine
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError
from reluc.ir.network import Network
from reluc.ir.network_builder import NetworkBuilder
from reluc.ir.settings import Settings

MAX_WIRES = 10_000_000  # of one table

_SMALL_TABLE = 1 << 14  # entries; below this, several variants are measured and the estimate does not decide alone
_NEIGHBOURS = 8  # how many groups an output is tried with


@dataclass(frozen=True)
class Variant:
    """What the user has fixed."""

    rows: Literal["auto", "chain", "grid", "free", "diagram"] = "auto"
    columns: int | None = None
    refresh: int | None = None


@dataclass
class Group:
    support: frozenset[int]
    outputs: list[int]


def table_network(circuit: Circuit, settings: Settings, variant: Variant) -> Network:
    tables = output_tables(circuit, partial(_size_for, settings))

    def planned(groups: Sequence[Group]) -> list[tuple[Group, Tally]]:
        for group in groups:
            size = ranked_plans(len(group.support), len(group.outputs), settings, variant)[0][1]
            if size.wires > MAX_WIRES:
                raise LimitError(
                    f"a table of {len(group.support)} inputs would take about {size.neurons:,.0f} neurons and "
                    f"{size.wires:,.0f} wires, and the limit is {MAX_WIRES:,} wires; more precision makes it smaller"
                )
        return [(group, best_table(_joint(tables, group), settings, variant)) for group in groups]

    choices = [planned(_groups(tables, settings, variant))]
    # The estimates know nothing of structure, which outputs may share.
    whole = Group(frozenset().union(*(table.support for table in tables)), list(range(len(tables))))
    if len(choices[0]) > 1 and len(tables) << len(whole.support) <= _SMALL_TABLE << 6:
        choices.append(planned([whole]))
    return _assembled(circuit, min(choices, key=lambda parts: sum(tally.price(settings) for _, tally in parts)))


def paper_network(circuit: Circuit, settings: Settings) -> Network:
    tables = output_tables(circuit, lambda inputs: f"{_rounded(paper_table_neurons(inputs))} neurons")
    parts = []
    for output, table in enumerate(tables):
        tally = Tally(partial(paper_table, table.entries[None]), len(table.support))
        if not tally.fits(settings):
            raise _unmet(tally, settings)
        parts.append((Group(frozenset(table.support), [output]), tally))
    return _assembled(circuit, parts)


def best_table(table: Array, settings: Settings, variant: Variant) -> Tally:
    inputs = table.shape[1].bit_length() - 1
    plans = ranked_plans(inputs, len(table), settings, variant)
    tallies = []
    if variant.rows == "diagram" or variant == Variant():
        to_beat = np.inf if variant.rows == "diagram" else 1.5 * plans[0][1].price(settings)
        tallies += [tally for tally in diagram_tables(table, settings, to_beat) if tally.fits(settings)]
    if variant.rows != "diagram":
        wanted = len(tallies) + (3 if table.size <= _SMALL_TABLE else 1)
        for plan, _ in plans:
            if (tally := Tally(partial(plan.build, table), inputs)).fits(settings):
                tallies.append(tally)
            if len(tallies) == wanted:
                break
    if best := cheapest(tallies, settings):
        return best
    if variant.rows == "diagram":
        raise LimitError("no diagram holds this table within the limits; rows=auto finds a construction that does")
    raise _unmet(tally, settings)


def cheaper_tables(table: Array, settings: Settings, to_beat: float) -> Iterator[Tally]:
    """Constructions that may cost less than `to_beat`. Their rows may exceed the fan-in, at a price."""
    inputs = table.shape[1].bit_length() - 1
    if settings.max_fan_in:  # otherwise a diagram is the smaller
        plan, size = ranked_plans(inputs, len(table), settings, Variant())[0]
        if size.price(settings) < to_beat and (tally := Tally(partial(plan.build, table), inputs)).is_precise(settings):
            to_beat = min(to_beat, tally.price(settings))
            yield tally
    yield from diagram_tables(table, settings, to_beat)


@cache
def ranked_plans(inputs: int, outputs: int, settings: Settings, variant: Variant) -> list[tuple[LeanTable, Size]]:
    """The lean variants that may keep the precision, the cheapest first; and last, the one that needs least."""
    rows = None if variant.rows in ("auto", "diagram") else variant.rows
    # A chain needs an input for its index, so constants take a grid.
    options = (
        inputs,
        outputs,
        settings,
        rows if inputs or rows != "chain" else "grid",
        variant.columns,
        variant.refresh,
    )
    plans = [(plan, plan.size(inputs, outputs)) for plan in lean_tables(*options)]
    if not plans:
        raise LimitError(f"a chain needs an input for its rows, so columns must be below {inputs}")
    plans.sort(key=lambda pair: pair[1].price(settings))
    modest = min(plans, key=lambda pair: pair[1].precision)
    narrow = (pair for pair in plans if pair[0].per_word << pair[0].columns <= (settings.operand_bits or np.inf))
    return [*(pair for pair in narrow if pair[1].precision <= (settings.precision or np.inf)), modest]


def _unmet(tally: Tally, settings: Settings) -> LimitError:
    if tally.fits(replace(settings, precision=None, operand_bits=None)) and settings.operand_bits:
        return LimitError(
            f"this table construction has values of over {settings.operand_bits} bits, which GPUs round by default in "
            f"a layered network (TF32); --precision {max(tally.precision, 24)} accepts them"
        )
    return LimitError(
        f"this table construction needs a precision of {tally.precision:,} bits and a fan-in of {tally.fan_in}, "
        f"where the limits are {settings.precision or 'none'} and {settings.max_fan_in or 'none'}"
    )


def _size_for(settings: Settings, inputs: int) -> str:
    if inputs > 100:
        return f"more than 2^{inputs // 3} neurons"
    size = ranked_plans(inputs, 1, settings, Variant())[0][1]
    return f"about {_rounded(size.neurons)} neurons and {_rounded(size.wires)} wires"


def _rounded(number: float) -> str:
    return f"{int(number):,}" if number < 10**12 else f"2^{int(number).bit_length() - 1}"


def _groups(tables: Sequence[OutputTable], settings: Settings, variant: Variant) -> list[Group]:
    """Outputs share a table where that is cheaper for random entries."""

    def price(support: frozenset[int], outputs: int) -> float:
        return ranked_plans(len(support), outputs, settings, variant)[0][1].price(settings)

    sharing: dict[tuple[int, ...], list[int]] = {}
    for output, table in enumerate(tables):
        sharing.setdefault(table.support, []).append(output)
    groups: list[Group] = []
    readers: dict[int, list[int]] = {}  # the groups that read each input
    for inputs, outputs in sorted(sharing.items(), key=lambda item: -len(item[0])):
        support = frozenset(inputs)
        savings = {}
        for index in sorted({index for position in inputs for index in readers.get(position, [])[-_NEIGHBOURS:]}):
            other = groups[index]
            if len(inputs) > 1 and len(support | other.support) <= len(other.support) + 1:
                apart = price(support, len(outputs)) + price(other.support, len(other.outputs))
                savings[index] = apart - price(support | other.support, len(outputs) + len(other.outputs))
        home = max(savings, key=savings.__getitem__, default=None)
        if home is None or savings[home] <= 0:
            home = len(groups)
            groups.append(Group(frozenset(), []))
        for position in support - groups[home].support:
            readers.setdefault(position, []).append(home)
        groups[home] = Group(groups[home].support | support, sorted(groups[home].outputs + outputs))
    return groups


def _joint(tables: Sequence[OutputTable], group: Group) -> Array:
    return np.array([tables[output].over(sorted(group.support)) for output in group.outputs])


def _assembled(circuit: Circuit, parts: Sequence[tuple[Group, Tally]]) -> Network:
    builder = NetworkBuilder()
    bits = [builder.input(label) for label in circuit.interface.inputs]
    forms: dict[int, Affine] = {}
    for group, tally in parts:
        results = tally.construction(builder, [bits[position] for position in sorted(group.support)])
        forms.update(zip(group.outputs, results, strict=True))
    for output, label in enumerate(circuit.interface.outputs):
        builder.output(label, forms[output])
    return builder.finish(circuit.interface)
