import pytest
from closed_forms import Y_BLOCK, Y_DATA, Case

import bayesdiff as bd


@pytest.fixture
def evidence(tmp_path):
    """Runs a program. One that starts at a later block than `data` is given N and y."""

    def run(code, data=Y_DATA, **options):
        text = code if code.startswith(("data", "func")) else Y_BLOCK + code
        return bd.marginal_likelihood(
            Case(text, {}, 0).write(tmp_path), data, **{"rng": 1} | options
        )

    return run
