"""Pairing the ports of a source with those of a network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError, RelucError
from reluc.ir.interface import Interface


def aligned(circuit: Circuit, ports: Interface) -> tuple[Circuit, Array, list[str]]:
    """The circuit with its ports in the network's order; where each input was before; and remarks on the pairing."""
    ours = circuit.interface
    if (len(ours.inputs), len(ours.outputs)) != (len(ports.inputs), len(ports.outputs)):
        raise RelucError(
            f"the source has {len(ours.inputs):,} inputs and {len(ours.outputs):,} outputs, "
            f"and the network {len(ports.inputs):,} and {len(ports.outputs):,}"
        )
    remarks: list[str] = []
    inputs = _pairing("inputs", ours.inputs, ports.inputs, remarks)
    outputs = _pairing("outputs", ours.outputs, ports.outputs, remarks)
    _require_same_resets(ours, ports, inputs)
    if (inputs != np.arange(len(inputs))).any():
        circuit = circuit.reordered(np.concatenate([[0], 1 + inputs, np.arange(1 + len(inputs), circuit.nodes)]))
    labels = tuple(ours.inputs[at] for at in inputs.tolist()), tuple(ours.outputs[at] for at in outputs.tolist())
    dont_cares = None if circuit.dont_cares is None else circuit.dont_cares[outputs]
    interface = Interface(ours.name, *labels)
    return (
        replace(circuit, interface=interface, outputs=circuit.outputs[outputs], dont_cares=dont_cares),
        inputs,
        remarks,
    )


def _pairing(kind: str, ours: Sequence[str], theirs: Sequence[str], remarks: list[str]) -> Array:
    """For each of the network's labels, the position of its partner."""
    order = np.arange(len(ours))
    if ours == theirs:
        return order
    if sorted(ours) == sorted(theirs):
        remarks.append(f"the {kind} come in different orders, and were paired by name")
        order[sorted(range(len(ours)), key=theirs.__getitem__)] = sorted(range(len(ours)), key=ours.__getitem__)
        return order
    known = set(theirs)
    for mine, other in zip(ours, theirs, strict=True):
        if mine != other and mine in known:
            raise RelucError(
                f'the {kind} can be paired neither by name nor by position: both sides have "{mine}", at different '
                "places, but not all names are shared"
            )
    remarks.append(f"the {kind} have different names, and were paired by position")
    return order


def _require_same_resets(ours: Interface, theirs: Interface, inputs: Array) -> None:
    """A proof is about one clock step; so, to say anything about a run, both must start alike."""
    if not (ours.resets and theirs.resets):
        return
    mine, other = (("no flip-flop",) * (len(inputs) - len(side.resets)) + side.resets for side in (ours, theirs))
    for position, partner in enumerate(inputs.tolist()):
        if mine[partner] != other[position]:
            raise MismatchError(
                f'"{ours.inputs[partner]}" has the reset value {mine[partner]} in the source '
                f"and {other[position]} in the network"
            )
