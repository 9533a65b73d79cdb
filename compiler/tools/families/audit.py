"""The audit: run a generator as the theorem's machine, and check all that the theorem says of what it prints."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

from reluc.api.model import Model, load
from reluc.backends.files import PathLike
from reluc.backends.network_file.reader import parse_network
from reluc.ir.errors import LimitError, MismatchError, RelucError, ViolationError
from reluc.tools.families.definition import Family
from reluc.tools.families.generator import generator_source
from reluc.tools.families.recipes import Request, require_size
from reluc.tools.families.trials import describe_trials, reference_outputs, require_agreement, trials_for
from reluc.tools.families.value_bounds import check_value_bounds

MAX_DESCRIPTION: Final = 1 << 28  # bytes; the network has to fit in memory to be evaluated


def audit_row(request: Request, n: int, program: str | None = None) -> dict[str, Any]:
    """One job of a sweep: audit C_n as the family's generator prints it, or as another `program` does."""
    family = request.recipe().family
    assert family is not None
    require_size(family, n)
    violations: list[str] = []
    row: dict[str, Any] = {"n": n}

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except (MismatchError, ViolationError) as error:
            violations.append(error.cause)
            if isinstance(error, MismatchError):
                row["wrong"] = True

    with noting():
        started = time.perf_counter()
        description = _generate(program or generator_source(family), family, n)
        row |= {"bytes": len(description), "generator_seconds": round(time.perf_counter() - started, 3)}
        model = _parsed(description, family, n)
        row |= {name: getattr(model.stats, name) for name in ("neurons", "wires", "depth", "p_size")}
        for name, bound in family.bounds.polynomials.items() if family.bounds else ():
            row[f"{name}_bound"] = bound(n)
            if row[name] > bound(n):
                violations.append(f"{name} is {row[name]:,}, over its bound {bound} = {bound(n):,}")
        vectors = trials_for(model, request.seed)
        started = time.perf_counter()
        with noting():
            require_agreement(vectors, model(vectors), reference_outputs(family, n, vectors))
        row["value_bits"] = check_value_bounds(model, vectors)
        row |= {"check_seconds": round(time.perf_counter() - started, 3), "checked": describe_trials(vectors)}
    return row | {"violations": violations}


def _generate(program: str, family: Family, n: int) -> bytes:
    """What the program prints for 1^n, in a Python that can import only the standard library."""
    most = min(family.bounds.bytes(n), MAX_DESCRIPTION) if family.bounds else MAX_DESCRIPTION
    with tempfile.TemporaryDirectory(prefix="reluc-") as folder:
        script, unary, messages = (Path(folder, name) for name in ("generator.py", "input", "messages"))
        script.write_text(program, "utf-8")
        unary.write_bytes(b"1" * n)
        command = [sys.executable, "-I", "-S", str(script)]
        with (
            unary.open("rb") as stdin,
            messages.open("wb") as stderr,
            subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr) as child,
        ):
            assert child.stdout
            description = bytearray()
            try:
                while len(description) <= most and (block := child.stdout.read(1 << 20)):
                    description += block
                status = child.wait() if len(description) <= most else None
            finally:
                child.kill()
        if status is None and most == MAX_DESCRIPTION:
            raise LimitError(f"C_{n} is longer than {most >> 20} MiB, which is the limit of an audit")
        if status is None:
            raise ViolationError(f"the generator was stopped when it had printed more than its bound of {most:,} bytes")
        if status:
            last_words = messages.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise RelucError(f"the generator ended with status {status}: {last_words}")
    return bytes(description)


def _parsed(description: bytes, family: Family, n: int) -> Model:
    try:
        model = Model.of(parse_network(description).network)
    except RelucError as error:
        raise ViolationError(f"the generator printed no valid network: {error.cause}") from None
    *inputs, outputs = family.ports(n)
    found = model.input_count, len(model.interface.outputs)
    if found != (sum(inputs), outputs):
        raise MismatchError(f"there are {found[0]} inputs and {found[1]} outputs, not {sum(inputs)} and {outputs}")
    return model


def verdict(family: Family, rows: Sequence[Mapping[str, Any]], base: float | None = None) -> tuple[int, str]:
    """The exit status, and a sentence that says no more than was checked. The description grows as `base`^n."""
    if failed := sum(bool(row.get("violations")) for row in rows):
        kind = MismatchError if any(row.get("wrong") for row in rows) else ViolationError
        return kind.status, f"FAILED on {failed} of {len(rows)} members"
    if family.bounds is None:
        fit = f"; over these members it grows as {base}^n" if base else ""
        return (
            ViolationError.status,
            f"NOT UNIFORM: the description is exponential in n, so no polynomial bounds it{fit}",
        )
    if skipped := sum("error" in row for row in rows):
        return RelucError.status, f"incomplete: {skipped} of {len(rows)} members could not be audited"
    return 0, "passed: each member above is right on the inputs tried, and within the size and value bounds"


def audit_file(path: PathLike, seed: int = 0) -> dict[str, Any]:
    """Check the value bounds, which hold of every network on 0/1 inputs, on a network file."""
    model = load(path, certificate=False)
    vectors = trials_for(model, seed)
    bits = check_value_bounds(model, vectors)
    return {
        "neurons": model.neurons,
        "p_size": model.stats.p_size,
        "value_bits": bits,
        "checked": describe_trials(vectors),
    }
