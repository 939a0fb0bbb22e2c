"""From a page's content to its HTML, and to a file."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesdiff.analyses.accumulation import Sequential
from bayesdiff.core.errors import InputError
from bayesdiff.core.files import write_output
from bayesdiff.reporting import summary
from bayesdiff.results.decisions import Decision


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("bayesdiff.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def notebook_html(result: Any) -> str:
    """The printed result as an HTML fragment, without plots."""
    return _templates().get_template("notebook.html").render(page=summary.in_brief(result))


def report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    decision: Decision | None = None,
    sequential: bool | Sequential = False,
    force: bool = False,
) -> Path:
    """Write one self-contained HTML page, which works offline and prints well.

    A run that fails leaves an existing file as it was.

    Args:
        result: A `Result`, `Averaged`, `Design` or `MarginalLikelihood`, or the DataFrame of
            `bayesdiff.batch`.
        decision: What `result.decide` returned, to show with the estimates. Its ROPE is also
            drawn on the posterior.
        sequential: True, or what `bayesdiff.sequential` returned, to draw the evidence as the rows
            came in. That means something only if they are in the order of arrival.
        force: Overwrite a file that is not an untouched output of bayesdiff.

    Returns:
        The path that was written.

    Raises:
        InputError: If `result` is none of these, or the path is taken or cannot be written.

    Examples:
        >>> bd.report(bd.ttest_one_sample([2.1, 0.4, 3.3, 1.8]), "report.html").name
        'report.html'
    """
    from bayesdiff.reporting.pages import page_of  # imports matplotlib, which notebooks are spared

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path is {path!r}; give the name of a file, such as 'report.html'.")
    html = (
        _templates().get_template("report.html").render(page=page_of(result, decision, sequential))
    )
    write_output(Path(path), html.encode(errors="replace"), force)
    return Path(path)
