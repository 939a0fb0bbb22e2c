"""The README, the manual and the example scripts run as written."""

import doctest
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest
from support import EXAMPLES, ROOT

import bayesdiff as bd
from bayesdiff.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def words(output):
    """Draws differ between processors, so the digits that are sampled may too."""
    return re.sub(r"-?[\d.e-]*\d|\s+", "", output)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_every_block_runs(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {}
    for language, code in blocks(page):
        assert language in ("python", "console", "sh", "text", "powershell", "r")
        if language == "python":
            if "import pymc" in code:
                pytest.importorskip("pymc")
            capsys.readouterr()
            exec(code, namespace)
        if language == "text":
            assert words(code) == words(capsys.readouterr().out)
        if language == "console":
            for command, *arguments in map(shlex.split, code.splitlines()):
                assert (command, main(arguments)) == ("bayesdiff", 0)
    plt.close("all")


PUBLIC = [getattr(module, name) for module in (bd, bd.plot) for name in module.__all__]
DOCUMENTED = [each for each in PUBLIC if callable(each) and not each.__name__.endswith("Error")]


@pytest.mark.parametrize("public", DOCUMENTED, ids=lambda each: each.__qualname__)
def test_every_docstring_has_an_example_that_holds(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"bd": bd, "pathlib": pathlib}
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    plt.close("all")
    assert (failed, attempted > 0) == (0, True)


def test_the_readmes_install_command_works_on_a_fresh_copy(tmp_path):
    ((install, check),) = (code.splitlines() for kind, code in blocks(PAGES[0]) if kind == "sh")
    assert check in (ROOT / ".ci" / "run").read_text()
    ignored = shutil.ignore_patterns(".*", "site", "__pycache__")
    copy = shutil.copytree(ROOT, tmp_path / "copy", ignore=ignored)
    environment = {k: v for k, v in os.environ.items() if k not in ("CMDSTAN", "BAYESDIFF_ENGINE")}
    output = subprocess.check_output(install, shell=True, cwd=copy, env=environment, text=True)
    assert "BF10 = 74.42" in output


@pytest.mark.parametrize(
    ("name", "expected"), [("grip", "79.10"), ("latte", "gamma_shape_rate     3")]
)
def test_example_scripts(name, expected, tmp_path):
    script = EXAMPLES / f"{name}.py"
    assert expected in subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
