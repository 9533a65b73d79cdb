"""The stages of a compile: from a circuit, from a network's logic or on a network itself; then the last passes."""

import random
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reluc.api.model import Model
from reluc.flow.assurance import assure, check_pass
from reluc.flow.kept_nets import kept_bits, with_kept_outputs, without_kept_outputs
from reluc.flow.network_logic import logic_of
from reluc.flow.pipeline import as_network
from reluc.flow.routes import Step, price, straight_route, take_step
from reluc.flow.second_try import route_with_second_try
from reluc.flow.shaping import shaped_route
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, MismatchError, RelucError
from reluc.ir.measures import Stats, measure
from reluc.ir.network import Front, Network
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass
from reluc.passes.disguise import Disguise
from reluc.passes.harden import Harden
from reluc.proof.prover import prove
from reluc.recovery import NotLogic

_AGREEMENT_VECTORS = 32


@dataclass(frozen=True)
class Stages:
    """Each returns a network whose notes say how it was made and checked."""

    settings: Settings
    is_level: bool  # whether the passes are a level's, which promises a small network rather than those very passes
    snaps: bool  # a chosen shape must then leave room for `snap`
    checks_each: bool
    proof: bool | None  # True insists on one, and False skips it
    observe: Callable[[Step], None] | None
    begin: Callable[[str], None]

    def from_circuit(self, circuit: Circuit, steps: Sequence[Pass]) -> Network:
        settings = replace(self.settings, keep=kept_bits(circuit, self.settings.keep))
        reference = with_kept_outputs(circuit, settings.keep)
        network, names = self._through(steps, reference, settings)
        check = assure(reference, network, self.proof, any(step.searches for step in steps), settings.seed)
        network = without_kept_outputs(network, settings.keep)
        return _noted(network, **self._aims(names), reader=reference.reader, check=check)

    def from_logic(self, original: Network, steps: Sequence[Pass]) -> Network:
        """Compile the logic of a network. A level leaves it as it is, and says why, if it cannot do better."""
        settings = self.settings
        may_stay = self.is_level and not settings.keep and settings.ports == "bits"
        self.begin("recovering its logic")
        try:
            circuit, recovery_check = logic_of(original, self.proof, settings.seed)
        except NotLogic as reason:
            cause = f"its logic was not recovered, as {reason}"
            if not may_stay:
                raise RelucError(f"these passes need the gates of the network, and {cause}") from None
            return _not_optimised(self._unchanged(original, steps), cause)
        network = self.from_circuit(circuit, steps)
        check = network.notes["check"]
        if all(text.startswith("proved") for text in (check, recovery_check)):
            check = "proved against the network that came in, through its recovered logic"
        else:
            check = f"against the recovered logic, {check}; that against the network that came in, {recovery_check}"
        if may_stay and _price(original, settings) < _price(network, settings):
            with suppress(RelucError):  # only the new network can keep the limits
                other = self._unchanged(original, steps)
                require_limits(measure(other), settings)
                if _price(other, settings) < _price(network, settings):
                    return _not_optimised(other, f"its logic compiles to a larger one, of {network.neurons:,} neurons")
        meaning = replace(network.meaning, signs_known=original.meaning.signs_known)
        return _noted(replace(network, meaning=meaning), reader="recovered from a network", check=check)

    def _unchanged(self, original: Network, steps: Sequence[Pass]) -> Network:
        done = [Harden()] if original.meaning.front == Front.HARDENED else []
        rest = [step for step in steps if step.takes is Network and step not in done]
        return self.on_network(original, rest)

    def on_network(self, original: Network, steps: Sequence[Pass]) -> Network:
        network, names = self._through(steps, original, self.settings)
        if network is original:
            return network
        if self.proof:
            if not (verdict := prove(original, network)):
                raise verdict.error()
            return _noted(network, **self._aims(names), check=f"{verdict} against the network that came in")
        return _noted(_tested(original, network, names[-1], self.settings.seed), **self._aims(names))

    def finish(self, before: Network, step: Pass) -> Network:
        """Run a pass that follows the check against the source."""
        settings = self.settings
        self.begin(step.name())
        taken = take_step(step, before, settings)
        if self.observe:
            self.observe(taken)
        after = as_network(taken.design, settings)
        if not isinstance(step, Disguise):  # there, the passes and their options would be clues
            passes = ",".join(filter(None, [before.notes.get("passes"), taken.name]))
            after = replace(after, notes={**before.notes, **after.notes, "passes": passes})
        return _tested(before, after, step.name(), self.settings.seed)

    def _through(
        self, steps: Sequence[Pass], start: Circuit | Network, settings: Settings
    ) -> tuple[Network, list[str]]:
        """The network that these passes make, and the names of those that ran."""
        design: Design = start
        names = []
        explores = self.is_level and settings.prices.layer > 0
        route: Callable[..., Iterable[Step]] = route_with_second_try if self.is_level else straight_route
        if settings.width or settings.depth:
            route = partial(shaped_route, explores=explores, snaps=self.snaps)
        for taken in route(steps, design, settings, self.begin):
            design = taken.design
            names.append(taken.name)
            if self.observe:
                self.observe(taken)
            if self.checks_each and isinstance(start, Circuit):
                check_pass(taken.name, start, design, settings)
        self.begin("checking")
        return as_network(design, settings), names

    def _aims(self, names: Sequence[str]) -> dict[str, Any]:
        settings = self.settings
        return {"passes": ",".join(names), "objective": settings.objective}


def _noted(network: Network, **notes: Any) -> Network:
    return replace(network, notes={**network.notes, **notes})


def _not_optimised(network: Network, cause: str) -> Network:
    warnings.warn(f"the network was not optimised: {cause}", stacklevel=2)
    return _noted(network, not_optimised=cause)


def _price(network: Network, settings: Settings) -> tuple[float, float]:
    return price(measure(network), settings)


def _tested(before: Network, after: Network, name: str, seed: int) -> Network:
    """Test a pass that has no circuit to be checked against, and note so. It may add outputs at the end."""
    draw = random.Random(seed).randint
    vectors = [[draw(low, high) for low, high in before.interface.input_ranges] for _ in range(_AGREEMENT_VECTORS)]
    expected = Model.of(before)(vectors)
    if (Model.of(after)(vectors)[:, : expected.shape[1]] != expected).any():
        raise MismatchError(f'pass "{name}" is at fault: it changed an output')
    check = f"{before.notes.get('check') or 'not checked'}; tested on {_AGREEMENT_VECTORS} vectors after {name}"
    return _noted(after, check=check)


def require_limits(stats: Stats, settings: Settings) -> None:
    """Passes aim at the limits; this makes sure of them."""
    if settings.max_fan_in is not None and stats.fan_in > settings.max_fan_in:
        raise LimitError(f"these passes cannot keep a fan-in of {settings.max_fan_in}; they reach {stats.fan_in}")
    if settings.precision is not None and (stats.precision is None or stats.precision > settings.precision):
        beside = f" at a fan-in of {settings.max_fan_in}" if settings.max_fan_in else ""
        only = "" if stats.exact_in else ", which only a .json file holds"
        raise LimitError(
            f"these passes cannot keep a {settings.precision}-bit precision{beside}; "
            f"they can with --precision {stats.precision or 'exact'}{only}"
        )
    if settings.operand_bits and (stats.operand_bits or 0) > settings.operand_bits:
        raise LimitError(
            f"this layered network would have weights or values of {stats.operand_bits} significant bits, and GPUs "
            f"round them to {settings.operand_bits} by default (TF32); an -O level finds narrower ones, and "
            f"--precision {'float32' if 'float32' in stats.exact_in else 'exact'} accepts these"
        )
