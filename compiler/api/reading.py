"""`read`: a circuit from a file in any format, or from a Python function in one."""

import re
from collections.abc import Sequence
from typing import Any

from reluc.grammar import formats
from reluc.grammar.options import texts_in
from reluc.grammar.source import Source
from reluc.ir.circuit import Circuit
from reluc.ir.errors import RelucError

_PYTHON = re.compile(r"(.+\.py)(?::(\w+))?", re.IGNORECASE | re.DOTALL)


def read(*sources: formats.FilePath | Sequence[formats.FilePath], **options: Any) -> Circuit:
    """Read one circuit from a file, or from several that hold Verilog modules or BLIF models, in a list or not.

    The suffix picks the reader, unless `format` does. The path "-" is standard input, and gzip is undone.
    For `cipher.py` or `cipher.py:encrypt`, the file is run and its function is traced.
    The options are the fields of `ReadOptions`.
    """
    paths, chosen = [path for group in sources for path in texts_in(group, "a source")], formats.read_options(options)
    functions = [match for path in paths if (match := _PYTHON.fullmatch(path))]
    if not functions or chosen.format:
        return formats.read(paths, **options)
    if len(paths) > 1:
        raise RelucError(f"a Python function is in one file, which may import others, and {len(paths)} were given")
    from reluc.api.tracing.files import read_python

    path, name = functions[0].groups()
    return formats.specialised(read_python(Source.open(path), name or chosen.top, chosen.parameters), chosen)
