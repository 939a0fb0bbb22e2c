import os
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from support import EXAMPLES, need

import bayesdiff as bd
from bayesdiff.engines import cmdstan

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
# Tests name the engine wherever it matters, so that an installed CmdStan changes no other test.
os.environ["BAYESDIFF_ENGINE"] = "embedded"
# Compiled programs are kept between runs, but apart from the user's own cache.
os.environ.setdefault("BAYESDIFF_CACHE", str(Path(tempfile.gettempdir()) / "bayesdiff-tests"))


@pytest.fixture(scope="session")
def with_cmdstan():
    need(cmdstan.installation(), "CmdStan")


@pytest.fixture(
    scope="session", params=["embedded", pytest.param("cmdstan", marks=pytest.mark.slow)]
)
def engine(request):
    """Each program takes up to a minute to compile, so CmdStan's turn is among the slow tests."""
    if request.param == "cmdstan":
        request.getfixturevalue("with_cmdstan")
    return request.param


@pytest.fixture(scope="session")
def shared():
    """Public data sets and reference tables, which the repository does not hold."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the shared data are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def grip():
    table = pd.read_csv(EXAMPLES / "grip.csv")
    return table["after"], table["before"]


@pytest.fixture(scope="session")
def latte():
    table = pd.read_csv(EXAMPLES / "latte.csv")
    return table["test"], table["control"]


@pytest.fixture(scope="session")
def grip_result(grip):
    return bd.ttest_paired(*grip, rng=1)


@pytest.fixture(scope="session")
def latte_result(latte):
    return bd.two_groups(*latte, family="student_t", rng=1)
