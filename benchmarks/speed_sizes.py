"""Every public function and command, on 30 rows and on a million."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from measuring import duration, print_table, seconds

import bayesdiff as bd
from bayesdiff.tables.writing import write_table

SIZES = (30, 1_000_000)
Work = dict[str, Callable[[], object]]
_FAMILY_RUN = """
import resource, sys, time, numpy as np, bayesdiff as bd
family, rng = sys.argv[1], np.random.default_rng(1)
for rows in (30, 10**5, 10**6):
    shape = 2, rows // 2
    x, y = rng.gamma(2, 3, shape) if "gamma" in family else rng.standard_t(4, shape)
    if family == "hurdle_gamma":
        x[::2] = y[::3] = 0
    start = time.perf_counter()
    bd.two_groups(x, y, family=family, engine="embedded").loo()
    print(time.perf_counter() - start)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def families() -> Iterator[list[str]]:
    """Each in a process of its own, so that the peak memory is its own. The first size warms up."""
    for family in ("mean", "student_t", "normal", "gamma", "hurdle_gamma", "gamma_shape_rate"):
        output = subprocess.check_output([sys.executable, "-c", _FAMILY_RUN, family])
        _, medium, large, kilobytes = map(float, output.split())
        yield [family, duration(medium), duration(large), f"{kilobytes / 1000:.0f} MB"]


def analyses(table: pd.DataFrame, folder: Path) -> Work:
    x, y, options = table.x, table.y, {"engine": "embedded"}
    paired, estimate = bd.ttest_paired(x, y, **options), bd.two_groups(x, y, **options)

    def saved(plot: Callable[..., plt.Figure], subject: object) -> None:
        figure = plot(subject)
        figure.savefig(io.BytesIO(), format="png")
        plt.close(figure)

    def fresh(result: bd.Result) -> bd.Result:
        return bd.Result(result.fit)  # without its cached LOO

    ranking = partial(lambda: bd.compare({"a": fresh(estimate), "b": fresh(estimate)}))
    work: Work = {
        "`ttest_paired`": partial(bd.ttest_paired, x, y, **options),
        "`ttest_paired`, yes and no": partial(bd.ttest_paired, x > 100, y > 100, **options),
        "`ttest_paired`, ranks": partial(bd.ttest_paired, x, y, family="rank"),
        "`ttest_independent`": partial(bd.ttest_independent, x, y, **options),
        "`ttest_independent`, Student-t": partial(
            bd.ttest_independent, x, y, family="student_t", **options
        ),
        "`ttest_averaged`": partial(bd.ttest_averaged, x, y, **options),
        "`two_groups`": partial(bd.two_groups, x, y, **options),
        "`compare` of two": ranking,
        "`sequential`, every step": partial(bd.sequential, paired),
        "`decide`": estimate.decide,
        "`export`": partial(estimate.export, folder / "export"),
        "`report`": partial(bd.report, paired, folder / "report.html"),
    }
    subjects = dict.fromkeys(bd.plot.__all__, paired)
    subjects |= {"compare": ranking(), "design": bd.design(effect=0.5, n=len(table))}
    return work | {
        f"`plot.{name}`": partial(saved, getattr(bd.plot, name), on)
        for name, on in subjects.items()
    }


def files(table: pd.DataFrame, folder: Path) -> Work:
    import pyreadstat

    table.to_csv(folder / "full.csv", index=False)
    table = table.round(3)
    for suffix in ("csv", "tsv", "xlsx"):
        write_table(table, folder / f"table.{suffix}")
    table.to_parquet(folder / "table.parquet")
    pyreadstat.write_sav(table, str(folder / "table.sav"))
    work: Work = {}
    for name, path in (("CSV, 17 digits", folder / "full.csv"), ("CSV", folder / "table.csv")):
        work[f"`pandas.read_csv`, {name}"] = partial(pd.read_csv, path)
        work[f"`read_table`, {name}"] = partial(bd.read_table, path)
    for suffix in ("tsv", "xlsx", "parquet", "sav"):
        work[f"`read_table`, {suffix}"] = partial(bd.read_table, folder / f"table.{suffix}")
    for command, columns in (
        ("one-sample", "x"),
        ("paired", "xy"),
        ("independent", "xy"),
        ("two-groups", "xy"),
    ):
        line = [
            sys.executable,
            "-m",
            "bayesdiff",
            command,
            folder / "table.csv",
            *columns,
            "--engine=embedded",
        ]
        work[f"`bayesdiff {command}`, a whole process"] = partial(subprocess.check_output, line)
    return work


def follow_ups() -> Iterator[list[str]]:
    x, y = np.random.default_rng(1).normal([[0.2], [0]], [[1], [1.5]], (2, 1000))
    for name, test in (
        ("paired", partial(bd.ttest_paired, x, y)),
        ("paired, one-sided", partial(bd.ttest_paired, x, y, alternative="greater")),
        ("paired, half-normal", partial(bd.ttest_paired, x, y, sigma_prior="half_normal")),
        ("independent", partial(bd.ttest_independent, x[:500], y[:500])),
        (
            "independent, one-sided",
            partial(bd.ttest_independent, x[:500], y[:500], alternative="greater"),
        ),
        (
            "independent, interval null",
            partial(bd.ttest_independent, x[:500], y[:500], null=(-0.1, 0.1)),
        ),
    ):
        result = test(engine="embedded")
        works = (
            partial(test, engine="embedded"),
            partial(bd.sensitivity, result),
            partial(bd.sequential, result),
        )
        yield [name, *(duration(seconds(work, 3)) for work in works)]


def main() -> None:
    plt.switch_backend("agg")
    print_table("Families, with LOO", ("Family", "1e5 rows", "1e6 rows", "Peak memory"), families())
    print_table("Follow-ups", ("Test", "One fit", "50 scales", "1,000 steps"), follow_ups())
    times: dict[str, list[str]] = {}
    for rows in SIZES:
        values = np.random.default_rng(rows).standard_t(6, (rows, 2)) * 10 + [101, 100]
        table = pd.DataFrame(values, columns=["x", "y"])
        with tempfile.TemporaryDirectory() as folder:
            for name, work in (analyses(table, Path(folder)) | files(table, Path(folder))).items():
                times.setdefault(name, []).append(duration(seconds(work, 3)))
    print_table("By size", ("Work", "30 rows", "1e6 rows"), ([k, *v] for k, v in times.items()))
