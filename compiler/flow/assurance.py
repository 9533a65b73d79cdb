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
_EFFORT_WITHOUT_CERTIFICATE = 2 * 10**7
_LEAST_EFFORT = 2 * 10**8  # a small circuit may still have a wide window to replay
_EFFORT_PER_GATE = 200
_EFFORT_PER_SEARCHED_GATE = 15_000
_EFFORT_PER_LOGGED_NUMBER = 10_000  # where there are cells, whose records are checked in Python


def assure(circuit: Circuit, network: Network, proof: bool | None, searched: bool, seed: int) -> str:
    """Say how the network was found equal to the circuit, or raise. `proof` True insists on one, and False skips it."""
    if proof is not False:
        verdict = prove(circuit, network, math.inf if proof else _effort(circuit, network, searched))
        if verdict.failed_record:
            fault = f"reluc is at fault, and --check-each names the pass: {verdict.failed_record}"
            if not verdict:
                raise CertificateError(fault)
            warnings.warn(fault, stacklevel=2)
            return f"{verdict}, as the certificate does not replay"
        if verdict.unmatched_outputs:
            warnings.warn(f"the certificate does not fit {verdict.unmatched_outputs:,} of the outputs", stacklevel=2)
        if verdict:
            return str(verdict)
        if proof or verdict.counterexample:
            raise verdict.error()
    return check(circuit, network, seed)


def _effort(circuit: Circuit, network: Network, searched: bool) -> int:
    """In proportion to the work that the compile has done."""
    if not (certificate := network.certificate):
        return _EFFORT_WITHOUT_CERTIFICATE
    gates = max(circuit.gates, certificate.circuit.gates)
    for_gates = gates * (_EFFORT_PER_SEARCHED_GATE if searched else _EFFORT_PER_GATE)
    for_words = _EFFORT_PER_LOGGED_NUMBER * len(certificate.log) if certificate.circuit.cells else 0
    return max(_LEAST_EFFORT, _EFFORT_WITHOUT_CERTIFICATE + for_gates + for_words)


def check_pass(name: str, circuit: Circuit, design: Design, settings: Settings) -> None:
    """Replay the log that a pass has left, and test its design against the circuit. An error names the pass."""
    try:
        logged = design.certificate if isinstance(design, Network) else design if isinstance(design, Draft) else None
        if logged:
            replay(logged.circuit, logged.log)
        check(circuit, as_network(design, settings), settings.seed)
    except (CertificateError, MismatchError) as error:
        raise type(error)(f'pass "{name}" is at fault: {error.cause}') from None
