"""A network's measures and notes, for people and for scripts."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from reluc.backends.printable import printable
from reluc.tools.comparison.tables import heading

if TYPE_CHECKING:
    from reluc.api.model import Model
    from reluc.ir.measures import Stats

_MOST_ENTRIES = 12  # of a list that is printed whole; more would not fit a line


def summary(model: Model) -> dict[str, Any]:
    """One flat object: the name, the measures, then the notes, which cannot displace a measure."""
    from reluc.constructions.lower_bound import lower_bound

    facts = {"name": model.interface.name, **asdict(model.stats), "flip_flops": len(model.interface.resets)}
    bound = lower_bound(model)
    facts |= {"lower_bound": bound, "minimal": bound == model.neurons}
    facts["precision_budget"] = model.meaning.precision_budget
    if model.meaning.front != "plain":
        facts[model.meaning.front] = True
    for key, value in model.notes.items():
        entries = {f"{key}_{inner}": item for inner, item in value.items()} if isinstance(value, dict) else {key: value}
        facts = facts | entries | facts
    return facts


def print_summary(model: Model, as_json: bool = False, **more: Any) -> None:
    facts = summary(model) | more
    if as_json:
        click.echo(json.dumps(facts))
        return
    is_minimal = facts.pop("minimal")
    if (bound := facts["lower_bound"]) is not None:
        facts["lower_bound"] = f"{bound:,} neuron{'s' * (bound != 1)}{', so this network is minimal' * is_minimal}"
    bits = model.stats.precision
    facts["precision"] = "none proven" if bits is None else f"{bits:,} bit{'s' * (bits != 1)}"
    facts["exact_in"] = _exact_in(model.stats)
    facts["flip_flops"] = facts["flip_flops"] or None
    lines = {_text(heading(key)): _text(value) for key, value in facts.items() if value not in (None, [], ())}
    width = max(map(len, lines))
    click.echo("\n".join(f"{title:<{width}}  {text}" for title, text in lines.items()))


def _exact_in(stats: Stats) -> str:
    return ", ".join(stats.exact_in) or "no float type; only in integer or rational arithmetic"


def _text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case list() | tuple() if len(value) > _MOST_ENTRIES:
            return f"{len(value):,} entries (see --json)"
        case list() | tuple():
            return printable(", ".join(map(str, value)))
    return printable(str(value))
