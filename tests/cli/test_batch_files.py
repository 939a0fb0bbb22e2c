"""What a batch writes, and how it exits, when some or all of it fails."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

import bayesdiff as bd
from bayesdiff.analyses.batch.comparing import Comparer
from bayesdiff.cli import main

BATCH = "batch", "t.csv", "--by=arm", "--control=A", "--output=out.csv", "--test=independent"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(30, 40))).add_prefix("m")
    table.assign(arm=["A", "B"] * 15, broken="#REF!").to_csv("t.csv", index=False)
    return tmp_path


def test_some_failed_rows_are_written_and_exit_with_3(capsys):
    assert main([*BATCH, "--metrics", "m0", "broken"]) == 3
    assert "1 of 2 comparisons failed" in capsys.readouterr().err
    assert pd.read_csv("out.csv").estimate.notna().tolist() == [True, False]


def test_a_failed_or_interrupted_batch_leaves_the_finished_one(folder, capsys, monkeypatch):
    assert main([*BATCH, "--metrics", "m0", "m1"]) == 0
    finished, compare, calls = (folder / "out.csv").read_bytes(), Comparer.alone, []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) > 1:
            raise KeyboardInterrupt
        return compare(*arguments)

    monkeypatch.setattr(Comparer, "alone", interrupted)
    assert main([*BATCH, "--metrics", "m0", "m1"]) == 130
    assert "out.partial.csv" in capsys.readouterr().err
    assert main([*BATCH, "--metrics", "broken", "--force", "--report=r.html"]) == 2
    assert "out.partial-2.csv" in capsys.readouterr().err
    assert (folder / "out.csv").read_bytes() == finished
    assert pd.read_csv("out.partial.csv").estimate.notna().tolist() == [True, False]
    assert [path.name for path in folder.glob("*.html")] == ["r.partial.html"]


@pytest.mark.skipif(os.name == "nt", reason="it signals a process group")
@pytest.mark.parametrize("delay", [0.2, 2])
def test_ctrl_c_with_workers_is_quiet(delay):
    lengthy = "--workers=2", "--family=student_t", "--sampler=nuts", "--draws=50000"
    metrics = [f"m{number}" for number in range(40)]
    process = subprocess.Popen(
        [sys.executable, "-m", "bayesdiff", *BATCH, *lengthy, "--metrics", *metrics],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(psutil.Process(process.pid).children()) < 4 and process.poll() is None:
        time.sleep(0.02)  # for two workers, and two trackers of their resources
    time.sleep(delay)
    os.killpg(process.pid, signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130


TOTALS = pd.DataFrame(
    {
        "country": ["DE"] * 4 + ["FR"] * 2,
        "metric": ["paid", "paid", "came", "came", "paid", "paid"],
        "arm": ["A", "B"] * 3,
        "n": 400,
        "successes": [31, 44, 120, 131, 28, 30],
    }
)


@pytest.mark.parametrize(("rows", "code"), [(6, 0), (5, 3)])
def test_a_segment_may_lack_a_metric_but_not_one_arm_of_it(rows, code):
    TOTALS[:rows].to_csv("t.csv", index=False)
    assert main([*BATCH[:-1], "--from-stats", "--segments=country"]) == code
    written = pd.read_csv("out.csv")
    assert (written.metric + written.country).tolist() == ["paidDE", "paidFR", "cameDE"]


def test_flags_by_metric_and_the_workbook():
    import openpyxl

    TOTALS[:4].to_csv("t.csv", index=False)
    flags = "--better came=lower --at-least came=-0.2 --units relative --null paid=-0.1,0.1"
    flags += " --prior came=normal(0,0.1) --family paid=mean --output=out.xlsx --from-stats"
    assert main([*BATCH[:4], *flags.split()]) == 0
    options = {"better": {"came": "lower"}, "at_least": {"came": -0.2}, "units": "relative"}
    options |= {"null": {"paid": (-0.1, 0.1)}, "prior": {"came": bd.Normal(0, 0.1)}}
    rows = bd.batch_from_stats(
        TOTALS[:4], by="arm", control="A", family={"paid": "mean"}, **options
    )
    names = ["log_bf10", "prob_at_least", "prob_within_margin", "prob_win"]
    pd.testing.assert_frame_equal(pd.read_excel("out.xlsx", engine="openpyxl")[names], rows[names])
    sheet = openpyxl.load_workbook("out.xlsx").active
    shown = {name.value: cell.number_format for name, cell in zip(sheet[1], sheet[2], strict=True)}
    assert sheet.freeze_panes == "B2"
    assert [shown[name] for name in ("n_x", "mean_x", "prob_win")] == ["#,##0", "#,##0.00%", "0.0%"]
    assert main([*BATCH[:4], "--from-stats", "--null", "-0.1", "0.1"]) == 0
    assert main([*BATCH[:4], "--from-stats", "--at-least", "came=0", "0.1"]) == 2


def test_refusals_of_totals_name_their_own_remedy():
    arms = {"by": "arm", "control": "A"}
    with pytest.raises(bd.InputError, match=r"need the columns metric, n, .* has 'country'"):
        bd.batch_from_stats(TOTALS.drop(columns="metric"), **arms)
    with pytest.raises(bd.InputError, match="planned arm 'C' has no units"):
        bd.batch_from_stats(TOTALS[:2], split={"A": 1, "B": 1, "C": 1}, **arms)


@pytest.mark.parametrize(
    ("command", "idle"),
    [
        ("paired t.csv m0 m1 --force", "--force"),
        ("paired t.csv m0 m1 --units=data", "--units"),
        ("paired t.csv m0 m1 --labels merge", "--labels"),
        ("paired t.csv m0 m1 --averaged --decide", "--decide"),
        ("paired t.csv m0 m1 --family=rank --warmup=50", "--warmup"),
        ("independent t.csv m0 m1 --family=rank --equal-var", "--equal-var"),
        ("independent t.csv m0 --by=arm --covariates m1 --categorical m2", "--categorical"),
        ("batch t.csv --by=arm --control=A --metrics m0 --categorical m1", "--categorical"),
        ("batch t.csv --by=arm --control=A --metrics m0 --workers=2 --scheduler=x", "--workers"),
        ("design --effect=0.5 --n=40 --n-min=5", "--n-min"),
        ("design --effect=0.5 --n=40 --simulations=500", "--simulations"),
        ("marginal-likelihood m.stan --fit t.csv --draws=500", "draws"),
    ],
)
def test_a_flag_without_effect_is_refused(capsys, command, idle):
    assert main(command.split()) == 2
    assert capsys.readouterr().err.startswith(f"bayesdiff: {idle} ")
