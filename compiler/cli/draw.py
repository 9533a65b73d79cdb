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
    """Draw a circuit as it was read, or a network file.

    SOURCE is a network's .json file, or a circuit as for `reluc compile`.
    """
    from reluc.api.model import load
    from reluc.backends.drawing import draw
    from reluc.grammar.formats import read

    is_network = len(sources) == 1 and sources[0].lower().endswith(".json") and not options["format"]
    draw(load(sources[0], certificate=False) if is_network else read(*sources, **options), output)
