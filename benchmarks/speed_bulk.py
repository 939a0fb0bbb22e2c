"""Batches against NUTS, and against the closed-form tools."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
import tea_tasting
from bayesian_testing.experiments import BinaryDataTest
from measuring import ROOT, Timed, in_turns, one_core, print_ratios, seconds

import bayesdiff as bd

ARMS = {"by": "arm", "control": "A", "rng": 1}
ASOS = ROOT.parent / "shared" / "data" / "asos_totals.csv"


def against_nuts() -> Iterator[Timed]:
    rng, rows = np.random.default_rng(1), 100 * 400
    frame = pd.DataFrame({"segment": np.arange(rows) // 400, "arm": np.resize(["A", "B"], rows)})
    frame["student_t"], frame["gamma"] = rng.standard_t(4, rows), rng.gamma(2, 3, rows)

    def both(sampler: str) -> None:
        for family in ("student_t", "gamma"):
            options = {"family": family, "sampler": sampler, "engine": "embedded", "workers": 1}
            bd.batch(frame, metrics=[family], segments="segment", **ARMS, **options)

    with one_core():
        ours, peer = seconds(partial(both, "importance"), 3), seconds(partial(both, "nuts"), 1)
    yield "200 Student-t and gamma comparisons, one core", ours, '`sampler="nuts"`', peer


def from_rows() -> Iterator[Timed]:
    rng, users, names = np.random.default_rng(1), 200_000, [f"m{index}" for index in range(24)]
    shape = users, len(names)
    for kind, values in (
        ("rates", (rng.random(shape) < rng.uniform(0.01, 0.5, len(names))).astype(int)),
        ("skewed amounts", rng.lognormal(2, rng.uniform(0.3, 1.2, len(names)), shape)),
    ):
        frame = pd.DataFrame(values, columns=names).assign(arm=rng.choice(["A", "B"], users))
        theirs = tea_tasting.Experiment({name: tea_tasting.Mean(name) for name in names}, "arm")
        works = partial(bd.batch, frame, metrics=names, **ARMS), partial(theirs.analyze, frame, "A")
        ours, peer = in_turns(works, 9)
        yield f"24 {kind} of 200,000 users, from rows", ours, "tea-tasting", peer


def from_totals() -> Iterator[Timed]:
    rng, metrics = np.random.default_rng(1), 300
    n = rng.integers(20_000, 100_000, (metrics, 2))
    successes = rng.binomial(n, rng.uniform(0.01, 0.5, (metrics, 1)))
    frame = pd.DataFrame({"metric": np.arange(metrics).repeat(2), "arm": ["A", "B"] * metrics})
    frame = frame.assign(n=n.ravel(), successes=successes.ravel())

    def theirs() -> None:
        for totals, positives in zip(n.tolist(), successes.tolist(), strict=True):
            test = BinaryDataTest()
            for arm in zip("AB", totals, positives, strict=True):
                test.add_variant_data_agg(*arm)
            test.evaluate()

    ours, peer = in_turns([partial(bd.batch_from_stats, frame, **ARMS), theirs], 9)
    yield "300 rates, from totals", ours, "bayesian-testing", peer


def from_real_totals() -> Iterator[Timed]:
    if not (ASOS.exists() and find_spec("gbstats")):
        print(f"Skipped, for want of gbstats or {ASOS}", file=sys.stderr)
        return
    from gbstats.bayesian.tests import EffectBayesianABTest
    from gbstats.models.statistics import SampleMeanStatistic

    frame = pd.read_csv(ASOS)

    def theirs() -> None:
        arms = {
            (test, metric, arm): SampleMeanStatistic(
                n=n, sum=n * mean, sum_squares=(n - 1) * sd**2 + n * mean**2
            )
            for test, metric, arm, n, mean, sd in frame.itertuples(index=False)
        }
        for (test, metric, arm), own in arms.items():
            if arm != "control":
                EffectBayesianABTest(arms[test, metric, "control"], own).compute_result()

    named = {"by": "arm", "control": "control", "segments": "test"}
    ours, peer = in_turns([partial(bd.batch_from_stats, frame, **named), theirs], 9)
    yield "200 real comparisons of means, from totals", ours, "gbstats", peer


CLOSED_FORMS = from_rows, from_real_totals, from_totals


def main() -> None:
    print_ratios("Against the closed-form tools", CLOSED_FORMS)
