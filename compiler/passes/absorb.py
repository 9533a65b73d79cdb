"""Merging neurons into their readers, which builds ANDs and ORs wider than any cut or window.

Where A is never positive and w > 0, max(0, A + w·max(0, B)) is max(0, A + w·B): both are 0 unless B is positive.
A neuron that all its readers can absorb is no longer needed.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

from reluc.ir.affine import Affine, interval
from reluc.ir.draft import ABSORB, Draft, DraftEditor
from reluc.ir.settings import Settings
from reluc.passes import Pass

# Each merge records the whole row again, so the log grows with the square of a row's length. Rows past _WIDE terms
# therefore share one allowance, which is enough for a chain of a few thousand ANDs.
_WIDE = 256
_WIDE_TERMS = 1 << 20


@dataclass(frozen=True)
class Absorb(Pass):
    """Merge a neuron into the neurons that read it, as when an AND of ANDs becomes one wide AND."""

    takes = Draft

    def run(self, design: Draft, settings: Settings) -> Draft:
        from reluc.lowering.gates import lower_gates

        return _absorb(lower_gates(design, settings), settings)


def _absorb(draft: Draft, settings: Settings) -> Draft:
    editor, ranges = DraftEditor(draft), draft.graph.ranges()
    forms, readers, pinned, lengths = _neuron_forms(draft)
    widest, prices, allowance = settings.max_fan_in or math.inf, settings.prices, _WIDE_TERMS

    def length(form: Affine) -> int:
        return sum(lengths.get(read, 1) for read in form.terms)

    def merged(reader: int, neuron: int) -> Affine | None:
        rest, bias = dict(forms[reader].terms), forms[reader].bias
        weight = rest.pop(neuron)
        if weight < 0 or interval(rest.items(), bias, ranges.__getitem__)[1] > 0:
            return None
        form = Affine(rest, bias, 0, 0) + weight * forms[neuron]
        reach = sum(abs(w) * max(1, ranges[read][1] - min(0, ranges[read][0])) for read, w in form.terms.items())
        is_short = length(form) <= widest and (len(form.terms) <= _WIDE or allowance > 0)
        return form if is_short and abs(form.bias) + reach <= settings.largest_total else None

    # Merging only gives a reader terms that come earlier, so the readers of the neurons still to come never change.
    for neuron, form in forms.items():
        if not readers[neuron] or (length(form) - 1) * (len(readers[neuron]) - 1) > prices.neuron_in_wires + 2:
            continue
        results = {reader: result for reader in readers[neuron] if (result := merged(reader, neuron))}
        is_freed = len(results) == len(readers[neuron]) and neuron not in pinned
        if is_freed or prices.of_part(0, length(form) - 1, levels=-1) < 0:  # a reader saves a level even if it stays
            for reader, result in results.items():
                stops = list(forms[reader].terms | form.terms)
                forms[reader] = Affine(result.terms, result.bias, *ranges[reader])
                allowance -= len(stops) * (len(stops) > _WIDE)
                editor.claim(reader, forms[reader], ABSORB, [neuron], stops, relu=True)
    return editor.finish()


def _neuron_forms(draft: Draft) -> tuple[dict[int, Affine], dict[int, list[int]], set[int], dict[int, int]]:
    """Seen through negations and other linear variables of one term: each neuron's form, the neurons that read it, what
    linear forms and outputs read, and about how long each linear form will be once it is flattened."""
    forms: dict[int, Affine] = {}
    readers: dict[int, list[int]] = defaultdict(list)
    pinned: set[int] = set()
    lengths: dict[int, int] = {}
    aliases: dict[int, tuple[int, int, int]] = {}
    for variable, relu, _, _, bias, reads in draft.graph.equations():
        terms: dict[int, int] = {}
        for read, weight in reads:
            read, factor, offset = aliases.get(read, (read, 1, 0))
            terms[read] = terms.get(read, 0) + weight * factor
            bias += weight * offset
        terms = {read: weight for read, weight in terms.items() if weight}
        if relu:
            forms[variable] = Affine(terms, bias, 0, 0)
            for read in terms:
                readers[read].append(variable)
        elif len(terms) == 1:
            aliases[variable] = (*terms.popitem(), bias)
        else:
            pinned.update(terms)
            lengths[variable] = min(sum(lengths.get(read, 1) for read in terms), _WIDE)
    pinned.update(aliases.get(node, (node,))[0] for node in (draft.circuit.outputs >> 1).tolist())
    return forms, readers, pinned, lengths
