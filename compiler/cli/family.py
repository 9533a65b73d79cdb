import json
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reluc.cli.options import (
    json_option,
    pipeline_options,
    read_options,
    report_options,
    settings_options,
    sweep_options,
)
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
@pipeline_options(multiple=True)
@settings_options
@read_options
@sweep_options
@report_options
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print a row of CSV for each member.")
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
    as_csv: bool,
    level: tuple[int, ...],
    passes: tuple[str, ...],
    **options: Any,
) -> None:
    """Build a family of networks, one for each size n.

    NAME is a built-in family; without it they are listed. FILE is a Turing machine (.tm), a Python function of n
    (FILE.py or FILE.py:FUNCTION), or a Verilog module (.v, .sv). -P sets a family's parameters, and -P WIDTH=n says
    which of a module's is the size. A range such as -P seed=1..100 gives a member for each value, and so does each
    -O and --passes. With --audit, FILE may be any network (.json), whose value bounds are checked.
    """
    if format := options.pop("format"):  # a suffix always tells how to read a family, so this can only mean --to
        to += (format,)
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    drawings = [path for path in (html, chart) if path]
    building = sizes or output or to or generator or stacks or drawings or as_csv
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
    from reluc.tools.families.ranges import parse_range
    from reluc.tools.families.recipes import Request
    from reluc.tools.families.sweeps import Sweep, pipelines

    reading = {field.name: value for field in fields(ReadOptions) if (value := options.pop(field.name, None))}
    parameters, tied = reading.pop("parameters", {}), reading.pop("set", {})
    request = Request(name, parameters, stacks, options["seed"] or 0, reading, tied)
    sweep = Sweep(request, parse_range(sizes or _AUDITED_SIZES), pipelines(level, passes, options), jobs, cluster)
    recipe = sweep.recipe
    if generator and sweep.ranges:
        raise RelucError(f"a generator is for one value of {next(iter(sweep.ranges))}, not for a range")
    if recipe.family is None and (generator or audit):
        raise RelucError("only a built-in family or a Turing machine has a generator; without --audit, -n shows growth")
    for path in (generator, output, *drawings):
        if path and recipe.file and Path(path).resolve() == recipe.file.resolve():
            raise RelucError("writing here would destroy the family's own file", str(path))
    if generator and recipe.family:
        write_text(generator, generator_source(recipe.family))
    reports = [_write(sweep, output, to)] if output else [sweep.measure()] if sizes and not audit else []
    if audit:
        reports.append(sweep.audit())
    _print(reports, as_json, as_csv)
    for path in drawings:
        from reluc.tools.families.page import family_page

        family_page(reports[-1].document, recipe.family).save(path)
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


def _write(sweep: Sweep, output: Path, to: tuple[str, ...]) -> Report:
    from reluc.backends.circuits import CIRCUIT_FORMATS
    from reluc.backends.formats import FORMATS

    known = [*FORMATS, *CIRCUIT_FORMATS]
    if output.suffix[1:].lower() in known and not output.is_dir():
        if to:
            raise RelucError("--to is for a folder; the suffix of a file picks its format", str(output))
        if sweep.count > 1:
            raise RelucError(f"one file holds one member; for more, give a folder and --to {output.suffix[1:]}")
        return sweep.write_file(output)
    if sweep.count == 1 and not to and output.suffix[1:].isalpha() and not output.is_dir():
        cause = f"the suffix is none of the formats {', '.join(known)}; for a folder of this name, add --to json"
        raise RelucError(cause + suggestion(output.suffix[1:], known), str(output))
    spelt = (word.strip().lower().removeprefix(".") for words in to or ["json"] for word in words.split(","))
    formats = list(dict.fromkeys({"verilog": "v", "aiger": "aig"}.get(word, word) for word in spelt))
    for format in formats:
        if format not in known:
            raise RelucError(f'"{format}" is none of the formats {", ".join(known)}{suggestion(format, known)}')
    return sweep.write_folder(output, formats)


def _print(reports: list[Report], as_json: bool, as_csv: bool) -> None:
    """As JSON or CSV only the last, which is the audit if there is one; the members then have their manifest."""
    from reluc.tools.families.texts import members_csv, problems, report_lines

    for report in reports:
        if not as_json and not as_csv:
            click.echo("\n".join(report_lines(report.document)))
        elif report is reports[-1]:
            click.echo(members_csv(report.document["members"]) if as_csv else json.dumps(report.document), nl=as_json)
        for problem in problems(report.document):
            click.echo(f"reluc: {problem}", err=True)
