"""Families that users write: a Python function of n, or a Verilog module with a size parameter."""

import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.network import Network
from reluc.ir.network_builder import NetworkBuilder
from reluc.ir.node_builder import NodeBuilder

Members = tuple[str, Callable[[int], Circuit | Network]]  # a summary, and the member for each n

_MODULE = "reluc_user_family"


def python_members(source: Source, name: str | None, parameters: Mapping[str, str | int]) -> Members:
    """The function `name`; or else the one called `family`, or the file's only public one. This runs the file."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = source.name
    with _running(source):
        exec(compile(source.data, source.name, "exec"), vars(module))
    functions = {key: value for key, value in vars(module).items() if inspect.isfunction(value)}
    public = [key for key, value in functions.items() if value.__module__ == _MODULE and not key.startswith("_")]
    if name is None:
        if len(public) != 1 and "family" not in public:
            found = ", ".join(public) or "none"
            raise source.error(f"name the function of n, as in {source.name}:NAME; the file defines {found}")
        name = "family" if "family" in public else public[0]
    if name not in functions:
        raise source.error(f'there is no function "{name}"{suggestion(name, functions)}')
    function = functions[name]
    keywords = {
        key: int(value) if re.fullmatch(r"-?[0-9]{1,99}", str(value)) else value for key, value in parameters.items()
    }

    def member(n: int) -> Circuit | Network:
        with _running(source):
            result = function(n, **keywords)
            if isinstance(result, CircuitBuilder | NodeBuilder | NetworkBuilder):
                result = result.finish()
        if not isinstance(result, Circuit | Network):
            cause = f"{name}({n}) returned {type(result).__name__}, not a circuit, a network or a builder of one"
            raise source.error(cause, function.__code__.co_firstlineno)
        return result

    return (inspect.getdoc(function) or f"{name}(n) of {source.name}").splitlines()[0], member


@contextmanager
def _running(source: Source) -> Iterator[None]:
    """The user's code imports its neighbours as a script does, prints to standard error, and fails at its own line."""
    folder = str(Path(source.name).resolve().parent)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SyntaxError as error:
        raise source.error(error.msg, error.lineno, error.offset) from None
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source.name]
        cause = str(error) if isinstance(error, RelucError) else f"{type(error).__name__}: {error}"
        raise source.error(cause, lines[-1] if lines else None) from error
    finally:
        sys.path.remove(folder)


def verilog_members(source: Source, parameters: Mapping[str, str | int], options: Mapping[str, Any]) -> Members:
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
