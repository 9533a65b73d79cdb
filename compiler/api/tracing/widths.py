"""The widths of a function's parameters, as users write them."""

import annotationlib
import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

import numpy as np

from reluc.ir.arguments import checked
from reluc.ir.errors import RelucError


@dataclass(frozen=True)
class Signed:
    bits: int


@checked
def signed(bits: int) -> Signed:
    """The width of a port that holds two's complement numbers."""
    return Signed(bits)


def annotation_texts(function: Any) -> dict[str, str]:
    return (
        annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
        if inspect.isfunction(function)
        else {}
    )


def annotated_widths(function: Any, names: Collection[str], constants: Mapping[str, Any]) -> dict[str, Any]:
    """The widths among the annotations of these parameters: `a: 8` or `a: Annotated[int, 8]`. They may use `n`."""
    widths = {}
    for name, text in annotation_texts(function).items():
        if name in names:
            width = evaluated_width(name, text, function, constants)
            width = get_args(width)[1] if get_origin(width) is Annotated else width
            width = evaluated_width(name, width, function, constants) if isinstance(width, str) else width
            if isinstance(width, int | np.integer | Signed | list | tuple | dict | np.ndarray):
                widths[name] = width
    return widths


def evaluated_width(name: str, text: str, function: Any, constants: Mapping[str, Any]) -> Any:
    """An expression that the user wrote, among the function's own names and the values of its other parameters."""
    defaults = {
        key: parameter.default
        for key, parameter in inspect.signature(
            function, annotation_format=annotationlib.Format.STRING
        ).parameters.items()
        if parameter.default is not parameter.empty
    }
    annotate = getattr(function, "__annotate__", None)
    enclosing = inspect.getclosurevars(annotate).nonlocals if inspect.isfunction(annotate) else {}
    try:
        return eval(
            text, {"signed": signed, **inspect.unwrap(function).__globals__, **enclosing, **defaults, **constants}
        )
    except Exception as error:
        raise RelucError(f'the width of "{name}" is {text:.60}, which fails: {error}') from None
