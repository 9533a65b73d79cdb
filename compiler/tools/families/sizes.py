"""Ranges of n."""

import re

from reluc.ir.errors import LimitError, RelucError

MAX_MEMBERS = 10_000

_RANGE = re.compile(r"(\d{1,12})(?:\.\.(\d{1,12})(?::([x*+]?)(\d{1,12}))?)?", re.ASCII)


def parse_sizes(text: str) -> list[int]:
    """From a list, with commas, of `8`, `4..64`, `4..64:4` (a step) and `4..64:x2` (a factor). Both ends count."""
    sizes: set[int] = set()
    for part in text.split(","):
        match = _RANGE.fullmatch(re.sub(r"\s*(\.\.|:)\s*", r"\1", part.strip().lower()))
        if not match:
            raise RelucError(f'"{part}" is no size; write 8, 4..64, 4..64:4 for a step or 4..64:x2 to double')
        n, last, step = int(match[1]), int(match[2] or match[1]), int(match[4] or 1)
        multiplies = match[3] in ("x", "*")
        if last < n:
            raise RelucError(f'the range "{part}" ends before it starts')
        if (n * step if multiplies else n + step) <= n:
            raise RelucError(f'the range "{part}" never advances')
        while n <= last:
            sizes.add(n)
            if len(sizes) > MAX_MEMBERS:
                raise LimitError(f'"{text}" has more than {MAX_MEMBERS:,} members, which is the limit; give a step')
            n = n * step if multiplies else n + step
    return sorted(sizes)
