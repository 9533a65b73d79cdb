"""Proving a network equal to a circuit: which method is tried when."""

from dataclasses import replace

import numpy as np

from reluc.ir.circuit import Circuit
from reluc.ir.network import Certificate, Network
from reluc.proof.budget import Budget, CertificateError, OutOfBudget, Refuted
from reluc.proof.direct.methods import DirectMethods
from reluc.proof.goals import Goals
from reluc.proof.kernel.cuts import without_port_cells
from reluc.proof.kernel.equations import Equations
from reluc.proof.kernel.matching import UNBOUNDED, match
from reluc.proof.link import Link
from reluc.proof.ports import Pairing
from reluc.proof.replay import replay
from reluc.proof.verdict import OUT_OF_BUDGET, Verdict

_EARLY_ROUNDS = 3
_PATIENCE = 1 << 29  # steps that an exhaustive method may take before SAT has had a try


def certified_circuit(network: Network, budget: Budget) -> Circuit | None:
    """The circuit on bits that a network's certificate proves it equal to, if it does."""
    if not (certificate := network.certificate):
        return None
    try:
        matched, _ = match(network, certificate, replay(certificate.circuit, certificate.log, budget))
        circuit = without_port_cells(replace(certificate.circuit, interface=network.interface))
    except CertificateError:
        return None
    return replace(circuit, dont_cares=None) if matched.all() else None


class Attempt:
    def __init__(self, source: Circuit, network: Network, pairing: Pairing, budget: Budget) -> None:
        self._goals, self._pairing, self._budget = Goals(source, network, pairing), pairing, budget
        self._matched = np.zeros(0, np.int64)  # the outputs that equal those of the certificate's circuit
        self._link: Link | None = None  # between that circuit and the source
        self._failed_record: str | None = None
        self._unmatched = 0

    def run(self) -> Verdict:
        if self._pairing.fault:
            return self._pairing.refusal()
        goals = self._goals
        try:
            if goals.network.certificate:
                self._use_certificate(goals.network.certificate)
            if not goals.are_settled():
                self._search()
        except OutOfBudget:
            goals.remarks.append(OUT_OF_BUDGET)
        except Refuted as refuted:
            counterexample = goals.counterexample(refuted.vector)
            assert counterexample, "a counterexample did not replay"
            return Verdict("counterexample", counterexample=counterexample, remarks=tuple(goals.remarks))
        return replace(goals.verdict(), failed_record=self._failed_record, unmatched_outputs=self._unmatched)

    def _use_certificate(self, certificate: Certificate) -> None:
        goals = self._goals
        try:
            matched, bounds = match(goals.network, certificate, self._replay(certificate))
            outputs = np.flatnonzero(matched)
            self._link = Link(goals.source, certificate.circuit, goals.network.interface, outputs, self._budget)
        except CertificateError as error:
            goals.remarks.append(f"the certificate was of no use: {error}")
            return
        self._matched = outputs
        goals.bounds[bounds != UNBOUNDED] = bounds[bounds != UNBOUNDED].tolist()
        self._unmatched = len(matched) - len(outputs)
        if self._unmatched:
            goals.remarks.append(f"the certificate does not fit {self._unmatched:,} of the outputs")
        # With few inputs, trying them all may well beat further rounds.
        for _ in range(_EARLY_ROUNDS if goals.source.input_count > 32 and matched.all() else 1):
            self._sweep_circuits()

    def _replay(self, certificate: Certificate) -> Equations:
        try:
            return replay(certificate.circuit, certificate.log, self._budget)
        except CertificateError as error:
            self._failed_record = error.cause
            raise

    def _sweep_circuits(self) -> None:
        if self._link and self._goals.open_outputs[self._matched].any():
            proved, method = self._link.run_round()
            self._goals.close(proved, "the certificate", method)

    def _needs_network(self) -> bool:
        """Whether more is open than the equality of two circuits."""
        is_open = self._goals.open_outputs
        return bool(is_open.sum() > is_open[self._matched].sum()) or not self._goals.statements_hold()

    def _search(self) -> None:
        """Alternate between SAT, with growing effort, and the exhaustive methods that this effort has come to match."""
        goals, budget = self._goals, self._budget
        methods = DirectMethods(goals, budget)
        if self._needs_network():
            methods.simulate()
        is_stuck = False
        while not goals.are_settled():
            if methods.exhaustive and (is_stuck or methods.exhaustive[0][0] <= max(_PATIENCE, 4 * budget.spent)):
                methods.exhaustive.pop(0)[1]()
                is_stuck = False
            elif is_stuck:
                goals.remarks.append("the network is too large for SAT without a certificate that fits")
                return
            else:
                before = budget.spent
                self._sweep_circuits()
                if self._needs_network():
                    methods.sweep()
                is_stuck = budget.spent == before
