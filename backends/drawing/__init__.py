"""Circuits and networks as graphs and pictures."""

import os

from reluc.backends.drawing.exchange import to_dot, to_graphml
from reluc.backends.drawing.schematic import to_svg
from reluc.backends.files import PathLike, write_text
from reluc.ir.arguments import checked
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.network import Network

_WRITERS = {"svg": to_svg, "dot": to_dot, "graphml": to_graphml}


@checked
def draw(design: Circuit | Network, path: PathLike, format: str | None = None) -> None:
    """Write a circuit or a network as .svg, .dot or .graphml. An SVG shows weights and net names, if it is small."""
    name = (format or os.path.splitext(path)[1]).lower().removeprefix(".")
    if name not in _WRITERS:
        raise RelucError("a drawing is written as .svg, .dot or .graphml", os.fspath(path))
    try:
        write_text(path, _WRITERS[name](design))
    except LimitError as error:
        raise LimitError(error.cause, os.fspath(path)) from None
