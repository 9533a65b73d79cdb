"""One compile, from a source to a checked network."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

from reluc.api.model import Model
from reluc.api.progress import progress
from reluc.api.sources import as_design
from reluc.flow.pipeline import chosen_passes
from reluc.flow.routes import Step
from reluc.flow.shaping import with_implied_passes
from reluc.flow.stages import Stages, require_limits
from reluc.flow.warm_up import warm_up
from reluc.ir.arguments import checked
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError
from reluc.ir.network import Front, Network
from reluc.ir.number_types import FLOAT_TYPES
from reluc.ir.settings import DEFAULT_OPERAND_BITS, Settings, precision_bits
from reluc.passes import Pass
from reluc.passes.disguise import Disguise
from reluc.passes.harden import Harden
from reluc.passes.layer import Layer
from reluc.passes.snap import Snap
from reluc.recovery import may_hold_logic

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
        if isinstance(original, Model):
            if passes is None and not level and (level == 0 or not _must_rebuild(original, settings, precision)):
                steps = []
            if not _needs_logic(steps):
                settings = replace(settings, layered=settings.layered or (settings.harden and original.is_layered))
            elif original.meaning.front == Front.HARDENED:
                settings = replace(settings, harden=True)
        if precision is None:
            settings = _with_default_precision(settings, original, steps)
        steps, finishing = _in_two_parts(steps, settings)
        warm_up(steps)
        stages = Stages(settings, passes is None, Snap() in finishing, check == "each", prove, observe, begin)
        if isinstance(original, Circuit):
            network = stages.from_circuit(original, steps)
        else:
            network = (stages.from_logic if _needs_logic(steps) else stages.on_network)(original, steps)
        for step in finishing:
            network = stages.finish(network, step)
    is_dense = network.meaning.dense or (settings.layered and precision is not None)
    meaning = replace(network.meaning, precision_budget=settings.precision, dense=is_dense)
    model = Model.of(replace(network, meaning=meaning))
    require_limits(model.stats, settings)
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
    if options.get("harden", False) is False:
        options["harden"] = Harden() in steps
    return Settings(**options)


def _must_rebuild(network: Model, settings: Settings, precision: str | int | None) -> bool:
    """Whether the settings ask for what only its logic can give: nets, integer ports, or layers of narrower values."""
    lacks_nets = not set(settings.keep) <= {*network.net_names, *(net.partition("[")[0] for net in network.net_names)}
    if lacks_nets or (settings.ports == "integers" and not network.interface.has_integer_ports):
        return True
    if not settings.layered or precision is not None or not may_hold_logic(network):
        return False
    limit = _with_default_precision(settings, network, ()).operand_bits
    return limit is not None and (network.stats.operand_bits or 0) > limit


def _with_default_precision(settings: Settings, source: Circuit | Model, steps: Sequence[Pass]) -> Settings:
    """A network keeps the budget that it was compiled for; one from elsewhere stays exact in float32 if it is."""
    bits: int | None = _DEFAULT_BITS
    layered = settings.layered
    if any(step.unbounded_precision for step in steps):
        bits = None
    elif isinstance(source, Model) and _needs_logic(steps):
        bits = source.meaning.precision_budget or bits
    elif isinstance(source, Model):
        bits = source.meaning.precision_budget or (bits if "float32" in source.stats.exact_in else None)
        layered = layered or (source.is_layered and "tf32" in source.stats.exact_in)
    narrow = layered and bits is not None and bits <= _DEFAULT_BITS
    return replace(settings, precision=bits, operand_bits=DEFAULT_OPERAND_BITS if narrow else None)


def _needs_logic(steps: Sequence[Pass]) -> bool:
    return bool(steps) and steps[0].takes is not Network


def _in_two_parts(steps: list[Pass], settings: Settings) -> tuple[list[Pass], list[Pass]]:
    """The passes before the check against the source, and those after it."""
    if any(isinstance(step, Disguise) for step in steps[:-1]):
        raise RelucError('pass "disguise" must be the last, or its answer key would be wrong')
    cut = next((position for position, step in enumerate(steps) if step.follows_check), len(steps))
    return with_implied_passes(steps[:cut], steps[cut:], settings)
