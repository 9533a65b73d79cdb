from typing import Any

import click

from reluc.backends.files import all_or_none
from reluc.cli import completion
from reluc.cli.options import compile_options, json_option, outputs_option
from reluc.ir.errors import RelucError


@click.command("compile")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False))
@outputs_option
@compile_options
@click.option(
    "--print-after",
    metavar="PASS",
    shell_complete=completion.passes,
    help="Print the equations after this pass, in place of the measures.",
)
@click.option("--inexact", is_flag=True, help="Let a float file round a network that is for real data.")
@json_option
def command(
    sources: tuple[str, ...],
    outputs: tuple[str, ...],
    as_json: bool,
    inexact: bool,
    print_after: str | None,
    **options: Any,
) -> None:
    """Compile a circuit to a network, or convert or optimise a network.

    SOURCE is one file, several Verilog files, or - for standard input. Without -o, only the measures are printed.
    A SOURCE such as cipher.py:encrypt is a Python function, and reading it runs the file.
    A network (.json, .onnx or .safetensors) is optimised only if -O or --passes is given.
    """
    from reluc.cli.summary import print_summary
    from reluc.flow.driver import compile
    from reluc.flow.pipeline import design_text
    from reluc.flow.routes import Step
    from reluc.passes import find_pass

    steps: list[Step] = []

    def observe(step: Step) -> None:
        if step.name.partition("(")[0] == print_after:
            steps.append(step)

    if print_after:
        find_pass(print_after)
        options["observe"] = observe
    model = compile(sources, **options)
    if print_after and not steps:
        raise RelucError(f'pass "{print_after}" did not run in this compile')
    text = "\n".join(design_text(step.design) for step in steps)
    with all_or_none():
        for output in outputs:
            model.save(output, inexact=inexact)
    if print_after:
        click.echo(text, nl=False)
    else:
        print_summary(model, as_json)
