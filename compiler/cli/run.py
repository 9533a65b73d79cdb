"""`reluc run`."""

import json
import sys
from typing import Any

import click

from reluc.backends.printable import printable


@click.command("run")
@click.argument("network", type=click.Path(readable=False))
@click.argument("assignments", metavar="[PORT=VALUE]...", nargs=-1)
@click.option(
    "--vectors",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Run each line of a file, or of standard input for -.",
)
@click.option("--reset", type=click.IntRange(0, 1), metavar="0|1", help="Start flip-flops that have no reset here.")
@click.option("--state", "show_state", is_flag=True, help="Print the next state in each cycle of a trace too.")
@click.option("--independent", is_flag=True, help="Run each line by itself, from the state in its columns.")
@click.option("--hex", "style", flag_value="hex", help="Print numbers in hexadecimal.")
@click.option("--bits", "style", flag_value="bits", help="Print the output bits in label order.")
@click.option("--json", "style", flag_value="json", help="Print a JSON object, or a list of them for --vectors.")
def command(network: str, assignments: tuple[str, ...], vectors: str | None, style: str | None, **options: Any) -> None:
    """Run a network file exactly, and print its buses as numbers.

    A value is decimal, 0x hexadecimal or 0b binary; for a fitted network it is any decimal or p/q. A vector file has
    on each line PORT=VALUE items, a row of a table under a header of port names, or the bits in label order.
    Values under an output's name are checked, and the exit status is 1 if one differs.
    A sequential network starts from its reset state and takes a clock step for each line.
    """
    from reluc.api.running import number_text, run
    from reluc.api.sources import as_model
    from reluc.backends.network_file.numbers import spelt_number

    results = run(as_model(network, certificate=False), assignments, vectors, **options)
    ports, hexadecimal = results.ports, style == "hex"
    if style == "json":
        rows = [{name: spelt_number(value) for name, value in row.items()} for row in results.rows()]
        click.echo(json.dumps(rows if vectors else rows[0]))
    elif style == "bits" and ports.columns:
        for row in results.rows(patterns=True):
            print("".join(f"{value:0{ports.width(name)}b}"[::-1] for name, value in row.items()))
    elif style == "bits" and results.outputs.dtype == "uint8":
        sys.stdout.writelines((row[: results.shown] + ord("0")).tobytes().decode() + "\n" for row in results.outputs)
    else:
        for row in results.rows(patterns=hexadecimal):
            print(printable(" ".join(f"{name}={number_text(value, hexadecimal)}" for name, value in row.items())))
    results.check(hexadecimal)
