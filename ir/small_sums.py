"""Sums of small integers in a SAT solver, which rules out the totals that cannot occur."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, product

type Choice = dict[int, int]  # a variable for each number that something may be; exactly one of them is true
type Term = tuple[tuple[int, int], ...]  # the variables of a choice, each with the number that it adds

MAX_CHOICES = 40  # the clauses grow with its square
_PROPAGATIONS = 300_000  # that one question may take; some hundredths of a second


class SmallSums:
    """All sums share one solver, so what it has learnt of one carry serves for the next."""

    def __init__(self) -> None:
        from pysat.solvers import Minisat22

        self._solver = Minisat22()
        self._variables = 0
        self.clauses = 0
        self._zero = self.free([0])
        self._partial_sums: dict[tuple[int, Term], Choice] = {}  # by a variable of the sum before, and the term added

    @property
    def propagations(self) -> int:
        return int(self._solver.accum_stats()["propagations"])

    def free(self, numbers: Iterable[int]) -> Choice:
        """Any one of these numbers."""
        choice = {number: variable for variable, number in enumerate(numbers, self._variables + 1)}
        self._variables += len(choice)
        self._add([list(choice.values()), *([-one, -other] for one, other in combinations(choice.values(), 2))])
        return choice

    def total(self, terms: Sequence[Term]) -> Choice | None:
        """The sum, or None if it has too many values. Sums that begin with the same terms share that part."""
        total = self._zero
        for term in terms:
            if (key := (min(total.values()), term)) not in self._partial_sums:
                numbers = {so_far + number for so_far in total for _, number in term}
                if len(numbers) > MAX_CHOICES:
                    return None
                self._partial_sums[key] = self._added(total, term, self.free(sorted(numbers)))
            total = self._partial_sums[key]
        return total

    def _added(self, earlier: Choice, term: Term, total: Choice) -> Choice:
        causes = defaultdict(list)
        for (so_far, first), (second, number) in product(earlier.items(), term):
            self._add([[-first, -second, total[so_far + number]]])
            causes[so_far + number].append(first)
        self._add([[-total[number], *firsts] for number, firsts in causes.items()])
        return total

    def trim(self, choice: Choice, seen_low: float, seen_high: float) -> None:
        """Drop the numbers at either end that are proved not to occur. Those that samples show do occur."""
        for end in (min, max):
            while len(choice) > 1 and not seen_low <= end(choice) <= seen_high:
                self._solver.prop_budget(_PROPAGATIONS)
                # Ctrl-C stays Python's only while the solver expects an interrupt.
                if self._solver.solve_limited([choice[end(choice)]], expect_interrupt=True) is not False:
                    break
                self._add([[-choice.pop(end(choice))]])

    def restricted(self, choice: Choice, can_occur: Callable[[int], bool]) -> Choice:
        """Without the numbers that are known, from elsewhere, not to occur."""
        self._add([[-variable] for number, variable in choice.items() if not can_occur(number)])
        return {number: variable for number, variable in choice.items() if can_occur(number)}

    def _add(self, clauses: list[list[int]]) -> None:
        self.clauses += len(clauses)
        self._solver.append_formula(clauses)
