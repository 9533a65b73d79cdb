"""The word level: nets that together hold a number are computed as one value. docs/words.md gives the method."""

from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.settings import Settings
from reluc.passes.words.comparisons import ComparisonFinder
from reluc.passes.words.graph import References
from reluc.passes.words.lower import Lowering
from reluc.passes.words.parities import find_parities
from reluc.passes.words.plan import plan
from reluc.passes.words.regular import regular
from reluc.passes.words.sums import find_sums
from reluc.passes.words.switches import SwitchFinder
from reluc.passes.words.word import Parity, Words
from reluc.passes.xors.regions import folding_suits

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
    narrow = bool(settings.operand_bits) and settings.objective != "depth"
    Lowering(editor, chosen, shallow=settings.prices.layer > 0, narrow=narrow).run()
    return editor.finish()


def _mostly_inner_parities(words: Words, first_gate: int) -> bool:
    """XORs between layers of other gates, as in a cipher, are left to the pass `xors`. Folded now, they would hide the
    few inputs of each S-box from the pass `tables`."""
    parities = [word for word in words if isinstance(word, Parity)]
    are_gates = [term >> 1 >= first_gate for word in parities for term in word.terms]
    return len(parities) > _MOSTLY * len(words.all) and 2 * sum(are_gates) > len(are_gates)
