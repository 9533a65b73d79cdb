"""Checking the arguments of public functions against their annotations."""

import inspect
from annotationlib import Format, ForwardRef
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from numbers import Integral, Real
from os import PathLike
from reprlib import repr as brief
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, cast, get_args, get_origin

from reluc.ir.errors import RelucError

_NAMES: dict[Any, str] = {
    NoneType: "None",
    bool: "True or False",
    int: "an integer",
    float: "a number",
    str: "a string",
    PathLike: "a path",
    Callable: "a function",
}
_LISTS = (Sequence, Iterable, list, tuple)


class _Mismatch(Exception):
    pass


def checked[Function: Callable[..., Any]](function: Function) -> Function:
    """Refuse an argument that does not match its annotation, as `require` does."""
    signature = cache(lambda: inspect.signature(function, annotation_format=Format.FORWARDREF))

    @wraps(function)
    def checking(*arguments: Any, **keywords: Any) -> Any:
        try:
            bound = signature().bind(*arguments, **keywords)
        except TypeError as error:
            raise RelucError(f"{function.__name__}(): {error}") from None
        for name, value in bound.arguments.items():
            parameter = signature().parameters[name]
            if parameter.kind == parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(require(f"each of {name}", one, parameter.annotation) for one in value)
            elif parameter.kind == parameter.VAR_KEYWORD:
                bound.arguments[name] = {key: require(key, one, parameter.annotation) for key, one in value.items()}
            else:
                bound.arguments[name] = require(name, value, parameter.annotation)
        return function(*bound.args, **bound.kwargs)

    return cast(Function, checking)


def require(name: str, value: Any, kind: Any) -> Any:
    """`value`, which must match the annotation `kind`. NumPy's scalars become Python's, and other iterables lists.

    `Any` matches everything, and so does a name that is imported for type checkers alone.
    """
    try:
        return _converted(value, kind)
    except _Mismatch:
        raise RelucError(f"{name} must be {_described(kind)}, not {brief(value)}") from None


def _converted(value: Any, kind: Any) -> Any:
    if kind is Any or kind is inspect.Parameter.empty or isinstance(kind, ForwardRef):
        return value
    if isinstance(kind, TypeAliasType):
        return _converted(value, kind.__value__)
    origin, parts = get_origin(kind) or kind or NoneType, get_args(kind)
    if origin is Union:
        for part in parts:
            try:
                return _converted(value, part)
            except _Mismatch:
                continue
    elif origin is Literal:
        if any(type(value) is type(part) and value == part for part in parts):
            return value
    elif origin in (bool, int, float):
        return _number(value.item() if getattr(value, "shape", None) == () else value, origin)
    elif origin in (Mapping, dict):
        if isinstance(value, Mapping):
            keys, entries = parts or (Any, Any)
            return {_converted(key, keys): _converted(entry, entries) for key, entry in value.items()}
    elif origin in _LISTS:
        return _collection(value, origin, parts)
    elif isinstance(value, origin):
        return value
    raise _Mismatch


def _number(value: Any, kind: type) -> Any:
    if kind is float and isinstance(value, Real):
        return value
    if isinstance(value, Integral) and (kind is int or value in (0, 1)):
        return kind(value)
    raise _Mismatch


def _collection(value: Any, origin: Any, parts: tuple[Any, ...]) -> Any:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        raise _Mismatch
    if isinstance(value, range) and parts[:1] == (int,) and origin is not tuple:
        return value  # it may be too long to go through
    entries = list(value)
    kinds = parts if origin is tuple and parts and parts[-1] is not ... else (parts or (Any,))[:1] * len(entries)
    if len(kinds) != len(entries):
        raise _Mismatch
    converted = list(map(_converted, entries, kinds, strict=True))
    return tuple(converted) if origin is tuple or (isinstance(value, tuple) and origin is not list) else converted


def _described(kind: Any) -> str:
    if isinstance(kind, TypeAliasType):
        return _described(kind.__value__)
    origin, parts = get_origin(kind) or kind or NoneType, get_args(kind)
    if origin is Union:
        return " or ".join(dict.fromkeys(map(_described, parts)))
    if origin is Literal:
        return " or ".join(f'"{part}"' if isinstance(part, str) else repr(part) for part in parts)
    if origin in _LISTS:
        return f"a list (each entry {_described(parts[0])})" if parts and parts[0] is not Any else "a list"
    if origin in (Mapping, dict):
        return f"a dict (each value {_described(parts[1])})" if parts and parts[1] is not Any else "a dict"
    name = getattr(origin, "__name__", "value")
    return _NAMES.get(origin) or f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"
