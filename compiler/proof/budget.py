"""How a proof attempt ends early."""

import math
import time

from reluc.ir.arrays import Array
from reluc.ir.errors import UndecidedError


class CertificateError(UndecidedError):
    """A certificate that does not show what it claims. The network may still be right."""


class FalseForm(CertificateError):
    """A record that fails because of this form, which the message goes on to show."""

    def __init__(self, cause: str, form: dict[int, int]) -> None:
        super().__init__(cause)
        self.form = form


class FalseWindow(CertificateError):
    """A window that is false in one case: these values of its leaves, or else the listed case that was tried last."""

    def __init__(self, case: dict[int, int] | None = None) -> None:
        super().__init__("the equation or its range is false where")
        self.case = case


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
