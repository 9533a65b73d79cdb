import inspect
import json
from dataclasses import asdict

import click

from reluc.cli.options import json_option


@click.command("passes")
@json_option
def command(as_json: bool) -> None:
    """List the passes, their options and the -O levels."""
    from reluc.flow.pipeline import LEVELS, describe
    from reluc.passes import find_pass, pass_names

    passes = [find_pass(name)() for name in pass_names()]
    levels = {f"-O{level}": pipeline for level, pipeline in enumerate(LEVELS)}
    if as_json:
        entries = {step.name(): {"help": inspect.getdoc(step), "options": asdict(step)} for step in passes}
        click.echo(json.dumps({"passes": entries, "levels": levels}))
        return
    text = click.HelpFormatter(max_width=100)
    for step in passes:
        with text.section(describe(step, defaults=True)):
            text.write_text(inspect.getdoc(step) or "")
    with text.section("Levels"):
        text.write("".join(f"  {level}  {pipeline}\n" for level, pipeline in levels.items()))  # unwrapped, to be copied
    click.echo(text.getvalue(), nl=False)
