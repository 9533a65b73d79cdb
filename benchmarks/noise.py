"""Which options let a layered network tolerate the most noise on its weights."""

import argparse
from pathlib import Path
from statistics import geometric_mean

import reluc
from reluc.tools.noise import right_share, tolerated_noise

EXAMPLES = Path(__file__).parent.parent / "examples"
NOISE = 0.001
CHOICES = [
    *({"level": level} for level in range(3)),
    *({"precision": bits} for bits in (2, 3, 5, 8)),
    *({"max_fan_in": fan_in} for fan_in in (2, 8)),
    *({"objective": objective} for objective in ("wires", "depth", "p-size")),
    *({"objective": "depth", "precision": bits} for bits in (3, 5, 6)),
    *({"passes": "strash,rewrite,map,absorb", "precision": bits} for bits in (3, 5, 24)),
    {"passes": "strash,rewrite,map,absorb", "precision": 5, "objective": "depth"},
]


def spelt(options: dict) -> str:
    flags = (f"-O{value}" if key == "level" else f"--{key.replace('_', '-')} {value}" for key, value in options.items())
    return " ".join(flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, help="circuits beside the 4 × 4 multiplier")
    sources = parser.parse_args().sources
    circuits = [reluc.read(EXAMPLES / "multiplier.v", parameters={"N": "4"}), *map(reluc.read, sources)]
    names = ["4 × 4 multiplier", *(source.stem for source in sources)]
    rows = []
    for options in CHOICES:
        try:
            networks = [reluc.compile(circuit, layered=True, **options) for circuit in circuits]
        except reluc.RelucError as refusal:
            print(f"{spelt(options)}: {refusal}")
            continue
        noises = [tolerated_noise(network) for network in networks]
        neurons = geometric_mean(max(network.neurons, 1) for network in networks)
        cells = [f"`{spelt(options)}`", *map(str, noises), f"{right_share(networks[0], NOISE):.0%}", f"{neurons:,.0f}"]
        rows.append((geometric_mean(max(noise, 1e-15) for noise in noises), cells))
    print(f"| options | {' | '.join(names)} | multiplier's rows right at {NOISE} | mean neurons | mean noise |")
    print("|---|" + "--:|" * (len(names) + 3))
    for mean, cells in sorted(rows, reverse=True):
        print(f"| {' | '.join(cells)} | {mean:.2g} |")


if __name__ == "__main__":
    main()
