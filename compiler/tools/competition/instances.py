"""One instance: a question as a snapped multilayer perceptron, its property, and its witness."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reluc.api.model import Model
from reluc.backends.files import write_text
from reluc.flow.driver import compile
from reluc.grammar.aiger import read_aiger
from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.errors import MismatchError, RelucError
from reluc.passes.snap.front import snapped
from reluc.tools.competition import questions
from reluc.tools.competition.questions import Question
from reluc.tools.families.recipes import family

# The size of each thing at the difficulties 1, 2, ...
_FACTOR_BITS = (2, 4, 7, 12, 20, 28)
_MULTIPLIER_BITS = (2, 3, 5, 8, 12, 16)
_FAMILY_SIZES = (3, 5, 8, 14, 24, 40)
# With more inputs than the last, float32's rounding in g could use up the margin.
_FREE_INPUTS = (3, 6, 12, 24, 100, 1000)
DIFFICULTIES = len(_FACTOR_BITS)

_PRECISION = 8  # bits. Small weights keep a verifier's tolerances from being amplified.


@dataclass(frozen=True)
class Request:
    """Plain data, so that it can travel to a worker."""

    kind: str
    subject: str  # a family, a name for `aiger`, or "commutativity"
    difficulty: int
    solvable: bool
    seed: int
    aiger: bytes | None = None

    def question(self) -> Question | None:
        chance = random.Random(f"{self.seed} {self.kind} {self.subject} {self.difficulty} {self.solvable}")
        level = self.difficulty - 1
        if self.kind == "factoring":
            return questions.factoring(_FACTOR_BITS[level], chance, self.solvable)
        if self.aiger is not None:
            source, free = read_aiger(Source(self.subject, self.aiger), ReadOptions()), _FREE_INPUTS[level]
        elif self.subject == "commutativity":
            return questions.commutativity(_MULTIPLIER_BITS[level], chance)
        else:
            source, free = _member(self.subject, _FAMILY_SIZES[level]), _FREE_INPUTS[-1]
        if self.kind == "reach":
            return questions.reach(source, free, chance, self.solvable)
        make: Callable[..., Question] = questions.fault if self.kind == "fault" else questions.miter
        return make(source, free, chance)


def _member(name: str, size: int) -> Circuit:
    member = family(name, size)
    if not isinstance(member, Circuit):
        raise RelucError(f"the members of {name} are networks, and an instance needs a circuit")
    return member


def write_instance(folder: Path, request: Request, name: str) -> dict[str, Any] | None:
    """Write the files, and return what the set's tables say of them. None if there is no such question."""
    question = request.question()
    if question is None:
        return None
    # Optimising would answer the question, and even hashing does so where the two sides are alike.
    passes = "strash,map,absorb" if strash(question.circuit).gates else "gadgets"
    network = Model.of(
        snapped(compile(question.circuit, passes=passes, layered=True, precision=_PRECISION, prove=True))
    )
    files = {"onnx": f"onnx/{name}.onnx", "vnnlib": f"vnnlib/{name}.vnnlib", "witness": ""}
    reason = question.reason
    if question.witness is not None:
        if network(question.witness).tolist() != [1, 0]:
            raise MismatchError("the witness does not replay, which is a fault in reluc")
        files["witness"], reason = f"witnesses/{name}.json", f"the witness replays on the network; {reason}"
    for file in filter(None, files.values()):
        (folder / file).parent.mkdir(exist_ok=True)
    network.save(folder / files["onnx"], dtype="float32")
    write_text(folder / files["vnnlib"], _property(network.input_count))
    if files["witness"]:
        write_text(folder / files["witness"], json.dumps(list(map(float, question.witness or ()))) + "\n")
    sizes = {"inputs": network.input_count, "neurons": network.neurons, "depth": len(network.layers) - 1}
    return files | sizes | {"verdict": "unsat" if question.witness is None else "sat", "reason": reason}


def _property(inputs: int) -> str:
    """VNN-LIB states the counterexample: `sat` means that some input meets every assertion."""
    lines = ["; Is there an input near a bit vector (Y_1 is the distance) on which the circuit's output Y_0 is 1?", ""]
    lines += [f"(declare-const X_{at} Real)" for at in range(inputs)]
    lines += ["(declare-const Y_0 Real)", "(declare-const Y_1 Real)", ""]
    for at in range(inputs):
        lines += [f"(assert (<= X_{at} 1.0))", f"(assert (>= X_{at} 0.0))"]
    return "\n".join([*lines, "", "(assert (>= Y_0 0.5))", "(assert (<= Y_1 0.125))", ""])
