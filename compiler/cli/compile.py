from typing import Any

import click

from reluc.backends.files import all_or_none
from reluc.cli.options import compile_options, json_option, outputs_option


@click.command("compile")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False))
@outputs_option
@compile_options
@json_option
def command(sources: tuple[str, ...], outputs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Compile a circuit to a network, or convert or optimise a network.

    SOURCE is one file, several Verilog files, or - for standard input. Without -o, only the measures are printed.
    A SOURCE such as cipher.py:encrypt is a Python function, and reading it runs the file.
    A network (.json, .onnx or .safetensors) is optimised only if -O or --passes is given.
    """
    from reluc.cli.summary import print_summary
    from reluc.flow.driver import compile

    model = compile(sources, **options)
    with all_or_none():
        for output in outputs:
            model.save(output)
    print_summary(model, as_json)
