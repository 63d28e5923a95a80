"""`luckybox.certify`: the one door to a certificate. A Multibox passes through without scikit-learn."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from luckybox.analysis import Analysis
from luckybox.bounds import Bound
from luckybox.certificate import Certificate, Claim, wording
from luckybox.certificate.claims import LIST
from luckybox.errors import InputError
from luckybox.estimators.tree import MOST_LEAVES, certify_tree, from_tree, is_tree
from luckybox.rules import Box, Condition, Multibox
from luckybox.table import Dataset, Numbers, Table, as_dataset, as_labels, as_table
from luckybox.words import percent_up

_USE_FRESH_ROWS = "certify it on rows that it has not seen, with fresh=True."


@dataclass(frozen=True, repr=False)
class ErrorCertificate:
    """With probability 1 - `delta`, the error is at most `error_upper`. `print` it for plain words."""

    n_rows: int
    error: float | None
    bounds: dict[str, Bound]
    """By name. They share `delta`, so the smallest holds."""
    delta: float
    notes: tuple[str, ...]
    coverage: float = 1.0
    about: str = "new rows"
    doubts: tuple[str, ...] = ()
    """Why the rows may not be independent."""

    @property
    def error_upper(self) -> float:
        return max(float(min(self.bounds.values())), self.error or 0.0)

    @property
    def claims(self) -> tuple[Claim]:
        return (Claim(LIST, "error", self.error, upper=self.error_upper),)

    @property
    def discounted(self) -> bool:
        return bool(self.doubts) and self.about != "new rows"

    @property
    def vacuous(self) -> bool:
        return Bound(self.error_upper).vacuous

    @property
    def lines(self) -> list[str]:
        lines = [wording.error_line(self.claims[0], self.delta, self.about)]
        if self.vacuous:
            lines.append("That is vacuous: a coin would promise as much. Certify on fresh rows instead.")
        if len(self.bounds) > 1:
            lines += [f"The {name} bound is {percent_up(bound)}." for name, bound in self.bounds.items()]
        return [*lines, *self.notes]

    def __repr__(self) -> str:
        return "\n".join(self.lines)


def certify(
    model: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    fresh: bool = False,
    sample_weight: Any = None,
    groups: Any = None,
    independent: bool = False,
) -> Certificate | ErrorCertificate:
    """Bound how `model` will do on new rows.

    A `Multibox`, `MultiboxClassifier` or `DecisionTreeClassifier` may have been chosen on these very rows, in
    any way. A `CertifiedSVC` or `SetCoveringMachine` gets its own bound on the rows it was fitted on.

    Parameters
    ----------
    model : Multibox or fitted classifier
    X, y : table or array, and labels
        Rows under a closed seal stay out of the certificate.
    delta : float
        The chance that any bound fails.
    fresh : bool
        Your word that these rows played no part in choosing the model. Any classifier will then do; its
        "boxes" are the classes that it predicts.
    sample_weight, groups : arrays, optional
        How much each row counts; and what rows have in common, such as a customer.
    independent : bool
        Your word that rows which look copied or grouped are not.

    Examples
    --------
    >>> rules = Multibox.from_sql("CASE WHEN x0 >= 500 THEN 'high' ELSE 'low' END")
    >>> certify(rules, [[value] for value in range(1000)], ["low"] * 500 + ["high"] * 500).is_real
    True
    """
    rules = as_multibox(model, X)
    if rules is None and not (fresh or is_tree(chosen(model))):
        if sample_weight is not None or groups is not None:
            raise InputError(f"Only boxes and trees take weights or groups on seen rows; {_USE_FRESH_ROWS}")
        return on_its_own_rows(
            model, X, y, delta, as_dataset(X, y, independent=independent) if independent else None
        )
    if rules is None:
        rules, X = _by_prediction(model, X, y)
        independent |= len(X.names) == 1  # with no columns to compare, every row would look like a copy
    data = as_dataset(X, y, sample_weight=sample_weight, groups=groups, independent=independent)
    if not fresh:
        data = replace(data, doubts=getattr(chosen(model), "_doubts", ()))
    if is_tree(chosen(model)) and not fresh:
        return certify_tree(chosen(model), rules, data, delta)
    if fresh:
        return Analysis.fresh(data, rules, delta).certify()
    return Analysis.look(data, rules, delta).certify()


def as_multibox(model: Any, X: Any) -> Multibox | None:
    """The list that `model` is, if it is one. Any list is priced as it stands, however it was tuned."""
    if isinstance(model, Multibox):
        return model
    if not hasattr(model, "predict"):
        raise InputError(
            f"A {type(model).__name__} is not a classifier; give a fitted one, or use Multibox.from_sql."
        )
    if hasattr(model, "__sklearn_tags__"):
        _require_fitted_classifier(model)
    model = chosen(model)
    if is_tree(model) and model.get_n_leaves() <= MOST_LEAVES:
        return from_tree(model, X)
    return getattr(model, "multibox_", None)


def chosen(model: Any) -> Any:
    """The winner of a search over settings, or else `model` itself."""
    return getattr(model, "best_estimator_", model)


def _require_fitted_classifier(model: Any) -> None:
    from sklearn.base import is_regressor
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if is_regressor(model):
        raise InputError(f"A {type(model).__name__} predicts numbers; certificates are about classes.")
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {type(model).__name__} is not fitted yet; call fit first.") from None


def on_its_own_rows(model: Any, X: Any, y: Any, delta: float, data: Dataset | None) -> ErrorCertificate:
    """`data`, if given, is all that is known of those rows, such as columns that the model never saw."""
    if not hasattr(model, "own_certificate"):
        raise InputError(f"No certificate: {_why_not(model)}; {_USE_FRESH_ROWS}")
    certificate: ErrorCertificate | None = model.own_certificate(X, y, delta, data)
    if certificate is None:
        raise InputError(
            f"This model's own bound rests on the rows it was fitted on. Give those, or {_USE_FRESH_ROWS}"
        )
    return certificate


def _why_not(model: Any) -> str:
    name = type(model).__name__
    if hasattr(model, "steps"):
        return "a pipeline's scaling may be fitted on the scored rows, which no bound here pays for"
    if hasattr(model, "cv_results_"):
        return f"this {name} chose its settings on the scored rows, which no bound here pays for"
    if hasattr(model, "support_vectors_"):
        cause = (
            f"gamma={model.gamma!r} is computed from"
            if model.gamma == "scale"
            else "settings may be tuned on"
        )
        return (
            f"this {name}'s {cause} the scored rows (luckybox.CertifiedSVC declares a grid and pays for it)"
        )
    return f"a {name} has no short description, so its record on rows that it has seen proves nothing"


def _by_prediction(model: Any, X: Any, y: Any) -> tuple[Multibox, Table]:
    """A list that repeats the model's answers, and the table, with those answers, that it reads."""
    if hasattr(model, "was_fitted_on") and model.was_fitted_on(X, y):
        raise InputError("This model was fitted on this very table, so its rows are not fresh.")
    said = as_labels(model.predict(X), "prediction")
    try:
        columns = list(as_table(X))
    except InputError:  # texts, images and sparse matrices can be certified, but not searched for copies
        columns = []
    name = "prediction" + "_" * max(
        (len(each.name) for each in columns if "prediction" in each.name), default=0
    )
    known = as_labels(model.classes_).levels if hasattr(model, "classes_") else as_labels(y).levels
    labels = dict.fromkeys([*known, *said.levels])
    # A box for each class tests its code, which suits any type of label.
    codes = np.array([*map(list(labels).index, said.levels), np.nan])[said.codes]
    boxes = [Box(label, [Condition(name, "in", [code])]) for code, label in enumerate(labels)]
    rules = Multibox(boxes) if said.missing().any() else Multibox(boxes[1:], boxes[0].label)
    return rules, Table([*columns, Numbers(name, codes)], len(said))
