"""The search as a scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from luckybox import search
from luckybox.analysis import Analysis
from luckybox.errors import InputError
from luckybox.estimators.pipelines import pipeline_doubts
from luckybox.goals import answer_codes
from luckybox.table import Column, Dataset, Level, Table, as_dataset, as_table
from luckybox.table.frames import column_names, require_same_order
from luckybox.table.screening import check_target, screen


class MultiboxClassifier(ClassifierMixin, BaseEstimator):
    """A short list of boxes, with a certificate that says whether it is real or luck.

    `X` may hold numbers, text, dates and missing values as they are.

    Parameters
    ----------
    max_conditions : int
        The most edges, listed category values and missing tests in the whole list.
    max_boxes : int or None
        The most boxes.
    goal : luckybox.search.Goal or None
        What to be good at; accuracy if None. Under a goal that abstains, `predict` may give None.
    class_weight : dict, "balanced" or None
        How much each class counts towards accuracy. It steers the search, not the certificate.
    derive : dict or None
        Computed columns to offer, such as `{"load": "amount / income"}`.
    reserve : "auto" or float
        The share of the rows that the search leaves unread, for a far tighter certificate. 0 reads them all.
    effort : float
        Scales the number of steps that the search takes.
    delta : float
        The chance that the certificate's bounds fail.
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads; every core if None. The rules never depend on it.

    Attributes
    ----------
    multibox_ : Multibox
    certificate_ : Certificate
    notes_ : tuple of str
        What to know about the table, such as which columns were left out and why.
    classes_, n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> model = MultiboxClassifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        max_conditions: int = 10,
        *,
        max_boxes: int | None = None,
        goal: search.Goal | None = None,
        class_weight: Mapping[Level, float] | str | None = None,
        derive: Mapping[str, str] | None = None,
        reserve: float | Literal["auto"] = "auto",
        effort: float = 1.0,
        delta: float = 0.05,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.max_boxes = max_boxes
        self.goal = goal
        self.class_weight = class_weight
        self.derive = derive
        self.reserve = reserve
        self.effort = effort
        self.delta = delta
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, independent: bool = False
    ) -> Self:
        """`groups` names what rows have in common, such as a customer, for the certificate to allow for.

        `independent` is your word that the rows are independent, even where they look copied or in sequence.
        """
        require_same_order(X, y=y, sample_weight=sample_weight, groups=groups)
        X = _checked(X)
        validate_data(self, X, y, skip_check_array=True)
        if isinstance(X, Table):
            self.n_features_in_, self.feature_names_in_ = len(X.names), np.array(X.names, dtype=object)
        y = _checked_labels(y)
        data = as_dataset(X, y, sample_weight=sample_weight, groups=groups, independent=independent)
        _check_classes(data)
        self._doubts = pipeline_doubts()
        data, goal = screen(replace(data, doubts=self._doubts)), self._goal()
        limits: dict[str, Any] = {"max_conditions": self.max_conditions, "max_boxes": self.max_boxes}
        analysis = (
            Analysis.begin(data, delta=self.delta)
            .deriving(self.derive)
            .fit(
                goal,
                reserve=self.reserve,
                **limits,
                seed=self._seed(),
                effort=self.effort,
                n_jobs=self.n_jobs,
            )
        )
        self.certificate_ = analysis.certify()
        self.multibox_ = rules = analysis.remembered(self.certificate_)
        self.notes_ = tuple(analysis.notes)
        self.classes_ = _as_classes(data.labels.levels, y)
        self._names = data.table.names
        codes = answer_codes(rules, data)
        answers = np.array([*self.classes_, None], dtype=object) if rules.default is None else self.classes_
        self._answers = answers[codes]
        self._chances = self._region_chances(data, goal, codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        regions = self._decide(X)
        return self._answers.take(regions)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The mix of classes among the training rows that the same box decided, slightly smoothed."""
        regions = self._decide(X)
        return self._chances.take(regions, axis=0)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the labelled rows that it gets right. No answer counts as wrong."""
        require_same_order(X, y=y, sample_weight=sample_weight)
        data = as_dataset(self._used_columns(X), _checked_labels(y), sample_weight=sample_weight)
        return search.Accuracy().measure(self.multibox_, data)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _goal(self) -> search.Goal:
        if self.goal is not None and not isinstance(self.goal, search.Goal):
            raise InputError(
                f"goal must be one of luckybox.search's, such as BalancedAccuracy(), not {self.goal!r}."
            )
        if self.class_weight is None:
            return self.goal or search.Accuracy()
        if self.goal is not None:
            raise InputError("class_weight is a goal of its own; give it or goal, not both.")
        if isinstance(self.class_weight, Mapping):
            return search.Accuracy(self.class_weight)
        if self.class_weight == "balanced":
            return search.BalancedAccuracy()
        raise InputError(f"class_weight must be a dict, 'balanced' or None, not {self.class_weight!r}.")

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _region_chances(
        self, data: Dataset, goal: search.Goal, codes: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        totals = data.outcome.totals
        counts = np.reshape([box.class_rows for box in self.certificate_.boxes], (-1, len(totals)))
        counts = np.vstack([counts, np.maximum(totals - counts.sum(axis=0), 0)])
        one_row = 1.0 if data.weights is None else min(1.0, totals.sum() / data.n_rows)
        counts += one_row * totals / totals.sum()
        if isinstance(goal, search.Accuracy | search.BalancedAccuracy):
            counts *= goal.payoffs(data).gain.diagonal()
            # A small box may owe its label to its surroundings, yet that class must be the likeliest.
            counts[np.arange(len(codes)), codes] = counts.max(axis=1) * (1 + 1e-9) + 1e-300
        return counts / counts.sum(axis=1, keepdims=True)

    def _decide(self, X: Any) -> NDArray[np.signedinteger]:
        table = self._used_columns(X)
        return self.multibox_.decide(table)

    def _used_columns(self, X: Any) -> Table:
        """Named columns match by name, and only those used are needed. Others match by position."""
        check_is_fitted(self)
        X = _checked(X)
        used = self.multibox_.columns
        if _is_frame(X) and (hasattr(self, "feature_names_in_") or set(used) <= set(column_names(X))):
            return as_table(X, used)
        given = column_names(X)
        if len(given) != self.n_features_in_:
            raise InputError(
                f"X has {len(given)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        fitted_name = {new: old for new, old in zip(given, self._names, strict=True) if old in used}
        table = as_table(X, fitted_name)
        renamed = (replace(column, name=fitted_name[column.name]) for column in table)
        return Table(renamed, table.n_rows)


def _is_frame(X: Any) -> bool:
    return isinstance(nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame | Table)


def _checked(X: Any) -> Any:
    """scikit-learn's checks of shape, with neither its copy nor its pass over the values."""
    if _is_frame(X) or isinstance(X, np.ma.MaskedArray):
        return X
    # NumPy would turn a list that mixes numbers and text into text.
    return check_array(X, dtype=object if isinstance(X, list | tuple) else None, ensure_all_finite=False)


def _checked_labels(y: Any) -> Any:
    """Labels that keep their own types as they are; any others through scikit-learn's checks."""
    series = isinstance(nw.from_native(y, series_only=True, pass_through=True), nw.Series | Column)
    return y if series or (isinstance(y, list | tuple) and np.ndim(y) == 1) else column_or_1d(y, warn=True)


def _check_classes(data: Dataset) -> None:
    if any(isinstance(level, float) and not level.is_integer() for level in data.labels.levels):
        raise InputError("Unknown label type: continuous. Cut y into classes, as in y > 1000.")
    check_target(data.labels)


def _as_classes(levels: tuple[Level, ...], y: Any) -> np.ndarray:
    if isinstance(y, np.ndarray):
        return np.array(levels, dtype=y.dtype)
    plain = {type(level) for level in levels} in ({int}, {float}, {bool})
    return np.array(levels, dtype=None if plain else object)
