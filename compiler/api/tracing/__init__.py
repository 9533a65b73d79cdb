"""Tracing: running a Python function on symbolic integers, to get a word-level Circuit.

`values` records each operation with the range of its result. `emission` turns the record into cells, and `tracer`
joins the two at the ports.
"""

from reluc.api.tracing.helpers import lookup, maximum, minimum, named, where
from reluc.api.tracing.tracer import trace
from reluc.api.tracing.widths import signed

__all__ = ["lookup", "maximum", "minimum", "named", "signed", "trace", "where"]
