"""Whatever proposes a hypothesis about a scatter plot: a `Sample` in, a `Multibox` out."""

from luckybox.oracles.occam import OccamLearner
from luckybox.oracles.placement import GuidedPlacement, RandomPlacement
from luckybox.oracles.sample import Oracle, Plugin, Sample, rectangle
from luckybox.oracles.search import Search
from luckybox.oracles.set_cover import SquareCover

__all__ = [
    "GuidedPlacement",
    "OccamLearner",
    "Oracle",
    "Plugin",
    "RandomPlacement",
    "Sample",
    "Search",
    "SquareCover",
    "rectangle",
]
