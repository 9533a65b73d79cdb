"""The check that ends a compile: a proof where that costs little, else a test on vectors."""

import math

from reluc.ir.circuit import Circuit
from reluc.ir.network import Network
from reluc.proof.prover import prove
from reluc.proof.testing import check

# In the prover's steps of about ten nanoseconds.
_FREE_EFFORT = 2 * 10**7
_EFFORT_PER_GATE = 200
_EFFORT_PER_SEARCHED_GATE = 8000


def assure(circuit: Circuit, network: Network, proof: bool | None, searched: bool, seed: int) -> str:
    """Say how the network was found equal to the circuit, or raise. `proof` True insists on one, and False skips it."""
    if proof is not False:
        gates = max(circuit.gates, network.certificate.circuit.gates) if network.certificate else 0
        effort = _FREE_EFFORT + gates * (_EFFORT_PER_SEARCHED_GATE if searched else _EFFORT_PER_GATE)
        verdict = prove(circuit, network, math.inf if proof else effort)
        if verdict:
            return str(verdict)
        if proof or verdict.counterexample:
            raise verdict.error()
    return check(circuit, network, seed)
