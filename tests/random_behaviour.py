"""Random behavioural modules, and their comparison with a simulator, many to a run.

There are three dialects. "verilog" and "two-state" (SystemVerilog with bit, int, unique and the like) let x arise, and
are compared with Icarus. "system" uses the rest of SystemVerilog and keeps clear of x, for Verilator, which has none.
"""

import random
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from verilog_tools import X, mixed_vectors, read_text, three_valued

from reluc.ir.errors import RelucError

PATIENCE = 1800  # seconds for a simulator
STEPS = 24
INPUTS = {"a": "[3:0]", "b": "signed [3:0]", "c": "[0:2]", "d": "[1:0]", "e": "[0:0]"}
INPUT_BITS = 14
_BINARY = ["+", "+", "-", "-", "*", "&", "|", "^", "&&", "||", "==", "!=", "<", "<=", ">", ">=", "<<", ">>", ">>>"]


class Vector:
    def __init__(self, name, left, right, kind="reg", signed=False, words=None):
        self.name, self.left, self.right, self.kind, self.signed, self.words = name, left, right, kind, signed, words
        self.low, self.high = sorted((left, right))
        self.width = self.high - self.low + 1

    @property
    def type(self):
        return self.kind if self.kind == "byte" else f"{self.kind} {'signed ' * self.signed}[{self.left}:{self.right}]"

    @property
    def elements(self):
        return (
            [f"{self.name}[{at}]" for at in range(min(self.words), max(self.words) + 1)] if self.words else [self.name]
        )

    def __str__(self):
        return f"{self.type} {self.name}" + (f" [{self.words[0]}:{self.words[1]}]" if self.words else "")


class RandomBehaviour:
    """The module `m<seed>(clock, reset, a, b, c, d, e, y)`. `y` shows every variable, the `state` lowest."""

    def __init__(self, seed, dialect):
        self.rng = rng = random.Random(f"{dialect}{seed}")
        self.name, self.dialect, self.has_x = f"m{seed}", dialect, dialect != "system"
        self.readable = [Vector("a", 3, 0), Vector("b", 3, 0), Vector("c", 0, 2), Vector("d", 1, 0), Vector("e", 0, 0)]
        self.counters, self.blocks, self.names, self.routines = [], [], 0, []
        self.in_function = None
        lines = [f"parameter {rng.choice(['', 'signed', '[2:0]', 'signed [3:0]', 'integer'])} P = {self._number()};"]
        lines += [self._routine() for _ in range(rng.randrange(3))]
        registers = [self._variable(array=at == 1) for at in range(rng.choice([0, 0, 1, 2, 3]))]
        lines += [f"{register};" for register in registers]
        lines += [f"initial {part} = {self._number()};" for register in registers for part in register.elements]
        self.readable += registers
        if rng.random() < 0.25:
            rom = self._variable(array=True)
            lines.append(f"{rom}; integer n; initial for (n = {min(rom.words)}; n <= {max(rom.words)}; n = n + 1)")
            lines.append(f"{rom.name}[n] = n * {self._number()} + {self._number()};")
            self.readable.append(rom)
        shown = []
        if rng.random() < 0.3:
            lines.append(self._generate(wire := Vector("g", 3, 0)))
            shown.append(wire)
            self.readable.append(wire)
        if dialect == "system" and rng.random() < 0.6:
            lines.append(self._aggregates())
            shown.append(Vector("s", 11, 0))
            self.readable.append(Vector("(12'(s) + 12'd0)", 0, 0, kind="whole"))
        if not registers or rng.random() < 0.6:
            variables = [self._variable(array=rng.random() < 0.25) for _ in range(rng.randint(1, 3))]
            starts = [f"{part} = {self._expression(1)};" for variable in variables for part in variable.elements]
            # Under @*, a block with a disable can wake itself for ever in Icarus.
            listed = " or ".join(part for vector in self.readable for part in vector.elements)
            keyword = f"always @({listed})" if self.has_x else "always_comb"
            self.readable += variables
            lines += [f"{variable};" for variable in variables]
            lines.append(
                f"{keyword} begin {' '.join(starts)}\n{self._statements(variables, '=', rng.randint(1, 3))} end"
            )
            shown += variables
        if registers:
            lines.append(self._clocked(registers))
        parts = [(part, vector) for vector in registers + shown for part in vector.elements]
        self.width = sum(vector.width for _, vector in parts)
        self.state = [
            f"{part}[{index}]"
            for part, vector in parts
            if vector in registers
            for index in range(vector.low, vector.high + 1)[:: 1 if vector.left >= vector.right else -1]
        ]
        ports = ", ".join(f"input {shape} {name}" for name, shape in INPUTS.items())
        lines.insert(0, f"module {self.name}(input clock, reset, {ports}, output [{self.width - 1}:0] y);")
        lines.append(f"assign y = {{{', '.join(part for part, _ in reversed(parts))}}};\nendmodule\n")
        self.text = "\n".join(lines)

    def _fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def _variable(self, array=False):
        rng = self.rng
        low = rng.choice([0, 0, 0, 2, -2] if self.has_x else [0, 0, 2])
        bounds = [low + rng.choice([0, 1, 2, 3, 3, 5, 7] if self.has_x else [3, 3, 5, 7]), low][
            :: rng.choice([1, 1, 1, -1])
        ]
        first = rng.choice([0, 0, 1, -1] if self.has_x else [0])
        words = [first, first + (rng.randint(1, 4) if self.has_x else 3)][:: rng.choice([1, -1])] if array else None
        kind = "reg" if self.dialect == "verilog" else rng.choice(["logic", "bit", "bit", "byte"])
        if array and self.has_x:  # Icarus lets x into parts of two-state variables
            kind = "reg"
        if kind == "byte":
            bounds = [7, 0]
        return Vector(self._fresh("v"), *bounds, kind, rng.random() < 0.3, words)

    def _number(self, sized=False):
        rng = self.rng
        width = rng.choice([1, 2, 3, 4, 8])
        value = rng.getrandbits(width)
        return rng.choice([f"{width}'d{value}", f"{width}'sh{value:x}", *[str(value), f"'h{value:x}"] * (not sized)])

    def _index(self, low, high):
        """Inside this range, unless x is welcome."""
        rng = self.rng
        if rng.random() < 0.35:
            return str(rng.randint(low, high))
        if low < 0:  # Icarus moves the index to start at 0 in too few bits, unless it is an integer
            return rng.choice(["b + 0", "d + 0", "d - 1", "c - 2"])
        if self.has_x:
            # Icarus misreads a constant select that sticks out of its vector, so the genvar is no index.
            counters = [counter for counter in self.counters if counter != "k"]
            return rng.choice(["d", "c", "b", "e", "d + e", "d - 1", "e * 2", "a[d]", "d[c]", *counters * 3])
        indices = ["d", "a[1:0]", "2'(d + e)", *(f"2'($unsigned({counter}))" for counter in self.counters)]
        return f"{low} + {rng.choice(indices if high - low >= 3 else ['e'] if high > low else ['0'])}"

    def _reference(self, vector):
        rng, text, kind = self.rng, vector.name, self.rng.random()
        if vector.words:
            text += f"[{self._index(*sorted(vector.words))}]"
        if kind < 0.55 or vector.kind == "whole" or (self.has_x and vector.kind in ("bit", "byte")):
            return text
        if kind < 0.72:
            return f"{text}[{self._index(vector.low, vector.high)}]"
        if kind < 0.82 or vector.width == 1:
            ends = sorted((rng.randint(vector.low, vector.high) for _ in range(2)), reverse=vector.left >= vector.right)
            return f"{text}[{ends[0]}:{ends[1]}]"
        up, down = self._index(vector.low, vector.high - 1), self._index(vector.low + 1, vector.high)
        return f"{text}[{rng.choice([f'{up} +: 2', f'{down} -: 2'])}]"

    def _expression(self, depth, sized=False):
        rng, kind = self.rng, self.rng.random()

        def operand(sized=sized):
            return self._expression(rng.randrange(depth), sized)

        if depth == 0:
            if kind < 0.015 and self.has_x:
                return rng.choice(["1'bx", "3'b1x0"])
            if kind < 0.75:
                return self._reference(rng.choice(self.readable))
            sized_counters = [counter for counter in self.counters if counter != "k" or not sized]
            return rng.choice([self._number(sized), self._number(sized), *sized_counters, *["P"] * (not sized)])
        if kind < 0.5:
            return f"({operand()} {rng.choice(_BINARY + ['/', '%', '==='] * self.has_x)} {operand()})"
        if kind < 0.6:
            return f"({rng.choice('-~!&|^')}{operand()})"
        if kind < 0.7:
            return f"({operand()} ? {operand()} : {operand()})"
        if kind < 0.75:
            return f"{rng.choice(['$signed', '$unsigned'])}({operand(True)})"
        if kind < 0.82:
            return f"{{{operand(True)}, {operand(True)}}}"
        if kind < 0.92 and (functions := [routine for routine in self.routines if routine[0] == "f"]):
            return f"{rng.choice(functions)}({operand()}, {operand()})"
        if self.dialect == "system":
            return rng.choice(
                [
                    f"(4'({operand()}) inside {{4'd{rng.randrange(16)}, [4'd{rng.randrange(6)}:4'd6], 4'b1?0?}})",
                    f"{rng.choice(['int', 'byte', '3', 'signed'])}'({operand(True)})",
                    f"$countones({operand(True)})",
                    f"$onehot0({operand(True)})",
                    f"(3'({operand()}) ==? 3'b1?0)",
                ]
            )
        return self._expression(0, sized)

    def _statements(self, targets, equals, depth):
        return "\n".join(self._statement(targets, equals, depth) for _ in range(self.rng.randint(1, min(3, depth + 1))))

    def _statement(self, targets, equals, depth):
        rng, kind, system = self.rng, self.rng.random(), self.dialect != "verilog"

        def block():
            return f"begin {self._statements(targets, equals, rng.randrange(depth))} end"

        if depth == 0 or kind < 0.25:
            return self._simple_statement(targets, equals)
        if kind < 0.5:
            check = rng.choice(["", "", "unique ", "priority "]) * (self.dialect == "system")
            return f"{check}if ({self._expression(rng.randrange(3))}) {block()}" + rng.choice(["", f" else {block()}"])
        if kind < 0.72:
            keyword = rng.choice(["case", "case", "casez", "casex"])
            digits = "0011" + {"case": "", "casez": "?", "casex": "?x"}[keyword]
            width, may_vary = rng.randint(1, 3), self.has_x or keyword == "case"  # Verilator has no varying patterns

            def label():
                pattern = f"{width}'b{''.join(rng.choices(digits, k=width))}"
                return rng.choice([pattern] * 6 + [str(rng.randrange(4))] + [self._expression(0)] * may_vary)

            arms = [
                f"{', '.join(label() for _ in range(rng.choice([1, 1, 2])))}: {block()}"
                for _ in range(rng.randint(1, 4))
            ]
            if rng.random() < 0.6:
                arms.insert(rng.randint(0, len(arms)), f"default: {block()}")
            check = rng.choice(["", "(* parallel_case, full_case *) ", *["unique ", "priority "] * system])
            return f"{check}{keyword} ({rng.choice(['d', 'c', self._expression(1)])}) {' '.join(arms)} endcase"
        name = self._fresh("block")
        if kind < 0.78:
            self.blocks.append(f"disable {name};")
            text = f"begin : {name} {self._statements(targets, equals, depth - 1)} end"
            self.blocks.pop()
            return text
        if len(self.counters) > 1:
            return block()
        counter, outer = self._fresh("i"), self.blocks
        self.counters.append(counter)
        self.blocks = [*outer, f"disable {name};", *["break;"] * system]
        self.blocks += ["continue;"] * (self.dialect == "system")  # with it, Icarus can loop for ever
        body = block()
        self.counters.pop()
        self.blocks = outer
        up, step = f"for ({counter} = 0; {counter} <", f"{counter} = {counter} + 1"
        # Icarus never ends a repeat whose count is x, as it is before the inputs arrive.
        loops = [
            f"{up} {rng.randint(1, 3)}; {step}) {body}",
            f"{up} d; {step}) {body}",
            f"{up} 3; {step}) begin {body} if (a[{counter}]) {counter} = 3; end",
            f"for ({counter} = 3; {counter} > 0; {counter} = {counter} - {rng.choice([1, 3])}) {body}",
            f"{counter} = d; while ({counter}) begin {counter} = {counter} & ({counter} - 1); {body} end",
            f"{counter} = 1; repeat ({rng.choice(['2', 'd == 1 === 1', '(d > 1 === 1) + 1'])}) {body}",
            *[f"{counter} = 0; do begin {counter}++; {body} end while ({counter} < d);"] * system,
        ]
        kinds = ["integer", "reg [2:0]", *["int"] * system]
        return f"begin : {name} {rng.choice(kinds)} {counter}; {rng.choice(loops)} end"

    def _simple_statement(self, targets, equals):
        rng, kind, value = self.rng, self.rng.random(), self._expression(self.rng.randrange(3))
        target = self._reference(first := rng.choice(targets))
        exits = self.blocks + [f"return {value};"] * (bool(self.in_function) and self.dialect != "verilog")
        if kind < 0.15 and exits:
            return f"if ({self._expression(1)}) {rng.choice(exits)}"
        if (
            kind < 0.25
            and (others := [other for other in targets if other is not first])
            and self.dialect != "two-state"
        ):
            return f"{{{target}, {self._reference(rng.choice(others))}}} {equals} {value};"
        tasks = [routine for routine in self.routines if routine[0] == "t"]
        if kind < 0.35 and tasks and equals == "=" and not self.in_function:
            return f"{rng.choice(tasks)}({value}, {self._expression(0)}, {target});"
        if kind < 0.5 and equals == "=" and self.dialect == "system":
            return rng.choice([f"{target} {rng.choice(['+', '-', '^', '<<', '>>>', '*'])}= {value};", f"{target}++;"])
        return f"{target} {equals} {value};"

    def _routine(self):
        rng, outer = self.rng, self.readable
        p, q, result = (self._variable() for _ in range(3))
        is_task = rng.random() < 0.3
        name = self._fresh("t" if is_task else "f")
        self.readable, self.in_function = [p, q, *outer], None if is_task else name
        ports = f"input {p}, input {q}"
        start = f"{result.name} = {self._expression(1)};"
        self.readable.append(result)
        body = f"{start} {self._statements([result, p], '=', 2)}"
        self.readable, self.in_function = outer, None
        self.routines.append(name)
        if is_task:
            return f"task automatic {name}({ports}, output {result}); begin {body} end endtask"
        header = f"function automatic {result.type.removeprefix('reg')} {name}({ports});"
        return f"{header} {result}; begin {body} {name} = {result.name}; end endfunction"

    def _generate(self, wire):
        routines, self.routines = self.routines, []
        self.counters.append("k")
        one, other = self._expression(2), self._expression(1)
        self.counters.pop()
        self.routines = routines
        return f"""wire [3:0] {wire.name}; genvar k; generate for (k = 0; k < 4; k = k + 1) begin : each
            if (k == (P & 3)) assign g[k] = {one}; else begin : other wire [k:0] w = {other}; assign g[k] = ^w; end
            end endgenerate"""

    def _aggregates(self):
        rng, value = self.rng, lambda: self._expression(1)
        order = rng.choice(["[1:0]", "[0:1]"])
        steps = [
            f"s[e].high = {value()};",
            f"s[{rng.randrange(2)}].low[{rng.choice(['d', '2'])}] = {value()};",
            f"s[e] = '{{low: 4'({value()}), high: 2'({value()})}};",
            f"s = '{{{rng.randrange(2)}: pair'({value()}), default: '1}};",
            f"s = {{<<{rng.choice(['', '2', '3', '5'])}{{s}}}};",
            f"u[!e] = s[e]; u[e].low = {value()};",
            "foreach (u[j]) s[j].low += u[j].high + j;",
            "w = u; s[0] = w[e];",
            "u = '{s[1], s[0]};",
            f"case (d) inside [0:1]: s[0].high = {value()}; 2'b?0: s[1] = u[0]; endcase",
            "s[0].high = 2'(u == w);",
            f"{{<<{rng.choice(['', '2', '4'])}{{s}}}} = {{a, b, c, e}};",
        ]
        return f"""typedef struct packed {{ logic [1:0] high; logic signed [3:0] low; }} pair;
            pair {order} s; pair u {rng.choice(["[1:0]", "[0:1]"])}, w [2];
            always_comb begin s = {{a, b, ~a}}; u[0] = {{d, b}}; u[1] = {{c, c}}; w = '{{default: '0}};
            {" ".join(rng.choices(steps, k=4))} end"""

    def _clocked(self, registers):
        rng, body = self.rng, self._statements(registers, "<=", self.rng.randint(1, 3))
        block = f"begin {body} end"
        clear = " ".join(f"{part} <= {self._number()};" for part in rng.choice(registers).elements)
        return rng.choice(
            [
                f"always @(posedge clock) begin {body} end",
                f"always @(posedge clock) begin {body} if (reset) begin {clear} end end",
                f"always @(posedge clock or posedge reset) if (reset) begin {clear} end else begin {body} end",
                f"wire go = !reset; always @(negedge go, posedge clock) if (go) {block} else begin {clear} end",
            ]
        )

    def disagreement(self, vectors, before, after):
        """Given the simulator's `y` before and after each clock edge. Each step starts from the simulator's state."""
        try:
            circuit = read_text(self.text, ".v" if self.dialect == "verilog" else ".sv")
        except RelucError as error:
            return f"refused: {error}"
        interface, state = circuit.interface, len(self.state)
        names = ["reset", *(f"{name}[{at}]" for name, at in _input_bits()), *self.state]
        columns = np.hstack([vectors, before[:, :state], np.zeros((len(vectors), 1), int)])
        found = three_valued(
            circuit, columns[:, [_position(names, label) for label in interface.inputs]].astype(np.uint8) & 1
        )
        places = [
            _position(self.state, label) for label in interface.inputs[len(interface.inputs) - len(interface.resets) :]
        ]
        if -1 in places:
            return f"state that should not be: {interface.inputs}"
        if list(interface.resets) != before[0, places].tolist():
            return f"resets {interface.resets}"
        expected = np.hstack([before, after[:, places]])
        wrong = (expected != X) & (found != expected) & (before[:, :state] != X).all(axis=1, keepdims=True)
        for step, column in np.argwhere(wrong)[:1]:
            given = dict(zip(names, columns[step].tolist(), strict=False))
            return f"{interface.outputs[column]} is {found[step, column]}, not {expected[step, column]}: {given}"
        return None


def _position(names, name):
    return names.index(name) if name in names else -1


def _input_bits():
    return [
        *(("a", at) for at in range(4)),
        *(("b", at) for at in range(4)),
        ("c", 2),
        ("c", 1),
        ("c", 0),
        ("d", 0),
        ("d", 1),
        ("e", 0),
    ]


def is_installed(dialect):
    """Icarus before version 13 lacks break and continue."""
    program, flag, wanted = ("verilator", "--version", 5) if dialect == "system" else ("iverilog", "-V", 13)
    if not shutil.which(program):
        return False
    printed = subprocess.run([program, flag], capture_output=True, text=True, check=False).stdout
    return int(re.search(r"\d+", printed)[0]) >= wanted


def disagreements(seeds, dialect):
    """Each module on which reluc and the simulator differ, with how."""
    modules = [RandomBehaviour(seed, dialect) for seed in seeds]
    vectors = mixed_vectors(1 + INPUT_BITS, STEPS, seeds[0])
    vectors[:, 0] = np.arange(STEPS) % 7 == 5
    printed = _simulate(modules, vectors, dialect)
    found = []
    for number, module in enumerate(modules):
        rows = np.array([["01xz".index(bit) for bit in row[number].lower()[::-1]] for row in printed]).clip(max=X)
        if how := module.disagreement(vectors, rows[::2], rows[1::2]):
            found.append((module, how))
    return found


def _simulate(modules, vectors, dialect):
    lines = [f"module bench; reg clock = 0; reg [{INPUT_BITS}:0] x = 0, steps [0:{STEPS - 1}]; integer n;"]
    for module in modules:
        lines.append(f"wire [{module.width - 1}:0] y{module.name};")
        lines.append(
            f"{module.name} u{module.name}(clock, x[0], x[4:1], x[8:5], x[11:9], x[13:12], x[14], y{module.name});"
        )
    show = "".join(f'$write(" %b", y{module.name});' for module in modules)
    lines.append(f'task show; begin $write("\\n@"); {show} $write("\\n"); end endtask initial begin')
    lines += [f"steps[{at}] = {INPUT_BITS + 1}'b{''.join(map(str, row[::-1]))};" for at, row in enumerate(vectors)]
    # The inputs change in every step, which wakes every block, and they settle before a reset rises.
    lines.append(f"x = 0; for (n = 0; n < {STEPS}; n = n + 1) begin")
    lines.append("#1 x[14:1] = ~steps[n][14:1]; #1 x[14:1] = steps[n][14:1]; #1 x[0] = steps[n][0];")
    lines.append("#1 show; clock = 1; #1 show; clock = 0; end $finish; end endmodule")
    if dialect == "system":
        build = [
            "verilator",
            "--binary",
            "--no-assert",
            "-Wno-fatal",
            "-Wno-lint",
            "-Wno-style",
            "--top",
            "bench",
            "bench.sv",
        ]
        build += ["-O0", "--unroll-count", "1", "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0"]
        commands = [build, ["obj_dir/Vbench"]]
    else:
        generation = "-g2005" if dialect == "verilog" else "-g2012"
        commands = [
            [
                "iverilog",
                generation,
                "-gstrict-expr-width",
                "-o",
                "bench",
                "bench.sv" if generation == "-g2012" else "bench.v",
            ],
            ["vvp", "-n", "bench"],
        ]
    with TemporaryDirectory() as folder:
        for name in ("bench.v", "bench.sv"):
            Path(folder, name).write_text("".join(module.text for module in modules) + "\n".join(lines))
        for command in commands:
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, timeout=PATIENCE)
            if result.returncode:
                errors = [
                    line for line in result.stderr.splitlines() if re.search("error|assert|sorry", line, re.IGNORECASE)
                ]
                raise ChildProcessError("\n".join([f"{command[0]} failed:", *errors[:20]]))
    return [line.split()[1:] for line in result.stdout.splitlines() if line.startswith("@")]
