"""A progress bar, for work that turns out to take over two seconds."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

_DELAY_SECONDS = 2.0
_already_showing = ContextVar("already_showing", default=False)


def _in_notebook() -> bool:
    shell = "ipykernel" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


class _NotebookLine:
    """One output that is rewritten. A notebook would keep every line sent to standard error."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._output = import_module("IPython.display").display(
            {"text/plain": ""}, raw=True, display_id=True
        )

    def write(self, text: str) -> None:
        self._output.update({"text/plain": text.strip()}, raw=True)


@contextmanager
def track(task: str, total: int, show: bool | None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps.

    `show=None` shows the bar in a terminal or notebook only. The outermost bar hides inner ones.
    """
    if show is None:
        show = _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    finished = threading.Event()
    done = 0

    def advance() -> None:
        nonlocal done
        done += 1

    def draw() -> None:
        if finished.wait(_DELAY_SECONDS):
            return
        from tqdm import tqdm

        screen: Any = _NotebookLine() if _in_notebook() else None
        with tqdm(
            desc=task, total=total, initial=done, leave=False, miniters=0, file=screen
        ) as bar:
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
