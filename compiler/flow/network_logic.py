"""The logic of a network that is given as a source."""

from dataclasses import replace

from reluc.flow.assurance import assure
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Domain, Network
from reluc.proof.prover import prove
from reluc.recovery import may_hold_logic
from reluc.recovery.neurons import recover

_EFFORT_PER_WEIGHT = 10**5  # in the prover's steps; replaying a certificate takes far fewer
_FREE_EFFORT = 10**8


def logic_of(network: Network, proof: bool | None, seed: int) -> tuple[Circuit, str]:
    """A circuit that the network computes, and how that was checked. Raises NotLogic if none is found."""
    if not may_hold_logic(network):
        kinds = {Domain.INTEGERS: "takes integers", Domain.BITS: "is snapped"}
        kind = "gives other numbers" if network.meaning.scores else kinds.get(network.domain, "takes real numbers")
        raise RelucError(f"only a network from bits to bits has logic to recover, and this one {kind}; leave out -O")
    effort = _FREE_EFFORT + _EFFORT_PER_WEIGHT * len(network.rows.sources)
    if network.certificate:
        circuit = replace(network.certificate.circuit, interface=network.interface, dont_cares=None)
        if verdict := prove(circuit, network, effort):
            return circuit, str(verdict)
    found = recover(network)
    if found.words and (verdict := prove(found.words, found.network, effort)):
        return found.words, str(verdict)
    # With a certificate the proof takes less than finding it did.
    proof = True if found.network.certificate and proof is None else proof
    return found.circuit, assure(found.circuit, found.network, proof, True, seed)
