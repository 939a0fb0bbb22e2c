"""A fit as files for R: the Stan program, its data, the draws, and a script that refits them."""

import io
import os
from pathlib import Path
from string import Template

import numpy as np

from bayesdiff.engines.base import shipped, stan_json
from bayesdiff.errors import InputError
from bayesdiff.files import replacing
from bayesdiff.inference import Inference
from bayesdiff.runs import Run

_MAX_POINTWISE = 2000  # beyond this many distinct values, R gets the compressed data and no LOO
_SCRIPT = "refit.R"

# The settings that rstan, cmdstanr and CmdStanPy look for at the top of a Stan CSV file.
_CSV_HEADER = """\
# stan_version_major = 2
# stan_version_minor = 37
# stan_version_patch = 0
# model = {program}_model
# method = sample
#   sample
#     num_samples = {draws}
#     num_warmup = 0
#     save_warmup = 0
#     thin = 1
#     adapt
#       engaged = 0
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = 10
#         metric = unit_e
#     num_chains = 1
# id = {chain}
# random
#   seed = {seed}
# output
#   sig_figs = 17
"""
_CSV_FOOTER = """\
#\x20
#  Elapsed Time: 0 seconds (Warm-up)
#                0 seconds (Sampling)
#                0 seconds (Total)
#\x20
"""


def export(fit: Inference, folder: str | os.PathLike[str]) -> Path:
    model, folder = fit.model, Path(folder)
    distinct = sum(len(sample.distinct.values) for sample in model.samples)
    pointwise = distinct <= _MAX_POINTWISE and all(sample.observed for sample in model.samples)
    names = ["h1"] if len(fit.alternative) == 1 else ["h1_below", "h1_above"]
    runs = dict(zip(names, fit.alternative, strict=True)) | ({"h0": fit.null} if fit.null else {})
    weights = ", ".join(f"{name} = {runs[name].part.log_weight!r}" for name in names)
    script = Template(Path(__file__).with_name(_SCRIPT).read_text(encoding="utf-8"))
    files = {
        "model.stan": shipped(model.program).source,
        _SCRIPT: script.safe_substitute(
            H1_PARTS=weights, HAS_NULL=str(fit.null is not None).upper(), SEED=fit.seed % 2**31
        ),
    }
    for name, run in runs.items():
        files[f"{name}.json"] = stan_json(model.data(run.part, pointwise=pointwise))
        for chain in range(fit.sampling.chains):
            files[f"{name}-{chain + 1}.csv"] = _stan_csv(fit, run, chain)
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


def _stan_csv(fit: Inference, run: Run, chain: int) -> str:
    columns = run.stats | run.params
    text = io.StringIO()
    settings = {"draws": fit.sampling.draws, "chain": chain + 1, "seed": fit.seed % 2**31}
    text.write(_CSV_HEADER.format(program=fit.model.program, **settings))
    text.write(",".join(columns) + "\n")
    np.savetxt(text, np.column_stack([v[chain] for v in columns.values()]), "%.17g", ",")
    return text.getvalue() + _CSV_FOOTER
