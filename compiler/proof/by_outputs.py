"""Comparing a network's exact outputs with those of a circuit or another network."""

from dataclasses import replace

from reluc.backends.evaluators.exact import evaluate_exactly
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.node_builder import NodeBuilder
from reluc.proof.attempt import Attempt, certified_circuit
from reluc.proof.budget import Budget
from reluc.proof.direct.derived import difference
from reluc.proof.ports import Pairing
from reluc.proof.specification import on_bits
from reluc.proof.verdict import Verdict, shown_number


def compare_outputs(source: Circuit | Network, network: Network, budget: Budget) -> Verdict:
    if isinstance(source, Circuit):
        return Attempt(source, network, Pairing(source.interface, network), budget).run()
    pairing = Pairing(source.interface, network, signs_known=source.meaning.signs_known)
    if pairing.fault:
        return pairing.refusal()
    ours, theirs = pairing.aligned_network(source), on_bits(network)
    gap = ours and difference(ours, theirs)
    if gap and not gap.rows.lengths[gap.neurons :].any() and not gap.rows.biases[gap.neurons :].any():
        return Verdict("proved", ("matching their neurons",), remarks=tuple(pairing.remarks))
    # A network with a certificate can stand for its circuit. The other's certificate, if any, then does the rest.
    if circuit := certified_circuit(source, budget):
        return _also_by_certificate(Attempt(circuit, network, pairing, budget).run())
    if circuit := certified_circuit(network, budget):
        exchanged = Pairing(network.interface, source, signs_known=network.meaning.signs_known)
        verdict = _also_by_certificate(Attempt(circuit, source, exchanged, budget).run())
    elif gap:
        verdict = prove_zero(gap, budget)
    else:
        raise RelucError("the two networks group their output bits differently, and neither has a certificate")
    if not (found := verdict.counterexample):
        return replace(verdict, remarks=tuple(dict.fromkeys((*pairing.remarks, *verdict.remarks))))
    if ours:
        (wanted,), (given,) = (evaluate_exactly(side, found.bits[None]).tolist() for side in (ours, theirs))
        for name, right, value in zip(network.interface.outputs, wanted, given, strict=True):
            if right != value:
                fault = f'output "{name}" of the network is {shown_number(value)}'
                return pairing.refutation(found.bits, f"{fault} where the source gives {shown_number(right)}", name)
    return pairing.refutation(found.bits, f"with the two sides exchanged, {found.fault}", found.output)


def _also_by_certificate(verdict: Verdict) -> Verdict:
    return replace(verdict, methods=tuple(dict.fromkeys(("the certificate", *verdict.methods))), precision=None)


def prove_zero(network: Network, budget: Budget) -> Verdict:
    """For a derived network: that each output is always 0."""
    builder = NodeBuilder()
    for label in network.interface.inputs:
        builder.input(label)
    for label in network.interface.outputs:
        builder.output(label, 0)
    return prove_derived(builder.finish(), network, budget)


def prove_derived(circuit: Circuit, network: Network, budget: Budget) -> Verdict:
    """For a derived network, whose ports are the circuit's in order, and whose precision means nothing."""
    verdict = compare_outputs(replace(circuit, interface=network.interface), network, budget)
    return replace(verdict, precision=None)
