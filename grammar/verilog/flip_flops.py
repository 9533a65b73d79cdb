"""Cells that the user declares to be D flip-flops, such as "dff(clock,q,d)" or "DFFX1(CK=clock,D=d,Q=q,QN=qn)"."""

import re

from reluc.grammar.verilog.syntax import NAME, SIMPLE_NAME
from reluc.ir.errors import RelucError

_DECLARATION = re.compile(rf"\s*({SIMPLE_NAME})\s*\(([^()]*)\)\s*")
_PIN = re.compile(rf"\s*(?:({SIMPLE_NAME})\s*=\s*)?(clock|q|qn|d|_)\s*")
_PLAIN_HEADER = re.compile(rf"(?:module|primitive)\s++{NAME}\s*+\(([^;]*)\)\s*+;")


def flip_flop_name(declaration: str) -> str:
    return _parse(declaration)[0]


def flip_flop_module(declaration: str, replaced: str) -> str:
    """One line of Verilog for the cell. Pins without a name take theirs from the module that it replaces, if any."""
    name, pins = _parse(declaration)
    header = _PLAIN_HEADER.match(replaced)
    known = [re.findall(NAME, port)[-1:] for port in header[1].split(",")] if header else []
    if len(known) != len(pins) or not all(known):
        known = [[f"pin{position}"] for position in range(len(pins))]
    names = [(own or other) + " " for (own, _), (other,) in zip(pins, known, strict=True)]
    roles = [role for _, role in pins]
    pin = dict(zip(roles, names, strict=True))
    kinds = {"q": "output reg", "qn": "output"}
    ports = ", ".join(f"{kinds.get(role, 'input')} {port}" for role, port in zip(roles, names, strict=True))
    inverse = f"assign {pin['qn']} = ~{pin['q']};" if "qn" in pin else ""
    return f"module {name}({ports}); always @(posedge {pin['clock']}) {pin['q']} <= {pin['d']}; {inverse} endmodule"


def _parse(declaration: str) -> tuple[str, list[tuple[str | None, str]]]:
    if whole := _DECLARATION.fullmatch(declaration):
        matches = [_PIN.fullmatch(part) for part in whole[2].split(",")]
        pins = [(match[1], match[2]) for match in matches if match]
        roles = sorted(role for _, role in pins if role != "_")
        if all(matches) and roles in (["clock", "d", "q"], ["clock", "d", "q", "qn"]):
            return whole[1], pins
    raise RelucError(
        f"--flip-flop \"{declaration}\" should look like 'dff(clock,q,d)' or 'DFF(CK=clock,D=d,Q=q)': "
        "the cell's pins in order, with clock, d and q once each, qn at most once, and _ for an input to ignore"
    )
