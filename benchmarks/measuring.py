"""Timing and tables for the benchmarks."""

import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
Timed = tuple[str, float, str, float]
"""The work and our time for it; the peer and its time."""


def seconds(work: Callable[[], object], repeats: int = 5, *, warm: bool = True) -> float:
    """The median time, after one run that fills the caches."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_turns(works: Sequence[Callable[[], object]], repeats: int) -> list[float]:
    """The median time of each. They take turns, so that a busy spell slows them alike."""
    rounds = [[seconds(work, 1, warm=False) for work in works] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def duration(value: float) -> str:
    unit, size = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("µs", 0)) if value >= s
    )
    return f"{value / (size or 1e-6):.3g} {unit}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row at a time as each is measured."""
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header)):
        print(f"| {' | '.join(cells)} |")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def print_ratios(title: str, sections: Iterable[Callable[[], Iterable[Timed]]]) -> None:
    rows = (
        (work, duration(ours), peer, duration(theirs), f"{float(f'{theirs / ours:.3g}'):,g}x")
        for section in sections
        for work, ours, peer, theirs in section()
    )
    print_table(title, ("Work", "bayesdiff", "Peer", "Its time", "Ratio"), rows)
