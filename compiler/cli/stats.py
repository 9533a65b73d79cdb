"""`reluc stats`."""

import click

from reluc.cli.options import json_option
from reluc.cli.summary import print_summary


@click.command()
@click.argument("network", type=click.Path(readable=False))
@click.option(
    "--noise", is_flag=True, help="Also measure the Gaussian noise on all weights under which 99% of rows stay right."
)
@json_option
def command(network: str, noise: bool, as_json: bool) -> None:
    """Measure a network, and say how it was made."""
    from reluc.api.sources import as_model

    model, more = as_model(network, certificate=False), {}
    if noise:
        from reluc.tools.noise import tolerated_noise

        more["tolerated_noise"] = tolerated_noise(model)
    print_summary(model, as_json, **more)
