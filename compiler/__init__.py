"""reluc: boolean circuits in, exact ReLU networks out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name loads on first use, so that importing reluc, and `reluc --help`, cost nothing.
_HOMES = {
    "CellKind": "ir.circuit",
    "Circuit": "ir.circuit",
    "CircuitBuilder": "ir.circuit_builder",
    "Comparison": "tools.comparison.forms",
    "Model": "api.model",
    "NetworkBuilder": "api.network_builder",
    "RelucError": "ir.errors",
    "compare": "tools.comparison.sweep",
    "compile": "flow.driver",
    "draw": "backends.drawing",
    "family": "tools.families.recipes",
    "fit": "constructions.fitting",
    "lower_bound": "constructions.lower_bound",
    "load": "api.model",
    "read": "api.reading",
    "verify": "proof.prover",
    "vnncomp": "tools.competition.sets",
    "to_networkx": "backends.drawing.graphs",
    "truth_table": "constructions.truth",
    **dict.fromkeys(["trace", "signed", "where", "minimum", "maximum", "lookup", "named"], "api.tracing"),
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from reluc.api.model import Model as Model
    from reluc.api.model import load as load
    from reluc.api.network_builder import NetworkBuilder as NetworkBuilder
    from reluc.api.reading import read as read
    from reluc.api.tracing import lookup as lookup
    from reluc.api.tracing import maximum as maximum
    from reluc.api.tracing import minimum as minimum
    from reluc.api.tracing import named as named
    from reluc.api.tracing import signed as signed
    from reluc.api.tracing import trace as trace
    from reluc.api.tracing import where as where
    from reluc.backends.drawing import draw as draw
    from reluc.backends.drawing.graphs import to_networkx as to_networkx
    from reluc.constructions.fitting import fit as fit
    from reluc.constructions.lower_bound import lower_bound as lower_bound
    from reluc.constructions.truth import truth_table as truth_table
    from reluc.flow.driver import compile as compile
    from reluc.ir.circuit import CellKind as CellKind
    from reluc.ir.circuit import Circuit as Circuit
    from reluc.ir.circuit_builder import CircuitBuilder as CircuitBuilder
    from reluc.ir.errors import RelucError as RelucError
    from reluc.proof.prover import verify as verify
    from reluc.tools.comparison.forms import Comparison as Comparison
    from reluc.tools.comparison.sweep import compare as compare
    from reluc.tools.competition.sets import vnncomp as vnncomp
    from reluc.tools.families.recipes import family as family


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'reluc' has no attribute '{name}'")
    return getattr(import_module(f"reluc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
