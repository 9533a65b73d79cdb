"""Users' names and values on their way into a picture, a page or a terminal."""

from collections.abc import Mapping

from reluc.ir.affine import Number


def printable(text: str) -> str:
    """Control characters, which XML forbids and terminals obey, spelt as escapes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shortened(text: str, longest: int) -> str:
    text = printable(text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def shown_output(value: Number) -> str:
    return str(value) if abs(value.numerator) + value.denominator < 10**40 else "not a bit"


def shown_ports(values: Mapping[str, int]) -> str:
    """As `reluc run` takes them."""
    return " ".join(f"{port}={value:#x}" if value > 9 else f"{port}={value}" for port, value in values.items())
