"""A progress bar on standard error, for work that turns out to take over two seconds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_DELAY_SECONDS = 2.0
_already_showing = ContextVar("already_showing", default=False)


@contextmanager
def track(task: str, total: int, show: bool | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps.

    `show=None` shows the bar in a terminal or notebook only. The outermost bar hides inner ones.
    """
    if show is None:
        show = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    finished = threading.Event()
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1

    def draw() -> None:
        if finished.wait(_DELAY_SECONDS):
            return
        from tqdm import tqdm

        with tqdm(desc=task, total=total, initial=done, leave=False, miniters=0) as bar:
            while not finished.wait(0.2):
                bar.update(done - bar.n)

    # A thread keeps the clock ticking while the sampler blocks in native code.
    painter = threading.Thread(target=draw, daemon=True)
    if show and not _already_showing.get():
        painter.start()
    token = _already_showing.set(True)
    try:
        yield advance
    finally:
        _already_showing.reset(token)
        finished.set()
        if painter.is_alive():
            painter.join()
