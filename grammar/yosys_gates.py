"""Yosys's one-bit gates and flip-flops, such as `$_NAND_` and `$_SDFFE_PP0P_`, by the meanings in its simcells.v."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from reluc.ir.logic import FALSE, TRUE, Logic, select

# The input pins of each gate, and its output Y.
_GATES: dict[str, tuple[str, Callable[..., int]]] = {
    "BUF": ("A", lambda _, a: a),
    "NOT": ("A", lambda _, a: a ^ 1),
    "AND": ("AB", lambda logic, a, b: logic.and_(a, b)),
    "NAND": ("AB", lambda logic, a, b: logic.and_(a, b) ^ 1),
    "OR": ("AB", lambda logic, a, b: logic.or_(a, b)),
    "NOR": ("AB", lambda logic, a, b: logic.or_(a, b) ^ 1),
    "XOR": ("AB", lambda logic, a, b: logic.xor(a, b)),
    "XNOR": ("AB", lambda logic, a, b: logic.xor(a, b) ^ 1),
    "ANDNOT": ("AB", lambda logic, a, b: logic.and_(a, b ^ 1)),
    "ORNOT": ("AB", lambda logic, a, b: logic.or_(a, b ^ 1)),
    "MUX": ("ABS", lambda logic, a, b, s: logic.mux(s, b, a)),
    "NMUX": ("ABS", lambda logic, a, b, s: logic.mux(s, b, a) ^ 1),
    "MUX4": ("STABCD", lambda logic, *pins: _wide_mux(logic, pins[:2], pins[2:])),
    "MUX8": ("STUABCDEFGH", lambda logic, *pins: _wide_mux(logic, pins[:3], pins[3:])),
    "MUX16": ("STUVABCDEFGHIJKLMNOP", lambda logic, *pins: _wide_mux(logic, pins[:4], pins[4:])),
    "AOI3": ("ABC", lambda logic, a, b, c: logic.or_(logic.and_(a, b), c) ^ 1),
    "OAI3": ("ABC", lambda logic, a, b, c: logic.and_(logic.or_(a, b), c) ^ 1),
    "AOI4": ("ABCD", lambda logic, a, b, c, d: logic.or_(logic.and_(a, b), logic.and_(c, d)) ^ 1),
    "OAI4": ("ABCD", lambda logic, a, b, c, d: logic.and_(logic.or_(a, b), logic.or_(c, d)) ^ 1),
}
# What each letter in a flip-flop's type describes: the polarity of a pin, or (v) the value that R gives.
_LETTERS = {
    "FF": ("",),
    "DFF": ("C", "CRv"),
    "DFFE": ("CE", "CRvE"),
    "SDFF": ("CRv",),
    "SDFFE": ("CRvE",),
    "SDFFCE": ("CRvE",),
    "DFFSR": ("CSR",),
    "DFFSRE": ("CSRE",),
    "ALDFF": ("CL",),
    "ALDFFE": ("CLE",),
}
_TYPE = re.compile(r"\$_([A-Z0-9]+)_(?:([NP01]+)_)?")


def _wide_mux(logic: Logic, index: tuple[int, ...], choices: tuple[int, ...]) -> int:
    return select(logic, index, [[choice] for choice in choices], 1)[0]


class Gate(NamedTuple):
    pins: str  # the inputs, a letter each
    function: Callable[..., int]  # of a builder and the literals on those pins


class FlipFlop(NamedTuple):
    kind: str
    letters: Mapping[str, str]  # by role

    @property
    def pins(self) -> list[str]:
        """The inputs. The output is Q."""
        return ["D", *(pin for pin in self.letters if pin != "v"), *["AD"] * ("L" in self.letters)]

    @property
    def reset(self) -> int | None:
        """An asynchronous reset gives the first value too."""
        return int(self.letters["v"]) if "v" in self.letters and self.kind[0] != "S" else None

    def step(self, logic: Logic, pins: Mapping[str, int], state: int) -> tuple[int, int]:
        """The output, and the next state. An asynchronous control acts on both."""
        active = {pin: pins[pin] ^ (letter == "N") for pin, letter in self.letters.items() if pin != "v"}
        values = {"L": pins.get("AD", FALSE), "S": TRUE, "R": int(self.letters.get("v", FALSE))}

        def forced(value: int) -> int:
            for pin in "LSR":
                value = logic.mux(active.get(pin, FALSE), values[pin], value)
            return value

        enable = active.get("E", TRUE)
        if self.kind == "SDFFCE":  # its reset waits for the enable
            return state, logic.mux(enable, forced(pins["D"]), state)
        return state if self.kind[0] == "S" else forced(state), forced(logic.mux(enable, pins["D"], state))


def yosys_gate(name: str) -> Gate | FlipFlop | None:
    """The cell of this type, unless it is of another kind or none of Yosys's."""
    if not (match := _TYPE.fullmatch(name)):
        return None
    kind, letters = match[1], match[2] or ""
    if kind in _GATES and not letters:
        return Gate(*_GATES[kind])
    for roles in _LETTERS.get(kind, ()):
        if [role == "v" for role in roles] == [letter in "01" for letter in letters]:
            return FlipFlop(kind, dict(zip(roles, letters, strict=True)))
    return None
