"""NumPy arrays of traced values. NumPy's loops over objects do the arithmetic, and this adds what would branch."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reluc.api.tracing import operations
from reluc.api.tracing.helpers import maximum, minimum, where
from reluc.api.tracing.record import note_numpy, refusal
from reluc.api.tracing.values import AnyBool, Number, Traced, as_number, bounds, is_bool

_TESTS: dict[Any, Any] = {
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.logical_not: lambda a: a == 0,
    np.logical_and: lambda a, b: _truth(a) & _truth(b),
    np.logical_or: lambda a, b: _truth(a) | _truth(b),
    np.logical_xor: lambda a, b: _truth(a) ^ _truth(b),
}
_BRANCHING: dict[Any, Any] = {
    np.maximum: lambda a, b: _keeping_truth(maximum(a, b), a, b),
    np.minimum: lambda a, b: _keeping_truth(minimum(a, b), a, b),
    np.sign: lambda a: (a > 0) - (a < 0),
    np.bitwise_count: lambda a: a.bit_count(),
}


class _Truth(AnyBool):
    """A traced `numpy.bool`: ~ is NOT, and between two of them + is OR."""

    __slots__ = ()

    def __invert__(self) -> Any:
        return _as_truth(self ^ 1)

    def __sub__(self, other: Any) -> Any:
        if is_bool(other):
            raise refusal("NumPy does not subtract truth values; use ^, or convert one with astype(int)")
        return +self - other


def _logical(name: str, function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: _Truth, other: Any) -> Any:
        if is_bool(other):
            return _as_truth(function(+self, _plain(other)))
        return getattr(Traced, name)(self, other)

    return method


for _name, _function in {
    "add": operator.or_,
    "mul": operator.and_,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}.items():
    for _method in (f"__{_name}__", f"__r{_name}__"):
        setattr(_Truth, _method, _logical(_method, _function))


def _truth(value: Number) -> Number:
    number = as_number(value)
    return number if bounds(number) == (0, 1) else number != 0


def _as_truth(bit: Any) -> Any:
    return _Truth(bit.record, operations.guard, (+bit, 0), 0, 1) if isinstance(bit, Traced) else np.bool_(bit)


def _keeping_truth(chosen: Any, a: Any, b: Any) -> Any:
    """A choice between two truth values is one too."""
    return _as_truth(chosen) if is_bool(a) and is_bool(b) else chosen


def _plain(value: Any) -> Any:
    return +value if isinstance(value, Traced) else int(value) if isinstance(value, np.bool_) else value


class TracedArray(np.ndarray):
    """An array of objects, on which comparisons, `maximum`, `where` and the like do not ask for a truth value."""

    def __array_ufunc__(self, *arguments: Any, **keywords: Any) -> Any:
        return _apply_ufunc(*arguments, **keywords)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        return _apply_function(function, arguments, keywords)

    def __setitem__(self, key: Any, value: Any) -> None:
        """What is stored becomes a number among numbers, and a truth value among those, as in NumPy."""
        if self.size and (held := self.flat[0]) is not None:
            value = np.frompyfunc((lambda one: _as_truth(_truth(one))) if is_bool(held) else _plain, 1, 1)(_bare(value))
        super().__setitem__(key, value)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        if np.dtype(dtype) == np.bool_:
            return self != 0
        if np.dtype(dtype) not in (np.int64, object):
            raise refusal(f"traced values are unbounded, and cannot become {np.dtype(dtype)}; wrap them with &")
        return _traced(np.frompyfunc(_plain, 1, 1)(_bare(self)))

    def clip(self, min: Any = None, max: Any = None) -> Any:  # type: ignore[override]
        return _clip(self, min, max)

    def argmax(self, axis: int | None = None) -> Any:  # type: ignore[override]
        return _place_of(maximum, self, axis)

    def argmin(self, axis: int | None = None) -> Any:  # type: ignore[override]
        return _place_of(minimum, self, axis)


Traced.array_type = TracedArray
for _hook in ("__array_ufunc__", "__array_function__"):  # a lone traced value meets NumPy as an array of them does
    setattr(Traced, _hook, getattr(TracedArray, _hook))


def _apply_ufunc(ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    note_numpy()
    operands = [_bare(value) for value in inputs]
    outputs = keywords.pop("out", ())
    if any(output.dtype != object for output in outputs):
        raise refusal("an array of machine numbers cannot take traced values; write a = a + b, or use dtype=object")
    if method == "at":
        operands[1] = inputs[1]
    elif method != "__call__" or ufunc.signature:  # sums count truth values, as NumPy's do
        if ufunc.signature and all(is_bool(next(one.flat, 0)) for one in operands):
            raise refusal("a product of two arrays of truth values is ambiguous; convert one with astype(int)")
        if ufunc is np.add or ufunc.signature:
            operands = [np.asarray(np.frompyfunc(_plain, 1, 1)(operand), object) for operand in operands]
    if ufunc in _TESTS or ufunc in _BRANCHING:
        test = _TESTS.get(ufunc)
        function = (lambda *values: _as_truth(test(*values))) if test else _BRANCHING[ufunc]
        identity = {"identity": ufunc.identity} if ufunc.nin == 2 else {}
        ufunc = np.frompyfunc(function, ufunc.nin, 1, **identity)
        keywords.pop("dtype", None)
    elif ufunc is np.divmod:
        ufunc = np.frompyfunc(divmod, 2, 2)
    if outputs:
        keywords["out"] = tuple(map(_bare, outputs))
    return _traced(getattr(ufunc, method)(*operands, **keywords))


def _apply_function(function: Any, arguments: Any, keywords: Any) -> Any:
    note_numpy()
    if function in _FUNCTIONS:
        return _FUNCTIONS[function](*arguments, **keywords)
    return _traced(function._implementation(*arguments, **keywords))


def _bare(value: Any) -> Any:
    """A plain array of Python's objects, so that NumPy neither calls back nor wraps."""
    return np.asarray(value.item() if isinstance(value, np.generic) else value, object)


def _traced(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_traced, result))
    return result.view(TracedArray) if isinstance(result, np.ndarray) and result.dtype == object else result


def _where(condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        raise refusal("the places where a traced condition holds are not known; give where() its two choices")
    chosen = np.frompyfunc(lambda test, a, b: _keeping_truth(where(test, a, b), a, b), 3, 1)
    return _traced(chosen(*map(_bare, (condition, *choices))))


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(condition, choice, default)
    return default


def _concatenate(arrays: Any, axis: int | None = 0, **keywords: Any) -> Any:
    """Truth values that join numbers become numbers."""
    joined = _traced(np.concatenate([_bare(array) for array in arrays], axis))
    if not all(map(is_bool, joined.flat)):
        joined = joined.astype(object)
    if keywords.get("out") is not None:
        keywords["out"][...] = joined
    return joined if keywords.get("dtype") is None else joined.astype(keywords["dtype"])


def _clip(values: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for limit, bound in ((maximum, a_min), (maximum, min), (minimum, a_max), (minimum, max)):
        values = values if bound is None else limit(values, bound)
    return values


def _place_of(extreme: Callable[..., Any], values: Any, axis: int | None = None) -> Any:
    """The first place that holds the extreme, by a tournament."""
    rows = _bare(values).ravel() if axis is None else np.moveaxis(_bare(values), axis, -1)
    if rows.ndim > 1:
        return _traced(np.array([_place_of(extreme, row, -1) for row in rows], object))
    players = list(enumerate(rows))
    while len(players) > 1:
        winners = [
            (where(a < b if extreme is maximum else b < a, second, first), extreme(a, b))
            for (first, a), (second, b) in zip(players[::2], players[1::2], strict=False)
        ]
        players = winners + players[2 * len(winners) :]
    return players[0][0]


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.select: _select,
    np.concatenate: _concatenate,
    np.clip: _clip,
    np.argmax: partial(_place_of, maximum),
    np.argmin: partial(_place_of, minimum),
    np.count_nonzero: lambda values, axis=None: (values != 0).sum(axis),
}
