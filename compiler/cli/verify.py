import json
import sys
from typing import Any

import click

from reluc.cli.options import json_option, read_options


@click.command("verify")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False))
@click.argument("network", type=click.Path(readable=False))
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="Give up after so long, not counting the reading of the files.",
)
@click.option(
    "--decide",
    type=click.Choice(["exact", "sign", "argmax"]),
    default="exact",
    show_default=True,
    help="How outputs are read: as they are, as 1 where above 0, or by which is the largest.",
)
@read_options
@json_option
def command(sources: tuple[str, ...], network: str, as_json: bool, **options: Any) -> None:
    """Prove that a network equals a circuit, or another network.

    A proof is in exact arithmetic, and covers every value of the input ports. Against a circuit, an exact proof
    covers the stated precision too.

    Exit status: 0 proved, 1 a counterexample, 2 bad input, 3 undecided.
    """
    from reluc.api.progress import progress
    from reluc.backends.printable import printable
    from reluc.proof.prover import verify

    with progress() as begin:
        begin("proving")
        verdict = verify(sources, network, **options)
    found = verdict.counterexample
    if as_json:
        answer = {
            "verdict": verdict.status,
            "methods": verdict.methods,
            "precision": verdict.precision,
            "margin": verdict.margin,
            "open_outputs": verdict.open_outputs,
            "fault": found and found.fault,
            "output": found and found.output,
            "vector": found and found.vector,
            "inputs": found and [f"{port}={value:#x}" for port, value in found.inputs.items()],
            "remarks": verdict.remarks,
        }
        click.echo(json.dumps(answer))
    else:
        click.echo(printable(str(verdict)))
        if verdict and verdict.precision:
            click.echo(f"exact with a significand of {verdict.precision:,} bit{'s' * (verdict.precision != 1)}")
        if verdict.margin is not None:
            click.echo(f"the smallest margin is {verdict.margin:.6g}")
        for remark in verdict.remarks:
            click.echo(f"note: {printable(remark)}", err=True)
    sys.exit(0 if verdict else verdict.error().status)
