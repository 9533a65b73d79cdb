"""Fuzz our own Verilog reader with atheris, a token at a time. Any outcome but a circuit or a RelucError is a finding.

python tests/fuzz_verilog.py CORPUS_FOLDER -max_total_time=300 -rss_limit_mb=2000 -timeout=60
"""

import random
import re
import sys
from importlib import import_module

import atheris
import numpy as np

from reluc.grammar.options import ReadOptions
from reluc.ir.errors import RelucError

# Loaded before the instrumentation starts, since Numba cannot compile instrumented code.
for name in ("reluc.grammar.ordering", "lark", "gmpy2"):
    import_module(name)
with atheris.instrument_imports(include=["reluc"]):
    from reluc.grammar import verilog
    from reluc.grammar.source import Source


TOKEN = re.compile(rb"\\\S+\s|\d*'s?[bodh]\w+|[`$]?\w+|\s+|.", re.DOTALL)
WORDS = rb"""0 1 -1 33 4294967296 1'bx 'bx 1'b0 2'sd3 "s" "" 1.5 \a[0] \ { } ( ) [ ] [0] [1:0] : +: -: , ; . # ? = <=
    === ** / % << >>> - ~ & {0{ $clog2 $signed (* *) /* // ` `define `ifdef `else `endif `default_nettype none
    input output wire reg signed assign parameter localparam supply1 initial if else begin end module endmodule and
    not""".split()


def mutate(data, max_size, seed):
    rng = random.Random(seed)
    if rng.random() < 0.1 or not data:
        return atheris.Mutate(data, max_size)
    tokens = TOKEN.findall(data)
    at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
    alike = [token for token in tokens if token[:1].isalnum() == tokens[at][:1].isalnum()]
    new = rng.choice([[], [rng.choice(WORDS), b" "], [rng.choice(alike)], tokens[other : other + rng.randrange(16)]])
    tokens[at : at + rng.choice([0, 1, 1, 1, 3])] = new
    return b"".join(tokens)[:max_size]


def read_once(data):
    try:
        circuit = verilog.read_verilog([Source("fuzz.v", data)], ReadOptions())
    except RelucError as error:
        assert str(error).startswith("fuzz.v")
        return
    readers = np.repeat(np.arange(circuit.nodes), np.diff(circuit.starts))
    assert (circuit.operands >= 0).all() and (circuit.operands >> 1 < readers).all()
    assert (circuit.outputs >= 0).all() and (circuit.outputs >> 1 < circuit.nodes).all()


atheris.Setup(sys.argv, read_once, custom_mutator=mutate)
atheris.Fuzz()
