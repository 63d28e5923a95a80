from base64 import b64decode

import numpy as np
import pytest

from luckybox.study.plot import Plot
from luckybox.study.protocol import Draw, Pair
from luckybox.study.settings import Settings

SETTINGS = Settings(sizes=(40, 200), equalise=False, preprocess="scale")


@pytest.fixture
def plots():
    """The first column's outlier comes only with the larger sample."""
    points = np.random.default_rng(0).normal(size=(200, 2))
    points[150, 0] = 1000
    draw = Draw(np.arange(200), points, (np.arange(200) % 2).astype(np.int8))
    return [Plot.of(Pair(1, ("a", "b"), (draw,) * 3), size, SETTINGS) for size in SETTINGS.sizes]


def test_a_pair_keeps_its_scales_as_the_sample_grows(plots):
    assert Plot(plots[0].sample, ("auto", "auto")).scene()["x"]["scale"] == "linear"
    assert [[plot.scene()[side]["scale"] for side in "xy"] for plot in plots] == [["quantile", "linear"]] * 2


def test_the_report_puts_points_and_boxes_where_the_page_does(plots):
    for plot in plots:
        scene, dots = plot.scene(), plot.dots()
        for label, layer in enumerate(scene["layers"]):
            steps = np.frombuffer(b64decode(layer["dots"]), "<u2").reshape(-1, 2)
            assert dots[plot.sample.labels == label] == pytest.approx((steps + 0.5) / scene["steps"])
        for side, points in enumerate(plot.sample.points.T):
            below, above = (plot.values(dots[:, side] + step / scene["steps"])[side] for step in (-1, 1))
            assert ((below <= points) & (points <= above)).all()
