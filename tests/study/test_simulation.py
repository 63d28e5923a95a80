import numpy as np
import pytest

from luckybox.oracles.occam import cell_boxes
from luckybox.study.protocol import Round
from luckybox.study.scoring import score
from luckybox.study.simulation import CORNERS, OCCAM, World, simulate


@pytest.mark.parametrize("size", [20, 300])
def test_counting_cells_is_the_same_as_scoring_one_box_a_cell(size):
    world = World.random(3)
    rules = cell_boxes(world.learnt_cells(size), *CORNERS)
    slow, quick = score(OCCAM, rules, Round(3, size, *map(world.sample, world.parts(size)))), world.play(size)
    assert quick.boxes > 0
    assert vars(slow) | {"cells": slow.boxes} == vars(quick)


@pytest.mark.parametrize("nested", [False, True])
def test_the_three_sets_of_cells_are_separate(nested):
    world = World.random(0, nested)
    cells = np.concatenate(world.parts(400))
    assert len(set(cells)) == len(cells)
    assert (set(world.parts(200)[0]) < set(world.parts(400)[0])) == nested


def test_the_learner_closes_in_on_its_target():
    plays = simulate(range(3))
    for first, last in zip(plays[::20], plays[19::20], strict=True):
        assert last.out.accuracy > 0.97
        assert last.out.net > first.out.net
