"""What every command and call does with "a circuit or a network", in whatever form it comes."""

import os
from collections.abc import Sequence
from typing import Any

from reluc.api.model import Model, load
from reluc.api.reading import read
from reluc.backends.importers import is_network_file, is_torch_module
from reluc.grammar.formats import as_circuit
from reluc.ir.arguments import require
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network


def as_design(source: Any, certificate: bool = True, **read_options: Any) -> Circuit | Model:
    """A Circuit, a network or a PyTorch module, or the path of a file that holds one, or a circuit's several files.

    Only a proof needs a network's `certificate`. The other keywords are those of `read`.
    """
    is_list = isinstance(source, Sequence) and not isinstance(source, str | bytes)
    parts = list(source) if is_list else [source]
    if not any(_is_network(part, require("format", read_options.get("format"), str | None)) for part in parts):
        if not isinstance(source, Circuit) and (strays := [part for part in parts if not _is_path(part)]):
            raise RelucError(
                "a source is a file's path, a list of them, a Circuit, a network or a PyTorch module, "
                f"not {type(strays[0]).__name__}"
            )
        return as_circuit(source, **read_options) if isinstance(source, Circuit) else read(parts, **read_options)
    if len(parts) > 1:
        raise RelucError(f"a network is one source, and {len(parts)} were given")
    if given := [name for name, value in read_options.items() if is_given(value)]:
        raise RelucError(f'the option "{given[0]}" is for reading circuits, and this source is a network')
    return as_model(parts[0], certificate)


def as_model(network: Any, certificate: bool = True) -> Model:
    """A network, a PyTorch module, or the path of a .json, .onnx or .safetensors file."""
    return Model.of(network) if isinstance(network, Network) else load(network, certificate)


def is_given(option: object) -> bool:
    """The command line passes an option that was left out as None or as an empty collection."""
    return option is not None and not (isinstance(option, tuple | list | dict) and not option)


def _is_path(thing: object) -> bool:
    return isinstance(thing, str | os.PathLike)


def _is_network(thing: Any, format: str | None) -> bool:
    return (
        isinstance(thing, Network)
        or is_torch_module(thing)
        or (_is_path(thing) and not format and is_network_file(thing))
    )
