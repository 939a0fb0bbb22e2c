"""Stan's CSV files of draws, one for each chain."""

import glob
import io
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import InputError
from bayesdiff.engines.base import by_column

# The settings that rstan and cmdstanr look for at the top of a Stan CSV file.
_HEADER = """\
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
_FOOTER = """\
#\x20
#  Elapsed Time: 0 seconds (Warm-up)
#                0 seconds (Sampling)
#                0 seconds (Total)
#\x20
"""


def chain_text(columns: Draws, chain: int, program: str, seed: int) -> str:
    import pyarrow.csv

    table = pyarrow.table({name: values[chain] for name, values in columns.items()})
    pyarrow.csv.write_csv(
        table, rows := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False)
    )
    header = _HEADER.format(program=program, draws=len(table), chain=chain + 1, seed=seed)
    return f"{header}{','.join(columns)}\n{rows.getvalue().decode()}{_FOOTER}"


def read_fit(fit: Any) -> Draws:
    """The draws of a `CmdStanMCMC`, or of CSV files: a list, one file, a folder or a pattern."""
    if hasattr(fit, "column_names") and hasattr(fit, "num_draws_sampling"):
        return by_column(list(fit.column_names), fit.draws().swapaxes(0, 1))
    given = fit if isinstance(fit, list | tuple) else [fit]
    if not given or not all(isinstance(item, str | os.PathLike) for item in given):
        raise InputError(f"fit is a {type(fit).__name__}; give a CmdStanMCMC or its CSV files.")
    # The same chain twice would understate the error.
    paths = dict.fromkeys(path.resolve() for item in given for path in _files(Path(item)))
    headers, tables = zip(*map(_read_chain, paths), strict=True)
    if len(set(headers)) > 1 or len({table.shape for table in tables}) > 1:
        raise InputError("The files of fit differ in columns or length; give those of one run.")
    return by_column(headers[0].split(","), np.array(tables))


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    found = path.glob("*.csv") if path.is_dir() else map(Path, glob.glob(str(path)))
    if not (files := sorted(found)):
        raise InputError(f"fit names {path}, where there is no CSV file.")
    return files


def _read_chain(path: Path) -> tuple[str, Array]:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    settings = dict(re.findall(r"^#\s*(method|num_samples|thin) = (\w+)", text, re.MULTILINE))
    if settings.get("method") != "sample" or "num_samples" not in settings:
        raise InputError(f"{path} is not output of CmdStan's sampler; give one file a chain.")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    draws = math.ceil(int(settings["num_samples"]) / int(settings.get("thin", 1)))
    if not 0 < draws < len(lines) or "Elapsed Time" not in text:
        raise InputError(f"{path} is cut short; let the sampler finish.")
    try:  # any rows before these are saved warm-up
        return lines[0], np.loadtxt(lines[-draws:], delimiter=",", ndmin=2)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
