"""Choosing a back end by the suffix of a file."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from reluc.backends.files import PathLike, whole_file
from reluc.ir.errors import RelucError, suggestion

if TYPE_CHECKING:
    from reluc.ir.network import Network

# Each module has `write(network, file, **options)`.
_BACK_ENDS = {"json": "network_file.writer", "onnx": "onnx_model", "safetensors": "safetensors_file"}
_DRAWINGS = ("svg", "dot", "graphml")
FORMATS = (*_BACK_ENDS, *_DRAWINGS)


def format_of(path: PathLike, format: str | None = None) -> str:
    """The format that `save` would use. Call it before long work, to refuse a bad name early."""
    name = (format or os.path.splitext(path)[1]).lower().removeprefix(".")
    if name not in FORMATS:
        cause = f'unknown network format "{name}"' if name else "the name has no suffix"
        choices = ", ".join(f".{known}" for known in FORMATS)
        raise RelucError(f"{cause}; the formats are {choices}{suggestion(name, FORMATS)}", os.fspath(path))
    if not os.path.isdir(folder := os.path.dirname(path) or os.curdir):
        raise RelucError(f'cannot write it: there is no folder "{folder}"', os.fspath(path))
    return name


def save(
    network: Network, path: PathLike, format: str | None = None, dtype: str | None = None, inexact: bool = False
) -> None:
    """Write a network. The float formats take a `dtype`, and `inexact=True` lets them round a fitted network."""
    name = format_of(path, format)
    if name in _DRAWINGS:
        return import_module("reluc.backends.drawing").draw(network, path, name)
    options: dict[str, Any] = {} if name == "json" else {"dtype": dtype, "inexact": inexact}
    with whole_file(path) as file:
        import_module(f"reluc.backends.{_BACK_ENDS[name]}").write(network, file, **options)
