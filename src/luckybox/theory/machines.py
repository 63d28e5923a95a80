"""Classifiers that a few rows rebuild, and that so carry their own bound: an SVM and a set of squares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.svm import SVC
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from luckybox.bounds import Bound, svm_count, svm_margin, upper
from luckybox.errors import InputError
from luckybox.estimators.certify import ErrorCertificate
from luckybox.estimators.pipelines import pipeline_doubts
from luckybox.table import Dataset, as_dataset
from luckybox.table.shuffle import fingerprint, first_rows
from luckybox.theory.compression import Compressed

_FEWEST_RULER_ROWS = 5


class _TwoClasses(ClassifierMixin, BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _read(self, X: Any, y: Any) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The rows to fit, and their labels as 0 and 1."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:
            raise InputError(
                "Only binary classification is supported. Use MultiboxClassifier for more classes."
            )
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; there must be two.")
        self._doubts = pipeline_doubts(uses_distances=True)
        return X, codes

    def _known(self, X: Any, y: Any, data: Dataset | None = None) -> Dataset:
        """Where to look for dependence among the training rows."""
        return replace(data or as_dataset(X, y), doubts=self._doubts)

    def _set_scale(self, ruler: NDArray[np.float64]) -> None:
        """The ruler rows set the scale and do nothing else: they are neither learnt from nor evidence."""
        spread = ruler.std(axis=0) if len(ruler) else np.ones(ruler.shape[1])
        self.scale_ = np.where(spread > 1e-12 * np.abs(ruler).max(axis=0, initial=0), spread, 1.0)


@dataclass(frozen=True, eq=False)
class Machine:
    """One setting's SVM, rebuilt from its support rows alone, and how lucky it was on the scored rows."""

    svc: SVC
    margins: NDArray[np.float64]
    support: NDArray[np.intp]
    errors: int
    """On the scored rows outside the support."""
    n_settings: int
    n_kernels: int

    @property
    def n_support(self) -> int:
        return len(self.support)

    def bounds(self, delta: float) -> dict[str, Bound]:
        n_rows = len(self.margins)
        return {
            "support-vector": svm_count(n_rows, self.n_support, self.errors, self.n_settings, delta / 2),
            "margin": svm_margin(self.margins, None, self.n_kernels, delta / 2),
        }


class CertifiedSVC(_TwoClasses):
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

    def fit(self, X: Any, y: Any) -> Self:
        self._check_settings()
        given, (X, codes) = X, self._read(X, y)
        n_ruler = min(self.ruler_rows, len(X) // 10)
        ruler = first_rows(len(X), n_ruler if n_ruler >= _FEWEST_RULER_ROWS else 0)
        self._set_scale(X[ruler])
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

        self._fitted_on = fingerprint(as_dataset(X, codes))
        n_rows, n_support = len(points), self.machine_.n_support
        ways = math.lgamma(n_rows + 1) - math.lgamma(n_support + 1) - math.lgamma(n_rows - n_support + 1)
        self._record = Compressed(
            (self._scores(X) > 0) != codes,
            np.append(ruler, np.delete(np.arange(len(X)), ruler)[self.machine_.support]),
            ways / math.log(2) + math.log2(n_rows * len(grid)),
        )
        self.certificate_ = self._certificate(self._known(given, codes), self.delta)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def own_certificate(self, X: Any, y: Any, delta: float, data: Dataset | None) -> ErrorCertificate | None:
        """For `certify`: its bound at `delta`, or None if these are not its training rows."""
        return self._certificate(self._known(X, y, data), delta) if self.was_fitted_on(X, y) else None

    def _certificate(self, data: Dataset, delta: float) -> ErrorCertificate:
        machine = self.machine_
        note = (
            f"Rests on {machine.n_support:,} support vectors among {len(machine.margins):,} rows, "
            f"and on one of {machine.n_settings} declared settings."
        )
        return self._record.certificate(data, delta, machine.bounds(delta), (note,))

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
        return Machine(svc, margins, support, errors, len(self.Cs) * len(self.gammas), len(self.gammas))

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


class SetCoveringMachine(_TwoClasses):
    """A conjunction or disjunction of squares (cubes, in more columns), each set by two training rows.

    Parameters
    ----------
    model_type : {"conjunction", "disjunction"}
        A conjunction answers `classes_[1]` unless a square fires; a disjunction, only if one does.
    p : float
        What firing on a row of the wrong class costs, from 0 to infinity, which forbids it.
    max_squares : int
    view : pair of int, optional
        Use only these two columns. The bound pays for their choice.
    ruler_rows : int
        Set this many rows aside to put the columns on one scale. Scaling them beforehand on the
        training rows, as a `StandardScaler` in a pipeline does, would void the bound.
    delta : float
        The chance that the bound fails.

    Attributes
    ----------
    squares_ : list of Square
        Each has a `centre` and a `border` (rows of X), a `radius`, and `fires_inside`.
    bits_ : float
        The length of the message that names the squares.
    error_ : float
        The share of the training rows that it gets wrong.
    error_upper_ : float
        A bound on the error on new rows from the same source. It holds however many values of
        `model_type`, `p` and `max_squares`, or pairs for `view`, were tried.
    certificate_ : ErrorCertificate
        That bound in words, with any doubts about the rows.

    Examples
    --------
    >>> SetCoveringMachine().fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[0.5], [7]]).tolist()
    ['a', 'b']
    """

    _parameter_constraints: ClassVar = {
        "model_type": [StrOptions({"conjunction", "disjunction"})],
        "p": [Interval(Real, 0, math.inf, closed="both")],
        "max_squares": [Interval(Integral, 1, None, closed="left")],
        "view": ["array-like", None],
        "ruler_rows": [Interval(Integral, 0, None, closed="left")],
        "delta": [Interval(Real, 0, 1, closed="neither")],
    }

    def __init__(
        self,
        model_type: str = "conjunction",
        p: float = 1.0,
        max_squares: int = 10,
        view: tuple[int, int] | None = None,
        ruler_rows: int = 0,
        delta: float = 0.05,
    ) -> None:
        self.model_type = model_type
        self.p = p
        self.max_squares = max_squares
        self.view = view
        self.ruler_rows = ruler_rows
        self.delta = delta

    def fit(self, X: Any, y: Any) -> Self:
        from luckybox.oracles.set_cover import choose_squares

        self._validate_params()
        given, (X, codes) = X, self._read(X, y)
        self._check_fit(len(X))
        ruler = first_rows(len(X), self.ruler_rows)
        self._set_scale(X[ruler])
        rows = np.delete(np.arange(len(X)), ruler)
        points, to_cover = self._points(X[rows]), codes[rows] == self._fired_class()
        squares = choose_squares(points, to_cover, self.p, self.max_squares)
        self.centres_ = points[[square.centre for square in squares]]
        self.squares_ = [square.among(rows) for square in squares]

        wrong = self._predict_codes(X) != codes
        named = [row for square in self.squares_ for row in (square.centre, square.border)]
        self.error_ = float(wrong.mean())
        self.bits_ = compression_bits(len(rows), 2 if self.view is None else X.shape[1], len(squares))
        self._record = Compressed(wrong, np.array([*ruler, *named], dtype=np.intp), self.bits_)
        self.certificate_ = self._certificate(self._known(given, codes), self.delta)
        self.error_upper_ = self.certificate_.error_upper
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self._predict_codes(validate_data(self, X, dtype=np.float64, reset=False))]

    def own_certificate(self, X: Any, y: Any, delta: float, data: Dataset | None) -> ErrorCertificate | None:
        """For `certify`: its bound at `delta`, or None if these rows would not rebuild it."""
        again = clone(self).set_params(delta=delta).fit(X, y)
        if again.squares_ != self.squares_ or not np.array_equal(again.centres_, self.centres_):
            return None
        return again._certificate(self._known(X, y, data), delta)

    def _certificate(self, data: Dataset, delta: float) -> ErrorCertificate:
        evidence = np.delete(self._record.wrong, self._record.named)
        bound = upper(int(evidence.sum()), len(evidence), delta, self.bits_) if self.squares_ else 1.0
        return self._record.certificate(data, delta, {"compression": Bound(bound)})

    def _check_fit(self, n_rows: int) -> None:
        if self.ruler_rows >= n_rows:
            raise InputError(f"ruler_rows must leave some of the {n_rows} rows to learn from.")
        columns = range(self.n_features_in_)
        if self.view is not None and not len(self.view) == len(set(self.view).intersection(columns)) == 2:
            raise InputError(
                f"view must be two different column numbers below {len(columns)}, not {self.view}."
            )

    def _fired_class(self) -> int:
        return int(self.model_type == "disjunction")

    def _points(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        return (X / self.scale_)[:, slice(None) if self.view is None else list(self.view)]

    def _predict_codes(self, X: NDArray[np.float64]) -> NDArray[np.intp]:
        from luckybox.oracles.set_cover import distances_from

        columns = np.ascontiguousarray(self._points(X).T)
        fired = np.zeros(len(X), dtype=np.bool_)
        for square, centre in zip(self.squares_, self.centres_, strict=True):
            fired |= square.fires(distances_from(columns, centre))
        return np.where(fired, self._fired_class(), 1 - self._fired_class())


def compression_bits(n_rows: int, n_columns: int, n_squares: int) -> float:
    """How many squares, conjunction or disjunction, which two columns, and which centres and borders.

    Given the message and the rows it names, the machine is fixed and the other rows are independent of
    it, so their errors are binomial. The code has no word for a machine with no squares.
    """
    if not n_squares:
        return math.inf
    choices = sum(math.log2((n_rows**2 - taken) / (taken + 1)) for taken in range(n_squares))
    return math.log2(n_squares * (n_squares + 1)) + 1 + math.log2(n_columns * (n_columns - 1) / 2) + choices
