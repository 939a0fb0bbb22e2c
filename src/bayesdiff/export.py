"""A fit as files for R: the Stan program, its data, the draws, and a script that refits them."""

import os
from pathlib import Path
from string import Template

from bayesdiff.engines.base import shipped, stan_json
from bayesdiff.engines.stan_csv import chain_text
from bayesdiff.errors import InputError
from bayesdiff.files import replacing
from bayesdiff.inference import Inference

_MAX_POINTWISE = 2000  # beyond this many distinct values, R gets the compressed data and no LOO
_SCRIPT = "refit.R"


def export(fit: Inference, folder: str | os.PathLike[str]) -> Path:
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
    taken = [name for name in files if (folder / name).exists()]
    if taken and _SCRIPT not in taken:
        raise InputError(f"{folder / taken[0]} exists and is not from an export; use a new folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with replacing(folder / name) as draft:
                draft.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot export to {folder}: {error.strerror}.") from None
    return folder
