"""A network as gates: each neuron is a binary word, as wide as a bound that is *assumed* for it.

Each assumption has a fault that is 1 where it fails. If no fault ever is, then by induction every word is its neuron.
"""

from collections import defaultdict

from reluc.ir import logic
from reluc.ir.circuit import Circuit
from reluc.ir.logic import FALSE, TRUE
from reluc.ir.node_builder import NodeBuilder
from reluc.proof.budget import Budget
from reluc.proof.direct.integers import IntegerNetwork, Row

_STEPS_PER_BIT = 1500


def blasting_cost(network: IntegerNetwork, assumed: list[int]) -> int:
    widths = [1] * network.network.input_count + [bound.bit_length() for bound in assumed]
    return _STEPS_PER_BIT * sum(_bits(row, widths) for row in network.rows)


def _bits(row: Row, widths: list[int]) -> int:
    """About as many as the row takes adders."""
    terms, bias = row
    return bias.bit_length() + sum(widths[value] * weight.bit_length() for value, weight in terms.items())


class _Blaster:
    def __init__(self, inputs: int, budget: Budget) -> None:
        self.builder, self._budget = NodeBuilder(), budget
        self.words = {value: [self.builder.input("")] for value in range(inputs)}
        self.faults: list[int] = []
        self._nets: dict[int, list[tuple[Row, int]]] = defaultdict(list)  # by their last value, with their own

    def add_net(self, row: Row) -> None:
        """Assume that a form is a bit, which then stands for it in longer rows, as the source's net did."""
        value = -1 - len(self.words)
        negative, self.words[value] = self.word(row, 1, signed=True)
        self.faults.append(negative)
        self._nets[max(row[0])].insert(0, (row, value))

    def word(self, row: Row, bound: int, signed: bool) -> tuple[int, list[int]]:
        """Whether the row is negative, which only a `signed` call has to tell; and the bits of max(0, row)."""
        builder = self.builder
        terms, bias = self._shortened(row)
        # Each term becomes bits with positive weights that are taken from the largest value.
        losses = []
        for value, weight in terms.items():
            for place, bit in enumerate(self.words[value]):
                losses.append((bit ^ (weight > 0), abs(weight) << place))
                bias += max(weight, 0) << place
        self._budget.spend(_STEPS_PER_BIT * (1 + sum(weight.bit_length() for _, weight in losses)))
        fatal = [bit for bit, weight in losses if weight >= bias + signed]
        losses = [(bit, weight) for bit, weight in losses if weight < bias + signed]
        lowest = bias - sum(weight for _, weight in losses)
        width = max(bias, -lowest - 1, 0).bit_length() + 1
        columns = [[TRUE] if lowest >> place & 1 else [] for place in range(width)]
        for bit, weight in losses:
            for place in range(weight.bit_length()):
                columns[place] += [bit ^ 1] * (weight >> place & 1)
        *bits, sign = logic.add_columns(builder, columns)
        negative = builder.or_(sign, *fatal)
        bits = [builder.and_(bit, negative ^ 1) for bit in bits]
        if bias > bound:
            limit = [bound >> place & 1 for place in range(len(bits))]
            self.faults.append(logic.less(builder, limit, bits))
        return negative, bits[: bound.bit_length()]

    def _shortened(self, row: Row) -> Row:
        terms, bias = dict(row[0]), row[1]
        for last in sorted(terms.keys() & self._nets.keys() if len(terms) > 1 else (), reverse=True):
            for (net, net_bias), value in self._nets[last]:
                factor, rest = divmod(terms.get(last, 0), net[last])
                change = sum((read not in terms) - (terms.get(read) == factor * net[read]) for read in net)
                if factor and not rest and change < -1:
                    for read, weight in net.items():
                        terms[read] = terms.get(read, 0) - factor * weight
                    terms = {read: weight for read, weight in terms.items() if weight} | {value: factor}
                    bias -= factor * net_bias
                    break
        return terms, bias


def as_gates(network: IntegerNetwork, assumed: list[int], widths: list[int], use_nets: bool, budget: Budget) -> Circuit:
    """A circuit with so many bits of each output, and then the faults. A readout that they cannot spell is one."""
    inputs = network.network.input_count
    blaster = _Blaster(inputs, budget)
    builder = blaster.builder
    nets = sorted(
        (net for net in network.nets if use_nets and len(net[0]) > 1), key=lambda net: (-max(net[0]), -len(net[0]))
    )
    for value, (row, bound) in enumerate(zip(network.rows, assumed, strict=False), inputs):
        _, blaster.words[value] = blaster.word(row, bound, signed=False)
        while nets and max(nets[-1][0]) <= value:
            blaster.add_net(nets.pop())
    for output, (row, width) in enumerate(zip(network.rows[len(assumed) :], widths, strict=True)):
        unit = network.unit(output)
        largest = unit * ((1 << width) - 1)
        negative, bits = blaster.word(row, largest, signed=True)
        bits += [FALSE] * (largest.bit_length() - len(bits))
        blaster.faults.append(negative)
        if unit > 1:
            divisor = [unit >> place & 1 for place in range(len(bits))]
            spelt = [builder.or_(*bits)] if width == 1 else logic.divide(builder, bits, divisor)[:width]
            product = logic.multiply(builder, spelt, divisor, len(bits))
            blaster.faults.append(logic.equal(builder, product, bits) ^ 1)
            bits = spelt
        for bit in bits:
            builder.output("", bit)
    for fault in blaster.faults:
        builder.output("", fault)
    return builder.finish()
