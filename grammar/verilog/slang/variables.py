"""The state of a process: a literal for each bit of each variable, with a journal by which a branch is taken back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from reluc.ir.logic import Word


@dataclass(eq=False, slots=True)
class Variable:
    """A value of any type is a flat word. The leftmost element of an array, or member of a struct, is at its top."""

    bits: list[int]
    nets: Sequence[int] = ()  # what `bits` holds between processes; a local or a constant has none
    born: int = 0  # of a local: when it was declared
    is_memory: bool = False
    pending: Variable | None = None  # where non-blocking assignments to it go
    pending_for: Variable | None = None


class Mark(NamedTuple):
    entries: int
    time: int


type Patch = dict[Variable, list[tuple[int, list[int]]]]  # disjoint stretches of bits, each with its offset
type Combine = Callable[[dict[int, list[int]], list[int]], list[int]]


class Journal:
    def __init__(self) -> None:
        self._entries: list[tuple[Variable, int, list[int]]] = []  # with the bits that were replaced
        self._clock = count(1)

    def local(self, bits: list[int]) -> Variable:
        return Variable(bits, born=next(self._clock))

    def mark(self) -> Mark:
        return Mark(len(self._entries), next(self._clock))

    def write(self, variable: Variable, offset: int, bits: Word) -> None:
        end = offset + len(bits)
        self._entries.append((variable, offset, variable.bits[offset:end]))
        variable.bits[offset:end] = bits

    def changes(self, mark: Mark) -> Patch:
        """What was written since the mark, but for locals that were declared after it."""
        spans: dict[Variable, set[tuple[int, int]]] = {}
        for variable, offset, old in self._entries[mark.entries :]:
            if variable.born < mark.time:
                spans.setdefault(variable, set()).add((offset, offset + len(old)))
        return {
            variable: [(low, variable.bits[low:high]) for low, high in _joined(written)]
            for variable, written in spans.items()
        }

    def take_back(self, mark: Mark) -> Patch:
        """Undo the changes since the mark, and return them."""
        patch = self.changes(mark)
        for variable, offset, old in reversed(self._entries[mark.entries :]):
            variable.bits[offset : offset + len(old)] = old
        del self._entries[mark.entries :]
        return patch

    def merge(self, patches: Sequence[Patch], combine: Combine) -> None:
        """Write each word that a patch touches as `combine(its value by patch, its present value)`."""
        stretches: dict[Variable, list[tuple[int, int, list[int]]]] = {}
        for number, patch in enumerate(patches):
            for variable, written in patch.items():
                stretches.setdefault(variable, []).extend((offset, number, bits) for offset, bits in written)
        for variable, found in stretches.items():
            found.sort(reverse=True)
            for low, high in _joined((offset, offset + len(bits)) for offset, _, bits in found):
                present = variable.bits[low:high]
                words: dict[int, list[int]] = {}
                while found and found[-1][0] < high:
                    offset, number, bits = found.pop()
                    if number not in words:
                        words[number] = present.copy()
                    words[number][offset - low : offset - low + len(bits)] = bits
                self.write(variable, low, combine(words, present))


def _joined(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, with those that overlap made one."""
    joined: list[tuple[int, int]] = []
    for low, high in sorted(spans):
        if joined and low < joined[-1][1]:
            joined[-1] = joined[-1][0], max(high, joined[-1][1])
        else:
            joined.append((low, high))
    return joined
