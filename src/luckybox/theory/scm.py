"""The standard Set Covering Machine with squares, and its sample-compression bound."""

from math import inf, log2
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from luckybox.bounds import upper
from luckybox.errors import InputError
from luckybox.oracles.set_cover import choose_squares, distances_from
from luckybox.table.shuffle import first_rows


class SetCoveringMachine(ClassifierMixin, BaseEstimator):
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

    Examples
    --------
    >>> SetCoveringMachine().fit([[0], [1], [5], [6]], ["a", "a", "b", "b"]).predict([[0.5], [7]]).tolist()
    ['a', 'b']
    """

    _parameter_constraints: ClassVar = {
        "model_type": [StrOptions({"conjunction", "disjunction"})],
        "p": [Interval(Real, 0, inf, closed="both")],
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._check_fit(len(X))
        ruler = first_rows(len(X), self.ruler_rows)
        spread = X[ruler].std(axis=0) if len(ruler) else np.ones(X.shape[1])
        self.scale_ = np.where(spread > 0, spread, 1.0)

        # The ruler rows set the scale and do nothing else: they are no centre, border or evidence.
        rows = np.delete(np.arange(len(X)), ruler)
        points, to_cover = self._points(X[rows]), codes[rows] == self._fired_class()
        squares = choose_squares(points, to_cover, self.p, self.max_squares)
        self.centres_ = points[[square.centre for square in squares]]
        self.squares_ = [square.among(rows) for square in squares]

        wrong = self._predict_codes(X) != codes
        named = [row for square in self.squares_ for row in (square.centre, square.border)]
        evidence = np.delete(wrong, [*ruler, *named])
        self.error_ = float(wrong.mean())
        self.bits_ = compression_bits(len(rows), 2 if self.view is None else X.shape[1], len(squares))
        self.error_upper_ = (
            upper(int(evidence.sum()), len(evidence), self.delta, self.bits_) if squares else 1.0
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self._predict_codes(validate_data(self, X, dtype=np.float64, reset=False))]

    def _check_fit(self, n_rows: int) -> None:
        if len(self.classes_) > 2:
            raise InputError(
                "Only binary classification is supported. Use MultiboxClassifier for more classes."
            )
        if len(self.classes_) < 2:
            raise InputError("y holds only one class; there must be two.")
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
        return inf
    choices = sum(log2((n_rows**2 - taken) / (taken + 1)) for taken in range(n_squares))
    return log2(n_squares * (n_squares + 1)) + 1 + log2(n_columns * (n_columns - 1) / 2) + choices
