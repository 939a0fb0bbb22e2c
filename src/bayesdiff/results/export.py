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
from bayesdiff.models.base import Model

_MAX_POINTWISE = 2000  # beyond this many distinct rows, R gets the compressed data and no LOO
_SCRIPT = "refit.R"
_OUR_NAMES = re.compile(r"model\.stan|refit\.R|h(0|1|1_below|1_above)(\.json|-\d+\.csv)")


def export(fit: Fit, folder: str | os.PathLike[str], force: bool) -> Path:
    model, folder, seed = fit.model, Path(folder), fit.seed % 2**31
    if not model.is_sampled:
        raise InputError(f"A {model.words.name} has no Stan program to export; keep to_dict().")
    rows, write = _rows(model)
    names = ["h1"] if len(fit.alternative.parts) == 1 else ["h1_below", "h1_above"]
    runs = dict(zip(names, zip(*fit.alternative, strict=True), strict=True))
    weights = ", ".join(f"{name} = {part.log_weight!r}" for name, (part, _) in runs.items())
    runs |= {"h0": (fit.null.parts[0], fit.null.runs[0])} if fit.null else {}
    script = Template(Path(__file__).with_name(_SCRIPT).read_text(encoding="utf-8"))
    files = {
        "model.stan": model.stan_program.source,
        _SCRIPT: script.safe_substitute(
            H1_PARTS=weights, HAS_NULL=str(fit.null is not None).upper(), SEED=seed
        ),
    }
    for name, (part, run) in runs.items():
        files[f"{name}.json"] = model.data(part, rows, *write)
        draws = with_draws(model, part, run, fit.sampling, seed, chains=True).draws
        columns = {column: values for column, values in draws.items() if column != POINTS}
        for chain in range(fit.sampling.chains):
            files[f"{name}-{chain + 1}.csv"] = chain_text(columns, chain, model.program, seed)
    # All the earlier files go, as R would read another fit's chains with these.
    contents = {name: text.encode() for name, text in files.items()}
    write_together(folder, contents, check_folder(folder, force))
    return folder


def _rows(model: Model) -> tuple[list[Sample], list[str]]:
    """The rawest rows that R can take in good time, and what the program is to write for them."""
    if model.has_observations:
        if sum(sample.n for sample in model.samples) <= _MAX_POINTWISE:
            return [sample.expanded() for sample in model.samples], ["log_lik"]
        if sum(len(sample.tally.values) for sample in model.samples) <= _MAX_POINTWISE:
            return [sample.tally for sample in model.samples], ["log_lik"]
    return model.rows, []


def check_folder(folder: Path, force: bool) -> list[Path]:
    """The files there that an export replaces or removes, if it may."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot export to {folder}, which is a file; name a folder.")
    earlier = sorted(path for path in folder.glob("*") if _OUR_NAMES.fullmatch(path.name))
    for path in earlier:
        require_replaceable(path, force)
    return earlier
