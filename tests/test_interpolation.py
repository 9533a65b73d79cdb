import json
import random
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import EXAMPLES, all_vectors, circuits, reference_outputs, reference_values
from hypothesis import given, strategies

import reluc
from reluc.cli import cli
from reluc.constructions.capacity import capacity, expressive_bounds, p_size_bound, second_width
from reluc.constructions.interpolation import interpolate, projection
from reluc.constructions.reference import construction_sizes, root_two_table
from reluc.grammar.points import read_points
from reluc.ir.errors import LimitError, RelucError
from reluc.ir.settings import Settings
from reluc.ir.simulate import evaluate
from reluc.passes.interpolate import Interpolate

STYLES = ["small", "paper", "rounded"]


def run(*arguments):
    return CliRunner().invoke(cli, [str(argument) for argument in arguments])


def random_data(seed, points, inputs, outputs):
    rng = random.Random(seed)
    places = set()
    while len(places) < points:
        places.add(tuple(Fraction(rng.randint(-30, 30), rng.randint(1, 7)) for _ in range(inputs)))
    return sorted(places), [[Fraction(rng.randint(-99, 99), rng.randint(1, 9)) for _ in range(outputs)] for _ in places]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("inputs", range(11))
def test_truth_tables_on_every_vector(inputs, outputs):
    table = root_two_table(inputs, outputs).T
    network = reluc.Model.of(Interpolate().run(reluc.truth_table(table), Settings()))
    assert (network(all_vectors(inputs)) == table).all()
    assert network.stats.layered and len(network.layers) == 3
    assert network.neurons <= 2 * (outputs << inputs) ** 0.5 + 2


@given(circuits(max_inputs=5), strategies.sampled_from(STYLES))
def test_random_circuits_and_their_bounds(circuit, style):
    network = Interpolate(style).run(circuit, Settings())
    vectors = all_vectors(circuit.input_count)
    values = reference_values(network, vectors)[:, circuit.input_count :]
    assert (values[:, network.neurons :] == evaluate(circuit, vectors)).all()
    assert (values[:, : network.neurons] <= network.upper).all()


def test_the_fan_in_is_kept_or_the_least_is_named():
    circuit = reluc.truth_table(root_two_table(8, 4).T)
    assert reluc.compile(circuit, passes="interpolate", max_fan_in=16).stats.fan_in == 16
    with pytest.raises(LimitError, match="need a fan-in of 16"):
        reluc.compile(circuit, passes="interpolate", max_fan_in=15)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("widths", [(5,), (1, 1), (1, 4), (4, 1), (2, 2), (3, 4), (4, 7), (5, 8)])
@pytest.mark.parametrize("outputs", [1, 2, 3])
def test_random_rationals_at_exactly_the_capacity(style, widths, outputs):
    points = capacity(widths, outputs)
    x, y = random_data(points, points + 1, 2, outputs)
    for count in (points, max(1, points - 2)):
        network = reluc.fit(x[:count], y[:count], widths=widths, style=style)
        assert reference_outputs(network, np.array(x[:count], object)).tolist() == y[:count]
        assert np.diff(network.layers).tolist() == list(widths) and network.is_layered
    with pytest.raises(LimitError, match=f"capacity of {points} points"):
        reluc.fit(x, y, widths=widths)


@pytest.mark.parametrize(
    ("side", "sizes"),
    [
        (2, [(4, 28), (9, 54), (7, 45)]),
        (4, [(13, 145), (50, 597), (28, 325)]),
        (8, [(27, 1126), (318, 12347), (69, 2966)]),
        (16, [(35, 5893), (1753, 251255), (136, 21774)]),
        (32, [(44, 31157), (9104, 4929420), (288, 175199)]),
    ],
)
def test_lengths_of_the_weights(side, sizes):
    targets = root_two_table(2 * side.bit_length() - 2).tolist()
    for style, expected in zip(STYLES, sizes, strict=True):
        fitted = interpolate(range(side * side), targets, (side, side), style)
        numbers = [*fitted.knots, *fitted.offsets]
        for unit in fitted.units:
            numbers += [*unit.weights.values(), unit.bias, *unit.into.values()]
        bits = [n.numerator.bit_length() + n.denominator.bit_length() for n in numbers if n]
        assert (max(bits), sum(bits)) == expected


def test_the_default_widths_are_the_fewest_neurons():
    for outputs in (1, 2, 5):
        for points in (1, 2, 3, 7, 30):
            x, y = random_data(0, points, 1, outputs)
            shapes = [(a,) for a in range(1, 40)] + [(a, b) for a in range(1, 40) for b in range(1, 40)]
            assert reluc.fit(x, y).neurons == min(sum(s) for s in shapes if capacity(s, outputs) >= points)
            assert capacity((3, second_width(3, points, outputs)), outputs) >= points


def test_a_truth_table_projects_to_its_index():
    assert projection(all_vectors(4)[:, ::-1].tolist()) == ([8, 4, 2, 1], list(range(16)))


def test_floats_are_taken_exactly_and_repeats_are_merged():
    x = np.random.default_rng(0).normal(size=(20, 3))
    y = np.sin(x.sum(axis=1))
    network = reluc.fit(np.vstack([x, x[:2]]), np.append(y, y[:2]))
    assert network(x)[:, 0].tolist() == list(map(Fraction, y)) and network.notes["points"] == 20
    assert 0 < network.notes["float64_error"] < network.notes["float32_error"]
    with pytest.raises(RelucError, match="rows 0 and 2 have equal inputs"):
        reluc.fit([[1, 5], [2, 6], [1, 7]])
    with pytest.raises(RelucError, match="row 1 holds nan"):
        reluc.fit([1, 2], [0, float("nan")])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.1,-2\n1234.5,3e-2\n",
        "a,b\n(m),(kg)\n0.1,-2\n1234.5,0.030\n",
        "\ufeffReport of 2024;\r\n;\r\na;b\r\n0,1;-2\r\n;\r\n1.234,5;0,03\r\n",
        'sep=,\n"a","b",\n".1","−2",\n\n"1,234.50","3/100",\n',
        "# a comment\n\ta\tb\n\t0,1\t-2\n\t1 234,5\t+0,03\n",
    ],
)
def test_spreadsheet_dialects(tmp_path, text):
    (tmp_path / "data.csv").write_bytes(text.encode())
    points = read_points(tmp_path / "data.csv")
    assert points.labels == ["a", "b"]
    assert points.rows == [[Fraction(1, 10), -2], [Fraction(2469, 2), Fraction(3, 100)]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of two or more numbers"),
        ("a,b\n1,2\n3,x\n", 'data.csv:3: "x" is not a number'),
        ("a,b\n1,x\n3,4\n", 'data.csv:2: "x" is not a number'),
        ("a,b\nNA,NA\n3,4\n", 'data.csv:2: "NA" is not a number'),
        ("a,b,c\n1,,2\n3,4,5\n", "data.csv:2: column 2 is empty"),
        ("a,b\n1,\n3,4\n", "data.csv:2: column 2 is empty"),
        ("1,2\n3,4,5\n", "data.csv:2: this row has 3 cells"),
        ("a;b\n1,234;5\n", "--decimal point or --decimal comma"),
        ("a;b\n1,5;2.5\n", "not a number with a decimal comma"),
        ("a,b\n1,2\n\n1.0,3\n", "lines 2 and 4 have equal inputs and different targets"),
    ],
)
def test_bad_data(tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    result = run("fit", tmp_path / "data.csv", "-o", tmp_path / "out.json")
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "out.json").exists()


def test_the_fit_command(tmp_path):
    data = EXAMPLES / "measurements.csv"
    report = json.loads(run("fit", data, "-o", tmp_path / "fit.json", "--json").stdout)
    assert report["neurons"] == 6 and report["exact_in"] == []
    assert reluc.load(tmp_path / "fit.json")([60, Fraction("3.1")]).tolist() == [Fraction("-0.05")]
    refused = run("fit", data, "-o", tmp_path / "fit.onnx")
    assert refused.exit_code == 2 and "--inexact" in refused.stderr


def test_an_inexact_export_has_the_reported_error(tmp_path):
    import onnxruntime

    data = EXAMPLES / "measurements.csv"
    result = run("fit", data, "-o", tmp_path / "fit.onnx", "--inexact", "--dtype", "float32", "--json")
    table = np.loadtxt(data, delimiter=",", skiprows=1)
    (found,) = onnxruntime.InferenceSession(tmp_path / "fit.onnx").run(None, {"x": table[:, :2].astype(np.float32)})
    assert 0.1 < np.abs(found - table[:, 2:]).max() / json.loads(result.stdout)["float32_error"] < 10


def test_bounds_of_a_shape_and_its_zigzag(tmp_path):
    report = json.loads(run("bounds", "--shape", "2,3,5,2", "--zigzag", tmp_path / "zigzag.csv", "--json").stdout)
    assert (report["lower"], report["upper"], report["published_upper"]) == (7, 25, 28)
    assert read_points(tmp_path / "zigzag.csv").rows == [[k, 0, k % 2, 0] for k in range(26)]
    assert expressive_bounds([7], 3) == (8, 9)
    assert expressive_bounds([6, 6, 2], 2)[0] == 18 and expressive_bounds([6, 6, 1], 2)[0] == 2
    assert run("bounds", "--shape", "2,3").exit_code == run("bounds").exit_code == 2


def test_bounds_for_a_number_of_inputs():
    assert [p_size_bound(inputs) for inputs in (8, 12, 16, 20)] == [47, 546, 7281, 95325]
    assert all(p_size_bound(inputs) >= 2 ** (inputs - 1) // inputs for inputs in range(2, 65))
    assert [row.neurons for row in construction_sizes(20)][:2] == [39954, 2107]
    result = run("bounds", "--inputs", 8)
    assert "above 47" in result.stdout and "1,303" in result.stdout


def test_gadgets_by_hand():
    builder = reluc.NetworkBuilder()
    bits = builder.input_bus("x", 4)
    count = sum(bits[:3])
    builder.output("most", builder.threshold(count, 2))
    builder.output("one", builder.equality(count * Fraction(1, 4), Fraction(1, 4), gap=Fraction(1, 4)))
    builder.output("chosen", builder.select(bits[3], 100 * count, -7))
    network = builder.finish()
    expected = [[sum(v[:3]) >= 2, sum(v[:3]) == 1, 100 * sum(v[:3]) if v[3] else -7] for v in all_vectors(4).tolist()]
    assert network(all_vectors(4)).tolist() == expected and network.neurons == 6
