"""Find a minimal network for each of the 222 NPN classes of functions of four bits, and list them in the package
and in docs/minimal.md.

A network's last neuron makes its output A + c·max(0, L): the maximum or the minimum of two affine forms in the inputs
and the earlier neurons. A minimum is a maximum for the complement. Both forms are at most 1 everywhere, and each can be
tilted, without leaving a point where it meets the function, until it is 0 or 1 at as many independent points as it has
coefficients. Such *facets* are few, so all pairs of them are tried, which covers all real weights of the last neuron.

With no earlier neuron, that decides which classes one neuron can give. Then each small first neuron is tried, keeping
integer weights alone. Among equals the fewest wires win, then the least depth, then the lightest weights. The list is
written only if every class meets its lower bound.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from itertools import batched, combinations, combinations_with_replacement
from pathlib import Path

import numpy as np

from reluc.constructions.chain import Chain, canonical, cube, symmetries
from reluc.constructions.chain_search import Span, rank_of, with_biases
from reluc.constructions.four_inputs import INPUTS, LIST, classes
from reluc.ir.arrays import Array

PAGE = Path(__file__).parents[1] / "docs" / "minimal.md"
POINTS = 1 << INPUTS
EVERYWHERE = (1 << POINTS) - 1
DIGITS = 1 << np.arange(POINTS)
FUNCTIONS = np.arange(1 << POINTS)[:, None] >> np.arange(POINTS) & 1


def class_names() -> Array:
    """For each function, the least one of its class."""
    names = np.full(len(FUNCTIONS), -1)
    for function in range(len(FUNCTIONS)):
        if names[function] < 0:
            members = FUNCTIONS[function][symmetries(INPUTS)] @ DIGITS
            names[members] = names[members ^ EVERYWHERE] = function
    return names


def facets(values: Array) -> tuple[Array, Array]:
    """The facets over these independent values: their coefficients as numerators, and a denominator for each."""
    corners = values.T[np.array(list(combinations(range(POINTS), len(values))))].astype(float)
    divisors = np.abs(np.rint(np.linalg.det(corners)))[:, None, None]
    corners, divisors = corners[divisors.ravel() > 0], divisors[divisors.ravel() > 0]
    adjugates = np.rint(np.linalg.inv(corners) * divisors)
    assert (corners @ adjugates == divisors * np.eye(len(values))).all()
    numerators = adjugates @ cube(len(values))[1:].astype(float)  # floats hold these small integers exactly
    sets, choices = np.nonzero((values.T.astype(float) @ numerators).max(axis=1) <= divisors[:, 0])
    found = np.hstack([numerators[sets, :, choices], divisors[sets, 0]]).astype(np.int64)
    found //= np.gcd.reduce(found, axis=1)[:, None]
    found = found[np.unique(found.view(f"V{found.strides[0]}"), return_index=True)[1]]
    return found[:, :-1], found[:, -1:]


def maxima(heights: Array, denominators: Array | int = 1) -> tuple[Array, Array, Array]:
    """The pairs of facets whose maximum is a bit everywhere, and the function that it is."""
    ones, zeros = ((heights == bit * denominators) @ DIGITS for bit in (1, 0))
    bits, positive = ((ones | zeros).astype(np.uint16), (heights > 0) @ DIGITS)
    wide = np.flatnonzero(np.bitwise_count(bits) >= POINTS // 2)
    first, second = np.nonzero(bits[wide, None] | bits == EVERYWHERE)
    first = wide[first]
    functions = ones[first] | ones[second]
    good = positive[first] | positive[second] == functions
    return first[good], second[good], functions[good]


def finished(rows: list[Array], names: Array) -> Iterator[tuple[int, Chain]]:
    """For each class, the best network with integer weights that has these neurons and one more."""
    values = np.vstack([cube(INPUTS), *(np.maximum(row @ cube(INPUTS), 0) for row in rows)])
    numerators, denominators = facets(values)
    forms = numerators[denominators[:, 0] == 1]
    first, second, functions = maxima(forms @ values)
    readouts, neurons = forms[np.append(first, second)], forms[np.append(second, first)]
    neurons, found = neurons - readouts, np.tile(names[functions], 2)
    both = np.hstack([neurons, readouts])
    order = np.lexsort([np.abs(both).sum(axis=1), neurons[:, 1 + INPUTS :].any(axis=1), (both != 0).sum(axis=1)])
    for at in order[np.unique(found[order], return_index=True)[1]]:
        yield int(found[at]), Chain.of(INPUTS, [*rows, neurons[at]], np.append(readouts[at], 1)[None])


def first_neurons(heaviest: int) -> Array:
    """Each one up to the symmetries of the cube, and up to a factor."""
    weights = np.array(list(combinations_with_replacement(range(heaviest + 1), INPUTS)))
    rows = with_biases(weights @ cube(INPUTS)[1:]) @ Span.affine(INPUTS).coordinates
    return rows[np.gcd.reduce(rows, axis=1) == 1]


def standing(chain: Chain) -> tuple[int, int, bool, int]:
    weight = np.abs(chain.neurons).sum() + np.abs(chain.readouts).sum()
    return len(chain.neurons), chain.wires, chain.neurons[:, 1 + INPUTS :].any(), weight


def lower_bounds(names: Array) -> dict[int, int]:
    """For each class: 0 if it is affine, 1 if one neuron with any real weights gives it, and else 2."""
    numerators, denominators = facets(cube(INPUTS))
    single = set(names[maxima(numerators @ cube(INPUTS), denominators)[2]].tolist())
    return {name: rank_of(FUNCTIONS[name, None]) and 2 - (name in single) for name in np.unique(names).tolist()}


def entry_of(name: int, chain: Chain) -> str:
    """With the network turned so that it gives the very function that names the class."""
    _, points, negated = canonical(chain.readouts @ chain.values())
    chain = chain.moved(np.argsort(points), negated)
    assert (chain.readouts @ chain.values() == FUNCTIONS[name]).all()
    neurons = [row[:end] for end, row in enumerate(chain.neurons.tolist(), 1 + INPUTS)]
    entry = {"neurons": neurons, "readout": chain.readouts[0].tolist()}
    return f'"{name:04x}":{json.dumps(entry, separators=(",", ":"))}'


def formula(chain: Chain) -> str:
    """The last neuron stands in place. One before it is h."""
    names = ["", *"abcd", "h"]

    def form(weights: Array) -> str:
        terms = zip(weights.tolist(), names, strict=False)
        texts = [
            f"{weight:+}".removesuffix("1" * (abs(weight) == 1 and name > "")) + name
            for weight, name in terms
            if weight
        ]
        return "".join(texts).removeprefix("+") or "0"

    first = f";h=[{form(chain.neurons[0])}]" if len(chain.neurons) > 1 else ""
    if len(chain.neurons):
        names[INPUTS + len(chain.neurons) :] = [f"[{form(chain.neurons[-1])}]"]
    return form(chain.readouts[0]) + first


def write_page() -> None:
    entries = [f"{name:04x}:{formula(chain)}" for name, chain in classes().items()]
    width = max(map(len, entries[::2])) + 2
    lines = "".join(f"{left:<{width}}{right}\n" for left, right in batched(entries, 2, strict=True))
    prose = PAGE.read_text("utf-8").partition("```text\n")[0]
    PAGE.write_text(f"{prose}```text\n{lines}```\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--heaviest", type=int, default=3, help="weight of a first neuron")
    heaviest = parser.parse_args().heaviest

    names, coordinates = class_names(), Span.affine(INPUTS).coordinates
    bounds = lower_bounds(names)
    best = {name: Chain.of(INPUTS, [], FUNCTIONS[name, None] @ coordinates) for name in bounds if not bounds[name]}
    for rows in [[], *([row] for row in first_neurons(heaviest))]:
        for name, chain in finished(rows, names):
            best[name] = min(best.get(name, chain), chain, key=standing)
    if above := [name for name in bounds if name not in best or len(best[name].neurons) != bounds[name]]:
        raise SystemExit(f"{len(above)} classes do not meet their lower bound; raise --heaviest")
    LIST.write_text("{\n" + ",\n".join(entry_of(name, best[name]) for name in bounds) + "\n}\n")
    write_page()
    print(f"classes by neurons: {dict(Counter(bounds.values()))}; {sum(bounds.values())} neurons in all")


if __name__ == "__main__":
    main()
