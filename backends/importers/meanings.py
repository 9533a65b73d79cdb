"""What an imported network is for, which its weights alone do not say."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reluc.backends.description import with_description
from reluc.backends.evaluators.choice import Evaluator
from reluc.ir.network import Meaning, Network
from reluc.ir.ranges import with_ranges
from reluc.ir.simulate import random_vectors, unpack


def foreign(network: Network, float_type: str, notes: Mapping[str, Any] | None = None) -> Network:
    """A network of another tool."""
    network = replace(network, meaning=_likely_meaning(network, float_type), notes=notes or {})
    return network if network.meaning.real_data else with_ranges(network)


def described(network: Network, description: Any, float_type: str) -> Network:
    """A network that reluc wrote. If its weights were changed since, only its ports are as described."""
    return with_description(replace(network, meaning=_likely_meaning(network, float_type)), description)


def _likely_meaning(network: Network, float_type: str) -> Meaning:
    """It is for bits if its weights are integers, or if it gives bits on a sample of them."""
    evaluate, vectors = Evaluator(network), unpack(random_vectors(network.input_count, 1, 0), 64)
    # Exact fractions are slow, and one vector shows up a trained network.
    samples = [vectors] if network.rows.is_int64 else [vectors[:1], vectors[1::8]]
    gives_bits = all(evaluate(sample).dtype == "uint8" for sample in samples)
    real_data = not (gives_bits or network.rows.is_int64)
    return Meaning(real_data=real_data, scores=not gives_bits, float_type=float_type, signs_known=False)
