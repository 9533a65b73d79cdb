"""Calling slang, and putting its complaints at the user's file and line."""

import re
import threading
from bisect import bisect_right
from collections.abc import Callable, Container, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import groupby
from typing import Any, Final

import pyslang
from pyslang import ast, parsing, syntax

from reluc.grammar.verilog.design import MAX_WIDTH
from reluc.grammar.verilog.program import ModuleText, Program
from reluc.grammar.verilog.slang import repairs
from reluc.grammar.verilog.syntax import FULL_CASE, SIMPLE_NAME, identifier
from reluc.ir.errors import LimitError, RelucError, suggestion

type Node = Any  # of slang's tree, where `kind` or the class tells which attributes there are

MAX_DEPTH: Final = 100  # of the hierarchy
MAX_NESTING: Final = 20_000  # of statements and expressions
MAX_STEPS: Final = 1 << 21  # of loops
WRAPPER: Final = "reluc$"  # the module that instantiates the top one with its parameters

_STACK_BYTES = 512 << 20  # slang recurses on the nesting of the source
_VERILOG, _SYSTEM_VERILOG = "1364-2001-noconfig", "1800-2023"
_RARE_SPACE = re.compile(r'("(?:[^"\\\n]|\\.)*+"|\\\S++)|[^\S \t\n]')  # such as the no-break spaces of pasted text
_SPECIFY = re.compile(rb"\bspecify\s.*?\bendspecify\b", re.DOTALL)
_FLAGS = (
    "AllowHierarchicalConst RelaxEnumConversions AllowUseBeforeDeclare IgnoreUnknownModules RelaxStringConversions "
    "AllowRecursiveImplicitCall AllowBareValParamAssignment AllowSelfDeterminedStreamConcat AllowMergingAnsiPorts "
    "AllowUnnamedGenerate AllowArrayConcatAssignPattern"
)
# Errors by the standard that other tools let pass, and that leave the meaning plain.
_TOLERATED = {"UsedBeforeDeclared", "MissingTimeScale"}
# Mere warnings to slang, after which it would guess.
_NOT_TOLERATED = {
    "CannotIndexScalar",
    "ConstEvalStaticSkipped",
    "DuplicateDefinition",
    "DuplicateDefparam",
    "ParameterDoesNotExist",
    "RangeSelectReversed",
    "Redefinition",
    "RedefinitionDifferentType",
    "UnknownSystemName",
}
_SETS_BODY_PARAMETER = {"AssignedToLocalBodyParam", "DefParamLocal", "TooManyParamAssignments"}
_TOO_WIDE = {
    "ArrayDimTooLarge",
    "LiteralSizeTooLarge",
    "ObjectTooLarge",
    "PackedTypeTooLarge",
    "ValueExceedsMaxBitWidth",
}


class FrontEnd:
    """The elaborated tree of a program. Its text keeps the program's lines."""

    def __init__(self, program: Program, parameters: Mapping[str, str], mistake: RelucError | None) -> None:
        self.program = program
        self._pieces = self._needed_pieces(parameters)
        self._text = b""
        self._line_starts: list[int] = []
        self._piece_starts: list[int] = []
        self._has_ordered_selects = self._has_bracketed_signs = False
        self._compilation = _on_a_deep_stack(lambda: self._compile(self._parse(mistake)))
        self.root: Node = self._compilation.getRoot().topInstances[0]

    def line(self, location: pyslang.SourceLocation) -> int:
        """Of the program. What is in the wrapper counts as being on the first line of the top module."""
        line = bisect_right(self._line_starts, location.offset)
        return line if line < self._pieces[-1].line else self.program.modules[self.program.top].line

    @cached_property
    def after_full_case(self) -> set[int]:
        """The offsets of the tokens that follow such a mark."""
        return {found.end() for found in re.finditer(re.escape(FULL_CASE.encode()) + rb"\s*+", self._text)}

    @cached_property
    def mentions_highz(self) -> bool:
        return b"highz" in self._text

    def _needed_pieces(self, parameters: Mapping[str, str]) -> list[ModuleText]:
        program = self.program
        text = "".join(program.modules[name].text for name in program.reachable())
        # A module without ports, such as Xilinx's glbl, takes part if the design names its nets.
        portless = [name for name in program.modules if not program.has_ports(name) and name != program.top]
        globals_ = [
            name for name in portless if f"{name}." in text and re.search(rf"(?<![\w.$]){re.escape(name)}\.", text)
        ]
        pieces = [program.modules[name] for name in program.reachable(*globals_)]
        pieces += [table for name, table in program.primitives.items() if name.removeprefix("\\") in text]
        pieces = sorted(pieces + program.outside)
        values = ", ".join(f".{name}({value} )" for name, value in parameters.items())
        top, *others = ("\\" + name.removeprefix("\\") for name in (program.top, *globals_))
        instances = [f"{top} {values and f'#({values})'} {top} ();", *(f"{name} {name} ();" for name in others)]
        line = pieces[-1].line + pieces[-1].text.count("\n") + 1
        return [*pieces, ModuleText(line, f"module {WRAPPER}; {' '.join(instances)} endmodule")]

    def _parse(self, mistake: RelucError | None) -> Node:
        """SystemVerilog is often saved as .v, but its keywords are also fair names in Verilog.

        So a module that does not parse as SystemVerilog gets a second try as Verilog.
        """
        failures: dict[int, RelucError] = {}  # by piece
        while True:
            tree = self._tree(failures)
            if not (errors := self._errors(tree.diagnostics)):
                return tree
            if not self._has_bracketed_signs and any(_name(found) == "ExpectedExpression" for found in errors):
                self._has_bracketed_signs = True
                if self._apply(repairs.bracketed_signs(self._text)):
                    continue
            first = min(errors, key=lambda found: found.location.offset)
            piece, error = self._piece_at(first.location), self._explain(first, "syntax error: ")
            if piece in failures:
                error = max(failures[piece], error, key=lambda found: found.line or 0)
                raise (
                    mistake
                    if mistake and mistake.file == error.file and (mistake.line or 0) >= (error.line or 0)
                    else error
                )
            failures[piece] = error

    def _piece_at(self, location: pyslang.SourceLocation) -> int:
        return self._piece_of(location.offset)

    def _piece_of(self, offset: int) -> int:
        return max(0, bisect_right(self._piece_starts, offset) - 1)

    def _tree(self, as_verilog: Container[int]) -> Node:
        parts, line, size, self._piece_starts = [], 1, 0, []
        for piece, (first_line, text) in enumerate(self._pieces):
            keywords = _VERILOG if piece in as_verilog else _SYSTEM_VERILOG
            opening = f'{"\n" * (first_line - line)} `begin_keywords "{keywords}" '
            parts.append(f"{opening}{_plain(text)} `end_keywords".encode())
            self._piece_starts.append(size + len(opening))
            line, size = first_line + text.count("\n"), size + len(parts[-1])
        self._text = b"".join(parts)
        self._line_starts = [0, *(found.end() for found in re.finditer(b"\n", self._text))]
        parser = parsing.ParserOptions()
        parser.maxRecursionDepth, parser.languageVersion = MAX_NESTING, pyslang.LanguageVersion.v1800_2023
        self._sources = pyslang.SourceManager()
        return syntax.SyntaxTree.fromText(self._text.decode(), self._sources, options=pyslang.Bag([parser]))

    def _compile(self, tree: Node) -> Node:
        options = ast.CompilationOptions()
        for flag in _FLAGS.split():
            options.flags |= ast.CompilationFlags[flag]
        options.topModules = {WRAPPER}
        options.languageVersion = pyslang.LanguageVersion.v1800_2023
        options.maxInstanceDepth = MAX_DEPTH + 1
        options.maxGenerateSteps = options.maxInstanceArray = MAX_WIDTH
        options.maxConstexprSteps = 8 * MAX_STEPS
        options.errorLimit = 0
        compilation = ast.Compilation(pyslang.Bag([options]))
        compilation.addSyntaxTree(tree)
        errors = self._errors(compilation.getAllDiagnostics())
        if any(_name(found) in _SETS_BODY_PARAMETER for found in errors) and self._dissolve_parameter_lists(tree):
            return self._compile(self._parse(None))
        if errors and self._apply(self._repairs(tree, errors)):
            return self._compile(self._parse(None))
        if errors:
            raise self._explain(errors[0])
        if gaps := repairs.given_up(compilation.getRoot()):
            edits = {edit for gap in gaps for edit in repairs.ordered_selects(gap, self._text)}
            if self._has_ordered_selects or not self._apply(edits):
                cause = "this cannot be compiled; is a select in it reversed at the present values of the parameters?"
                raise self.program.error(cause, self.line(gaps[0].location))
            self._has_ordered_selects = True
            return self._compile(self._parse(None))
        return compilation

    def _repairs(self, tree: Node, errors: list[Node]) -> set[repairs.Edit]:
        def at(name: str) -> dict[int, Node]:
            return {found.location.offset: found for found in errors if _name(found) == name}

        nets = {offset: self._word_at(offset) for offset in at("AssignToNet")}
        return {
            *repairs.positive_counts(tree, at("ValueMustBePositive")),
            *repairs.without_printing(tree, {found.location.offset for found in errors}),
            *repairs.rounded_logarithms(tree, at("BadSystemSubroutineArg")),
            *repairs.without_last_commas(tree, self._text),
            *repairs.nets_as_variables(tree, self._text, nets),
        }

    def _word_at(self, offset: int) -> str:
        return "".join(re.findall(rf"^(?:{SIMPLE_NAME}|\S)", self._text[offset : offset + 200].decode(errors="ignore")))

    def _apply(self, edits: Iterable[repairs.Edit]) -> bool:
        """Edit the pieces, keeping their lines, and say whether anything changed."""
        pieces = self._pieces.copy()
        for piece, own in groupby(sorted(edits), lambda edit: self._piece_of(edit[0])):
            line, text = pieces[piece]
            parts, done = [], self._piece_starts[piece]
            for start, end, new in own:
                if start >= done:  # or else it is inside one that is made already
                    lines = "\n" * self._text.count(b"\n", start, end)
                    parts += [self._text[done:start].decode(), new.replace("\n", " "), lines]
                    done = end
            rest = self._text[done : self._piece_starts[piece] + len(_plain(text).encode())]
            self._pieces[piece] = ModuleText(line, "".join(parts) + rest.decode())
        return pieces != self._pieces

    def _dissolve_parameter_lists(self, tree: Node) -> bool:
        """A module's `#(...)` makes the parameters in its body local, though most tools let an instance set them.

        This moves those lists into the bodies, and says whether there were any.
        """
        members = tree.root.members if tree.root.kind == syntax.SyntaxKind.CompilationUnit else []
        headers = [member.header for member in members if getattr(getattr(member, "header", None), "parameters", None)]
        pieces = self._pieces.copy()
        for header in headers:
            piece, listed = self._piece_at(header.semi.location), header.parameters
            line, text = self._pieces[piece]
            declarations, keyword = [], "parameter"
            for declaration in listed.declarations:
                if type(declaration) is not parsing.Token:  # the commas are among them
                    own = declaration.keyword.rawText
                    declarations.append(f" {'' if own else keyword} {declaration} ;".replace("\n", " "))
                    keyword = own or keyword
            whole, old = (
                self._text[part.sourceRange.start.offset : part.sourceRange.end.offset].decode()
                for part in (header, listed)
            )
            new = whole.replace(old, "\n" * old.count("\n"), 1) + "".join(declarations)
            self._pieces[piece] = ModuleText(line, text.replace(whole, new, 1))
        return pieces != self._pieces

    def _errors(self, diagnostics: Node) -> list[Node]:
        """What is wrong inside a specify block does no harm, since it only describes delays."""
        names = {code: _name(found) for code, found in {found.code: found for found in diagnostics}.items()}
        errors = [
            found
            for found in diagnostics
            if names[found.code] in _NOT_TOLERATED or (found.isError() and names[found.code] not in _TOLERATED)
        ]
        borders = [at for block in _SPECIFY.finditer(self._text) for at in block.span()] if errors else []
        return [found for found in errors if bisect_right(borders, found.location.offset) % 2 == 0]

    def _explain(self, found: Node, prefix: str = "") -> RelucError:
        program, name, line = self.program, _name(found), self.line(found.location)
        cause = pyslang.DiagnosticEngine(self._sources).formatMessage(found)
        cause = re.sub(r"(?<!\w)'((?:[^']|(?<=\d)')*+)'(?!\w)", r'"\1"', cause)
        word = self._word_at(found.location.offset)
        kind = LimitError if name in _TOO_WIDE or "Exceeded" in name or name == "ParseTreeTooDeep" else RelucError
        if name in _TOO_WIDE:
            cause, prefix = f"a net or value here is wider than {MAX_WIDTH:,} bits, which is the limit", ""
        elif name == "ParseTreeTooDeep":
            cause, prefix = f"the source nests more than {MAX_NESTING:,} deep, which is the limit", ""
        elif name == "MaxInstanceDepthExceeded":
            cause = f"modules nest more than {MAX_DEPTH} deep, which is the limit; does one contain itself?"
        elif name in ("PortDoesNotExist", "ParameterDoesNotExist"):
            what, module = "port" if name[1] == "o" else "parameter", identifier("\\" + found.args[1])
            text = program.modules.get(module, program.modules[program.top]).text[:100_000]
            names = re.findall(rf"({SIMPLE_NAME})\s*+=" if what == "parameter" else SIMPLE_NAME, text)
            cause = f'"{found.args[1]}" has no {what} "{found.args[0]}"{suggestion(found.args[0], names)}'
        elif name == "UndeclaredIdentifier":
            text = self._pieces[self._piece_at(found.location)].text[:100_000]
            cause = f'"{word}" is not declared{suggestion(word, {"assign", *re.findall(SIMPLE_NAME, text)} - {word})}'
        elif name == "InterfacePortNotConnected" and found.location.offset >= self._piece_starts[-1]:
            word = found.args[0]
            cause = f'the port "{word}" of the top module is an interface; wrap the module in one with plain ports'
        elif name == "InfinitelyRecursiveHierarchy":
            line, module = max((own.line, module) for module, own in program.modules.items() if own.line <= line)
            cause = f'module "{module}" contains itself, or a module that does'
        elif name == "RangeSelectReversed":
            text = self._text[max(0, found.location.offset - 200) : found.location.offset].decode(errors="ignore")
            word = "".join(re.findall(rf"({SIMPLE_NAME})[^\w[]*+\[[^[]*+$", text)[-1:])
            cause = f'[{found.args[0]}:{found.args[1]}] runs against "{word}", which is declared the other way round'
        elif name == "CannotIndexScalar":
            cause = "a single bit takes no index"
        elif name == "ConstEvalStaticSkipped":
            cause = "a static variable of a constant function cannot have an initial value; declare it automatic"
        elif name == "ConstEvalDPINotConstant":
            cause = "a DPI function is foreign code, which is never run"
        return program.error(prefix + cause, line, word, kind=kind)


def _plain(text: str) -> str:
    return text if text.isascii() else _RARE_SPACE.sub(lambda found: found[1] or " ", text)


def _name(diagnostic: Node) -> str:
    return str(diagnostic.code).removeprefix("DiagCode(").removesuffix(")")


def _on_a_deep_stack(job: Callable[[], Node]) -> Node:
    usual = threading.stack_size(_STACK_BYTES)
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(job).result()
    finally:
        threading.stack_size(usual)
