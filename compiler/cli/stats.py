"""`reluc stats`."""

import click

from reluc.cli.options import json_option
from reluc.cli.summary import print_summary


@click.command()
@click.argument("network", type=click.Path(readable=False))
@json_option
def command(network: str, as_json: bool) -> None:
    """Measure a network file, and say how it was made."""
    from reluc.api.model import load

    print_summary(load(network, certificate=False), as_json)
