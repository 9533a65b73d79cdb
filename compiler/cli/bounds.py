"""`reluc bounds`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from reluc.cli.options import json_option, report_options, whole_numbers
from reluc.constructions.capacity import expressive_bounds, p_size_bound, published_upper_bound
from reluc.ir.errors import LimitError
from reluc.tools.comparison.tables import Table, cell, csv_text, heading

_MOST_INPUTS = 64
_MOST_LAYERS = 400
_MOST_CELLS = 10_000_000  # of the zigzag data


@click.command("bounds")
@click.option(
    "--inputs", metavar="N|A..B", help="Compare lower bounds with the constructions, for functions of so many bits."
)
@click.option(
    "--shape", callback=whole_numbers, metavar="n,a1,...,m", help="Bound the points that these layers can fit."
)
@click.option(
    "-o", "--zigzag", type=click.Path(readable=False), metavar="DATA.csv", help="Write data that the shape cannot fit."
)
@report_options
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="With --inputs, print a row of CSV for each size and construction.")
def command(
    inputs: str | None,
    shape: tuple[int, ...] | None,
    zigzag: str | None,
    html: Path | None,
    chart: Path | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print the bounds of the two source papers."""
    drawings = [path for path in (html, chart) if path]
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    if inputs and not shape and not zigzag:
        _report_inputs(inputs, as_json, as_csv, drawings)
    elif shape and not (inputs or as_csv or drawings):
        facts, text = _for_shape(shape, zigzag)
        click.echo(json.dumps(facts) if as_json else text)
    else:
        raise click.UsageError("give either --inputs, or --shape; --zigzag is for a shape, CSV and charts for inputs")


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


def _report_inputs(text: str, as_json: bool, as_csv: bool, drawings: Sequence[Path]) -> None:
    from reluc.tools.families.ranges import parse_range

    sizes = parse_range(text)
    if not 1 <= sizes[0] <= sizes[-1] <= _MOST_INPUTS:
        raise click.BadParameter(f"the number of bits is from 1 to {_MOST_INPUTS}", param_hint="--inputs")
    members = [_for_inputs(inputs) for inputs in sizes]
    rows = [
        {"inputs": facts["inputs"], **row} | {key: value for key, value in facts.items() if key != "constructions"}
        for facts in members
        for row in facts["constructions"]
    ]
    if as_json:
        click.echo(json.dumps(members[0] if text.strip().isdecimal() else members))
    else:
        click.echo(csv_text(list(rows[0]), rows) if as_csv else _described(members, rows), nl=not as_csv)
    for path in drawings:
        from reluc.tools.comparison.page import Page
        from reluc.tools.families.page import growth_sections, lower_bounds

        sections = growth_sections(rows, ["construction"], lower_bounds(sizes), "inputs")
        Page("Constructions and bounds", "For functions with no structure", [], sections).save(path)


def _for_inputs(inputs: int) -> dict[str, Any]:
    from reluc.constructions.reference import construction_sizes

    return {
        "inputs": inputs,
        "shannon_gates": 2**inputs // inputs,
        "p_size_bound": p_size_bound(inputs),
        "published_p_size_bound": 2**inputs // inputs // 2,
        "constructions": [row._asdict() for row in construction_sizes(inputs)],
    }


def _described(members: Sequence[dict[str, Any]], rows: Sequence[dict[str, Any]]) -> str:
    from reluc.constructions.reference import MOST_MEASURED

    columns = ["construction", "neurons", "wires", "depth", "p_size"]
    if len(members) == 1:
        lower = (
            "Most functions of {inputs} bits need about 2^n/n = {shannon_gates:,} gates (Shannon, for large n).\n"
            "Some function needs a p-size above {p_size_bound:,} (by counting; the published bound is "
            "{published_p_size_bound:,})."
        ).format(**members[0])
    else:
        columns = ["inputs", *columns, "shannon_gates", "p_size_bound"]
        lower = (
            "Most functions of n bits need about 2^n/n gates (Shannon, for large n).\n"
            "Some function needs a p-size above the bound, which comes from counting."
        )
    table = Table([*map(heading, columns)], [[cell(row[key]) for key in columns] for row in rows])
    return (
        f"{lower}\nNeither says anything of one particular function.\n\n{table.to_text()}\n\n"
        f"Neurons follow from formulas. The rest is measured on the digits of sqrt(2), up to {MOST_MEASURED} bits."
    )
