"""The word level: nets that together hold a number are computed as one value. docs/words.md gives the method."""

from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.settings import Settings
from reluc.passes.words.comparisons import ComparisonFinder
from reluc.passes.words.gates import References
from reluc.passes.words.lower import Lowering
from reluc.passes.words.plan import digits_at_once, plan
from reluc.passes.words.regular import regular
from reluc.passes.words.sums import find_sums
from reluc.passes.words.switches import SwitchFinder
from reluc.passes.words.word import Words


def lift_words(circuit: Circuit, settings: Settings) -> Draft:
    """A draft in which the words that pay have equations, and all other gates have none yet."""
    graph, patterns = regular(strash(circuit))
    references = References(graph)
    words = Words(find_sums(graph, patterns, references))
    ComparisonFinder(graph, patterns, references, words).find()
    SwitchFinder(graph, patterns, words).find()
    chosen = plan(graph, words, settings)
    if not chosen.all:
        return Draft.of(graph.circuit)
    editor = DraftEditor(Draft.of(graph.extended()))
    Lowering(editor, chosen, digits_at_once(settings.prices)).run()
    return editor.finish()
