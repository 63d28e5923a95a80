import shutil

import numpy as np
import pytest

from luckybox.study import store
from luckybox.study.design import draw_pairs
from luckybox.study.run import run
from luckybox.study.scoring import Play, Player, Score
from luckybox.study.settings import Settings
from luckybox.table import as_dataset


@pytest.fixture(scope="session")
def data():
    """Correlated columns in odd units, a tenth of the cells missing, and 30% ones."""
    random = np.random.default_rng(0)
    y = (random.random(3000) < 0.3).astype(int)
    X = (random.normal(size=(3000, 4)) + random.normal(size=(3000, 1)) + 1.5 * y[:, None]) * [
        1,
        50,
        1e-3,
        7,
    ] + 100
    X[random.random(X.shape) < 0.1] = np.nan
    return as_dataset(X, y)


@pytest.fixture(scope="session")
def _studies(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("studies")
    settings = Settings(pairs=3, sizes=(60, 120, 180), validation=200, out_of_sample=300)
    store.create(root / "unplayed", settings, draw_pairs(data, settings), "generated.csv", data.labels)
    with store.Store(shutil.copytree(root / "unplayed", root / "played")) as opened:
        run(opened)
    return root


@pytest.fixture
def unplayed(_studies, tmp_path):
    """A study of three pairs and three sizes."""
    with store.Store(shutil.copytree(_studies / "unplayed", tmp_path / "unplayed")) as opened:
        yield opened


@pytest.fixture
def played(_studies, tmp_path):
    """The same study, after the algorithms have played."""
    with store.Store(shutil.copytree(_studies / "played", tmp_path / "played")) as opened:
        yield opened


@pytest.fixture
def play():
    """Make up a play from its covered and wrong rows, of 100."""

    def play(
        name="a", out=(50, 10), *, pair=1, size=100, kind="algorithm", d1=5.0, seen=50, validation=(50, 25)
    ):
        counts = Score(1000, seen, 0), Score(100, *validation), Score(100, *out)
        return Play(Player(name, kind), pair, size, 5, 100, d1, *counts)

    return play
