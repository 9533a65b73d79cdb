"""`reluc run`."""

import json
import sys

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
@click.option("--hex", "style", flag_value="hex", help="Print numbers in hexadecimal.")
@click.option("--bits", "style", flag_value="bits", help="Print the output bits in label order.")
@click.option("--json", "style", flag_value="json", help="Print a JSON object, or a list of them for --vectors.")
def command(
    network: str, assignments: tuple[str, ...], vectors: str | None, reset: int | None, style: str | None
) -> None:
    """Run a network file exactly, and print its buses as numbers.

    A value is decimal, 0x hexadecimal or 0b binary; for a fitted network it is any decimal or p/q. A vector file has
    on each line PORT=VALUE items, a row of a table under a header of port names, or the bits in label order.
    A sequential network starts from its reset state and takes a clock step for each line.
    """
    from reluc.api.model import load
    from reluc.api.running import named_outputs, number_text, run
    from reluc.backends.network_file.numbers import spelt_number

    model = load(network, certificate=False)
    outputs = run(model, assignments, vectors, reset)
    if style == "json":
        rows = [{name: spelt_number(value) for name, value in row.items()} for row in named_outputs(model, outputs)]
        click.echo(json.dumps(rows if vectors else rows[0]))
    elif style == "bits" and outputs.dtype == "uint8":
        sys.stdout.writelines((row + ord("0")).tobytes().decode() + "\n" for row in outputs)
    else:
        for row in named_outputs(model, outputs):
            print(printable(" ".join(f"{name}={number_text(value, style == 'hex')}" for name, value in row.items())))
