"""Pipelines: a string such as `strash,map,resub(rounds=4)` names passes and their options. An -O level is one."""

import re
from dataclasses import fields
from numbers import Integral
from typing import Any, Literal, get_args, get_origin, get_type_hints

from reluc.ir.cells import expand_cells
from reluc.ir.circuit import Circuit
from reluc.ir.draft import Draft
from reluc.ir.draft_text import draft_text
from reluc.ir.errors import RelucError, suggestion
from reluc.ir.network import Network
from reluc.ir.settings import Settings
from reluc.lowering.flatten import flatten
from reluc.passes import Design, Pass, find_pass
from reluc.passes.arithmetic import Arithmetic

LEVELS = (
    "gadgets",
    "arithmetic,strash,rewrite(effort=0),map,resub(effort=0),absorb",
    "arithmetic,strash,words,tables(gain=6),xors,rewrite(fewest=16),map,xors,resub,tables,absorb,small",
    "arithmetic,strash,words,tables(gain=6),xors,rewrite(effort=64),map,xors,resub(effort=24,walks=4),"
    "tables(patience=100),absorb,small(inputs=6,effort=16,patience=8)",
)

_STEP = re.compile(r"\s*([\w-]+)\s*(?:\(([^()]*)\))?\s*(,|$)")
_STAGES: tuple[type, ...] = (Circuit, Draft, Network)


def chosen_passes(level: int | None = None, passes: str | None = None) -> list[Pass]:
    """Those of a level or of a pipeline; by default, of -O2."""
    if passes is not None and level is not None:
        raise RelucError("give an optimisation level or a pipeline of passes, not both")
    if passes is not None and not isinstance(passes, str):
        raise RelucError(f"passes is a string like 'a,b(key=value)', not {passes!r}")
    if level is not None and (
        isinstance(level, bool) or not isinstance(level, Integral) or level not in range(len(LEVELS))
    ):
        raise RelucError(f"the optimisation levels are 0 to {len(LEVELS) - 1}, not {level!r}")
    return parse_pipeline(LEVELS[2 if level is None else level] if passes is None else passes)


def parse_pipeline(text: str) -> list[Pass]:
    passes = []
    position = 0
    while True:
        step = _STEP.match(text, position)
        if not step:
            raise RelucError("a pipeline reads like 'a,b(key=value)'", column=position + 1, text=text)
        passes.append(_configured(find_pass(step[1]), step[2] or ""))
        if not step[3]:
            return passes
        position = step.end()


def describe(step: Pass, defaults: bool = False) -> str:
    """A pass as a pipeline spells it, with the options that were changed, or with all."""
    options = [
        f"{option.name.replace('_', '-')}={str(value).lower() if isinstance(value, bool) else value}"
        for option in fields(step)
        if (value := getattr(step, option.name)) != option.default or (defaults and value is not None)
    ]
    return f"{step.name()}({','.join(options)})" if options else step.name()


def _configured(kind: type[Pass], options: str) -> Pass:
    hints = get_type_hints(kind)
    types = {option.name.replace("_", "-"): hints[option.name] for option in fields(kind)}
    values = {}
    for option in filter(str.strip, options.split(",")):
        key, _, value = (part.strip() for part in option.partition("="))
        key = key.replace("_", "-")
        if key not in types:
            hint = suggestion(key, types) or f"; it has {', '.join(types) or 'none'}"
            raise RelucError(f'pass "{kind.name()}" has no option "{key}"{hint}')
        values[key.replace("-", "_")] = _converted(f'option "{key}" of pass "{kind.name()}"', value, types[key])
    return kind(**values)


def _converted(option: str, value: str, kind: Any) -> Any:
    if kind in (int, int | None):
        if not re.fullmatch(r"[0-9]{1,18}", value):
            raise RelucError(f'{option} takes a whole number, not "{value}"')
        return int(value)
    if kind is bool:
        return _converted(option, value.lower(), Literal["true", "false"]) == "true"
    if get_origin(kind) is Literal and value not in get_args(kind):
        raise RelucError(f'{option} is {" or ".join(get_args(kind))}, not "{value}"{suggestion(value, get_args(kind))}')
    return value


def run_pass(step: Pass, design: Design, settings: Settings) -> Design:
    if not isinstance(step, Arithmetic):
        if settings.ports == "integers" and step.takes is Circuit:
            raise RelucError(f'pass "{step.name()}" makes a network on bits, so it cannot be used with integer ports')
        design = _with_ports(design, settings)
    if not isinstance(design, _STAGES[: _STAGES.index(step.takes) + 1]):
        needs = "gates" if step.takes is Circuit else "gates, or the neurons of the lean passes"
        raise RelucError(f'pass "{step.name()}" works on {needs}, and there are none left at its place in the pipeline')
    if step.takes is Draft or (step.reads_draft and not isinstance(design, Network)):
        design = as_draft(design)
    elif step.takes is Network:
        design = as_network(design, settings)
    return step.run(design, settings)


def _with_ports(design: Design, settings: Settings) -> Design:
    """Integer ports come from `arithmetic`. Where that has not run, they are turned into bits and back."""
    if settings.ports != "integers" or not isinstance(design, Circuit):
        return design
    from reluc.passes.arithmetic.lower import lower_arithmetic

    return lower_arithmetic(design, settings, ports_only=True)


def as_draft(design: Design) -> Draft:
    assert not isinstance(design, Network)
    return design if isinstance(design, Draft) else Draft.of(expand_cells(design))


def as_network(design: Design, settings: Settings) -> Network:
    """The network that a compile would give if it stopped here: any gates that are left get lean gadgets."""
    return design if isinstance(design, Network) else flatten(as_draft(_with_ports(design, settings)), settings)


def design_text(design: Design) -> str:
    """The text form of a design's equations, which `read_draft` reads back."""
    if isinstance(design, Network):
        raise RelucError("this pass makes a finished network, and only equations have a text form; use -o FILE.json")
    return draft_text(design if isinstance(design, Draft) else Draft.of(design))
