"""Going through a network neuron by neuron, and saying what each holds in terms of gates."""

from dataclasses import dataclass, replace

import numpy as np

from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.liveness import live_order
from reluc.ir.network import Network
from reluc.proof.direct.integers import IntegerNetwork
from reluc.recovery import NotLogic
from reluc.recovery.ledger import MOST_LEAVES, ONE, Form, Ledger, add_to, literal_form
from reluc.recovery.rows import Rewriter, Row
from reluc.recovery.words import with_comparisons

_MOST_DIGITS = 16  # of a wide sum, whose table then takes 512 kB
_LARGEST_VALUE = 1 << 48  # leaves room in int64 for the sums of a certificate
# Past this many gates for each weight, the digits of neurons that are no bits are feeding ever wider sums.
_GATES_PER_WEIGHT = 30
_FREE_GATES = 2000
_GATES_PER_REPAIR = 40  # with fewer repairs than this allows, the slow second try can gain only a few percent


@dataclass(frozen=True)
class Recovered:
    circuit: Circuit  # of gates
    words: Circuit | None  # the same with cells for its wide thresholds, if it has any
    network: Network  # the original; with a certificate, and so in integers, unless an output must stay a fraction
    repairs: int  # how often a row had to be mended, or a neuron written out in binary digits


def recover(network: Network) -> Recovered:
    """Mending every row can hide gates that are plain without it, so the first try mends only those that need it."""
    found, failures = [], []
    for mends_all in (False, True):
        try:
            found.append(_Recovery(network, mends_all).run())
        except NotLogic as failure:
            failures.append(failure)
        if found and _GATES_PER_REPAIR * found[-1].repairs <= found[-1].circuit.gates:
            break
    if not found:
        raise failures[-1]
    return min(found, key=lambda recovered: recovered.circuit.gates)


def _depth_first(circuit: Circuit) -> Circuit:
    """Without the gates that no output reads, and in the order of a netlist rather than layer by layer."""
    live, sources = live_order(Draft.of(circuit)), 1 + circuit.input_count
    return circuit.reordered(np.concatenate([np.arange(sources), live[live >= sources]]))


def _in_integers(network: Network) -> IntegerNetwork:
    rows = network.rows
    if not rows.is_int64:
        return IntegerNetwork.of(network)
    forms = [(rows.terms(row), bias) for row, bias in enumerate(rows.biases.tolist())]
    return IntegerNetwork(Network(network.interface, rows, network.layers, None), forms, [1] * len(rows), [])


class _Recovery:
    def __init__(self, network: Network, mends_all: bool) -> None:
        self._network, self._mends_all = network, mends_all
        self._ledger = Ledger(network.input_count)
        self._rewriter = Rewriter(self._ledger)
        self._origins = list(range(1, 1 + network.input_count))  # for each input and neuron, the variable that it is
        self._values = [Row({node: 1}) for node in self._origins]  # and what that equals
        self._repairs = 0

    def run(self) -> Recovered:
        ledger, network = self._ledger, self._network
        integers = _in_integers(network)
        most_gates = network.input_count + _FREE_GATES + _GATES_PER_WEIGHT * len(network.rows.sources)
        for neuron, (terms, bias) in enumerate(integers.rows[: network.neurons]):
            if not bias and list(terms.values()) == [1]:
                [copied] = terms
                origin, value = self._origins[copied], self._values[copied]
            else:
                origin, value = self._neuron(self._row(terms, bias), neuron)
            self._origins.append(origin)
            self._values.append(value)
            if len(ledger.builder.ops) > most_gates:
                raise NotLogic("its neurons hold numbers rather than bits")
        rows = [self._row(*row) for row in integers.rows[network.neurons :]]
        units = [integers.unit(output) for output in range(len(rows))]
        outputs = list(map(self._output, rows, units, network.interface.outputs, strict=True))
        origins = self._origins[network.input_count :]
        upper = np.array([ledger.interval({origin: 1})[1] for origin in origins], np.int64)
        certified = replace(network, certificate=None)
        if set(units) <= {1}:
            copies = [ledger.read_out(literal, row.zeros) for literal, row in zip(outputs, rows, strict=True)]
            certificate = ledger.certificate(ledger.circuit(network.interface, copies), origins)
            certified = replace(integers.network, upper=upper, certificate=certificate)
        gates, adders = ledger.circuit(network.interface, outputs), self._rewriter.adders
        words = with_comparisons(gates, ledger, adders) if adders else None
        return Recovered(_depth_first(gates), words, certified, self._repairs)

    def _row(self, terms: Form, bias: int) -> Row:
        row = Row({ONE: bias} if bias else {})
        for source, weight in terms.items():
            row.add(self._values[source], weight)
        if sum(map(abs, row.terms.values())) > _LARGEST_VALUE:
            raise NotLogic("its weights are too long")
        return row

    def _neuron(self, row: Row, number: int) -> tuple[int, Row]:
        ledger, rewriter = self._ledger, self._rewriter
        if ledger.interval(row.terms)[0] < 0:
            rewriter.lighten(row)
            self._repairs += rewriter.mend(row, open_only=not self._mends_all)
        if found := self._plain_neuron(row):
            return found
        if len(cut := rewriter.window(row.terms)) > MOST_LEAVES:
            self._repairs += rewriter.close(row)
            if len(row.terms.keys() - {ONE}) > MOST_LEAVES:
                rewriter.add_up(row)
            if len(cut := rewriter.window(row.terms)) > _MOST_DIGITS:
                raise NotLogic(f"neuron {number} is no gate, and its sum has more than {_MOST_DIGITS} binary digits")
        table = ledger.table_of(row.terms, cut)
        low, high = int(table.min()), int(table.max())
        total, neuron = self._define(row, low, high, cut)
        if not low < 0 < high:
            return neuron, self._linear_value(row, total, neuron)
        rewriter.open_term(neuron, row.terms, cut, np.maximum(table, 0))
        return neuron, Row({neuron: 1})

    def _plain_neuron(self, row: Row) -> tuple[int, Row] | None:
        """A neuron whose row never changes sign, or does so at one corner only, which makes it an AND of any width."""
        ledger = self._ledger
        low, high = ledger.interval(row.terms)
        if not low < 0 < high:
            total, neuron = self._define(row, low, high)
            return neuron, self._linear_value(row, total, neuron)
        bits = {variable: weight for variable, weight in row.terms.items() if variable != ONE}
        least = min(map(abs, bits.values()))
        if min(bits) < 0 or least < min(high, -low):
            return None
        total, neuron = self._define(row, low, high)
        # max(0, s) = s + max(0, -s), so the corner may be the only negative one too.
        flipped = least < high
        gate = ledger.conjunction(2 * bit + ((weight < 0) != flipped) for bit, weight in bits.items())
        value = add_to(dict(row.terms) if flipped else {}, literal_form(gate), -low if flipped else high)
        return neuron, Row(value, {ledger.zero(add_to({neuron: 1}, value, -1), list(bits)): 1})

    def _define(self, row: Row, low: int, high: int, leaves: tuple[int, ...] = ()) -> tuple[int, int]:
        """Variables for the row and for its neuron."""
        ledger = self._ledger
        total = ledger.define(row.terms, low, high, leaves)
        neuron = ledger.define({total: 1}, max(low, 0), max(high, 0), relu=True)
        if row.zeros:
            ledger.restate(neuron, {total: 1}, row.zeros, relu=True)
        return total, neuron

    def _linear_value(self, row: Row, total: int, neuron: int) -> Row:
        if self._ledger.ranges[neuron][1] == 0:
            return Row({}, {self._ledger.zero({neuron: 1}): 1})
        return Row(row.terms, {self._ledger.zero({neuron: 1, total: -1}, [total]): 1})

    def _output(self, row: Row, unit: int, label: str) -> int:
        """The literal of a readout whose 1 is `unit`. The row's terms become that literal's."""
        ledger, rewriter = self._ledger, self._rewriter
        rewriter.lighten(row)
        if len(row.terms.keys() - {ONE}) > 1 or min(row.terms, default=0) < 0:
            self._repairs += rewriter.mend(row, open_only=False)
        if len(cut := rewriter.window(row.terms)) <= _MOST_DIGITS:
            bit, rest = np.divmod(ledger.table_of(row.terms, cut), unit)
            if not rest.any() and not (bit >> 1).any():
                literal = ledger.bit(cut, bit)
                rewriter.replace(row, dict(row.terms), add_to({}, literal_form(literal), unit), cut)
                return literal
        raise NotLogic(f'its output "{label}" is not seen to be a bit')
