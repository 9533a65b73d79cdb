"""Running a level on words, and where that gains little, again on gates."""

from collections.abc import Callable, Sequence
from typing import Final

from reluc.flow.pipeline import as_network
from reluc.flow.routes import Step, level_route, price
from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.measures import Stats, measure
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass
from reluc.passes.arithmetic import Arithmetic

# Gates show constants and redundancy that words hide. They seldom win once there are so many ANDs for each neuron.
_ANDS_A_NEURON: Final = 12
# The size of a source, and of its network, that is worth compiling twice.
_MOST_OPERANDS: Final = 5000
_MOST_NEURONS: Final = 1000


def route_with_second_try(
    passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]
) -> list[Step]:
    def stats(steps: list[Step]) -> Stats:
        return measure(as_network(steps[-1].design, settings))

    on_words = level_route(passes, design, settings, begin)
    # Where depth counts, the level's own route has tried both.
    if settings.prices.layer or not isinstance(design, Circuit) or Arithmetic() not in passes[:1]:
        return on_words
    if not design.cells or len(design.operands) > _MOST_OPERANDS or on_words[0].design is design:
        return on_words
    first = stats(on_words)
    if first.neurons > _MOST_NEURONS or strash(design).gates >= _ANDS_A_NEURON * first.neurons:
        return on_words
    on_gates = level_route(passes[1:], design, settings, begin)
    return on_gates if price(stats(on_gates), settings) < price(first, settings) else on_words
