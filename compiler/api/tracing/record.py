"""The record of one trace, and errors that cite the user's line."""

import dis
import linecache
import sys
import traceback
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

from reluc.ir.errors import RelucError

_LIBRARIES = ("reluc.", "numpy.")


@dataclass(eq=False)
class Record:
    caller: FrameType  # the frame that calls the function
    values: list[Any] = field(default_factory=list)  # the traced ones, each after those that it reads
    names: dict[str, Any] = field(default_factory=dict)  # of inner values
    refusal: RelucError | None = None  # the first, kept in case the function catches it
    notes: set[str] = field(default_factory=set)
    meets_numpy: bool = False  # from then on, a comparison of plain numbers may give a numpy.bool


current: ContextVar[Record | None] = ContextVar("record", default=None)


def note_numpy() -> None:
    if record := current.get():
        record.meets_numpy = True


def users_frame(skipped: int = 1) -> FrameType:
    """The innermost frame that is neither reluc's nor NumPy's. Skipping frames saves the time to look at them."""
    frame = sys._getframe(skipped)
    while frame.f_back and _is_library(frame):
        frame = frame.f_back
    return frame


def _is_library(frame: FrameType) -> bool:
    return bool(frame.f_globals.get("__name__", "").startswith(_LIBRARIES))


def refusal(cause: str, kind: type[RelucError] = RelucError) -> RelucError:
    """An error to raise, at the user's line."""
    frame = users_frame()
    file, place = frame.f_code.co_filename, list(frame.f_code.co_positions())[frame.f_lasti // 2]
    text = linecache.getline(file, frame.f_lineno).rstrip()
    error = kind(cause, file, frame.f_lineno, None if place[2] is None else place[2] + 1, text)
    if record := current.get():
        record.refusal = record.refusal or error
    return error


def explained(error: Exception) -> RelucError | None:
    """A refusal in place of an error that Python or NumPy raised only because it met a traced value."""
    if "arrays used as indices" in str(error):
        cause = "an array of traced values cannot be an index or a mask; use reluc.lookup or reluc.where"
    elif isinstance(error, AttributeError | TypeError) and "Traced" in str(error) and "operand" not in str(error):
        cause = f"this cannot be traced, so write it with operators: {error}"
    else:
        return None
    frames = [(frame, line) for frame, line in traceback.walk_tb(error.__traceback__) if not _is_library(frame)]
    file, line = (frames[-1][0].f_code.co_filename, frames[-1][1]) if frames else ("", 0)
    return RelucError(cause, file, line, text=linecache.getline(file, line).rstrip())


def is_printing() -> bool:
    """Whether the user's line only shows something, so that a value's description will do for its digits."""
    frame = users_frame()
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("print(")


def may_raise(what: str, quietly: bool = False) -> None:
    """Python raises here on some inputs, so the outputs are free there; unless the function could catch that."""
    record, frame = current.get(), users_frame()
    assert record
    outer: FrameType | None = frame
    while outer and outer is not record.caller:
        if _has_handler(outer.f_code, outer.f_lasti):
            raise refusal(f"{what}, and an `except` around it cannot be traced; choose the result with reluc.where")
        outer = outer.f_back
    note = f"reluc: {frame.f_code.co_filename}:{frame.f_lineno}: {what}; what depends on it is a don't-care there"
    if not quietly and note not in record.notes:
        record.notes.add(note)
        print(note, file=sys.stderr)


@lru_cache(1 << 10)
def _has_handler(code: CodeType, offset: int) -> bool:
    """Whether an `except` covers this instruction. `with`, `finally` and comprehensions pass an exception on."""
    bytecode: Any = dis.Bytecode(code)
    while entry := next((one for one in bytecode.exception_entries if one.start <= offset < one.end), None):
        handler = [instruction for instruction in bytecode if instruction.offset >= entry.target]
        names = [instruction.opname for instruction in handler]
        end = names.index("RERAISE")
        if names[0] == "PUSH_EXC_INFO" and (names[1] == "POP_TOP" or "CHECK_EXC_MATCH" in names[:end]):
            return True
        offset = handler[end].offset
    return False
