"""What a certificate claims, and how the chance of being wrong is shared among the claims."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from luckybox.certificate.tally import Cells, Tally
from luckybox.rules import Multibox
from luckybox.table import Level

LIST, DEFAULT = "list", "default"
WHOLE_LIST = -1

BUDGET = {"error": 1 / 2, "precision": 1 / 4, "coverage": 1 / 8, "recall": 1 / 8}
"""The share of delta for the claims of each measure. It sums to 1, so that all claims hold at once."""


@dataclass(frozen=True)
class Claim:
    """A figure seen on these rows, with its bounds on new ones. Each is None where there is none.

    Attributes
    ----------
    scope : str
        What it is about: "list", "box 1", "default" or "class fraud".
    measure : str
        Such as "error", "coverage", "precision" or "recall".
    observed, lower, upper : float or None
    """

    scope: str
    measure: str
    observed: float | None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True, eq=False)
class Question:
    """A claim before it is counted: the ratio of two sums of a tally's cells."""

    scope: str
    measure: str
    part: Cells
    whole: Cells
    side: Literal["lower", "upper"]
    share: float
    """Of delta."""
    payer: int = WHOLE_LIST
    """The region whose price it bears."""
    known: float | None = None
    """Its value, where that follows from the list alone."""


def box_scope(index: int) -> str:
    return f"box {index + 1}"


def class_scope(label: Level) -> str:
    return f"class {label}"


def questions(rules: Multibox, tally: Tally) -> Iterator[Question]:
    """All that a certificate asks about `rules`."""
    answers, n_classes = tally.answers(rules), len(tally.classes)
    right = answers[:, None] == np.arange(n_classes)
    answered = np.broadcast_to(answers[:, None] >= 0, right.shape)
    yield Question(LIST, "error", np.nonzero(answered & ~right), answered.nonzero(), "upper", BUDGET["error"])

    everything, known = np.ones_like(right).nonzero(), None if rules.default is None else 1.0
    yield Question(LIST, "coverage", answered.nonzero(), everything, "lower", BUDGET["coverage"], known=known)

    # The regions share their part of delta through their prices.
    for region in np.flatnonzero(answers >= 0).tolist():
        scope = box_scope(region) if region < len(rules.boxes) else DEFAULT
        hits, rows = (region, right[region]), (region, slice(None))
        yield Question(scope, "precision", hits, rows, "lower", BUDGET["precision"], payer=region)

    for code, label in enumerate(tally.classes):
        found, held = (right[:, code], code), (slice(None), code)
        yield Question(class_scope(label), "recall", found, held, "lower", BUDGET["recall"] / n_classes)
