"""`reluc bounds`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from reluc.cli.options import json_option, whole_numbers
from reluc.constructions.capacity import expressive_bounds, p_size_bound, published_upper_bound
from reluc.ir.errors import LimitError
from reluc.tools.comparison.tables import Table, cell

_MOST_LAYERS = 400
_MOST_CELLS = 10_000_000  # of the zigzag data


@click.command("bounds")
@click.option(
    "--inputs",
    type=click.IntRange(1, 64),
    metavar="N",
    help="Compare lower bounds with the constructions, for a function of N bits.",
)
@click.option(
    "--shape", callback=whole_numbers, metavar="n,a1,...,m", help="Bound the points that these layers can fit."
)
@click.option(
    "-o", "--zigzag", type=click.Path(readable=False), metavar="DATA.csv", help="Write data that the shape cannot fit."
)
@json_option
def command(inputs: int | None, shape: tuple[int, ...] | None, zigzag: str | None, as_json: bool) -> None:
    """Print the bounds of the two source papers."""
    if inputs and not shape and not zigzag:
        facts, text = _for_inputs(inputs)
    elif shape and not inputs:
        facts, text = _for_shape(shape, zigzag)
    else:
        raise click.UsageError("give either --inputs, or --shape with or without --zigzag")
    click.echo(json.dumps(facts) if as_json else text)


def _for_shape(shape: Sequence[int], zigzag: str | None) -> tuple[dict[str, Any], str]:
    if not 3 <= len(shape) <= _MOST_LAYERS + 2:
        raise click.BadParameter(
            f"give the inputs, 1 to {_MOST_LAYERS} hidden widths, then the outputs", param_hint="--shape"
        )
    inputs, *widths, outputs = shape
    lower, upper = expressive_bounds(widths, outputs)
    published = published_upper_bound(widths)
    text = (
        f"expressive number of the shape {','.join(map(str, shape))}\n"
        f"lower  {lower:,}: any {lower:,} distinct points can be fitted, with any targets\n"
        f"upper  {upper:,}: a zigzag of {upper + 1:,} points cannot (Inoue's Theorem 2 gives {published:,})"
    )
    if zigzag:
        _write_zigzag(zigzag, upper + 1, inputs, outputs)
    return {"shape": shape, "lower": lower, "upper": upper, "published_upper": published}, text


def _write_zigzag(path: str, points: int, inputs: int, outputs: int) -> None:
    """Points on one line, whose first target alternates. No network has enough linear pieces on that line."""
    from reluc.backends.files import write_text

    if points * (inputs + outputs) > _MOST_CELLS:
        raise LimitError(
            f"the zigzag has {points:,} rows of {inputs + outputs:,} numbers; the limit is {_MOST_CELLS:,} numbers"
        )
    header = ",".join([*(f"x[{index}]" for index in range(inputs)), *(f"y[{index}]" for index in range(outputs))])
    rows = (f"{point}{',0' * (inputs - 1)},{point % 2}{',0' * (outputs - 1)}\n" for point in range(points))
    write_text(path, f"{header}\n{''.join(rows)}")


def _for_inputs(inputs: int) -> tuple[dict[str, Any], str]:
    from reluc.constructions.reference import MOST_MEASURED, construction_sizes

    rows = list(construction_sizes(inputs))
    shannon, counted = 2**inputs // inputs, p_size_bound(inputs)
    table = Table(("construction", "neurons", "wires", "depth", "p-size"), [[*map(cell, row)] for row in rows])
    lines = [
        f"Most functions of {inputs} bits need about 2^n/n = {shannon:,} gates (Shannon, for large n).",
        f"Some function needs a p-size above {counted:,} (by counting; the published bound is {shannon // 2:,}).",
        "Neither says anything of one particular function.",
        "",
        table.to_text(),
        "",
        f"Neurons follow from formulas. The rest is measured on the digits of sqrt(2), up to {MOST_MEASURED} bits.",
    ]
    facts = {
        "inputs": inputs,
        "shannon_gates": shannon,
        "p_size_bound": counted,
        "published_p_size_bound": shannon // 2,
    }
    return facts | {"constructions": [row._asdict() for row in rows]}, "\n".join(lines)
