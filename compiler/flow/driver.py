"""One compile, from a source to a checked network."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from reluc.api.model import Model
from reluc.api.progress import progress
from reluc.api.sources import as_design
from reluc.backends.files import PathLike
from reluc.flow.assurance import assure
from reluc.flow.kept_nets import kept_bits, with_kept_outputs, without_kept_outputs
from reluc.flow.pipeline import as_network, chosen_passes, describe
from reluc.flow.routes import Step, best_route, straight_route, take_step
from reluc.flow.warm_up import warm_up
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, MismatchError, RelucError
from reluc.ir.network import Network
from reluc.ir.settings import Settings, precision_bits
from reluc.ir.simulate import random_vectors, unpack
from reluc.passes import Design, Pass
from reluc.passes.disguise import Disguise
from reluc.passes.layer import Layer
from reluc.proof.testing import check as check_network

_AGREEMENT_VECTORS = 32


def compile(
    source: PathLike | Sequence[PathLike] | Circuit | Network,
    level: int | None = None,
    passes: str | None = None,
    *,
    objective: str = "neurons",
    precision: str | int | None = None,
    max_fan_in: int | None = None,
    layered: bool = False,
    keep: Sequence[str] = (),
    seed: int = 0,
    check: Literal["end", "each"] = "end",
    prove: bool | None = None,
    observe: Callable[[Step], None] | None = None,
    **read_options: Any,
) -> Model:
    """Compile a file, several Verilog files or a Circuit to an exact ReLU network, and check it against the source.

    `level` (0 to 3, by default 2) or `passes` names the pipeline. `precision` is a float type, "exact" or a number of
    bits, by default float32. `check="each"` checks after every pass and names the first at fault. `keep` names nets
    or buses that must survive. Other keywords are those of `read`. A Network as the source goes through `passes` alone,
    and keeps the precision that it was compiled for.
    """
    steps = chosen_passes(level, passes)
    if isinstance(source, Network) and passes is None:
        steps = []
    layered = layered or Layer() in steps
    steps, finishing = _in_two_parts(steps, layered)
    if precision is None:
        precision = _default_precision(source, steps)
    kept = (keep,) if isinstance(keep, str) else tuple(keep)
    settings = Settings(objective, precision_bits(precision), max_fan_in, layered, kept, seed)
    if check not in ("end", "each"):
        raise RelucError(f'check is "end" or "each", not "{check}"')
    if prove and isinstance(source, Network):
        raise RelucError("a proof needs a circuit, and this source is a network")
    explores = settings.prices.layer > 0 and passes is None
    with progress(None if explores else len(steps) + len(finishing) + 2) as begin:
        begin("reading")
        original = as_design(source, **read_options)
        warm_up(steps)
        design: Design = original
        if isinstance(original, Circuit):
            settings = replace(settings, keep=kept_bits(original, kept))
            design = with_kept_outputs(original, settings.keep)
        reference = design
        names = []
        for taken in (best_route if explores else straight_route)(steps, design, settings, begin):
            design = taken.design
            names.append(taken.name)
            if observe:
                observe(taken)
            if check == "each" and isinstance(reference, Circuit):
                try:
                    check_network(reference, as_network(design, settings), seed)
                except MismatchError as error:
                    raise MismatchError(f'pass "{taken.name}" is at fault: {error.cause}') from None
        begin("checking")
        network = as_network(design, settings)
        notes: dict[str, Any] = {"passes": ",".join([*names, *map(describe, finishing)]), "objective": objective}
        notes["precision_budget"] = settings.precision
        if isinstance(reference, Circuit):
            searched = any(step.searches for step in steps)
            notes |= {"reader": reference.reader, "check": assure(reference, network, prove, searched, seed)}
            network = without_kept_outputs(network, settings.keep)
        elif isinstance(reference, Network) and network is not reference:
            notes["check"] = _tested(reference, network, "layer", seed, reference.notes.get("check"))
        for step in finishing:
            begin(step.name())
            taken = take_step(step, network, settings)
            if observe:
                observe(taken)
            before, network = network, as_network(taken.design, settings)
            notes["check"] = _tested(before, network, step.name(), seed, notes.get("check", before.notes.get("check")))
            if isinstance(step, Disguise):  # the passes and their options are clues
                notes = {key: value for key, value in notes.items() if key in ("precision_budget", "check")}
    model = Model.of(replace(network, notes={**network.notes, **notes}))
    _require_limits(model, settings)
    return model


def _in_two_parts(steps: list[Pass], layered: bool) -> tuple[list[Pass], list[Pass]]:
    """The passes before the check against the source, and those after it."""
    if any(isinstance(step, Disguise) for step in steps[:-1]):
        raise RelucError('pass "disguise" must be the last, or its answer key would be wrong')
    cut = next((position for position, step in enumerate(steps) if step.follows_check), len(steps))
    added = [Layer()] if layered and Layer() not in steps[:cut] else []
    return [*steps[:cut], *added], steps[cut:]


def _default_precision(source: object, steps: list[Pass]) -> str | int:
    if isinstance(source, Network):
        return source.notes.get("precision_budget") or "exact"
    return "exact" if any(step.unbounded_precision for step in steps) else "float32"


def _tested(before: Network, after: Network, name: str, seed: int, earlier_check: str | None) -> str:
    """Test a pass that has no circuit to be checked against, and say so. It may add outputs at the end."""
    vectors = unpack(random_vectors(before.input_count, 1, seed), 64)[:: 64 // _AGREEMENT_VECTORS]
    expected = Model.of(before)(vectors)
    if (Model.of(after)(vectors)[:, : expected.shape[1]] != expected).any():
        raise MismatchError(f'pass "{name}" is at fault: it changed an output')
    return f"{earlier_check or 'not checked'}; tested on {_AGREEMENT_VECTORS} vectors after {name}"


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
