import json
from typing import Any

import click

from reluc.cli.options import json_option, read_options, sweep_options


@click.command("vnncomp")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "-o", "--output", required=True, type=click.Path(readable=False), metavar="FOLDER", help="Where the set goes."
)
@click.option("--seed", type=int, help="Picks the instances, and so gives their answers away.  [default: a fresh one]")
@click.option("--family", "families", multiple=True, metavar="NAME", help="Ask about this built-in family. Repeatable.")
@click.option("--kind", "kinds", multiple=True, metavar="KIND", help="Only miter, reach or factoring. Repeatable.")
@click.option("--difficulty", default="1..5", show_default=True, metavar="D|A..B", help="From 1, trivial, to 6.")
@read_options
@sweep_options
@json_option
def command(
    sources: tuple[str, ...], output: str, seed: int | None, difficulty: str, as_json: bool, **options: Any
) -> None:
    """Write a VNN-COMP benchmark set whose verdicts are known.

    Each SOURCE is a circuit to ask about. Without one, and without --family, the set uses circuits of its own.
    """
    from reluc.tools.competition.sets import vnncomp
    from reluc.tools.families.ranges import parse_range

    rows = vnncomp(output, seed, sources, difficulties=parse_range(difficulty), **options)
    if as_json:
        click.echo(json.dumps(rows))
        return
    width = max((len(row["onnx"]) for row in rows), default=0)
    for row in rows:
        click.echo(f"{row['onnx']:{width}}  {row['neurons']:>7,} neurons  {row['verdict']:5}  {row['reason']}")
    solvable, seconds = sum(row["verdict"] == "sat" for row in rows), sum(row["timeout"] for row in rows)
    click.echo(f"{len(rows)} instances, {solvable} of them sat, with time-outs of {seconds:,} s in all")
    click.echo(f"seed {rows[0]['seed']}; it gives the answers away, and only reasons.csv records it")
