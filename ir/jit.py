"""The one way in which hot loops reach Numba."""

import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir as llvm
from numba.core import event, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# Without Numba's runtime there is no reference counting, which halves both compile time and call overhead.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a plain loop that Python calls, and cache it on disk.

    A kernel allocates nothing and returns scalars: its caller passes every array, work space included.
    It releases the interpreter lock, so threads run kernels side by side.
    """
    # Numba's cache watches the kernel's own file alone, and its name covers the rest.
    function.__qualname__ += f"_{_fingerprint(function.__globals__, set()):08x}"
    try:
        dispatcher: Any = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable, so every run compiles
        return numba.njit(**_OPTIONS)(function)
    # Before it loads machine code, Numba imports its whole compiler, and SciPy. Kernels without its runtime need
    # neither, and they would take half the time of a small compile.
    with suppress(AttributeError):
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
    return dispatcher


def _fingerprint(namespace: dict[str, Any], seen: set[str]) -> int:
    """Of the constants in a module, and of the files of the compiled functions that it can reach."""
    checksum = 0
    for name, value in namespace.items():
        if isinstance(value, int) and name.isupper():
            checksum = zlib.crc32(f"{name}={value}".encode(), checksum)
        elif hasattr(value, "py_func") and (file := value.py_func.__code__.co_filename) not in seen:
            seen.add(file)
            checksum = zlib.crc32(Path(file).read_bytes(), checksum) ^ _fingerprint(value.py_func.__globals__, seen)
    return checksum


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has yet to be compiled into the cache on disk."""
    folder = compiled.stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*{compiled.py_func.__qualname__}-*.nbi"))


def subkernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, once for all constants and all widths of integer."""

    @cache
    def typed(arguments: tuple[types.Type, ...]) -> Any:
        context = cpu_target.target_context
        flags = cpu_target.options.parse_as_flags(Flags(), {**_OPTIONS, "nopython": True, "no_cpython_wrapper": True})
        flags.no_compile = True
        library = _Fragment(context.codegen(), function.__name__)
        result = compile_extra(cpu_target.typing_context, context, function, arguments, None, flags, {}, library)

        def generate(context: Any, builder: Any, types_of_call: Any, values: Any) -> Any:
            context.add_linking_libs([library])
            return context.call_internal(builder, result.fndesc, types_of_call, values)

        return result.signature, generate

    def call(_context: Any, *arguments: types.Type) -> Any:
        return typed(tuple(map(_widened, arguments)))

    parameters = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in ("_", *signature(function).parameters)]
    call.__dict__.update(__signature__=Signature(parameters), py_func=function)
    return _intrinsic(call)


class _Fragment(JITCodeLibrary):
    """Code that is only linked into kernels. Numba would optimise it and make machine code of it at every level of
    calls, and then again in the kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(function)


def _widened(kind: types.Type) -> types.Type:
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind


@_intrinsic
def popcount(_context: Any, word: Any) -> Any:
    """The number of set bits, inside kernels."""
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@_intrinsic
def lowest_bits(_context: Any, array: Any, _word: Any) -> Any:
    """Inside kernels: the lowest bits of the bytes array[64·word : 64·word + 64], as one uint64."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        lanes = builder.bitcast(data, llvm.VectorType(llvm.IntType(8), 64).as_pointer())
        loaded = builder.load(builder.gep(lanes, [arguments[1]]), align=1)
        return builder.bitcast(builder.trunc(loaded, llvm.VectorType(llvm.IntType(1), 64)), llvm.IntType(64))

    return types.uint64(array, types.int64), generate


ALL_ONES = np.uint64(2**64 - 1)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def announce_compiling() -> None:
    """Explain the pause of a first run, once."""
    print("reluc: compiling kernels with Numba; this happens once for each", file=sys.stderr, flush=True)


class _CompileNotice(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("reluc."):
            announce_compiling()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
