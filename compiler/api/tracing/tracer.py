"""`trace`: the ports of a function, one run of it on traced values, and a check of that run on plain ones."""

import inspect
import random
import sys
import warnings
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO
from typing import Any

import numpy as np

from reluc.api.tracing import operations
from reluc.api.tracing.arrays import TracedArray
from reluc.api.tracing.emission import Emitter, WordBuilder
from reluc.api.tracing.helpers import leaves, member_name
from reluc.api.tracing.operations import MAX_WIDTH, width_of
from reluc.api.tracing.record import Record, current, explained, note_numpy
from reluc.api.tracing.values import Number, Traced, as_number, bounds
from reluc.api.tracing.widths import Signed, annotated_widths
from reluc.grammar.source import MAX_PORT_BITS
from reluc.ir.circuit import Circuit
from reluc.ir.collector import collector_paused
from reluc.ir.errors import LimitError, RelucError, suggestion

_MACHINE_BITS = 62  # up to which plain arrays are int64, as users' own are


@dataclass(frozen=True)
class _Call:
    function: Callable[..., Any]
    signature: inspect.Signature
    widths: Mapping[str, Any]  # by parameter, in the signature's order
    constants: Mapping[str, Any]

    def __call__(self, number: Callable[[str, int, int], Any], dtype: Any) -> Any:
        """The function's result, where `number` makes each port's value from its name and range."""
        given = {name: _argument(name, width, number, dtype) for name, width in self.widths.items()} | {
            **self.constants
        }
        parameters = self.signature.parameters.values()
        leading = [given.pop(one.name, one.default) for one in parameters if one.kind == one.POSITIONAL_ONLY]
        return self.function(*leading, **given)

    def error(self, cause: str) -> RelucError:
        code = getattr(inspect.unwrap(getattr(self.function, "func", self.function)), "__code__", None)
        return RelucError(cause, code and code.co_filename, code and code.co_firstlineno)


def trace(function: Callable[..., Any], /, **widths: Any) -> Circuit:
    """Run a function on symbolic integers, and return its circuit. Values mean what Python's own integers mean.

    Each keyword gives a parameter its width in bits: a number, `signed(bits)`, or a list, tuple, dict or NumPy array of
    those. A parameter may be annotated with its width instead, and one with a default may be left out.
    A returned dict names the outputs by its keys; any other result is `y`.
    """
    return trace_with(function, widths, {})


@collector_paused()
def trace_with(function: Callable[..., Any], widths: Mapping[str, Any], constants: Mapping[str, Any]) -> Circuit:
    call = _call_of(function, widths, constants)
    builder = WordBuilder(getattr(getattr(function, "func", function), "__name__", "function").strip("<>"))
    record = Record(sys._getframe())
    inputs: dict[str, tuple[Traced, list[int]]] = {}

    def port(name: str, low: int, high: int) -> Traced:
        if name in inputs:
            raise RelucError(f'two inputs are called "{name}"')
        if len(builder.ops) > MAX_PORT_BITS:
            raise LimitError(f"the inputs have more than {MAX_PORT_BITS:,} bits, which is the limit")
        width = width_of(low, high)
        bits = [builder.input(name)] if _is_bit(name, low, high) else builder.input_bus(name, width, signed=low < 0)
        inputs[name] = Traced(record, operations.port, (), low, high), bits
        return inputs[name][0]

    token = current.set(record)
    try:
        result = call(port, object)
    except Exception as error:
        record.refusal = record.refusal or explained(error)
        if record.refusal is None:
            raise
    finally:
        current.reset(token)
    if record.refusal:
        raise record.refusal
    outputs = _outputs(call, result)
    for value in (*outputs.values(), *record.names.values()):
        if isinstance(value, Traced) and value.record is not record:
            raise call.error("a result was traced in another call of trace()")
    _check_on_plain_numbers(call, record, outputs)
    circuit = _circuit(builder, record, inputs, outputs)
    record.values.clear()  # which ends the cycles between it and them
    return circuit


def _call_of(function: Any, widths: Mapping[str, Any], constants: Mapping[str, Any]) -> _Call:
    try:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    except TypeError, ValueError:
        raise RelucError(f"trace() takes a Python function, not {type(function).__name__}") from None
    kinds = {name: parameter.kind for name, parameter in signature.parameters.items()}
    names = [
        name
        for name, kind in kinds.items()
        if kind not in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    ]
    for name in widths:
        if name not in names and inspect.Parameter.VAR_KEYWORD not in kinds.values():
            hint = suggestion(name, names) or f"; it has {', '.join(names) or 'none'}"
            raise RelucError(f'the function has no parameter "{name}"{hint}')
    open_names = [name for name in names if name not in widths and name not in constants]
    widths = annotated_widths(function, open_names, constants) | {**widths}
    for name in open_names:
        if name not in widths and signature.parameters[name].default is inspect.Parameter.empty:
            raise RelucError(f'the parameter "{name}" needs a width, as in {name}=8 (-P {name}=8) or "{name}: 8"')
    widths = {name: widths[name] for name in (*names, *widths) if name in widths}
    return _Call(function, signature, widths, {name: constants[name] for name in names if name in constants})


def _argument(name: str, width: Any, number: Callable[[str, int, int], Any], dtype: Any) -> Any:
    """A value in the shape of its widths."""

    def member(key: Any, inner: Any) -> Any:
        return _argument(member_name(name, key), inner, number, dtype)

    if isinstance(width, Mapping):
        return {key: member(key, inner) for key, inner in width.items()}
    if isinstance(width, tuple) and hasattr(width, "_fields"):
        return type(width)(*map(member, width._fields, width, strict=True))
    if isinstance(width, list | tuple):
        return type(width)(member(key, inner) for key, inner in enumerate(width))
    if isinstance(width, np.ndarray):
        note_numpy()
        array = np.array(_argument(name, width.tolist(), number, dtype), dtype).reshape(width.shape)
        return array.view(TracedArray) if isinstance(next(array.flat, 0), Traced) else array
    bits = as_number(width.bits if isinstance(width, Signed) else width)
    if type(bits) is not int or isinstance(width, bool) or bits < 1:
        raise RelucError(f'the width of "{name}" must be a number of bits, or signed(bits), not {width!r:.60}')
    if bits > MAX_WIDTH:
        raise LimitError(f'"{name}" is wider than {MAX_WIDTH:,} bits, which is the limit; make it a list of words')
    low = -(1 << bits - 1) if isinstance(width, Signed) else 0
    return number(name, low, low + (1 << bits) - 1)


def _is_bit(name: str, low: int, high: int) -> bool:
    """One bit needs no bus, but the members of a list stay ports of their own."""
    return 0 <= low <= high <= 1 and not name.endswith("]")


def _outputs(call: _Call, result: Any) -> dict[str, Number]:
    try:
        pairs = list(leaves("", result))
    except RelucError as error:
        raise call.error(error.cause) from None
    if len(outputs := dict(pairs)) < len(pairs) or not pairs:
        raise call.error("two outputs have one name" if pairs else "the function returns no number")
    return outputs


def _check_on_plain_numbers(call: _Call, record: Record, outputs: Mapping[str, Number]) -> None:
    """Operators cannot see `is`, `type()`, hidden state or NumPy's wrapping, so a few plain runs look for those."""
    rng = random.Random(0)
    fits = all(value.high >> _MACHINE_BITS <= 0 and value.low >> _MACHINE_BITS >= -1 for value in record.values)
    for pick in (lambda low, high: high, rng.randint):
        ports: dict[str, int] = {}

        def number(name: str, low: int, high: int, pick: Any = pick, ports: dict[str, int] = ports) -> int:
            return ports.setdefault(name, pick(low, high))

        token = current.set(None)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(divide="raise"), redirect_stdout(StringIO()):
                wanted = dict(leaves("", call(number, np.int64 if fits else object)))
        except Exception:  # the function has no value here
            continue
        finally:
            current.reset(token)
        values = _evaluated(record.values, list(ports.values()))
        found = {name: value if type(value) is int else values[value.place] for name, value in outputs.items()}
        if found != wanted:
            name = next(name for name in (*found, *wanted) if found.get(name) != wanted.get(name))
            raise call.error(
                f'the function gives another "{name}" on plain numbers than when it is traced; it may test types or '
                "identity, keep state between calls, draw random numbers, or wrap in a narrow NumPy type"
            )


def _evaluated(values: Sequence[Traced], ports: list[int]) -> list[int]:
    """The ports come first in a record."""
    for value in values[len(ports) :]:
        ports.append(value.operation(*[one if type(one) is int else ports[one.place] for one in value.operands]))
    return ports


def _circuit(
    builder: WordBuilder, record: Record, inputs: Mapping[str, tuple[Traced, list[int]]], outputs: Mapping[str, Number]
) -> Circuit:
    emitter = Emitter(builder, record.values, [*outputs.values(), *record.names.values()])
    emitter.run(inputs.values())

    def bits(value: Number) -> list[int]:
        return emitter.bits(value, width_of(*bounds(value)) or 1)

    for name, value in outputs.items():
        if _is_bit(name, *bounds(value)):
            builder.output(name, bits(value)[0], emitter.fault(value))
        else:
            word = bits(value)
            builder.output_bus(name, word, dont_cares=[emitter.fault(value)] * len(word), signed=bounds(value)[0] < 0)
    for name, value in record.names.items():
        if name in inputs or name in outputs:
            raise RelucError(f'the name "{name}" is given to named(), and is a port\'s too')
        labels = [name] if _is_bit(name, *bounds(value)) else (f"{name}[{place}]" for place in range(MAX_WIDTH))
        builder.nets.update(zip(labels, bits(value), strict=False))
    return replace(builder.unordered()[0], reader="python")  # the inputs were made first, so it is in order
