"""How far a real verifier gets on the default VNN-COMP set: `python benchmarks/verifier.py [SECONDS]`.

It needs `vibecheck` (the package vibecheck-nn) on PATH. A question is dropped after a difficulty at which neither of
its instances is decided. A verdict that contradicts the known one stops the run.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import reluc

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from verifiers import vibecheck_verdict


def main(seconds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        questions = defaultdict(lambda: defaultdict(list))
        for row in reluc.vnncomp(name, 1):
            questions[Path(row["onnx"]).stem.rsplit("_", 2)[0]][row["difficulty"]].append(row)
        print("| Question | 1 | 2 | 3 | 4 | 5 |\n|---|---|---|---|---|---|")
        for question, pairs in questions.items():
            cells = []
            for pair in pairs.values():
                found = [vibecheck_verdict(Path(name, row["onnx"]), Path(name, row["vnnlib"]), seconds) for row in pair]
                decided = {verdict: row for verdict, row in zip(found, pair, strict=True) if verdict.endswith("sat")}
                assert all(verdict == row["verdict"] for verdict, row in decided.items()), (found, pair)
                assert found not in (["sat"] * 2, ["unsat"] * 2), pair
                cells.append(", ".join(sorted(decided)) or "neither")
                if not decided:
                    break
            print(f"| `{question}` | {' | '.join(cells + [''] * (len(pairs) - len(cells)))} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
