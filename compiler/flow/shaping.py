"""The passes that --layered, --harden, --width and --depth add, and the search for a route to the chosen shape."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from reluc.flow.pipeline import as_network
from reluc.flow.routes import Step, take_step
from reluc.ir.errors import LimitError
from reluc.ir.settings import Settings
from reluc.passes import Design, Pass
from reluc.passes.harden import Harden
from reluc.passes.layer import Layer
from reluc.passes.layer.shape import Shape, ShapeError
from reluc.passes.pad import Pad
from reluc.passes.snap import Snap

# What each adds to a layered network: neurons in every layer, and layers.
_HARDENING = Shape(1, 5)
_SNAPPING = Shape(1, 2)


def with_implied_passes(steps: list[Pass], finishing: list[Pass], settings: Settings) -> tuple[list[Pass], list[Pass]]:
    """The passes before the check against the source and those after it, with any that the settings ask for."""
    steps, finishing = list(steps), list(finishing)
    if settings.harden and Harden() not in steps:
        steps.append(Harden())
    if settings.layered and Layer() not in steps:
        steps.insert(steps.index(Harden()) if settings.harden else len(steps), Layer())
    if settings.width or settings.depth:
        steps = [*(step for step in steps if step != Pad()), Pad()]
        if Snap() in finishing:
            finishing.insert(finishing.index(Snap()) + 1, Pad())
    return steps, finishing


def shaped_route(
    passes: Sequence[Pass],
    design: Design,
    settings: Settings,
    begin: Callable[[str], None],
    explores: bool,
    snaps: bool,
) -> list[Step]:
    """With `explores`, the passes are tried with and without those that deepen, and then again for the least depth.

    A refusal names the nearest shape of all that were reached.
    """
    inner = _leaving_room(settings, _SNAPPING) if snaps else settings
    pipelines = dict.fromkeys([tuple(passes), tuple(step for step in passes if not (explores and step.deepens))])
    refusals: list[LimitError] = []
    for objective in dict.fromkeys([settings.objective, "depth" if explores else settings.objective]):
        routes = []
        for pipeline in pipelines:
            try:
                routes.append(_route(pipeline, design, replace(inner, objective=objective), begin))
            except LimitError as refusal:
                refusals.append(refusal)
            if routes and settings.width:  # any that fits has about as many neurons
                break
        if routes:
            return min(routes, key=lambda route: as_network(route[-1].design, settings).neurons)
    room = _SNAPPING if snaps else Shape(0, 0)
    reached = [refusal.reached for refusal in refusals if isinstance(refusal, ShapeError)]
    shapes = [Shape(width + room.width, depth + room.depth) for width, depth in reached]
    if not shapes:
        raise refusals[0]
    raise ShapeError(settings, min(shapes, key=lambda shape: shape.excess(settings)))


def _route(passes: Sequence[Pass], design: Design, settings: Settings, begin: Callable[[str], None]) -> list[Step]:
    route = []
    for position, step in enumerate(passes):
        begin(step.name())
        hardens = step == Layer() and Harden() in passes[position:]
        route.append(take_step(step, design, _leaving_room(settings, _HARDENING) if hardens else settings))
        design = route[-1].design
    return route


def _leaving_room(settings: Settings, room: Shape) -> Settings:
    width, depth = settings.width, settings.depth
    return replace(settings, width=width and max(width - room.width, 1), depth=depth and max(depth - room.depth, 1))
