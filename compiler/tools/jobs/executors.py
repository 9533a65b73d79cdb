"""The places where jobs run. An executor calls one function on many tuples of arguments, and yields each call's
position and result as it finishes. Closing it stops the calls that are left."""

import logging
import signal
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from reluc.ir.errors import RelucError

Function = Callable[..., Any]
Calls = Sequence[tuple[Any, ...]]
Results = Generator[tuple[int, Any]]
Executor = Callable[[Function, Calls], Results]

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 10  # after which a worker exits, so that none outlives a killed sweep for long


@dataclass(frozen=True)
class Lost:
    """In place of the result of a call that took its process down."""

    cause: str = "the job's process died, perhaps for lack of memory"


def choose_executor(calls: int, jobs: int | None, cluster: str | None) -> Executor:
    if jobs is not None and jobs < 0:
        raise RelucError("the number of jobs must not be negative")
    if cluster is not None:
        if jobs is not None:
            raise RelucError("a cluster sets its own number of workers; give --jobs or --cluster, not both")
        return partial(on_cluster, cluster)
    return in_this_process if jobs == 0 or calls <= 1 else partial(in_processes, jobs)


def in_this_process(function: Function, calls: Calls) -> Results:
    for position, arguments in enumerate(calls):
        yield position, function(*arguments)


def in_processes(count: int | None, function: Function, calls: Calls) -> Results:
    """Each worker is a pool of its own, since a process that dies fails every call in its pool."""
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

    import loky

    def new_pool() -> Any:
        start = partial(_start_worker, scratch.name, warnings.formatwarning)
        quiet = {"TQDM_DISABLE": "1"}  # the sweep shows the progress
        return loky.ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=start, env=quiet)

    scratch = tempfile.TemporaryDirectory(prefix="reluc-", ignore_cleanup_errors=True)
    waiting = deque(enumerate(calls))
    idle = [new_pool() for _ in range(min(count or loky.cpu_count(), len(calls)))]
    busy: dict[Future[Any], tuple[int, Any]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                (position, arguments), pool = waiting.popleft(), idle.pop()
                busy[pool.submit(function, *arguments)] = position, pool
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                position, pool = busy.pop(future)
                died = isinstance(future.exception(), BrokenExecutor)
                idle.append(new_pool() if died else pool)
                yield position, Lost() if died else future.result()
    finally:
        with scratch:
            for _, pool in busy.values():
                pool.shutdown(kill_workers=True)
            for pool in idle:
                pool.shutdown()


def _start_worker(scratch: str, format_warning: Function) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and only the parent should answer
    tempfile.tempdir = scratch  # a worker that is killed cannot clean up, so the parent does
    vars(warnings)["formatwarning"] = format_warning


def on_cluster(address: str, function: Function, calls: Calls) -> Results:
    """The scheduler moves the calls of a dead worker to another, and gives up on one that has seen several die."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise RelucError("--cluster needs Dask; install it with: pip install 'reluc[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RelucError(f'no Dask scheduler answers at "{address}": {error}') from None

    def attempt(positions: Sequence[int]) -> Results:
        futures = {client.submit(function, *calls[position], pure=False): position for position in positions}
        for future in as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except KilledWorker:
                yield futures[future], Lost()
            except Exception as error:  # the function catches its own, so the cluster is at fault
                raise RelucError(f'the cluster at "{address}" failed: {error!r}') from None

    with silence_logging_cmgr(logging.CRITICAL), client:  # Dask would log tracebacks of what is reported here
        suspects = []
        for position, result in attempt(range(len(calls))):
            if isinstance(result, Lost):
                suspects.append(position)
            else:
                yield position, result
        # The scheduler also blames the calls that were queued behind the culprit, so each gets a run alone.
        for position in suspects:
            yield from attempt([position]) if len(suspects) > 1 else [(position, Lost())]
