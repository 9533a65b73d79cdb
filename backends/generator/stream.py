"""Printing a network file while the network is being built. Generators carry this module."""

import gc
import json
import sys
from array import array
from collections.abc import Callable, Sequence
from typing import Protocol

from reluc.ir.affine import Affine, Number, variable

BATCH = 1 << 14  # neurons held back, so that those which do not read each other can share a layer


class NetworkSink(Protocol):
    """A sink with ports. All inputs come before the first neuron."""

    def input_bus(self, name: str, width: int) -> list[Affine]: ...
    def relu(self, form: Affine) -> Affine: ...
    def output(self, label: str, form: Affine) -> None: ...


class NetworkStream:
    """Writes neurons out a batch at a time, and then keeps only where each one went."""

    def __init__(self, name: str, write: Callable[[str], object]) -> None:
        self.write = write
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.readouts: list[Affine] = []
        self.widths = array("q", [0])  # of each tensor: the inputs, then one for each layer
        self.tensor = array("q")  # of each value
        self.position = array("q")  # of each value in its tensor
        self.layers: list[list[Affine]] = []  # the last tensors, which are not printed yet
        self.waiting = 0
        write(f'{{"format":"reluc-network","version":1,"graph":{{"name":{json.dumps(name)},"node":[\n')

    def input_bus(self, name: str, width: int) -> list[Affine]:
        self.inputs += [f"{name}[{index}]" for index in range(width)]
        return [variable(self.place(0)) for _ in range(width)]

    def relu(self, form: Affine) -> Affine:
        if self.waiting == BATCH:
            self.flush()
        printed = len(self.widths) - len(self.layers)
        tensor = printed
        for source in form.terms:
            if self.tensor[source] >= tensor:
                tensor = self.tensor[source] + 1
        if tensor == len(self.widths):
            self.widths.append(0)
            self.layers.append([])
        self.layers[tensor - printed].append(form)
        self.waiting += 1
        return variable(self.place(tensor), max(form.high, 0))

    def output(self, label: str, form: Affine) -> None:
        self.outputs.append(label)
        self.readouts.append(form)

    def finish(self) -> None:
        self.flush()
        self.write(self.gemm(self.readouts, "y"))
        for key, name, labels in (("input", "x", self.inputs), ("output", "y", self.outputs)):
            self.write(f'],\n"{key}":[{json.dumps({"name": name, "labels": labels})}')
        self.write("]}}\n")

    def place(self, tensor: int) -> int:
        """Give the next value the next position in a tensor, and return the value's number."""
        self.tensor.append(tensor)
        self.position.append(self.widths[tensor])
        self.widths[tensor] += 1
        return len(self.tensor) - 1

    def flush(self) -> None:
        for tensor, rows in enumerate(self.layers, len(self.widths) - len(self.layers)):
            relu = f'{{"op_type":"Relu","input":["z{tensor}"],"output":["h{tensor}"]}}'
            self.write(f"{self.gemm(rows, f'z{tensor}')},\n{relu},\n")
        self.layers, self.waiting = [], 0

    def gemm(self, rows: Sequence[Affine], result: str) -> str:
        """The node for these rows. It lists only the tensors that they read, which keeps the file linear."""
        tensor, position = self.tensor, self.position
        sources: list[int] = []
        weights: list[Number] = []
        indptr = [0]
        for row in rows:
            sources += row.terms
            weights += row.terms.values()
            indptr.append(len(sources))
        offsets = dict.fromkeys([tensor[source] for source in sources] or [0], 0)
        columns = 0
        for read in offsets:
            offsets[read] = columns
            columns += self.widths[read]
        names = ",".join([f'"h{read}"' if read else '"x"' for read in offsets])
        indices = [offsets[tensor[source]] + position[source] for source in sources]
        return (
            f'{{"op_type":"Gemm","input":[{names}],"output":["{result}"],'
            f'"bias":[{spelt([row.bias for row in rows])}],'
            f'"weight":{{"dims":[{len(rows)},{columns}],"indptr":[{spelt(indptr)}],'
            f'"indices":[{spelt(indices)}],"values":[{spelt(weights)}]}}}}'
        )


def spelt(numbers: Sequence[Number]) -> str:
    """Exact numbers in full: JSON integers, or strings "p/q". Those of a family are all far below 2^53."""
    return ",".join([str(number) if number.denominator == 1 else f'"{number}"' for number in numbers])


def print_member(name: str, least: int, build: Callable[[NetworkSink, int], None]) -> None:
    """Read 1^n from standard input, and print C_n."""
    unary = sys.stdin.buffer.read().strip()
    n = len(unary)
    if unary.count(b"1") != n or n < least:
        print(f"expected n >= {least} in unary on standard input, such as 1111 for n = 4", file=sys.stderr)
        sys.exit(2)
    gc.disable()  # nothing here makes a cycle
    stream = NetworkStream(f"{name}_{n}", sys.stdout.write)
    build(stream, n)
    stream.finish()
