"""An RBF support vector machine that carries its own certificate, though its VC dimension is infinite."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from luckybox.bounds import Bound, svm_count, svm_margin
from luckybox.dependence.doubts import find_doubts
from luckybox.errors import InputError
from luckybox.estimators.result import INDEPENDENT_ROWS, ErrorCertificate
from luckybox.table import as_dataset
from luckybox.table.shuffle import fingerprint, first_rows

_FEWEST_RULER_ROWS = 5


@dataclass(frozen=True, eq=False)
class Machine:
    """One setting's SVM, rebuilt from its support rows alone, and how lucky it was on the scored rows."""

    svc: SVC
    margins: NDArray[np.float64]
    n_support: int
    errors: int
    """On the scored rows outside the support."""
    n_settings: int
    n_kernels: int

    def bounds(self, delta: float) -> dict[str, Bound]:
        n_rows = len(self.margins)
        return {
            "support-vector": svm_count(n_rows, self.n_support, self.errors, self.n_settings, delta / 2),
            "margin": svm_margin(self.margins, None, self.n_kernels, delta / 2),
        }


class CertifiedSVC(ClassifierMixin, BaseEstimator):
    """A two-class RBF SVM that takes, from a declared grid, the settings with the best bound on its error.

    Parameters
    ----------
    Cs, gammas : sequences of numbers
        The grid, fixed before looking; the bound pays for its size. Each gamma is divided by the number
        of columns.
    ruler_rows : int
        At most this many rows, and a tenth of all, are set aside to put the columns on one scale; 0 keeps
        their own units. Scaling them beforehand on the training rows would void the certificate.
    delta : float
        The chance that the bound fails.
    n_jobs : int, optional

    Attributes
    ----------
    certificate_ : ErrorCertificate
        The smaller of the support-vector and margin bounds, each at half of `delta`.
    C_, gamma_ : float
        The settings chosen from the grid.
    machine_ : Machine
        `machine_.svc` is the fitted `SVC`; it takes `X / scale_`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(np.repeat([-4, 4], 200))[:, None]
    >>> CertifiedSVC().fit(X, X[:, 0] > 0).certificate_.error_upper < 0.15
    True
    """

    def __init__(
        self,
        Cs: Sequence[float] = (1.0, 10.0, 100.0),
        gammas: Sequence[float] = (0.1, 0.5, 2.5),
        ruler_rows: int = 50,
        delta: float = 0.05,
        n_jobs: int | None = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.ruler_rows = ruler_rows
        self.delta = delta
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self._check_settings()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise InputError("Only binary classification is supported. Use MultiboxClassifier for more.")
        n_ruler = min(self.ruler_rows, len(X) // 10)
        ruler = first_rows(len(X), n_ruler if n_ruler >= _FEWEST_RULER_ROWS else 0)
        spread = X[ruler].std(axis=0) if len(ruler) else np.ones(X.shape[1])
        self.scale_ = np.where(spread > 1e-12 * np.abs(X[ruler]).max(axis=0, initial=0), spread, 1.0)
        points, signs = np.delete(X, ruler, axis=0) / self.scale_, 2 * np.delete(codes, ruler) - 1
        if len(np.unique(signs)) < 2:
            raise InputError("The rows to learn from hold only one class; there must be two.")

        grid = [(C, gamma) for gamma in self.gammas for C in self.Cs]
        machines = Parallel(self.n_jobs, prefer="threads")(
            delayed(self._train)(points, signs, C, gamma / X.shape[1]) for C, gamma in grid
        )
        # Where every bound is vacuous, few support vectors and errors still mark the best machine.
        ranks = [
            (min(*each.bounds(self.delta).values(), 0.5), each.n_support + each.errors) for each in machines
        ]
        best = ranks.index(min(ranks))
        self.machine_, (self.C_, self.gamma_) = machines[best], grid[best]

        data = as_dataset(X, codes)
        self._fitted_on = fingerprint(data)
        wrong = np.count_nonzero(self.machine_.margins <= 0)
        wrong += np.count_nonzero((self._scores(X[ruler]) > 0) != codes[ruler]) if len(ruler) else 0
        notes = (
            f"Rests on {self.machine_.n_support:,} support vectors among {len(points):,} rows, "
            f"and on one of {len(grid)} declared settings.",
            *(f"Holds only if the rows are independent, but {doubt.text}." for doubt in find_doubts(data)),
            INDEPENDENT_ROWS,
        )
        self.certificate_ = ErrorCertificate(
            len(X), wrong / len(X), self.machine_.bounds(self.delta), self.delta, notes
        )
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        """Whether these are its training rows, in the same order."""
        check_is_fitted(self)
        X, y = validate_data(self, X, y, dtype=np.float64, reset=False)
        return fingerprint(as_dataset(X, (y == self.classes_[1]).astype(np.intp))) == self._fitted_on

    def _scores(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.machine_.svc.decision_function(X / self.scale_)

    def _train(self, points: NDArray[np.float64], signs: NDArray[np.intp], C: float, gamma: float) -> Machine:
        support = np.sort(SVC(C=C, gamma=gamma, random_state=0).fit(points, signs).support_)
        # Refitting makes the machine a function of those rows alone, whatever the solver's tolerance.
        svc = SVC(C=C, gamma=gamma, random_state=0).fit(points[support], signs[support])
        scores, bias = svc.decision_function(points), svc.intercept_[0]
        # The bias is the weight of one more feature, a constant 1, so every row has length sqrt(2).
        squared_norm = svc.dual_coef_[0] @ (scores[support[svc.support_]] - bias) + bias**2
        margins = np.clip(signs * scores / math.sqrt(2 * max(squared_norm, 1e-12)), -1, 1)
        errors = int(np.count_nonzero(np.delete(margins, support) <= 0))
        return Machine(svc, margins, len(support), errors, len(self.Cs) * len(self.gammas), len(self.gammas))

    def _check_settings(self) -> None:
        for name, grid in (("Cs", self.Cs), ("gammas", self.gammas)):
            if (
                np.ndim(grid) != 1
                or not len(grid)
                or not all(isinstance(each, Real) and 0 < float(each) < math.inf for each in grid)
            ):
                raise InputError(
                    f"{name} must be a list of positive numbers, not {grid!r}; "
                    "a setting computed from the scored rows would void the certificate."
                )
        if not (isinstance(self.ruler_rows, Integral) and self.ruler_rows >= 0 and 0 < self.delta < 1):
            raise InputError("ruler_rows must be a count, and delta must lie strictly between 0 and 1.")
