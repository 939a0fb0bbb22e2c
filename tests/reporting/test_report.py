"""The report as a file, and as a browser shows it."""

import html
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES

import bayesdiff as bd
from bayesdiff.fit import pipeline

GRIP, LATTE = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("grip", "latte"))
SCRIPT, TEX = "<script>alert(1)</script>", "$a_b$"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def hostile():
    return bd.ttest_paired(GRIP["after"].rename(SCRIPT), GRIP["before"].rename(TEX), rng=1)


@pytest.fixture
def read(tmp_path):
    """A result's report as its words, and its number of plots."""

    def written(result, **options):
        page = bd.report(result, tmp_path / "report.html", **options).read_text(encoding="utf-8")
        assert "<script" not in page
        words = " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())
        return words, page.count("<svg")

    return written


@pytest.fixture
def page():
    """A browser's, as wide as a phone."""
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("BAYESDIFF_REQUIRE_TOOLS") else pytest.skip
        stop("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(viewport={"width": 400, "height": 800})


def test_in_a_browser(hostile, tmp_path, page):
    decision = hostile.decide(rope=(-1, 1))
    address = bd.report(hostile, tmp_path / "report.html", decision=decision).as_uri()
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: complaints.append(message))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)

    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.locator("script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert page.inner_text("h1") == f"{SCRIPT} − {TEX}"
    assert {SCRIPT, TEX} <= set(page.locator("svg text").all_text_contents())
    boxes = page.locator("svg text").evaluate_all("all => all.map(t => t.getBoundingClientRect())")
    assert all(box["left"] >= 0 and box["right"] <= 400 for box in boxes)

    page.set_viewport_size({"width": 1100, "height": 800})
    first, second = (page.locator("figure").nth(index).bounding_box() for index in (0, 1))
    assert first["y"] == second["y"]


def test_a_test_has_every_part(hostile, read):
    words, plots = read(hostile)
    assert plots == 7
    for expected in (
        "very strong evidence for a difference (BF10 = 74.42)",
        "exact 74.424",
        "cross-checked by bridge sampling (Meng & Wong, 1996) and the Savage-Dickey density ratio",
        "Here delta is the standardised effect",
        "Rouder, J. N., Speckman",
        "delta ~ Cauchy(0, 0.707)",
        "Sensitivity to the prior",
        "All checks passed",
        "rng=1",
        f"bayesdiff {bd.__version__}",
    ):
        assert expected in words
    assert "checks failed" not in words


def test_an_estimate_leads_with_its_difference_and_shows_a_decision(read):
    result = bd.two_groups(LATTE["test"], LATTE["control"], family="student_t", rng=1)
    decision = result.decide(rope=(-3, 3), at_least=5)
    words, _ = read(result, decision=decision)
    assert words.index("Estimates") < words.index("Evidence")
    assert f"by over 5 {decision.prob_by_at_least:.4g}" in words
    assert f"In the ROPE, -3 to 3: {decision.prob_in_rope:.1%}" in words
    assert "Prior predictive check" in words
    assert "Sensitivity" in words


def test_problems_come_first_and_withheld_evidence_says_why(read, monkeypatch):
    monkeypatch.setattr(pipeline, "USABLE", pipeline.USABLE._replace(ess=1e6))
    options = {"family": "student_t", "rng": 1}
    result = bd.two_groups(LATTE["test"], LATTE["control"], **options)
    words, _ = read(result)
    assert all(words.index(problem) < words.index("Estimates") for problem in result.problems)
    assert f"is withheld, as {result.withheld['bridge']}" in words
    assert "BF10" not in words
    assert "did not pass all of its checks" in words


def test_a_model_with_no_null(read):
    result = bd.two_groups(LATTE["test"], LATTE["control"], family="gamma_shape_rate", rng=1)
    words, _ = read(result)
    assert "This model has no null" in words
    assert "BF10" not in words


def test_summary_statistics_get_only_the_plots_that_apply(read):
    words, plots = read(bd.ttest_from_stats(mean=(3, 2.5), sd=(1.7, 2.2), n=(10, 15), rng=1))
    assert plots == 5
    assert "x 10 3.000 1.700" in words


def test_an_average(read):
    average = bd.ttest_averaged(LATTE["test"], LATTE["control"], draws=500, rng=1)
    words, _ = read(average)
    assert "An average of 8 models" in words
    shown = float(words.split("heterogeneity ")[1].split()[0])
    assert shown == pytest.approx(average.inclusion["heterogeneity"].bf10, rel=1e-3)


def test_a_design_and_a_marginal_likelihood(read):
    design = bd.design(effect=0.5, n=40)
    words, plots = read(design)
    assert design.headline() in words
    assert plots == 1
    words, _ = read(bd.MarginalLikelihood(-12.5, 0.01, problems=(SCRIPT,)))
    assert "log marginal likelihood is -12.5000 ± 0.01" in words
    assert SCRIPT in words


def test_a_batch_with_a_failed_row(read):
    frame = LATTE.melt(var_name="arm", value_name=SCRIPT).assign(flat=1.0)
    options = {"by": "arm", "control": "control", "test": "independent", "rng": 1}
    table = bd.batch(frame, metrics=[SCRIPT, "flat"], **options)
    words, _ = read(table)
    assert f"{SCRIPT}, test − control 14 / 14 {table['estimate'][0]:.1f}" in words
    assert f"flat, test − control: {table['problems'][1]}" in words
    assert "No comparison can be counted" in read(table.iloc[:0])[0]


@pytest.fixture(scope="module")
def experiment():
    """B gains and C harms. In the south, C has lost units, and so seems to gain."""
    rng, size = np.random.default_rng(1), 90_000
    users = pd.DataFrame({"arm": np.resize([*"ABC"], size), "place": "north"})
    users.loc[: size // 30, "place"] = "south"
    users["before"] = rng.gamma(2, 10, size)
    users["spend"] = (users.before + rng.gamma(2, 5, size)).mask(users.index % 1000 == 999)
    users["paid"] = rng.random(size) < users.arm.map({"A": 0.2, "B": 0.22, "C": 0.18})
    is_lost = (users.arm == "C") & (users.place == "south") & ~users.paid & (users.index % 2 == 0)
    options = {"by": "arm", "control": "A", "split": dict.fromkeys("ABC", 1), "segments": "place"}
    options |= {"covariates": {"spend": "before"}, "at_least": {"spend": -0.02}}
    return bd.batch(users[~is_lost], metrics=["paid", "spend"], units="relative", **options)


def test_a_batch_leads_with_its_wins_and_harms(experiment, read):
    words, _ = read(experiment)
    lead, rest = words.split("Some checks failed")
    assert "Of 6 comparisons, 1 is better, 1 is worse" in lead
    assert re.search(r"better paid, place north, B − A \+.* worse paid, place north, C − A -", lead)
    assert "south, C" not in lead
    assert rest.count("Sample ratio mismatch") == 1
    assert "Both comparisons of place south, C − A: Sample ratio" in rest
    assert f"{experiment.mean_y[0]:.2%}" in rest
    assert (
        "change of -2%. Adjusted for before. Left out for a missing value or arm: up to 58" in rest
    )


def test_a_batch_fits_a_phone(experiment, tmp_path, page):
    page.goto(bd.report(experiment, tmp_path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    for verdict, side in (("better", 1), ("worse", -1)):
        bar, span = (
            page.locator(f"tr.{verdict} .{part}").bounding_box() for part in ("bar", "span")
        )
        ends = np.array([span["x"], span["x"] + span["width"]]) - bar["x"] - bar["width"] / 2
        assert np.sign(ends).tolist() == [side, side]


def test_a_failed_run_leaves_the_old_report(hostile, tmp_path, monkeypatch):
    def disk_full(self, *args, **options):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(bd.InputError, match="no space left"):
        bd.report(hostile.marginal_likelihood, path, force=True)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_bad_input(hostile, tmp_path):
    evidence, path = hostile.marginal_likelihood, tmp_path / "report.html"
    with pytest.raises(bd.InputError, match="Cannot write"):
        bd.report(evidence, tmp_path / "missing" / "report.html")
    with pytest.raises(bd.InputError, match="name of a file"):
        bd.report(evidence, tmp_path)
    with pytest.raises(bd.InputError, match="result is a DataFrame"):
        bd.report(GRIP, path)
    with pytest.raises(bd.InputError, match="decision is not of this result"):
        bd.report(evidence, path, decision=hostile.decide())
    assert not path.exists()


def test_a_notebook_gets_escaped_tables(hostile):
    fragment = hostile._repr_html_()
    assert html.escape(SCRIPT) in fragment
    assert "<td>74.424</td>" in fragment
    assert "<script" not in fragment


def test_notebooks_need_no_matplotlib_and_reports_no_pyplot(hostile, tmp_path):
    program = """
import pickle, sys
import bayesdiff as bd
from bayesdiff.fit import pipeline
result = pickle.load(sys.stdin.buffer)
result._repr_html_()
assert "matplotlib" not in sys.modules
import matplotlib
matplotlib.rcParams["text.usetex"] = True
bd.report(result, "report.html")
assert "matplotlib.pyplot" not in sys.modules
assert matplotlib.rcParams["text.usetex"] and matplotlib.rcParams["svg.fonttype"] == "path"
"""
    command = [sys.executable, "-c", program]
    subprocess.run(command, input=pickle.dumps(hostile), cwd=tmp_path, check=True)
