"""Choosing the reader for a file. Each is imported only when it is needed."""

import os
from collections.abc import Sequence
from dataclasses import fields, replace
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from reluc.grammar.options import ReadOptions, texts_in
from reluc.grammar.source import STANDARD_INPUT, Source
from reluc.ir.collector import collector_paused
from reluc.ir.errors import RelucError, suggestion

if TYPE_CHECKING:
    from reluc.ir.circuit import Circuit

FilePath = str | os.PathLike[str]

# The format NAME is read by `read_NAME` in the module of that name.
FORMATS = {
    "aiger": (".aig", ".aag"),
    "bench": (".bench",),
    "blif": (".blif", ".eblif"),
    "bristol": (".txt", ".bristol"),
    "eqn": (".eqn",),
    "pla": (".pla",),
    "truth": (".truth",),
    "verilog": (".v", ".sv", ".vg"),
    "yosys-json": (".json",),
}
SUFFIXES = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes}
_DIALECTS = {"truth-binary": "truth", "truth-hex": "truth"}  # which the reader finds in its options
_OF_SEVERAL_FILES = ("blif", "verilog")
_NETWORK_SUFFIXES = (".onnx", ".safetensors")


def read(*sources: FilePath | Sequence[FilePath], **options: Any) -> Circuit:
    """As `reluc.read`, but for formats alone: it runs no Python file."""
    chosen = read_options(options)
    paths = [path for group in sources for path in texts_in(group, "a source")]
    if not paths:
        raise RelucError("there is no file to read")
    names = {format_of(path, chosen.format) for path in paths}
    if len(names) > 1:
        raise RelucError(f"the files of one circuit must share a format, and these mix {' and '.join(sorted(names))}")
    return read_sources([Source.open(path) for path in paths], names.pop(), chosen)


def as_circuit(source: FilePath | Sequence[FilePath] | Circuit, **options: Any) -> Circuit:
    """As `read`, but a Circuit will do too. Of the options only `unroll` and `set` bear on one."""
    from reluc.ir.circuit import Circuit

    return specialised(source, read_options(options)) if isinstance(source, Circuit) else read(source, **options)


@collector_paused()
def read_sources(sources: Sequence[Source], format: str, options: ReadOptions) -> Circuit:
    if len(sources) > 1 and format not in _OF_SEVERAL_FILES:
        raise RelucError(f"a circuit in the {format} format is one file, and {len(sources)} were given")
    module = format.replace("-", "_")
    reader = getattr(import_module(f"reluc.grammar.{module}"), f"read_{module}")
    circuit: Circuit = reader(sources if format in _OF_SEVERAL_FILES else sources[0], options)
    return specialised(replace(circuit, reader=circuit.reader or format), options)


def read_options(options: dict[str, Any]) -> ReadOptions:
    known = [field.name for field in fields(ReadOptions)]
    for option in options:
        if option not in known:
            raise RelucError(f'unknown option "{option}"{suggestion(option, known)}')
    return ReadOptions(**options)


def specialised(circuit: Circuit, options: ReadOptions) -> Circuit:
    if options.unroll is not None:
        from reluc.grammar.unroll import unroll

        circuit = unroll(circuit, options.unroll)
    if options.set:
        from reluc.grammar.fixing import fix_inputs

        circuit = fix_inputs(circuit, options.set)
    return circuit


def format_of(path: FilePath, format: str | None = None) -> str:
    """The format that `format` names, itself or by a suffix; without it, that of the path's suffix."""
    choices = ", ".join([*FORMATS, *_DIALECTS])
    if format is not None:
        name = SUFFIXES.get(f".{format.lower().lstrip('.')}") or _DIALECTS.get(format.lower(), format.lower())
        if name not in FORMATS:
            raise RelucError(f'the format "{format}" is none of {choices}{suggestion(format, FORMATS)}')
        return name
    if path == STANDARD_INPUT:
        raise RelucError(f"standard input has no suffix, so name its format with --format: {choices}")
    suffix = PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix
    if suffix not in SUFFIXES:
        if os.path.isdir(path):
            raise RelucError("this is a folder, not a circuit", os.fspath(path))
        if suffix in _NETWORK_SUFFIXES:
            raise RelucError("this suffix is a network's, and a circuit is needed here", os.fspath(path))
        cause = f"the suffix is none of {', '.join(SUFFIXES)}, so name the format with --format"
        cause = cause if os.path.exists(path) else "there is no such file or folder"
        raise RelucError(cause + suggestion(suffix, SUFFIXES), os.fspath(path))
    return SUFFIXES[suffix]
