"""Turing machines: the file, and one meaning under both constructions."""

import itertools
import random

import pytest
from helpers import all_vectors, reference_outputs, reference_values

from reluc.backends.generator.neuron_logic import NeuronLogic
from reluc.grammar.source import Source
from reluc.ir.errors import RelucError
from reluc.ir.measures import measure
from reluc.ir.network_builder import NetworkBuilder
from reluc.tools.families.recipes import Request
from reluc.tools.families.turing.bounds import OverrunError, machine_family
from reluc.tools.families.turing.machine import ACCEPT, Machine, build_stacks, build_tableau
from reluc.tools.families.turing.reader import read_machine

ENDS_IN_ONE = "steps n + 2\nscan 0 -> scan 0 R\nscan 1 -> scan 1 R\nscan _ -> last _ L\nlast 1 -> accept\n"


def read(text):
    return read_machine(Source("m.tm", text.encode()))[0]


def shipped(name):
    return Request(name).recipe().family.arguments["machine"]


def network_of(machine, n, stacks):
    builder = NetworkBuilder()
    build_stacks(builder, n, machine) if stacks else build_tableau(NeuronLogic(builder), n, machine)
    return builder.finish()


def balanced(word):
    depths = list(itertools.accumulate((1 - 2 * bit for bit in word), initial=0))
    return min(depths) == depths[-1] == 0


@pytest.mark.parametrize(
    ("name", "language"),
    [("tm-parity", lambda w: sum(w) % 2 == 1), ("tm-palindrome", lambda w: w == w[::-1]), ("tm-brackets", balanced)],
)
def test_shipped_machines_decide_their_languages_within_their_bounds(name, language):
    machine = shipped(name)
    words = [word for n in range(11) for word in itertools.product((0, 1), repeat=n)]
    for word in [*words, (0,) * 40 + (1,) * 40, (0,) * 40 + (1,) * 41, (1,) * 81]:
        assert machine.run(word) is language(word)


@pytest.mark.parametrize(
    ("n", "neurons", "wires", "stack_neurons"), [(4, 178, 357, 116), (8, 520, 1125, 208), (16, 1732, 3909, 392)]
)
def test_the_parity_machine_is_within_the_textbook_sizes(n, neurons, wires, stack_neurons):
    tableau = measure(network_of(shipped("tm-parity"), n, stacks=False))
    assert tableau.neurons == 6 * n - 6 <= neurons
    assert tableau.wires <= wires
    assert network_of(shipped("tm-parity"), n, stacks=True).neurons == 13 * n + 9 <= stack_neurons


@pytest.mark.parametrize("seed", range(40))
def test_random_machines_mean_the_same_under_both_constructions(seed):
    """They write, stay, wander left of the input, lack rules and run past their bound."""
    rng = random.Random(seed)
    states, symbols = "abc", "_01xy"[: rng.randint(3, 5)]
    moves = rng.choice([(-1, 0, 1), (-1, 1), (0, 1), (-1, -1, 1)])

    def rule():
        return ACCEPT if rng.random() < 0.12 else rng.choice(states), rng.choice(symbols), rng.choice(moves)

    rules = {state: {symbol: rule() for symbol in symbols if rng.random() < 0.9} for state in states}
    machine, n = Machine("a", (5, 1), tuple(symbols), rules), seed % 4 + 1
    vectors = all_vectors(n)
    expected = [machine.run(word) is True for word in vectors.tolist()]
    for stacks in (False, True):
        network = network_of(machine, n, stacks)
        assert reference_outputs(network, vectors)[:, 0].tolist() == expected
        assert (reference_values(network, vectors)[:, n : n + network.neurons] <= network.upper).all()
        bounds, stats = machine_family("m", "", machine, stacks).bounds, measure(network)
        assert (
            stats.neurons <= bounds.neurons(n) and stats.wires <= bounds.wires(n) and stats.p_size <= bounds.p_size(n)
        )


def test_an_overrun_is_not_a_rejection():
    family = machine_family("m", "", read(ENDS_IN_ONE.replace("n + 2", "n + 1")))
    with pytest.raises(OverrunError, match='overruns its bound of 4 steps on the input "011"'):
        family.reference(3, 0b110)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", "  # note\n"),
        lambda text: text.replace("steps n", "Steps: N").replace(" R", " r").replace("accept", "ACCEPT"),
        lambda text: text.replace("scan 0 -> scan 0 R", "scan,0->scan,0,R") + "last 0 -> reject 0 L",
        lambda text: text.replace("steps n + 2", "start = scan\nsteps = (2n + 4)/2"),
    ],
)
def test_files_as_people_write_them(change):
    assert read(change(ENDS_IN_ONE)) == read(ENDS_IN_ONE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps n + 2", "", "no step bound"),
        ("n + 2", "2^n", "m.tm:1: the step bound must be a polynomial"),
        ("n + 2", "n - 2", "without subtraction"),
        ("n + 2", "n/0", "must be a polynomial"),
        ("n + 2", "n^999999999", "past the limits"),
        ("n + 2", "((((((9^8)^8)^8)^8)^8)^8)^8", "past the limits"),
        ("n + 2", "(" * 200, "characters long"),
        ("steps", "step", 'did you mean "steps"'),
        ("steps n + 2", "steps n\nsteps n", "m.tm:2: .* already given on line 1"),
        ("steps n + 2", "steps n\nstart skan", 'did you mean "scan"'),
        ("-> last", "-> lost", 'm.tm:4: state "lost" has no rules; did you mean "last"'),
        ("scan _", "scan B", 'no rule writes the symbol "B"; the blank is "_"'),
        ("scan 1 ->", "scan 0 ->", "m.tm:3: .* already has a rule"),
        ("_ L", "_ left", "none of L, R and S"),
        ("last _ L", "last", "a rule is"),
        ("last 1", "accept 1", "halts the machine"),
    ],
)
def test_bad_files_are_refused_with_the_cause(old, new, message):
    with pytest.raises(RelucError, match=message):
        read(ENDS_IN_ONE.replace(old, new))
