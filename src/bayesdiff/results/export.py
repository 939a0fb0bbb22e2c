"""A fit as files for R: the Stan program, its data, the draws, and a script that refits them."""

import os
import re
from pathlib import Path
from string import Template

from bayesdiff.core.errors import InputError
from bayesdiff.core.files import require_replaceable, write_together
from bayesdiff.core.samples import Sample
from bayesdiff.engines.base import POINTS
from bayesdiff.engines.stan_csv import chain_text
from bayesdiff.fit.hypotheses import with_draws
from bayesdiff.fit.model_fit import Fit
from bayesdiff.models.program import StanProgram

_MAX_POINTWISE = 2000  # beyond this many distinct rows, R gets the compressed data and no LOO
_SCRIPT = "refit.R"
_OUR_NAMES = re.compile(r"model\.stan|refit\.R|h(0|1|1_below|1_above)(\.json|-\d+\.csv)")


def export(fit: Fit, folder: str | os.PathLike[str], force: bool) -> Path:
    folder, seed = Path(folder), fit.seed % 2**31
    if not fit.sampled:
        raise InputError(f"A {fit.model.words.name} has no Stan program to export; keep to_dict().")
    if not fit.model.study.samples:
        raise InputError("export is for built-in models; keep to_arviz() beside your own program.")
    program, _, alternative, null, *_ = runs = fit.sampled.runs
    rows, write = _rows(program)
    names = ["h1"] if len(alternative.parts) == 1 else ["h1_below", "h1_above"]
    parts = dict(zip(names, zip(*alternative, strict=True), strict=True))
    weights = ", ".join(f"{name} = {part.log_weight!r}" for name, (part, _) in parts.items())
    if null:
        parts["h0"] = null.parts[0], null.runs[0]
    script = Template(Path(__file__).with_name(_SCRIPT).read_text(encoding="utf-8"))
    files = {
        "model.stan": program.source.source,
        _SCRIPT: script.safe_substitute(
            H1_PARTS=weights, HAS_NULL=str(fit.has_null).upper(), SEED=seed
        ),
    }
    for name, (part, run) in parts.items():
        files[f"{name}.json"] = program.data(part, rows, *write)
        draws = with_draws(runs, part, run, seed, chains=True).draws
        columns = {column: values for column, values in draws.items() if column != POINTS}
        for chain in range(fit.sampling.chains):
            files[f"{name}-{chain + 1}.csv"] = chain_text(columns, chain, program.name, seed)
    # All the earlier files go, as R would read another fit's chains with these.
    contents = {name: text.encode() for name, text in files.items()}
    write_together(folder, contents, check_folder(folder, force))
    return folder


def _rows(program: StanProgram) -> tuple[list[Sample], list[str]]:
    """The rawest rows that R can take in good time, and what the program is to write for them."""
    samples = program.study.samples
    if program.study.has_observations:
        if sum(sample.n for sample in samples) <= _MAX_POINTWISE:
            return [sample.expanded() for sample in samples], ["log_lik"]
        if sum(len(sample.tally.values) for sample in samples) <= _MAX_POINTWISE:
            return [sample.tally for sample in samples], ["log_lik"]
    return program.rows, []


def check_folder(folder: Path, force: bool) -> list[Path]:
    """The files there that an export replaces or removes, if it may."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot export to {folder}, which is a file; name a folder.")
    earlier = sorted(path for path in folder.glob("*") if _OUR_NAMES.fullmatch(path.name))
    for path in earlier:
        require_replaceable(path, force)
    return earlier
