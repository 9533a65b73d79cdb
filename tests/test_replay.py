"""The rules of a draft's log: true reasons are admitted, and nothing false ever is."""

import random
from collections import Counter

import numpy as np
import pytest
from helpers import random_circuit
from trials import damaged_word_logs, is_true

from reluc.ir import draft as rules
from reluc.ir import gadgets
from reluc.ir.affine import Affine, constant, total
from reluc.ir.circuit_builder import CircuitBuilder
from reluc.ir.draft import Draft, DraftEditor
from reluc.ir.settings import Settings
from reluc.lowering.gates import lower_gates
from reluc.proof.budget import CertificateError
from reluc.proof.kernel import admission
from reluc.proof.replay import replay


@pytest.fixture(params=["listing", "diagrams"])
def either_engine(request, monkeypatch):
    if request.param == "diagrams":
        monkeypatch.setattr(admission, "_QUICK_WORK", 0)


def start(inputs, build=lambda builder, bits: [0]):
    """An editor on a circuit, with the forms of its inputs and the nodes of its outputs."""
    builder = CircuitBuilder()
    for literal in build(builder, builder.input_bus("x", inputs)):
        builder.output("y", literal)
    circuit = builder.finish()
    bits = [DraftEditor.literal(2 * node) for node in range(1, inputs + 1)]
    return DraftEditor(Draft.of(circuit)), bits, (circuit.outputs >> 1).tolist()


def check(editor):
    draft = editor.finish()
    return replay(draft.circuit, draft.log)


def refused(editor, cause):
    with pytest.raises(CertificateError, match=cause):
        check(editor)


def names(forms):
    return [variable for form in forms for variable in form.terms]


class Windowed:
    """A sink whose neurons have their ranges from one window."""

    def __init__(self, editor, leaves):
        self.relu = lambda form: editor.define(form, leaves, relu=True)


def adder():
    """Two bits plus two bits: gadgets, then the same digits from the word, and one record of each other rule."""

    def build(builder, x):
        carry = builder.and_(x[0], x[2])
        high = builder.xor(x[1], x[3], carry)
        inner = builder.and_(x[0], x[1])
        return [builder.xor(x[0], x[2]), high, carry, inner, builder.and_(inner, x[2])]

    editor, x, (low, high, carry, inner, outer) = start(4, build)
    bit = lambda node: editor.literal(2 * node)  # noqa: E731
    editor.claim(carry, x[0] + x[2] - 1, rules.WINDOW, [1, 3], relu=True)
    editor.claim(low, (x[0] + x[2] - 2 * bit(carry)).within(0, 1), rules.WINDOW, [1, 3])
    operands = [x[1], x[3], bit(carry)]
    editor.claim(high, gadgets.xor(Windowed(editor, [2, 4, carry]), operands), rules.WINDOW, [2, 4, carry])
    rest = editor.define(x[0] + x[2] + 2 * (x[1] + x[3]))
    digits = []
    for place in (2, 1):
        sink = Windowed(editor, names([rest]))
        digits.insert(0, gadgets.threshold(sink, rest, 1 << place))
        rest = editor.define((rest - digits[0] * (1 << place)).within(0, (1 << place) - 1), names([rest]))
    editor.claim(low, rest, rules.DIGITS)
    editor.claim(high, digits[0], rules.NEXT_DIGIT)
    editor.claim(inner, x[0] + x[1] - 1, rules.WINDOW, [1, 2], relu=True)
    editor.claim(outer, bit(inner) + x[2] - 1, rules.WINDOW, [inner, 3], relu=True)
    editor.claim(outer, x[0] + x[1] + x[2] - 2, rules.ABSORB, [inner], relu=True)
    pair = editor.define(x[0] + x[1])
    editor.claim(outer, pair + x[2] - 2, rules.LINEAR, relu=True)
    editor.claim(outer, constant(0), rules.FORGET)
    editor.claim(outer, bit(inner) + x[2] - 1, rules.RESTORE, relu=True)
    return editor.finish()


def test_every_rule_admits_a_true_reason(either_engine):
    draft = adder()
    assert is_true(draft.circuit, draft.log)
    replay(draft.circuit, draft.log)


def test_no_damaged_log_is_admitted_unless_it_is_true(either_engine):
    rng = random.Random(0)
    drafts = [adder()] * 3 + [lower_gates(Draft.of(random_circuit(seed, 4, 8)), Settings()) for seed in range(3)]
    admitted = refusals = 0
    for _ in range(1000):
        draft = rng.choice(drafts)
        log = draft.log.copy()
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.randrange(len(log))
            near = min(max(int(log[at]), -9999), 9999) + rng.choice([-1, 1])
            log[at] = rng.choice([near, near, near, 0, rng.randrange(draft.variables), 2**62, -(2**63), 2**16 + near])
        try:
            replay(draft.circuit, log)
        except CertificateError:
            refusals += 1
            continue
        admitted += 1
        assert is_true(draft.circuit, log), log.tolist()
    assert admitted > 20 and refusals > 500


def test_no_damaged_log_on_words_is_admitted_unless_it_is_true():
    outcomes = Counter(outcome for seed in range(40) for outcome in damaged_word_logs(seed, 25))
    assert outcomes.keys() == {(False, None), (True, True)} and min(outcomes.values()) > 50


def test_random_windows_are_admitted_exactly_when_true(either_engine):
    rng = random.Random(1)
    for _ in range(150):
        editor, forms, _ = start(5)
        scale = rng.choice([1, 1000, 2**40])
        for _ in range(4):
            terms = [form * rng.randint(-3, 3) for form in rng.sample(forms, 3)]
            forms.append(editor.relu(total(terms) + rng.randint(-2, 2)))
        form = total(form * rng.randint(-2, 2) * scale for form in forms)
        editor.define(form.within(form.low // 2, form.high // 2), [1, 2, 3, 4, 5])
        draft = editor.finish()
        if is_true(draft.circuit, draft.log):
            check(editor)
        else:
            refused(editor, "is false where")


def test_the_error_names_the_record_and_the_case(either_engine):
    editor, x, (gate,) = start(3, lambda builder, x: [builder.and_(*x)])
    editor.claim(gate, x[0] + x[1] - 1, rules.WINDOW, [1, 2, 3], relu=True)
    refused(editor, "record at 0 fails: .* v1 = 1, v2 = 1, v3 = 0; it says v4 = max")


def test_a_witness_discards_impossible_cases(either_engine):
    editor, x, _ = start(2)
    both, neither = gadgets.and_(editor, x), gadgets.and_(editor, [1 - bit for bit in x])
    either = editor.define((both + neither).within(0, 1), [1, 2])
    leaves = names([both, neither])
    (product,) = gadgets.and_(editor, [both, neither]).terms
    editor.claim(product, constant(0), rules.WINDOW, leaves, names([either]))
    check(editor)
    editor.claim(product, both - both + neither, rules.WINDOW, leaves)
    refused(editor, "is false where")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ([1, rules.WINDOW, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1], "has an input as its target"),
        ([9, rules.INTERVAL, 0, 0, 0, 0, 0, 0, 0], "unknown rule or variable"),
        ([4, rules.INTERVAL, 0, 0, 1, 0, 1, 0, 0, 4, 1], "unknown rule or variable"),
        ([4, rules.INTERVAL, 0, 0, 1, 0, 2**62, 0, 0], "cut short"),
        ([4, rules.WINDOW, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1], "range does not follow"),
        ([4, rules.INTERVAL, 0, -(2**63), 0, 0, 2, 0, 0, 1, 2**62, 2, 2**62], "overflow"),
        ([3, rules.INTERVAL, 0, 0, 0, 0, 0, 0, 0], "definitions only"),
        ([3, rules.RESTORE, 0, 0, 0, 0, 0, 0, 0], "no earlier record"),
        ([3, rules.NEXT_DIGIT, 0, 0, 0, 0, 0, 0, 0], "no DIGITS record"),
        ([3, rules.WINDOW, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1], "reaches the input v2"),
        ([3, rules.DIGITS, 0, 0, 3, 2, 1, 0, 0, 3, 1], "is no bit"),
        ([3, rules.LINEAR, 0, 0, 1, 0, 1, 0, 0, 3, 1, 3, rules.WINDOW, 0, 0, 0, 0, 0, 0, 0], "cycle through v3"),
    ],
)
def test_bad_records_are_refused_with_their_cause(record, cause):
    editor, _, _ = start(2, lambda builder, x: [builder.and_(*x)])
    with pytest.raises(CertificateError, match=cause):
        replay(editor.finish().circuit, np.array(record, np.int64))


@pytest.mark.parametrize(("kind", "width"), [("and_", 1000), ("xor", 150)])
def test_wide_gates(kind, width):
    editor, _, _ = start(width, lambda builder, x: [getattr(builder, kind)(*x)])
    draft = lower_gates(editor.finish(), Settings())
    replay(draft.circuit, draft.log)


def test_a_wide_comparator_and_its_one_wrong_case():
    def build(builder, x):
        less = 0
        for a, b in zip(x[-2::-2], x[::-2], strict=True):
            less = builder.mux(builder.xor(a, b), b, less)
        return [less]

    for slip in (0, 1):
        editor, x, (less,) = start(256, build)
        result = constant(slip)
        for limb in reversed(range(0, 256, 32)):
            gap = total((x[limb + 2 * i + 1] - x[limb + 2 * i]) * (1 << 15 - i) for i in range(16))
            result = gadgets.threshold(editor, gap + result, 1)
        editor.claim(less, result, rules.WINDOW, range(1, 257))
        refused(editor, "is false where") if slip else check(editor)


def test_one_integer_leaf_of_sixty_bits():
    for slip in (0, 1):
        editor, x, _ = start(60)
        word = editor.define(total(bit * (1 << place) for place, bit in enumerate(x)) - 12345)
        top = gadgets.threshold(editor, word, 2**59 + slip)
        rest = word - top * 2**59
        editor.define(Affine(rest.terms, 0, -12345, 2**59 - 1), names([word]))
        refused(editor, f"= {2**59}; it says") if slip else check(editor)


def test_parity_of_a_gate_by_digits():
    editor, x, (gate,) = start(2000, lambda builder, x: [builder.xor(*x)])
    count = editor.define(total(x))
    for level in reversed(range(11)):
        folded = (count - 2 * editor.relu(count - (1 << level))).within(0, 1 << level)
        count = editor.define(folded, names([count]))
    editor.claim(gate, count, rules.DIGITS)
    check(editor)
    editor.claim(gate, 1 - count, rules.DIGITS)
    refused(editor, "differ by")
