"""How a proof attempt ends early."""

import math
import time

from reluc.ir.arrays import Array
from reluc.ir.errors import UndecidedError


class CertificateError(UndecidedError):
    """A certificate that does not show what it claims. The network may still be right."""


class Refuted(Exception):
    """An input vector on which something seems wrong. It counts once it has been replayed on both sides."""

    def __init__(self, vector: Array) -> None:
        self.vector = vector


class OutOfBudget(Exception):
    pass


class Budget:
    """Work counted in steps of about ten nanoseconds, which repeats exactly; or a limit in seconds, which does not."""

    def __init__(self, steps: float = math.inf, seconds: float | None = None) -> None:
        self.steps, self.spent = steps, 0
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds

    def affords(self, steps: int) -> bool:
        return self.spent + steps <= self.steps

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.steps or time.monotonic() > self._deadline:
            raise OutOfBudget
