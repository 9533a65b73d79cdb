"""An argument of the wrong type gets a RelucError, from every public name."""

import dataclasses
import inspect
from annotationlib import Format
from functools import cache

import pytest
from helpers import EXAMPLES

import reluc
from reluc.grammar.options import ReadOptions

SOURCE = EXAMPLES / "full_adder.bench"
WRONG = [object(), 2j, [object()], {1: object()}]
# reluc makes these itself.
EXEMPT = {"CellKind", "Circuit", "Comparison", "Model", "RelucError"}


@cache
def network():
    return reluc.compile(SOURCE, 0)


@cache
def clocked():
    return reluc.compile(EXAMPLES / "counter.blif", 0)


@cache
def comparison():
    return reluc.compare(SOURCE, level=0, jobs=1)


def gates(method, arguments):
    builder = reluc.CircuitBuilder()
    return getattr(builder, method), *arguments(builder.register("q"))


def forms(method, arguments):
    builder = reluc.NetworkBuilder()
    return getattr(builder, method), *arguments(builder.input("x"))


def traced(helper, arguments):
    """Helpers are tried in a trace, since on plain numbers they are ordinary Python."""
    return lambda *given: reluc.trace(lambda x: helper(*(x if one is ... else one for one in given)), x=1), *arguments


# A right call of each name: the function, then its positional arguments.
CALLS = {
    "CircuitBuilder": lambda: (reluc.CircuitBuilder,),
    "NetworkBuilder": lambda: (reluc.NetworkBuilder,),
    "compare": lambda: (reluc.compare, SOURCE),
    "compile": lambda: (reluc.compile, SOURCE, 0),
    "draw": lambda: (reluc.draw, network(), "n.svg"),
    "family": lambda: (reluc.family, "parity", 3),
    "fit": lambda: (reluc.fit, [[0, 1], [1, 0]]),
    "load": lambda: (reluc.load, EXAMPLES.parent / "tests/released/clocked.json"),
    "lower_bound": lambda: (reluc.lower_bound, network()),
    "read": lambda: (reluc.read, SOURCE),
    "verify": lambda: (reluc.verify, SOURCE, network()),
    "vnncomp": lambda: (reluc.vnncomp, "set", 0, [SOURCE]),
    "to_networkx": lambda: (reluc.to_networkx, network()),
    "truth_table": lambda: (reluc.truth_table, [0, 1]),
    "trace": lambda: (reluc.trace, lambda: 1),
    "signed": lambda: (reluc.signed, 3),
    "where": lambda: traced(reluc.where, [..., 1, 2]),
    "minimum": lambda: traced(reluc.minimum, [..., 1]),
    "maximum": lambda: traced(reluc.maximum, [..., 1]),
    "lookup": lambda: traced(reluc.lookup, [[1, 2], ...]),
    "named": lambda: traced(reluc.named, ["net", ...]),
    "Model.__call__": lambda: (network(), [0, 0, 0]),
    "Model.activations": lambda: (network().activations, [0, 0, 0]),
    "Model.beside": lambda: (network().beside, network()),
    "Model.probe": lambda: (network().probe, network().interface.inputs[0]),
    "Model.save": lambda: (network().save, "n.onnx"),
    "Model.stepper": lambda: (clocked().stepper,),
    "Model.then": lambda: (network().then, network(), {}),
    "Model.to_torch": lambda: (network().to_torch,),
    "Probe": lambda: (network().probe(network().interface.inputs[0]), network().activations([0, 0, 0])),
    "Stepper": lambda: (clocked().stepper(), {"enable": 1}),
    "Comparison.save": lambda: (comparison().save, "c.csv"),
    **{
        f"CircuitBuilder.{method}": lambda method=method, arguments=arguments: gates(method, arguments)
        for method, arguments in {
            "input": lambda q: ["a"],
            "input_bus": lambda q: ["a", 2],
            "output": lambda q: ["y", q],
            "output_bus": lambda q: ["y", [q]],
            "register": lambda q: ["r"],
            "clock": lambda q: [q, q],
            "and_": lambda q: [q, q],
            "or_": lambda q: [q, q],
            "xor": lambda q: [q, q],
            "mux": lambda q: [q, q, q],
            "cell": lambda q: [reluc.CellKind.SUM, [[q]], 1],
            "table": lambda q: [[q], [[0, 1]]],
        }.items()
    },
    **{
        f"NetworkBuilder.{method}": lambda method=method, arguments=arguments: forms(method, arguments)
        for method, arguments in {
            "input": lambda x: ["a"],
            "input_bus": lambda x: ["a", 2],
            "relu": lambda x: [x],
            "threshold": lambda x: [x, 1],
            "equality": lambda x: [x, 1],
            "select": lambda x: [x, 1, 2],
            "output": lambda x: ["y", x],
            "output_bus": lambda x: ["y", [x]],
            "finish": lambda x: [],
        }.items()
    },
}


def test_every_public_name_has_a_call():
    assert set(reluc.__all__) - EXEMPT <= CALLS.keys()


def keywords(function, positional):
    parameters = list(inspect.signature(function, annotation_format=Format.STRING).parameters.values())
    names = [one.name for one in parameters[positional:] if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    if function in (reluc.read, reluc.compile, reluc.verify, reluc.compare):
        names += [field.name for field in dataclasses.fields(ReadOptions)]
    return [*names, "unknown"] if parameters and parameters[-1].kind is parameters[-1].VAR_KEYWORD else names


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_type_gets_a_reluc_error(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function, *right = CALLS[name]()
    missed = []
    for wrong in WRONG:
        tries = [(at, [*right[:at], wrong, *right[at + 1 :]], {}) for at in range(len(right))]
        tries += [(keyword, right, {keyword: wrong}) for keyword in keywords(function, len(right))]
        for place, arguments, options in tries:
            try:
                function(*arguments, **options)
                missed.append(f"{place}={wrong!r} is accepted")
            except reluc.RelucError:
                pass
            except Exception as error:
                missed.append(f"{place}={wrong!r}: {error!r}")
    assert not missed, "\n".join(missed)
