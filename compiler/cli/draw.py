from typing import Any

import click

from reluc.cli.options import read_options


@click.command("draw")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(readable=False),
    help="The drawing: .svg for a small one, .dot or .graphml for any.",
)
@read_options
def command(sources: tuple[str, ...], output: str, **options: Any) -> None:
    """Draw a circuit as it was read, or a network.

    SOURCE is as for `reluc compile`.
    """
    from reluc.api.sources import as_design
    from reluc.backends.drawing import draw

    draw(as_design(sources, certificate=False, **options), output)
