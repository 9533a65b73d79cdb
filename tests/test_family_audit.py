"""The audit must pass what is right, and catch each way of being wrong."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import all_vectors, reference_values

from reluc.ir.errors import RelucError, ViolationError
from reluc.ir.network_builder import NetworkBuilder
from reluc.tools.families.audit import audit_row, verdict
from reluc.tools.families.generator import generator_source
from reluc.tools.families.growth import fit
from reluc.tools.families.recipes import Request, family
from reluc.tools.families.trials import reference_outputs, trial_vectors
from reluc.tools.families.value_bounds import check_value_bounds, check_values


def tampered(name, n, old, new):
    program = generator_source(Request(name).recipe().family)
    assert program.count(old) == 1
    row = audit_row(Request(name), n, program.replace(old, new))
    assert verdict(Request(name).recipe().family, [row])[0] == (1 if row.get("wrong") else 2 * bool(row["violations"]))
    return " | ".join(row["violations"])


@pytest.mark.parametrize(
    ("wanted", "n", "checked", "bits"),
    [
        (Request("adder"), 4, "all 256 inputs", 2),
        (Request("equality"), 20, "256 sampled inputs", 1),
        (Request("tm-palindrome"), 0, "its one input", 1),
        (Request("tm-brackets", stacks=True), 4, "all 16 inputs", 15),
    ],
)
def test_true_generators_pass(wanted, n, checked, bits):
    row = audit_row(wanted, n)
    assert (row["violations"], row["checked"], row["value_bits"]) == ([], checked, bits)


def test_a_wrong_generator_fails():
    assert 'wrong on 6 of 16 inputs: "1100" gives "1"' in tampered("majority", 4, "n // 2 + 1", "n // 2")
    assert "3 inputs and 1 outputs, not 4" in tampered("parity", 4, "(sink), n)", "(sink), n - 1)")
    assert "no valid network" in tampered("parity", 4, "    stream.finish()", "")
    with pytest.raises(RelucError, match="ZeroDivisionError") as crash:
        tampered("parity", 4, "(sink), n)", "(sink), n // 0)")
    assert crash.value.status == 2


def test_a_right_generator_that_outgrows_its_bound_fails():
    padding = "(sink), n)\n    for _ in range(2**n):\n        sink.relu(variable(0))"
    assert tampered("parity", 2, "(sink), n)", padding.replace("2**n", "2**n // 4")) == ""
    assert "neurons is 68, over its bound 2n = 12" in tampered("parity", 6, "(sink), n)", padding)
    assert "was stopped" in tampered("parity", 60, "(sink), n)", padding)


def test_samples_reach_the_rare_answers():
    for name, n in [("equality", 40), ("tm-palindrome", 41), ("tm-brackets", 40), ("reachability", 12)]:
        wanted = Request(name).recipe().family
        assert 0.03 < reference_outputs(wanted, n, trial_vectors(sum(wanted.ports(n)[:-1]))).mean() < 0.97


def thirds():
    """Its last neuron's denominator, 15, needs wires on two different paths."""
    builder = NetworkBuilder()
    a, b = builder.input_bus("x", 2)
    builder.relu(7 * b)  # on no path to the last neuron
    builder.output("y", builder.relu(builder.relu(a * Fraction(2, 3)) + builder.relu(b * Fraction(4, 5))))
    return builder.finish()


def test_value_bounds_hold_and_give_the_longest_value():
    assert check_value_bounds(thirds(), all_vectors(2)) == (22).bit_length()
    assert check_value_bounds(family("tm-parity", 5, stacks=True), all_vectors(5)) == 15


@pytest.mark.parametrize(
    ("value", "cause"),
    [(Fraction(1, 9), "denominator does not divide"), (Fraction(181, 15), "value exceeds"), (12, None)],
)
def test_value_bounds_are_those_of_the_wires_behind_a_neuron(value, cause):
    network = thirds()  # the bound on the last value is 2 * 2 * 5/3 * 9/5 = 12
    values = np.array(reference_values(network, all_vectors(2)).T[2:-1])
    values[-1, 0] = value
    if cause is None:
        assert check_values(network, [values]) == 5
    else:
        with pytest.raises(ViolationError, match=f"neuron 3 .*{cause}"):
            check_values(network, [values])


def test_growth_is_fitted_to_the_larger_members():
    rows = [{"n": n, "neurons": 5 * n**3 + 40, "bytes": 3 * 2**n} for n in (0, 1, 2, 16, 32, 64, 128)]
    assert fit(rows) == {"exponents": {"neurons": 3}, "bases": {"bytes": 2}}
    assert fit(rows[:2]) == {"exponents": {}, "bases": {}}


@pytest.mark.parametrize("sizes", [range(1, 11), range(4, 13), range(8, 17), range(4, 17, 4), (2, 4, 8, 16)])
def test_exponential_growth_is_told_from_polynomial(sizes):
    def kind(formula):
        return "bases" if fit([{"n": n, "wires": formula(n)} for n in sizes])["bases"] else "exponents"

    assert kind(lambda n: round(3 * 2 ** (n / 2))) == kind(lambda n: 2 ** (n // 2) + 2 ** (n - n // 2)) == "bases"
    for formula in (lambda n: n + 20, lambda n: n**2 + 50, lambda n: n**4 - n + 1, lambda n: n * n.bit_length()):
        assert kind(formula) == "exponents"
