"""Nets that must survive optimisation ride through the passes as further outputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reluc.grammar.fixing import without_cycle
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.network import Network
from reluc.ir.rows import Rows


def kept_bits(circuit: Circuit, names: Sequence[str]) -> tuple[str, ...]:
    """The nets that these names stand for: a bus for its bits, and a name without a cycle for every cycle."""
    if not names:
        return ()
    nets, kept = _literals(circuit), []
    for name in names:
        bits = [name] if name in nets else [net for net in nets if name in _spellings(net)]
        if not name or not bits:
            raise RelucError(f'there is no net "{name}" to keep{suggestion(name, nets)}')
        kept += bits
    return tuple(dict.fromkeys(kept))


def _spellings(net: str) -> list[str]:
    """For t@2[0], also t[0], t@2 and t."""
    names = [net, net.rpartition("[")[0]] if net.endswith("]") else [net]
    return [*names, *map(without_cycle, names)]


def _literals(circuit: Circuit) -> dict[str, int]:
    literals = dict(zip(circuit.net_names, circuit.net_literals.tolist(), strict=True))
    literals |= zip(circuit.interface.outputs, circuit.outputs.tolist(), strict=True)
    return literals | {label: 2 * (1 + position) for position, label in enumerate(circuit.interface.inputs)}


def with_kept_outputs(circuit: Circuit, names: Sequence[str]) -> Circuit:
    if not names:
        return circuit
    interface, literals = circuit.interface, _literals(circuit)
    kept = np.array([literals[name] for name in names], np.int32)
    return replace(
        circuit,
        interface=replace(interface, outputs=(*interface.outputs, *names)),
        outputs=np.concatenate([circuit.outputs, kept]),
        dont_cares=None if circuit.dont_cares is None else np.pad(circuit.dont_cares, (0, len(names))),
    )


def without_kept_outputs(network: Network, names: Sequence[str]) -> Network:
    """Move the last readouts into the net map."""
    if not names:
        return network
    interface = replace(network.interface, outputs=network.interface.outputs[: -len(names)])
    rows = np.arange(len(network.rows))
    others = [net for net, name in enumerate(network.net_names) if name not in names]
    certificate = network.certificate
    if certificate:
        circuit = certificate.circuit
        dont_cares = None if circuit.dont_cares is None else circuit.dont_cares[: -len(names)]
        circuit = replace(circuit, interface=interface, outputs=circuit.outputs[: -len(names)], dont_cares=dont_cares)
        certificate = replace(certificate, circuit=circuit)
    return replace(
        network,
        interface=interface,
        rows=network.rows.picked(rows[: -len(names)]),
        net_names=[*(network.net_names[net] for net in others), *names],
        net_rows=Rows.stacked(
            [network.net_rows.picked(np.array(others, np.int64)), network.rows.picked(rows[-len(names) :])]
        ),
        certificate=certificate,
    )
