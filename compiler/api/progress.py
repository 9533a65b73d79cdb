"""A line on the terminal that says what long work is doing."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress(steps: int | None = None) -> Iterator[Callable[[str], None]]:
    """Yields a function to call with the name of each step as it begins. Nothing shows unless standard error is a
    terminal and the work takes over a second."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    layout = "{desc} [{n}/{total}, {elapsed}]" if steps else "{desc} [{elapsed}]"
    finished = threading.Event()
    with tqdm(total=steps, bar_format=layout, delay=_QUIET_SECONDS, leave=False, miniters=0) as bar:

        def begin(step: str) -> None:
            bar.set_description_str(step, refresh=False)
            bar.update()

        def tick() -> None:  # keeps the clock moving inside a long step
            while not finished.wait(_QUIET_SECONDS):
                bar.update(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield begin
        finally:
            finished.set()
            clock.join()
