"""Running a level on words, and where that gains little, again on gates."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from reluc.flow.pipeline import as_network
from reluc.flow.routes import Step, _price, straight_route
from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.measures import Stats, measure
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass
from reluc.passes.arithmetic import Arithmetic

# Gates show constants and redundancy that words hide. They seldom win once there are so many ANDs for each neuron.
_ANDS_A_NEURON: Final = 12
_MOST_OPERANDS: Final = 5000  # of a source that is worth compiling twice
_MOST_NEURONS: Final = 1000


def route_with_second_try(
    passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]
) -> Iterator[Step]:
    route = straight_route(passes, design, settings, begin)
    is_small = isinstance(design, Circuit) and design.cells and len(design.operands) <= _MOST_OPERANDS
    if not (isinstance(design, Circuit) and is_small and Arithmetic() in passes[:1]):
        return route

    def stats(steps: list[Step]) -> Stats:
        return measure(as_network(steps[-1].design, settings))

    on_words = list(route)
    first = stats(on_words)
    lowered_words = on_words[0].design is not design
    if lowered_words and first.neurons <= _MOST_NEURONS and strash(design).gates < _ANDS_A_NEURON * first.neurons:
        on_gates = list(straight_route(passes[1:], design, settings, begin))
        if _price(stats(on_gates), settings) < _price(first, settings):
            return iter(on_gates)
    return iter(on_words)
