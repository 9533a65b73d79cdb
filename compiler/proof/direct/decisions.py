"""Evaluating what a network decides, by the signs of its outputs or by the largest, beside a reference."""

import math
from fractions import Fraction
from typing import Literal

import numpy as np

from reluc.backends.evaluators.choice import Evaluator
from reluc.backends.evaluators.exact import evaluate_exactly
from reluc.ir.arrays import Array
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import CellKind, Circuit
from reluc.ir.network import Network
from reluc.ir.simulate import pack, unpack
from reluc.proof.budget import Budget, Refuted
from reluc.proof.direct.derived import signs, winners
from reluc.proof.direct.exhaustive import all_inputs
from reluc.proof.direct.floats import FloatNetwork
from reluc.proof.direct.integers import IntegerNetwork
from reluc.proof.search.sweeping import neighbours, varied_vectors
from reluc.proof.specification import Specification
from reluc.proof.verdict import as_float, shown_number

type Decision = Literal["sign", "argmax"]

_BATCH_INPUTS = 14
_VALUES_AT_ONCE = 1 << 17  # floats, so that they stay in the cache
_TERMS_PER_STEP = 32  # in a matrix product, or on the fast evaluator
_EXACT_TERM_STEPS = 8
_SAMPLE_WORDS = 32
_CLIMBS = 32  # rounds of looking beside the vectors with the smallest margins


class Reader:
    """A network's decisions on bits. Under argmax, `codes[i]` has the bits that stand for output i."""

    def __init__(self, network: Network, decide: Decision, codes: Array, budget: Budget) -> None:
        self.network, self.decide, self.codes, self._budget = network, decide, codes, budget
        integers = IntegerNetwork.of(network)
        self._exact, self._unit = Evaluator(integers.network), math.lcm(*integers.units.tolist())
        self._factors = self._unit // integers.units.astype(object)
        self._floats = None if network.rows.is_int64 else FloatNetwork.of(network)
        terms = len(network.rows.sources) + len(network.rows)
        self._exact_steps = terms / _TERMS_PER_STEP if network.rows.is_int64 else terms * _EXACT_TERM_STEPS
        self.steps = self._floats.entries / _TERMS_PER_STEP + len(network.rows) if self._floats else self._exact_steps

    def __call__(self, vectors: Array) -> tuple[Array, Array]:
        """The decisions as bits, which are exact; and the margin of each, which may be rounded."""
        if not self._floats:
            return self.exactly(vectors)
        self._budget.spend(int(self.steps * len(vectors)))
        pieces = -(-len(vectors) * len(self.network.rows) // _VALUES_AT_ONCE) or 1
        values, errors = map(np.vstack, zip(*map(self._floats, np.array_split(vectors, pieces)), strict=True))
        with np.errstate(all="ignore"):
            bits, margins = self._read(values)
            if self.decide == "argmax":  # two outputs can err, and so can their difference
                errors = 4 * errors.max(axis=1, keepdims=True)
            is_sure = ((margins > errors) | (errors == 0)).all(axis=1) & np.isfinite(values).all(axis=1)
        close = np.flatnonzero(~is_sure)
        for first in range(0, len(close), 256):
            some = close[first : first + 256]
            bits[some], margins[some] = self.exactly(vectors[some])
        return bits, margins

    def exactly(self, vectors: Array) -> tuple[Array, Array]:
        self._budget.spend(int(self._exact_steps * len(vectors)))
        values = self._exact(vectors)
        if (
            self._unit == 1
            and values.dtype != object
            and -(1 << 62) < values.min(initial=0) <= values.max(initial=0) < 1 << 62
        ):
            bits, margins = self._read(values.astype(np.int64))
            return bits, margins.astype(float)
        bits, margins = self._read(values.astype(object) * self._factors)
        return bits, np.vectorize(lambda margin: as_float(Fraction(margin, self._unit)), [float])(margins)

    def _read(self, values: Array) -> tuple[Array, Array]:
        if self.decide == "sign":
            return (values > 0).astype(np.uint8), abs(values)
        best = np.sort(values, axis=1)[:, -2:]
        return self.codes[values.argmax(axis=1)], np.diff(best, axis=1)

    def as_network(self, labels: tuple[str, ...]) -> Network:
        """A network whose outputs are the decisions' bits."""
        if self.decide == "sign":
            return signs(self.network)
        self._budget.spend(1000 * len(self.codes) * (len(self.codes) + len(self.network.rows.sources)))
        return winners(self.network, self.codes.tolist(), labels)


class Decisions:
    """A network's decisions against a reference with the same inputs in the same order. Differences raise Refuted."""

    def __init__(self, reference: Circuit | Reader, reader: Reader) -> None:
        self._reader, self._inputs = reader, reader.network.input_count
        if isinstance(reference, Reader):
            self._reference: Specification | Reader = reference
            steps = reference.steps
        else:
            self._reference = Specification(expand_cells(reference, keep=[CellKind.TABLE]), reference.interface)
            steps = len(self._reference.circuit.operands) / 256
        self.cost = int(steps + reader.steps + self._inputs + 1) << self._inputs  # of trying every input

    def _expected(self, packed: Array, vectors: Array) -> tuple[Array, Array]:
        """The reference's bits, and where they may differ."""
        if isinstance(self._reference, Specification):
            return self._reference.expected(packed, len(vectors))
        bits, _ = self._reference(vectors)
        return bits, np.zeros_like(bits)

    def _margins(self, packed: Array, vectors: Array) -> Array:
        """For each vector, the least margin of the decisions that matter there."""
        (bits, margins), (expected, free) = self._reader(vectors), self._expected(packed, vectors)
        if (wrong := ((bits != expected) & (free == 0)).any(axis=1)).any():
            raise Refuted(vectors[wrong.argmax()])
        return np.where(free == 0, margins, math.inf).min(axis=1, initial=math.inf)

    def sample(self) -> None:
        """Try random vectors, and then ever closer calls: a trained network errs where its margin is small."""
        random = np.random.default_rng(0)
        packed = varied_vectors(self._inputs, _SAMPLE_WORDS, random)
        for _ in range(_CLIMBS if self._inputs else 0):
            vectors = unpack(packed, 64 * _SAMPLE_WORDS)
            closest = self._margins(packed, vectors).reshape(_SAMPLE_WORDS, 64).argmin(axis=1)
            starts = vectors[closest + 64 * np.arange(_SAMPLE_WORDS)].astype(bool)
            packed = np.hstack([neighbours(vector, random) for vector in starts])

    def try_all(self) -> float | None:
        """Prove the decisions, and give the smallest margin of any that matter."""
        least, closest = math.inf, None
        for packed, vectors in all_inputs(self._inputs, _BATCH_INPUTS):
            margins = self._margins(packed, vectors)
            if margins.min() < least:
                least, closest = margins.min(), vectors[margins.argmin()][None]
        if closest is None:
            return None
        _, free = self._expected(pack(closest), closest)
        return float(np.where(free == 0, self._reader.exactly(closest)[1], math.inf).min())

    def fault(self, vector: Array) -> tuple[str, str]:
        """What is wrong on a vector, in exact arithmetic, and the output at fault."""
        reader, vectors = self._reader, vector[None].astype(np.uint8)
        (expected,), (free,) = self._expected(pack(vectors), vectors)
        (found,), (scores,) = reader.exactly(vectors)[0], evaluate_exactly(reader.network, vectors)
        wrong, names = np.flatnonzero((found != expected) & (free == 0)), reader.network.interface.outputs
        assert len(wrong), "a counterexample did not replay"
        if reader.decide == "sign":
            name, value = names[wrong[0]], shown_number(scores.item(wrong[0]))
            return f'output "{name}" of the network is {value} where the source gives {expected[wrong[0]]}', name
        name, right = names[scores.argmax()], np.flatnonzero((reader.codes == expected).all(axis=1))
        wanted = f'picks "{names[right[0]]}"' if len(right) else f"gives the bits {''.join(map(str, expected))}"
        return f'the largest output of the network is "{name}" where the source {wanted}', name
