"""Merging neurons into their readers, which builds ANDs and ORs wider than any cut or window.

Where A is never positive and w > 0, max(0, A + w·max(0, B)) is max(0, A + w·B): both are 0 unless B is positive.
A neuron that all its readers can absorb is no longer needed.
"""

from collections import defaultdict

from reluc.ir.affine import Affine, total
from reluc.ir.draft import ABSORB, Draft, DraftEditor
from reluc.ir.liveness import live_equations
from reluc.ir.settings import Settings
from reluc.lowering.gates import lower_gates

_WIDEST = 256  # each step records the whole row again


def absorb(draft: Draft, settings: Settings) -> Draft:
    draft = lower_gates(draft, settings)
    graph = _Neurons(draft)
    editor = DraftEditor(draft)
    widest, price = min(_WIDEST, settings.max_fan_in or _WIDEST), settings.prices.neuron_in_wires

    def fits(form: Affine) -> bool:
        length = graph.length(form) if settings.max_fan_in else len(form.terms)
        return length <= widest and graph.magnitude(form) <= settings.largest_total

    for neuron, form in graph.forms.items():
        readers = graph.readers[neuron]
        if not readers or (graph.length(form) - 1) * (len(readers) - 1) > price + 2:
            continue
        merged = {reader: result for reader in readers if (result := graph.merged(reader, neuron)) and fits(result)}
        is_freed = len(merged) == len(readers) and neuron not in graph.pinned
        if not is_freed and not settings.prices.layer:  # where depth counts, a reader gains even if the neuron stays
            continue
        for reader, result in merged.items():
            stops = list(graph.forms[reader].terms | form.terms)
            editor.claim(
                reader, Affine(result.terms, result.bias, *graph.ranges[reader]), ABSORB, [neuron], stops, relu=True
            )
            graph.replace(reader, result)
        if is_freed:
            graph.replace(neuron, total([]))
    return editor.finish()


class _Neurons:
    """The neurons' forms, seen through negations and other linear variables of one term."""

    def __init__(self, draft: Draft) -> None:
        inputs = draft.circuit.input_count
        self.forms: dict[int, Affine] = {}
        self.readers: dict[int, dict[int, None]] = defaultdict(dict)
        self.ranges = dict.fromkeys(range(inputs + 1), (0, 1))
        self.lengths: dict[int, int] = {}  # of linear variables, flattened
        self.pinned: set[int] = set()  # read by a linear form or an output
        aliases: dict[int, tuple[int, int, int]] = {}
        for variable, relu, low, high, bias, reads in live_equations(draft):
            self.ranges[variable] = low, high
            terms: dict[int, int] = defaultdict(int)
            for read, weight in reads:
                read, factor, offset = aliases.get(read, (read, 1, 0))
                terms[read] += weight * factor
                bias += weight * offset
            form = Affine({read: weight for read, weight in terms.items() if weight}, bias, 0, 0)
            if relu:
                self.replace(variable, form)
            elif len(form.terms) == 1:
                aliases[variable] = (*next(iter(form.terms.items())), bias)
            else:
                self.pinned.update(form.terms)
                self.lengths[variable] = min(self.length(form), _WIDEST)
        self.pinned.update(aliases.get(node, (node,))[0] for node in (draft.circuit.outputs >> 1).tolist())

    def replace(self, neuron: int, form: Affine) -> None:
        for read in self.forms[neuron].terms if neuron in self.forms else ():
            del self.readers[read][neuron]
        for read in form.terms:
            self.readers[read][neuron] = None
        self.forms[neuron] = form

    def merged(self, reader: int, neuron: int) -> Affine | None:
        form = self.forms[reader]
        weight, rest = form.terms[neuron], {read: weight for read, weight in form.terms.items() if read != neuron}
        if weight < 0 or form.bias + sum(w * self.ranges[read][w > 0] for read, w in rest.items()) > 0:
            return None
        return Affine(rest, form.bias, 0, 0) + weight * self.forms[neuron]

    def length(self, form: Affine) -> int:
        return sum(self.lengths.get(read, 1) for read in form.terms)

    def magnitude(self, form: Affine) -> int:
        """At least the total of the positive terms, and that of the negative ones."""
        return abs(form.bias) + sum(
            abs(w) * max(1, self.ranges[read][1] - min(0, self.ranges[read][0])) for read, w in form.terms.items()
        )
