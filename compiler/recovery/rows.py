"""Rewriting a network's row as a short sum of bits.

A gate's output is often no neuron but a form, such as a + b - 2·max(0, a + b - 1), that lies spread over the rows that
read it. So the terms that share a cut are added up as a table, and that is split into one bit and a linear part, in the
way that leaves the row lightest.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from reluc.ir import logic
from reluc.ir.arrays import Array
from reluc.recovery.ledger import MOST_LEAVES, ONE, Cut, Form, Ledger, add_to, literal_form
from reluc.recovery.splits import Split, splits
from reluc.recovery.words import Adder

_CACHED_LEAVES = 6  # larger tables seldom repeat
_MOST_STEPS = 12  # in growing a window: a gate's operands and theirs lie within so many


@dataclass(slots=True)
class Row:
    """`terms` + `zeros` is the network's row, once their linear definitions are substituted."""

    terms: Form = field(default_factory=dict)
    zeros: Form = field(default_factory=dict)

    def add(self, other: Row, factor: int = 1) -> Row:
        add_to(self.terms, other.terms, factor)
        add_to(self.zeros, other.zeros, factor)
        return self


class Rewriter:
    """A term with a cut is a gate, or a neuron that is known by its table alone: an *open* term."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._splits: dict[bytes, list[Split]] = {}
        self._inner: dict[int, set[int]] = {}  # for each open term, the nodes between it and its cut
        self._sums: dict[frozenset[tuple[int, int]], Cut] = {}
        self._moves: dict[Cut, tuple[Form, Row]] = {}  # by digits: their sum, and the move from it to them
        self.adders: dict[Cut, Adder] = {}

    def lighten(self, row: Row) -> None:
        """Gather the terms of each cut, from the inputs on, until that no longer helps."""
        cuts, improved = self._ledger.cuts, True
        while improved:
            groups: dict[Cut, list[int]] = defaultdict(list)
            for variable in row.terms:
                if variable in cuts:
                    groups[cuts[variable]].append(variable)
            improved = False
            for cut in sorted(groups, key=lambda cut: cut[-1]):
                if cut in self._moves:
                    self._use_digits(row, cut)
                members = [variable for variable in groups[cut] if variable in row.terms]
                if len(members) > 1 or (members and (members[0] < 0 or not row.terms.keys().isdisjoint(cut))):
                    improved |= self._gather(row, members, cut)

    def mend(self, row: Row, open_only: bool) -> int:
        """Gather terms with different cuts, such as the halves of a multiplexer. Returns how often that helped."""
        cuts, count = self._ledger.cuts, 0
        tried: set[int] = set()
        while seeds := sorted(
            term for term in row.terms if term in cuts and term not in tried and (term < 0 or not open_only)
        ):
            tried.add(seeds[0])
            if any(self._gather(row, members, cut) for members, cut in self._windows(row, seeds[0])):
                self.lighten(row)
                count += 1
        return count

    def _windows(self, row: Row, seed: int) -> Iterator[tuple[list[int], Cut]]:
        """Ever larger cuts under one term, each with terms of the row that it determines.

        Each step takes in the term, or looks through the leaf, that adds the fewest leaves.
        """
        cuts = self._ledger.cuts
        inside: set[int] = set()
        leaves: set[int] = set()
        step = seed
        for _ in range(_MOST_STEPS):
            inside |= {step, *self._inner.get(step, ())}
            leaves = (leaves | set(cuts[step])) - inside
            if len(leaves) > MOST_LEAVES:
                return
            cut, members = tuple(sorted(leaves)), [term for term in row.terms if term in inside]
            if len(inside) > 1:
                yield members, cut
            if len(members) > 1 and seed < 0:
                yield [term for term in members if cuts[term] == cuts[seed]], cut
            known = inside | leaves
            near = [term for term in row.terms if term in cuts and term not in known and self._reaches(term, known)]
            if not (steps := [*near, *(leaf for leaf in cut if leaf in cuts)]):
                return
            step = min(
                steps, key=lambda node: (len(set(cuts[node]) - known) - (node in leaves), node not in row.terms, -node)
            )

    def _reaches(self, term: int, nodes: set[int]) -> bool:
        """Whether its cut, or that of a leaf of it, has one of these nodes."""
        cuts = self._ledger.cuts
        return any(leaf in nodes or not nodes.isdisjoint(cuts.get(leaf, ())) for leaf in cuts[term])

    def _gather(self, row: Row, members: list[int], cut: Cut) -> bool:
        """Put one bit in the place of these terms, if that closes an open one or makes the row lighter."""
        terms = row.terms
        group = {variable: terms[variable] for variable in members}
        on_leaves = [terms.get(leaf, 0) for leaf in cut]

        def weight(split: Split) -> int:
            return abs(split.scale) + sum(abs(old + new) for old, new in zip(on_leaves, split.slopes, strict=True))

        best = min(self._splits_of(self._ledger.table_of(group, cut)), key=weight, default=None)
        # A bit beside some digits of a sum is a half-folded parity, which is simple only once it is finished.
        if best is None or (cut in self._moves and best.scale and weight(best) > abs(best.scale)):
            return False
        # A gate that is read beside one of its operands could swallow it, but other rows would then not share the gate.
        least_gain = abs(best.scale) if [abs(best.scale)] == [*map(abs, group.values())] else 0
        if min(members, default=1) > 0 and sum(map(abs, (*group.values(), *on_leaves))) - weight(best) <= least_gain:
            return False
        equal = add_to({}, {ONE: best.constant, **dict(zip(cut, best.slopes, strict=True))})
        self.replace(row, group, add_to(equal, literal_form(self._ledger.bit(cut, best.bit)), best.scale), cut)
        return True

    def _splits_of(self, table: Array) -> list[Split]:
        if len(table) > 1 << _CACHED_LEAVES:
            return splits(table)
        if (key := table.tobytes()) not in self._splits:
            self._splits[key] = splits(table)
        return self._splits[key]

    def replace(self, row: Row, old: Form, new: Form, cut: Cut) -> None:
        """Exchange two forms that are one function of the cut."""
        if difference := add_to(dict(old), new, -1):
            add_to(row.terms, difference, -1)
            add_to(row.zeros, {self._ledger.zero(difference, cut): 1})

    def window(self, terms: Form) -> Cut:
        """The leaves of which a form is a function: its bits, and the cuts of its open terms."""
        cuts = self._ledger.cuts
        leaves = {leaf for variable in terms for leaf in (cuts[variable] if variable < 0 else (variable,))} - {ONE}
        cut = self._leaves(leaves, tuple(terms))
        # Gates on just the other leaves belong to the same gadget, as the AND of three bits does to their parity.
        for gate in reversed(cut):
            if gate in cuts and cuts[gate] == tuple(leaf for leaf in cut if cuts.get(leaf) != cuts[gate]):
                return cuts[gate]
        return cut

    def _leaves(self, nodes: set[int], variables: tuple[int, ...]) -> Cut:
        """A window cannot end at a node that an open term's table has already looked through."""
        return tuple(sorted(nodes.difference(*(self._inner[variable] for variable in variables if variable < 0))))

    def open_term(self, neuron: int, terms: Form, cut: Cut, table: Array) -> None:
        """Make known the table of a neuron whose row has these terms."""
        self._ledger.cuts[neuron], self._ledger.tables[neuron] = cut, table
        self._inner[neuron] = {variable for variable in terms if variable > 0 and variable not in cut}
        for variable in terms:
            if variable < 0:
                self._inner[neuron] |= self._inner[variable] | set(self._ledger.cuts[variable]).difference(cut)

    def close(self, row: Row) -> int:
        """Put its binary digits in the place of each cut's open terms, and return how many digits that took."""
        ledger, count = self._ledger, 0
        for cut in dict.fromkeys(ledger.cuts[variable] for variable in row.terms if variable < 0):
            group = {variable: weight for variable, weight in row.terms.items() if variable < 0}
            group = {variable: weight for variable, weight in group.items() if ledger.cuts[variable] == cut}
            table = ledger.table_of(group, cut)
            low = int(table.min())
            unit = math.gcd(*(table - low).tolist()) or 1
            table = (table - low) // unit
            digits = add_to({}, {ONE: low})
            for place in range(int(table.max()).bit_length()):
                add_to(digits, literal_form(ledger.bit(cut, table >> place & 1)), unit << place)
                count += 1
            self.replace(row, group, digits, cut)
        return count

    def add_up(self, row: Row) -> None:
        """Put the binary digits of their sum in the place of a row's bits. Rows that differ by a factor and a bias
        share the digits, so the two neurons of a threshold get one cut."""
        bits = sorted(variable for variable in row.terms if variable != ONE)
        unit = math.gcd(*(row.terms[bit] for bit in bits)) * (1 if row.terms[bits[0]] > 0 else -1)
        total = {bit: row.terms[bit] // unit for bit in bits}
        if (key := frozenset(total.items())) not in self._sums:
            self._sums[key] = self._add_adders(total)
        row.add(self._moves[self._sums[key]][1], unit)

    def _add_adders(self, total: Form) -> Cut:
        ledger, summed = self._ledger, Row(dict(total))
        columns: dict[int, deque[int]] = defaultdict(deque)
        addends = [(2 * bit + (weight < 0), abs(weight)) for bit, weight in total.items()]
        # A span of 2^k would take a further digit, most of whose patterns never occur; the last bit stands in for it.
        has_spare = sum(weight for _, weight in addends).bit_count() == 1 and addends[-1][1] == 1
        spare = addends.pop()[0] if has_spare else logic.FALSE
        for literal, weight in addends:
            for place in range(weight.bit_length()):
                columns[place] += [literal] * (weight >> place & 1)
        place = 0
        while place <= max(columns):
            while len(column := columns[place]) > 1:
                literals = [column.popleft() for _ in range(min(3, len(column)))]
                low, carry = logic.full_adder(ledger.builder, *literals, *[logic.FALSE] * (3 - len(literals)))
                column.append(low)
                columns[place + 1].append(carry)
                before: Form = {}
                for literal in literals:
                    add_to(before, literal_form(literal))
                step = Row()
                after = add_to(literal_form(low), literal_form(carry), 2)
                self.replace(step, before, after, tuple(literal >> 1 for literal in literals))
                summed.add(step, 1 << place)
            place += 1
        digits = tuple(sorted(variable for variable in summed.terms if variable != ONE))
        self._moves[digits] = total, Row(add_to(summed.terms, total, -1), {ledger.zero(summed.zeros): 1})
        self.adders[digits] = Adder(addends, [sum(columns[place]) for place in range(place)], spare)
        return digits

    def _use_digits(self, row: Row, digits: Cut) -> None:
        """Where a row holds a multiple of the sum that has these digits, put them in its place."""
        total, move = self._moves[digits]
        [(factor, count)] = Counter(row.terms.get(bit, 0) // weight for bit, weight in total.items()).most_common(1)
        if factor and 2 * count > len(total):
            row.add(move, factor)
