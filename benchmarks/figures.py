"""Regenerate the measured tables in docs/. Each stands between a pair of comments that name it."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"


def scripts(circuits: Path, networks: Path) -> dict[str, list[object]]:
    baseline = HERE / "baseline.csv"
    suite = [circuits / line.split(",")[0] for line in baseline.read_text().splitlines()[1:]]
    ciphers = [circuits / "bristol" / name for name in ("aes_128.txt", "sha256.txt")]
    return {
        "suite": ["suite.py", circuits, "--networks", networks],
        "thorough": ["suite.py", circuits, "--runs=-O3", "--means-only"],
        "larger": ["larger.py", *ciphers, circuits / "epfl" / "hyp.aig", "--networks", networks],
        "unseen": ["suite.py", circuits, "--runs=-O2", "--baseline", HERE / "unseen.csv"],
        "depth": ["suite.py", circuits, "--runs=shallow"],
        "layered": ["layered.py", circuits, baseline],
        "proofs": ["proofs.py", *suite, *ciphers, "--networks", networks],
        "evaluator": ["evaluator.py", circuits],
        "scaling": ["scaling.py"],
        "paths": ["paths.py"],
        "tables": ["tables.py"],
        "families": ["families.py"],
        "structured": ["sizes.py", "structured"],
        "machine": ["sizes.py", "machine"],
        "mutations": ["mutations.py", "--circuits", 100, "--mutants", 50],
        "random": ["random_compiles.py", "--circuits", 20_000, "--first-seed", 20_000],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, help="holds the folders iscas85, epfl, mcnc, iwls and bristol")
    parser.add_argument("--only", nargs="+", choices=scripts(Path(), Path()), help="regenerate just these")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as networks:
        for name, (script, *options) in scripts(arguments.circuits, Path(networks)).items():
            if arguments.only and name not in arguments.only:
                continue
            print(name, file=sys.stderr)
            command = [sys.executable, HERE / str(script), *map(str, options)]
            table = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
            [page] = (page for page in DOCS.glob("*.md") if f"<!-- {name} -->" in page.read_text("utf-8"))
            before, _, after = re.split(f"<!-- /?{name} -->", page.read_text("utf-8"))
            page.write_text(f"{before}<!-- {name} -->\n{table}\n<!-- /{name} -->{after}", "utf-8")


if __name__ == "__main__":
    main()
