"""The certificate for the unlabelled rows of a partly labelled table."""

from typing import Any

import numpy as np

from luckybox import bounds
from luckybox.certificate.certifier import bill_for
from luckybox.certificate.price import Pricer
from luckybox.certificate.tally import Counter, Tally
from luckybox.errors import InputError
from luckybox.estimators.certify import as_multibox
from luckybox.estimators.result import ErrorCertificate
from luckybox.table import as_dataset, as_table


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
    counter = Counter(labelled)
    tally = Tally(labelled.labels.levels, counter.count(counter.regions(rules, labelled.table)[1]))
    answers = tally.answers(rules)
    known = int(tally.counts[answers >= 0].sum())
    errors = known - int(tally.right(answers).sum())
    pool = int(np.count_nonzero(answers[rules.decide(table)] >= 0))
    if pool == known:
        raise InputError("The rules answer no unlabelled row; mark those with None or NaN in y.")
    # The code may point to any row, since it reads no label there: no anchor has to be left out.
    bits = bill_for(rules, Pricer(table), table.names, tally.classes).bits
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
