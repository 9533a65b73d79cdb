"""Statements, functions and tasks. Each returns whether it reached its end."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from typing import Final

from pyslang import ast

from reluc.grammar.verilog import operators
from reluc.grammar.verilog.design import Design
from reluc.grammar.verilog.scope import bus_indices
from reluc.grammar.verilog.slang.branches import Branches, Run
from reluc.grammar.verilog.slang.cases import dont_cares, run_case
from reluc.grammar.verilog.slang.front_end import MAX_STEPS, FrontEnd, Node
from reluc.grammar.verilog.slang.memory_files import find_memory_file, memory_words
from reluc.grammar.verilog.slang.variables import Patch
from reluc.ir.folding import constant_word
from reluc.ir.logic import FALSE, TRUE

MAX_OPEN_ROUNDS: Final = 1024  # of a loop whose end depends on signals
MAX_CALL_DEPTH: Final = 1000

_CLAIMS_FULL = (ast.UniquePriorityCheck.Unique, ast.UniquePriorityCheck.Priority)
_NO_EFFECT = (ast.StatementKind.Empty, ast.StatementKind.ConcurrentAssertion, ast.StatementKind.ProceduralChecker)
_BREAK, _CONTINUE = "break", "continue"


class Statements(Branches):
    def __init__(self, design: Design, front_end: FrontEnd) -> None:
        super().__init__(design, front_end)
        self._calls: list[Node] = []
        self._steps = 0

    def run(self, statement: Node, is_last: bool = False) -> bool:
        """`is_last` says that nothing follows it in its function, so that a return there need not leave."""
        if statement is None:
            return True
        kind = type(statement)
        if kind is ast.StatementList:
            steps = statement.list
            return all(self.run(step, is_last and at == len(steps)) for at, step in enumerate(steps, 1))
        self.go_to(statement.sourceRange.start)
        if kind is ast.ExpressionStatement:
            expression = statement.expr
            while type(expression) is ast.ConversionExpression:  # void'(f(x))
                expression = expression.operand
            if type(expression) is ast.CallExpression:
                self.call(expression)
            elif not self._sets_a_string(expression):
                self.value(expression)
            return True
        match statement:
            case ast.BlockStatement():
                if statement.blockKind != ast.StatementBlockKind.Sequential:
                    raise self.refusal('"fork"', "fork")
                if statement.blockSymbol is None:
                    return self.run(statement.body, is_last)
                return self.until_exit(statement.blockSymbol, lambda: self.run(statement.body, is_last))
            case ast.ConditionalStatement():
                return self._conditional_statement(statement, is_last, statement.check in _CLAIMS_FULL)
            case ast.CaseStatement():
                return run_case(self, statement, lambda arm: self.run(arm, is_last), self._claims_full(statement))
            case ast.VariableDeclStatement():
                if self._calls or statement.symbol.lifetime == ast.VariableLifetime.Automatic:
                    self._declare_local(statement.symbol)
            case ast.ReturnStatement():
                if statement.expr is not None:
                    self.journal.write(self.locals[self._calls[-1].returnValVar], 0, self.value(statement.expr))
                return is_last or self.leave(self._calls[-1])
            case ast.BreakStatement():
                return self.leave(_BREAK)
            case ast.ContinueStatement():
                return self.leave(_CONTINUE)
            case ast.DisableStatement():
                return self.leave(statement.target.symbol)  # type: ignore[attr-defined]
            case ast.TimedStatement():
                if type(statement.timing) is not ast.DelayControl:
                    raise self.refusal("an event control inside a block", "@")
                self.note_delay()
                return self.run(statement.stmt, is_last)
            case ast.ImmediateAssertionStatement():
                if _assigns(statement.ifTrue) or _assigns(statement.ifFalse):
                    raise self.refusal("an assertion that assigns", "assert")
            case _ if statement.kind.name.endswith("Loop"):
                return self.until_exit(_BREAK, lambda: self._loop(statement))
            case _ if statement.kind not in _NO_EFFECT:
                word = str(statement.syntax).split()[0]
                raise self.refusal(f'"{word}"', word)
        return True

    def _sets_a_string(self, expression: Node) -> bool:
        """A module's strings serve for printing. Any other use of one is refused where it is read."""
        target = expression.left if type(expression) is ast.AssignmentExpression else None
        return type(target) is ast.NamedValueExpression and target.type.isString and target.symbol not in self.locals

    def _claims_full(self, case: Node) -> bool:
        """The attribute comes before the statement, and the comment before its first item."""
        marks, syntax = self.front_end.after_full_case, case.syntax
        starts = (
            [syntax.sourceRange.start, *(item.sourceRange.start for item in list(syntax.items)[:1])] if marks else []
        )
        return case.check in _CLAIMS_FULL or any(start.offset in marks for start in starts)

    def _conditional_statement(self, statement: Node, is_last: bool, claims_full: bool) -> bool:
        [condition], rest = self.design.two_state([self.condition(statement.conditions)]), statement.ifFalse
        if_true: Run = lambda: self.run(statement.ifTrue, is_last)  # noqa: E731
        if claims_full and rest is None and condition > TRUE:
            patch = self.attempt(lambda: condition, if_true)
            return self.merge_in_order([condition, TRUE], [patch, dont_cares(self, [patch])])
        if claims_full and type(rest) is ast.ConditionalStatement:
            return self.fork(condition, if_true, lambda: self._conditional_statement(rest, is_last, True))
        return self.fork(condition, if_true, lambda: self.run(rest, is_last))

    def _declare_local(self, symbol: Node) -> None:
        """A static variable starts with what the call before left. In a function, x stands for that if it can."""
        initializer = symbol.initializer
        bits = self.value(initializer) if initializer is not None else self.unset(symbol.type)
        in_task = bool(self._calls) and self._calls[-1].subroutineKind == ast.SubroutineKind.Task
        is_x = set(bits) == {self.design.unknown_literal}
        is_kept = symbol.lifetime == ast.VariableLifetime.Static and (in_task or not is_x)
        if is_kept and (initializer is None or symbol in self.assigned):
            cause = f'"{symbol.name}" keeps its value from one call to the next; declare it automatic'
            bits = [self.fault(cause, symbol.name) for _ in bits]
        self.locals[symbol] = self.journal.local(bits)

    def _loop(self, loop: Node) -> bool:
        """Unroll it until its condition is 0, or until no input can keep it going."""
        design, line, body, mark = self.design, self.design.program_line, loop.body, self.journal.mark()
        is_counted = type(loop) in (ast.RepeatLoopStatement, ast.ForeachLoopStatement)
        is_bounded = is_counted or (type(loop) is ast.ForLoopStatement and loop.stopExpr is not None)
        solver, image, open_rounds = None, dict[int, int](), 0
        constants: Patch | None = None
        work_left, nodes = design.work_left, len(design.ops)
        for done, goes_on in enumerate(self._rounds(loop)):
            design.go_to(line)
            [condition] = design.two_state([goes_on])
            if condition == FALSE:
                break
            if condition > TRUE or (not is_bounded and self.may_have_left):
                from reluc.grammar.verilog.slang.solver import Solver

                solver = solver or Solver(design)
                if not solver.may_hold([solver.copy(literal, image) for literal in (*self.path(), condition)]):
                    break
                if (open_rounds := open_rounds + 1) > MAX_OPEN_ROUNDS:
                    raise design.limit_error(f"this loop ends on a signal, and may run over {MAX_OPEN_ROUNDS:,} times")
                if condition > TRUE:
                    self.leave(_BREAK, condition ^ 1)
            elif not is_counted and done >= MAX_OPEN_ROUNDS and done.bit_count() == 1:
                # A counter that sticks or wraps is the same after twice as many rounds.
                earlier, constants = constants, _constants_in(self.journal.changes(mark))
                if constants == earlier:
                    raise design.error("this loop never ends; is its counter too narrow?")
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise design.limit_error(f"loops run more than {MAX_STEPS:,} times")
            if not self.until_exit(_CONTINUE, lambda: self.run(body)):
                return False
            if len(design.ops) == nodes:  # a round on constants alone leaves nothing behind
                design.work_left = work_left
            work_left, nodes = design.work_left, len(design.ops)
        return True

    def _rounds(self, loop: Node) -> Iterator[int]:
        """Before each round, the condition on which it runs."""
        match loop:
            case ast.ForLoopStatement():
                for expression in loop.initializers:
                    self.value(expression)
                stop, steps = loop.stopExpr, loop.steps
                while True:
                    yield TRUE if stop is None else self.truth(stop)
                    for expression in steps:
                        self.value(expression)
            case ast.RepeatLoopStatement():
                times = self.value(loop.count)
                times = operators.extend(times, max(len(times), 32) + 1, loop.count.type.isSigned)
                for done in count():
                    yield operators.compare(self.design, "<", constant_word(done, len(times)), times, True)
            case ast.ForeachLoopStatement():
                dimensions: list[Node] = [found for found in loop.loopDims if found.loopVar is not None]
                if any(found.range is None for found in dimensions):
                    raise self.refusal("an array without a fixed size", "foreach")
                for indices in product(
                    *(bus_indices(found.range.left, found.range.right)[::-1] for found in dimensions)
                ):
                    for found, index in zip(dimensions, indices, strict=True):
                        self.locals[found.loopVar] = self.journal.local(constant_word(index, 32))
                    yield TRUE
            case _:
                if type(loop) is ast.DoWhileLoopStatement:
                    yield TRUE
                while True:
                    yield TRUE if type(loop) is ast.ForeverLoopStatement else self.truth(loop.cond)

    def call(self, call: Node) -> list[int]:
        if call.isSystemCall:
            self._system_task(call.subroutineName, call.arguments)
            return []
        routine, line = call.subroutine, self.design.program_line
        if routine.flags & ast.MethodFlags.DPIImport:
            raise self.design.error(
                f'"{routine.name}" is a DPI function: foreign code, which is never run', routine.name
            )
        if len(self._calls) >= MAX_CALL_DEPTH:
            raise self.design.limit_error(f"calls nest more than {MAX_CALL_DEPTH:,} deep")
        frame, results = {}, []
        for formal, actual in zip(routine.arguments, call.arguments, strict=True):
            is_result = type(actual) is ast.AssignmentExpression and actual.isLValueArg
            if formal.direction == ast.ArgumentDirection.Out:
                frame[formal] = self.journal.local(self.unset(formal.type))
            else:
                given = actual.left if is_result else actual
                bits = operators.extend(self.value(given), formal.type.bitstreamWidth, given.type.isSigned)
                frame[formal] = self.journal.local(bits)
            if formal.direction != ast.ArgumentDirection.In and not formal.flags & ast.VariableFlags.Const:
                results.append((actual, is_result, frame[formal]))
        outer, self.locals = self.locals, frame
        self._calls.append(routine)
        returns = routine.returnValVar
        if returns is not None and not routine.returnType.isVoid:
            self._declare_local(returns)
        self.until_exit(routine, lambda: self.run(routine.body, is_last=True))
        self._calls.pop()
        self.locals = outer
        self.design.go_to(line)
        for actual, is_result, variable in results:
            if is_result:
                self.assignment(actual, variable.bits.copy())
            else:
                self.assign(self.places(actual), variable.bits)
        return frame[returns].bits.copy() if returns in frame else []

    def _system_task(self, name: str, arguments: Sequence[Node]) -> None:
        """Most only print or check, and change nothing."""
        if name in ("$readmemh", "$readmemb") and self.initialising:
            self._read_memory(4 if name[-1] == "h" else 1, *arguments)
        elif name in ("$fatal", "$error") and self.initialising and not self.conditions:
            texts = [argument.value for argument in arguments if type(argument) is ast.StringLiteral]
            raise self.design.error(": ".join([f"the design stops itself with {name}", *texts[:1]]), name)
        elif any(type(argument) is ast.AssignmentExpression for argument in arguments) or name == "$deposit":
            raise self.refusal(f"{name} here", name)

    def _read_memory(self, digit_bits: int, file: Node, target: Node, *bounds: Node) -> None:
        design, memory = self.design, target.left
        name = self.value(file)
        ranges, element = [], memory.type
        while element.isUnpackedArray:
            ranges.append(element.fixedRange)
            element = element.arrayElementType
        if not operators.is_constant(name) or not element.isIntegral:
            raise design.error("$readmem needs a constant file name, and an array of packed words")
        name_bytes = operators.to_number(name).to_bytes((len(name) + 7) // 8).lstrip(b"\0")
        source = find_memory_file(design, name_bytes.decode(errors="replace"))
        declared, width = ranges[0], element.bitWidth
        row, row_width = [0], width  # the offsets of the words at one address, in the file's order
        for inner in reversed(ranges[1:]):
            row = [abs(at - inner.right) * row_width + own for at in range(inner.lower, inner.upper + 1) for own in row]
            row_width *= inner.width
        first, last = list(map(self.number, bounds)) + [declared.lower, declared.upper][len(bounds) :]
        if not declared.lower <= min(first, last) <= max(first, last) <= declared.upper:
            raise design.error(f"the addresses {first} to {last} are not all in the memory")
        [(_, variable, offset, _, _)] = self.places(memory)
        for address, column, bits in memory_words(
            design, source, digit_bits, width, bus_indices(last, first), len(row)
        ):
            bits = bits if element.isFourState else design.two_state(bits)
            self.journal.write(variable, offset + abs(address - declared.right) * row_width + row[column], bits)


def _constants_in(patch: Patch) -> Patch:
    return {variable: [part for part in parts if operators.is_constant(part[1])] for variable, parts in patch.items()}


def _assigns(statement: Node) -> bool:
    found: list[Node] = []
    if statement is not None:
        statement.visit(lookup_table={ast.ExpressionKind.Assignment: found.append})
    return bool(found)
