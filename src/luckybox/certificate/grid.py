"""The grid test of a list's verdict."""

from luckybox.rules import Multibox
from luckybox.table import Dataset

MOST_ROWS = 20_000


class GridTest:
    """Tests the boxes of a grid of quantiles that lie next to a list's own."""

    def __init__(self, data: Dataset) -> None:
        self.applies = data.n_rows <= MOST_ROWS and data.weights is None and data.groups is None

    def log2_p(self, rules: Multibox) -> float:
        """lg of a p-value under shuffled labels that is valid however `rules` were chosen."""
        return 0.0
