"""Refusing, before Yosys runs, what it would turn into wrong logic without a word."""

import re
from collections.abc import Sequence

from reluc.grammar.verilog.program import ModuleText, Program
from reluc.grammar.verilog.syntax import SIMPLE_NAME, SWITCH

_BRACKET_OR_INDEXED = re.compile(r"[][]|[-+]:")
_DIVISOR = re.compile(r"[/%]\s*+(?=(\((?:[^()]|\([^()]*+\))*+\)|[\w$']++(?:::\w++)?(?!\s*+\()|))")
_UNKNOWN_DIGIT = re.compile(r"'[sS]?[bodhBODH]?\s*+[0-9a-fA-F_]*+[xX]")
_SAFE_POWER = re.compile(r"(?<![\w$'])[1-9]\d*+\s*+\*\*|\*\*\s*+\d++(?!\s*+')")
_NAME = re.compile(rf"(?<![\w$']){SIMPLE_NAME}(?![\w$]|::)")
_CONSTANT_DECLARATION = re.compile(r"\b(?:parameter|localparam|genvar)\b[^;]*+;|#\s*+\([^;]*+;")
_DECLARED = re.compile(rf"({SIMPLE_NAME})\s*+=(?!=)")
_VECTORS = re.compile(
    r"\b(?:input|output|wire|reg|logic|bit)\s*+(?:signed\s*+)?\[([^][:]*+):([^][:]*+)\]\s*+"
    rf"((?:(?!(?:input|output)\b){SIMPLE_NAME}\s*+,?\s*+)++)(\[)?"
)
_CONSTANT_SELECT = re.compile(
    rf"(?<![\w$.'])({SIMPLE_NAME})\s*+\[\s*+(\d{{1,9}})\s*+(?::\s*+(\d{{1,9}})\s*+\](?!\s*+[\w[])|\]\s*+\[)"
)  # a name or a bracket after the range would make it a declaration, as in `byte_t [0:3] word`
_INNER_SCOPE = re.compile(r"\b(?:function|task|struct|union|generate)\b|\bbegin\s*+:")


def screen(program: Program, texts: Sequence[ModuleText]) -> None:
    """The texts are without their strings."""
    for line, text in texts:
        if found := SWITCH.search(text):
            raise program.switch_error(found[0], line + text.count("\n", 0, found.start()))
        _screen_constant_selects(program, line, text)
    if any("+:" in text or "-:" in text for _, text in texts):
        declarations = (found for _, text in texts for found in _CONSTANT_DECLARATION.findall(text))
        constants = {name for declaration in declarations for name in _DECLARED.findall(declaration)}
        for line, text in texts:
            _screen_part_selects(program, line, text, constants)


def _screen_constant_selects(program: Program, line: int, text: str) -> None:
    """Yosys reads `a[0:3]` of a descending vector as `a[3:0]`, and takes a select of one of its bits."""
    steps: dict[str, int] = {}  # of the indices from the right; 0 where it is not certain, or the name is an array's
    for left, right, listed, is_array in _VECTORS.findall(text):
        names = re.findall(SIMPLE_NAME, listed)
        for name in names:
            step = 0 if is_array and name == names[-1] else _step(left.strip(), right.strip())
            steps[name] = step if steps.get(name, step) == step else 0
    has_one_scope = not _INNER_SCOPE.search(text)  # or else the name may be an array's too
    for select in _CONSTANT_SELECT.finditer(text) if steps else ():
        name, left, right = select.groups()
        if steps.get(name) and ((int(left) - int(right)) * steps[name] < 0 if right else has_one_scope):
            cause = f'[{left}:{right}] runs against "{name}", which is declared the other way round'
            cause = cause if right else f'"{name}[{left}]" is a single bit, so it takes no index'
            raise program.error(cause, line + text.count("\n", 0, select.start()), name)


def _step(left: str, right: str) -> int:
    """For a range such as [7:0] or [0:N-1]."""
    if all(bound.isdecimal() and len(bound) < 10 for bound in (left, right)):
        return (int(left) > int(right)) - (int(left) < int(right))
    return (right == "0") - (left == "0")


def _screen_part_selects(program: Program, line: int, text: str, constants: set[str]) -> None:
    """Yosys finds the width of `a[i +: 8]` by setting every signal to 0, and takes 1 if the index is then x."""
    opened = []
    for token in _BRACKET_OR_INDEXED.finditer(text):
        if token[0] == "[":
            opened.append(token.end())
        elif token[0] == "]":
            del opened[-1:]
        elif opened:
            index = text[opened[-1] : token.start()]
            if _may_be_unknown(index, constants):
                cause = "Yosys gets the width of a part-select wrong if its index can be x, as when it divides by a net"
                line += text.count("\n", 0, token.start())
                raise program.error(f"{cause}; compute the index in a wire of its own", line)


def _may_be_unknown(index: str, constants: set[str]) -> bool:
    if _UNKNOWN_DIGIT.search(index) or "**" in _SAFE_POWER.sub("", index):
        return True
    return not all(divisor and constants >= set(_NAME.findall(divisor)) for divisor in _DIVISOR.findall(index))
