"""Families that users write: a Python function of n, or a Verilog module with a size parameter."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from reluc.api.tracing.files import definition, has_widths, running, traced
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.network import Network
from reluc.ir.network_builder import NetworkBuilder
from reluc.ir.node_builder import NodeBuilder

_Found = tuple[str, Callable[[int], Circuit | Network]]  # a summary, and the member for each n


def python_members(source: Source, name: str | None, parameters: Mapping[str, str | int]) -> _Found:
    """A function of n that builds each member, or one to trace whose widths depend on n. This runs the file."""
    function = definition(source, name)
    if isinstance(function, Circuit):
        raise source.error("this is one circuit, and a family is a function of n")
    name = getattr(function, "__name__", name)
    summary = (inspect.getdoc(function) or f"{name}(n) of {source.name}").splitlines()[0]
    if has_widths(function, parameters):
        return summary, partial(traced, source, function, parameters)
    keywords = {
        key: int(value) if re.fullmatch(r"-?[0-9]{1,99}", str(value)) else value for key, value in parameters.items()
    }

    def member(n: int) -> Circuit | Network:
        with running(source):
            result = function(n, **keywords)
            if isinstance(result, CircuitBuilder | NodeBuilder | NetworkBuilder):
                result = result.finish()
        if not isinstance(result, Circuit | Network):
            cause = f"{name}({n}) returned {type(result).__name__}, not a circuit, a network or a builder of one"
            raise source.error(cause, function.__code__.co_firstlineno)
        return result

    return summary, member


def verilog_members(source: Source, parameters: Mapping[str, str | int], options: Mapping[str, Any]) -> _Found:
    """The parameters that are given the value "n" take the size. Without any, the one that is left open does."""
    sizes = [name for name, value in parameters.items() if value == "n"] or [_only_parameter(source, parameters)]

    def member(n: int) -> Circuit:
        from reluc.grammar.formats import read

        return read(source.name, parameters={**parameters, **dict.fromkeys(sizes, n)}, **options)

    return f"{source.name} with {' = '.join(sizes)} = n", member


def _only_parameter(source: Source, given: Mapping[str, str | int]) -> str:
    code = re.sub(r"//[^\n]*|/\*.*?(?:\*/|\Z)", " ", source.text, flags=re.DOTALL)
    declarations = re.findall(r"(?:\bparameter\b|\bmodule\s+\w+\s*#)((?:(?!\blocalparam\b)[^;])*)", code)
    names = dict.fromkeys(name for text in declarations for name in re.findall(r"\b(\w+)\s*=(?!=)", text))
    open_names = [name for name in names if name not in given]
    if len(open_names) != 1:
        found = f"the file declares {', '.join(names)}" if names else "the file declares no parameter"
        example = next(iter(open_names), "WIDTH")
        raise source.error(f"say which parameter is the size, as in -P {example}=n; {found}")
    return open_names[0]
