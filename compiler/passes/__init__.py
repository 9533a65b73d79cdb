"""Passes. The pass `some-name` is the one subclass of `Pass` in this package's module `some_name`."""

import pkgutil
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.network import Network
from reluc.ir.settings import Settings

Design = Circuit | Draft | Network  # the stages, in the only order in which a compile visits them


@dataclass(frozen=True)
class Pass(ABC):
    """A frozen dataclass whose fields are its options (bool, int, str or a Literal) and whose docstring is its help.

    The pipeline brings the design to the stage that the pass `takes`. A pass leaves its input alone.
    """

    takes: ClassVar[type]
    unbounded_precision: ClassVar[bool] = False  # naming this pass lifts the default budget
    reads_draft: ClassVar[bool] = False  # it takes a Network, but does better with the draft where there is one
    deepens: ClassVar[bool] = False  # it buys neurons with depth
    follows_check: ClassVar[bool] = False  # it changes the ports or drops the proof, so the source is checked before

    @abstractmethod
    def run(self, design: Any, settings: Settings) -> Design: ...

    def hasty(self) -> Pass:
        """The same pass without its search, if it has one."""
        return self

    @property
    def searches(self) -> bool:
        """Whether it takes so long that a proof costs little beside it."""
        return self.hasty() != self

    @classmethod
    def name(cls) -> str:
        return cls.__module__.rpartition(".")[2].replace("_", "-")


def pass_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


def find_pass(name: str) -> type[Pass]:
    if name not in pass_names():
        raise RelucError(f'unknown pass "{name}"{suggestion(name, pass_names()) or "; see `reluc passes`"}')
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    return next(kind for kind in Pass.__subclasses__() if kind.__module__ == module.__name__)
