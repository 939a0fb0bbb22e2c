"""The engine that needs no compiler: stanli, which interprets Stan programs."""

import base64
import json
import os
import re
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import EngineError, InputError
from bayesdiff.engines.base import Program, Sampling, Start, by_column
from bayesdiff.engines.density import Density

_translating = threading.Lock()  # stanc keeps global state
_loading = threading.Lock()
_STATISTICS = ("r_hat", "ess_bulk", "ess_tail", "q5", "q95")
_FEATURES = {
    "Jacobian": "`jacobian +=`",
    "Tuple": "tuples",
    "Stochastic": "row- or column-stochastic matrices",
    "Complex": "complex numbers",
    "inlining too deep": "recursion whose depth depends on parameters",
}


def _stanli() -> Any:
    try:
        import stanli
    except (ImportError, OSError) as error:
        raise EngineError(f"The embedded engine cannot load: {error}. Reinstall stanli.") from None
    return stanli


@lru_cache(maxsize=32)
def _translate(source: str) -> str:
    with _translating:
        return _stanli().stan_to_mir(source)


def check_syntax(path: Path) -> None:
    """Raise stanc's message, which quotes the user's own lines, if the file is not valid Stan."""
    source = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        with _translating:
            _stanli().stan_to_mir(source, include_paths=[path.parent])
    except RuntimeError as error:
        # On Windows stanc is a process, which says so first and reads a temporary copy.
        if not (found := re.search(r"(Syntax|Semantic) error.*", str(error), re.DOTALL)):
            raise EngineError(f"Stan's compiler failed on {path}: {error}") from None
        own_name = re.sub(
            r"'(string|[^'\n]*model\.stan)'", lambda _: f"'{path}'", found[0], count=1
        )
        raise InputError(own_name.strip()) from None


def drops_constants(model: Any) -> bool | None:
    """Whether a model made by stanli uses `~` or `_lupdf`. None for a compiled model."""
    if not model.model_info().startswith("stanli"):
        return None
    # In stanli 0.24's program format, a flag for "unnormalised" follows each density's name.
    encoded = json.loads(model.data)["__stanli"]["mir"].partition(":")[2]
    return re.search(rb"_lp[dm]f\x01|_lup[dm]f", base64.b64decode(encoded)) is not None


@contextmanager
def _without_tbb() -> Iterator[None]:
    """On Windows BridgeStan would download its source for a DLL that only its own builds need."""
    from bridgestan import compile

    with _loading:
        was_set, compile.WINDOWS_PATH_SET = compile.WINDOWS_PATH_SET, True
        try:
            yield
        finally:
            compile.WINDOWS_PATH_SET = was_set


def _failure(verb: str, program: Program, error: RuntimeError) -> EngineError:
    """stanli's message ends with a dump of its own code, which tells a user nothing."""
    reason = re.sub(r"stanli (compile|MIR check): ", "", str(error).partition(" | in: ")[0])
    if not re.search("unsupported|not supported|runtime-control", reason):
        return EngineError(f"The embedded engine cannot {verb} {program.name}: {reason}")
    subject = reason + str(error).partition(" | in: ")[2][:20]
    feature = next((words for mark, words in _FEATURES.items() if mark in subject), None)
    if not feature and (function := re.search(r"unsupported function (\w+)", reason)):
        feature = f"the function {function[1]}"
    return EngineError(
        f"{program.name}.stan uses {feature or f'a feature ({reason})'}, which the embedded engine "
        "cannot run. Write it another way; or use engine='cmdstan' with both CmdStan and "
        "BridgeStan's source, and set BRIDGESTAN to the folder of that source."
    )


def density(program: Program, data: str) -> Density:
    try:
        with _without_tbb():
            # Stan's print callback would enter Python from threads that are sampling.
            model = _stanli().bridgestan_model(
                mir=_translate(program.source), data=data, capture_stan_prints=False
            )
    except RuntimeError as error:
        raise _failure("build", program, error) from None
    # It has only propto=True, which drops nothing from a program written with `target +=`.
    return Density(model, propto=True)


def sample(
    program: Program, data: str, sampling: Sampling, seed: int, start: Start | None
) -> Draws:
    stanli = _stanli()
    # On one thread stanli samples in the caller's, and crashes unless that thread imported it.
    # So there are always two threads, which takes two chains.
    chains = max(sampling.chains, 2)
    warm = start and {
        "inits": np.resize(start.points, (chains, start.points.shape[1])),
        **start.metric,
    }
    try:
        # A Model is unsafe to share between threads, so each run builds its own.
        fit = stanli.Model(mir=_translate(program.source), data=data).sample(
            chains=chains,
            parallel_chains=max(min(chains, os.cpu_count() or 1), 2),
            seed=seed,
            warmup=sampling.warmup_from(start),
            samples=sampling.draws,
            delta=sampling.target_accept,
            max_depth=sampling.max_depth,
            refresh=0,
            **(warm or {}),
        )
    except RuntimeError as error:
        raise _failure("sample", program, error) from None
    table = np.concatenate([fit.sampler_stats, fit.draws()], axis=2)[: sampling.chains]
    return by_column([*stanli.SAMPLER_COLUMNS, *fit.names], table)


def rank_checks(draws: Array) -> Array:
    """Stan's R-hat and bulk and tail effective sizes, of draws shaped (quantity, chain, draw).

    They are NaN where Stan cannot say, as when all chains start with the same value.
    """
    if (half := draws.shape[2] // 2) < 2 or np.isnan(draws).any():
        return np.full((3, len(draws)), np.nan)
    fit = _stanli().Fit
    with ThreadPoolExecutor(min(len(draws), os.cpu_count() or 1)) as pool:
        each = pool.map(lambda one: fit(["q"], one[..., None], None, 0, 0).summary()["q"], draws)
        found = np.array([[row[name] for name in _STATISTICS] for row in each]).T
    # If half a chain never visits a tail, Stan makes up a size that passes any check.
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    visits = (found[3] > halves.min(axis=2).T) & (found[4] < halves.max(axis=2).T)
    return np.where(visits.all(axis=0), found[:3], np.nan)
