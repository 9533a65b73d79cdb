"""The word level: nets that together hold a number are computed as one value. docs/words.md gives the method."""

from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft, DraftEditor
from reluc.optimiser.words.comparisons import ComparisonFinder
from reluc.optimiser.words.graph import References
from reluc.optimiser.words.lower import Lowering
from reluc.optimiser.words.parities import find_parities
from reluc.optimiser.words.plan import plan
from reluc.optimiser.words.regular import regular
from reluc.optimiser.words.sums import find_sums
from reluc.optimiser.words.switches import SwitchFinder
from reluc.optimiser.words.word import Parity, Words
from reluc.optimiser.xor_regions import folding_suits
from reluc.settings import Settings

_MOSTLY = 0.9


def lift_words(circuit: Circuit, settings: Settings) -> Draft:
    """A draft in which the words that pay have equations, and all other gates have none yet."""
    graph, cells = regular(strash(circuit))
    references = References(graph)
    words = Words(find_sums(graph, cells, references))
    ComparisonFinder(graph, cells, references, words).find()
    find_parities(graph, cells, references, words)
    SwitchFinder(graph, cells, words).find()
    chosen = plan(graph, words, settings)
    if folding_suits(settings) and _mostly_inner_parities(chosen, graph.first_gate):
        chosen = plan(graph, Words(word for word in words if not isinstance(word, Parity)), settings)
    if not chosen.all:
        return Draft.of(graph.circuit)
    editor = DraftEditor(Draft.of(graph.extended()))
    Lowering(editor, chosen, shallow=settings.prices.layer > 0).run()
    return editor.finish()


def _mostly_inner_parities(words: Words, first_gate: int) -> bool:
    """XORs between layers of other gates, as in a cipher, are left to the pass `xors`. Folded now, they would hide the
    few inputs of each S-box from the pass `tables`."""
    parities = [word for word in words if isinstance(word, Parity)]
    are_gates = [term >> 1 >= first_gate for word in parities for term in word.terms]
    return len(parities) > _MOSTLY * len(words.all) and 2 * sum(are_gates) > len(are_gates)
