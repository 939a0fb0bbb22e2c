"""Windows Python under Wine, offline and with its output redirected, gives what Linux gives.

`.ci/windows FOLDER` sets it up, and BAYESDIFF_WINDOWS names that folder.
"""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from closed_forms import CASES, Y
from support import EXAMPLES, assert_agree, need

from bayesdiff.cli import main

FOLDER = os.environ.get("BAYESDIFF_WINDOWS")
BATCH = "batch arms.csv --metrics a b --by arm --control 0 --segments site --workers 2"
slow = pytest.mark.slow


@pytest.fixture
def start(tmp_path, monkeypatch):
    need(FOLDER and shutil.which("wine"), "Windows Python under Wine")
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    rng = np.random.default_rng(1)
    arms = {"arm": [0, 1] * 200, "site": np.repeat(["東", "é", *"abcdef"], 50)}
    pd.DataFrame(arms | {name: rng.normal(5, 1, 400) for name in "ab"}).to_csv("arms.csv")
    CASES["normal mean"].write(tmp_path).rename("mean.stan")
    (tmp_path / "data.json").write_text(json.dumps({"N": 8, "y": Y.tolist()}))
    settings = {"WINEPREFIX": f"{FOLDER}/wine", "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    settings |= {"WINEDLLOVERRIDES": "ucrtbase=n,b", "PATH": os.environ["PATH"], "HOME": FOLDER}

    def start(*arguments):
        streams = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        command = ["wine", f"{FOLDER}/python.exe", *arguments]
        return subprocess.Popen(command, env=settings, stdin=subprocess.DEVNULL, **streams)

    return start


def finish(process, code=0):
    output, errors = (stream.decode("cp1252") for stream in process.communicate(timeout=300))
    assert process.returncode == code, errors
    return output + errors * bool(code)


@pytest.mark.parametrize(
    ("script", "expected"),
    [("grip.py", "79.10"), pytest.param("latte.py", "gamma_shape_rate     3", marks=slow)],
)
def test_examples(start, script, expected):
    output = finish(start(script))
    assert expected in output
    assert " != 0" in output
    assert "?" not in output


@pytest.mark.parametrize(
    "command",
    [
        "two-groups latte.csv test control --report r.html --export r",
        f"{BATCH} --output rows.xlsx",
        *(
            pytest.param(command, marks=slow)
            for command in (
                "paired grip.csv after before --sensitivity --sequential --decide",
                "one-sample grip.csv after --mu 40 --family student_t",
                "independent latte.csv test control --averaged --report r.html",
                "marginal-likelihood mean.stan --data data.json --report r.html",
                "design --effect 0.5 --n 40 --report r.html",
                f"{BATCH} --output rows.csv --report r.html",
            )
        ),
    ],
)
def test_commands(start, capsys, command):
    def evidence(output):
        content = json.loads(output)
        found = content.get("rows") or [content.get("bayes_factor", content)]
        keys = ("log_bf10", "log_value", "n")
        return [(next(row[k] for k in keys if k in row), row.get("error", 0)) for row in found]

    arguments = [*command.split(), "--json", "--seed=1"]
    windows = evidence(finish(start("-m", "bayesdiff", *arguments)))
    writes_a_file = bool({"--report", "--output"} & {*arguments})
    assert main(arguments + ["--force"] * writes_a_file) == 0
    for ours, theirs in zip(evidence(capsys.readouterr().out), windows, strict=True):
        assert_agree(ours[0], theirs[0], ours[1], theirs[1])


def test_a_syntax_error_is_quoted(start, tmp_path):
    (tmp_path / "bad.stan").write_text("parameters { real m }\nmodel { m ~ normal(0, 1); }")
    message = finish(start("-m", "bayesdiff", "marginal-likelihood", "bad.stan"), code=2)
    assert "Syntax error in 'bad.stan', line 1" in message


@slow
def test_ctrl_c_keeps_a_batchs_finished_rows(start, tmp_path):
    lengthy = "--sampler=nuts", "--draws=200000"
    process = start("-m", "bayesdiff", *BATCH.split(), *lengthy, "--output=rows.csv")
    time.sleep(35)
    process.send_signal(signal.SIGINT)  # which Wine delivers as Ctrl-C
    assert "\\u6771" in finish(process, code=130)
    assert pd.read_csv("rows.partial.csv").problems.str.contains("interrupted").any()
