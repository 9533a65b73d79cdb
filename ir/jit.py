"""The one way in which hot loops reach Numba, and the only user of its private parts."""

import hashlib
import os
import pickle
import secrets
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
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.extending import intrinsic

from reluc.ir.errors import RelucError

if vars(numba.config)["DISABLE_JIT"]:
    raise RelucError("reluc's kernels run only as machine code; unset NUMBA_DISABLE_JIT")

# Without Numba's runtime there is no reference counting, which halves both compile time and call overhead.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
}
_OWN_CHECKSUM = zlib.crc32(Path(__file__).read_bytes())  # the options and intrinsics here are part of every kernel


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a plain loop that Python calls, and cache it on disk.

    A kernel allocates nothing and returns scalars: its caller passes every array, work space included.
    It releases the interpreter lock, so threads run kernels side by side.
    """
    # Numba's cache watches the kernel's own file alone, and its name covers the rest.
    function.__qualname__ += f"_{_fingerprint(function.__globals__, set()):08x}"
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so every run compiles
        dispatcher._cache = _Cache(function)
    return dispatcher


def _fingerprint(namespace: dict[str, Any], seen: set[str]) -> int:
    """Of the constants in a module, and of the files of the compiled functions that it can reach."""
    checksum = 0
    for name, value in namespace.items():
        if isinstance(value, int | float | np.number) and name.isupper():
            checksum = zlib.crc32(f"{name}={value}".encode(), checksum)
        elif hasattr(value, "py_func") and (file := value.py_func.__code__.co_filename) not in seen:
            seen.add(file)
            checksum = zlib.crc32(Path(file).read_bytes(), checksum) ^ _fingerprint(value.py_func.__globals__, seen)
    return checksum


class _Cache(FunctionCache):
    """One file for each signature, led by a digest. A file that is stale or damaged fails it, and is compiled anew.

    Numba's own index can name the wrong code after a failed write, or when two processes write at once.
    """

    def files(self) -> list[Path]:
        return list(Path(self.cache_path).glob(f"{self._impl.filename_base}.*.nbc"))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy. Kernels without its runtime need neither, and they
        # would take half the time of a small compile.
        try:
            digest, _, code = self._file(sig, target_context.codegen()).read_bytes().partition(b"\n")
        except OSError:
            return None
        return self._impl.rebuild(target_context, pickle.loads(code)) if digest == self._digest(code) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._impl.check_cachable(data):
            return
        code, file = dumps(self._impl.reduce(data)), self._file(sig, data.codegen)
        scratch = file.with_name(f"{secrets.token_hex(8)}.tmp")
        try:
            scratch.write_bytes(self._digest(code) + b"\n" + code)
            scratch.replace(file)
        except OSError as error:
            _announce(f"cannot cache kernels ({error.strerror}), so the next run will compile them again")
        finally:
            with suppress(OSError):
                scratch.unlink()

    def _file(self, sig: Any, codegen: Any) -> Path:
        key = hashlib.sha256(repr(self._index_key(sig, codegen)).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{key}.nbc")

    def _digest(self, code: bytes) -> bytes:
        origin = f"{self._cache_file._source_stamp} {numba.__version__} {_OWN_CHECKSUM}"
        return hashlib.sha256(origin.encode() + code).hexdigest().encode()


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has yet to be compiled into the cache on disk."""
    return isinstance(compiled._cache, _Cache) and not compiled._cache.files()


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
    return os.process_cpu_count() or 1


def announce_compiling() -> None:
    """Explain the pause of a first run."""
    _announce("compiling kernels with Numba; this happens once for each")


@cache
def _announce(message: str) -> None:
    print(f"reluc: {message}", file=sys.stderr, flush=True)


class _CompileNotice(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("reluc."):
            announce_compiling()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
