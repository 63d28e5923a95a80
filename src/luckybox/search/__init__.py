"""Find boxes: whole lists, the next box, views worth a look, trade-off curves, and tidier edges."""

from luckybox.goals import (
    Accuracy,
    BalancedAccuracy,
    Catch,
    Costs,
    Goal,
    LowestError,
    Net,
    Precision,
    Recall,
    default_goal,
)
from luckybox.search.compiling import is_compiled, warm_up
from luckybox.search.curves import Point, box_curve, size_curve
from luckybox.search.fitting import fit, with_default
from luckybox.search.suggestion import Suggestion, next_box
from luckybox.search.tidying import tidy
from luckybox.search.views import View, rank_views

__all__ = [
    "Accuracy",
    "BalancedAccuracy",
    "Catch",
    "Costs",
    "Goal",
    "LowestError",
    "Net",
    "Point",
    "Precision",
    "Recall",
    "Suggestion",
    "View",
    "box_curve",
    "default_goal",
    "fit",
    "is_compiled",
    "next_box",
    "rank_views",
    "size_curve",
    "tidy",
    "warm_up",
    "with_default",
]
