"""Ranges of n, and of other parameters."""

import re
from collections.abc import Mapping

from reluc.ir.errors import LimitError, RelucError

MAX_MEMBERS = 10_000

_RANGE = re.compile(r"(-?\d{1,20})(?:\s*\.\.\s*(-?\d{1,20})(?:\s*:\s*([x*+]?)(\d{1,20}))?)?", re.ASCII)


def parse_range(text: str, signed: bool = False) -> list[int]:
    """From a list, with commas, of `8`, `4..64`, `4..64:4` (a step) and `4..64:x2` (a factor). Both ends count."""
    values: set[int] = set()
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip().lower())
        if not match or ("-" in part and not signed):
            raise RelucError(f'"{part}" is no size; write 8, 4..64, 4..64:4 for a step or 4..64:x2 to double')
        n, last, step = int(match[1]), int(match[2] or match[1]), int(match[4] or 1)
        multiplies = match[3] in ("x", "*")
        if last < n:
            raise RelucError(f'the range "{part}" ends before it starts')
        if (n * step if multiplies else n + step) <= n:
            raise RelucError(f'the range "{part}" never advances')
        while n <= last:
            values.add(n)
            if len(values) > MAX_MEMBERS:
                raise LimitError(f'"{text}" has more than {MAX_MEMBERS:,} members, which is the limit; give a step')
            n = n * step if multiplies else n + step
    return sorted(values)


def parameter_ranges(parameters: Mapping[str, str | int], has_lists: bool) -> dict[str, list[int]]:
    """The values of each parameter that is given as a range. Where a value may be a list, `1,2` is none."""
    return {
        name: parse_range(text, signed=True)
        for name, text in parameters.items()
        if isinstance(text, str)
        and (".." in text or ("," in text and not has_lists))
        and all(_RANGE.fullmatch(part.strip().lower()) for part in text.split(","))
    }
