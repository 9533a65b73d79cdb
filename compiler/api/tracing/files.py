"""Functions in a user's .py file, as sources and as families. Reading such a file runs it."""

import ast
import inspect
import re
import sys
import traceback
from annotationlib import Format
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from reluc.api.tracing.tracer import trace_with
from reluc.api.tracing.widths import annotated_widths, annotation_texts, evaluated_width
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError, suggestion

SIZE = "n"  # what stands for the size of a family's member
_MODULE = "reluc_user_file"
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")

type Parameters = Mapping[str, str | int]


def read_python(source: Source, name: str | None, parameters: Parameters) -> Circuit:
    """The circuit of the function `name`, or of the file's only one with widths. A Circuit in the file will do too."""
    found = definition(source, name)
    if isinstance(found, Circuit):
        if parameters:
            raise source.error(f'this circuit is already made, so it has no parameter "{next(iter(parameters))}"')
        return found
    return traced(source, found, parameters)


def definition(source: Source, name: str | None) -> Any:
    """Run a file, and return its function or Circuit of this name; without one, the only one that can be meant."""
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = source.name
    with running(source):
        exec(compile(source.data, source.name, "exec"), vars(module))
    known = {key: value for key, value in vars(module).items() if callable(value) or isinstance(value, Circuit)}
    if name is not None:
        if name not in known:
            raise source.error(f'there is no function "{name}"{suggestion(name, known)}')
        return known[name]
    public = {key: value for key, value in known.items() if not key.startswith("_")}
    functions = [key for key, value in public.items() if inspect.isfunction(value) and value.__module__ == _MODULE]
    circuits = [key for key, value in public.items() if isinstance(value, Circuit)]
    with_widths = [key for key in functions if has_widths(public[key], {})]
    likely = [key for key in functions if key == "family"] or with_widths or circuits or functions
    if len(likely) != 1:
        listed = ", ".join(with_widths + circuits or functions) or "none"
        raise source.error(f"name the function, as in {source.name}:NAME; the file defines {listed}")
    return public[likely[0]]


def has_widths(function: Any, parameters: Parameters) -> bool:
    """Whether a function is one to trace, and not one that builds a circuit for each size."""
    if any(SIZE in _NAME.findall(str(value)) for value in parameters.values()):
        return True
    names = _parameters(function)
    try:
        return bool(annotated_widths(function, names, dict.fromkeys([*names, SIZE], 1)))
    except RelucError:
        return False


def traced(source: Source, function: Any, parameters: Parameters, size: int | None = None) -> Circuit:
    """Each of `parameters` is a width, unless it has a default or a width mentions it: then it is a value."""
    known = _parameters(function)
    texts = [text for name, text in annotation_texts(function).items() if name != "return"]
    mentioned = {word for text in (*texts, *parameters.values()) for word in _NAME.findall(str(text))}
    constants: dict[str, Any] = {}
    if size is not None:
        open_names = [name for name in known if name in mentioned and name not in parameters]
        sizes = [SIZE] if SIZE in mentioned or SIZE in known else open_names
        if len(sizes) != 1:
            raise source.error(f"say which parameter is the size, as in -P {next(iter(open_names or known), 'a')}=n")
        constants[sizes[0]] = size
    widths = {}
    for name, value in parameters.items():
        if name in mentioned or (name in known and known[name].default is not inspect.Parameter.empty):
            constants[name] = size if size is not None and value == SIZE else _literal(value)
        else:
            widths[name] = value
    with running(source):
        for name, text in widths.items():
            widths[name] = evaluated_width(name, text, function, constants) if isinstance(text, str) else text
        return trace_with(function, widths, constants)


@contextmanager
def running(source: Source) -> Iterator[None]:
    """The user's code imports its neighbours as a script does, prints to standard error, and fails at its own line."""
    folder = str(Path(source.name).resolve().parent)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except SyntaxError as error:
        raise RelucError(error.msg, error.filename or source.name, error.lineno, error.offset, error.text) from None
    except (Exception, SystemExit) as error:
        if isinstance(error, RelucError) and error.file:
            raise
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source.name]
        cause = str(error) if isinstance(error, RelucError) else f"{type(error).__name__}: {error}"
        raise source.error(cause, lines[-1] if lines else None) from error
    finally:
        sys.path.remove(folder)


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function, annotation_format=Format.STRING).parameters
    except TypeError, ValueError:
        return {}


def _literal(value: str | int) -> Any:
    try:
        return ast.literal_eval(value.strip()) if isinstance(value, str) else value
    except ValueError, SyntaxError:
        return value
