"""What the sensitivity and sequential analyses share."""

from typing import Any

from bayesdiff.core.errors import InputError
from bayesdiff.models.curve import CurveTest
from bayesdiff.models.t_test import TTest
from bayesdiff.models.two_group import TwoGroupModel
from bayesdiff.results.result import Result

Tested = TTest | TwoGroupModel | CurveTest


def model_under_test(result: Any, analysis: str) -> Tested:
    model = result.fit.model if isinstance(result, Result) and result.fit.null else None
    if not isinstance(model, Tested):
        raise InputError(f"{analysis} needs the result of one test, or of two_groups with an H0.")
    return model
