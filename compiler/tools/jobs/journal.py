"""The finished jobs of unfinished sweeps, as JSON files in the user's own cache folder."""

import hashlib
import json
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from reluc.backends.files import read_bytes

_PACKAGES = ("reluc", "reluc.backends", "reluc.grammar", "reluc.ir")


def package_files() -> dict[str, Path]:
    """Every file of reluc, by its name in a wheel."""
    files = {
        "/".join([*package.split("."), *path.relative_to(folder).parts]): path
        for package in _PACKAGES
        for folder in import_module(package).__path__
        for path in Path(folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.relative_to(folder).parts
    }
    return dict(sorted(files.items()))


@cache
def code_digest() -> str:
    """Stands for the version of reluc. Unlike the version number, it changes with every edit to a checkout."""
    return _digest("".join(_digest(path.read_bytes()) for path in package_files().values()).encode())


def job_key(parcel: bytes, reads: Sequence[Path]) -> str:
    parts = [code_digest(), _digest(parcel), *(_digest(read_bytes(path)) for path in reads)]
    return _digest("".join(parts).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Journal:
    """Where the folder cannot be written, or an entry is damaged, the job just runs again."""

    def __init__(self) -> None:
        self._folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "reluc", "sweeps")

    def recall(self, keys: Sequence[str]) -> dict[int, Any]:
        """By position, the values of the jobs that finished before and whose files are still as they left them."""
        values = {}
        for index, key in enumerate(keys):
            with suppress(OSError, ValueError):
                entry = json.loads(self._path(key).read_bytes())
                if all(_digest(Path(path).read_bytes()) == digest for path, digest in entry["files"].items()):
                    values[index] = entry["value"]
        if values:
            print(f"reluc: resuming, with {len(values)} of {len(keys)} jobs done", file=sys.stderr)
        return values

    def record(self, key: str, value: Any, files: Mapping[Path, bytes]) -> None:
        entry = {"value": value, "files": {str(path): _digest(data) for path, data in files.items()}}
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._path(key).write_text(json.dumps(entry))

    def forget(self, keys: Sequence[str]) -> None:
        for key in keys:
            with suppress(OSError):
                self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"
