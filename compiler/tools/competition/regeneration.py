"""The files with which a set writes itself again for another seed, on a machine that has never seen reluc.

The competition's platform makes an environment with uv, which follows .python-version, installs requirements.txt and
runs generate_properties.py. reluc is on no package index, so the set carries a wheel of the reluc that wrote it.
"""

import base64
import hashlib
import io
import sys
import zipfile
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from typing import Any

from reluc.tools.jobs.journal import code_digest, package_files

_SCRIPT = '''"""Write this benchmark set again for another seed. Install requirements.txt first."""

import argparse
import signal
from pathlib import Path

import reluc

CIRCUITS = {circuits!r}
OPTIONS = {options!r}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    signal.signal(signal.SIGTERM, lambda number, _: parser.exit(128 + number))  # so that scratch files are removed
    here = Path(__file__).resolve().parent
    try:
        reluc.vnncomp(here, parser.parse_args().seed, [here / name for name in CIRCUITS], **OPTIONS)
    except reluc.RelucError as error:
        parser.exit(error.status, f"{{error}}\\n")
'''
_WHEEL = "Wheel-Version: 1.0\nGenerator: reluc\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def regeneration_files(circuits: Sequence[str], options: Mapping[str, Any]) -> dict[str, bytes]:
    # No index accepts a version with a "+", so a stranger's package of the same name can never be taken for this one.
    version = f"{distribution('reluc').version.partition('+')[0]}+code{code_digest()[:12]}"
    return {
        "generate_properties.py": _SCRIPT.format(circuits=circuits, options=options).encode(),
        "requirements.txt": f"--find-links wheels\nreluc=={version}\n".encode(),
        ".python-version": f"{sys.version_info.major}.{sys.version_info.minor}\n".encode(),
        f"wheels/reluc-{version}-py3-none-any.whl": _wheel(version),
    }


def _wheel(version: str) -> bytes:
    installed, info = distribution("reluc"), f"reluc-{version}.dist-info"
    headers = [("Metadata-Version", "2.4"), ("Name", "reluc"), ("Version", version)]
    for name in ("License-Expression", "Requires-Python", "Requires-Dist", "Provides-Extra"):
        headers += [(name, value) for value in installed.metadata.get_all(name, [])]
    files = {name: path.read_bytes() for name, path in package_files().items()}
    files[f"{info}/METADATA"] = "".join(f"{name}: {value}\n" for name, value in headers).encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    for name in ("entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            files[f"{info}/{name}"] = text.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # a ZipInfo has a fixed date
    return wheel.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
