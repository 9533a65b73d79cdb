import sys
from pathlib import Path
from typing import Any

import click

from reluc.cli.options import (
    json_option,
    pipeline_options,
    read_options,
    report_options,
    settings_options,
    sweep_options,
)


@click.command("compare")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False))
@pipeline_options(multiple=True)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--each-pass", is_flag=True, help="Print the row after each pass for a suite too.")
@report_options
@click.option(
    "--budgets",
    metavar="LIST|auto|none",
    help="Compile again at these precisions, as in 8,24,exact. With --html or --chart the default is auto: "
    "the usual ones, on one source.",
)
@sweep_options
@settings_options
@read_options
def command(
    sources: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    each_pass: bool,
    html: Path | None,
    chart: Path | None,
    budgets: str | None,
    **options: Any,
) -> None:
    """Show sizes after each pass, and pipelines side by side.

    Each SOURCE is a circuit's or a network's file, or a folder of them. -O0 is the reference. An interrupted comparison
    resumes when it is run again.
    """
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    from reluc.tools.comparison.sweep import compare

    if budgets is None:
        budgets = "auto" if html or chart else "none"
    comparison = compare(*sources, budgets=() if budgets == "none" else budgets, **options)
    text = comparison.to_json() if as_json else comparison.to_csv() if as_csv else comparison.to_text(each_pass) + "\n"
    click.echo(text, nl=False)
    for message in comparison.errors:
        click.echo(f"reluc: {message}", err=True)
    for path in filter(None, (html, chart)):
        comparison.save(path)
    sys.exit(comparison.status)
