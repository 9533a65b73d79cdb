"""Networks from files and frameworks. Floats are taken at their exact values, and no file's code is run."""

import os
import re
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from reluc.ir.errors import RelucError

if TYPE_CHECKING:
    from reluc.backends.network_file.reader import NetworkFile

# Each module has `read(path)`.
_IMPORTERS = {".onnx": "from_onnx", ".safetensors": "from_safetensors"}
_PICKLES = (".pt", ".pth", ".pkl", ".ckpt")
NETWORK_SUFFIXES = (".json", *_IMPORTERS)

_HEAD = 1 << 16  # bytes of a .json file in which its first telling key is looked for
_TELLING_KEY = re.compile(rb'"(modules|format|graph)"\s*:')


def is_torch_module(thing: object) -> bool:
    """Nobody holds a module without having imported PyTorch, so this need not."""
    return "torch" in sys.modules and isinstance(thing, sys.modules["torch"].nn.Module)


def is_network_file(path: str | os.PathLike[str]) -> bool:
    """By its suffix. A .json file is a network unless it is a Yosys netlist, which has "modules"."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".json" and os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            key = _TELLING_KEY.search(file.read(_HEAD))
        return not key or key[1] != b"modules"
    return suffix in (*NETWORK_SUFFIXES, *_PICKLES)


def import_network(source: Any, certificate: bool = True) -> NetworkFile:
    """Read a PyTorch module, or a file: ONNX or safetensors by its suffix, else a network file."""
    from reluc.backends.network_file.reader import NetworkFile, read_network

    if is_torch_module(source):
        return NetworkFile(import_module(f"{__name__}.from_torch").read(source), None)
    if not isinstance(source, str | os.PathLike):
        raise RelucError(f"a network is a Model, a PyTorch module or a file's path, not {type(source).__name__}")
    suffix = os.path.splitext(source)[1].lower()
    if suffix in _PICKLES:
        cause = "loading a pickle can run its code; export the module as ONNX or safetensors, or pass it in Python"
        raise RelucError(cause, os.fspath(source))
    if suffix not in _IMPORTERS:
        return read_network(source, certificate)
    try:
        return NetworkFile(import_module(f"{__name__}.{_IMPORTERS[suffix]}").read(source), None)
    except RelucError as error:
        error.file = os.fspath(source)
        raise
