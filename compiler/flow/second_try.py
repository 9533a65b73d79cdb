"""Running a level on words, and where that gains little, again on gates."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from reluc.flow.pipeline import as_network
from reluc.flow.routes import Step, straight_route
from reluc.ir.aig import strash
from reluc.ir.circuit import Circuit
from reluc.ir.measures import measure
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass
from reluc.passes.arithmetic import Arithmetic

# Gates show constants and redundancy that words hide. They seldom win once there are so many ANDs for each neuron.
_ANDS_A_NEURON: Final = 12
_MOST_OPERANDS: Final = 2000  # of a source that is worth compiling twice
_MOST_NEURONS: Final = 400


def route_with_second_try(
    passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]
) -> Iterator[Step]:
    route = straight_route(passes, design, settings, begin)
    has_words = isinstance(design, Circuit) and design.cells and passes and passes[0] == Arithmetic()
    if not (has_words and isinstance(design, Circuit) and len(design.operands) <= _MOST_OPERANDS):
        return route
    routes = [list(route)]
    networks = [as_network(routes[0][-1].design, settings)]
    neurons = networks[0].neurons
    if (
        routes[0][0].design is not design
        and neurons <= _MOST_NEURONS
        and strash(design).gates < _ANDS_A_NEURON * neurons
    ):
        routes.append(list(straight_route(passes[1:], design, settings, begin)))
        networks.append(as_network(routes[1][-1].design, settings))
    stats = [measure(network) for network in networks]
    prices = [settings.prices.total(s.neurons, s.wires, s.p_size, s.depth) for s in stats]
    return iter(routes[prices.index(min(prices))])
