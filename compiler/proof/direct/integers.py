"""A network rescaled to the smallest integers, which is how the methods that need no certificate see it."""

import math
from dataclasses import dataclass
from functools import cached_property

import gmpy2

from reluc.ir.affine import Number
from reluc.ir.arrays import Array
from reluc.ir.network import Network
from reluc.ir.rows import Rows, exact_array

Row = tuple[dict[int, int], int]  # weights by value, and the bias


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    """Each row of the original is its row here times its entry in `scales`. A readout's scale is 1 over an integer."""

    network: Network
    rows: list[Row]
    scales: list[Number]
    nets: list[Row]  # forms that the file says are bits

    @staticmethod
    def of(network: Network) -> IntegerNetwork:
        scales: list[Number] = [1] * network.input_count
        rows = []
        for row in range(len(network.rows)):
            form, scale = _scaled(network.rows, row, scales, reduce=row < network.neurons)
            rows.append(form)
            scales.append(scale)
        nets = [_scaled(network.net_rows, row, scales, reduce=False) for row in range(len(network.net_rows))]
        weights = exact_array([weight for terms, _ in rows for weight in terms.values()])
        arrays = Rows(network.rows.starts, network.rows.sources, weights, exact_array([bias for _, bias in rows]))
        return IntegerNetwork(
            Network(network.interface, arrays, network.layers, None),
            rows,
            scales[network.input_count :],
            [form for form, scale in nets if scale == 1],
        )

    def unit(self, output: int) -> int:
        """The value here of a readout that is 1."""
        return int(self.scales[self.network.neurons + output].denominator)

    @cached_property
    def units(self) -> Array:
        return exact_array([self.unit(output) for output in range(len(self.network.interface.outputs))])

    def scaled_down(self, upper: Array) -> list[int]:
        """Bounds on the original neurons, as bounds on these."""
        return [int(bound // scale) for bound, scale in zip(upper.tolist(), self.scales, strict=False)]


def _scaled(rows: Rows, row: int, scales: list[Number], reduce: bool) -> tuple[Row, Number]:
    terms = rows.terms(row)
    numbers = [*(weight * scales[source] for source, weight in terms.items()), rows.biases.item(row)]
    multiple = math.lcm(*(int(number.denominator) for number in numbers))
    whole = [int(number * multiple) for number in numbers]
    divisor = (math.gcd(*whole) or 1) if reduce else 1
    *weights, bias = (number // divisor for number in whole)
    scale = divisor if multiple == 1 else gmpy2.mpq(divisor, multiple)
    return (dict(zip(terms, weights, strict=True)), bias), scale
