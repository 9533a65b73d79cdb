"""Finding a family by its name or its file, and building one member."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.resources import files
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from reluc.grammar.source import Source
from reluc.ir.arguments import checked
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, RelucError, suggestion
from reluc.ir.network import Network
from reluc.ir.network_builder import NetworkBuilder
from reluc.tools.families.built_in.catalogue import BUILT_IN
from reluc.tools.families.cell_builder import CellBuilder
from reluc.tools.families.definition import Family
from reluc.tools.families.turing.bounds import machine_family
from reluc.tools.families.turing.reader import read_machine
from reluc.tools.families.user_files import python_members, verilog_members

SHIPPED_MACHINES = ("tm-parity", "tm-palindrome", "tm-brackets")
LARGEST_NAMED = 256  # n; in a larger member the names of inner nets would cost more than its logic


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    member: Callable[[int], Circuit | Network]
    family: Family | None = None  # where there are a generator and a reference function
    file: Path | None = None


@dataclass(frozen=True)
class Request:
    """A family as the user named it. Plain data, so that it can travel to a worker."""

    name: str
    parameters: Mapping[str, str | int] = field(default_factory=dict)
    stacks: bool = False
    seed: int = 0
    read_options: Mapping[str, Any] = field(default_factory=dict)
    tied: Mapping[str, str] = field(default_factory=dict)  # the constant inputs, as `--set` gives them

    @property
    def suffix(self) -> str:
        return Path(self._path_and_function[0]).suffix.lower()

    @property
    def _path_and_function(self) -> tuple[str, str | None]:
        match = re.fullmatch(r"(.+\.py):(\w+)", self.name, re.IGNORECASE)
        return (match[1], match[2]) if match else (self.name, None)

    def recipe(self) -> Recipe:
        (path, function), suffix = self._path_and_function, self.suffix
        if self.read_options and suffix not in (".v", ".sv"):
            raise RelucError(f'the option "{next(iter(self.read_options))}" is for a Verilog module only')
        if self.name.lower() in SHIPPED_MACHINES:
            shipped = files("reluc.tools.families.turing") / f"{self.name.lower()}.tm"
            return self._machine(Source(shipped.name, shipped.read_bytes()))
        if suffix == ".tm":
            return replace(self._machine(Source.open(path)), file=Path(path))
        if self.stacks:
            raise RelucError(f'two stacks are a way to build a Turing machine, and "{self.name}" is none')
        if suffix not in (".py", ".v", ".sv"):
            return _of_family(self._built_in())
        source = Source.open(path)
        if suffix == ".py":
            summary, member = python_members(source, function, self.parameters)
        else:
            summary, member = verilog_members(source, self.parameters, self.read_options)
        return Recipe(_plain(function or source.stem), summary, member, file=Path(path))

    def _machine(self, source: Source) -> Recipe:
        if unknown := [key for key in self.parameters if key != "seed"]:
            raise RelucError(f'a Turing machine has no parameter "{unknown[0]}"')
        machine, summary = read_machine(source)
        return _of_family(machine_family(_plain(source.stem), summary, machine, self.stacks))

    def _built_in(self) -> Family:
        name, given = self.name.lower().replace("_", "-"), dict(self.parameters)
        if match := re.fullmatch(r"mod-(\d+)", name):
            name, given = "mod-k", {"k": match[1], **given}
        if name not in BUILT_IN:
            near = suggestion(name, [*BUILT_IN, *SHIPPED_MACHINES])
            choices = "; give a name that `reluc family` lists, or a .tm, .py, .v or .sv file"
            raise RelucError(f'there is no family "{self.name}"{near or choices}')
        known = inspect.signature(BUILT_IN[name]).parameters
        values = {"seed": self.seed} if "seed" in known else {}
        for key, value in given.items():
            if key == "seed" and key not in known:  # it is for the passes
                continue
            if key.lower() not in known:
                raise RelucError(f'{name} has no parameter "{key}"; it has {", ".join(known) or "none"}')
            values[key.lower()] = whole_number(key, value)
        return BUILT_IN[name](**values)


def whole_number(name: str, value: str | int) -> int:
    if not re.fullmatch(r"-?[0-9]{1,20}", str(value).strip()):
        raise RelucError(f'the parameter {name} is "{value}", but must be a whole number')
    return int(value)


@checked
def family(name: str | PathLike[str], n: int, /, *, stacks: bool = False, **parameters: Any) -> Circuit | Network:
    """The member of size n of a built-in family, or of the one in a .tm, .py, .v or .sv file, ready for `compile`.

    It is a Circuit, unless a machine is built as two `stacks` or a Python function returns a network.
    """
    return Request(fspath(name), parameters, stacks).recipe().member(n)


def listing() -> list[Recipe]:
    return [replace(Request(name).recipe(), name=name) for name in (*BUILT_IN, *SHIPPED_MACHINES)]


def require_size(family: Family, n: int) -> None:
    if n < family.least:
        raise RelucError(f"{family.name} starts at n = {family.least}")
    if n > family.most:
        raise LimitError(
            f"{family.name} is built up to n = {family.most:,}, which is the limit; its generator has none"
        )


def _of_family(family: Family) -> Recipe:
    return Recipe(family.name, family.summary, partial(_member, family), family)


def _member(family: Family, n: int) -> Circuit | Network:
    require_size(family, n)
    name = f"{family.name}_{n}"
    builder = CellBuilder(name, n <= LARGEST_NAMED) if family.of_gates else NetworkBuilder(name)
    family.build(builder, n, **family.arguments)
    if family.inner_nets and isinstance(builder, CellBuilder) and n <= LARGEST_NAMED:
        for bus, bits in family.inner_nets(builder, *builder.input_buses()).items():
            builder.name_bus(bus, bits)
    return builder.finish()


def _plain(name: str) -> str:
    """The name of a user's file goes into the names of other files, and into the generator."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "family"
