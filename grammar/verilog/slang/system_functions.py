"""The system functions and built-in methods that take signals. slang evaluates all the others, on constants."""

from collections.abc import Callable

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.slang.front_end import Node
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE, Word

_INTEGER = 32


def _count_ones(design: Design, bits: Word, _: Node) -> list[int]:
    return operators.add(design, [[bit] for bit in design.two_state(bits)], _INTEGER)


def _compared_with_one(operator: str) -> Callable[[Design, Word, Node], list[int]]:
    def test(design: Design, bits: Word, type_: Node) -> list[int]:
        return [
            operators.compare(design, operator, _count_ones(design, bits, type_), constant_word(1, _INTEGER), False)
        ]

    return test


def _ceiling_logarithm(design: Design, bits: Word, _: Node) -> list[int]:
    bits = design.two_state(bits)
    powers = (constant_word(1 << place, len(bits)) for place in range(len(bits)))
    return operators.add(design, [[operators.less(design, power, bits, False)] for power in powers], _INTEGER)


def _elements(bits: Word, type_: Node) -> list[Word]:
    size = type_.arrayElementType.bitstreamWidth
    return [bits[at : at + size] for at in range(0, len(bits), size)]


def _sum(design: Design, bits: Word, type_: Node) -> list[int]:
    words = _elements(bits, type_)
    return design.spoilt_by(bits, operators.add(design, words, len(words[0])))


def _reduced(gate: Callable[..., int]) -> Callable[[Design, Word, Node], list[int]]:
    return lambda design, bits, type_: [gate(design, *column) for column in zip(*_elements(bits, type_), strict=True)]


def _neighbour(step: int) -> Callable[[Design, Word, Node], list[int]]:
    """Of a value of an enum."""

    def neighbour(design: Design, bits: Word, type_: Node) -> list[int]:
        values = [constant_word(int(member.value.value), len(bits)) for member in type_.canonicalType]
        result = [design.unknown() if type_.isFourState else FALSE] * len(bits)
        for at, value in enumerate(values):
            is_this = operators.identical(design, bits, value)
            result = operators.choose(design, is_this, values[(at + step) % len(values)], result)
        return result

    return neighbour


# Each takes the bits and the type of its one argument.
SYSTEM_FUNCTIONS: dict[str, Callable[[Design, Word, Node], list[int]]] = {
    "$signed": lambda _design, bits, _type: list(bits),
    "$unsigned": lambda _design, bits, _type: list(bits),
    "$isunknown": lambda design, bits, _type: [design.unknown_among(bits)],
    "$countones": _count_ones,
    "$onehot": _compared_with_one("=="),
    "$onehot0": _compared_with_one("<="),
    "$clog2": _ceiling_logarithm,
    "sum": _sum,
    "and": _reduced(Design.and_),
    "or": _reduced(Design.or_),
    "xor": _reduced(Design.xor),
    "next": _neighbour(1),
    "prev": _neighbour(-1),
}
