"""Hiding how a network works without changing what it computes, and the answer key that undoes it.

Decoys come in three kinds. A *twin* repeats a true neuron, and a *pair* is a random neuron made twice; rows of the next
layer add a multiple of one and subtract as much of the other. A *silent* neuron has a random row that never turns
positive. Twins and pairs read silent neurons where they can, so that their rows are not multiples of each other.
"""

import json
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from reluc.api.model import Model
from reluc.backends.files import PathLike, all_or_none, write_text
from reluc.ir.affine import Affine, Number
from reluc.ir.errors import RelucError
from reluc.ir.measures import measure, signed_totals
from reluc.ir.network import Front, Network
from reluc.ir.rows import Rows, exact_array
from reluc.ir.settings import Settings

_DECOY_TERMS = 8
_TRIES = 8  # at finding a row with room for a decoy's terms


@dataclass(frozen=True, eq=False, repr=False)
class Disguised(Model):
    """A network without its certificate and its net map. `key` is the answer key, and `revealed` has the net map."""

    key: Mapping[str, Any] = field(default_factory=dict)
    revealed: Model | None = None

    def save(self, path: PathLike, format: str | None = None, dtype: str | None = None, inexact: bool = False) -> None:
        """Write the network, and beside it the answer key, with the suffix .key.json."""
        with all_or_none():
            super().save(path, format, dtype, inexact)
            write_text(Path(path).with_suffix(".key.json"), json.dumps(self.key, separators=(",", ":")) + "\n")


@dataclass(eq=False)
class _Unit:
    """An input, a neuron or a readout."""

    terms: dict[_Unit, Number]
    bias: Number
    upper: Number
    total: Number = 0  # bounds both the positive and the negative terms
    kind: str = "true"
    original: int | None = None  # the neuron of the undisguised network
    partner: _Unit | None = None
    scale: Number = 1
    place: int = 0  # among the values of the disguised network
    lower: int = 0  # below 0 only for a signed input


def disguised(network: Network, settings: Settings, decoy_percent: int, scale_bits: int) -> Disguised:
    if network.meaning.front is not Front.PLAIN and decoy_percent:
        raise RelucError("decoys are exact on bits only, so they cannot follow snap or harden; use disguise(decoys=0)")
    chance = random.Random(f"disguise {settings.seed}")
    inputs, rows, has_ranges = network.input_count, network.rows, network.upper is not None
    units = [_Unit({}, 0, high, place=at, lower=low) for at, (low, high) in enumerate(network.interface.input_ranges)]
    uppers = network.upper.tolist() if network.upper is not None else []
    totals = np.maximum(*signed_totals(network)).tolist() if has_ranges else [0] * len(rows)
    for row, bias in enumerate(rows.biases.tolist()):
        terms = {units[source]: weight for source, weight in rows.terms(row).items()}
        units.append(_Unit(terms, bias, uppers[row] if row < len(uppers) else 1, totals[row], original=row))
    layers = [units[first:last] for first, last in pairwise([0, *(inputs + network.layers).tolist(), len(units)])]

    precision = settings.precision or max(measure(network).precision or 0, 24)
    decoys = _Decoys(chance, 1 << precision, settings.operand_bits, settings.max_fan_in or len(units) * 99, has_ranges)
    if settings.width:  # decoys take the places of the idle neurons
        read = {source for unit in units for source in unit.terms}
        named = {units[source] for source in network.net_rows.sources.tolist()}
        for layer in layers[1:-1]:
            layer[:] = [unit for unit in layer if unit.terms or unit in read or unit in named]
    silent: list[_Unit] = []
    for before, layer, after in zip(layers, layers[1:], layers[2:], strict=False):
        count = int(len(layer) * decoy_percent / 100 + chance.random())
        if settings.width and decoy_percent:
            count = settings.width - len(layer)
        silent = decoys.add(count, before, silent, layer, after)
    for layer in layers[1:-1]:
        layer += [_Unit({}, 0, 1, kind="idle") for _ in range((settings.width or 0) - len(layer))]

    neurons = []
    for layer in layers[1:-1]:
        chance.shuffle(layer)
        neurons += layer
    for place, neuron in enumerate(neurons, inputs):
        neuron.place, neuron.scale = place, Fraction(1, 1 << chance.randint(0, scale_bits))
    nets = [
        _Unit({units[source]: weight for source, weight in network.net_rows.terms(net).items()}, bias, 1)
        for net, bias in enumerate(network.net_rows.biases.tolist())
    ]
    hidden = Network(
        network.interface,
        Rows.of([_scaled_form(unit) for unit in neurons + layers[-1]]),
        np.cumsum([0, *map(len, layers[1:-1])], dtype=np.int64),
        exact_array([(neuron.upper or 1) * neuron.scale for neuron in neurons]) if has_ranges else None,
        meaning=network.meaning,
    )
    net_forms = [_scaled_form(net) for net in nets]
    revealed = Model.of(replace(hidden, net_names=network.net_names, net_rows=Rows.of(net_forms)))
    key = _answer_key(hidden, neurons, dict(zip(network.net_names, net_forms, strict=True)), settings.seed)
    return Disguised(
        hidden.interface, hidden.rows, hidden.layers, hidden.upper, meaning=hidden.meaning, key=key, revealed=revealed
    )


def _scaled_form(unit: _Unit) -> Affine:
    """Terms are sorted, since their order would tell which were added."""
    terms = sorted(
        (source.place, weight * unit.scale / Fraction(source.scale)) for source, weight in unit.terms.items()
    )
    return Affine({place: weight for place, weight in terms if weight}, unit.bias * unit.scale, 0, 0)


@dataclass(frozen=True)
class _Decoys:
    chance: random.Random
    largest_total: int
    operand_bits: int | None
    fan_in: int
    has_ranges: bool

    def add(
        self, count: int, before: list[_Unit], silent_before: list[_Unit], layer: list[_Unit], after: list[_Unit]
    ) -> list[_Unit]:
        """Add up to `count` decoys to `layer`, as far as the limits let `after` read them. Returns the silent ones."""
        true, silent = list(layer), []
        for _ in range(_TRIES * count if true and before and after else 0):
            missing = count - (len(layer) - len(true))
            if not missing:
                break
            kind = self.chance.choice(["twin", "silent", "pair"][: 1 + min(missing, 2) * self.has_ranges])
            model = self.chance.choice(true)
            first = model if kind == "twin" else self._random_neuron(model, before, kind)
            second = None if kind == "silent" else replace(first, terms=dict(first.terms), kind=kind, partner=first)
            is_wide = self.operand_bits and first.upper > 1 << self.operand_bits
            if is_wide or first.total > self.largest_total or not self._connect(first, second, after):
                continue
            if kind != "twin":
                first.partner = second
                layer.append(first)
            if second:
                layer.append(second)
                if silent_before:
                    self._connect(self.chance.choice(silent_before), None, [self.chance.choice([first, second])])
            else:
                silent.append(first)
        return silent

    def _random_neuron(self, model: _Unit, before: list[_Unit], kind: str) -> _Unit:
        """It has the weights of a true neuron, on other sources."""
        weights = list(model.terms.values())[:_DECOY_TERMS] or [1]
        terms = dict(zip(self.chance.sample(before, min(len(weights), len(before))), weights, strict=False))
        ends = [(weight * source.lower, weight * (source.upper or 1)) for source, weight in terms.items()]
        high, low = sum(map(max, ends)), sum(map(min, ends))
        bias = -high if kind == "silent" else -(high // 2) if high else 1
        # A silent neuron states a range of 1, since 0 would give it away.
        return _Unit(terms, bias, high + bias or 1, abs(bias) + high - low, kind)

    def _connect(self, plus: _Unit, minus: _Unit | None, readers: list[_Unit]) -> bool:
        """Let a few readers add a multiple of `plus` less `minus`, or of `plus` alone. False if none has room."""
        connected = False
        for reader in self.chance.choices(readers, k=self.chance.randint(1, 3)):
            weight = self.chance.choice([-2, -1, -1, 1, 1, 2])
            total = reader.total + 2 * abs(weight) * (plus.upper or 1)
            heaviest = abs(weight) + max(abs(reader.terms.get(unit, 0)) for unit in (plus, minus or plus))
            if self.operand_bits and heaviest > 1 << self.operand_bits:
                continue
            if total <= self.largest_total and len(reader.terms) + 1 + bool(minus) <= self.fan_in:
                reader.total, connected = total, True
                reader.terms[plus] = reader.terms.get(plus, 0) + weight
                if minus:
                    reader.terms[minus] = reader.terms.get(minus, 0) - weight
        return connected


def _answer_key(network: Network, neurons: list[_Unit], nets: Mapping[str, Affine], seed: int) -> dict[str, Any]:
    """Layer 0 is the inputs. Numbers are strings such as "-3" and "1/4"."""
    bounds = np.concatenate([[0], network.input_count + network.layers])
    layer_of = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    addresses = np.column_stack([layer_of, np.arange(len(layer_of)) - bounds[layer_of]]).tolist()
    entries = []
    for neuron in neurons:
        layer, index = addresses[neuron.place]
        entry = {"layer": layer, "index": index, "kind": neuron.kind, "scale": str(neuron.scale)}
        if neuron.original is not None:
            entry["original"] = neuron.original
        if neuron.partner:
            entry["partner"] = addresses[neuron.partner.place][1]
        entries.append(entry)
    forms = {
        name: {"terms": [[*addresses[at], str(weight)] for at, weight in form.terms.items()], "bias": str(form.bias)}
        for name, form in nets.items()
    }
    return {"format": "reluc-answer-key", "version": 1, "seed": seed, "neurons": entries, "nets": forms}
