"""The command line gives what the Python API gives, and fails in one line."""

import io
import json
import os
import subprocess
import sys

import designs
import numpy as np
import pandas as pd
import pytest
from closed_forms import CASES, Y
from support import EXAMPLES, assert_agree

import bayesdiff as bd
from bayesdiff.cli import main

GRIP = EXAMPLES / "grip.csv", "after", "before"
LATTE = EXAMPLES / "latte.csv", "test", "control"


@pytest.fixture
def run(capsys):
    def run(*arguments, code=0):
        assert main(list(map(str, arguments))) == code
        return capsys.readouterr()

    return run


@pytest.fixture
def as_json(run):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return lambda *arguments: json.loads(
        run(*arguments, "--json", "--seed=1").out, parse_constant=refuse
    )


def test_text_and_json_mirror_the_result(run, as_json, grip_result, latte_result):
    assert run("paired", *GRIP, "--seed", 1).out == f"{grip_result}\n"
    assert as_json("two-groups", *LATTE, "--family=student_t") == latte_result.to_dict()


def test_every_test_flag_reaches_the_test(as_json, latte):
    flags = "--prior=student_t(3, 0.3, 0.2)", "--alternative=greater", "--null", "-1e-1", "0.1"
    found = as_json(
        "independent", *LATTE, *flags, "--equal-var", "--sigma-prior=half_normal", "--ci-prob=0.9"
    )
    options = {"prior": bd.StudentT(3, 0.3, 0.2), "alternative": "greater", "null": (-0.1, 0.1)}
    expected = bd.ttest_independent(
        *latte, equal_var=True, sigma_prior="half_normal", ci_prob=0.9, rng=1, **options
    )
    assert found == expected.to_dict()


def test_follow_ups_decisions_and_priors(as_json):
    found = as_json(
        "one-sample", *GRIP[:2], "--mu=40", "--sensitivity", "--sequential", "--rope", -1, 1
    )
    assert found["contrast"] == "after − 40"
    assert found["sequential"]["log_bf10"][0] is None
    assert len(found["sensitivity"]["scale"]) == 50
    assert 0 < found["decision"]["prob_in_rope"] < 1
    found = as_json("two-groups", *LATTE, "--family=normal", "--priors", "mu=normal(450, 30)")
    assert found["priors"]["mu"] == "Normal(450, 30)"
    assert list(as_json("paired", *GRIP, "--averaged")["inclusion"]) == ["effect", "outliers"]


def test_long_tables_stdin_and_empty_cells(as_json, tmp_path, grip_result, monkeypatch):
    wide = pd.read_csv(GRIP[0]).rename_axis("who").reset_index()
    long = wide.melt("who", var_name="when", value_name="kg").sample(frac=1, random_state=1)
    text = long.to_csv(index=False) + "99,after,41\n99,before,\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    found = as_json("paired", "-", "KG", "--by=when", "--control=before", "--id=who")
    assert found["bayes_factor"]["log_bf10"] == pytest.approx(grip_result.bayes_factor.log_bf10)
    assert (found["omitted"], found["notes"]) == (1, ["Left out 1 pair with a missing value."])


def test_real_data_at_default_settings(as_json, shared):
    data = shared / "data"
    sleep = as_json("paired", data / "sleep.csv", "drug2", "drug1")
    maize = as_json("paired", data / "darwin_maize.csv", "crossed", "self")
    assert sleep["bayes_factor"]["bf10"] == pytest.approx(17.2581, abs=1e-4)
    assert maize["bayes_factor"]["bf10"] == pytest.approx(1.54417, abs=1e-5)
    iq = as_json(
        "two-groups",
        data / "kruschke_iq.csv",
        "iq",
        "--by=group",
        "--control=placebo",
        "--family=student_t",
    )
    row = iq["summary"]["mean_diff"]
    assert iq["problems"] == []
    assert row["mean"] == pytest.approx(1.02, abs=0.05)
    assert (row["hdi_low"], row["hdi_high"]) == pytest.approx((0.19, 1.88), abs=0.1)
    arms = "--by=segment", "--control=no_email", "--treatment=mens_email", "--counts=count"
    spend = as_json("two-groups", data / "hillstrom_spend_counts.csv", "spend", *arms)
    assert spend["summary"]["mean_diff"]["mean"] == pytest.approx(0.77, abs=0.03)


def test_marginal_likelihood_and_design(as_json, tmp_path):
    case, data = CASES["normal mean"], tmp_path / "data.json"
    data.write_text(json.dumps({"N": 8, "y": Y.tolist()}))
    found = as_json("marginal-likelihood", case.write(tmp_path), "--data", data)
    assert_agree(found["log_value"], case.log_marginal, found["error"])
    bounded = CASES["bounded mean"].write(tmp_path)
    assert as_json("marginal-likelihood", bounded, "--data", data)["corrections"]
    told = as_json("marginal-likelihood", bounded, "--data", data, "--likelihood-bounds", "m")
    assert told["corrections"] == []
    planned = as_json("design", "--effect=normal(0.5, 0.1)", "--test=one-sample", "--n=40")
    assert planned == bd.design(effect=bd.Normal(0.5, 0.1), test="one_sample", n=40).to_dict()


def test_batch_writes_labels_as_text(run, tmp_path, latte):
    import openpyxl

    table = (
        pd.concat({"=1+1": latte[0], "A": latte[1]}, names=["arm", "day"])
        .rename("price")
        .reset_index()
    )
    table.assign(note=["x", *["1"] * 27]).to_csv(tmp_path / "shops.csv", index=False)
    arguments = (
        "batch",
        tmp_path / "shops.csv",
        "--metrics",
        "price",
        "note",
        "--by=arm",
        "--control=a",
    )
    printed = run(*arguments, "--output", tmp_path / "out.xlsx", "--json", "--seed=1", code=3).out
    rows = json.loads(printed)["rows"]
    assert rows[0]["estimate"] == pytest.approx(11.536, abs=1e-3)
    assert rows[1]["problems"].startswith("Row 2, column 'note': 'x'")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert "11.54" in run(*arguments, code=3).out


def test_reports_and_exports(run, tmp_path):
    run("paired", *GRIP, "--report", tmp_path / "r.html", "--export", tmp_path / "r")
    assert "74.42" in (tmp_path / "r.html").read_text()
    assert (tmp_path / "r" / "refit.R").exists()


def test_only_an_untouched_output_is_replaced(run, tmp_path):
    report, table = tmp_path / "r.html", tmp_path / "other.csv"
    design = "design", "--effect=0.5", "--n=20", "--report"
    for _ in range(2):
        run(*design, report)
    for path in (report, table):
        path.write_text("edited")
        refusal = run(*design, path, code=2)
        assert (refusal.out, path.read_text()) == ("", "edited")
        assert "--force" in refusal.err
        run(*design, path, "--force")
        assert path.read_text(encoding="utf-8").startswith("<!DOCTYPE")


@pytest.fixture
def arms(tmp_path, latte):
    table = pd.concat({"1": latte[0], "0": latte[1]}, names=["arm", "day"]).rename("price")
    table.to_csv(path := tmp_path / "arms.csv")
    return path


BATCH = "--metrics", "price", "--by=arm", "--control=0"


def test_standard_input_is_not_overwritten(run, arms, monkeypatch):
    before = arms.read_bytes()
    with arms.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "input" in run("batch", "-", *BATCH, "--output", arms, "--force", code=2).err
    assert arms.read_bytes() == before


def test_a_batch_in_which_every_row_fails_says_so(run, arms):
    output = run("batch", arms, *BATCH, "--family=normal", "--lower=1e6", code=2)
    assert "No comparison could be made" in output.err


def test_a_closed_pipe_loses_no_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    files = "--report", tmp_path / "r.html", "--export", tmp_path / "r"
    command = [sys.executable, "-m", "bayesdiff", "paired", *GRIP, *files]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (0, b"")
    assert (tmp_path / "r.html").exists() and (tmp_path / "r" / "refit.R").exists()


def test_symbols_are_spelled_out_where_the_output_lacks_them():
    script = (
        "import bayesdiff as bd; r = bd.ttest_paired([3, 5, 9], [1, 4, 4]); print(r, r.contrast)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert b"delta != 0" in output
    assert output.strip().endswith(b"x - y")


POOLED = "independent {} --equal-var"
REFERENCE_FILES = [
    ("mean_sd_footer.csv", POOLED.format("post pre"), "Row 13"),
    ("mean_sd_footer.csv", POOLED.format("post pre --skip-rows 13-14"), "BF10 = 155.6"),
    ("mean_sd_second_column.csv", POOLED.format("v --by group --control placebo"), "Row 12"),
    ("subtotals.csv", "paired post pre", "north Total"),
    ("subtotals.csv", "paired post pre --skip-rows 12-12 23-23", "BF10 = 35857"),
    ("total_on_top.csv", "paired post pre", "Row 2,"),
    ("country_SE.csv", "paired post pre", "BF10 = 45.75"),
    ("versions.csv", POOLED.format("score --by version --control 2.9 --treatment 2.10"), "= 5.514"),
    ("case_labels.csv", POOLED.format("v --by g --control control --treatment Ret"), "'RET'"),
    ("na_group.csv", "batch --metrics score --by group --control placebo --json", '"omitted": 2'),
    ("code_999.csv", POOLED.format("score --by group --control placebo"), "--missing 999"),
    ("code_999.csv", POOLED.format("score --by group --control placebo --missing 999"), "= 155.6"),
    ("loss_baseline.csv", "two-groups new old", "relative_mean_diff (median)   0.15"),
    ("utf8_euro.csv", "paired a b", "'price €'"),
    ("utf8_age_label.csv", "independent score --by group", "'≤65'"),
    ("utf8_si_100rows.csv", "independent score --by group", "'sí'"),
    ("cp1252_micrograms.csv", "paired a b", "'post (µg)'"),
    ("cp932_groups.csv", "independent score --by group", "--encoding"),
    ("cp932_groups.csv", "independent score --by group --encoding cp932", "'A群'"),
    ("qualtrics.csv", POOLED.format("Q1 --by cond --control placebo"), "BF10 = 47.83"),
    ("jspsych_null.csv", POOLED.format("rt --by cond --control con"), "n = 10 and 10"),
    ("true_false.csv", "two-groups kept --by arm --control A", "50.0% → 75.0%"),
    ("two_line_comment.csv", POOLED.format("v --by g --control B"), "n = 10 and 11"),
    ("dose_headers.csv", "paired 0 10", "BF10 = 45.75"),
    ("r_write_table.csv", "paired post pre", "BF10 = 17.85"),
    ("preamble.csv", "paired post pre", "BF10 = 45.75"),
    ("first_row_na.csv", "paired post pre", "Left out 1 pair"),
    ("table.ods", "paired post pre", "n = 9."),
    ("table.dta", "paired post pre", "n = 9."),
    ("item_means.csv", "independent scale1 --by cond --control y", ") = -0.30,"),
    ("correlated_ratings.csv", "paired spoken written", "t(13) = 1.84"),
    ("code99_in_binary.csv", "two-groups improved --by arm --control A", "--missing 99)"),
    ("code99_in_binary.csv", "two-groups improved --by arm --control A --missing 99", "→ 38.9%"),
    ("codes_98_99.csv", "independent rating --by arm --control A", "--missing 98 99)"),
    ("codes_98_99.csv", "independent rating --by arm --control A --missing 98 99", "-2.00"),
    ("qualtrics_legacy.csv", "independent Q1 --by cond --control a", "n = 6 and 6"),
    ("binary_words.csv", "two-groups outcome --by arm --control A", "--levels"),
    (
        "binary_words.csv",
        "two-groups outcome --by arm --control A --levels unchanged improved",
        "60.0% → 60.0%",
    ),
    ("totals_no_metric.csv", "batch --from-stats --by arm --control A", "Totals need the columns"),
    (
        "srm_absent_arm.csv",
        "batch --from-stats --by arm --control A --split A=1 B=1 C=1",
        "has no units",
    ),
]


@pytest.mark.parametrize(("name", "command", "expected"), REFERENCE_FILES)
def test_tables_as_people_save_them(shared, capsys, name, command, expected):
    first, *rest = command.split()
    main([first, str(shared / "reference" / "files" / name), *rest, "--seed=1"])
    assert expected in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("a,b\n1,2\n3,x\n4,4\n", ["paired", "a", "b"], "Row 3, column 'b': 'x'"),
        ("a,b\n1,2\n3,5\n", ["paired", "a", "c"], "'a', 'b'"),
        ("a,b\n1.2,1.1\n2.3,2.2\n3.4,3.3\n", ["paired", "a", "b"], "constant"),
        ("a,b\n0,2\n3,5\n4,4\n", ["two-groups", "a", "b", "--family=gamma"], "hurdle"),
        (
            "x,y\n11,0\n13,0\n12,0\n14,0\n12,1\n13,1\n11,1\n14,1\n",
            ["independent", "x", "y"],
            "--by",
        ),
        ("v,g\n1,a\n2,a\n3,b\n5,b\n", ["two-groups", "v", "--by=g"], "--control"),
        ("a,b\n1,2\n3,5\n", ["paired", "a"], "two columns"),
        ("a,b\n1,\n3,\n", ["independent", "a", "b"], "('b') has too few values"),
        ("a,b\n1,2\n3,5\n", ["paired", "a", "b", "--skip-rows", "2", "3"], "ranges"),
        ("a,b\n1,2\n3,5\n", ["paired", "a", "b", "--prior=cauchy(0,-1)"], "scale is -1"),
        ("a,b\n1,2\n3,5\n", ["paired", "a", "b", "--nonsense"], "--nonsense"),
        ("a,b\n1,2\n3,5\n", ["paired", "a", "b", "--report=table.csv"], "overwrite"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(run, tmp_path, monkeypatch, text, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(text)
    output = run(arguments[0], "table.csv", *arguments[1:], code=2)
    assert output.out == ""
    assert output.err.count("\n") == 1
    assert cause in output.err


def test_designs_mirror_python(as_json, run, tmp_path):
    frame = designs.users(np.random.default_rng(1), 300).assign(
        site=[1, 2, 3] * 100, who=np.arange(300) % 60
    )
    frame.to_csv(path := tmp_path / "users.csv", index=False)
    long = ("--by=arm", "--control=A")
    named = {"data": frame.astype({"site": "category"}), "by": "arm", "control": "A", "rng": 1}
    for flags, result in (
        (
            [
                "independent",
                path,
                "score",
                *long,
                "--covariates",
                "baseline",
                "site",
                "--categorical=site",
            ],
            bd.ttest_independent("score", covariates=["baseline", "site"], **named),
        ),
        (
            [
                "two-groups",
                path,
                "clicks",
                *long,
                "--per=views",
                "--id=who",
                "--labels",
                "new",
                "old",
            ],
            bd.two_groups("clicks", per="views", id="who", labels=("new", "old"), **named),
        ),
        (
            ["one-sample", path, "score", "--mu=35", "--family=rank"],
            bd.ttest_one_sample(frame.score, mu=35, family="rank"),
        ),
        (["meta", "--t", 2, -0.5, "--n1", 30, 20], bd.meta([2, -0.5], [30, 20])),
    ):
        found = as_json(*flags, "--apa", "--report", tmp_path / "report.html")
        assert (found["apa"], found["notes"]) == (result.apa(), list(result.notes))
    metrics = "--metrics", "score", "clicks", "--covariates=score=baseline", "--per=clicks=views"
    rows = as_json(
        "batch", path, *long, *metrics, "--ci-kind=eti", "--report", tmp_path / "batch.html"
    )["rows"]
    assert 0 < rows[0]["eti_high"] - rows[0]["eti_low"] < 3.5
    assert abs(rows[1]["estimate"]) < 0.05


def test_a_report_follows_the_rows_only_when_asked(run, tmp_path):
    for flags in ([], ["--sequential"]):
        run("paired", *GRIP, "--report", tmp_path / "report.html", *flags)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert ("Sequential analysis" in page) == bool(flags)
