"""Control flow on conditions that are not constant: both ways are run, and what they assign is merged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.operators import choose
from reluc.grammar.verilog.slang.expressions import Expressions
from reluc.grammar.verilog.slang.front_end import FrontEnd
from reluc.grammar.verilog.slang.variables import Mark, Patch
from reluc.ir.logic import TRUE

type Run = Callable[[], bool]  # says whether it reached its end, and did not leave by break, return or the like


@dataclass
class _Exit:
    """Where a break, continue, return or disable goes."""

    name: object
    mark: Mark
    depth: int  # of the conditions around it
    taken: list[tuple[int, Patch]] = field(default_factory=list)  # when, and with what changes; the first one wins


class Branches(Expressions):
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        super().__init__(design, front_end)
        self.conditions: list[Callable[[], int]] = []  # around the present statement, made only if it leaves
        self.is_combinational = True  # the present process
        self._exits: list[_Exit] = []

    def attempt(self, condition: Callable[[], int], run: Run) -> Patch | None:
        """What it would assign, or None if it leaves."""
        mark = self.journal.mark()
        self.conditions.append(condition)
        reached_end = run()
        self.conditions.pop()
        patch = self.journal.take_back(mark)
        return patch if reached_end else None

    def fork(self, condition: int, if_true: Run, if_false: Run) -> bool:
        if condition <= TRUE:
            return if_true() if condition else if_false()
        line = self.design.program_line
        patches = [self.attempt(lambda: condition, if_true), self.attempt(lambda: condition ^ 1, if_false)]
        if any(patches):
            self.design.go_to(line)
        return self.merge_in_order([condition, TRUE], patches)

    def merge_in_order(self, conditions: Sequence[int], patches: Sequence[Patch | None]) -> bool:
        """Apply the first patch whose condition holds, or else the last. One that left is no longer a candidate."""
        kept = [(when, patch) for when, patch in zip(conditions, patches, strict=True) if patch is not None]

        def combine(words: dict[int, list[int]], present: list[int]) -> list[int]:
            last = min(len(kept) - 1, max(words) + 1)
            word = words.get(last, present)
            for number in reversed(range(last)):
                word = self.choose(kept[number][0], words.get(number, present), word)
            return word

        self.journal.merge([patch for _, patch in kept], combine)
        return bool(kept)

    def choose(self, condition: int, if_true: list[int], if_false: list[int]) -> list[int]:
        if if_true == if_false:
            return if_true
        self.design.spend(len(if_true))
        for when, written, unwritten in ((condition, if_true, if_false), (condition ^ 1, if_false, if_true)):
            inner = self.guarded.get(written[0])
            if inner and inner[2:] == (unwritten, written):
                return self.write_guarded(self.design.and_(when, inner[0]), inner[1], unwritten)
        return choose(self.design, condition, if_true, if_false)

    @property
    def may_have_left(self) -> bool:
        return any(exit_.taken for exit_ in self._exits)

    def path(self) -> list[int]:
        """Literals that are all 1 wherever the present statement is reached."""
        return [make() for make in self.conditions] + [when ^ 1 for exit_ in self._exits for when, _ in exit_.taken]

    def until_exit(self, name: object, run: Run) -> bool:
        """Run something that `leave(name)` may end early."""
        self._exits.append(exit_ := _Exit(name, self.journal.mark(), len(self.conditions)))
        reached_end = run()
        self._exits.pop()
        if not exit_.taken:
            return reached_end
        conditions, patches = zip(*exit_.taken, strict=True)
        rest = self.journal.take_back(exit_.mark)
        return self.merge_in_order([*conditions, TRUE], [*patches, rest if reached_end else None])

    def leave(self, name: object, condition: int = TRUE) -> bool:
        """The state here becomes that at the exit. It is kept apart, so a loop's counter stays a constant."""
        inner: list[int] = []
        for exit_ in reversed(self._exits):
            if exit_.name is name:
                around = [make() for make in self.conditions[exit_.depth :]]
                exit_.taken.append((self.design.and_(condition, *around, *inner), self.journal.changes(exit_.mark)))
                return False
            inner += [taken ^ 1 for taken, _ in exit_.taken]
        raise self.refusal("a disable of something that does not enclose it", "disable")
