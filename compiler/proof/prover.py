"""Proving a network equal to a circuit: which method is tried when."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reluc.api.model import load
from reluc.backends.files import PathLike
from reluc.grammar.formats import as_circuit
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Certificate, Network
from reluc.proof.budget import Budget, CertificateError, OutOfBudget, Refuted
from reluc.proof.direct.methods import Search
from reluc.proof.goals import Goals
from reluc.proof.kernel.equations import Equations
from reluc.proof.kernel.matching import UNBOUNDED, match
from reluc.proof.replay import replay
from reluc.proof.search.sweeping import Sweeper
from reluc.proof.verdict import Verdict

_EARLY_ROUNDS = 3
_PATIENCE = 1 << 29  # steps that an exhaustive method may take before SAT has had a try


def verify(
    source: PathLike | Sequence[PathLike] | Circuit,
    network: PathLike | Network,
    timeout: float | None = 300,
    **read_options: Any,
) -> Verdict:
    """Prove that on every 0/1 input each output of the network is exactly the source's bit, and that its stated ranges
    and precision hold; or find a counterexample; or give up after `timeout` seconds. Keywords are those of `read`."""
    if timeout is not None and not timeout > 0:
        raise RelucError("the timeout must be a positive number of seconds")
    circuit = as_circuit(source, **read_options)
    return _Attempt(circuit, network if isinstance(network, Network) else load(network), Budget(seconds=timeout)).run()


def prove(circuit: Circuit, network: Network, effort: float = math.inf) -> Verdict:
    """As `verify`, within so many steps of about ten nanoseconds. The verdict does not depend on the machine."""
    return _Attempt(circuit, network, Budget(effort)).run()


class _Attempt:
    def __init__(self, source: Circuit, network: Network, budget: Budget) -> None:
        self._goals, self._budget = Goals(source, network), budget
        self._matched = np.zeros(0, np.int64)  # the outputs that equal those of the certificate's circuit
        self._sweeper: Sweeper | None = None  # between that circuit and the source

    def run(self) -> Verdict:
        goals = self._goals
        try:
            if goals.network.certificate:
                self._use_certificate(goals.network.certificate)
            if not goals.are_settled():
                self._search()
        except OutOfBudget:
            goals.remarks.append("the time or the effort ran out")
        except Refuted as refuted:
            counterexample = goals.counterexample(refuted.vector)
            assert counterexample, "a counterexample did not replay"
            return Verdict("counterexample", counterexample=counterexample, remarks=tuple(goals.remarks))
        return replace(goals.verdict(), failed_record=goals.failed_record)

    def _use_certificate(self, certificate: Certificate) -> None:
        goals = self._goals
        try:
            matched, bounds = match(goals.network, certificate, self._replay(certificate))
        except CertificateError as error:
            goals.remarks.append(f"the certificate was of no use: {error}")
            return
        goals.bounds[bounds != UNBOUNDED] = bounds[bounds != UNBOUNDED].tolist()
        if not matched.all():
            goals.remarks.append(f"the certificate does not fit {np.count_nonzero(~matched):,} of the outputs")
        self._matched = np.flatnonzero(matched)
        self._sweeper = Sweeper(goals.gates, certificate.circuit, self._matched, self._budget)
        # With few inputs, trying them all may well beat further rounds.
        for _ in range(_EARLY_ROUNDS if goals.source.input_count > 32 and matched.all() else 1):
            self._sweep_circuits()

    def _replay(self, certificate: Certificate) -> Equations:
        try:
            return replay(certificate.circuit, certificate.log, self._budget)
        except CertificateError as error:
            self._goals.failed_record = error.cause
            raise

    def _sweep_circuits(self) -> None:
        if self._sweeper and self._goals.open_outputs[self._matched].any():
            method = "SAT sweeping" if self._sweeper.faults.any() else "structural hashing"
            self._sweeper.run_round()
            self._goals.close(self._matched[self._sweeper.faults == 0], "the certificate", method)

    def _needs_network(self) -> bool:
        """Whether more is open than the equality of two circuits."""
        is_open = self._goals.open_outputs
        return bool(is_open.sum() > is_open[self._matched].sum()) or not self._goals.statements_hold()

    def _search(self) -> None:
        """Alternate between SAT, with growing effort, and the exhaustive methods that this effort has come to match."""
        goals, budget = self._goals, self._budget
        search = Search(goals, budget)
        if self._needs_network():
            search.simulate()
        is_stuck = False
        while not goals.are_settled():
            if search.exhaustive and (is_stuck or search.exhaustive[0][0] <= max(_PATIENCE, 4 * budget.spent)):
                search.exhaustive.pop(0)[1]()
                is_stuck = False
            elif is_stuck:
                goals.remarks.append("the network is too large for SAT without a certificate that fits")
                return
            else:
                before = budget.spent
                self._sweep_circuits()
                if self._needs_network():
                    search.sweep()
                is_stuck = budget.spent == before
