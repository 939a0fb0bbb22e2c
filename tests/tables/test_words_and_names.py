"""Words as outcomes, declared levels, and the ways to name columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_agree

import bayesdiff as bd
from bayesdiff.api import observations

WORDS = ["none", "mild", "severe"]
LONG = {"by": "arm", "control": "old"}


@pytest.fixture(scope="module")
def trial():
    rng = np.random.default_rng(4)
    score = rng.integers(3, size=48)
    return pd.DataFrame(
        {
            "arm": ["old", "new"] * 24,
            "site": np.repeat(["NA", "EU", "AS"], 16),
            "subject": np.tile(np.arange(8).repeat(2), 3),
            "score": score,
            "pain": np.array(WORDS)[score],
            "kg": rng.normal(70, 5, 48),
            "age": rng.uniform(20, 60, 48),
        }
    )


def samples(x, y=None, **options):
    beside = {name: options.pop(name) for name in ("covariates", "per") if name in options}
    return observations.independent(x, y, options, None, **beside)


def values(*arguments, **options):
    return [sample.values.tolist() for sample in samples(*arguments, **options)]


@given(st.permutations(WORDS), st.lists(st.integers(0, 2), min_size=4, max_size=12))
def test_words_are_scored_by_their_place_in_any_shape(levels, scores):
    x, y = ([levels[score] for score in half] for half in (scores[:2], scores[2:]))
    wide = pd.DataFrame({"x": pd.Series(x), "y": pd.Series(y)})
    long = {"v": [*x, *map(str.upper, y)], "arm": ["new"] * len(x) + ["old"] * len(y)}
    ordered = wide.astype(pd.CategoricalDtype(levels, ordered=True))
    expected = [scores[:2], scores[2:]]
    assert values(x, np.array(y), levels=levels) == expected
    assert values("x", "y", data=wide, levels=levels) == expected
    assert values("v", data=long, levels=levels, **LONG) == expected
    assert values("x", "y", data=ordered) == expected
    assert values(ordered.x.dropna(), ordered.y) == expected


def test_without_an_order_the_words_are_listed(trial):
    x, y = trial.pain[:24], trial.pain[24:]
    for arguments, options in (
        (["pain"], {"data": trial, **LONG}),
        (["pain"], {"data": trial.astype({"pain": "category"}), **LONG}),
        (["x", "y"], {"data": {"x": list(x), "y": list(y)}}),
        ([x, y], {}),
    ):
        with pytest.raises(bd.InputError, match="levels=") as refusal:
            samples(*arguments, **options)
        assert all(repr(word) in str(refusal.value) for word in WORDS)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (WORDS[1:], "'none' is not one of the levels"),
        (set(WORDS), "lowest first"),
        ("mild", "two or more"),
        ([*WORDS, "mild"], "different words"),
    ],
)
def test_levels_that_do_not_fit_are_refused(trial, levels, message):
    with pytest.raises(bd.InputError, match=message):
        samples("pain", data=trial, levels=levels, **LONG)


def test_two_orders_are_not_compared():
    x, y = (pd.Categorical(WORDS, order, ordered=True) for order in (WORDS, WORDS[::-1]))
    with pytest.raises(bd.InputError, match="same ordered categories"):
        samples(x, y)


def test_ordered_numbers_keep_their_values():
    doses = pd.Series(pd.Categorical([1, 5, 20], ordered=True))
    assert values(doses, [1, 2]) == [[1, 5, 20], [1, 2]]


@pytest.mark.parametrize("levels", [WORDS, {"pain": WORDS}])
def test_a_batch_scores_only_its_metrics_of_words(trial, levels):
    metrics = ["pain", "score", "kg"]
    rows = bd.batch(trial, metrics=metrics, test="independent", levels=levels, **LONG)
    assert rows.estimate.notna().all()
    assert rows.log_bf10[0] == rows.log_bf10[1]
    with pytest.raises(bd.InputError, match="no metric has any"):
        bd.batch(trial, metrics=["kg"], levels=WORDS, **LONG)


def test_a_declared_level_is_never_missing(trial, tmp_path):
    declared = trial.astype({"site": "category", "pain": pd.CategoricalDtype(WORDS, True)})
    declared.to_parquet(path := tmp_path / "trial.parquet")
    for table in (declared, bd.read_table(path)):
        x, y = samples("pain", data=table, covariates="site", **LONG)
        assert (x.n, y.n, x.omitted) == (24, 24, 0)
        assert x.values.tolist() == trial.score[1::2].tolist()
    with pytest.warns(UserWarning, match="Took 'NA' in the column 'site' as missing"):
        rows = bd.batch(trial, metrics="kg", test="independent", covariates="site", **LONG)
    assert rows.omitted[0] == 16


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Index])
def test_any_collection_of_names(trial, kind):
    trial = trial.astype({"site": "category"})
    x, _ = samples("kg", data=trial, covariates=kind(["age", "site"]), **LONG)
    assert [covariate.name for covariate in x.source.covariates] == ["age", "site"]
    own = {"metrics": kind(["kg", "score"]), "test": "independent", **LONG}
    assert bd.batch(trial, covariates=kind(["age", "site"]), **own).n_x.tolist() == [24, 24]
    unit = kind(["site", "subject"])
    gains, _ = observations.paired("kg", None, {"data": trial, "id": unit, **LONG}, None)
    assert gains.values == pytest.approx(trial.kg[1::2].to_numpy() - trial.kg[::2].to_numpy())
    assert bd.batch(trial, id=unit, **own | {"test": "paired"}).n_x.tolist() == [24, 24]


def test_the_group_can_help_to_name_a_unit(trial):
    x, y = samples("kg", data=trial, id=["arm", "subject"], **LONG)
    assert y.values == pytest.approx(trial[::2].groupby("subject").kg.mean().to_numpy())
    assert x.source.unit == "arm and subject"


@pytest.mark.parametrize("name", ["by", "counts", "per", "id", "covariates"])
def test_a_series_in_place_of_a_name_is_refused(trial, name):
    options = LONG | {name: trial.subject}
    with pytest.raises(bd.InputError, match="names of columns"):
        bd.two_groups("kg", data=trial, **options)
    with pytest.raises(bd.InputError, match="names of columns"):
        bd.batch(trial, metrics=["kg"], **options)


def test_a_column_named_0_can_be_the_denominator(trial):
    table, new = trial.rename(columns={"age": 0}), trial[1::2]
    ratio = pytest.approx(new.kg.sum() / new.age.sum())
    assert samples("kg", data=table, per=0, **LONG)[0].mean == ratio
    assert bd.batch(table, metrics=["kg"], per=0, **LONG).mean_x[0] == ratio


def test_a_batch_of_robust_paired_tests(trial):
    pairs = {"id": "subject", "family": "student_t", **LONG}
    (row,) = bd.batch(trial, metrics=["kg"], test="paired", **pairs).itertuples()
    assert (row.family, row.n_x) == ("student_t", 8)


def test_a_keyword_of_another_test_says_whose_it_is(trial):
    with pytest.raises(bd.InputError, match=r"equal_var .* ttest_independent"):
        bd.two_groups(trial.kg, trial.age, equal_var=True)
    with pytest.raises(bd.InputError, match=r"data .* ttest_paired"):
        bd.proportions((1, 2), (9, 9), data=trial)
    with pytest.raises(bd.InputError, match=r"seeed .* spelling"):
        bd.ttest_averaged(trial.kg, trial.age, seeed=1)
    with pytest.raises(bd.InputError, match="belongs to test='independent'"):
        bd.batch(trial, metrics=["kg"], equal_var=True, **LONG)


def test_notes_quote_the_scale_and_the_text_that_was_taken_as_missing(trial):
    table = trial.assign(arm=["null", *trial.arm[1:]])
    own = {"data": table, "levels": WORDS, "covariates": "site", **LONG}
    notes = " ".join(bd.ttest_independent("pain", **own).notes)
    assert "Scored 'none' as 0, 'mild' as 1, 'severe' as 2." in notes
    assert "Took 'NA' in the column 'site' as missing" in notes
    assert "Took 'null' in the column 'arm' as missing" in notes


@pytest.mark.parametrize("lone", range(4))  # as the fault hung on rounding
def test_ancova_with_a_category_that_only_one_arm_has(trial, lone):
    table = trial.assign(site=np.insert(np.resize(["Ely", "Rye", "Rye"], 47), lone, "Ayr"))
    result = bd.ttest_independent("kg", data=table, covariates=["age", "site"], rng=1, **LONG)
    for name in ("sigma_x", "sigma_y"):
        assert result.distribution(name).is_exact
        draws = result.draws(name)
        error = draws.std() / result.convergence.ess_bulk.min() ** 0.5
        assert_agree(result.summary().loc[name, "mean"], draws.mean().item(), error)
