import hashlib
import itertools
import operator
import random
import re
import runpy
from collections import namedtuple

import numpy as np
import pytest
from helpers import EXAMPLES
from hypothesis import given, settings, strategies

import reluc
from reluc.api.reading import read
from reluc.api.tracing import lookup, maximum, minimum, named, signed, trace, where
from reluc.grammar.formats import as_circuit
from reluc.ir.cells import expand_cells
from reluc.ir.circuit import CellKind
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.simulate import pack, simulate, unpack


def outputs(circuit, rows):
    """For each row of numbers in port order, the outputs by port; None for a don't-care."""
    circuit = expand_cells(circuit)
    interface = circuit.interface
    buses = interface.input_ports.values()
    vectors = [
        [value >> bit & 1 for value, bus in zip(row, buses, strict=True) for bit in range(len(bus))] for row in rows
    ]
    free = np.zeros_like(circuit.outputs) if circuit.dont_cares is None else circuit.dont_cares
    values, undefined = (
        unpack(simulate(circuit, pack(np.array(vectors, np.uint8)), literals), len(rows)).tolist()
        for literals in (circuit.outputs, free)
    )

    def number(name, bits):
        negative = bits[-1] and interface.is_signed(name, "output")
        return sum(bit << place for place, bit in enumerate(bits)) - (negative << len(bits))

    return [
        {
            name: None if frees[bus[0]] else number(name, [row[at] for at in bus])
            for name, bus in interface.output_ports.items()
        }
        for row, frees in zip(values, undefined, strict=True)
    ]


def kinds(circuit):
    return [(cell.kind, len(cell.word_widths), cell.width) for cell in circuit.cells.values()]


TABLE = [5, -3, 0, 200, 7, 7, -128, 1, 64, 2, 11]
STEPS = [
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, lambda a, b: sum(divmod(a, b))),
    *(operator.and_, operator.or_, operator.xor, operator.rshift, minimum, maximum),
    *(operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne),
    lambda a, b: a << (b & 7),
    lambda a, b: a << (b % 7 - 2),
    lambda a, b: (a + b) & 15,
    lambda a, b: -a,
    lambda a, b: ~(a + 0),
    lambda a, b: abs(a),
    lambda a, b: a**2,
    lambda a, b: a**3,
    lambda a, b: pow(a, 5, 13),
    lambda a, b: 4 ** (a & 3),
    lambda a, b: a.bit_count(),
    lambda a, b: a.bit_length(),
    lambda a, b: a * 23 - b * 6 + 5,
    lambda a, b: where(a, b, a - 3),
    lambda a, b: where(a > b, a, 9),
    lambda a, b: lookup(TABLE, a),
    lambda a, b: lookup(TABLE, a % 7 + 3),
    lambda a, b: lookup([a, b, -6], b % 5 - 2),
]
CONSTANTS = [0, 1, -1, 2, 3, -4, 5, 7, 8, 10, -13, 15, 16, 255, -256, 1000, 2**33 - 1, -(2**64)]


@settings(max_examples=300, deadline=None)
@given(strategies.integers(0, 2**32))
def test_random_programs_agree_with_python(seed):
    rng = random.Random(seed)
    sizes = [(rng.choice([1, 2, 3, 4, 4, 9, 20]), rng.getrandbits(1)) for _ in "abc"]
    program = [
        (rng.choice(STEPS), rng.randrange(count), rng.randrange(count), rng.randrange(4), rng.choice(CONSTANTS))
        for count in range(3, rng.randint(4, 11))
    ]
    shown = [-1, rng.randrange(3 + len(program))]

    def function(a, b, c):
        values = [a, b, c]
        for step, first, second, form, constant in program:
            x, y = constant if form == 0 else values[first], constant if form == 1 else values[second]
            values.append(step(x, y))
            values[-1] = values[-1] if step not in STEPS[24:26] else values[-1] % 4096 - 77
        return [values[at] for at in shown]

    ranges = [range(-sign << bits - 1, (-sign << bits - 1) + (1 << bits)) for bits, sign in sizes]
    rows = [
        [rng.choice([span[0], span[-1], 0, rng.choice(span), rng.choice(span)]) for span in ranges] for _ in range(64)
    ]
    try:
        circuit = trace(
            function, **{name: signed(bits) if sign else bits for name, (bits, sign) in zip("abc", sizes, strict=True)}
        )
    except (ZeroDivisionError, ValueError, IndexError, RelucError) as error:
        assert not isinstance(error, RelucError) or "never among" in error.cause
        circuit = None
    for row, found in zip(rows, outputs(circuit, rows) if circuit else [None] * len(rows), strict=True):
        try:
            wanted = function(*row)
        except ZeroDivisionError, ValueError, IndexError:
            continue
        assert found == {"y[0]": wanted[0], "y[1]": wanted[1]}, row


def test_a_zero_divisor_frees_only_what_depends_on_it():
    circuit = trace(lambda a, b: {"q": a // b, "s": a + b, "safe": where(b != 0, a % b, -1)}, a=4, b=signed(3))
    assert outputs(circuit, [(7, 0), (7, -2)]) == [{"q": None, "s": 7, "safe": -1}, {"q": -4, "s": 5, "safe": -1}]


def test_an_index_past_the_table_is_reported(capsys):
    circuit = trace(lambda a: lookup({0: 4, 1: 9, 2: 1}, a), a=2)
    assert [row["y"] for row in outputs(circuit, [[0], [1], [2], [3]])] == [4, 9, 1, None]
    assert "can miss the table's 3 entries" in capsys.readouterr().err


def test_a_linear_combination_is_one_cell_no_wider_than_its_mask():
    assert kinds(trace(lambda a, b, c: (a + 2 * b - (c << 2) + 5) & 0xFFFF, a=16, b=16, c=16)) == [
        (CellKind.SUM, 4, 16)
    ]
    assert [kind for kind, *_ in kinds(trace(lambda a: (a // 10, a % 10), a=signed(8)))].count(CellKind.DIVIDE) == 1
    assert trace(lambda a: ~((a << 3 | a >> 5) & 255) // 4 % 16, a=8).gates == 0


def test_long_chains_need_no_recursion():
    def chain(a, b):
        for step in range(5000):
            a = a + b * step
        return a

    assert outputs(trace(chain, a=4, b=4), [(3, 2)]) == [{"y": 3 + 5000 * 4999}]


def test_containers_as_arguments_and_results():
    Pair = namedtuple("Pair", "low high")

    def function(x, point, /, flag, scale=3):
        swapped = where(flag, Pair(x[0], x[1]), Pair(x[1], x[0]))
        return {"pair": swapped, "rest": [point["u"] * scale, (point["v"][0] < 0, 7)]}

    circuit = trace(function, x=[4, 4], point={"u": 2, "v": (signed(3),)}, flag=1)
    assert list(circuit.interface.input_ports) == ["x[0]", "x[1]", "point.u", "point.v[0]", "flag"]
    assert outputs(circuit, [(5, 9, 3, -4, 0)]) == [
        {"pair.low": 9, "pair.high": 5, "rest[0]": 9, "rest[1][0]": 1, "rest[1][1]": 7}
    ]


W = np.array([[3, -2, 7], [-1, 0, 4], [2, 2, -5]], np.int8)


def in_place(x):
    total = np.zeros_like(x)
    total[1:] += x[:-1]
    total[0] = x[2]
    total *= 3
    return total


def stores_truths(x):
    counts, mask = x.copy(), x > 0
    counts[:] = x == 1
    counts[2] = x[0] == 2
    mask[1] = x[2]
    return [counts + (x == 1), mask * 3]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: maximum(W @ x + np.int64(3), 0) >> 1,
        lambda x: np.maximum(x @ W, 0).sum() + np.dot(W[0], x) + W[1, 2].astype(int) * x[0],
        lambda x: np.where(x > 0, x, -2 * x) + np.clip(x, -1, 2) + x.clip(0, 1),
        lambda x: [np.argmax(W @ x), x.argmin(), x.max(), np.min(x), maximum(x), np.count_nonzero(x)],
        lambda x: [~(x > 0), (x > 0) + (x < -2), (x > 0).sum(), sum(x > 0), (x > 0).astype(int) - 1, (x > 0) * x],
        lambda x: [(x > 0).any(), np.all(x), np.sign(x), np.abs(x), np.logical_and(x, x > -2)],
        lambda x: [np.concatenate([np.roll(x, 1), x[::-1]]) ^ 5, np.cumsum(x), np.outer(x, W[0]).max(axis=0)],
        lambda x: [lookup(np.arange(8) ** 2, x + 4), lookup(W, x[0] % 3) * x, lookup(x, x[1] % 3), divmod(x, 3)],
        lambda x: [~np.where(x > 0, x > 2, x < -2), np.maximum(x > 2, x < -3) + (x == 3), ~(x > 2).max()],
        lambda x: [np.select([x > 2, x < 0], [x, -x], 7), ~x.astype(bool), sum(one > 0 for one in x)],
        lambda x: [1 * (x[0] > 0) + (x[1] < 0), ((x[0] > 0) | (x[1] == 2)) * 5, (x > 0) + (x[0] < 0)],
        lambda x: [np.hstack([x == 1, x])[:3] + (x == 1), ~np.stack([x > 0, np.roll(x > 1, 1)])],
        in_place,
        stores_truths,
    ],
)
def test_numpy_arrays_agree_with_numpy(function):
    def flat(value):
        return (
            [n for item in value for n in flat(item)] if isinstance(value, list | tuple | np.ndarray) else [int(value)]
        )

    rows = list(itertools.product(range(-4, 4), repeat=3))[::3]
    found = outputs(trace(function, x=np.full(3, signed(3))), rows)
    assert [list(row.values()) for row in found] == [flat(function(np.array(row))) for row in rows]


def swallows(a):
    try:
        return 1 if a else 2
    except Exception:
        return 3


def catches(a):
    try:
        return [9 // (a - 77) for _ in "."]
    except ZeroDivisionError:
        return [0]


def fills(a):
    array = np.zeros(2, int)
    array[0] = a
    return array


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda a: 1 if a > 3 else 0, "reluc.where"),
        (lambda a: a > 1 and a < 5, "& or |"),
        (lambda a: max(a, 3), "reluc.maximum"),
        (lambda a: a in (1, 2), "reluc.where"),
        (lambda a: TABLE[a], "reluc.lookup"),
        (lambda a: W[a], "reluc.lookup"),
        (lambda a: {1: 2}.get(a, 0), "reluc.lookup"),
        (lambda a: W[np.array([a])], "reluc.lookup"),
        (lambda a: a.to_bytes(2), "cannot be traced"),
        (lambda a: int(a > 3), "leave out int"),
        (lambda a: a / 2, "use //"),
        (lambda a: a * 0.5, "whole numbers"),
        (lambda a: len(f"{a}"), "no digits"),
        (lambda a: 3**a, "exponent must be a constant"),
        (lambda a: a**1000, "limit is 4,096"),
        (lambda a: 1 << (a << 40), "limit is 4,096"),
        (lambda a: [named("t", a), named("t", a)], "already taken"),
        (lambda a: a if type(a) is int else a + 1, "on plain numbers"),
        (lambda a: np.uint8(200) + a, "narrow NumPy type"),
        (lambda a: (np.abs(a) == 7) + (a * W[0, 2] == 49), "+ is OR"),
        (lambda a: (a * W[0, 2] == 49) + (a < 999), "+ is OR"),
        (lambda a: where(a == 7, ~(np.abs(a) > 3), 0), "~ is NOT"),
        (lambda a: None, "of type NoneType"),
        (swallows, "reluc.where"),
        (catches, "`except`"),
        (fills, "dtype=object"),
    ],
)
def test_what_cannot_be_followed_is_refused_at_the_users_line(function, advice):
    with pytest.raises(RelucError, match=re.escape(advice)) as refusal:
        trace(function, a=8)
    assert refusal.value.file == __file__
    assert 0 <= refusal.value.line - function.__code__.co_firstlineno <= 2
    assert isinstance(refusal.value, LimitError) == ("limit" in advice)


def test_a_value_cannot_leave_its_trace():
    kept = []
    trace(lambda a: kept.append(a) or a, a=4)
    for function in (lambda b: b + kept[0], lambda b: kept[0]):
        with pytest.raises(RelucError, match="another call"):
            trace(function, b=4)


@pytest.mark.parametrize(
    ("widths", "cause"),
    [
        ({}, "needs a width"),
        ({"value": 0}, "number of bits"),
        ({"valeu": 8}, 'mean "value"'),
        ({"value": 5000}, "wider"),
    ],
)
def test_bad_widths_are_refused(widths, cause):
    with pytest.raises(RelucError, match=cause):
        trace(lambda value: value, **widths)


def test_annotations_give_widths_and_names_give_nets():
    size = 3

    def function(a: size, b: signed(size + 1), y: [2] * count, count=2):  # noqa: F821
        assert isinstance(a, int) and 0 <= a < 8
        print(f"{a:x}", b)
        return named("total", a + b) * sum(y) & 3

    network = reluc.compile(trace(function), 1, keep=["total"])
    assert [len(bus) for bus in network.interface.input_ports.values()] == [3, 4, 2, 2]
    assert {f"total[{bit}]" for bit in range(5)} <= set(network.net_names)


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_the_ciphers_give_their_published_vectors():
    speck = read(EXAMPLES / "speck.py", set={"key": "0x1918111009080100"})
    assert outputs(speck, [[0x6574694C]]) == [{"cipher": 0xA86842F2}]
    block, key = 0x00112233445566778899AABBCCDDEEFF, 0x000102030405060708090A0B0C0D0E0F
    assert outputs(read(EXAMPLES / "aes.py"), [(block, key)]) == [{"cipher": 0x69C4E0D86A7B0430D8CDB78070B4C55A}]


def test_the_hashes_agree_with_hashlib():
    message = random.Random(0).randbytes(31)
    padded = int.from_bytes((message + b"\x80").ljust(63, b"\0") + bytes([8 * len(message)]))
    [found] = outputs(read(EXAMPLES / "sha256.py"), [(padded, example("sha256")["START"])])
    assert found["digest"].to_bytes(32) == hashlib.sha256(message).digest()
    padded = int.from_bytes((message + b"\x06").ljust(135, b"\0") + b"\x80", "little")
    [found] = outputs(read(EXAMPLES / "keccak.py", parameters={"n": 64}), [[padded]])
    assert found["y"].to_bytes(200, "little")[:32] == hashlib.sha3_256(message).digest()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("speck", {}), ("classifier", {}), ("aes", {"rounds": 1}), ("sha256", {"rounds": 2}), ("keccak", {"n": 1})],
)
def test_the_examples_are_proved(name, parameters):
    network = reluc.compile(read(EXAMPLES / f"{name}.py", parameters=parameters), 1, prove=True)
    assert network.notes["check"].startswith("proved")


def test_the_classifier_agrees_with_its_function():
    patches = np.random.default_rng(0).integers(0, 16, (200, 9))
    classify = example("classifier")["classify"]
    assert outputs(read(EXAMPLES / "classifier.py"), patches.tolist()) == list(map(classify, patches))


def test_a_list_fixes_the_ports_of_a_list():
    circuit = trace(lambda x, key: x + 10 * key[0] + key[1], x=2, key=[4, signed(4)])
    for key in ([3, -2], "3,-2"):
        assert outputs(as_circuit(circuit, set={"key": key}), [[1]]) == [{"y": 29}]


def test_a_file_gives_its_function_and_parameters_give_widths_or_values(tmp_path):
    path = tmp_path / "f.py"
    path.write_text("def add(a, b, shift=0):\n    return a + b << shift\n\ndef bad(a):\n    return abs(a) or 1\n")
    circuit = read(f"{path}:add", parameters={"a": "n", "b": "signed(n + 1)", "n": "3", "shift": "2"})
    assert outputs(circuit, [(7, -8)]) == [{"y": -4}] and circuit.input_count == 7
    for source, parameters, cause in [
        (path, {}, "name the function.*add, bad"),
        (f"{path}:addd", {}, 'did you mean "add"'),
        (f"{path}:add", {"a": 3}, '"b" needs a width'),
        (f"{path}:add", {"a": 3, "b": "wide"}, 'width of "b"'),
        (f"{path}:add", {"a": 3, "b": 3, "shift": "x"}, r"f\.py:2: TypeError"),
        (f"{path}:bad", {"a": 3}, r"f\.py:5: `if`"),
    ]:
        with pytest.raises(RelucError, match=cause):
            read(source, parameters=parameters)


def test_a_function_with_a_size_is_a_family(tmp_path):
    (tmp_path / "f.py").write_text("def total(x: '[2] * count', count):\n    return sum(x)\n")
    assert reluc.family(tmp_path / "f.py", 5).input_count == 10
    assert reluc.family(EXAMPLES / "keccak.py", 2, rounds=1).input_count == 50
