"""The words pass: what it gains on circuits of each kind, and that its drafts are equal and provable."""

import random

import numpy as np
import pytest
from helpers import all_vectors, circuits
from hypothesis import given, settings, strategies

import reluc
from reluc.ir import logic
from reluc.ir.node_builder import NodeBuilder
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.words.lift import lift_words
from reluc.proof.replay import replay

PASSES = "strash,words,map"


def build(function, *widths):
    builder = NodeBuilder()
    builder.output_bus("y", function(builder, *(builder.input_bus(f"x{i}", n) for i, n in enumerate(widths))))
    return builder.finish()


def product(g, a, b):
    return logic.multiply(g, a, b, len(a) + len(b))


def lookahead_add(g, a, b):
    """Kogge and Stone's adder."""
    differ = [g.xor(x, y) for x, y in zip(a, b, strict=True)]
    spans = [(g.and_(x, y), p) for x, y, p in zip(a, b, differ, strict=True)]
    for step in (1 << level for level in range(len(a).bit_length())):
        lower = zip(spans[step:], spans, strict=False)
        spans[step:] = [(g.or_(made, g.and_(p, below)), g.and_(p, q)) for (made, p), (below, q) in lower]
    carries = [logic.FALSE, *(made for made, _ in spans)]
    return [*map(g.xor, differ, carries, strict=False), carries[-1]]


def compressed(g, rows):
    """Two rows with the same sum, by carry-save adders."""
    while len(rows) > 2:
        sums, carries = zip(*(logic.full_adder(g, *bits) for bits in zip(*rows[:3], strict=True)), strict=True)
        rows = [*rows[3:], list(sums), [logic.FALSE, *carries[:-1]]]
    return rows


def wallace(g, a, b):
    zeros = [logic.FALSE] * len(b)
    rows = [zeros[:i] + [g.and_(x, y) for x in a] + zeros[i:] for i, y in enumerate(b)]
    return lookahead_add(g, *compressed(g, rows))[:-1]


def blurred_product(g, a, b):
    """No gate holds the first rows' partial products: each adder reads the factors."""

    def columns():
        carries = []
        for place in range(len(a) + len(b)):
            pairs = [(a[i], b[place - i]) for i in range(len(a)) if 0 <= place - i < len(b)]
            column, carries = carries, []
            while len(pairs) > 1:
                (p, q), (r, s) = pairs.pop(), pairs.pop()
                both = g.and_(g.and_(p, r), g.and_(q, s))
                column.append(g.or_(g.and_(p, g.and_(q, both ^ 1)), g.and_(r, g.and_(s, both ^ 1))))
                carries.append(both)
            yield column + [g.and_(*pair) for pair in pairs]

    return logic.add_columns(g, columns())


def tree_less(g, a, b):
    spans = [(g.and_(x ^ 1, y), g.or_(x ^ 1, y)) for x, y in zip(a, b, strict=True)]
    while len(spans) > 1:
        pairs = zip(spans[::2], spans[1::2], strict=False)
        spans = [(g.or_(less, g.and_(p, below)), g.and_(p, q)) for (below, q), (less, p) in pairs] + spans[
            len(spans) & ~1 :
        ]
    return spans[0][0]


def larger(g, a, b):
    less = tree_less(g, a, b)
    return [g.mux(less, y, x) for x, y in zip(a, b, strict=True)]


def priority(g, bits):
    result = bits[0]
    for index, bit in enumerate(bits[1:]):
        result = g.and_(result, bit) if index % 2 else g.or_(result, bit)
    return [result]


def rotate(g, bits, amount):
    for stage, select in enumerate(amount):
        bits = [g.mux(select, bits[(i + (1 << stage)) % len(bits)], bit) for i, bit in enumerate(bits)]
    return bits


def select(g, index, *words):
    return logic.select(g, index, words, len(words[0]))


def majority(g, bits):
    count = logic.add(g, [[bit] for bit in bits], len(bits).bit_length())
    return [logic.less(g, [len(bits) // 2 >> place & 1 for place in range(len(count))], count)]


GAINS = {
    "product": (product, (16, 16), 100),
    "lookahead product": (wallace, (12, 12), 85),
    "blurred product": (blurred_product, (12, 12), 270),
    "sum of six": (lambda g, *words: logic.add(g, words, 24), (24,) * 6, 65),
    "division": (logic.divide, (16, 16), 130),
    "less": (lambda g, a, b: [logic.less(g, a, b)], (64, 64), 8),
    "tree less": (lambda g, a, b: [tree_less(g, a, b)], (64, 64), 6),
    "equal": (lambda g, a, b: [logic.equal(g, a, b)], (64, 64), 9),
    "priority": (priority, (64,), 6),
    "largest of four": (lambda g, a, b, c, d: larger(g, larger(g, a, b), larger(g, c, d)), (16,) * 4, 55),
    "rotation": (rotate, (64, 6), 230),
    "one of sixteen": (select, (4, *(16,) * 16), 50),
    "majority": (majority, (201,), 20),
}


@pytest.mark.parametrize("name", GAINS)
def test_gain(name):
    function, widths, most = GAINS[name]
    circuit = build(function, *widths)
    draft = lift_words(circuit, Settings())
    replay(draft.circuit, draft.log)
    assert reluc.compile(circuit, passes=PASSES).stats.neurons <= most


def test_precision_buys_neurons():
    circuit = build(product, 24, 24)
    stats = [reluc.compile(circuit, passes=PASSES, precision=bits).stats for bits in (8, 11, 24, 53)]
    assert all(found.precision <= bits for found, bits in zip(stats, (8, 11, 24, 53), strict=True))
    neurons = [found.neurons for found in stats]
    assert neurons == sorted(set(neurons), reverse=True)


def test_a_word_may_feed_itself_through_gates():
    def circuit(g, a, b):
        carry, bits = logic.FALSE, [b[0]]
        for x, y in zip(a, b, strict=True):
            low, carry = logic.full_adder(g, g.and_(x, b[1]), g.mux(b[2], bits[-1], y), carry)
            bits.append(low)
        return bits

    assert_right(build(circuit, 6, 6), Settings())


def random_datapath(seed):
    rng = random.Random(seed)
    g = NodeBuilder()
    width = rng.randint(3, 9)
    inputs = g.input_bus("x", 12)
    words = [rng.choices([0, 1, *inputs], k=width) if rng.random() < 0.3 else rng.sample(inputs, width) for _ in "abc"]

    def word():
        bits = rng.choice(words[-3:] if rng.random() < 0.7 else words)
        shift, negated = rng.choice([0, 0, 0, 1, 2]), rng.random() < 0.2
        return [bit ^ negated for bit in [*bits[shift:], *rng.choices(bits, k=shift)]]

    def bit():
        return rng.choice(word())

    makers = [
        lambda: logic.add(g, [word() for _ in range(rng.randint(2, 4))], width),
        lambda: rng.choice([product, wallace, blurred_product])(g, word(), word())[rng.randrange(width) :][:width],
        lambda: lookahead_add(g, word(), word())[1:],
        lambda: logic.divide(g, word(), word())[rng.choice([0, width]) :][:width],
        lambda: larger(g, word(), word()),
        lambda: rotate(g, word(), [bit(), bit()]),
        lambda: select(g, [bit(), bit()], word(), word(), word()),
        lambda: [*word()[3:], logic.equal(g, word(), word()), *priority(g, word() + word()), g.xor(*word(), *word())],
        lambda: list(map(g.xor, word(), [bit()] * width, strict=False)),
    ]
    for _ in range(rng.randint(1, 5)):
        words.append(rng.choice(makers)())
    g.output_bus("y", [*words[-1][rng.choice([0, 0, 2]) :], *(bit() for _ in range(rng.randrange(3)))])
    return g.finish()


def assert_right(circuit, limits):
    draft = lift_words(circuit, limits)
    replay(draft.circuit, draft.log)
    network = reluc.compile(circuit, passes="words,map", objective=limits.objective, precision=limits.precision)
    vectors = all_vectors(circuit.input_count)
    assert np.array_equal(network(vectors), evaluate(circuit, vectors))


LIMITS = strategies.builds(
    Settings,
    strategies.sampled_from(["neurons", "neurons", "depth", "wires"]),
    strategies.sampled_from([8, 11, 24, 60]),
)


@settings(max_examples=40)
@given(strategies.builds(random_datapath, strategies.integers(0, 2**32)) | circuits(), LIMITS)
def test_random_circuits(circuit, limits):
    assert_right(circuit, limits)


def test_an_equality_whose_operand_is_a_gate_of_one_of_its_xors_still_replays():
    builder = NodeBuilder()
    a, b = builder.input_bus("a", 12), builder.input_bus("b", 11)
    differences = [builder.xor(x, y) for x, y in zip(a, [*b, builder.and_(a[0], b[0] ^ 1)], strict=True)]
    builder.output("y", builder.or_(*differences))
    circuit = builder.finish()
    verdict = reluc.verify(circuit, reluc.compile(circuit, passes="words", prove=False))
    assert verdict and not verdict.remarks
