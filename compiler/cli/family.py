import json
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reluc.cli.options import compile_options, json_option, report_options, sweep_options
from reluc.ir.errors import RelucError, suggestion

if TYPE_CHECKING:
    from reluc.tools.families.sweeps import Report, Sweep

_AUDITED_SIZES = "1..10"


@click.command("family")
@click.argument("name", metavar="[NAME|FILE]", required=False, type=click.Path(readable=False))
@click.option(
    "-n", "sizes", metavar="N|A..B", help="The sizes: 8, 4..64, 4..64:4 (a step), 4..64:x2, or a list of these."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    help="A folder for the members and their manifest; or, for one n, a file whose suffix picks the format.",
)
@click.option(
    "--to",
    metavar="FORMATS",
    multiple=True,
    help="What a folder gets, separated by commas: json (the default), onnx, safetensors, bench, v, aig, aag.",
)
@click.option("--stacks", is_flag=True, help="Build a Turing machine as two stacks, not as its tableau.")
@click.option(
    "--generator",
    type=click.Path(readable=False, dir_okay=False),
    help="Write the Python program that reads 1^n and prints C_n.",
)
@click.option("--audit", is_flag=True, help="Run the generator for each n, and check function, sizes and values.")
@compile_options
@sweep_options
@report_options
@json_option
def command(
    name: str | None,
    sizes: str | None,
    output: Path | None,
    to: tuple[str, ...],
    stacks: bool,
    generator: str | None,
    audit: bool,
    jobs: int | None,
    cluster: str | None,
    html: Path | None,
    chart: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Build a family of networks, one for each size n.

    NAME is a built-in family; without it they are listed. FILE is a Turing machine (.tm), a Python function of n
    (FILE.py or FILE.py:FUNCTION), or a Verilog module (.v, .sv). -P sets a family's parameters, and -P WIDTH=n says
    which of a module's is the size. With --audit, FILE may be any network (.json), whose value bounds are checked.
    """
    if format := options.pop("format"):  # a suffix always tells how to read a family, so this can only mean --to
        to += (format,)
    drawings = [path for path in (html, chart) if path]
    building = sizes or output or to or generator or stacks or drawings
    if name is None:
        if building or audit:
            raise click.UsageError("name a family; `reluc family` alone lists them")
        return _list_families(as_json)
    if name.lower().endswith(".json"):
        if building or not audit:
            raise click.UsageError("a network file is no family; --audit alone checks its value bounds")
        return _audit_network(name, options["seed"] or 0, as_json)
    if sizes is None and not audit and (output or drawings or not generator):
        raise click.UsageError("give the sizes with -n, as in -n 4..16")
    if to and not output:
        raise click.UsageError("--to needs a folder, given with -o")

    from reluc.backends.files import write_text
    from reluc.grammar.options import ReadOptions
    from reluc.tools.families.generator import generator_source
    from reluc.tools.families.recipes import Request
    from reluc.tools.families.sizes import parse_sizes
    from reluc.tools.families.sweeps import Sweep, save_growth

    reading = {field.name: value for field in fields(ReadOptions) if (value := options.pop(field.name, None))}
    request = Request(name, reading.pop("parameters", {}), stacks, options["seed"] or 0, reading)
    recipe = request.recipe()
    sweep = Sweep(request, recipe, parse_sizes(sizes or _AUDITED_SIZES), jobs, cluster)
    if recipe.family is None and (generator or audit):
        raise RelucError("only a built-in family or a Turing machine has a generator; without --audit, -n shows growth")
    for path in (generator, output, *drawings):
        if path and recipe.file and Path(path).resolve() == recipe.file.resolve():
            raise RelucError("writing here would destroy the family's own file", str(path))
    if generator and recipe.family:
        write_text(generator, generator_source(recipe.family))
    reports = (
        [_write(sweep, output, to, options)] if output else [sweep.measure(options)] if sizes and not audit else []
    )
    if audit:
        reports.append(sweep.audit())
    _print(reports, as_json)
    for path in drawings:
        save_growth(reports[-1], path)
    sys.exit(min((report.status for report in reports if report.status), default=0))


def _list_families(as_json: bool) -> None:
    from reluc.tools.families.recipes import listing

    summaries = {recipe.name: recipe.summary for recipe in listing()}
    lines = (f"{name:{max(map(len, summaries))}}  {summary}" for name, summary in summaries.items())
    click.echo(json.dumps(summaries) if as_json else "\n".join(lines))


def _audit_network(path: str, seed: int, as_json: bool) -> None:
    from reluc.tools.families.audit import audit_file

    found = audit_file(path, seed)
    sentence = "the value bounds hold for {neurons:,} neurons on {checked}; the longest value has {value_bits:,} bits"
    click.echo(json.dumps(found) if as_json else (sentence + ", and the p-size is {p_size:,}").format(**found))


def _write(sweep: Sweep, output: Path, to: tuple[str, ...], options: dict[str, Any]) -> Report:
    from reluc.backends.circuits import CIRCUIT_FORMATS
    from reluc.backends.formats import FORMATS

    known = [*FORMATS, *CIRCUIT_FORMATS]
    if output.suffix[1:].lower() in known and not output.is_dir():
        if to:
            raise RelucError("--to is for a folder; the suffix of a file picks its format", str(output))
        if len(sweep.sizes) > 1:
            raise RelucError(f"one file holds one member; for more, give a folder and --to {output.suffix[1:]}")
        return sweep.write_file(output, options)
    if len(sweep.sizes) == 1 and not to and output.suffix[1:].isalpha() and not output.is_dir():
        cause = f"the suffix is none of the formats {', '.join(known)}; for a folder of this name, add --to json"
        raise RelucError(cause + suggestion(output.suffix[1:], known), str(output))
    spelt = (word.strip().lower().removeprefix(".") for words in to or ["json"] for word in words.split(","))
    formats = list(dict.fromkeys({"verilog": "v", "aiger": "aig"}.get(word, word) for word in spelt))
    for format in formats:
        if format not in known:
            raise RelucError(f'"{format}" is none of the formats {", ".join(known)}{suggestion(format, known)}')
    return sweep.write_folder(output, formats, options)


def _print(reports: list[Report], as_json: bool) -> None:
    """As JSON only the last, which is the audit if there is one; the members then have their manifest."""
    from reluc.tools.families.text import problems, report_lines

    for report in reports:
        if not as_json:
            click.echo("\n".join(report_lines(report.document)))
        elif report is reports[-1]:
            click.echo(json.dumps(report.document))
        for problem in problems(report.document):
            click.echo(f"reluc: {problem}", err=True)
