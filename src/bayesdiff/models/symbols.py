"""What the names in the models' priors and hypotheses stand for."""

import re

from bayesdiff.models.words import Words

_MEANINGS = {
    "delta": "the standardised effect (a difference over an SD)",
    "mean_diff": "the difference between the two conditions",
    "mu": "a group's mean",
    "sigma": "the SD",
    "rho": "the first group's share of the two groups' precisions",
    "nu": "the Student-t degrees of freedom",
    "slopes": "the covariates' coefficients",
    "level": "the geometric mean of the two means",
    "log_ratio": "the log of the means' ratio",
    "cv": "a coefficient of variation",
    "cv_ratio": "the ratio of the two coefficients of variation",
    "rate": "a group's share of values above 0",
}
_PRIORS = {
    "Jeffreys": "Jeffreys' prior is flat in the log of sigma",
    "AnySize": "AnySize(a, b) is a normal prior around 0 whose log SD is uniform from a to b",
}


def defined(words: Words, priors: dict[str, str]) -> list[str]:
    """A clause for each name that these priors use."""
    meanings, names = _MEANINGS | dict(words.symbols), [*priors, words.h1]
    stems = dict.fromkeys(re.sub(r"(_[xy])?( .*)?$", "", name) for name in names)
    clauses = [f"{stem} is {meanings[stem]}" for stem in stems if stem in meanings]
    used = {prior.partition("(")[0] for prior in priors.values()}
    return clauses + [text for name, text in _PRIORS.items() if name in used]
