"""Models whose closed forms take arrays, so that many are computed by one call."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from bayesdiff.models.base import ClosedForm, Model
from bayesdiff.numerics.marginal import Marginal
from bayesdiff.numerics.marginals import Marginals
from bayesdiff.numerics.quadrature import Integral


class StackableForm(ClosedForm):
    """That of one study, or of many."""

    @property
    @abstractmethod
    def kind(self) -> Hashable:
        """Forms of one class and kind can be joined."""

    @classmethod
    @abstractmethod
    def joined(cls, forms: Sequence[Self]) -> Self: ...

    @abstractmethod
    def marginals(self, name: str) -> Marginals: ...

    def marginal(self, name: str) -> Marginal:
        return self.marginals(name).only


def kind_of(model: Model) -> Hashable | None:
    """Equal for models that can share a stack: their tests differ only in the prior's scale."""
    form, tested = model.closed_form, model.tested
    if not isinstance(form, StackableForm) or tested.is_stated or tested.interval:
        return None
    return tested.prior and (type(form), form.kind, tested.alternative)


class Stack:
    """Models of one `kind_of`."""

    def __init__(self, models: Sequence[Model]) -> None:
        forms: list[Any] = [model.closed_form for model in models]
        self.models, self.form = models, type(forms[0]).joined(forms)

    def distribution(self, name: str) -> Marginals:
        return self.form.marginals(name)

    def log_bayes_factors(self) -> Integral:
        tests = [model.on_effect for model in self.models]
        scales = np.array([tested.prior.scale for tested in tests])
        return self.form.likelihood.log_bayes_factor(tests[0], scales)
