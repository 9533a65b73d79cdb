"""What a user can tell the readers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from reluc.ir.arguments import require
from reluc.ir.errors import RelucError


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # in place of the suffix
    top: str | None = None  # the top module, model or function
    parameters: Mapping[str, str | int] = field(default_factory=dict)  # of the top module or function
    defines: Mapping[str, str | int] = field(default_factory=dict)  # Verilog macros
    include_dirs: Sequence[str] = ()
    liberty: Sequence[str] = ()  # Liberty files that define cells
    cells: str | None = None  # the vendor whose primitives are defined, like "xilinx"
    flip_flops: Sequence[str] = ()  # cells to read as D flip-flops, each like "dff(clock,q,d)"
    mux_order: str | None = None  # the operands of Bench's MUX, like "s10": select, if 1, if 0
    unroll: int | None = None  # clock cycles from the reset state
    set: Mapping[str, str | int | bytes | Sequence[int]] = field(
        default_factory=dict
    )  # constants for input ports or their bits

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.type == Sequence[str]:
                value = tuple(texts_in(() if value is None else value, option.name))
            elif value is None and option.default_factory is dict:
                value = {}
            object.__setattr__(self, option.name, require(option.name, value, option.type))


def texts_in(given: Any, name: str) -> list[str]:
    """The strings or paths of the argument `name`, which is one of them or a list."""
    given = require(name, given, str | os.PathLike | Sequence[str | os.PathLike[str]])
    texts = [os.fsdecode(item) for item in ([given] if isinstance(given, str | os.PathLike) else given)]
    if any("\0" in text for text in texts):
        raise RelucError(f"{name} must be text without a NUL character")
    return texts
