"""Comparing what a network decides with a circuit or another network: which method is tried when."""

from dataclasses import replace

import numpy as np

from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.proof.attempt import certified_circuit
from reluc.proof.budget import Budget, Refuted
from reluc.proof.by_outputs import compare_outputs, prove_derived, prove_zero
from reluc.proof.direct.decisions import Decision, Decisions, Reader
from reluc.proof.direct.derived import difference
from reluc.proof.ports import Pairing, in_bits
from reluc.proof.specification import on_bits
from reluc.proof.verdict import Verdict

# Steps of trying every input, up to which that comes before SAT. SAT gets nowhere on the long weights of floats.
_PATIENCE = 1 << 30
_PATIENCE_WITH_FLOATS = 1 << 44


def compare_decisions(source: Circuit | Network, network: Network, decide: Decision, budget: Budget) -> Verdict:
    """Under argmax the source has an output for each of the network's, or else its outputs spell an index."""
    if decide == "argmax" and isinstance(source, Network) and _holds_index(network, source):
        source, network = network, source
    ports, classes = in_bits(source.interface), len(network.interface.outputs)
    if network.interface.output_columns:
        raise RelucError(f"--decide {decide} reads scores, and the outputs of this network are integer ports")
    if decide == "argmax" and classes < 2:
        raise RelucError("--decide argmax needs two outputs or more; for one, use --decide sign")
    is_index = decide == "argmax" and len(ports.outputs) != classes
    if is_index and classes - 1 >> len(ports.outputs):
        raise RelucError(
            f"the source's {len(ports.outputs)} output bits cannot number the network's {classes:,} outputs"
        )
    pairing = Pairing(
        source.interface, network, not is_index, isinstance(source, Circuit) or source.meaning.signs_known
    )
    if pairing.fault:
        return pairing.refusal()
    codes = pairing.index_codes(classes) if is_index else np.eye(classes if decide == "argmax" else 0, dtype=np.uint8)
    reader = Reader(on_bits(network), decide, codes, budget)
    reference = _reference(source, pairing, "sign" if is_index else decide, codes, budget)
    decisions, remarks = Decisions(reference, reader), tuple(pairing.remarks)
    try:
        if decisions.cost > _PATIENCE:
            decisions.sample()
        patience = _PATIENCE if network.rows.is_int64 else _PATIENCE_WITH_FLOATS
        if decisions.cost <= patience and budget.affords(decisions.cost):
            return Verdict("proved", ("exhaustive evaluation",), remarks=remarks, margin=decisions.try_all())
        if decide == "sign" and network.certificate and (verdict := compare_outputs(source, network, budget)):
            return replace(verdict, precision=None)
        decided = reader.as_network(ports.outputs if is_index else network.interface.outputs)
        if isinstance(reference, Reader):
            verdict = prove_zero(difference(reference.as_network(decided.interface.outputs), decided), budget)
        else:
            verdict = prove_derived(reference, decided, budget)
        if not verdict.counterexample:
            return replace(verdict, remarks=remarks + verdict.remarks)
        vector = verdict.counterexample.bits
    except Refuted as refuted:
        vector = refuted.vector
    return pairing.refutation(vector, *decisions.fault(vector))


def _holds_index(network: Network, scores: Network) -> bool:
    return len(network.interface.outputs) < len(scores.interface.outputs)


def _reference(
    source: Circuit | Network, pairing: Pairing, decide: Decision, codes: Array, budget: Budget
) -> Circuit | Reader:
    """The source, aligned. A network with integer outputs stands for its certificate's circuit."""
    if isinstance(source, Circuit):
        return pairing.aligned(source)
    if not source.interface.output_columns and (aligned := pairing.aligned_network(source)):
        return Reader(aligned, decide, codes, budget)
    if circuit := certified_circuit(source, budget):
        return pairing.aligned(circuit)
    raise RelucError("the network with integer outputs has no certificate; give its circuit instead")
