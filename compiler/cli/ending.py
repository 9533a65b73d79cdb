"""How the process ends. Status 1 means "not equivalent", so no other failure may reach Python's or click's default."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from reluc.ir.errors import RelucError

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_BY_SIGNAL = 128  # plus the signal's number, as shells report it
_BROKEN_PIPE = _BY_SIGNAL + 13
# Cleaning up takes less than this. A stop that takes longer waits for a busy thread, or was swallowed by a library.
_PATIENCE_SECONDS = 2.0


def reported(error: BaseException) -> int:
    """Say what went wrong, and return the exit status for it."""
    if isinstance(error, KeyboardInterrupt):
        return _BY_SIGNAL + signal.SIGINT
    if isinstance(error, BrokenPipeError):
        return _BROKEN_PIPE
    with suppress(OSError, ValueError):  # standard error may be what failed
        print(f"reluc: {_message(error)}", file=sys.stderr, flush=True)
    return error.status if isinstance(error, RelucError) else RelucError.status


def _message(error: BaseException) -> str:
    match error:
        case RelucError():
            return str(error)
        case MemoryError():
            return "out of memory"
        case OSError(strerror=str(cause)):
            return f"{error.filename}: {cause}" if error.filename else f"cannot go on: {cause}"
    if sys.flags.dev_mode:
        traceback.print_exception(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"internal error, {type(error).__name__} at {place.filename}:{place.lineno}: {error}\n"
        "reluc: PYTHONDEVMODE=1 shows the calls that led there"
    )


def run_and_exit(work: Callable[[], object]) -> NoReturn:
    """A signal to stop ends the child processes, and then unwinds the stack, which removes scratch files."""
    received: list[int] = []

    def interrupt(*_: object) -> NoReturn:
        _end_children()
        raise KeyboardInterrupt

    def stop(number: int, _: object) -> None:
        if received:  # a second signal would cut the cleaning short
            return
        received.append(number)
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGALRM, interrupt)
            signal.setitimer(signal.ITIMER_REAL, _PATIENCE_SECONDS, _PATIENCE_SECONDS)
        interrupt()

    status = 0
    try:
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, stop)
        try:
            work()
        except SystemExit as request:
            if not isinstance(request.code, int | None):
                raise
            status = request.code or 0
        if sys.stdout and not status:
            sys.stdout.flush()
    except BaseException as error:
        status = _BY_SIGNAL if received else reported(error)
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    _drop_unwritable_output()
    if received:
        status = _BY_SIGNAL + received[0]
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_REAL, 0)
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:  # Python would wait for them
            _end_children()
            os._exit(status)
    gc.freeze()  # spares the collection at exit
    sys.exit(status)


def _end_children() -> None:
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.terminate()


def _drop_unwritable_output() -> None:
    """Python would try to write it again at exit, and complain."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
