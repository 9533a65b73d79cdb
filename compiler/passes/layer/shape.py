"""The width and depth of a layered network, and their limits."""

from typing import TYPE_CHECKING, NamedTuple

from reluc.ir.errors import LimitError
from reluc.ir.settings import Settings

if TYPE_CHECKING:
    from reluc.ir.network import Network

MAX_NEURONS = 5_000_000


class Shape(NamedTuple):
    width: int
    depth: int

    @staticmethod
    def of(network: Network) -> Shape:
        layers = network.layers
        return Shape(int((layers[1:] - layers[:-1]).max(initial=0)), len(layers) - 1)

    def excess(self, settings: Settings) -> float:
        """How many times the shape asked for must grow to hold this one; 1 if it fits."""
        wider = self.width / settings.width if settings.width else 1
        deeper = self.depth / settings.depth if settings.depth else 1
        return max(wider, 1) * max(deeper, 1)


class ShapeError(LimitError):
    """The network has `reached` a shape that does not fit the one asked for."""

    def __init__(self, settings: Settings, reached: Shape) -> None:
        asked = " ".join(f"--{name} {size}" for name in Shape._fields if (size := getattr(settings, name)))
        width, depth = max(reached.width, settings.width or 0), max(reached.depth, settings.depth or 0)
        super().__init__(f"found no layout for {asked}; the nearest shape that fits is --width {width} --depth {depth}")
        self.settings, self.reached = settings, reached

    def __reduce__(self) -> tuple[type, tuple[Settings, Shape]]:
        return ShapeError, (self.settings, self.reached)


def require_size(neurons: int) -> None:
    if neurons > MAX_NEURONS:
        raise LimitError(f"the layered network would have {neurons:,} neurons, and the limit is {MAX_NEURONS:,}")
