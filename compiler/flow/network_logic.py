"""The logic of a network that is given as a source, and the ranges that follow from it."""

from dataclasses import replace

import numpy as np

from reluc.flow.assurance import assure
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.measures import measure
from reluc.ir.network import Domain, Front, Network
from reluc.ir.rows import exact_array
from reluc.proof.prover import prove
from reluc.recovery import NotLogic, may_hold_logic
from reluc.recovery.neurons import recover

_EFFORT_PER_WEIGHT = 10**5  # in the prover's steps; replaying a certificate takes far fewer
_FREE_EFFORT = 10**8


def logic_of(network: Network, proof: bool | None, seed: int) -> tuple[Circuit, str]:
    """A circuit that the network computes, and how that was checked. Raises NotLogic if none is found."""
    if not may_hold_logic(network):
        kinds = {Domain.INTEGERS: "takes integers", Domain.BITS: "is snapped"}
        kind = "gives other numbers" if network.meaning.scores else kinds.get(network.domain, "takes real numbers")
        raise RelucError(f"only a network from bits to bits has logic to recover, and this one {kind}; leave out -O")
    if network.certificate:
        circuit = replace(network.certificate.circuit, interface=network.interface, dont_cares=None)
        if verdict := prove(circuit, network, _effort(network)):
            return circuit, str(verdict)
    found = recover(network)
    # With a certificate the proof takes less than finding it did.
    proof = True if found.network.certificate and proof is None else proof
    return found.circuit, assure(found.circuit, found.network, proof, True, seed)


def with_tight_ranges(network: Network) -> Network:
    """Where interval arithmetic gives ranges too wide for float32, those that the network's logic proves."""
    is_loose = "ranges" in network.notes and "float32" not in measure(network).exact_in
    if not is_loose or not may_hold_logic(network) or network.meaning.front != Front.PLAIN:
        return network
    try:
        found = recover(network)
    except NotLogic:
        return network
    if not prove(found.circuit, found.network, _effort(network)):
        return network
    upper = found.upper if network.upper is None else np.minimum(found.upper, network.upper)
    notes = {**network.notes, "ranges": "proved from its recovered logic"}
    certificate = found.network.certificate if network.rows.is_int64 else None
    return replace(network, upper=exact_array(upper.tolist()), certificate=certificate, notes=notes)


def _effort(network: Network) -> int:
    return _FREE_EFFORT + _EFFORT_PER_WEIGHT * len(network.rows.sources)
