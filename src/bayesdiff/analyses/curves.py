"""What the sensitivity and sequential analyses share."""

from typing import Any

from bayesdiff.core.errors import InputError
from bayesdiff.models.t_test import TTest
from bayesdiff.results.result import Result


def t_test_of(result: Any, analysis: str) -> TTest:
    if not isinstance(result, Result) or not isinstance(result.fit.model, TTest):
        raise InputError(
            f"{analysis} needs the result of one t-test, such as ttest_paired or ttest_independent."
        )
    return result.fit.model
