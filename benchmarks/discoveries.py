"""What batches find where the truth is known: python benchmarks/discoveries.py"""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from measuring import print_table
from scipy import stats

import bayesdiff as bd

# What the metrics are, how many, and in how many batches.
STUDIES = (("rates", 24, 400), ("rates", 500, 40), ("means", 24, 200))
LIFTS = ((0.0, "–"), *product((0.1, 0.5, 1), ("one", "both")))
LIFT = 3


class Tally(NamedTuple):
    """Rows called better or worse, and the wrong ones; and true lifts found at 5% false."""

    called: int
    false: int
    found: int
    by_benjamini_hochberg: int


def simulated(kind: str, metrics: int, share: float, signs: str, index: int) -> Tally:
    """Each metric has its own baseline and its own n, from 20,000 to 100,000 an arm."""
    rng = np.random.default_rng([metrics, round(10 * share), index])
    is_lifted = np.arange(metrics) < round(share * metrics)
    n = rng.integers(20_000, 100_000, metrics)
    base = np.exp(rng.uniform(np.log(0.01), np.log(0.5), metrics))
    sd = np.sqrt(base * (1 - base)) if kind == "rates" else base * rng.uniform(0.3, 3, metrics)
    lifts = LIFT * is_lifted * (rng.choice([-1, 1], metrics) if signs == "both" else 1)
    truth = np.array([base + lifts * sd * np.sqrt(2 / n), base])
    means = rng.binomial(n, truth) / n if kind == "rates" else rng.normal(truth, sd / np.sqrt(n))
    frame = pd.DataFrame({"metric": np.tile(np.arange(metrics), 2), "n": np.tile(n, 2)})
    frame["arm"] = np.repeat(["B", "A"], metrics)
    if kind == "rates":
        frame["successes"] = (means * n).round().ravel()
        sd = np.sqrt(np.mean(means * (1 - means), 0))
    else:
        frame["mean"], frame["sd"] = means.ravel(), np.tile(sd, 2)
    rows = bd.batch_from_stats(frame, by="arm", control="A", workers=1, rng=rng)
    chances = rows["adjusted_probability"].to_numpy()
    order = np.argsort(-chances)
    top = order[chances[order].cumsum() / np.arange(1, metrics + 1) >= 0.95]
    p = 2 * stats.norm.sf(np.abs(means[0] - means[1]) / (sd * np.sqrt(2 / n)))
    chosen = stats.false_discovery_control(p) <= 0.05
    calls = np.select([rows["verdict"] == "better", rows["verdict"] == "worse"], [1, -1])
    is_false = (calls != 0) & (calls != np.sign(lifts))
    return Tally(*map(np.sum, (calls != 0, is_false, is_lifted[top], is_lifted[chosen])))


def row(study: tuple[str, int, int], lifts: tuple[float, str]) -> list[object]:
    (kind, metrics, batches), (share, signs) = study, lifts
    tallies = np.array([simulated(kind, metrics, share, signs, index) for index in range(batches)])
    total, start = (
        Tally(*tallies.sum(axis=0)),
        [f"{metrics} {kind}", batches, f"{share:.0%}", signs],
    )
    if not share:
        return [*start, f"{np.mean(tallies[:, 0] > 0):.1%}", "", "", ""]
    called = (total.called - total.false) / (batches * round(share * metrics))
    power = total.found / total.by_benjamini_hochberg
    return [*start, "", f"{total.false / total.called:.1%}", f"{called:.0%}", f"{power:.2f}"]


if __name__ == "__main__":
    header = (
        "Metrics",
        "Batches",
        "Lifted",
        "Signs",
        "Batches with a call",
        "Calls that are wrong",
        "Lifts called",
        "Lifts found, over BH's",
    )
    print_table("Discoveries", header, (row(*each) for each in product(STUDIES, LIFTS)))
