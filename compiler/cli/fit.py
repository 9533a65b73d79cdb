"""`reluc fit`."""

from typing import Any

import click

from reluc.backends.files import all_or_none
from reluc.cli.options import json_option, outputs_option, whole_numbers
from reluc.cli.summary import print_summary


@click.command("fit")
@click.argument("data", metavar="DATA.csv", type=click.Path(readable=False))
@outputs_option
@click.option("--targets", type=click.IntRange(1), default=1, metavar="K", help="Fit the last K columns; 1 by default.")
@click.option(
    "--widths", callback=whole_numbers, metavar="A1[,A2]", help="The hidden layers; by default, the fewest neurons."
)
@click.option(
    "--style",
    type=click.Choice(["small", "paper", "rounded"]),
    default="small",
    show_default=True,
    help="Small weights, Inoue's, or Inoue's with thresholds rounded up to powers of two.",
)
@click.option(
    "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, where the file leaves it open."
)
@click.option("--inexact", is_flag=True, help="Allow a float format, which rounds the weights.")
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float64"]),
    default="float64",
    show_default=True,
    help="The type of an inexact file.",
)
@json_option
def command(data: str, outputs: tuple[str, ...], inexact: bool, dtype: str, as_json: bool, **options: Any) -> None:
    """Fit data exactly with one hidden layer or two.

    The weights are rationals, which a .json file holds exactly. The report gives the largest error on the data when
    they are rounded to float32 or float64.
    """
    from reluc.constructions.fitting import fit

    model = fit(data, **options)
    with all_or_none():
        for output in outputs:
            model.save(output, dtype=dtype, inexact=inexact)
    print_summary(model, as_json)
