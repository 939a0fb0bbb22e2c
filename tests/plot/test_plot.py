"""What the plots draw, checked against the numbers they stand for."""

import io
import math
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager, pyplot
from matplotlib.collections import LineCollection
from scipy import stats
from support import EXAMPLES

import bayesdiff as bd
from bayesdiff.plot import lettering

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning:bayesdiff", "error::RuntimeWarning", "error:Glyph", "error:constrained"
)
GRIP, LATTE = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("grip", "latte"))
LONG = "Grip strength of the dominant hand in kilograms, as measured at the clinic "


@pytest.fixture(autouse=True)
def no_display():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@cache
def grip(names=("after", "before"), unit=1.0, **options):
    x, y = (unit * GRIP[c].rename(n) for c, n in zip(("after", "before"), names, strict=True))
    return bd.ttest_paired(x, y, rng=1, **options)


@cache
def latte(family="student_t", names=("test", "control"), unit=1.0):
    x, y = (unit * LATTE[c].rename(n) for c, n in zip(("test", "control"), names, strict=True))
    return bd.two_groups(x, y, family=family, rng=1)


@cache
def million():
    x, y = np.random.default_rng(1).normal(size=(2, 1_000_000))
    return bd.ttest_paired(x + 0.1, y, rng=1)


@cache
def mostly_zeros():
    values = np.append(0, np.random.default_rng(1).gamma(2, 50, 200))
    counts = (np.append(19_800, np.ones(200)), np.append(39_800, np.ones(200)))
    return bd.two_groups(values, 1.1 * values, counts=counts, family="hurdle_gamma", rng=1)


def texts(figure):
    """Every piece of text that is drawn."""
    found = list(figure.texts)
    for ax in figure.axes:
        found += [ax._left_title, ax.xaxis.label, ax.yaxis.label, *ax.texts]
        found += ax.get_legend().get_texts() if ax.get_legend() else []
        for axis in (ax.xaxis, ax.yaxis):
            low, high = sorted(axis.get_view_interval())
            found += [t.label1 for t in axis.get_major_ticks() if low <= t.get_loc() <= high]
    return [text for text in found if text.get_visible() and text.get_text()]


def words(figure):
    figure.draw_without_rendering()
    return " ".join(" ".join(text.get_text() for text in texts(figure)).split())


def line(figure, start):
    return next(line for line in figure.axes[0].lines if line.get_label().startswith(start))


def assert_legible(figure):
    figure.draw_without_rendering()
    boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts(figure)]
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), f"{text} is clipped"
    for (first, one), (second, other) in combinations(boxes, 2):
        assert not one.overlaps(other), f"{first} overlaps {second}"


OF_ANY_FIT = ["data", "prior_posterior", "posterior", "predictive", "trace", "autocorrelation"]
FITS = {
    "grip": grip,
    "latte": latte,
    "tiny units": lambda: grip(("<script>alert(1)</script>", "$a_b^$"), 1e-9),
    "long labels": lambda: latte("normal", (LONG + "after", "_" + LONG + "before"), 1e9),
    "zeros": mostly_zeros,
    "a million": million,
}


@pytest.mark.parametrize("name", FITS)
def test_no_text_is_clipped_or_overlaps(name):
    result, before = FITS[name](), dict(matplotlib.rcParams)
    curves = ["sensitivity", "sequential"] if "delta" in result.quantities else []
    for plot in [*OF_ANY_FIT, "forest", *curves]:
        assert_legible(getattr(bd.plot, plot)(result))
    assert dict(matplotlib.rcParams) == before


def test_labels_show_as_typed():
    names = ("_x", r"$\not_tex$")
    figure = bd.plot.data(grip(names))
    assert all(name in words(figure) for name in names)
    assert not any(text.get_parse_math() for text in texts(figure) if "$" in text.get_text())


@pytest.mark.parametrize("stale_cache", [False, True])
def test_japanese_labels_get_a_font(stale_cache, monkeypatch):
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", ":lang=ja"]):
        pytest.skip("no Japanese font is installed")
    if stale_cache:
        own = [font for font in font_manager.fontManager.ttflist if "DejaVu" in font.name]
        monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    lettering._family_with.cache_clear()
    for plot in (bd.plot.data, bd.plot.posterior):
        plot(grip(("訓練後", "訓練前"))).savefig(io.BytesIO())  # a missing glyph would warn


def test_data_joins_each_pair():
    ax = bd.plot.data(grip()).axes[0]
    joins = [c for c in ax.collections if isinstance(c, LineCollection)][-1].get_segments()
    np.testing.assert_allclose(np.array(joins)[:, :, 1], GRIP[["before", "after"]])


def test_data_honours_counts():
    values, counts = np.array([1.0, 2, 4]), np.array([1, 2, 7])
    small = bd.plot.data(bd.ttest_independent(values, values + 1, counts=(counts, counts), rng=1))
    assert line(small, "Mean").get_ydata() == [3.3]
    assert "n = 10" in words(small)
    assert "n = 20,000 99.0% are 0" in words(bd.plot.data(mostly_zeros()))


def test_a_stray_is_named_and_does_not_set_the_scale():
    x, y = np.random.default_rng(1).normal(size=(2, 30))
    x[0] = 1e6
    result = bd.two_groups(x, y, family="student_t", rng=1)
    for figure, limits in (
        (bd.plot.data(result), "ylim"),
        (bd.plot.predictive(result), "xlim"),
    ):
        assert np.ptp(pyplot.getp(figure.axes[0], limits)) < 30
        assert "1 value is off the scale, at 1e+06" in words(figure)
    assert np.ptp(bd.plot.posterior(result).axes[0].get_xlim()) < 10


def test_a_million_rows_draw_few_points():
    for figure in (bd.plot.data(million()), bd.plot.sequential(million())):
        svg = io.StringIO()
        figure.savefig(svg, format="svg")
        assert len(svg.getvalue()) < 300_000


@pytest.mark.parametrize(("alternative", "share"), [("two-sided", 1), ("less", 0.5)])
def test_the_dots_at_the_null_are_in_the_ratio_of_the_bayes_factor(alternative, share):
    result = grip(alternative=alternative)
    figure = bd.plot.prior_posterior(result)
    prior, posterior = figure.axes[0].collections[-1].get_offsets()[:, 1]
    assert prior == pytest.approx(stats.cauchy.pdf(0, scale=0.707) / share)
    assert prior / posterior == pytest.approx(result.bayes_factor.bf10)
    grid, heights = line(figure, "Posterior").get_data()
    assert np.trapezoid(heights, grid) == pytest.approx(1, abs=0.02)
    assert alternative == "two-sided" or not heights[grid > 0].any()


@pytest.mark.parametrize("family", ["student_t", "gamma"])
def test_the_dots_lie_on_their_curves(family):
    figure = bd.plot.prior_posterior(latte(family))
    dots = figure.axes[0].collections[-1].get_offsets()[:, 1]
    curves = [np.interp(0, *line(figure, name).get_data()) for name in ("Prior", "Posterior")]
    np.testing.assert_allclose(dots, curves, rtol=0.35)


def test_an_interval_null_is_shaded_and_left_empty():
    figure = bd.plot.prior_posterior(grip(null=(-0.5, 0.5)))
    assert "H0: -0.5 < delta < 0.5" in words(figure)
    for name in ("Prior", "Posterior"):
        assert np.interp([-0.45, 0.45], *line(figure, name).get_data()).max() == 0


def test_posterior_draws_the_hdi_and_the_confidence_interval():
    result = latte()
    figure = bd.plot.posterior(result, rope=(-3, 3), ci_prob=0.9)
    hdi = result.summary(0.9).loc["mean_diff", ["hdi_low", "hdi_high"]]
    np.testing.assert_allclose(line(figure, "Median").get_xdata(), hdi)
    welch = stats.ttest_ind(LATTE["test"], LATTE["control"], equal_var=False)
    np.testing.assert_allclose(line(figure, "Classical").get_xdata(), welch.confidence_interval())
    assert "90% HDI" in words(figure)
    assert f"ROPE, -3 to 3: {result.probability(rope=(-3, 3)):.1%}" in words(figure)


def test_sigma_is_called_a_scale_only_where_it_is_one():
    assert "Scale (not an SD) of test" in words(bd.plot.posterior(latte(), "sigma_x"))
    assert "not an SD" not in words(bd.plot.posterior(grip(), "sigma"))


def test_an_average_shows_its_spike():
    average = bd.ttest_averaged(GRIP["after"][:15], GRIP["before"][:15], paired=True, rng=1)
    at_zero = np.mean(average.draws("mean_diff") == 0)
    assert f"Exactly 0, under H0: {at_zero:.1%}" in words(bd.plot.posterior(average))
    for plot in (bd.plot.posterior, bd.plot.trace, bd.plot.forest):
        assert_legible(plot(average))


def test_evidence_curves_hold_log10_of_the_bayes_factor():
    analysis = bd.sensitivity(grip(), scales=[1.5, 0.5, 0.707])
    scales, decades = bd.plot.sensitivity(analysis).axes[0].lines[0].get_data()
    t = stats.ttest_rel(GRIP["after"], GRIP["before"]).statistic
    exact = [bd.log_bf_from_t(t, 30, prior=bd.Cauchy(0, scale)) for scale in scales]
    assert list(scales) == [0.5, 0.707, 1.5]
    np.testing.assert_allclose(decades * math.log(10), exact, rtol=1e-6)
    assert "very strong H1" in words(bd.plot.sequential(grip()))


def test_sequential_survives_overflow_gaps_and_many_steps():
    n = np.arange(1, 100_001)
    log_bf10 = np.where(n % 1000 == 1, np.nan, n / n[-1] * 500 * math.log(10) + 1e-9)
    analysis = bd.Sequential(grip(), n, log_bf10, np.zeros(len(n)))
    figure = bd.plot.sequential(analysis)
    assert "BF10 = 1.000e500" in words(figure)
    assert len(figure.axes[0].lines[0].get_xdata()) < 5000
    assert_legible(figure)
    assert "No step" in words(bd.plot.sequential(replace(analysis, log_bf10=n * np.nan)))


def test_predictive_reports_zeros_apart():
    figure = bd.plot.predictive(mostly_zeros())
    assert "At 0: observed 99.0%, predicted 98." in words(figure)
    assert sum(bar.get_height() for bar in figure.axes[0].containers[0]) == pytest.approx(100)
    assert_legible(bd.plot.predictive(mostly_zeros(), "prior"))


def test_predictive_gives_0_and_1_a_bar_each():
    result = bd.two_groups([0, 1], [0, 1], counts=([70, 30], [80, 20]), rng=1)
    bars = bd.plot.predictive(result).axes[0].containers[0]
    drawn = {round(bar.get_center()[0], 6): bar.get_height() for bar in bars if bar.get_height()}
    assert drawn == pytest.approx({0: 70, 1: 30})


def test_forest_and_compare_draw_their_tables():
    fits = {"_t": latte(), "$gamma$": latte("gamma"), LONG: latte("gamma_shape_rate")}
    forest, table = bd.plot.forest(fits), bd.compare(fits)
    ends = np.array(forest.axes[0].collections[0].get_segments())[:, :, 0]
    rows = [fit.summary().loc["mean_diff", ["hdi_low", "hdi_high"]] for fit in fits.values()]
    np.testing.assert_allclose(ends, rows)
    compared = bd.plot.compare(table)
    drawn = compared.axes[0].containers[0].lines[0].get_xdata().astype(float)
    np.testing.assert_allclose(drawn, table["elpd"])
    for figure in (forest, compared):
        assert_legible(figure)
        assert all(name.strip() in words(figure) for name in fits)


@pytest.mark.parametrize("sequential", [False, True])
def test_design(sequential):
    planned = bd.design(effect=0.5, n=57, sequential=sequential, simulations=500, rng=1)
    figure = bd.plot.design(planned)
    assert line(figure, "Compelling").get_ydata()[-1] == pytest.approx(100 * planned.h1.compelling)
    assert len(figure.axes) == 2 + sequential
    for histogram in figure.axes[-1].patches:
        assert histogram.get_data().values.sum() == pytest.approx(100)
    assert_legible(figure)


def test_ax_is_drawn_on_and_its_figure_left_as_it_was():
    figure, axes = pyplot.subplots(2, 3, figsize=(15, 9), layout="constrained")
    names = ["data", "prior_posterior", "posterior", "sensitivity", "autocorrelation", "forest"]
    for name, ax in zip(names, axes.flat, strict=True):
        assert getattr(bd.plot, name)(grip(), ax=ax) is figure
        assert ax.lines
    assert len(pyplot.get_fignums()) == 1
    assert list(figure.get_size_inches()) == [15, 9]
    assert_legible(figure)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: bd.plot.predictive(grip(), "prior"), "improper.*half_normal"),
        (lambda: bd.plot.predictive(grip(), "both"), "kind is 'both'"),
        (lambda: bd.plot.predictive(bd.ttest_from_stats(1, 2, 30, rng=1)), "only their summary"),
        (lambda: bd.plot.data(bd.ttest_from_stats(1, 2, 30, rng=1)), "only their summary"),
        (lambda: bd.plot.posterior(grip(), "mu"), "quantity is 'mu'"),
        (lambda: bd.plot.posterior(grip(), rope=(1, -1)), "rope is"),
        (lambda: bd.plot.posterior(grip(), ax=[]), "ax is a list"),
        (lambda: bd.plot.sensitivity(latte("gamma_shape_rate")), "H0"),
        (lambda: bd.plot.trace(GRIP), "got a DataFrame"),
        (lambda: bd.plot.forest({}), "got a dict"),
        (lambda: bd.plot.compare(GRIP), "bayesdiff.compare"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(draw, message):
    with pytest.raises(bd.InputError, match=message):
        draw()
    assert not pyplot.get_fignums()


def test_a_risk_ratio_is_marked_at_one():
    figure = bd.plot.posterior(bd.proportions((3, 0), (500, 500), rng=1), "risk_ratio")
    assert "Above 1: 96.7%" in figure.axes[0].get_legend_handles_labels()[1]


@pytest.mark.parametrize("n", [40, 600])
def test_data_leaves_out_the_rows_that_lack_its_covariate(n):
    rng = np.random.default_rng(n)
    before = rng.normal(size=n)
    table = {"arm": ["a", "b"] * (n // 2), "after": before + rng.normal(size=n)}
    table["before"] = np.where(np.arange(n) % 5, before, np.nan)
    result = bd.two_groups("after", data=table, by="arm", control="a", covariates="before", rng=1)
    (ax,) = bd.plot.data(result).axes
    assert ax.get_xlabel() == "before"
    assert ax.lines
    assert all(np.isfinite(line.get_xydata()).all() for line in ax.lines)
