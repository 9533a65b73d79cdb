"""Output files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from reluc.ir.errors import RelucError

PathLike = str | os.PathLike[str]


class Changes:
    """What a block of `all_or_none` does to the disk when it ends."""

    def __init__(self) -> None:
        self.scratch: dict[Path, Path | None] = {}  # for each target, the finished file that replaces it, or nothing

    def remove(self, paths: Iterable[Path]) -> None:
        """Remove these files, but for those that the block writes."""
        for path in paths:
            self.scratch.setdefault(Path(os.path.realpath(path.parent), path.name), None)

    def apply(self) -> None:
        for target, scratch in self.scratch.items():
            with _writing(target):
                if scratch is None:
                    target.unlink(missing_ok=True)
                elif scratch.exists():
                    scratch.replace(target)


_changes: ContextVar[Changes | None] = ContextVar("changes", default=None)


@contextmanager
def all_or_none() -> Iterator[Changes]:
    """The files written in this block take their places only when it ends, and every block around it, without error."""
    if changes := _changes.get():
        yield changes
        return
    changes = Changes()
    try:
        with _changes.set(changes):
            yield changes
        try:
            changes.apply()
        except KeyboardInterrupt:  # some files are in place, so the others must follow
            changes.apply()
            raise
    finally:
        for scratch in filter(None, changes.scratch.values()):
            scratch.unlink(missing_ok=True)


@contextmanager
def whole_file(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file for writing bytes. It takes the place of `path` only when the block ends without an error."""
    with all_or_none() as changes, _writing(path):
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
        if earlier := changes.scratch.get(target):
            earlier.unlink()
        changes.scratch[target] = scratch


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RelucError(f"cannot write it: {error.strerror or error}", os.fspath(path)) from None


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RelucError(f"cannot make the folder: {error.strerror}", str(path)) from None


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
