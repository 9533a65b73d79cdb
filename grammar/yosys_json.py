"""The netlists of Yosys's `write_json`. Yosys writes one as Verilog, with its words whole, and we read that."""

import re
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson

from reluc.grammar.options import ReadOptions
from reluc.grammar.source import Source
from reluc.grammar.verilog import read_verilog
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError

# Yosys ends its process on an error, so it gets one of its own. No command holds anything that a user wrote.
_CHILD = """
import sys
from pyosys import libyosys
design = libyosys.Design()
for command in sys.argv[1:]:
    libyosys.run_pass(command, design)
"""
_COMMANDS = (
    "read_json netlist.json",
    "delete t:$print t:$check t:$assert t:$assume t:$cover t:$live t:$fair t:$scopeinfo t:$specify* t:$specrule",
    "opt_clean",  # which moves each initial value to the wire that is written as the register
    # These have no operator in Verilog.
    "maccmap -unmap",
    "techmap t:$alu t:$lcu t:$fa t:$sop t:$demux t:$bweqx",
    "bmuxmap -pmux",
    "bwmuxmap",
    "write_verilog -noattr -nostr netlist.v",
)


def read_yosys_json(source: Source, options: ReadOptions) -> Circuit:
    modules = _modules(source)
    tops = [name for name, module in modules.items() if _is_set(module, "top")]
    options = replace(options, format=None, top=options.top or (tops[0] if len(tops) == 1 else None))
    text = _as_verilog(source, orjson.dumps({"modules": modules}))
    try:
        return replace(read_verilog([Source(source.name + ".v", text)], options), reader=None)
    except RelucError as error:
        if error.file != source.name + ".v":
            raise
        cause = re.sub(rf"{re.escape(error.file)}:\d+", "a cell", error.cause)  # its lines are not the user's
        raise type(error)(cause, source.name) from None


def _modules(source: Source) -> dict[str, Any]:
    """Those that have a body. Yosys lists a library's cells too, whose logic --cells or --liberty must give."""
    try:
        modules = orjson.loads(source.text)["modules"]
        return {name: module for name, module in modules.items() if not _is_set(module, "blackbox", "whitebox")}
    except orjson.JSONDecodeError as error:
        raise source.error(f"this is not JSON: {error.msg}", error.lineno, error.colno) from None
    except KeyError, TypeError, AttributeError:
        raise source.error('this JSON is not a netlist of Yosys\'s, which has "modules"') from None


def _is_set(module: Any, *attributes: str) -> bool:
    return any(str(module.get("attributes", {}).get(name, "")).strip("0 ") for name in attributes)


def _as_verilog(source: Source, netlist: bytes) -> bytes:
    if find_spec("pyosys") is None:
        raise source.error("Yosys JSON needs the package pyosys, which is not installed")
    try:
        with TemporaryDirectory(prefix="reluc-") as folder:
            Path(folder, "netlist.json").write_bytes(netlist)
            command = [sys.executable, "-P", "-c", _CHILD, *_COMMANDS]
            result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
            if result.returncode:
                errors = re.findall(r"ERROR: (.*)", (result.stdout + result.stderr).decode(errors="replace"))
                cause = errors[0][:300] if errors else f"it stopped with exit status {result.returncode}"
                raise source.error(f"Yosys cannot read this netlist: {cause}")
            text = Path(folder, "netlist.v").read_bytes()
    except OSError as error:
        raise RelucError(f"cannot write Yosys's scratch files: {error.strerror}") from None
    # Yosys says nothing of a failed write.
    if len(re.findall(rb"(?m)^endmodule$", text)) < len(orjson.loads(netlist)["modules"]):
        raise RelucError("Yosys's scratch file is cut short; is the disk full?")
    return text
