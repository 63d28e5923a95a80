import numpy as np
import pytest

from luckybox.search.smoothing import synthesize


@pytest.mark.parametrize("n_classes", [2, 3])
def test_its_chances_are_nearer_the_truth_than_the_labels_are(n_classes):
    random = np.random.default_rng(0)
    bins = random.integers(1, 31, size=(4, 900), dtype=np.uint8)
    noisy = random.random(900) < 0.4
    classes = np.where(noisy, random.integers(n_classes, size=900), (bins[2] - 1) * n_classes // 30)
    synthetic, chances = synthesize(
        bins, np.ones(4, bool), classes.astype(np.int32), np.ones(900), 5000, 0, 1
    )
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.mean(chances.argmax(axis=1) == (synthetic[2] - 1) * n_classes // 30) > 0.95
    assert chances.max(axis=1).mean() == pytest.approx(0.6 + 0.4 / n_classes, abs=0.08)
    assert len(np.unique(synthetic, axis=1).T) > 2000
