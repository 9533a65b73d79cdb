"""One compile, from a source to a checked network."""

import secrets
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

from reluc.api.model import Model
from reluc.api.progress import progress
from reluc.api.sources import as_design
from reluc.flow.assurance import assure, check_pass
from reluc.flow.kept_nets import kept_bits, with_kept_outputs, without_kept_outputs
from reluc.flow.network_logic import logic_of, with_tight_ranges
from reluc.flow.pipeline import as_network, chosen_passes
from reluc.flow.routes import Step, best_route, straight_route, take_step
from reluc.flow.routes import _price as price_of
from reluc.flow.warm_up import warm_up
from reluc.ir.arguments import checked
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, MismatchError, RelucError
from reluc.ir.measures import measure
from reluc.ir.network import Network
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.settings import DEFAULT_OPERAND_BITS, Settings, precision_bits
from reluc.ir.simulate import random_vectors, unpack
from reluc.passes import Design, Pass
from reluc.passes.disguise import Disguise
from reluc.passes.layer import Layer
from reluc.proof.prover import prove as prove_equal
from reluc.recovery import NotLogic

_AGREEMENT_VECTORS = 32
_DEFAULT_BITS = FLOAT_TYPES["float32"].significand_bits
_FRESH_SEED_BITS = 53  # the most that every JSON reader takes from an answer key unrounded


@checked
def compile(
    source: Any,
    level: int | None = None,
    passes: str | None = None,
    *,
    objective: str = "neurons",
    precision: str | int | None = None,
    max_fan_in: int | None = None,
    layered: bool = False,
    width: int | None = None,
    depth: int | None = None,
    ports: str = "bits",
    harden: bool = False,
    keep: str | Sequence[str] = (),
    seed: int | None = None,
    check: Literal["end", "each"] = "end",
    prove: bool | None = None,
    observe: Callable[[Step], None] | None = None,
    **read_options: Any,
) -> Model:
    """Compile a file, several Verilog files or a Circuit to an exact ReLU network, and check it against the source.

    `level` (0 to 3, by default 2) or `passes` names the pipeline. `precision` is a float type, "exact" or a number of
    bits, by default float32. `check="each"` checks after every pass and names the first at fault. `keep` names nets
    or buses that must survive. The `seed` is 0 by default, or a fresh one where `disguise` runs. Other keywords
    are those of `read`.

    The source may be a network, a PyTorch module or a network's file too. A level above 0, or passes that
    need gates, then work on its recovered logic; without them it is only converted, layered or hardened.
    """
    steps = chosen_passes(level, passes)
    settings = chosen_settings(
        steps,
        objective=objective,
        precision=precision,
        max_fan_in=max_fan_in,
        layered=layered,
        width=width,
        depth=depth,
        ports=ports,
        harden=harden,
        keep=keep,
        seed=seed,
    )
    with progress() as begin:
        begin("reading")
        original = as_design(source, **read_options)
        if isinstance(original, Network):
            # Nets and integer ports can only be made from the network's logic.
            if passes is None and not (level or (level is None and (settings.keep or ports != "bits"))):
                steps = []
            original = Model.of(with_tight_ranges(original)) if not _needs_logic(steps) else original
        if precision is None:
            settings = _with_default_precision(settings, original, steps)
        steps, finishing = _in_two_parts(steps, settings)
        warm_up(steps)
        run = _Run(settings, passes is None, check == "each", prove, observe, begin)
        if isinstance(original, Circuit):
            network = run.from_circuit(original, steps)
        else:
            network = run.from_logic(original, steps) if _needs_logic(steps) else run.on_network(original, steps)
        for step in finishing:
            network = run.finish(network, step)
    model = Model.of(replace(network, meaning=replace(network.meaning, precision_budget=settings.precision)))
    _require_limits(model, settings)
    return model


def chosen_settings(steps: Sequence[Pass], **options: Any) -> Settings:
    """The Settings that keywords of `compile` stand for. Those that make no sense are refused."""
    keep, precision = options.get("keep", ()), options.get("precision")
    options["keep"] = tuple(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else (keep,)
    options["precision"] = None if precision is None else precision_bits(precision)
    if options.get("seed") is None:
        options["seed"] = secrets.randbits(_FRESH_SEED_BITS) if any(isinstance(step, Disguise) for step in steps) else 0
    has_shape = options.get("width") is not None or options.get("depth") is not None
    if options.get("layered", False) is False:
        options["layered"] = has_shape or Layer() in steps
    return Settings(**options)


def _with_default_precision(settings: Settings, source: Circuit | Model, steps: Sequence[Pass]) -> Settings:
    """A network keeps the budget that it was compiled for; one from elsewhere stays exact in float32 if it is."""
    bits: int | None = _DEFAULT_BITS
    if any(step.unbounded_precision for step in steps):
        bits = None
    elif isinstance(source, Model):
        fits = _needs_logic(steps) or "float32" in source.stats.exact_in
        bits = source.meaning.precision_budget or (bits if fits else None)
    narrow = settings.layered and bits is not None and bits <= _DEFAULT_BITS
    return replace(settings, precision=bits, operand_bits=DEFAULT_OPERAND_BITS if narrow else None)


def _needs_logic(steps: Sequence[Pass]) -> bool:
    return bool(steps) and steps[0].takes is not Network


def _in_two_parts(steps: list[Pass], settings: Settings) -> tuple[list[Pass], list[Pass]]:
    """The passes before the check against the source, and those after it."""
    if any(isinstance(step, Disguise) for step in steps[:-1]):
        raise RelucError('pass "disguise" must be the last, or its answer key would be wrong')
    cut = next((position for position, step in enumerate(steps) if step.follows_check), len(steps))
    added = [Layer()] if settings.layered and Layer() not in steps[:cut] else []
    return [*steps[:cut], *added], steps[cut:]


@dataclass(frozen=True)
class _Run:
    """The stages of a compile. Each returns a network whose notes say how it was made and checked."""

    settings: Settings
    is_level: bool  # whether the passes are a level's, which promises a small network rather than those very passes
    checks_each: bool
    prove: bool | None
    observe: Callable[[Step], None] | None
    begin: Callable[[str], None]

    def from_circuit(self, circuit: Circuit, steps: Sequence[Pass]) -> Network:
        settings = replace(self.settings, keep=kept_bits(circuit, self.settings.keep))
        reference = with_kept_outputs(circuit, settings.keep)
        network, names = self._through(steps, reference, settings)
        check = assure(reference, network, self.prove, any(step.searches for step in steps), settings.seed)
        network = without_kept_outputs(network, settings.keep)
        return _noted(network, **self._aims(names), reader=reference.reader, check=check)

    def from_logic(self, original: Network, steps: Sequence[Pass]) -> Network:
        """Compile the logic of a network. A level leaves it as it is, and says why, if it cannot do better."""
        settings = self.settings
        may_stay = self.is_level and not settings.keep and settings.ports == "bits"
        self.begin("recovering its logic")
        try:
            circuit, recovery_check = logic_of(original, self.prove, settings.seed)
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
                _require_limits(Model.of(other), settings)
                if _price(other, settings) < _price(network, settings):
                    return _not_optimised(other, f"its logic compiles to a larger one, of {network.neurons:,} neurons")
        meaning = replace(network.meaning, signs_known=original.meaning.signs_known)
        return _noted(replace(network, meaning=meaning), reader="recovered from a network", check=check)

    def _unchanged(self, original: Network, steps: Sequence[Pass]) -> Network:
        return self.on_network(with_tight_ranges(original), [step for step in steps if step.takes is Network])

    def on_network(self, original: Network, steps: Sequence[Pass]) -> Network:
        network, names = self._through(steps, original, self.settings)
        if network is original:
            return network
        if self.prove:
            if not (verdict := prove_equal(original, network)):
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
        for taken in (best_route if explores else straight_route)(steps, design, settings, self.begin):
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
    return price_of(measure(network), settings)


def _tested(before: Network, after: Network, name: str, seed: int) -> Network:
    """Test a pass that has no circuit to be checked against, and note so. It may add outputs at the end."""
    vectors = unpack(random_vectors(before.input_count, 1, seed), 64)[:: 64 // _AGREEMENT_VECTORS]
    expected = Model.of(before)(vectors)
    if (Model.of(after)(vectors)[:, : expected.shape[1]] != expected).any():
        raise MismatchError(f'pass "{name}" is at fault: it changed an output')
    check = f"{before.notes.get('check') or 'not checked'}; tested on {_AGREEMENT_VECTORS} vectors after {name}"
    return _noted(after, check=check)


def _require_limits(model: Model, settings: Settings) -> None:
    """Passes aim at the limits; this makes sure of them."""
    stats = model.stats
    if settings.max_fan_in is not None and stats.fan_in > settings.max_fan_in:
        raise LimitError(f"these passes cannot keep a fan-in of {settings.max_fan_in}; they reach {stats.fan_in}")
    if settings.precision is not None and (stats.precision is None or stats.precision > settings.precision):
        beside = f" at a fan-in of {settings.max_fan_in}" if settings.max_fan_in else ""
        raise LimitError(
            f"these passes cannot keep a {settings.precision}-bit precision{beside}; "
            f"they can with --precision {stats.precision or 'exact'}"
        )
