"""What stands in for branches and indexing. Each helper also works on plain integers, and on arrays of either."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from reluc.api.tracing import operations
from reluc.api.tracing.record import current, may_raise, refusal
from reluc.api.tracing.values import Number, Traced, as_bool, as_number, bounds, choose, guarded, is_bool, recorded


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`. They may be lists, tuples or dicts of one shape, or arrays."""
    if isinstance(condition, list | tuple):
        condition = np.array(condition, object)
    if isinstance(condition, np.ndarray) or isinstance(if_true, np.ndarray) or isinstance(if_false, np.ndarray):
        return _each(where, condition, if_true, if_false)
    if not isinstance(condition, Traced):
        return if_true if _number(condition) else if_false
    if not isinstance(if_true, list | tuple | dict):
        chosen = choose(+condition, _number(if_true), _number(if_false))
        return as_bool(chosen) if condition.record.meets_numpy and is_bool(if_true) and is_bool(if_false) else chosen
    if not isinstance(if_false, list | tuple | dict) or _keys(if_true) != _keys(if_false):
        raise refusal("the two choices of where() differ in shape")
    if isinstance(if_true, dict):
        return {key: where(condition, value, if_false[key]) for key, value in if_true.items()}
    return _like(if_true, (where(condition, *pair) for pair in zip(if_true, if_false, strict=True)))


def minimum(*values: Any) -> Any:
    """The least of several numbers, or of one list or array. Several arrays are compared element by element."""
    return _extreme(min, values)


def maximum(*values: Any) -> Any:
    """The largest of several numbers, or of one list or array. Several arrays are compared element by element."""
    return _extreme(max, values)


def lookup(table: Any, index: Any) -> Any:
    """`table[index]`, for a sequence, an array or a dict. The entries may be traced, or be rows.

    An index past the table is a don't-care, as Python would raise there.
    """
    if not isinstance(table, Sequence | Mapping | np.ndarray) or isinstance(table, str):
        raise refusal(f"lookup() takes a list, an array or a dict, and then the index; not {type(table).__name__}")
    if isinstance(index, list | tuple):
        return _like(index, (lookup(table, one) for one in index))
    if isinstance(index, np.ndarray):
        return _packed([lookup(table, one) for one in index.flat], index.shape)
    if not isinstance(index, Traced):
        entry = table[index if isinstance(table, Mapping) else _number(index)]
        return entry.item() if isinstance(entry, np.integer) else entry
    if isinstance(table, Mapping):
        keys = sorted(key for key in map(_number, table) if index.low <= key <= index.high)
        low, high = (keys[0], keys[-1]) if keys else (1, 0)
        if len(keys) != high - low + 1:
            raise refusal("the keys of a dict for lookup() must have no gap; fill it, or use a list")
        entries = [table[key] for key in keys]
    else:
        low, high = max(index.low, -len(table)), min(index.high, len(table) - 1)
        entries = list(table) if (low, high) == (0, len(table) - 1) else [table[at] for at in range(low, high + 1)]
    if not entries:
        raise refusal(f"this index is never among the table's {len(table):,} entries")
    fault = (index < low) | (index > high)
    if isinstance(fault, Traced):
        may_raise(f"this index can miss the table's {len(table):,} entries")
    return _entry(entries, low, index, fault)


def named(name: str, value: Any) -> Any:
    """`value`, whose bits become the nets `name[0]`, `name[1]`, ... of the circuit, for `keep` and for probes."""
    if not isinstance(name, str) or not name:
        raise refusal("named() takes a name, and then the value")
    if record := current.get():
        for label, number in leaves(name, value):
            if label in record.names:
                raise refusal(f'the name "{label}" is already taken; in a loop, number it as in f"round{{i}}"')
            record.names[label] = number
    return value


def leaves(name: str, value: Any) -> Iterator[tuple[str, Number]]:
    """The numbers in nested lists, tuples, arrays, dicts and records, each under its name."""
    if (number := as_number(value)) is not None:
        yield name or "y", number
    elif (members := members_of(value)) is not None:
        for key, member in members.items():
            yield from leaves(member_name(name, key), member)
    elif isinstance(value, np.ndarray):
        yield from leaves(name, value.item())
    else:
        raise refusal(f"{name or 'the result'} is of type {type(value).__name__}, and must hold whole numbers")


def members_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    is_sequence = isinstance(value, list | tuple | bytes | bytearray) or (isinstance(value, np.ndarray) and value.ndim)
    return dict(enumerate(value)) if is_sequence else None


def member_name(name: str, key: Any) -> str:
    return (f"{name}.{key}" if name else key) if isinstance(key, str) else f"{name or 'y'}[{key}]"


def _like(model: Any, items: Iterable[Any]) -> Any:
    return model._make(items) if hasattr(model, "_make") else type(model)(items)


def _keys(value: Any) -> Any:
    return value.keys() if isinstance(value, dict) else len(value)


def _number(value: Any) -> Number:
    if (number := as_number(value)) is None:
        raise refusal(f"expected a whole number, not {type(value).__name__}")
    return number


def _each(function: Callable[..., Any], *arrays: Any) -> Any:
    """Element by element, as NumPy broadcasts."""
    together = np.broadcast(*(np.asarray(array, object) for array in arrays))
    return _packed([function(*elements) for elements in together], together.shape)


def _packed(items: list[Any], shape: tuple[int, ...]) -> Any:
    """An array of machine integers if they all fit, so that a function on plain arrays goes on with plain arrays."""
    array = np.array(items, object)
    array = array.reshape(shape + array.shape[1:])
    if any(isinstance(item, Traced) for item in array.flat):
        return array.view(Traced.array_type)
    try:
        return array.astype(np.int64) if all(as_number(item) is not None for item in array.flat) else array
    except OverflowError:
        return array


def _extreme(pick: Callable[..., int], values: Any) -> Any:
    if len(values) == 2 and {type(values[0]), type(values[1])} <= {int, Traced}:  # nearly every call
        return _better(pick, *values)
    if len(values) == 1 and isinstance(values[0], Iterable):
        values = values[0].flat if isinstance(values[0], np.ndarray) else values[0]
    if not (values := list(values)):
        raise refusal(f"{pick.__name__}imum() needs at least one number")
    if any(isinstance(value, np.ndarray | list | tuple) for value in values):
        return _each(lambda *elements: _extreme(pick, elements), *values)
    values = [_number(value) for value in values]
    while len(values) > 1:  # as a tree, which is the least deep
        odd = values[len(values) & ~1 :]
        values = [_better(pick, a, b) for a, b in zip(values[::2], values[1::2], strict=False)] + odd
    return values[0]


def _better(pick: Callable[..., int], a: Number, b: Number) -> Number:
    low, high = map(pick, bounds(a), bounds(b), strict=True)
    if bounds(b)[1] <= bounds(a)[0]:
        return a if pick is max else b
    if bounds(a)[1] <= bounds(b)[0]:
        return b if pick is max else a
    return choose(a < b, *((b, a) if pick is max else (a, b)), (low, high))


def _entry(entries: list[Any], low: int, index: Traced, fault: Number) -> Any:
    """The entry for an index, where the first is that for `low`."""
    if isinstance(first := entries[0], list | tuple | np.ndarray):
        if any(not isinstance(row, list | tuple | np.ndarray) or len(row) != len(first) for row in entries):
            raise refusal("the rows of this table differ in length")
        columns = [_entry(list(column), low, index, fault) for column in zip(*entries, strict=True)]
        return _packed(columns, (len(columns),)) if isinstance(first, np.ndarray) else _like(first, columns)
    if not (constant := set(map(type, entries)) == {int}):
        entries = list(map(_number, entries))
        constant = not any(isinstance(entry, Traced) for entry in entries)
    # The low bits of the index tell its values apart, so each entry goes where those bits point.
    size = 1 << (len(entries) - 1).bit_length()
    entries = entries + entries[-1:] * (size - len(entries))
    entries = entries[-low % size :] + entries[: -low % size]
    if constant:
        table, least, most = _table(tuple(entries))
        value = recorded(table, (index,), least, most)
    else:
        lows, highs = zip(*map(bounds, entries), strict=True)
        value = entries[0] if size == 1 else recorded(operations.select, (index, *entries), min(lows), max(highs))
    return guarded(value, fault) if isinstance(fault, Traced) else value


@lru_cache(64)  # so that the uses of an S-box share one
def _table(entries: tuple[int, ...]) -> tuple[operations.Table, int, int]:
    return operations.Table(entries), min(entries), max(entries)
