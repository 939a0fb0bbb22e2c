"""Batches: the same rows wherever they run, and none lost."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

import bayesdiff as bd
from bayesdiff.analyses.batch import comparing
from bayesdiff.numerics.multiplicity import adjusted_probabilities

OPTIONS = {"by": "arm", "control": "A", "rng": 1, "draws": 500}
WHOLE = OPTIONS | {"metrics": ["time", "spend", "clicked"], "segments": "region"}
WHOLE["family"] = {"spend": "hurdle_gamma"}  # so that there are seven tasks, some of them sampled


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"arm": list("ABC") * 600, "region": rng.choice(["n", "s", "w"], 1800)})
    table["time"] = rng.normal(size=1800) + 0.8 * (table.arm == "B")
    table["spend"] = rng.gamma(2, 10, 1800) * (rng.random(1800) < 0.3)
    table["clicked"] = rng.random(1800) < 0.4
    return table


@pytest.fixture(scope="module")
def in_turn(frame):
    return bd.batch(frame, workers=1, **WHOLE)


@pytest.mark.parametrize("family", ["auto", "student_t"])
def test_a_row_is_the_fit_that_its_seed_repeats(frame, in_turn, family):
    north = frame[frame.region == "n"]
    row = bd.batch(north, metrics=["time"], family=family, **OPTIONS).iloc[0]
    x, y = (north.time[north.arm == arm] for arm in "BA")
    alone = bd.two_groups(
        x, y, family=row.family, rng=int(row.seed), draws=500, sampler=row.sampler
    )
    expected = alone.summary().loc["mean_diff", "mean"], alone.bayes_factor.log_bf10
    assert (row.estimate, row.log_bf10) == pytest.approx(expected, rel=1e-12)
    assert len(in_turn) == 18
    strongest = in_turn.nlargest(3, "adjusted_probability")
    assert set(zip(strongest.metric, strongest.arm, strict=True)) == {("time", "B")}


def test_seeds_do_not_depend_on_the_other_comparisons(frame, in_turn):
    few = pl.from_pandas(frame[(frame.region == "s") & (frame.arm != "B")])
    alone = bd.batch(few, **WHOLE | {"metrics": "spend"}).iloc[0]
    same = in_turn.query("metric == 'spend' and region == 's' and arm == 'C'").iloc[0]
    assert (alone.seed, alone.log_bf10) == (same.seed, same.log_bf10)


def test_processes_and_threads_give_the_same_rows(frame, in_turn):
    pd.testing.assert_frame_equal(bd.batch(frame, workers=2, **WHOLE), in_turn, check_exact=True)
    with ThreadPoolExecutor(2) as pool:
        pd.testing.assert_frame_equal(
            bd.batch(frame, executor=pool, **WHOLE), in_turn, check_exact=True
        )


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_rows(frame, in_turn):
    import psutil
    from distributed import Client, LocalCluster

    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        victim, killed = cluster.workers[0], threading.Event()

        def kill_midway():
            while cluster.scheduler.n_tasks < 7:  # all are submitted, and few can have finished
                time.sleep(0.01)
            psutil.Process(victim.pid).kill()
            killed.set()

        threading.Thread(target=kill_midway, daemon=True).start()
        found = bd.batch(frame, executor=client.get_executor(), **WHOLE)
        assert killed.is_set()
    pd.testing.assert_frame_equal(found, in_turn, check_exact=True)


def test_a_failure_is_a_row_and_loses_no_other(frame):
    table = frame.assign(flat=1.0, text="high", gaps=frame.time.where(frame.index > 5))
    found = bd.batch(
        table[table.arm != "C"], metrics=["flat", "text", "gaps"], test="independent", **OPTIONS
    )
    assert "constant" in found.problems[0]
    assert "'high'" in found.problems[1]
    assert found.log_bf10.notna().tolist() == [False, False, True]
    assert found.omitted[2] == 4


def test_ctrl_c_keeps_the_finished_rows(frame, in_turn, monkeypatch):
    calls, compare = [], comparing.Comparer.alone

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return compare(*arguments)

    monkeypatch.setattr(comparing.Comparer, "alone", interrupted)
    with pytest.warns(UserWarning, match="after 8 of 18"):
        found = bd.batch(frame, workers=1, **WHOLE)
    assert found.log_bf10[:8].tolist() == in_turn.log_bf10[:8].tolist()
    assert found.problems[8:].str.contains("interrupted").all()


def test_pairs_are_matched_by_id(grip, grip_result):
    long = pd.concat({"after": grip[0][::-1], "before": grip[1]}, names=["when", "who"])
    table = long.rename("kg").reset_index()
    found = bd.batch(table, metrics=["kg"], by="when", control="before", test="paired", id="who")
    assert found.log_bf10[0] == pytest.approx(grip_result.bayes_factor.log_bf10)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"control": "Z"}, "'A', 'B', 'C'"),
        ({"metrics": ["tme"]}, "'time'"),
        ({"equal_var": True}, "equal_var is not an option"),
        ({"test": "paired"}, "needs id"),
        ({"draws": 0}, "draws is 0"),
        ({"family": "gama"}, "family is 'gama'"),
        ({"family": "gamma", "priors": {"mu": bd.Normal()}}, "priors names 'mu'"),
        ({"test": "independent", "family": None, "alternative": "more"}, "alternative is 'more'"),
        ({"family": {"tme": "gamma"}}, "family names 'tme', which is not a metric"),
        ({"null": {"time": (1, -1)}}, "For 'time': null is"),
        ({"at_least": "1%"}, "at_least is '1%'"),
        ({"test": "independent", "family": "rank", "at_least": 0}, "needs a difference in means"),
    ],
)
def test_what_would_fail_every_row_is_refused_at_once(frame, wrong, cause):
    with pytest.raises(bd.InputError, match=cause):
        bd.batch(frame, **WHOLE | wrong)


def test_too_many_comparisons_are_refused_before_any_is_cut_out():
    table = pd.DataFrame({"arm": ["A", "B"] * 100_001, "cell": np.arange(200_002) // 2, "v": 1.0})
    with pytest.raises(bd.InputError, match="100,001 comparisons"):
        bd.batch(table, metrics=["v"], segments="cell", **OPTIONS)


def test_labels_of_arms(frame):
    options = {"metrics": ["time"], "by": "arm", "draws": 500, "test": "independent"}
    coded = bd.batch(frame.assign(arm=frame.arm.map({"A": 0, "B": 1})), control=0, **options)
    assert (list(map(str, coded.arm)), coded.omitted[0]) == (["1"], 600)
    assert bd.batch(frame.replace({"C": "NA"}), control="A", **options).arm.tolist() == ["B"]
    with pytest.raises(bd.InputError, match="both 'A' and 'a'"):
        bd.batch(frame.replace({"C": "a"}), control="A", **options)
    assert (
        bd.batch(frame.replace({"C": "a"}), control="A", labels="merge", **options).n_y[0] == 1200
    )


@given(st.lists(st.floats(-8, 8), min_size=1, max_size=12))
def test_adjusted_probabilities_against_quadpack(log_bf):
    factors = np.exp(log_bf)

    def area(f):
        return integrate.quad(lambda p: f(p) * np.prod(p * factors + 1 - p), 0, 1, epsabs=0)[0]

    found, share = adjusted_probabilities(np.array(log_bf), np.ones(len(log_bf)))
    first = area(lambda p: p * factors[0] / (p * factors[0] + 1 - p))
    assert (found[0], share) == pytest.approx(
        np.array([first, area(lambda p: p)]) / area(lambda p: 1)
    )
