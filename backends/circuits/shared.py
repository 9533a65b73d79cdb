"""What the circuit writers have in common: safe names, and a walk over the gates that matter."""

import re
from collections.abc import Callable, Iterator

from reluc.ir.circuit import INPUT, Circuit


class Names:
    """Gives each port a name of its own that no reader can take for syntax. Safe names stay as they are."""

    _UNSAFE = re.compile(r"[^A-Za-z0-9_.\[\]]")

    def __init__(self, circuit: Circuit, reserved: str | None = None) -> None:
        """Names that match the pattern `reserved` get an underscore in front."""
        interface = circuit.interface
        self._wanted = {*interface.inputs, *interface.outputs}
        self._reserved = reserved
        self._given: set[str] = set()
        self._copies: dict[str, int] = {}
        self.circuit = re.sub(r"\W", "_", interface.name, flags=re.ASCII) or "circuit"
        self.inputs = [self._claim(label) for label in interface.inputs]
        self.outputs = [self._claim(label) for label in interface.outputs]
        # Inner nets are this prefix and a number.
        taken = {match[1] for name in self._given if (match := re.match(r"(n_*)\d", name))}
        self.prefix = "n"
        while self.prefix in taken:
            self.prefix += "_"

    def _claim(self, label: str) -> str:
        stem = self._UNSAFE.sub("_", label)
        if not stem or (self._reserved and re.fullmatch(self._reserved, stem)):
            stem = f"_{stem}"
        name = stem
        while name in self._given or (name != label and name in self._wanted):
            self._copies[stem] = self._copies.get(stem, 0) + 1
            name = f"{stem}_{self._copies[stem]}"
        self._given.add(name)
        return name


def live_gates(circuit: Circuit) -> Iterator[tuple[int, int, list[int]]]:
    """The node, operation and operands of each gate that an output depends on, in order."""
    ops, starts, operands = circuit.ops.tolist(), circuit.starts.tolist(), circuit.operands.tolist()
    live = bytearray(circuit.nodes)
    for literal in circuit.outputs.tolist():
        live[literal >> 1] = True
    for node in reversed(range(circuit.nodes)):
        if live[node]:
            for literal in operands[starts[node] : starts[node + 1]]:
                live[literal >> 1] = True
    for node, op in enumerate(ops):
        if live[node] and op > INPUT:
            yield node, op, operands[starts[node] : starts[node + 1]]


def balanced[T](join: Callable[[T, T], T], items: list[T]) -> T:
    """Combine in pairs, to the least depth."""
    while len(items) > 1:
        items = [*map(join, items[::2], items[1::2], strict=False), *items[len(items) // 2 * 2 :]]
    return items[0]
