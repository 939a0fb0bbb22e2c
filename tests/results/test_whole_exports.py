"""An export that fails at any step leaves the earlier one as it was."""

import errno
from itertools import count
from pathlib import Path

import pytest

import bayesdiff as bd


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("method", "step"), [("write_bytes", 3), ("replace", 3), ("replace", 15)])
def test_all_or_nothing(tmp_path, monkeypatch, grip_result, method, step):
    grip_result.export(tmp_path)
    other = bd.ttest_independent([1, 4, 2, 6], [3, 8, 5, 7], rng=1)
    before, real, calls = contents(tmp_path), getattr(Path, method), count(1)

    def failing(*arguments):
        if next(calls) == step:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(Path, method, failing)
    with pytest.raises(bd.InputError, match="no space left"):
        other.export(tmp_path)
    assert contents(tmp_path) == before
    other.export(tmp_path)
    assert contents(tmp_path).keys() == before.keys()
    assert contents(tmp_path)["model.stan"] != before["model.stan"]
