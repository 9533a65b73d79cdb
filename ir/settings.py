"""What a compile aims for, and the limits that it keeps."""

from dataclasses import dataclass, replace

from reluc.ir.errors import RelucError, suggestion
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.prices import OBJECTIVES, Prices


@dataclass(frozen=True)
class Settings:
    objective: str = "neurons"
    precision: int | None = 24  # a budget in bits; None is unbounded
    max_fan_in: int | None = None
    layered: bool = False
    keep: tuple[str, ...] = ()  # nets that must survive
    seed: int = 0
    ports: str = "bits"  # or "integers"

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise RelucError(f'unknown objective "{self.objective}"{suggestion(self.objective, OBJECTIVES)}')
        if self.max_fan_in is not None and self.max_fan_in < 2:
            raise RelucError(f"a fan-in of {self.max_fan_in} cannot combine two values; the least is 2")
        if self.ports not in ("bits", "integers"):
            raise RelucError(f'ports are "bits" or "integers", not "{self.ports}"')
        if self.seed < 0:
            raise RelucError("the seed must not be negative")

    @property
    def prices(self) -> Prices:
        prices = OBJECTIVES[self.objective]
        # Without skip connections, each level of depth brings a layer of copies.
        return (
            replace(prices, layer=(prices.neuron + 4 * prices.wire) / 8)
            if self.layered and not prices.layer
            else prices
        )

    @property
    def largest_total(self) -> int:
        """What the positive terms of a row in a draft may add up to, and likewise its negative ones."""
        from reluc.ir.draft import MAX_PRECISION

        return 1 << min(self.precision or MAX_PRECISION, MAX_PRECISION)


def precision_bits(precision: str | int) -> int | None:
    """The budget that a float type, "exact" or a number of bits stands for."""
    name = str(precision).lower()
    if name in FLOAT_TYPES:
        return FLOAT_TYPES[name].significand_bits
    if name == "exact":
        return None
    if name.isdecimal() and len(name) < 10 and int(name) > 0:
        return int(name)
    choices = [*FLOAT_TYPES, "exact"]
    raise RelucError(
        f'precision "{precision}" is none of {", ".join(choices)} or a number of bits{suggestion(name, choices)}'
    )
