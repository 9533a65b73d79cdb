from dataclasses import dataclass
from typing import Literal

from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.passes import Pass


@dataclass(frozen=True)
class Interpolate(Pass):
    """Inoue's two hidden layers through the truth table: 2·2^(n/2) neurons, no skip connections, rational weights.

    The style is small weights, the paper's, or the paper's with thresholds rounded up to powers of two. `width` fixes
    the first layer.
    """

    takes = Circuit
    unbounded_precision = True
    style: Literal["small", "paper", "rounded"] = "small"
    width: int | None = None

    def __post_init__(self) -> None:
        if self.width == 0:
            raise RelucError('option "width" of pass "interpolate" is at least 1')

    def run(self, design: Circuit, settings: Settings) -> Network:
        from reluc.constructions.fitting import interpolated

        return interpolated(design, settings, self.style, self.width)
