"""The compiled engine: CmdStan, through CmdStanPy."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from bayesdiff.core.arrays import Array, Draws
from bayesdiff.core.errors import EngineError
from bayesdiff.engines import compiled_density, embedded
from bayesdiff.engines.base import Program, Sampling, Start, by_variable
from bayesdiff.engines.density import Density
from bayesdiff.engines.stan_csv import read_fit
from bayesdiff.engines.toolchain import built, private_folder

_OLDEST = (2, 37)


def installation() -> tuple[Path, tuple[int, ...]] | None:
    """The folder and version of a supported CmdStan, if there is one."""
    if not os.environ.get("CMDSTAN") and not (Path.home() / ".cmdstan").is_dir():
        return None  # and CmdStanPy's slow import is spared
    import cmdstanpy

    version = cmdstanpy.cmdstan_version()
    if version is None or version < _OLDEST:
        return None
    return Path(cmdstanpy.cmdstan_path()).resolve(), version


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide CmdStanPy's warnings of warm-up rejections. Each run has its own filter, for threads."""
    logger, silence = logging.getLogger("cmdstanpy"), logging.Filter("nothing")
    logger.addFilter(silence)
    try:
        yield
    finally:
        logger.removeFilter(silence)


def executable(program: Program) -> Path:
    if (found := installation()) is None:
        raise EngineError(
            "CmdStan 2.37 or newer was not found. Install it and set CMDSTAN to its folder, "
            "or use engine='embedded'."
        )
    folder, version = found
    # conda-forge's CmdStan links only with its own compiler, which an inactive environment hides.
    compilers = [] if os.environ.get("CXX") else sorted(folder.parent.glob("*-conda-*-c++"))
    options = {"cpp_options": {"CXX": str(compilers[0])} if compilers else {}}
    local = folder / "make" / "local"
    toolchain = f"{folder} {version} {local.read_text() if local.is_file() else ''}"
    suffix = ".exe" if os.name == "nt" else ""
    return built(program, ("cmdstanpy", "compile_stan_file"), options, toolchain, suffix)


@lru_cache(maxsize=32)
def _model(compiled: Path) -> Any:
    import cmdstanpy

    return cmdstanpy.CmdStanModel(exe_file=compiled)


def density(program: Program, data: str) -> Density:
    if folder := compiled_density.source_folder():
        return compiled_density.density(program, data, folder)
    return embedded.density(program, data)


def _initial_values(density: Density, point: Array) -> dict[str, Any]:
    """A point as CmdStan's inits."""
    return by_variable(dict(zip(density.names, density.constrain(point[None])[0], strict=True)))


def sample(
    program: Program, data: str, sampling: Sampling, seed: int, start: Start | None
) -> Draws:
    compiled = executable(program)
    warm = {}
    if start:
        transform = density(program, data)
        inits = [_initial_values(transform, point) for point in start.points]
        warm = {"inits": inits, **start.metric}
    with private_folder() as folder, _quiet():
        (folder / "data.json").write_text(data)
        try:
            fit = _model(compiled).sample(
                str(folder / "data.json"),
                chains=sampling.chains,
                parallel_chains=sampling.chains,  # none is left queued to start after a Ctrl-C
                seed=seed,
                iter_warmup=sampling.warmup_from(start),
                iter_sampling=sampling.draws,
                adapt_delta=sampling.target_accept,
                max_treedepth=sampling.max_depth,
                sig_figs=17,  # with fewer, a draw near a bound is rounded onto it
                output_dir=folder,
                show_progress=False,
                **warm,
            )
            return read_fit(fit)
        except (RuntimeError, ValueError) as error:
            raise EngineError(f"CmdStan cannot sample {program.name}: {error}") from None
