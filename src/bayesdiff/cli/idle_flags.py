"""Flags that would have no effect. Whoever gave one expects another analysis than would run."""

from collections.abc import Mapping
from typing import Any

from bayesdiff.core.errors import InputError

_NEEDS_ONE_OF = {
    "force": ("report", "export", "output"),
    "units": ("prior", "null", "rope", "at_least"),
    "categorical": ("covariates",),
    "n_min": ("sequential",),
    "simulations": ("sequential", "looks"),
}
_OVERRULES = {
    "averaged": (
        *("family", "equal_var", "counts", "covariates", "export"),
        *("sensitivity", "sequential", "decide", "rope", "at_least", "better"),
    ),
    "scheduler": ("workers",),
    "looks": ("sequential",),
    "from_stats": ("nan_policy",),
}
_OF_STAN = ("engine", "sampler", "warmup", "target_accept")


def refuse(flags: Mapping[str, Any]) -> None:
    for name, partners in _NEEDS_ONE_OF.items():
        if name in flags and flags.keys().isdisjoint(partners):
            needed = " or ".join(map(_flag, partners))
            raise InputError(f"{_flag(name)} has no effect without {needed}; leave it out.")
    for name, others in _OVERRULES.items():
        if name in flags and (idle := flags.keys() & others):
            raise InputError(
                f"{_flag(min(idle))} cannot be used with {_flag(name)}; leave one out."
            )
    if flags.get("labels") in (["exact"], ["merge"]) and flags.keys().isdisjoint(("by", "id")):
        raise InputError(f"--labels {flags['labels'][0]} has no effect without --by or --id.")
    _refuse_stray_categories(flags.get("categorical", []), flags.get("covariates", []))


def refuse_without_stan(flags: Mapping[str, Any]) -> None:
    """For a test that has no Stan program."""
    if idle := flags.keys() & {*_OF_STAN, "equal_var"}:
        raise InputError(f"{_flag(min(idle))} has no effect on this test; leave it out.")


def _refuse_stray_categories(categorical: list[str], covariates: list[str]) -> None:
    names = {name.casefold() for each in covariates for name in (each, each.partition("=")[2])}
    if strays := [name for name in categorical if name.casefold() not in names]:
        raise InputError(f"--categorical names {strays[0]!r}; add it to --covariates.")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
