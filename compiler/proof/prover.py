"""`verify`: comparing a network with a circuit or with another network, by its exact outputs or by its decisions."""

import math
from typing import Any, Literal

from reluc.api.sources import as_design
from reluc.ir.arguments import checked
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Network
from reluc.proof.budget import Budget, OutOfBudget
from reluc.proof.by_decisions import compare_decisions
from reluc.proof.by_outputs import compare_outputs
from reluc.proof.verdict import OUT_OF_BUDGET, Verdict

type Decide = Literal["exact", "sign", "argmax"]


@checked
def verify(
    source: Any, network: Any, timeout: float | None = 300, *, decide: Decide = "exact", **read_options: Any
) -> Verdict:
    """Prove a network equal to a source, which is a circuit or another network, on every input of its ports; or find
    a counterexample; or give up after `timeout` seconds. Other keywords are those of `read`.

    With `decide="sign"` an output above 0 is read as 1, and with `"argmax"` the first of the largest outputs is taken.
    """
    if timeout is not None and not timeout > 0:
        raise RelucError("the timeout must be a positive number of seconds")
    first, second = as_design(source, **read_options), as_design(network)
    if isinstance(second, Network):
        return _compared(first, second, decide, Budget(seconds=timeout))
    if isinstance(first, Network):
        return _compared(second, first, decide, Budget(seconds=timeout))
    raise RelucError("both sides are circuits; one must be a network, so compile it first")


def prove(source: Circuit | Network, network: Network, effort: float = math.inf, decide: Decide = "exact") -> Verdict:
    """As `verify`, within so many steps of about ten nanoseconds. The verdict does not depend on the machine."""
    return _compared(source, network, decide, Budget(effort))


def _compared(source: Circuit | Network, network: Network, decide: Decide, budget: Budget) -> Verdict:
    try:
        if decide == "exact":
            return compare_outputs(source, network, budget)
        return compare_decisions(source, network, decide, budget)
    except OutOfBudget:
        return Verdict("undecided", open_outputs=network.interface.outputs, remarks=(OUT_OF_BUDGET,))
