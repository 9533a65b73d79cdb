"""The file's account of a network's ports and of what its numbers mean."""

import hashlib
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import orjson

from reluc.backends.network_file.fields import field, list_field
from reluc.backends.network_file.numbers import parsed, spelt_number
from reluc.ir.errors import RelucError
from reluc.ir.interface import MAX_COLUMN_WIDTH, Buses, Column, Interface, buses_of, signed_names
from reluc.ir.network import Domain, Front, Meaning, Network
from reluc.ir.number_types import FLOAT_TYPES

_TOP = "the file"


def port_entries(interface: Interface, meaning: Meaning) -> tuple[dict[str, Any], dict[str, Any]]:
    """The graph's input and its output."""

    def entry(name: str, side: str) -> dict[str, Any]:
        found = {"name": name, "labels": getattr(interface, f"{side}s")}
        if columns := getattr(interface, f"{side}_columns"):
            return found | {"columns": [column._asdict() for column in columns]}
        if buses := getattr(interface, f"declared_{side}_buses"):
            found["buses"] = dict(buses)
        signed = [port for port in getattr(interface, f"{side}_ports") if interface.is_signed(port, side)]
        return found | ({"signed": sorted(signed)} if signed or meaning.signs_known else {})

    return entry("x", "input"), entry("y", "output")


def meaning_entries(network: Network) -> dict[str, Any]:
    """The keys "domain", "meaning" and "resets", with only what differs from the defaults. The ports tell of signs."""
    meaning = network.meaning
    usual = asdict(Meaning(meaning.real_data, scores=meaning.real_data, signs_known=meaning.signs_known))
    entries = {
        "domain": network.domain,
        "meaning": {key: value for key, value in asdict(meaning).items() if value != usual[key]},
        "resets": [None if reset is None else spelt_number(reset) for reset in network.interface.resets],
    }
    return {key: value for key, value in entries.items() if value}


def ports_digest(interface: Interface, meaning: Meaning) -> str:
    """A hash of all that decides how a network's inputs and outputs are read."""
    entries = [{**entry, "name": None} for entry in port_entries(interface, meaning)]
    facts = [entries, interface.resets, meaning.real_data, meaning.scores, meaning.front]
    return hashlib.sha256(orjson.dumps(facts, option=orjson.OPT_SORT_KEYS)).hexdigest()


def ports_are_intact(document: dict[str, Any], interface: Interface, meaning: Meaning) -> bool:
    if "ports_digest" in document:
        return bool(document["ports_digest"] == ports_digest(interface, meaning))
    # The first release wrote no such digest. Its buses were unsigned runs of their own labels, in order.
    sides = (interface.inputs, interface.declared_input_buses), (interface.outputs, interface.declared_output_buses)
    return not interface.signed_ports and all(
        all(first + 1 == second for first, second in pairwise(bus)) and all(name in labels[at] for at in bus)
        for labels, buses in sides
        for name, bus in buses.items()
    )


def read_interface(name: str, source: Any, result: Any, document: Any) -> Interface:
    inputs, input_buses, signed_inputs, input_columns = _side(source, "the input")
    outputs, output_buses, signed_outputs, output_columns = _side(result, "the output")
    if inputs and outputs and bool(input_columns) != bool(output_columns):
        raise RelucError('either both the input and the output have "columns", or neither has')
    listed = field(document, "resets", list, _TOP, [])
    if len(listed) > min(len(inputs), len(outputs)):
        raise RelucError('"resets" lists more flip-flops than there are inputs or outputs')
    resets = tuple(None if reset is None else parsed([reset], '"resets"').item() for reset in listed)
    interface = Interface(name, inputs, outputs, input_buses, output_buses, resets)
    signed = signed_names(
        {port: port in signed_inputs for port in interface.input_ports},
        {port: port in signed_outputs for port in interface.output_ports},
    )
    interface = replace(interface, signed_ports=signed, input_columns=input_columns, output_columns=output_columns)
    for reset, (low, high) in zip(resets, interface.input_ranges[len(inputs) - len(resets) :], strict=True):
        if reset is not None and not (type(reset) is int and low <= reset <= high):
            raise RelucError(f'"resets" holds {reset} where it must hold null or an integer in {low}..{high}')
    return interface


def _side(port: Any, where: str) -> tuple[tuple[str, ...], Buses, set[str], tuple[Column, ...]]:
    """Its labels, buses, signed ports and columns."""
    labels = tuple(list_field(port, "labels", str, where))
    if "columns" in port:
        columns = tuple(_column(entry, where) for entry in list_field(port, "columns", dict, where, len(labels)))
        buses = buses_of(columns)
        for name, bus in buses.items():
            place = 0
            for column in (columns[at] for at in bus):
                if column.place != place or (column.signed and column is not columns[bus[-1]]):
                    raise RelucError(f'the columns of "{name:.40}" must adjoin from place 0, with any sign in the last')
                place += column.width
        return labels, buses, {column.port for column in columns if column.signed}, columns
    listed = field(port, "buses", dict, where, {})
    buses = {name: tuple(list_field(listed, name, int, f"the buses of {where}")) for name in listed}
    taken: set[int] = set()
    for name, positions in buses.items():
        for position in positions:
            if not 0 <= position < len(labels):
                raise RelucError(f'bus "{name:.40}" of {where} has a position outside its {len(labels):,} labels')
            if position in taken:
                raise RelucError(f'position {position} comes twice in the buses of {where}, last in "{name:.40}"')
            taken.add(position)
    return labels, buses, set(list_field(port, "signed", str, where) if "signed" in port else ()), ()


def _column(entry: dict[str, Any], side: str) -> Column:
    where = f"a column of {side}"
    column = Column(*(field(entry, key, kind, where) for key, kind in Column.__annotations__.items()))
    if not 1 <= column.width <= MAX_COLUMN_WIDTH:
        raise RelucError(f'"width" of {where} must lie in 1..{MAX_COLUMN_WIDTH}')
    return column


def read_meaning(document: dict[str, Any], notes: dict[str, Any], interface: Interface, source: Any) -> Meaning:
    """The first release kept two of these facts among the notes, from which they are taken out."""
    usual = Domain.INTEGERS if interface.has_integer_ports else Domain.BITS
    domain = field(document, "domain", str, _TOP, usual)
    if domain not in (usual, Domain.REAL):
        raise RelucError(f'"domain" must be "{usual}" or "real" for these ports')
    entry, where = field(document, "meaning", dict, _TOP, {}), '"meaning"'
    noted = {"precision_budget": notes.pop("precision_budget", None)}
    noted["front"] = Front.SNAPPED.value if notes.pop("snapped", None) else None
    entry = noted | entry
    front = field(entry, "front", str, where, Front.PLAIN)
    if front not in Front:
        raise RelucError(f'"front" of {where} must be one of {", ".join(Front)}')
    budget = field(entry, "precision_budget", int, where, None)
    if budget is not None and budget < 1:
        raise RelucError(f'"precision_budget" of {where} must be 1 or more')
    float_type = field(entry, "float_type", str, where, None)
    if float_type not in (None, *FLOAT_TYPES):
        raise RelucError(f'"float_type" of {where} must be one of {", ".join(FLOAT_TYPES)}')
    real_data, signs_known = domain == Domain.REAL, "signed" in source or interface.has_integer_ports
    scores = field(entry, "scores", bool, where, real_data)
    outputs_checked = field(entry, "outputs_checked", bool, where, True)
    dense = field(entry, "dense", bool, where, False)
    return Meaning(real_data, scores, Front(front), budget, float_type, signs_known, outputs_checked, dense)
