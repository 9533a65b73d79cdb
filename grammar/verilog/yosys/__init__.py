"""The Yosys route: Yosys elaborates our preprocessed text, and we import its word-level netlist."""

import re
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import orjson

from reluc.grammar.source import Source
from reluc.grammar.verilog.design import MAX_WIDTH
from reluc.grammar.verilog.program import ModuleText, Program
from reluc.grammar.verilog.yosys import child
from reluc.grammar.verilog.yosys.messages import conflict_error, explain
from reluc.grammar.verilog.yosys.netlist import DESIGN_FILE, import_netlist
from reluc.grammar.verilog.yosys.screening import screen
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError

MAX_DEPTH: Final = 100  # of the hierarchy

_SYSTEM_VERILOG = re.compile(r"\b(?:always_\w+|typedef|package|logic|int|bit|byte|enum|unique)\b|'[01{(]|\+\+|\.\*")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"|\\\S++')
_BARE_DEFAULT = re.compile(rf"{_STRING.pattern}|(?<![\w$])(default)(?![\w$])(?!\s*+(?::|disable\b|clocking\b))")
_RARE_SPACE = re.compile(rf"({_STRING.pattern})|[^\S \t\n]")  # such as the no-break spaces of pasted text
_CONFLICT = re.compile(r"Warning: multiple conflicting drivers for \S*?\.\\(\S+?)( \[\d+\])?:$")
_LINES_KEPT = 40


def read_with_yosys(
    program: Program, parameters: Mapping[str, str], libraries: Sequence[str], system_verilog: bool
) -> Circuit:
    texts = sorted([*(program.modules[name] for name in program.reachable()), *program.outside])
    bare = [ModuleText(line, _STRING.sub(" ", text)) for line, text in texts]
    screen(program, bare)
    flags = ["-sv"] if system_verilog else []
    if not any(program.allows_implicit_nets(program.modules[name].line) for name in program.reachable()):
        flags.append("-noautowire")
    with TemporaryDirectory(prefix="reluc-") as name:
        folder = Path(name)
        for number, library in enumerate(libraries):
            (folder / f"{number:06}.lib").write_text(Source.open(library).text, "utf-8")
        (folder / "design.v").write_text(_design_text(program, texts, parameters, folder), "utf-8")
        failure = _run(program, folder, flags)
        # SystemVerilog is often saved as .v, but its keywords are also fair names in plain Verilog.
        if failure and not system_verilog and any(_SYSTEM_VERILOG.search(text) for _, text in bare):
            failure = _run(program, folder, [*flags, "-sv"])
        if failure:
            raise explain(program, failure, libraries)
        modules = orjson.loads((folder / "netlist.json").read_bytes().decode(errors="replace"))["modules"].values()
    return import_netlist(program, max(modules, key=lambda module: "top" in module["attributes"]))


def _design_text(program: Program, texts: Sequence[ModuleText], parameters: Mapping[str, str], folder: Path) -> str:
    """Only what the top module needs, each piece on its line of the program."""
    # $readmemh looks in the working folder, and then beside the file that Yosys believes it is reading.
    reader, _ = program.locate(1 + program.text.count("\n", 0, max(0, program.text.find("$readmem"))))
    (folder / "beside").symlink_to(Path(reader.name).absolute().parent)
    pieces, line = [f'`file_push "{folder / "beside" / DESIGN_FILE}"\n'], 1
    for first_line, text in texts:
        # Under a constant case expression, Yosys loses a "default" that lacks its optional colon.
        text = _BARE_DEFAULT.sub(lambda found: found[0] + ":" * bool(found[1]), text)
        pieces += ["\n" * (first_line - line), " ", _RARE_SPACE.sub(lambda found: found[1] or " ", text)]
        line = first_line + text.count("\n")
    values = ", ".join(f".{name}({value} )" for name, value in parameters.items())
    top = "\\" + program.top.removeprefix("\\")
    return "".join([*pieces, f"\nmodule {child.WRAPPER} ; {top} {values and f'#({values})'} top(); endmodule\n"])


def _run(program: Program, folder: Path, flags: list[str]) -> list[str]:
    """Nothing if all went well, or else the end of the log."""
    log: deque[str] = deque(maxlen=_LINES_KEPT)
    rounds = 0
    # -P keeps the script's folder, with its own netlist.py and the like, out of the child's import path.
    command = [sys.executable, "-P", child.__file__, str(folder), str(MAX_WIDTH), *flags]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                if line.strip():
                    log.append(line.rstrip())
                if found := _CONFLICT.match(line):
                    raise conflict_error(program, found[1])
                rounds += "Analyzing design hierarchy" in line  # once for each level
                if rounds > MAX_DEPTH + 8:
                    cause = f"modules nest more than {MAX_DEPTH} deep, which is the limit; does one contain itself?"
                    raise program.error(cause, program.modules[program.top].line, kind=LimitError)
            status = process.wait()
        finally:
            process.kill()
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    return [*log, f"exit status {status}"] if status else []
