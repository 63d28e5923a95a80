"""What one hypothesis did in one round."""

from dataclasses import dataclass
from math import nan
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds import kl_upper
from luckybox.oracles.sample import cell_centres
from luckybox.rules import Multibox
from luckybox.study import complexity
from luckybox.study.protocol import Round

Kind = Literal["algorithm", "person", "scripted"]


class Player(NamedTuple):
    name: str
    kind: Kind = "algorithm"


class Score(NamedTuple):
    rows: int
    covered: int
    wrong: int

    @classmethod
    def of(cls, answers: NDArray[np.integer], labels: NDArray[np.integer]) -> "Score":
        """`answers` is -1 where there is none."""
        return cls(len(labels), int((answers >= 0).sum()), int((answers == 1 - labels).sum()))

    @property
    def error(self) -> float:
        """On the covered rows, and so undefined (NaN) where there are none."""
        return self.wrong / self.covered if self.covered else nan

    @property
    def accuracy(self) -> float:
        return (self.covered - self.wrong) / self.covered if self.covered else nan

    @property
    def coverage(self) -> float:
        return self.covered / self.rows

    @property
    def net(self) -> float:
        """Right minus wrong, over all rows."""
        return (self.covered - 2 * self.wrong) / self.rows

    def error_upper(self, delta: float, bits: float) -> float:
        """A bound on the error on covered rows, if these rows played no part in choosing the hypothesis.

        Equalised rows are independent given their labels but not alike, so their errors are not binomial.
        Chernoff's bound needs only independence (Hoeffding 1963). It bounds the share that is wrong from
        above and the share that is right from below, at delta/2 each, and the error is wrong / (both).
        """
        wrong = kl_upper(self.wrong, self.rows, delta / 2, bits)
        right = 1 - kl_upper(self.rows - self.covered + self.wrong, self.rows, delta / 2, bits)
        return wrong / (wrong + right)


@dataclass(frozen=True)
class Play:
    player: Player
    pair: int
    size: int
    boxes: int
    cells: int
    """How many cells it covers, of a 100 x 100 grid over the training rows."""
    d1: float
    train: Score
    validation: Score
    out: Score

    @property
    def d2(self) -> float:
        return complexity.d2(self.train.covered, self.cells, self.validation.error)


def score(player: Player, rules: Multibox, played: Round) -> Play:
    samples = played.train, played.validation, played.out
    parts = [*(sample.points for sample in samples), cell_centres(*played.train.extent())]
    deciders = rules.decide(np.asfortranarray(np.concatenate(parts)))
    labels = np.array([-1 if answer is None else int(answer) for answer in rules.answers])
    *answers, on_grid = np.split(labels[deciders], np.cumsum([len(sample) for sample in samples]))

    # A default label counts as one more box, beneath the others.
    n_boxes = len(rules.boxes) if rules.default is None else len(rules.boxes) + 1
    box_of = deciders[: len(played.train)].astype(np.intp) % len(labels)
    rows, wrong = (
        np.bincount(box_of[which], minlength=len(labels))[:n_boxes].tolist()
        for which in (answers[0] >= 0, answers[0] == 1 - played.train.labels)
    )
    return Play(
        player,
        played.pair,
        played.size,
        n_boxes,
        int((on_grid >= 0).sum()),
        complexity.d1(zip(rows, wrong, strict=True)),
        *(Score.of(given, sample.labels) for given, sample in zip(answers, samples, strict=True)),
    )
