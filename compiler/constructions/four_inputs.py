"""A minimal network for each function of four bits. benchmarks/four_inputs.py proves that, and writes the list.

Functions that differ by the order and polarity of the inputs, and the polarity of the output, form an *NPN class*, and
need equally many neurons. A class is named by its least truth table, read as a number.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from reluc.constructions.chain import Chain, canonical, inputs_of
from reluc.ir.arrays import Array

INPUTS = 4
LIST = Path(__file__).with_suffix(".json")


@cache
def classes() -> dict[int, Chain]:
    return {
        int(name, 16): Chain.of(INPUTS, entry["neurons"], np.array([entry["readout"]]))
        for name, entry in json.loads(LIST.read_bytes()).items()
    }


def listed_network(table: Array) -> Chain:
    """For a table of one function of up to four bits."""
    inputs = inputs_of(table)
    least, points, negated = canonical(np.tile(table, 1 << INPUTS - inputs))
    chain = classes()[int(least[0] @ (1 << np.arange(1 << INPUTS)))].moved(points, negated)
    lacking = np.arange(1 + inputs, 1 + INPUTS)  # these are held at 0
    return Chain(inputs, np.delete(chain.neurons, lacking, 1), np.delete(chain.readouts, lacking, 1))
