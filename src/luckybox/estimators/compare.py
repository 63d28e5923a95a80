"""`luckybox.compare`: two lists on the same rows."""

import os
from dataclasses import replace
from typing import Any

from luckybox.analysis.comparison import compare_in, of_both
from luckybox.certificate.comparison import Comparison
from luckybox.errors import InputError
from luckybox.estimators.certify import as_multibox, chosen
from luckybox.rules import Multibox
from luckybox.table import Level, as_dataset


def compare(
    old: Any,
    new: Any,
    X: Any,
    y: Any,
    delta: float = 0.05,
    *,
    label: Level | None = None,
    value: str | None = None,
    fresh: bool = False,
    sample_weight: Any = None,
    groups: Any = None,
    independent: bool = False,
) -> Comparison:
    """Say which rows change answer from `old` to `new`, and bound the difference on new rows.

    Both lists may have been chosen on these very rows, in any way.

    Parameters
    ----------
    old, new : Multibox, fitted MultiboxClassifier or tree, path, or SQL text
        A path names a `.json` rule file or a `.sql` file.
    X, y : table or array, and labels
        Rows under a closed seal stay out.
    delta : float
        The chance that any bound fails.
    label, value : optional
        The class to find, and a column of amounts to catch. By default they are the goal's.
    fresh : bool
        Your word that these rows played no part in choosing either list.
    sample_weight, groups : arrays, optional
        How much each row counts; and what rows have in common, such as a customer.
    independent : bool
        Your word that rows which look copied or grouped are not.

    Examples
    --------
    >>> X, y = [[x] for x in range(1000)], [x >= 500 for x in range(1000)]
    >>> result = compare("x0 >= 800", "x0 >= 500", X, y, independent=True)
    >>> result.difference, result.is_real
    (-0.3, True)
    """
    lists = _as_list(old, X), _as_list(new, X)
    data = as_dataset(X, y, sample_weight=sample_weight, groups=groups, independent=independent)
    if not fresh:
        doubts = (doubt for model in (old, new) for doubt in getattr(chosen(model), "_doubts", ()))
        data = replace(data, doubts=tuple(dict.fromkeys([*data.doubts, *doubts])))
    return compare_in(of_both(data, *lists, delta, fresh), *lists, label, value)


def _as_list(model: Any, X: Any) -> Multibox:
    if isinstance(model, os.PathLike) or (
        isinstance(model, str) and model.lower().endswith((".json", ".sql"))
    ):
        return Multibox.load(model)
    if isinstance(model, str):
        return Multibox.from_sql(model)
    if (rules := as_multibox(model, X)) is None:
        raise InputError(
            f"A {type(model).__name__} is no list of boxes; give rules, a MultiboxClassifier or a tree."
        )
    return rules
