"""Each tests/cases/NAME.expected says what reading the other NAME.* files gives. To add a case, add the files.

Its first line is one of:
    # REFUSE: ...       the error must hold each "quoted" text, and cite each number after "line" or "lines"
    # a b(2) : y        the ports, with the widths of buses; rows of inputs : outputs follow
A bus is written with its highest bit first, and an output of - is a don't-care. Rows are clock steps from reset
where the first line says "clock step". A line "# read with --liberty FILE" or the like gives options.
A comment "the other N give 0" stands for the rows left out.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import all_vectors

from reluc.grammar.formats import read
from reluc.ir.cells import expand_cells
from reluc.ir.errors import RelucError
from reluc.ir.simulate import evaluate, pack, simulate, unpack

CASES = Path(__file__).parent / "cases"


def bits(words):
    return [bit for word in words.split() for bit in reversed(word)]


def ports(buses):
    return [name if len(positions) == 1 else f"{name}({len(positions)})" for name, positions in buses.items()]


@pytest.mark.parametrize("expected", sorted(CASES.glob("*.expected")), ids=lambda path: path.stem)
def test_case(expected):
    files = sorted(path for path in CASES.glob(f"{expected.stem}.*") if path.suffix not in (".expected", ".lib"))
    text = expected.read_text()
    heading, *lines = text.splitlines()
    options = options_in(text)
    if heading.startswith("# REFUSE"):
        check_refusal(files, options, heading)
        return
    circuit = expand_cells(read(*files, **options))
    rows = [line.split(":") for line in lines if line and not line.startswith("#")]
    vectors = np.array([bits(inputs) for inputs, _ in rows]).astype(np.uint8)
    wanted = np.array([bits(outputs) for _, outputs in rows])
    if "clock step" in heading:
        results = trace(circuit, vectors)
    else:
        results = evaluate(circuit, vectors)
        inputs, outputs = (side.split() for side in heading[1:].split(":"))
        assert ports(circuit.interface.input_ports) == inputs
        assert ports(circuit.interface.output_ports) == list(dict.fromkeys(outputs))
        free = np.zeros_like(circuit.outputs) if circuit.dont_cares is None else circuit.dont_cares
        assert (unpack(simulate(circuit, pack(vectors), free), len(vectors)) == (wanted == "-")).all()
    assert np.where(wanted == "-", "-", results.astype(str)).tolist() == wanted.tolist()
    if re.search(r"the other \d+ give 0", text):
        assert evaluate(circuit, all_vectors(circuit.input_count)).sum() == results.sum()


def options_in(text):
    given = re.findall(r"--([\w-]+) (\S+)", "".join(re.findall(r"# read with(.*)", text)))
    return {name.replace("-", "_"): CASES / value if name == "liberty" else value for name, value in given}


def check_refusal(files, options, heading):
    with pytest.raises(RelucError) as refusal:
        read(*files, **options)
    message = str(refusal.value)
    assert refusal.value.status == 2
    for quoted in re.findall(r'"([^"]+)"', heading):
        assert quoted in refusal.value.cause
    for numbers in re.findall(r"lines? (\d+(?: and \d+)*)", heading):
        assert set(numbers.split(" and ")) <= set(re.findall(r"\.\w+:(\d+)", message))


def trace(circuit, vectors):
    state, results = list(circuit.interface.resets), []
    for vector in vectors:
        [outputs] = evaluate(circuit, np.array([[*vector, *state]], np.uint8))
        results.append(outputs[: len(outputs) - len(state)])
        state = outputs[len(outputs) - len(state) :]
    return np.array(results)
