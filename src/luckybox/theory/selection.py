"""Choose a model, and its columns, by the best bound. No rows are held out, and the choice is paid for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import narwhals as nw
import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from luckybox.certificate import Certificate
from luckybox.errors import InputError, unknown
from luckybox.estimators.certify import ErrorCertificate, as_multibox, certify, on_its_own_rows
from luckybox.estimators.multibox import MultiboxClassifier
from luckybox.estimators.tree import certify_tree, is_tree
from luckybox.rules import Multibox
from luckybox.table import as_dataset
from luckybox.table.frames import column_names


@dataclass(frozen=True)
class Selection:
    """A fitted model with a certificate that holds although it was picked for having the best one."""

    model: Any
    """Fitted on `columns` alone."""
    columns: tuple[str, ...]
    certificate: Certificate | ErrorCertificate
    multibox: Multibox | None = field(repr=False)
    """The model as rules on the whole table, where it is a list or a tree."""
    rivals: tuple["Selection", ...] = field(default=(), repr=False)
    """The best of each other model, the better first. Their certificates hold too."""

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(_take(X, self.columns))


def select(
    models: Sequence[Any],
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    columns: bool = False,
    independent: bool = False,
    n_jobs: int | None = None,
) -> Selection:
    """Fit each of `models`, listed before looking, and return the one with the lowest bound on its error.

    All `MultiboxClassifier`s share one part of `delta`, since their code already pays for every list, and all
    trees share another. Each `CertifiedSVC` or `SetCoveringMachine` takes a part of its own.

    Parameters
    ----------
    models : sequence of estimators
        Not yet fitted.
    X, y : table or array, and labels
    delta : float
        The chance that the bound fails.
    columns : bool
        Add columns one at a time while the bound improves. Naming them is paid for too.
    independent : bool
        As in `certify`.
    n_jobs : int, optional

    Examples
    --------
    >>> X = np.arange(400.0)[:, None]
    >>> trees = [DecisionTreeClassifier(max_leaf_nodes=leaves) for leaves in (2, 3)]
    >>> select(trees, X, abs(X[:, 0] - 200) < 70).model
    DecisionTreeClassifier(max_leaf_nodes=3)
    """
    if not len(models):
        raise InputError("Give at least one model to choose from.")
    names = column_names(X)
    parts = len({_family(model) or place for place, model in enumerate(models)})
    trial = _Trial(X, y, names, delta, parts, columns, independent)
    with Parallel(n_jobs) as run:
        if columns:
            choices = [_add_columns(trial, model, run) for model in models]
        else:
            choices = run(delayed(trial)(model, names) for model in models)
    best, *rivals = sorted(choices, key=_rank)
    return replace(best, rivals=tuple(rivals))


@dataclass(frozen=True)
class _Trial:
    X: Any
    y: Any
    names: list[str]
    delta: float
    parts: int
    choosing_columns: bool
    independent: bool

    def __call__(self, model: Any, columns: Sequence[str]) -> Selection:
        X, parts = _take(self.X, columns), self.parts
        fitted = clone(model).fit(X, self.y)
        rules, data = as_multibox(fitted, X), as_dataset(self.X, self.y, independent=self.independent)
        if rules is not None:
            rules = _renamed(rules, dict(zip(column_names(X), columns, strict=True)))
        if rules is not None and is_tree(fitted):
            certificate: Certificate | ErrorCertificate = certify_tree(
                fitted, rules, data, self.delta / parts
            )
        elif rules is not None:
            certificate = certify(rules, self.X, self.y, self.delta / parts, independent=self.independent)
        else:
            if self.choosing_columns:
                parts *= len(self.names) * math.comb(len(self.names), len(columns))
            certificate = on_its_own_rows(fitted, X, self.y, self.delta / parts, data)
        if isinstance(certificate, Certificate):
            paid = certificate.bits + math.log2(parts)
            certificate = replace(certificate, bits=paid, p_luck=min(1.0, certificate.p_luck * parts))
        return Selection(fitted, tuple(columns), replace(certificate, delta=self.delta), rules)


def _add_columns(trial: _Trial, model: Any, run: Parallel) -> Selection:
    def best_with_one_more(kept: Sequence[str]) -> Selection:
        # In the table's order, so that a set of columns names one model.
        sets = (
            [name for name in trial.names if name in (*kept, new)] for new in trial.names if new not in kept
        )
        return min(run(delayed(trial)(model, columns) for columns in sets), key=_rank)

    best = best_with_one_more(())
    while len(best.columns) < len(trial.names):
        wider = best_with_one_more(best.columns)
        if _rank(wider) >= _rank(best):
            break
        best = wider
    return best


def _rank(choice: Selection) -> tuple[float, float]:
    """By the bound; among equal ones, such as 100%, by the error seen."""
    return choice.certificate.error_upper, choice.certificate.error or 0.0


def _family(model: Any) -> type | None:
    """The kind of model, where one bound covers the whole kind."""
    return next(
        (kind for kind in (DecisionTreeClassifier, MultiboxClassifier) if isinstance(model, kind)), None
    )


def _take(X: Any, columns: Sequence[str]) -> Any:
    place = {name: index for index, name in enumerate(column_names(X))}
    if absent := [name for name in columns if name not in place]:
        raise unknown("column", absent[0], place)
    places = [place[name] for name in columns]
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame[:, places].to_native() if isinstance(frame, nw.DataFrame) else np.asarray(X)[:, places]


def _renamed(rules: Multibox, names: dict[str, str]) -> Multibox:
    """An array's columns are named by their place, which differs in a selection of them."""
    boxes = [
        replace(box, conditions=[replace(each, column=names[each.column]) for each in box.conditions])
        for box in rules.boxes
    ]
    return replace(rules, boxes=boxes)
