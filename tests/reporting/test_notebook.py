"""What a real Jupyter kernel shows."""

import nbclient
import nbformat
import pytest

CELLS = {
    "set-up": "import time, bayesdiff as bd\nx, y = [5.1, 6.3, 4.8, 7.0], [4.2, 5.0, 4.4, 5.6]\n"
    "r = bd.ttest_paired(x, y, labels=('<b>', 'y'), alternative='greater')",
    "result": "r",
    "ranks": "bd.ttest_independent(x, y, family='rank')",
    "average": "bd.ttest_averaged(x, y, paired=True)",
    "given H1": "r.given_h1",
    "decision": "r.decide()",
    "design": "bd.design(effect=0.5, n=30)",
    "factor": "r.bayes_factor",
    "maximum": "bd.sensitivity(r).maximum",
    "evidence": "r.marginal_likelihood",
    "first plot": "bd.plot.posterior(r)",
    "second plot": "bd.plot.data(r)",
    "kept plot": "figure = bd.plot.data(r)",
    "bar": "from bayesdiff.core.progress import track\n"
    "with track('Waiting', 3, None) as advance:\n"
    "    for _ in range(3):\n"
    "        time.sleep(1)\n"
    "        advance()",
}


@pytest.fixture(scope="module")
def outputs():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)
        nbclient.NotebookClient(notebook, kernel_name="python3", timeout=120).execute()
    return {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}


def shown(outputs, kind):
    return [output.data[kind] for output in outputs if output.get("data", {}).get(kind)]


@pytest.mark.parametrize("name", ["result", "ranks", "average", "given H1", "decision", "design"])
def test_results_are_tables(outputs, name):
    (html,) = shown(outputs[name], "text/html")
    assert "<table" in html
    assert "<b>" not in html


def test_evidence_reads_as_it_prints(outputs):
    for name, start in (("factor", "BF10 = "), ("maximum", "BF10 = "), ("evidence", "log marg")):
        assert shown(outputs[name], "text/plain")[0].startswith(start)


@pytest.mark.parametrize("name", ["first plot", "second plot", "kept plot"])
def test_a_plot_appears_once(outputs, name):
    assert len(shown(outputs[name], "image/png")) == 1


def test_a_bar_is_one_output_that_is_rewritten(outputs):
    assert [output.output_type for output in outputs["bar"]] == ["display_data"]
