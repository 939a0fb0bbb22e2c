"""Running many independent tasks on any executor, a few at a time."""

import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any

Task = Callable[[], Any]
Tasks = Iterator[tuple[range, Task]]
"""Each with the positions of the items that it deals with."""
Outcomes = Generator[tuple[range, Any]]
_CLUSTER_WINDOW = 256
_FEWEST_FOR_PROCESSES = 16  # fewer finish before new processes have imported SciPy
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
        with _deaf_to_ctrl_c():  # which workers inherit, long before their initializer runs
            pool.submit(int)
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler or signal.SIG_DFL)
        yield


def outcomes(tasks: Tasks, count: int, executor: Executor | None, workers: int | None) -> Outcomes:
    """Each task's positions with its value, or what its executor raised, as it finishes."""
    if executor is not None:
        yield from _windowed(tasks, executor, _CLUSTER_WINDOW, cancels=True)
        return
    if workers in (None, 1) or count < _FEWEST_FOR_PROCESSES:
        for items, task in tasks:
            yield items, task()
            if items.start == 0:  # which paid for the imports
                start, first = time.perf_counter(), items.stop
            elif workers is None and _is_long(
                time.perf_counter() - start, items.stop - first, count - items.stop
            ):
                break
        else:
            return
    with _local_pool(workers := workers or cores()) as pool:
        # Shutting down ends its tasks, and loky would trip over any that had been cancelled.
        yield from _windowed(tasks, pool, 3 * workers, cancels=False)


def _is_long(seconds: float, done: int, left: int) -> bool:
    """Whether what is left would repay starting processes, and sending them each task."""
    each = seconds / done
    return seconds > 0.3 and each > 0.004 and each * left > 5 and cores() > 1


def _windowed(tasks: Tasks, executor: Executor, window: int, *, cancels: bool) -> Outcomes:
    """Only `window` tasks exist at once, so that memory does not grow with their number."""
    pending: dict[Future[Any], range] = {}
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
                yield pending.pop(future), _outcome(future)
    except BaseException:
        for future in pending if cancels else ():
            future.cancel()
        raise


def _outcome(future: Future[Any]) -> Any:
    """Each kind of executor has its own error for a lost worker. Python's own mean a bug."""
    try:
        return future.result()
    except ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError:
        raise
    except Exception as error:
        return error
