"""What a user can tell the readers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from reluc.ir.errors import RelucError


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # in place of the suffix
    top: str | None = None  # the top module, model or function
    parameters: Mapping[str, str | int] = field(default_factory=dict)  # of the top module or function
    defines: Mapping[str, str] = field(default_factory=dict)  # Verilog macros
    include_dirs: Sequence[str] = ()
    liberty: Sequence[str] = ()  # Liberty files that define cells
    cells: str | None = None  # the vendor whose primitives are defined, like "xilinx"
    flip_flops: Sequence[str] = ()  # cells to read as D flip-flops, each like "dff(clock,q,d)"
    mux_order: str | None = None  # the operands of Bench's MUX, like "s10": select, if 1, if 0
    unroll: int | None = None  # clock cycles from the reset state
    set: Mapping[str, str | int] = field(default_factory=dict)  # constants for input ports or their bits

    def __post_init__(self) -> None:
        for name in ("format", "top", "cells", "mux_order"):
            if not isinstance(value := getattr(self, name), str | None):
                raise _wrong_type(name, "a string", value)
        for name in ("include_dirs", "liberty", "flip_flops"):
            object.__setattr__(self, name, tuple(texts_in(getattr(self, name) or (), name)))
        for name in ("parameters", "defines", "set"):
            object.__setattr__(self, name, _assignments(getattr(self, name), name))
        if self.unroll is not None:
            if not isinstance(self.unroll, Integral) or isinstance(self.unroll, bool):
                raise _wrong_type("unroll", "a whole number of cycles", self.unroll)
            object.__setattr__(self, "unroll", int(self.unroll))


def texts_in(given: Any, name: str) -> list[str]:
    """The strings or paths of the argument `name`, which is one of them or a list."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]
    texts = [os.fspath(item) if isinstance(item, os.PathLike) else item for item in items]
    for text in texts:
        if not isinstance(text, str) or "\0" in text:
            raise _wrong_type(name, "a string or a path, or a list of them", text)
    return texts


def _assignments(given: Any, name: str) -> dict[str, str | int]:
    if not isinstance(given, Mapping | None):
        raise _wrong_type(name, "a dict by name", given)
    for key, value in (given or {}).items():
        if not isinstance(key, str):
            raise _wrong_type(f"each key of {name}", "a string", key)
        if not isinstance(value, str | Integral):
            raise _wrong_type(f'{name}["{key}"]', "a whole number or a string", value)
    return {key: value if isinstance(value, str) else int(value) for key, value in (given or {}).items()}


def _wrong_type(name: str, wanted: str, value: object) -> RelucError:
    shown = f"{value!r:.60}" if isinstance(value, str | bytes | float | None) else f"of type {type(value).__name__}"
    return RelucError(f"{name} must be {wanted}, and it is {shown}")
