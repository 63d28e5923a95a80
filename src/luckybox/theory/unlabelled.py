"""What unlabelled rows give: columns from their shape, and a certificate for the rest of one table."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from luckybox import bounds
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.price import Pricer, bill
from luckybox.errors import InputError
from luckybox.estimators.certify import ErrorCertificate, as_multibox
from luckybox.rules import Multibox
from luckybox.table import Numbers, as_dataset, as_table
from luckybox.table.derived import Derived
from luckybox.table.embedding import Embedding
from luckybox.table.shuffle import first_rows

_NEIGHBOUR = 5
_SMALLEST_EIGENVALUE = 1e-6


class LaplacianFeatures(TransformerMixin, BaseEstimator):
    """Adds the smoothest eigenvectors of a graph of nearby rows as columns `graph1`, `graph2`, ...

    The map depends only on the rows in `set_aside_`. Certify on other rows: fit it on unlabelled ones, or
    drop those. Fitting it inside a pipeline, on the rows that are then scored, voids the certificate.

    Parameters
    ----------
    n_components : int
    columns : list of str, optional
        The columns in which to measure nearness; by default every column of numbers.
    n_landmarks : int
        The most rows to set aside. They are stored in the rule file.
    width : float
        The kernel's width, relative to the distance within which most landmarks have five neighbours.
    n_tried : int
        How many settings, listed beforehand, you choose among by looking at labels. Lists pay lg of it.

    Attributes
    ----------
    embedding_ : Embedding
    set_aside_ : array of bool
        For each row given to `fit`, whether the map depends on it.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((100, 3))
    >>> LaplacianFeatures(n_landmarks=40).fit(X).transform(X).shape
    (100, 5)
    """

    def __init__(
        self,
        n_components: int = 2,
        columns: Sequence[str] | None = None,
        n_landmarks: int = 500,
        width: float = 0.5,
        n_tried: int = 1,
    ) -> None:
        self.n_components = n_components
        self.columns = columns
        self.n_landmarks = n_landmarks
        self.width = width
        self.n_tried = n_tried

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        counts = self.n_components, self.n_landmarks, self.n_tried
        if not (
            all(isinstance(each, Integral) and each >= 1 for each in counts) and 0 < self.width < math.inf
        ):
            raise InputError(
                "n_components, n_landmarks and n_tried must be counts from 1, and width positive."
            )
        X = self._validated(X, reset=True)
        table = as_table(X)
        inputs = (
            [each for each in table if type(each) is Numbers]
            if self.columns is None
            else list(table.select(self.columns))
        )
        values = [each.values for each in inputs if isinstance(each, Numbers)]
        if not values or len(values) < len(inputs):
            raise InputError("Graph features are built from columns of numbers; name some in `columns`.")
        rows = first_rows(table.n_rows, self.n_landmarks)
        landmarks = np.column_stack([column[rows] for column in values])
        landmarks = landmarks[np.isfinite(landmarks).all(axis=1)]
        if len(landmarks) <= self.n_components:
            raise InputError(
                f"{len(landmarks)} sample(s) with no missing value cannot give {self.n_components} graph "
                "features; give more rows, or name fuller `columns`."
            )
        widths = self.width * _widths(landmarks)
        coordinates = _coordinates(landmarks / widths, self.n_components)
        # An array's columns are named by their place, so the new ones are too.
        stem, first = ("x", len(table.names)) if isinstance(X, np.ndarray) else ("graph", 1)
        outputs = tuple(f"{stem}{first + place}" for place in range(coordinates.shape[1]))
        if taken := [name for name in outputs if name in table]:
            raise InputError(f"The table already has a column {taken[0]!r}; rename it.")
        self.embedding_ = Embedding(
            tuple(each.name for each in inputs),
            outputs,
            tuple(widths.tolist()),
            tuple(map(tuple, landmarks.tolist())),
            tuple(map(tuple, coordinates.tolist())),
            math.log2(self.n_tried),
        )
        self.set_aside_ = np.isin(np.arange(table.n_rows), rows)
        self._names = table.names
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """A pipeline passes `y`, and its later steps cannot tell that these rows made the map."""
        if y is not None:
            warnings.warn(
                "The graph features are being fitted on labelled rows, so a certificate on those rows "
                "is void. Fit them on other rows, or certify the whole pipeline on new rows with fresh=True.",
                stacklevel=2,
            )
        return super().fit_transform(X, y)

    def transform(self, X: Any) -> Any:
        """`X` with the new columns at its right, as the same kind of table."""
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        derived = self.embedding_.evaluate(as_table(X, self.embedding_.inputs))
        if isinstance(X, np.ndarray):
            return np.column_stack([X, *(each.values for each in derived)])
        frame = nw.from_native(X, eager_only=True)
        added = (nw.new_series(each.name, each.values, backend=frame.implementation) for each in derived)
        return frame.with_columns(*added).to_native()

    def attach(self, rules: Multibox) -> Multibox:
        """Rules made on a transformed table, as rules that take the raw one and are saved with this map."""
        check_is_fitted(self)
        return replace(rules, derived=Derived([self.embedding_]))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names = self._names if input_features is None else input_features
        return np.array([*names, *self.embedding_.outputs], dtype=object)

    def _validated(self, X: Any, reset: bool) -> Any:
        if isinstance(nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
            return validate_data(self, X, skip_check_array=True) if reset else X
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")


def _widths(landmarks: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each column, its spread times the distance within which nine landmarks in ten have neighbours."""
    spread = np.where(np.ptp(landmarks, axis=0) > 0, landmarks.std(axis=0), 1.0)
    distinct = np.unique(landmarks, axis=0) / spread
    if len(distinct) < 2:
        raise InputError(
            "Every row is the same in these columns, so they have no shape; name other `columns`."
        )
    reach = np.sort(cdist(distinct, distinct), axis=1)[:, min(_NEIGHBOUR, len(distinct) - 1)]
    return spread * np.quantile(reach, 0.9)


def _coordinates(points: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The random walk's leading eigenvectors after the constant one, each divided by its eigenvalue."""
    weights = np.exp(-cdist(points, points, "sqeuclidean") / 2)
    roots = np.sqrt(weights.sum(axis=1))
    # On a graph in several pieces the constant is not the only eigenvector at 1, so it is removed by hand.
    walk = weights / np.outer(roots, roots) - np.outer(roots, roots) / (roots @ roots)
    values, vectors = eigh(walk, subset_by_index=(len(points) - count, len(points) - 1))
    usable = np.flatnonzero(values > _SMALLEST_EIGENVALUE)[::-1]
    if not len(usable):
        raise InputError("At this width every row is a neighbour of every other; lower `width`.")
    vectors = vectors[:, usable] / roots[:, None]
    largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(len(usable))]
    return vectors * np.sign(largest) / vectors.std(axis=0) / values[usable]


def certify_unlabelled(model: Any, X: Any, y: Any, delta: float = 0.05) -> ErrorCertificate:
    """Bound the error of a list or tree on the rows of `X` whose label in `y` is missing.

    The labelled rows must be a uniformly random subset. Rows need not be independent, and the columns,
    graph features included, may be computed from all of `X`. Nothing is claimed about any other row.

    Parameters
    ----------
    model : Multibox, MultiboxClassifier or DecisionTreeClassifier
    X, y : table or array, and labels
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> from luckybox import Multibox
    >>> X = np.random.default_rng(0).integers(0, 400, (1000, 1))
    >>> y = [*(X[:500, 0] >= 200).tolist(), *[None] * 500]
    >>> certify_unlabelled(Multibox.from_sql("x0 >= 200"), X, y).error_upper < 0.1
    True
    """
    rules = as_multibox(model, X)
    if rules is None:
        raise InputError(
            f"This {type(model).__name__} has no price in bits; give a Multibox or a small tree."
        )
    table = rules.derived.extend(as_table(X)) if rules.derived else as_table(X)
    labelled = as_dataset(table, y)
    tally = MemoryRows(labelled).tally(rules)
    answers = tally.answers(rules)
    known = int(tally.counts[answers >= 0].sum())
    errors = known - int(tally.right(answers).sum())
    pool = int(np.count_nonzero(answers[rules.decide(table)] >= 0))
    if pool == known:
        raise InputError("The rules answer no unlabelled row; mark those with None or NaN in y.")
    # The code may point to any row, since it reads no label there: no anchor has to be left out.
    bits = bill(rules, Pricer(table), len(table.names), tally.classes).bits
    return ErrorCertificate(
        n_rows=labelled.n_rows,
        error=errors / known if known else None,
        bounds={"transductive": bounds.transductive(errors, known, pool, delta, bits)},
        delta=delta,
        notes=(
            "Assumes that the rows to label were picked at random. Says nothing of rows outside this table.",
        ),
        coverage=(pool - known) / (table.n_rows - labelled.n_rows),
        about=f"the {pool - known:,} unlabelled rows that it answers",
    )
