"""What a float model says about itself, so that it reads back with its ports, meaning and ranges."""

from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from reluc.backends.floats import stats_of
from reluc.backends.network_file.fields import field
from reluc.backends.network_file.numbers import digest, parsed, spelt
from reluc.backends.network_file.ports import meaning_entries, port_entries, read_interface, read_meaning
from reluc.ir.arrays import Array
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.ranges import with_ranges

_WHERE = "the description"


def description(network: Network, dtype: str) -> dict[str, Any]:
    """Plain JSON values. The keys that the network file has too mean the same here."""
    stats, interface = stats_of(network), network.interface
    source, result = port_entries(interface, network.meaning)
    facts = {
        "name": interface.name,
        "inputs": source.pop("labels"),
        "outputs": result.pop("labels"),
        "layered": network.is_layered,
        "precision": stats.precision,
        "exact_in": stats.exact_in,
        "exact": dtype in stats.exact_in,
        "input": source,
        "output": result,
        **meaning_entries(network),
        "digest": _digest(network, network.upper),
    }
    if network.upper is not None:
        facts["ranges"] = spelt(network.upper)
    return dict(orjson.loads(orjson.dumps(facts, option=orjson.OPT_SERIALIZE_NUMPY)))


def with_description(network: Network, facts: dict[str, Any]) -> Network:
    """A network that was read from a float model, with the ports that `facts` state.

    If its weights are those described, it also gets the meaning and the ranges. If not, it keeps its own meaning.
    """
    source, result = (
        field(facts, side, dict, _WHERE, {}) | {"labels": field(facts, f"{side}s", list, _WHERE)}
        for side in ("input", "output")
    )
    interface = read_interface(field(facts, "name", str, _WHERE, "network"), source, result, facts)
    if (len(interface.inputs), len(interface.outputs)) != (network.input_count, len(network.interface.outputs)):
        raise RelucError("its description has other numbers of inputs and outputs than its weights")
    network = replace(network, interface=interface, upper=None)
    meaning = read_meaning(facts, {}, interface, source)
    ranges = field(facts, "ranges", list, _WHERE, None)
    upper = None if ranges is None else parsed(ranges, '"ranges"')
    if facts.get("digest") == _digest(network, upper):
        network = replace(network, meaning=meaning, upper=upper)
    elif "digest" not in facts and facts.get("exact") is True:  # from the first release
        network = replace(network, meaning=meaning)
    return network if network.meaning.real_data or network.upper is not None else with_ranges(network)


def _digest(network: Network, upper: Array | None) -> str:
    """Dense matrices lose the order of a row's terms, so they are sorted."""
    rows = network.rows
    order = np.argsort(np.repeat(np.arange(len(rows)), rows.lengths) << 32 | rows.sources, kind="stable")
    return digest(network.interface, replace(rows, sources=rows.sources[order], weights=rows.weights[order]), upper)
