"""Choosing an engine, and the compile cache under races and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from closed_forms import CASES
from support import EXAMPLES

import bayesdiff as bd
from bayesdiff.core import progress
from bayesdiff.engines import settle


def test_auto_takes_cmdstan_where_it_is(with_cmdstan, monkeypatch):
    assert settle().engine == "embedded"  # by BAYESDIFF_ENGINE
    monkeypatch.delenv("BAYESDIFF_ENGINE")
    assert settle().engine == "cmdstan"


def test_without_cmdstan(monkeypatch, tmp_path, grip):
    monkeypatch.delenv("BAYESDIFF_ENGINE")
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    assert settle().engine == "embedded"
    (tmp_path / "makefile").write_text("CMDSTAN_VERSION := 2.36.0\n")
    assert settle().engine == "embedded"
    with pytest.raises(bd.EngineError, match=r"2\.37 or newer"):
        bd.ttest_paired(*grip, engine="cmdstan")


def test_a_broken_toolchain_is_an_engine_error(with_cmdstan, monkeypatch, tmp_path, grip):
    monkeypatch.setenv("BAYESDIFF_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(bd.EngineError, match="no-such-compiler"):
        bd.ttest_paired(*grip, engine="cmdstan")
    assert not list(tmp_path.glob("model*"))


def test_bridgestan_source_of_another_version_is_refused(monkeypatch, tmp_path, grip):
    (tmp_path / "src").mkdir()
    parts = zip(("MAJOR", "MINOR", "PATCH"), (1, 0, 0), strict=True)
    (tmp_path / "src" / "version.hpp").write_text(
        "".join(f"#define BRIDGESTAN_{k} {v}\n" for k, v in parts)
    )
    monkeypatch.setenv("BRIDGESTAN", str(tmp_path))
    with pytest.raises(bd.EngineError, match=r"version 1\.0\.0"):
        bd.ttest_paired(*grip, engine="cmdstan")


def start(*arguments, **environment):
    command = [sys.executable, "-m", "bayesdiff", *map(str, arguments)]
    return psutil.Popen(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_two_processes_compile_once_into_an_awkward_folder(with_cmdstan, tmp_path):
    cache = tmp_path / "a(b)&c"
    program = CASES["correlation"]._replace(
        code="parameters { real m; } model { m ~ std_normal(); }"
    )
    arguments = "marginal-likelihood", program.write(tmp_path), "--engine=cmdstan", "--seed=1"
    processes = [start(*arguments, BAYESDIFF_CACHE=str(cache)) for _ in range(2)]
    (first, said), (second, also_said) = (process.communicate() for process in processes)
    assert first == second
    assert first.startswith("log marginal likelihood")
    assert (said + also_said).splitlines() == ["bayesdiff: compiling model.stan, once."]
    assert len(list(cache.glob("model_*"))) == 1


def interrupt_when(process, name, count=1):
    """Send Ctrl-C to the process alone, once it has `count` descendants of this name."""
    deadline = time.monotonic() + 200
    while time.monotonic() < deadline and process.poll() is None:
        try:
            children = process.children(recursive=True)
            if sum(name in child.name() for child in children) >= count:
                break
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "Traceback" not in errors
    alive = psutil.wait_procs(children, timeout=2)[1]
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


GRIP = "paired", EXAMPLES / "grip.csv", "after", "before", "--engine=cmdstan"


def test_ctrl_c_while_compiling_leaves_nothing(with_cmdstan, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    interrupt_when(start(*GRIP, BAYESDIFF_CACHE=str(tmp_path), TMPDIR=str(scratch)), "make")
    assert {path.name for path in tmp_path.iterdir()} <= {"build.lock", "scratch"}
    assert not list(scratch.glob("bayesdiff*"))


def test_ctrl_c_while_sampling_leaves_no_chain_running(with_cmdstan):
    interrupt_when(start(*GRIP, "--draws=2000000"), "model_", count=4)


def test_progress_shows_only_once_work_has_taken_long(capsys, monkeypatch):
    with progress.track("Quick", 2, True) as advance:
        advance()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0.01)
    for show, expected in ((True, True), (None, False)):  # a captured stream is no terminal
        with progress.track("Slow", 2, show), progress.track("Inner", 1, True):
            time.sleep(0.5)
        errors = capsys.readouterr().err
        assert ("Slow" in errors) == expected
        assert "Inner" not in errors


@pytest.mark.parametrize("importer", ["main", "worker"])
def test_one_chain_in_a_thread_that_did_not_import_stanli(importer):
    # stanli would crash the process here if it sampled in the caller's thread.
    script = """
import sys
from concurrent.futures import ThreadPoolExecutor
import bayesdiff as bd
def fit():
    return bd.two_groups([1, 3, 2, 5, 4], [2, 1, 0, 3, 1.5], family="student_t", chains=1, rng=1)
with ThreadPoolExecutor(1) as pool:
    first = fit() if sys.argv[1] == "main" else pool.submit(fit).result()
    assert first.to_dict() == pool.submit(fit).result().to_dict() == fit().to_dict()
"""
    assert subprocess.run([sys.executable, "-c", script, importer]).returncode == 0
