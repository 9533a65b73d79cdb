"""Typed access to parsed JSON, with messages that name the place."""

from typing import Any

from reluc.ir.errors import RelucError

_KINDS = {dict: "an object", list: "a list", str: "a string", int: "an integer", bool: "true or false"}
_REQUIRED: Any = object()


def field(holder: Any, key: str, kind: type, where: str, default: Any = _REQUIRED) -> Any:
    """`holder[key]`, which must be of this kind. `where` names the holder."""
    if type(holder) is not dict:
        raise RelucError(f"{where} must be an object")
    value = holder.get(key)
    if value is None and default is not _REQUIRED:
        return default
    if type(value) is not kind:
        raise RelucError(f'"{key}" of {where} must be {_KINDS[kind]}' if key in holder else f'{where} has no "{key}"')
    return value


def list_field(holder: Any, key: str, kind: type, where: str, length: int | None = None) -> list[Any]:
    """`holder[key]`, which must be a list of entries of this kind."""
    values = field(holder, key, list, where)
    if not set(map(type, values)) <= {kind}:
        raise RelucError(f'each entry in "{key}" of {where} must be {_KINDS[kind]}')
    if length is not None and len(values) != length:
        raise RelucError(f'"{key}" of {where} has {len(values):,} entries and must have {length:,}')
    return values
