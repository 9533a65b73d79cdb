"""Regenerate the measured tables in docs/. Each stands between a pair of comments that name it.

The manual keeps an excerpt of what each script prints, and the whole goes to standard output.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"


class Figure(NamedTuple):
    command: list[object]  # a script in this folder, and its arguments
    rows: Sequence[str] | None = None  # the first cells of the rows to keep in the first table; [] drops that table
    columns: Sequence[str] | None = None  # the headings to keep there, from left to right
    is_long: bool = False  # it runs only when --only names it


def figures(circuits: Path, networks: Path) -> dict[str, Figure]:
    """In the order in which they run: `proofs` reads the networks that `suite` leaves."""
    baseline = HERE / "baseline.csv"
    suite = [circuits / line.split(",")[0] for line in baseline.read_text().splitlines()[1:]]
    return {
        "suite": Figure(
            ["suite.py", circuits, "--networks", networks],
            columns=["circuit", "mapped", "-O2 neurons", "wires", "depth"],
        ),
        "arithmetic": Figure(["arithmetic.py"]),
        "traced": Figure(["tracing.py", circuits]),
        "proofs": Figure(["proofs.py", *suite, "--networks", networks], ["c432", "c7552", "div", "mem_ctrl"]),
        "evaluator": Figure(
            ["evaluator.py", circuits], ["c6288", "sin"], ["circuit", "level", "reluc", "onnxruntime", "SciPy"]
        ),
        "first-run": Figure(["paths.py", "--only", "first run"], ["`compile SOURCE`"]),
        "unseen": Figure(["suite.py", circuits, "--runs=-O2", "--baseline", HERE / "unseen.csv"], rows=[]),
        "layered": Figure(["layered.py", circuits, baseline, "--sizes-only"], rows=[]),
        "structured": Figure(["sizes.py", "structured"]),
        "machine": Figure(["sizes.py", "machine"]),
        "noise": Figure(
            ["noise.py", HERE.parent / "examples" / "adder.v", circuits / "iscas85" / "c432.bench"],
            ["`--objective depth --precision 6`", "`--precision 3`", "`-O2`"],
            ["options", "4 × 4 multiplier", "adder", "c432", "multiplier's rows right at 0.001", "mean neurons"],
        ),
        "verifier": Figure(["verifier.py"], is_long=True),
        "mutations": Figure(["mutations.py", "--circuits", 100, "--mutants", 50], ["all"], is_long=True),
        "random": Figure(["random_compiles.py", "--circuits", 20_000], is_long=True),
    }


def excerpt(output: str, figure: Figure) -> str:
    first, *rest = output.strip().split("\n\n")
    table = re.findall(r"^\|(.*)\|$", first, re.MULTILINE)
    header, rule, *body = ([cell.strip() for cell in line.split("|")] for line in table)
    places: list[int] = []
    for heading in figure.columns or header:  # headings repeat, so each is sought to the right of the last
        places.append(header.index(heading, places[-1] + 1 if places else 0))
    body = [row for row in body if figure.rows is None or row[0] in figure.rows]
    lines = [f"| {' | '.join(row[place] for place in places)} |" for row in (header, *body)]
    lines.insert(1, f"|{'|'.join(rule[place] for place in places)}|")
    return "\n\n".join(["\n".join(lines), *rest] if body else rest)


def put_in_manual(name: str, text: str) -> None:
    [page] = (page for page in DOCS.glob("*.md") if f"<!-- {name} -->" in page.read_text("utf-8"))
    before, _, after = re.split(f"<!-- /?{name} -->", page.read_text("utf-8"))
    page.write_text(f"{before}<!-- {name} -->\n{text}\n\n<!-- /{name} -->{after}", "utf-8")


def main() -> None:
    known = figures(Path(), Path())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, help="holds the folders iscas85, epfl, mcnc, iwls and bristol")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=known,
        default=[name for name, figure in known.items() if not figure.is_long],
        help="regenerate just these; verifier, mutations and random are long, and run only when named",
    )
    arguments = parser.parse_args()
    failed = []
    with tempfile.TemporaryDirectory() as networks:
        for name, figure in figures(arguments.circuits, Path(networks)).items():
            if name not in arguments.only:
                continue
            print(f"## {name}", flush=True)
            script, *options = map(str, figure.command)
            done = subprocess.run([sys.executable, HERE / script, *options], stdout=subprocess.PIPE, encoding="utf-8")
            print(done.stdout, flush=True)
            if done.returncode:
                failed.append(name)
            else:
                put_in_manual(name, excerpt(done.stdout, figure))
    if failed:
        sys.exit(f"these failed, so their tables are as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
