"""Traced integers. Each operator records an operation and the range of its result, and makes no gate yet."""

import operator
from collections.abc import Callable
from numbers import Integral
from numbers import Number as AnyNumber
from typing import Any, ClassVar, NoReturn

import numpy as np

from reluc.api.tracing import operations
from reluc.api.tracing.operations import MAX_WIDTH, width_of
from reluc.api.tracing.record import Record, current, is_printing, may_raise, note_numpy, refusal, users_frame
from reluc.ir.errors import LimitError

type Number = Any  # a Traced or a plain int, which take the same operators

_LIMIT = 1 << MAX_WIDTH
_OWN_FRAMES = 4  # at least, between a new value and the line that makes it
_NO_BRANCH = (
    "`if`, `while`, `and`, `or`, `not`, `in`, `min` and `max` cannot follow a traced value; "
    "use reluc.where, reluc.minimum or reluc.maximum, and & or | between comparisons"
)
_NO_INDEX = (
    "a traced value cannot be an index, a key or a count; "
    "use reluc.lookup(table, index), and shifts and masks in place of bytes or bin"
)
_NO_INT = (
    "a traced value cannot become a plain number; leave out int(), since a comparison is already 0 or 1, "
    "and give an array that takes traced values dtype=object"
)
_NO_FLOAT = "only whole numbers can be traced; use // for /, and scale fractions to integers"
_NO_BOOL = (
    "Python's and NumPy's truth values differ under this operator (for NumPy, + is OR and ~ is NOT); "
    "use | for OR, == 0 for NOT, and sum() or 1 * (a < b) to count"
)
_NO_TEXT = "a traced value has no digits to write; use shifts, masks and bit_count()"


def as_number(value: Any) -> Number:
    """A traced or plain integer, or None for anything else."""
    if type(value) is int or isinstance(value, Traced):
        return +value
    return int(value) if isinstance(value, Integral | np.bool_) else None


def bounds(value: Number) -> tuple[int, int]:
    return (value, value) if type(value) is int else (value.low, value.high)


def recorded(operation: Callable[..., int], operands: tuple[Number, ...], low: int, high: int) -> Number:
    """The result of an operation, which lies from `low` to `high` wherever it is defined."""
    if low == high:
        return low
    record = current.get()
    for operand in operands:
        if type(operand) is not int and operand.record is not record:
            raise refusal("this value was traced in another call of trace(), or on another thread")
    if high >= _LIMIT or low < -_LIMIT >> 1:
        raise _too_wide(width_of(low, high))
    assert record
    return Traced(record, operation, operands, low, high)


def _too_wide(bits: int) -> Exception:
    needs = f"{bits:,}" if bits < 1 << 40 else "over a trillion"
    return refusal(
        f"this value needs {needs} bits, and the limit is {MAX_WIDTH:,}; wrap earlier, with & or %", LimitError
    )


def add(a: Number, b: Number) -> Number:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_low == a_high == 0 or b_low == b_high == 0:
        return b if type(a) is int else a
    return recorded(operator.add, (a, b), a_low + b_low, a_high + b_high)


def subtract(a: Number, b: Number) -> Number:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a is b or b_low == b_high == 0:
        return 0 if a is b else a
    return recorded(operator.sub, (a, b), a_low - b_high, a_high - b_low)


def multiply(a: Number, b: Number) -> Number:
    if type(a) is int:
        a, b = b, a
    if type(b) is int:
        return a if b == 1 else recorded(operations.scale, (a, b), *sorted((a.low * b, a.high * b)))
    corners = [x * y for x in bounds(a) for y in bounds(b)]
    return recorded(operator.mul, (a, b), max(min(corners), 0) if a is b else min(corners), max(corners))


def bitwise_and(a: Number, b: Number) -> Number:
    if type(a) is int:
        a, b = b, a
    ones = (1 << a.high.bit_length()) - 1
    if a is b or (type(b) is int and (b == -1 or (a.low >= 0 and b & ones == ones))):
        return a
    if type(b) is int and a.low >= 0:
        b &= ones
    highs = [high for low, high in (bounds(a), bounds(b)) if low >= 0]
    return recorded(operator.and_, (a, b), *((0, min(highs)) if highs else _any_bits(a, b)))


def bitwise_or(a: Number, b: Number) -> Number:
    return a if a is b else _bitwise(operator.or_, a, b)


def bitwise_xor(a: Number, b: Number) -> Number:
    return 0 if a is b else _bitwise(operator.xor, a, b)


def _bitwise(operation: Callable[..., int], a: Number, b: Number) -> Number:
    if type(a) is int:
        a, b = b, a
    low, high = bounds(b)
    if low == high == 0:
        return a
    if low < 0 or a.low < 0:
        return recorded(operation, (a, b), *_any_bits(a, b))
    return recorded(operation, (a, b), 0, min((1 << (a.high | high).bit_length()) - 1, a.high + high))


def _any_bits(a: Number, b: Number) -> tuple[int, int]:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    half = 1 << width_of(min(a_low, b_low), max(a_high, b_high)) - 1
    return -half, half - 1


def shift_left(value: Number, amount: Number) -> Number:
    if bounds(amount)[0] < 0:
        return _with_any_amount(shift_left, value, amount)
    if bounds(value) == (0, 0):
        return 0
    if bounds(amount)[1] > MAX_WIDTH:
        raise _too_wide(width_of(*bounds(value)) + bounds(amount)[1])
    if type(amount) is int:
        return value * (1 << amount)
    corners = [x << y for x in bounds(value) for y in bounds(amount)]
    return recorded(operations.shift_left, (value, amount), min(corners), max(corners))


def shift_right(value: Number, amount: Number) -> Number:
    (low, high), (least, most) = bounds(value), bounds(amount)
    if least < 0:
        return _with_any_amount(shift_right, value, amount)
    if not most:
        return value
    corners = (low >> least, low >> most, high >> least, high >> most)
    return recorded(operations.shift_right, (value, amount), min(corners), max(corners))


def _with_any_amount(shift: Callable[[Number, Number], Number], value: Number, amount: Number) -> Number:
    if (most := bounds(amount)[1]) < 0:
        raise ValueError("negative shift count")
    may_raise("this shift count can be negative")
    return guarded(shift(value, recorded(operations.guard, (amount, 0), 0, most)), amount < 0)


def guarded(value: Number, fault: Number) -> Number:
    return recorded(operations.guard, (value, fault), *bounds(value))


def less(a: Number, b: Number) -> Number:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return 0 if a is b else recorded(operator.lt, (a, b), int(a_high < b_low), int(a_low < b_high))


def equal(a: Number, b: Number) -> Number:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return 1 if a is b else recorded(operator.eq, (a, b), 0, int(a_low <= b_high and b_low <= a_high))


def choose(condition: Number, a: Number, b: Number, within: tuple[int, int] | None = None) -> Number:
    """`a` where the condition is not 0, else `b`. The caller may know a tighter range than that of both."""
    if isinstance(condition, Traced) and bounds(condition) != (0, 1):
        condition, a, b = equal(condition, 0), b, a
    if not isinstance(condition, Traced) or a is b:
        return a if a is b or condition else b
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return recorded(operations.select, (condition, b, a), *(within or (min(a_low, b_low), max(a_high, b_high))))


def divide(a: Number, b: Number) -> tuple[Number, Number]:
    """The quotient, rounded down, and the remainder, which has the divisor's sign."""
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if b_low == b_high == 0:
        raise ZeroDivisionError("division by zero")
    if b_low < 0:
        whole, rest = divide(choose(b < 0, -a, a), abs(b))
        return whole, choose(b < 0, -rest, rest)
    if type(b) is int and b.bit_count() == 1:
        return a >> b.bit_length() - 1, a & b - 1
    if type(b) is int and (a_low < 0 or a_low // b == a_high // b):
        whole, rest = divide(a - a_low // b * b, b) if a_low // b < a_high // b else (0, a - a_low // b * b)
        return whole + a_low // b, rest
    if a_low < 0:  # ~a is not negative there, and a // b = ~(~a // b)
        negative = a < 0
        whole, rest = divide(choose(negative, ~a, a, (0, max(a_high, ~a_low))), b)
        return choose(negative, ~whole, whole), choose(negative, b - 1 - rest, rest, (0, b_high - 1))
    whole = recorded(operations.quotient, (a, b), a_low // b_high, a_high // max(b_low, 1))
    rest = recorded(operations.remainder, (a, b), 0, min(a_high, b_high - 1))
    if b_low:
        return whole, rest
    may_raise("this divisor can be 0", quietly=True)
    fault = b == 0
    return guarded(whole, fault), guarded(rest, fault)


def power(base: Number, exponent: Number, modulus: Any = None) -> Number:
    if type(exponent) is not int:
        if type(base) is not int or base < 1 or base.bit_count() != 1 or exponent.low < 0 or modulus is not None:
            raise refusal("an exponent must be a constant, unless the base is a power of two; use reluc.lookup")
        return 1 << exponent * (base.bit_length() - 1)
    if exponent < 0:
        raise refusal("a negative power is no whole number")
    result: Number = 1
    for digit in f"{exponent:b}":
        for factor in (result, base)[: 1 + int(digit)]:
            result = result * factor if modulus is None else result * factor % modulus
    return result


def _binary(function: Callable[[Number, Number], Any], reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: Traced, other: Any) -> Any:
        if type(other) is not int and type(other) is not Traced:
            if (number := as_number(other)) is None:
                if isinstance(other, AnyNumber):
                    raise refusal(_NO_FLOAT)
                return NotImplemented
            if isinstance(other, np.generic):
                note_numpy()
            other = number
        if type(self) is not Traced:
            self = +self
        return function(other, self) if reflected else function(self, other)

    return method


def _both(function: Callable[[Number, Number], Any]) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return _binary(function), _binary(function, reflected=True)


def _comparison(function: Callable[[Number, Number], Any], reflected: bool = False) -> Callable[[Any, Any], Any]:
    compare = _binary(function, reflected)

    def method(self: Traced, other: Any) -> Any:
        bit = compare(self, other)
        return as_bool(bit) if self.record.meets_numpy and bit is not NotImplemented else bit

    return method


def as_bool(bit: Number) -> Any:
    return AnyBool(bit.record, operations.guard, (+bit, 0), 0, 1) if isinstance(bit, Traced) else bool(bit)


def is_bool(value: Any) -> bool:
    return isinstance(value, AnyBool | bool | np.bool_)


def _refused(cause: str) -> Callable[..., Any]:
    def method(*_: Any) -> NoReturn:
        raise refusal(cause)

    return method


class Traced:
    """An integer that depends on the inputs, and lies from `low` to `high`. Its operators mean what Python's do."""

    __slots__ = ("high", "line", "low", "operands", "operation", "place", "record")
    array_type: ClassVar[type[np.ndarray]]  # `arrays` sets this, and NumPy's two hooks

    def __init__(
        self, record: Record, operation: Callable[..., int], operands: tuple[Number, ...], low: int, high: int
    ) -> None:
        self.record, self.operation, self.operands, self.low, self.high = record, operation, operands, low, high
        self.place, self.line = len(record.values), users_frame(_OWN_FRAMES).f_lineno
        record.values.append(self)

    __add__, __radd__ = _both(add)
    __sub__, __rsub__ = _both(subtract)
    __mul__, __rmul__ = _both(multiply)
    __floordiv__, __rfloordiv__ = _both(lambda a, b: divide(a, b)[0])
    __mod__, __rmod__ = _both(lambda a, b: divide(a, b)[1])
    __divmod__, __rdivmod__ = _both(divide)
    __and__, __rand__ = _both(bitwise_and)
    __or__, __ror__ = _both(bitwise_or)
    __xor__, __rxor__ = _both(bitwise_xor)
    __lshift__, __rlshift__ = _both(shift_left)
    __rshift__, __rrshift__ = _both(shift_right)
    __lt__, __gt__ = _comparison(less), _comparison(less, reflected=True)
    __ge__, __le__ = _comparison(lambda a, b: 1 - less(a, b)), _comparison(lambda a, b: 1 - less(b, a))
    __eq__, __ne__ = _comparison(equal), _comparison(lambda a, b: 1 - equal(a, b))
    __rpow__ = _binary(power, reflected=True)

    __bool__ = _refused(_NO_BRANCH)
    __index__ = __hash__ = _refused(_NO_INDEX)
    __int__ = _refused(_NO_INT)
    __float__ = __truediv__ = __rtruediv__ = _refused(_NO_FLOAT)

    def __format__(self, _: str = "") -> str:
        if not is_printing():
            raise refusal(_NO_TEXT)
        return repr(self)

    __str__ = __format__

    def __pow__(self, exponent: Any, modulus: Any = None) -> Any:
        return _binary(lambda a, b: power(a, b, modulus))(self, exponent)

    def __neg__(self) -> Number:
        return subtract(0, self)

    def __invert__(self) -> Number:
        return subtract(-1, self)

    def __abs__(self) -> Number:
        return choose(self < 0, -self, self, (0, max(self.high, -self.low)))

    def __pos__(self) -> Number:
        return self

    __round__ = __floor__ = __ceil__ = __trunc__ = __copy__ = item = __pos__

    def __deepcopy__(self, _: Any) -> Traced:
        return self

    def bit_count(self) -> Number:
        size = abs(self)
        return recorded(operations.count_ones, (size,), 0, size.high.bit_length())

    def bit_length(self) -> Number:
        size = abs(self)
        return sum(size >= 1 << place for place in range(size.high.bit_length()))

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that `isinstance(value, int)` takes the branch that it takes on plain numbers."""
        return int

    def __repr__(self) -> str:
        fits = width_of(self.low, self.high) <= 64
        return f"<traced, {self.low} to {self.high}>" if fits else f"<traced, {width_of(self.low, self.high)} bits>"


def _between_bools(name: str) -> Callable[[Any, Any], Any]:
    def method(self: AnyBool, other: Any) -> Any:
        if is_bool(other) and name in ("__add__", "__radd__"):
            raise refusal(_NO_BOOL)
        result = getattr(Traced, name)(self, other)
        return as_bool(result) if is_bool(other) else result

    return method


class AnyBool(Traced):
    """A truth value that on plain numbers may be Python's or NumPy's. It refuses the operators on which they differ."""

    __slots__ = ()

    __add__, __radd__, __mul__, __rmul__ = map(_between_bools, ("__add__", "__radd__", "__mul__", "__rmul__"))
    __and__ = __rand__ = _between_bools("__and__")
    __or__ = __ror__ = _between_bools("__or__")
    __xor__ = __rxor__ = _between_bools("__xor__")
    __invert__ = _refused(_NO_BOOL)

    def __pos__(self) -> Number:
        return self.operands[0]

    item = __pos__

    def __abs__(self) -> Number:
        return self

    __copy__ = __abs__
