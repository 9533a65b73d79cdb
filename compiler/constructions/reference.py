"""What each construction takes on a function with no structure."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from gmpy2 import isqrt, mpz

from reluc.constructions.fitting import interpolated
from reluc.constructions.paper_table import paper_table, paper_table_neurons
from reluc.constructions.table_network import Variant, ranked_plans
from reluc.constructions.tally import Tally
from reluc.constructions.truth import truth_table
from reluc.ir.arrays import Array
from reluc.ir.measures import Stats, measure
from reluc.ir.settings import Settings

MOST_MEASURED = 16  # inputs


class Row(NamedTuple):
    construction: str
    neurons: int
    wires: int | None
    depth: int | None
    p_size: int | None


def root_two_table(inputs: int, outputs: int = 1) -> Array:
    """The table that lists the binary digits of √2 after the point, entry by entry."""
    digits = isqrt(mpz(2) << 2 * (outputs << inputs)).digits(2)[1:]
    return (np.frombuffer(digits.encode(), np.uint8) - ord("0")).reshape(-1, outputs).T


def construction_sizes(inputs: int) -> Iterator[Row]:
    """For one output. Neurons follow from formulas; up to MOST_MEASURED inputs the rest is measured on √2."""
    table = root_two_table(inputs) if inputs <= MOST_MEASURED else None

    def row(name: str, neurons: float, built: Tally | Stats | None) -> Row:
        return Row(name, int(neurons), *((built.wires, built.depth, built.p_size) if built else (None, None, None)))

    paper = None if table is None else Tally(partial(paper_table, table), inputs)
    yield row("table(style=paper)", paper_table_neurons(inputs), paper)
    for name, settings, variant in (
        ("table(rows=chain), fan-in 2", Settings(precision=None, max_fan_in=2), Variant("chain")),
        ("table(rows=free)", Settings(precision=None), Variant("free")),
        ("table(rows=free), float32", Settings(), Variant("free")),
    ):
        plan, size = ranked_plans(inputs, 1, settings, variant)[0]
        if size.precision <= (settings.precision or size.precision):
            yield row(name, size.neurons, None if table is None else Tally(partial(plan.build, table), inputs))
    network = None if table is None else interpolated(truth_table(table.T), Settings(), "small")
    # The least a + b with a·b ≥ 2^n.
    yield row(
        "interpolate",
        network.neurons if network else isqrt(2 ** (inputs + 2) - 1) + 1,
        measure(network) if network else None,
    )
