"""Writing a table construction into a draft."""

from collections.abc import Sequence

from reluc.ir.affine import Affine
from reluc.ir.draft import DraftEditor


class RegionSink:
    """Writes a construction into a draft. A bound that interval arithmetic does not give gets a window, on just the
    leaves below it."""

    def __init__(self, editor: DraftEditor, leaves: Sequence[int]) -> None:
        self._editor = editor
        self._supports = {leaf: frozenset([leaf]) for leaf in leaves}

    def relu(self, form: Affine) -> Affine:
        plain = self._editor.form(form.terms.items(), form.bias)
        support = frozenset().union(*map(self._supports.__getitem__, form.terms))
        leaves = sorted(support) if plain.high > max(form.high, 0) else []
        neuron = self._editor.define(
            Affine(form.terms, form.bias, min(plain.low, 0), min(form.high, plain.high)), leaves, relu=True
        )
        (target,) = neuron.terms
        self._supports[target] = support
        return neuron
