"""Holloway's simulated oracle (section 9): an Occam learner on a 100 x 100 grid, over many seeds."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray

from luckybox.oracles.occam import TiltedRectangle, tightest_rectangle
from luckybox.oracles.sample import GRID, Sample, cell_centres
from luckybox.study.scoring import Play, Player, Score

SIZES = range(20, 401, 20)
"""Holloway states no sizes."""
POOL, VALIDATION = 3000, 1000
"""The cells that samples are drawn from, and those for E_test. The rest give E_out."""

CORNERS = np.zeros(2), np.full(2, float(GRID))
CELLS = cell_centres(*CORNERS)
OCCAM = Player("occam")


@dataclass(frozen=True, eq=False)
class World:
    """A target on the grid, and the order in which its cells are revealed."""

    seed: int
    target: TiltedRectangle
    labels: NDArray[np.int8]
    order: NDArray[np.intp]
    nested: bool
    """Whether each sample adds to the last, as in section 10, or is drawn afresh. Section 9 does not say."""

    @classmethod
    def random(cls, seed: int, nested: bool = False) -> "World":
        random = np.random.default_rng(seed)
        angle, half_sides = random.uniform(0.1, 0.9) * np.pi / 2, random.uniform(12, 30, 2)
        x, y = random.uniform(43, 57, 2)
        centre = np.array([x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)])
        target = TiltedRectangle(angle, centre - half_sides, centre + half_sides)
        return cls(
            seed, target, target.contains(CELLS).astype(np.int8), random.permutation(len(CELLS)), nested
        )

    def parts(self, size: int) -> list[NDArray[np.intp]]:
        """The cells for training, for validation and out of sample."""
        pool, validation, out = np.split(self.order, [POOL, POOL + VALIDATION])
        train = pool if self.nested else np.random.default_rng([self.seed, size]).permutation(pool)
        return [train[:size], validation, out]

    def sample(self, cells: NDArray[np.intp]) -> Sample:
        return Sample(CELLS[cells], self.labels[cells], self.seed)

    def learnt_cells(self, size: int) -> NDArray[np.bool_]:
        learnt = tightest_rectangle(self.sample(self.parts(size)[0]))
        return learnt.contains(CELLS) if learnt else np.zeros(len(CELLS), dtype=np.bool_)

    def play(self, size: int) -> Play:
        """With one box a cell and one sample a cell, the cells can be counted without building the boxes."""
        learnt = self.learnt_cells(size)
        answers, boxes = np.where(learnt, 1, -1), int(learnt.sum())
        train, *others = (Score.of(answers[cells], self.labels[cells]) for cells in self.parts(size))
        return Play(OCCAM, self.seed, size, boxes, boxes, inf if train.wrong else boxes, train, *others)


def simulate(
    seeds: range, nested: bool = False, progress: Callable[[float], None] = lambda share: None
) -> list[Play]:
    """One series of growing samples for each seed, which takes the place of a study's pair."""
    plays: list[Play] = []
    for done, seed in enumerate(seeds, 1):
        plays += map(World.random(seed, nested).play, SIZES)
        progress(done / len(seeds))
    return plays
