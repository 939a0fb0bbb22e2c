"""A batch on one core, two processes and a Dask cluster, and its memory. Linux only."""

import multiprocessing
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from measuring import duration, one_core, print_table

import bayesdiff as bd

Measured = tuple[pd.DataFrame, float, int]
# Default rows are over too soon to be worth sending anywhere, so three of the five are sampled.
FAMILIES = {"delay": "student_t", "time": "gamma", "spend": "hurdle_gamma"}


def experiment(comparisons: int) -> pd.DataFrame:
    """Two arms of 200 in each segment, with five metrics of unlike shapes."""
    rng, rows = np.random.default_rng(1), comparisons // 5 * 400
    return pd.DataFrame(
        {
            "segment": np.arange(rows) // 400,
            "arm": np.resize(["A", "B"], rows),
            "height": rng.normal(170, 9, rows),
            "delay": rng.standard_t(3, rows),
            "time": rng.gamma(2, 3, rows),
            "spend": rng.lognormal(2, 1, rows) * (rng.random(rows) < 0.2),
            "clicked": rng.random(rows) < 0.3,
        }
    )


def measure(comparisons: int, **where: object) -> Measured:
    """The rows, the time, and the peak memory of this process with its children."""
    frame, peak, done = experiment(comparisons), 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.5):
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in family))

    threading.Thread(target=watch).start()
    start, named = time.perf_counter(), {"by": "arm", "control": "A", "segments": "segment"}
    named["family"] = FAMILIES
    rows = bd.batch(frame, metrics=list(frame)[2:], engine="embedded", rng=1, **named, **where)
    done.set()
    return rows, time.perf_counter() - start, peak


def on_one_core(comparisons: int) -> Measured:
    with one_core():
        return measure(comparisons, workers=1)


def on_two_processes(comparisons: int) -> Measured:
    return measure(comparisons, workers=2)


def on_dask_losing_a_worker(comparisons: int) -> Measured:
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", silence_logs=50, **settings) as cluster,
        Client(cluster) as client,
    ):
        killer = threading.Timer(5, psutil.Process(cluster.workers[0].pid).kill)
        killer.start()
        measured = measure(comparisons, executor=client.get_executor())
        if killer.is_alive():
            killer.cancel()
            raise RuntimeError("the batch ended before a worker was killed; make it longer")
        return measured


def rows() -> Iterator[list[object]]:
    first = None
    for way, comparisons in (
        (on_one_core, 1000),
        (on_two_processes, 1000),
        (on_dask_losing_a_worker, 1000),
        (on_two_processes, 5000),
    ):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            table, taken, peak = fresh.submit(way, comparisons).result()
        first = first or (table, taken)
        same = ("yes" if table.equals(first[0]) else "NO") if comparisons == 1000 else "–"
        speed = first[1] / taken * comparisons / 1000
        name = way.__name__.replace("_", " ").capitalize().replace("dask", "Dask")
        yield [name, comparisons, duration(taken), f"{speed:.2f}x", f"{peak / 1e6:.0f} MB", same]


def main() -> None:
    print_table(
        "Batches", ("Where", "Comparisons", "Time", "Speed", "Peak memory", "Same rows"), rows()
    )
