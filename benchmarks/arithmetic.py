"""Small RTL designs at the default level, beside the same pipeline without the pass `arithmetic`.

rtl/direct.csv has the neurons that sixteen of them take when each is built from its arithmetic, neuron by neuron.
"""

import csv
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import reluc
from reluc.flow.pipeline import LEVELS

DESIGNS = Path(__file__).with_name("rtl")
THROUGH_GATES = LEVELS[2].removeprefix("arithmetic,")


def classifier(inputs: int = 64, hidden: int = 32, classes: int = 10) -> str:
    """A quantised network on inputs of 4 bits, with weights from -7 to 7, that gives the class of the largest score."""
    chance = random.Random(1)

    def row(name: str, count: int) -> str:
        return " + ".join(f"{name}{at} * {chance.randint(-7, 7)}" for at in range(count))

    lines = [f"module classifier(input [{4 * inputs - 1}:0] v, output reg [7:0] y);"]
    lines += (f"wire signed [4:0] x{at} = v[{4 * at} +: 4];" for at in range(inputs))
    for at in range(hidden):
        lines.append(f"wire signed [15:0] s{at} = {row('x', inputs)}, h{at} = s{at} > 0 ? s{at} : 0;")
    lines += (f"wire signed [23:0] o{at} = {row('h', hidden)};" for at in range(classes))
    lines.append("reg signed [23:0] best; always @* begin best = o0; y = 0;")
    lines += (f"if (o{at} > best) begin best = o{at}; y = {at}; end" for at in range(1, classes))
    return "\n".join([*lines, "end", "endmodule", ""])


def timed(source: Path, **options: str) -> tuple[int, float, bool]:
    started = time.perf_counter()
    network = reluc.compile(source, **options)
    return network.neurons, time.perf_counter() - started, network.notes["check"].startswith("proved")


def main() -> None:
    with (DESIGNS / "direct.csv").open() as file:
        direct = {row["circuit"]: int(row["direct"]) for row in csv.DictReader(file)}
    timed(DESIGNS / "tenth.v", passes=THROUGH_GATES)  # loads the kernels
    timed(DESIGNS / "tenth.v")
    groups = {"sixteen": [DESIGNS / name for name in direct], "further": sorted(DESIGNS.glob("further/*.v"))}
    print(
        "| designs | through gates ÷ neurons | neurons ÷ built directly | proved | larger than through gates |", end=""
    )
    print(" seconds | seconds through gates |\n|---" + "|--:" * 6 + "|")
    for name, sources in groups.items():
        rows = [(source.name, *timed(source), *timed(source, passes=THROUGH_GATES)) for source in sources]
        print(*rows, sep="\n", file=sys.stderr)
        names, ours, seconds, proved, gates, gate_seconds, _ = zip(*rows, strict=True)
        gain = geometric_mean(theirs / mine for mine, theirs in zip(ours, gates, strict=True))
        excess = (
            ""
            if name != "sixteen"
            else f"{geometric_mean(n / direct[f] for f, n in zip(names, ours, strict=True)):.2f}"
        )
        larger = sum(mine > theirs for mine, theirs in zip(ours, gates, strict=True))
        print(f"| {name} | {gain:.2f} | {excess} | {sum(proved)} of {len(rows)} | {larger} |", end="")
        print(f" {sum(seconds):.1f} | {sum(gate_seconds):.1f} |")
    print(
        "\n| classifier: inputs, hidden units | word operations | neurons | seconds | proved |\n|---" + "|--:" * 4 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for inputs, hidden in ((64, 32), (64, 320)):
            source = Path(folder, "classifier.v")
            source.write_text(classifier(inputs, hidden))
            neurons, elapsed, is_proved = timed(source)
            cells = len(reluc.read(source).cells)
            print(f"| {inputs}, {hidden} | {cells:,} | {neurons:,} | {elapsed:.1f} | {'yes' if is_proved else 'no'} |")


if __name__ == "__main__":
    main()
