"""What a compile aims for, and the limits that it keeps."""

from dataclasses import dataclass, replace
from numbers import Integral

from reluc.ir.errors import RelucError, suggestion
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.prices import OBJECTIVES, Prices

# NVIDIA's GPUs round the operands of a float32 matrix product to TF32 by default, and keep 24 bits in the sums.
DEFAULT_OPERAND_BITS = FLOAT_TYPES["tf32"].significand_bits


@dataclass(frozen=True)
class Settings:
    objective: str = "neurons"
    precision: int | None = 24  # a budget in bits; None is unbounded
    max_fan_in: int | None = None
    layered: bool = False
    keep: tuple[str, ...] = ()  # nets that must survive
    seed: int = 0
    ports: str = "bits"  # or "integers"
    operand_bits: int | None = None  # significant bits of each weight and each neuron's value; None is unbounded
    harden: bool = False
    width: int | None = None  # exactly so many neurons in each hidden layer
    depth: int | None = None  # exactly so many hidden layers

    def __post_init__(self) -> None:
        if not isinstance(self.objective, str) or self.objective not in OBJECTIVES:
            raise RelucError(f'unknown objective "{self.objective}"{suggestion(str(self.objective), OBJECTIVES)}')
        if not isinstance(self.ports, str) or self.ports not in ("bits", "integers"):
            raise RelucError(f'ports are "bits" or "integers", not "{self.ports}"')
        if not all(isinstance(name, str) for name in self.keep):
            raise RelucError(f"keep takes the names of nets, not {self.keep!r}")
        for name in ("layered", "harden"):
            if not isinstance(getattr(self, name), bool):
                raise RelucError(f"{name} is True or False, not {getattr(self, name)!r}")
        for name in ("precision", "max_fan_in", "seed", "operand_bits", "width", "depth"):
            if (value := getattr(self, name)) is None and name != "seed":
                continue
            if isinstance(value, bool) or not isinstance(value, Integral):
                raise RelucError(f"{name} is a whole number, not {value!r}")
            object.__setattr__(self, name, int(value))  # NumPy's integers overflow in shifts
        if self.max_fan_in is not None and self.max_fan_in < 2:
            raise RelucError(f"a fan-in of {self.max_fan_in} cannot combine two values; the least is 2")
        if self.seed < 0:
            raise RelucError("the seed must not be negative")
        for name, value in (("width", self.width), ("depth", self.depth)):
            if value is not None and value < 1:
                raise RelucError(f"the {name} must be at least 1, not {value}")
            if value is not None and not self.layered:
                raise RelucError(f"only a layered network has a chosen {name}; add --layered")
        if self.harden and self.ports != "bits":
            raise RelucError("hardening rounds each input to a bit, so it cannot be used with integer ports")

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

    @property
    def largest_value(self) -> int:
        """What a neuron's value may reach, and likewise an integer that a layer may have to carry."""
        return min(self.largest_total, 1 << self.operand_bits) if self.operand_bits else self.largest_total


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
