"""AIGER, in its ASCII and binary forms."""

from dataclasses import replace

import numpy as np

from reluc.backends.circuits.shared import Names
from reluc.ir.aig import is_aig, strash
from reluc.ir.arrays import Array
from reluc.ir.circuit import Circuit


def ascii_aiger(circuit: Circuit) -> bytes:
    ands, outputs = _and_graph(circuit)
    lines = [_header("aag", circuit, ands), *(str(2 * node) for node in range(1, circuit.input_count + 1))]
    lines += map(str, outputs)
    lines += ("{} {} {}".format(*literals) for literals in ands.tolist())
    return "\n".join([*lines, _symbols(circuit)]).encode()


def binary_aiger(circuit: Circuit) -> bytes:
    """A gate is two differences of literals, each in bytes of 7 bits with the lowest first."""
    ands, outputs = _and_graph(circuit)
    rests = -np.diff(ands).reshape(-1, 1) >> np.arange(0, 35, 7)
    written = (rests > 0) | (np.arange(rests.shape[1]) == 0)
    gates = (rests & 0x7F | (rests > 0x7F) << 7)[written].astype(np.uint8).tobytes()
    head = "\n".join([_header("aig", circuit, ands), *map(str, outputs), ""])
    return head.encode() + gates + _symbols(circuit).encode()


def _header(magic: str, circuit: Circuit, ands: Array) -> str:
    return f"{magic} {circuit.input_count + len(ands)} {circuit.input_count} 0 {len(circuit.outputs)} {len(ands)}"


def _symbols(circuit: Circuit) -> str:
    names = Names(circuit)
    lines = [f"i{position} {name}" for position, name in enumerate(names.inputs)]
    lines += (f"o{position} {name}" for position, name in enumerate(names.outputs))
    return "\n".join([*lines, "c", names.circuit, ""])


def _and_graph(circuit: Circuit) -> tuple[Array, list[int]]:
    """A row for each AND, of its literal and then its operands, larger first; and the literals of the outputs."""
    if not is_aig(circuit):
        circuit = strash(replace(circuit, dont_cares=None))
    operands = np.sort(circuit.operands.reshape(-1, 2))[:, ::-1]
    return np.column_stack([2 * np.arange(1 + circuit.input_count, circuit.nodes), operands]), circuit.outputs.tolist()
