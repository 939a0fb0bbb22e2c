"""How many cores a fit may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_sharing = ContextVar("sharing", default=False)


def cores() -> int:
    if _sharing.get():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_core() -> Iterator[None]:
    """For a fit that is itself one of many running side by side. The draws do not change."""
    token = _sharing.set(True)
    try:
        yield
    finally:
        _sharing.reset(token)
