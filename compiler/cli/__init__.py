"""The command line. The command NAME is `command` in this package's module NAME, which imports nothing heavy until
it runs."""

import gc
import os
import pkgutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from reluc.cli.ending import reported, run_and_exit
from reluc.ir.errors import RelucError, suggestion


@contextmanager
def _own_statuses() -> Iterator[None]:
    """click would exit 1 on most of these, which here means "not equivalent"."""
    try:
        yield
    except (RelucError, OSError, EOFError, MemoryError, KeyboardInterrupt) as error:
        sys.exit(reported(error))
    except click.ClickException as error:
        error.show()
        sys.exit(RelucError.status)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return [name for name in names if hasattr(import_module(f"{__name__}.{name}"), "command")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        names = self.list_commands(ctx)
        if cmd_name in names:
            return import_module(f"{__name__}.{cmd_name}").command
        if not ctx.resilient_parsing:
            ctx.fail(f'there is no command "{cmd_name}"{suggestion(cmd_name, names)}')
        return None

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with _own_statuses():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> object:
        with _own_statuses():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="reluc")
def cli() -> None:
    """Compile boolean circuits to exact ReLU networks.

    Exit status: 0 success or proved, 1 not equivalent, 2 bad input, usage or any other failure, 3 undecided.
    """


def main() -> None:
    # Loading Numba and reading a netlist make millions of objects and no garbage.
    gc.set_threshold(1_000_000)
    os.environ.pop("NUMBA_DISABLE_JIT", None)  # it is meant for other programs: the kernels cannot run as Python
    vars(warnings)["formatwarning"] = lambda message, *_, **__: f"reluc: warning: {message}\n"
    run_and_exit(lambda: cli(prog_name="reluc"))
