"""A fitted scikit-learn decision tree as a Multibox that answers every row alike, and its certificate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from luckybox import bounds
from luckybox.certificate import Certificate, Certifier, Claim
from luckybox.certificate.claims import LIST
from luckybox.errors import InputError
from luckybox.rules import Box, Condition, Multibox
from luckybox.rules.provenance import Provenance
from luckybox.table import Categories, Dataset, Table, as_table

MOST_LEAVES = 3000
"""Pricing a list takes time and memory in the square of its boxes, so a larger tree is not priced as one."""

_List = list[tuple[Any, tuple[Condition, ...]]]
"""Labels and conditions. The first match wins, and the last entry has no conditions."""


def from_tree(tree: Any, X: Any = None) -> Multibox:
    """The list that gives a `DecisionTreeClassifier`'s answers on every row, missing values included.

    A tree rounds values to float32 before comparing, so the exact edges have many digits.

    Parameters
    ----------
    tree : DecisionTreeClassifier
    X : table or array, optional
        Like the one it was fitted on; needed only to name the columns or to tell which are booleans.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [3]], ["low", "low", "high"])
    >>> from_tree(tree).classify([[2.5], [2.6]]).tolist()
    ['low', 'high']
    """
    if not is_tree(tree) or tree.n_outputs_ != 1:
        raise InputError(
            f"Give a fitted DecisionTreeClassifier with one target, not a {type(tree).__name__}."
        )
    table = Table([], 0) if X is None else as_table(X)
    names = _column_names(tree, table.names)
    booleans = {each.name for each in table if isinstance(each, Categories) and set(each.levels) <= {0, 1}}
    nodes, lists = tree.tree_, dict[int, _List]()
    labels = tree.classes_[nodes.value[:, 0].argmax(axis=1)]
    for node in reversed(range(nodes.node_count)):  # children come after their parent
        if nodes.children_left[node] < 0:
            lists[node] = [(labels[node], ())]
            continue
        name = names[nodes.feature[node]]
        sides = _sides(name, nodes.threshold[node], bool(nodes.missing_go_to_left[node]), name in booleans)
        lists[node] = _joined(
            *sides, lists.pop(nodes.children_left[node]), lists.pop(nodes.children_right[node])
        )
    *entries, (default, _) = lists[0]
    boxes = [Box(label, _tightest(conditions)) for label, conditions in reversed(entries)]
    return Multibox(boxes, default, origin=Provenance(n_columns=len(names)))


def is_tree(model: Any) -> bool:
    return hasattr(model, "tree_") and hasattr(model, "classes_")


def certify_tree(tree: Any, rules: Multibox, data: Dataset, delta: float) -> Certificate:
    """The certificate of the tree's list, `rules`, with the error and the verdict sharpened by its leaves.

    A list spells out every digit of a cut, and repeats the cut in each box below it. Counting the labelings
    that so small a tree can give pays for neither. Each of the two arguments gets half of `delta`.
    Past `MOST_LEAVES`, `rules` need only repeat the tree's answers, and nothing is claimed of its boxes.
    """
    as_list = _observed_only if tree.get_n_leaves() > MOST_LEAVES else _priced
    if data.weights is not None or data.groups is not None or not 0 < delta <= 0.5:
        return as_list(rules, data, delta)
    listed = as_list(rules, data, delta / 2)
    error_upper, p_luck, n = listed.error_upper, listed.p_luck, data.n_rows
    if not listed.discounted:
        growth = log2_growth(tree, data)
        listed = replace(listed, bits=listed.bits or growth(n))
        errors = round((listed.error or 0.0) * n)
        error_upper = min(error_upper, float(bounds.hti(errors, n, 4 * n, delta / 2, growth(5 * n))))
        uncharged = Certifier(replace(data, independent=True), delta, "fresh").certify(rules).p_luck
        p_luck = min(p_luck, 2 ** min(0.0, math.log2(uncharged) + growth(n)))
    p_luck, error_upper = min(1.0, 2 * p_luck), max(error_upper, listed.error or 0.0)
    error = listed.claim(LIST, "error")
    claims = tuple(replace(claim, upper=error_upper) if claim is error else claim for claim in listed.claims)
    return replace(listed, claims=claims, p_luck=p_luck, is_real=p_luck <= delta, delta=delta)


def log2_growth(tree: Any, data: Dataset) -> Callable[[int], float]:
    """For m rows, lg of the labelings by trees with as many leaves, plus the price of naming that number."""
    nodes = tree.tree_
    labels, leaves = nodes.value[:, 0].argmax(axis=1), np.ones(nodes.node_count, dtype=np.intp)
    for node in np.flatnonzero(nodes.children_left >= 0)[::-1]:
        left, right = nodes.children_left[node], nodes.children_right[node]
        alike = leaves[left] == leaves[right] == 1 and labels[left] == labels[right]
        labels[node], leaves[node] = labels[left], 1 if alike else leaves[left] + leaves[right]
    n_leaves, n_classes = int(leaves[0]), len({*tree.classes_.tolist(), *data.labels.levels})
    trees = bounds.TreeLeaves(max(tree.n_features_in_, len(data.table.names)))
    # Beyond two-class trees on complete rows: a side for the missing values at each split, and more labels.
    extra = math.log2(n_leaves * (n_leaves + 1)) + n_leaves - 1 + n_leaves * math.log2(n_classes / 2)
    return lambda m: trees.log2_level(m, n_leaves) + extra


def _priced(rules: Multibox, data: Dataset, delta: float) -> Certificate:
    return Certifier(data, delta).certify(rules)


def _observed_only(rules: Multibox, data: Dataset, delta: float) -> Certificate:
    seen = Certifier(data, delta, "fresh").certify(rules)
    return replace(
        seen,
        basis="seen",
        claims=tuple(map(_unbounded, seen.claims)),
        p_luck=1.0,
        is_real=False,
        boxes=tuple(replace(box, precision_lower=0.0, bits_earned=None) for box in seen.boxes),
        default=seen.default and replace(seen.default, precision_lower=0.0),
        classes=tuple(replace(each, recall_lower=0.0) for each in seen.classes),
    )


def _unbounded(claim: Claim) -> Claim:
    if claim.measure == "coverage":  # a tree answers every row
        return claim
    return replace(
        claim, lower=None if claim.lower is None else 0.0, upper=None if claim.upper is None else 1.0
    )


def _column_names(tree: Any, offered: list[str]) -> list[str]:
    positions = [f"x{place}" for place in range(tree.n_features_in_)]
    if hasattr(tree, "feature_names_in_") and offered != positions:
        return list(tree.feature_names_in_)
    if offered and len(offered) != len(positions):
        raise InputError(f"The tree was fitted on {len(positions)} columns, but X has {len(offered)}.")
    return offered or positions


def _sides(name: str, threshold: float, missing_left: bool, boolean: bool) -> tuple[Condition, Condition]:
    """The tests for going left and for going right."""
    if threshold == np.inf:
        left = Condition(name, "is not missing")
    elif boolean:
        return Condition(name, "in", [False], missing_left), Condition(name, "in", [True], not missing_left)
    else:
        # float32(x) <= threshold holds up to the midpoint above the last float32 that passes.
        below = np.float32(threshold)
        if float(below) > threshold:
            below = np.nextafter(below, np.float32(-np.inf))
        edge = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
        left = Condition(name, "<=" if np.float32(edge) == below else "<", edge, missing_left)
    return left, left.negated()


def _joined(goes_left: Condition, goes_right: Condition, left: _List, right: _List) -> _List:
    """The shortest way to join two subtrees. The side that comes second needs no test of its own."""
    left_tested = [(label, (goes_left, *tests)) for label, tests in left]
    right_tested = [(label, (goes_right, *tests)) for label, tests in right]
    ways = [left_tested + right, right_tested + left]
    if left[-1][0] == right[-1][0]:
        ways.append(left_tested[:-1] + right_tested[:-1] + left[-1:])
    return min(ways, key=lambda way: sum(1 + sum(3 + test.or_missing for test in tests) for _, tests in way))


def _tightest(conditions: Sequence[Condition]) -> list[Condition]:
    """Of a path's edges on one side of a column, the deepest implies the rest, missing values aside."""
    kept: dict[tuple[str, str], Condition] = {}
    for condition in conditions:
        side = condition.column, condition.op.rstrip("=")
        excluded = side in kept and not kept[side].or_missing
        kept[side] = replace(condition, or_missing=False) if excluded else condition
    return list(kept.values())
