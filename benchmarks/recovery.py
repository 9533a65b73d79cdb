"""Neurons of a network that is optimised from its recovered logic, over those that its source gives.

    python benchmarks/recovery.py [--styles onnx,threshold] CIRCUIT...

The style "onnx" is reluc's own -O0 file. The others are layered networks of a gadget a gate, as other tools write them.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import reluc

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from gate_networks import STYLES, gate_network


def network_of(circuit: reluc.Circuit, style: str) -> reluc.Model:
    if style in STYLES:
        return reluc.Model.of(gate_network(circuit, style))
    with tempfile.TemporaryDirectory() as folder:
        reluc.compile(circuit, level=0, layered=style == "layered-onnx").save(path := Path(folder, "network.onnx"))
        return reluc.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("circuits", nargs="+", type=Path)
    parser.add_argument("--styles", default=",".join(["onnx", *STYLES]), help="layered-onnx is one more")
    arguments = parser.parse_args()
    ratios: dict[str, list[float]] = {style: [] for style in arguments.styles.split(",")}
    print("circuit,style,came_in,from_source,recovered,ratio,cpu_seconds,check")
    for path in arguments.circuits:
        circuit = reluc.read(path)
        direct = reluc.compile(circuit).neurons
        for style, listed in ratios.items():
            network, started = network_of(circuit, style), time.process_time()
            result = reluc.compile(network, level=2)
            listed.append(max(result.neurons, 1) / max(direct, 1))
            check = result.notes.get("not_optimised") or result.notes["check"].partition(" ")[0]
            seconds = time.process_time() - started
            figures = f"{network.neurons},{direct},{result.neurons},{listed[-1]:.3f},{seconds:.1f}"
            print(f'{path.stem},{style},{figures},"{check}"', flush=True)
    for style, listed in ratios.items():
        print(f"# {style}: geometric mean {geometric_mean(listed):.3f}, worst {max(listed):.3f}, of {len(listed)}")


if __name__ == "__main__":
    main()
