"""A pair of instances: one question as a snapped multilayer perceptron, under each of its two keys."""

import base64
import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reluc.api.model import Model
from reluc.backends import onnx_model
from reluc.flow.driver import compile
from reluc.grammar.aiger import read_aiger
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.affine import Affine
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError, RelucError
from reluc.ir.interface import Interface
from reluc.ir.network import Network
from reluc.ir.rows import Rows
from reluc.passes.snap.front import snapped
from reluc.tools.competition import questions
from reluc.tools.competition.questions import Answer, Chance, Question
from reluc.tools.families.recipes import family

# The size of each thing at the difficulties 1, 2, ...
_FACTOR_BITS = (2, 4, 7, 12, 20, 28)
_MULTIPLIER_BITS = (2, 3, 5, 8, 12, 16)
_FAMILY_SIZES = (3, 5, 8, 14, 24, 40)
# With more inputs than the last, float32's rounding in g could use up the margin.
_FREE_INPUTS = (3, 6, 12, 24, 100, 1000)
DIFFICULTIES = len(_FACTOR_BITS)

_MOST_UNMAPPED = 8  # inputs, with the key
_PRECISION = 8  # bits. Small weights keep a verifier's tolerances from being amplified.


@dataclass(frozen=True)
class Pair:
    """Plain data, so that it can travel to a worker."""

    kind: str
    subject: str  # a family, a name for `aiger`, "commutativity", or nothing
    difficulty: int
    seed: int
    aiger: bytes | None = None

    @property
    def name(self) -> str:
        return "_".join(filter(None, (self.kind, self.subject, f"d{self.difficulty}")))

    def question(self, chance: Chance) -> Question:
        level = self.difficulty - 1
        if self.kind == "factoring":
            return questions.factoring(_FACTOR_BITS[level], chance)
        if self.aiger is not None:
            source, free = read_aiger(Source(self.subject, self.aiger), ReadOptions()), _FREE_INPUTS[level]
        elif self.subject == "commutativity":
            return questions.commutativity(_MULTIPLIER_BITS[level], chance)
        else:
            source, free = _member(self.subject, _FAMILY_SIZES[level]), _FREE_INPUTS[-1]
        return (questions.reach if self.kind == "reach" else questions.miter)(source, free, chance)


def _member(name: str, size: int) -> Circuit:
    member = family(name, size)
    if not isinstance(member, Circuit):
        raise RelucError(f"the members of {name} are networks, and an instance needs a circuit")
    return member


def build_pair(pair: Pair) -> list[dict[str, Any]]:
    """One job of a sweep: the two instances in random order, as plain JSON. `unpacked` gives a "model" as ONNX."""
    chance = Chance.of(f"{pair.seed} {pair.name}")
    question = pair.question(chance)
    # Optimising would answer the question, and so does mapping where one cell can hold it.
    passes = "strash,map,absorb" if question.circuit.input_count > _MOST_UNMAPPED else "gadgets"
    keyed = compile(question.circuit, passes=passes, layered=True, precision=_PRECISION, prove=True)
    return [_instance(keyed, answer) for answer in chance.secret.sample([question.sat, question.unsat], 2)]


def _instance(keyed: Network, answer: Answer) -> dict[str, Any]:
    network = Model.of(snapped(_with_key(keyed, answer.key)))
    verdict, reason = "unsat", answer.reason
    if answer.witness is not None:
        if network(answer.witness).tolist() != [1, 0]:
            raise MismatchError("the witness does not replay, which is a fault in reluc")
        verdict, reason = "sat", f"the witness replays on the network; {reason}"
    file = io.BytesIO()
    onnx_model.write(network, file, dtype="float32")
    return {
        "inputs": network.input_count,
        "neurons": network.neurons,
        "depth": len(network.layers) - 1,
        "verdict": verdict,
        "reason": reason,
        "witness": answer.witness,
        "model": base64.b64encode(zlib.compress(file.getbuffer(), 1)).decode(),
    }


def unpacked(model: str) -> bytes:
    return zlib.decompress(base64.b64decode(model))


def _with_key(network: Network, key: Sequence[int]) -> Network:
    """Fix the last inputs. They, and the neurons that read nothing else, go into biases; no weight depends on them."""
    inputs, rows = network.input_count - len(key), network.rows
    known = dict(enumerate(key, inputs))
    places = {at: at for at in range(inputs)}
    forms, kept = [], []
    for row, bias in enumerate(rows.biases.tolist()):
        terms = rows.terms(row)
        bias += sum(weight * known[source] for source, weight in terms.items() if source in known)
        varying = {places[source]: weight for source, weight in terms.items() if source not in known}
        if row < network.neurons and not varying:
            known[network.input_count + row] = max(bias, 0)
            continue
        forms.append(Affine(varying, bias, 0, 0))
        if row < network.neurons:
            places[network.input_count + row] = len(places)
            kept.append(row)
    assert network.upper is not None
    interface = Interface(network.interface.name, network.interface.inputs[:inputs], network.interface.outputs)
    layers = np.unique(np.searchsorted(kept, network.layers))
    return Network(interface, Rows.of(forms), layers, network.upper[kept], meaning=replace(network.meaning, dense=True))
