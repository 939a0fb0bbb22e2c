"""A fit as files for R: the Stan program, its data, the draws, and a script that refits them."""

import os
import re
from pathlib import Path
from string import Template

from bayesdiff.engines.base import shipped, stan_json
from bayesdiff.engines.stan_csv import chain_text
from bayesdiff.errors import InputError
from bayesdiff.files import require_replaceable, write_output
from bayesdiff.inference import Inference

_MAX_POINTWISE = 2000  # beyond this many distinct values, R gets the compressed data and no LOO
_SCRIPT = "refit.R"
_OUR_NAMES = re.compile(r"model\.stan|refit\.R|h(0|1|1_below|1_above)(\.json|-\d+\.csv)")


def export(fit: Inference, folder: str | os.PathLike[str], force: bool) -> Path:
    model, folder, seed = fit.model, Path(folder), fit.seed % 2**31
    distinct = sum(len(sample.distinct.values) for sample in model.samples)
    pointwise = distinct <= _MAX_POINTWISE and all(sample.observed for sample in model.samples)
    names = ["h1"] if len(fit.alternative) == 1 else ["h1_below", "h1_above"]
    runs = dict(zip(names, fit.alternative, strict=True)) | ({"h0": fit.null} if fit.null else {})
    weights = ", ".join(f"{name} = {runs[name].part.log_weight!r}" for name in names)
    script = Template(Path(__file__).with_name(_SCRIPT).read_text(encoding="utf-8"))
    files = {
        "model.stan": shipped(model.program).source,
        _SCRIPT: script.safe_substitute(
            H1_PARTS=weights, HAS_NULL=str(fit.null is not None).upper(), SEED=seed
        ),
    }
    for name, run in runs.items():
        files[f"{name}.json"] = stan_json(model.data(run.part, pointwise=pointwise))
        for chain in range(fit.sampling.chains):
            files[f"{name}-{chain + 1}.csv"] = chain_text(
                run.stats | run.params, chain, model.program, seed
            )
    earlier = check_folder(folder, force)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            write_output(folder / name, text.encode(), force)
        for path in earlier:
            if path.name not in files:  # R would read another fit's chains with these
                path.unlink()
    except OSError as error:
        raise InputError(f"Cannot export to {folder}: {error.strerror}.") from None
    return folder


def check_folder(folder: Path, force: bool) -> list[Path]:
    """The files there that an export replaces or removes, if it may."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot export to {folder}, which is a file; name a folder.")
    earlier = sorted(path for path in folder.glob("*") if _OUR_NAMES.fullmatch(path.name))
    for path in earlier:
        require_replaceable(path, force)
    return earlier
