"""Writing one gadget into a draft at many places: it runs once on placeholders, and NumPy copies the records."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from reluc.ir.affine import Affine, Sink, variable
from reluc.ir.arrays import Array
from reluc.ir.circuit import gather_spans, starts_of
from reluc.ir.draft import TARGET, WINDOW, Draft, record_block

Gadget = Callable[[Sink, Sequence[Affine]], Affine]


class Batch(NamedTuple):
    """The nodes `targets[i]` equal the gadget of the literals `operands[i]`, whose nodes are a cut below them."""

    gadget: Gadget
    targets: Array
    operands: Array


class _Template:
    """A sink that keeps records over placeholders: 0 is the target, then come the operands, then the new neurons."""

    def __init__(self, gadget: Gadget, arity: int) -> None:
        self.arity = arity
        self.equations: list[tuple[int, bool, Affine]] = []
        result = gadget(self, [variable(1 + i) for i in range(arity)])
        if self.equations and result.terms == {self.equations[-1][0]: 1} and not result.bias:
            self.equations[-1] = (0, True, self.equations[-1][2])  # the target is itself the last neuron
        else:
            self.equations.append((0, False, result))

    def relu(self, form: Affine) -> Affine:
        placeholder = 1 + self.arity + len(self.equations)
        self.equations.append((placeholder, True, form))
        return variable(placeholder, max(form.high, 0))

    def stamp(self, batch: Batch, first_new: int) -> list[Array]:
        """For each equation, its records at all places, as [places, record length]."""
        places, fresh = len(batch.targets), len(self.equations) - 1
        new = first_new + np.arange(places * fresh).reshape(fresh, places).T
        names = np.column_stack([batch.targets, batch.operands >> 1, new])
        negated = np.zeros(names.shape, np.int8)
        negated[:, 1 : 1 + self.arity] = batch.operands & 1
        blocks = []
        for target, relu, form in self.equations:
            reads, weights = list(form.terms), np.array(list(form.terms.values()), np.int64)
            blocks.append(
                record_block(
                    names[:, target], WINDOW, relu, 0, max(form.high, 0) if target else 1,
                    form.bias + negated[:, reads] @ weights, names[:, reads], weights * (1 - 2 * negated[:, reads]),
                    leaves=names[:, 1 : 1 + self.arity],
                )
            )  # fmt: skip
        return blocks


def stamp(draft: Draft, batches: Iterable[Batch]) -> Draft:
    definitions: list[Array] = []
    claims: list[Array] = []
    first_new = draft.variables
    for batch in (batch for batch in batches if len(batch.targets)):
        *neurons, claim = _Template(batch.gadget, batch.operands.shape[1]).stamp(batch, first_new)
        first_new += len(neurons) * len(claim)
        definitions += neurons
        claims.append(claim)
    if not claims:
        return draft
    # Readers are claimed before what they read, so that each window still finds plain gates between it and its cut.
    records, starts = _joined(claims)
    starts, positions = gather_spans(starts, np.argsort(-records[starts[:-1] + TARGET], kind="stable"))
    if definitions:
        defined, defined_starts = _joined(definitions)
        draft = draft.extended(defined, defined_starts[:-1])
    return draft.extended(records[positions], starts[:-1])


def _joined(blocks: Sequence[Array]) -> tuple[Array, Array]:
    lengths = np.concatenate([np.full(len(block), block.shape[1]) for block in blocks])
    return np.concatenate([block.ravel() for block in blocks]), starts_of(lengths)
