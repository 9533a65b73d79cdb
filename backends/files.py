"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from reluc.ir.errors import RelucError

PathLike = str | os.PathLike[str]

# Inside `all_or_none`: each finished scratch file, with the file that it is to replace.
_waiting: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)


@contextmanager
def all_or_none() -> Iterator[dict[Path, Path]]:
    """The files written in this block take their places only when it ends, and every block around it, without error."""
    if (waiting := _waiting.get()) is not None:
        yield waiting
        return
    waiting = {}
    token = _waiting.set(waiting)
    try:
        yield waiting
        for scratch, target in waiting.items():
            with _writing(target):
                scratch.replace(target)
    finally:
        _waiting.reset(token)
        for scratch in waiting:
            scratch.unlink(missing_ok=True)


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file for writing bytes. It takes the place of `path` only when the block ends without an error."""
    with all_or_none() as waiting, _writing(path):
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be replaced
            with open(path, "wb") as file:
                yield file
            return
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".reluc-{secrets.token_hex(8)}.tmp")
        try:
            with scratch.open("xb") as file:
                yield file
            if target.exists():
                shutil.copymode(target, scratch)
        except BaseException:
            scratch.unlink(missing_ok=True)
            raise
        waiting[scratch] = target


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RelucError(f"cannot write it: {error.strerror or error}", os.fspath(path)) from None


def write_bytes(path: PathLike, data: bytes) -> None:
    with whole_file(path) as file:
        file.write(data)


def write_text(path: PathLike, text: str) -> None:
    write_bytes(path, text.encode())


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise RelucError(f"cannot read it: {error.strerror or error}", os.fspath(path)) from None
