"""Running many independent tasks on any executor, a few at a time."""

import signal
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from typing import Any

Task = Callable[[], Any]
Outcomes = Generator[tuple[int, Any], None, None]
_CLUSTER_WINDOW = 256
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    import loky

    return loky.cpu_count()


@contextmanager
def _local_pool(workers: int) -> Iterator[Executor]:
    """Processes that need no `__main__` guard in the user's script, and leave Ctrl-C to us."""
    import loky

    pool = loky.ProcessPoolExecutor(
        workers,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=_ONE_THREAD,
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def outcomes(tasks: Iterator[Task], executor: Executor | None, workers: int) -> Outcomes:
    """Each task's position with its value, or what its executor raised, as it finishes."""
    if executor is not None:
        yield from _windowed(enumerate(tasks), executor, _CLUSTER_WINDOW)
    elif workers == 1:
        yield from enumerate(task() for task in tasks)
    else:
        with _local_pool(workers) as pool:
            yield from _windowed(enumerate(tasks), pool, 3 * workers)


def _windowed(tasks: Iterator[tuple[int, Task]], executor: Executor, window: int) -> Outcomes:
    """Only `window` tasks exist at once, so that memory does not grow with their number."""
    pending: dict[Future[Any], int] = {}
    try:
        while True:
            while len(pending) < window and (following := next(tasks, None)):
                key, task = following
                try:
                    pending[executor.submit(task)] = key
                except BrokenExecutor as error:
                    yield key, error
            if not pending:
                return
            # On Windows, Ctrl-C cannot end a wait that has no timeout.
            for future in wait(pending, 0.2, FIRST_COMPLETED).done:
                try:
                    outcome = future.result()
                except Exception as error:
                    outcome = error
                yield pending.pop(future), outcome
    except BaseException:
        for future in pending:
            future.cancel()
        raise
