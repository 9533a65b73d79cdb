"""Questions about a design under construction that its structure does not settle, put to a SAT solver."""

from collections.abc import Iterable
from typing import Final

from pysat.solvers import Glucose4

from reluc.grammar.ordering import NET, UNDRIVEN
from reluc.grammar.verilog.design import Design
from reluc.ir.cells import cell_gates
from reluc.ir.circuit import AND, BIT, CELL, INPUT, MUX, XOR
from reluc.ir.logic import FALSE
from reluc.ir.node_builder import NodeBuilder

_CONFLICTS: Final = 20_000  # for one question; a real design's conditions take a handful


class Solver(NodeBuilder):
    """Copies of the design's logic as clauses. Equal gates are made once, so copies share whatever they can."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self._design = design
        self._made: dict[tuple[int, ...], int] = {}
        self._count = 0
        self._sat = Glucose4()
        self._require([1])

    def _require(self, *clauses: list[int]) -> None:
        for clause in clauses:
            self._sat.add_clause(_dimacs(clause))

    def free(self) -> int:
        self._count += 1
        return 2 * self._count

    def _shared(self, *key: int) -> int:
        if key not in self._made:
            self._made[key] = self.free()
        return self._made[key]

    def node(self, op: int, operands: Iterable[int] = ()) -> int:
        reads = list(operands)
        while op == XOR and len(reads) > 2:
            reads[-2:] = [self.node(XOR, reads[-2:])]
        if known := self._made.get((op, *reads)):
            return known
        y = self._shared(op, *reads)
        if op == AND:
            self._require([y, *(read ^ 1 for read in reads)], *([y ^ 1, read] for read in reads))
        else:
            select, one, zero = reads if op == MUX else (reads[0], reads[1] ^ 1, reads[1])
            self._require(
                [select ^ 1, one ^ 1, y], [select ^ 1, one, y ^ 1], [select, zero ^ 1, y], [select, zero, y ^ 1]
            )
        return y

    def copy(self, literal: int, image: dict[int, int]) -> int:
        """`image` has the literal of each node copied so far. Nets without a driver are free, and so are loops."""
        design = self._design
        pending, started = [literal >> 1], set()
        image[0] = FALSE
        while pending:
            node = pending[-1]
            op, operands = design.ops[node], design.operands[design.starts[node] : design.starts[node + 1]]
            if node in image:
                pending.pop()
            elif op == INPUT or operands[0] == UNDRIVEN:
                image[node] = FALSE if 2 * node == design.unknown_literal else self._shared(INPUT, node)
            elif node not in started:
                started.add(node)
                pending += [read >> 1 for read in operands if read >> 1 not in started]
            else:
                reads = [image[read >> 1] ^ (read & 1) if read >> 1 in image else self.free() for read in operands]
                if op == CELL:
                    image.update(enumerate([FALSE, *cell_gates(self, design.cells[node], reads)], node))
                elif op == BIT:
                    image[node] = self.free()
                elif design.is_x_test(operands):
                    image[node] = self._shared(NET, *reads)
                else:
                    image[node] = self.mux(*reads) if op == MUX else (self.and_ if op == AND else self.xor)(*reads)
        return image[literal >> 1] ^ (literal & 1)

    def may_hold(self, literals: list[int]) -> bool:
        """False only if they cannot all be 1 together."""
        self._sat.conf_budget(_CONFLICTS)
        # Expecting an interrupt keeps the solver from taking over the handling of Ctrl-C.
        return self._sat.solve_limited(_dimacs(literals), expect_interrupt=True) is not False


def _dimacs(literals: list[int]) -> list[int]:
    return [~(literal >> 1) if literal & 1 else (literal >> 1) + 1 for literal in literals]
