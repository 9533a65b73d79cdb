"""Where the fields of a record lie in a log. `reluc.ir.draft` says what they mean."""

from typing import Final

TARGET: Final = 0
RULE: Final = 1
RELU: Final = 2
LOW: Final = 3
HIGH: Final = 4
BIAS: Final = 5
TERMS: Final = 6
LEAVES: Final = 7
WITNESSES: Final = 8
HEADER: Final = 9

NO_RECORD: Final = -1
