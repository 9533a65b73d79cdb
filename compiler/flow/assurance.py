"""The check that ends a compile: a proof where that costs little, else a test on vectors."""

import math
import warnings

from reluc.flow.pipeline import as_network
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.errors import MismatchError
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Design
from reluc.proof.budget import CertificateError
from reluc.proof.prover import prove
from reluc.proof.replay import replay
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
        if verdict.failed_record:
            fault = f"reluc is at fault, and --check-each names the pass: {verdict.failed_record}"
            if not verdict:
                raise CertificateError(fault)
            warnings.warn(fault, stacklevel=2)
            return f"{verdict}, as the certificate does not replay"
        if verdict:
            return str(verdict)
        if proof or verdict.counterexample:
            raise verdict.error()
    return check(circuit, network, seed)


def check_pass(name: str, circuit: Circuit, design: Design, settings: Settings) -> None:
    """Replay the log that a pass has left, and test its design against the circuit. An error names the pass."""
    try:
        logged = design.certificate if isinstance(design, Network) else design if isinstance(design, Draft) else None
        if logged:
            replay(logged.circuit, logged.log)
        check(circuit, as_network(design, settings), settings.seed)
    except (CertificateError, MismatchError) as error:
        raise type(error)(f'pass "{name}" is at fault: {error.cause}') from None
