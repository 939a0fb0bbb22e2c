"""What the sensitivity and sequential analyses share."""

from typing import Any

from bayesdiff.core.errors import InputError
from bayesdiff.models.t_test import TTest
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.results.result import Result


def model_under_test(result: Any, analysis: str) -> TTest | TwoGroupModel:
    model = result.fit.model if isinstance(result, Result) and result.fit.null else None
    if not isinstance(model, TTest | TwoGroupModel):
        raise InputError(f"{analysis} needs the result of one t-test, or of two_groups with an H0.")
    return model


def is_exact(model: TTest | TwoGroupModel) -> bool:
    return isinstance(model, TTest) and not model.robust
