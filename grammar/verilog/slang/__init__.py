"""The slang route: slang parses, elaborates and types the source, and we run its tree on literals as a simulator would.

`front_end` calls slang. `hierarchy` walks the instances, `processes` turns always blocks into logic and flip-flops,
and `statements` and `expressions` run their bodies on the state in `variables`. The classes of these steps form one
chain, from `Signals` up to `Hierarchy`.
"""

import atexit
import gc
import sys
from collections.abc import Mapping
from typing import Final

from reluc.grammar.verilog.design import Design, elaborate
from reluc.grammar.verilog.program import Program
from reluc.grammar.verilog.slang.front_end import FrontEnd
from reluc.grammar.verilog.slang.hierarchy import Hierarchy
from reluc.ir.circuit import Circuit
from reluc.ir.errors import LimitError, RelucError

# The walks recurse on the nesting of the source, which the front end limits. Python keeps such frames on the heap.
_FRAMES: Final = 1_000_000

# pyslang prints a complaint for each of its objects that the last collection misses.
atexit.register(gc.unfreeze)


def read_with_slang(program: Program, parameters: Mapping[str, str], mistake: RelucError | None) -> Circuit:
    """`mistake` is what to raise if slang finds a syntax error too."""
    front_end = FrontEnd(program, parameters, mistake)
    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(max(frames, _FRAMES))
    try:
        return elaborate(lambda exact: Hierarchy(Design(program, exact), front_end).build())
    except RecursionError:
        raise program.error("the source nests too deep", program.modules[program.top].line, kind=LimitError) from None
    finally:
        sys.setrecursionlimit(frames)
