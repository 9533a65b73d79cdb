"""Options that several commands share. Each arrives under the name of the keyword that the API takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from reluc.backends.formats import format_of
from reluc.cli import completion
from reluc.ir.prices import OBJECTIVES

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def _assignments(_: click.Context, option: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    assigned: dict[str, str] = {}
    for item in items:
        name, equals, value = item.partition("=")
        if not equals and option.name != "defines":
            raise click.BadParameter(f'"{item}" is not {option.metavar}')
        if option.name == "set" and assigned.get(name.strip(), value) != value:
            raise click.BadParameter(f'"{name.strip()}" is given two values')
        assigned[name.strip()] = value if equals else "1"
    return assigned


def whole_numbers(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    """The callback of an option like 3,4,5."""
    parts = [] if text is None else [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 and int(part) > 0 for part in parts):
        raise click.BadParameter(f'"{text}" is not a list of numbers from 1 to 999999999, separated by commas')
    return tuple(map(int, parts)) or None


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(",") if name.strip())


# The fields of ReadOptions.
read_options = _together(
    click.option(
        "--format",
        metavar="F",
        shell_complete=completion.formats,
        help="The source's format, where its suffix does not tell.",
    ),
    click.option("--top", metavar="MODULE", help="The top module, model or function."),
    click.option(
        "-P",
        "parameters",
        multiple=True,
        callback=_assignments,
        metavar="NAME=VALUE",
        help="Set a Verilog parameter, or a Python function's parameter or width.",
    ),
    click.option(
        "-D", "defines", multiple=True, callback=_assignments, metavar="NAME[=VALUE]", help="Define a Verilog macro."
    ),
    click.option(
        "-I",
        "include_dirs",
        multiple=True,
        type=click.Path(readable=False),
        metavar="FOLDER",
        help="Look here for included Verilog files.",
    ),
    click.option(
        "--liberty",
        multiple=True,
        type=click.Path(readable=False),
        metavar="FILE",
        help="A Liberty file that defines the cells.",
    ),
    click.option("--cells", metavar="VENDOR", help="Define a vendor's primitives, as in xilinx."),
    click.option(
        "--flip-flop",
        "flip_flops",
        multiple=True,
        metavar="CELL(PINS)",
        help="Read a cell as a D flip-flop, as in 'dff(clock,q,d)'.",
    ),
    click.option("--mux-order", metavar="ORDER", help="The operands of Bench's MUX, as in s10: select, if 1, if 0."),
    click.option("--unroll", type=click.IntRange(1), metavar="K", help="Compile K clock cycles from the reset state."),
    click.option(
        "--set",
        multiple=True,
        callback=_assignments,
        metavar="PORT=VALUE",
        help="Tie an input port or bit to a constant. Under --unroll, PORT is every cycle and PORT@2 is one.",
    ),
)

# The keywords of `compile` that steer and limit the passes.
settings_options = _together(
    click.option(
        "--objective",
        type=click.Choice(list(OBJECTIVES)),
        default="neurons",
        show_default=True,
        help="What to make small.",
    ),
    click.option(
        "--precision",
        metavar="TYPE|BITS",
        shell_complete=completion.precisions,
        help="Stay exact in float32 (the default), float64, float16, bfloat16, tf32 or so many bits; "
        "'exact' lifts the limit. Without this option, a layered network is exact in TF32 products too.",
    ),
    click.option("--max-fan-in", type=int, metavar="K", help="At most K weights in a row."),
    click.option("--layered", is_flag=True, help="Make a plain multilayer perceptron, with no skip connections."),
    click.option(
        "--width",
        type=click.IntRange(1),
        metavar="W",
        help="Give each hidden layer exactly W neurons. Implies --layered.",
    ),
    click.option(
        "--depth", type=click.IntRange(1), metavar="D", help="Make exactly D hidden layers. Implies --layered."
    ),
    click.option(
        "--ports",
        type=click.Choice(["bits", "integers"]),
        default="bits",
        show_default=True,
        help="With integers, each bus is one input or output that holds its number.",
    ),
    click.option("--harden", is_flag=True, help="Make real-valued queries reveal no more than queries on bits."),
    click.option(
        "--keep",
        multiple=True,
        callback=_names,
        metavar="NAMES",
        help="Nets or buses that must survive, separated by commas.",
    ),
    click.option(
        "--seed", type=int, help="Seeds the passes and the test vectors. By default 0, and a fresh one for disguise."
    ),
    click.option(
        "--check-each",
        "check",
        flag_value="each",
        default="end",
        help="Check after every pass, and name the first at fault.",
    ),
    click.option(
        "--prove/--no-prove",
        default=None,
        help="Insist on a proof, or skip it. By default it is made where that is quick.",
    ),
)


def pipeline_options(multiple: bool = False) -> Decorator:
    """`level` and `passes`; with `multiple`, a tuple of each."""
    again = " Repeat to compare." if multiple else ""
    return _together(
        click.option(
            "-O",
            "level",
            type=click.IntRange(0, 3),
            multiple=multiple,
            metavar="0|1|2|3",
            help=f"Effort, 2 by default.{again}",
        ),
        click.option(
            "--passes",
            multiple=multiple,
            shell_complete=completion.passes,
            metavar="'a,b(key=value)'",
            help=f"A pipeline; see `reluc passes`.{again}",
        ),
    )


# Every keyword of `compile`.
compile_options = _together(pipeline_options(), settings_options, read_options)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _writable(_: click.Context, __: click.Parameter, outputs: tuple[str, ...]) -> tuple[str, ...]:
    """A bad name is refused before the work."""
    for output in outputs:
        format_of(output)
    return outputs


outputs_option = click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    callback=_writable,
    type=click.Path(readable=False),
    help="Write the network; the suffix picks the format. May be repeated.",
)

# The keywords of `run_jobs`.
sweep_options = _together(
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=0),
        metavar="N",
        help="Worker processes; 0 runs everything in this one.  [default: all cores]",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
)


def _file_option(name: str, suffixes: tuple[str, ...], help_text: str) -> Decorator:
    def check(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
        """Refuses now what would otherwise fail after the whole sweep."""
        if path and path.suffix.lower() not in suffixes:
            raise click.BadParameter(f"the name must end in {' or '.join(suffixes)}")
        if path and not path.parent.is_dir():
            raise click.BadParameter(f'there is no folder "{path.parent}"')
        return path

    return click.option(name, type=click.Path(dir_okay=False, path_type=Path), callback=check, help=help_text)


# `html` and `chart`, each a Path or None.
report_options = _together(
    _file_option("--html", (".html", ".htm"), "Write a self-contained page with charts."),
    _file_option(
        "--chart",
        (".svg", ".pdf", ".png"),
        "Write the charts as .svg, .pdf or .png: on one sheet, or one file each where the name holds {}.",
    ),
)
