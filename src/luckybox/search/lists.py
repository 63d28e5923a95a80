"""The whole search: sample, bin, smooth, walk, and polish the edges."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, sqrt
from numbers import Integral

import numpy as np

from luckybox.certificate.price import Pricer
from luckybox.errors import InputError
from luckybox.goals import Accuracy, Goal, Payoffs
from luckybox.rules import Multibox
from luckybox.search.binning import bin_sample, cuts_by_name
from luckybox.search.board import Layout, lay_out
from luckybox.search.decoding import boxes_of
from luckybox.search.edges import Polisher, edge_prices
from luckybox.search.jit import Progress, count_threads, stage
from luckybox.search.narrowing import promising_columns
from luckybox.search.pruning import prune
from luckybox.search.race import Found, Pace, empty_plans, race
from luckybox.search.revision import essentials
from luckybox.search.rows import real_rows, smoothed
from luckybox.search.sampling import Sample, draw_sample
from luckybox.search.walk import ANSWER, Terms
from luckybox.table import Dataset, Table

_SAMPLE_ROWS = 1 << 15
_ROWS_TO_SMOOTH = range(20, 1 << 13)
_CUTS, _REACH = 63, 2
_FINER = 4  # under a constraint; or the room that coarse edges leave is filled by junk conditions
_MANY_COLUMNS, _NARROWED_TO = 64, 40
_CELLS_TO_NARROW, _CUTS_TO_NARROW = 1 << 22, 6

# Steps are for each condition. On few rows it is overfitting that limits accuracy, and more gain nothing;
# a large table can hide boxes so small that only many walks come upon them.
_SMALL_TABLE_PACE, _EXACTING_PACE, _LARGE_TABLE_PACE = Pace(4, 5), Pace(4, 10), Pace(8, 15)
_LARGE_TABLE_SHARE = 0.5  # its sample holds less of it than this

# Luck alone lets a condition gain a part of the root of the rows that are wrong, so each must gain more.
_CHARGE = 0.15
_SMOOTHED_CHARGE = 0.03
_CHARGE_PER_BIT = 0.02
_SMOOTHED_INERTIA = 0.5


def fit(
    data: Dataset,
    *,
    max_conditions: int = 10,
    max_boxes: int | None = None,
    goal: Goal | None = None,
    keep: Multibox | None = None,
    seed: int = 0,
    effort: float = 1.0,
    cautious: bool = True,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Multibox:
    """The best list for `goal` (accuracy, unless given) that the search can find within the limits.

    The boxes of `keep` stay as they are, and the limits count only the new ones, which are placed after
    them. `effort` scales the number of steps. With `cautious=False` the rows are fitted as they are: a
    small table is not smoothed, and a condition need only gain a row. `n_jobs` never changes the result.
    """
    payoffs = (goal or Accuracy()).payoffs(data)
    search = Search(
        data, payoffs, max_conditions, max_boxes, keep, seed, effort, cautious, count_threads(n_jobs)
    )
    return search.best(progress=progress)


@dataclass(frozen=True, eq=False)
class _Field:
    """A board, with the scale of its gains."""

    layout: Layout
    perfect: float
    grain: float
    """The gain that hangs on a typical row which is hard to get right."""
    sample: Sample
    smoothed: bool

    def luck(self, merit: float) -> float:
        """The scale of what chance adds to the gain of a list with this merit."""
        loss = np.clip(self.perfect - merit / self.layout.unit, self.grain, abs(self.perfect) + self.grain)
        return sqrt(loss * self.grain)


@dataclass(frozen=True, eq=False)
class Search:
    """One dataset and one goal, made ready once for lists of any size up to the limits."""

    data: Dataset
    payoffs: Payoffs
    max_conditions: int
    max_boxes: int | None = None
    keep: Multibox | None = None
    seed: int = 0
    effort: float = 1.0
    cautious: bool = True
    threads: int = 1

    def __post_init__(self) -> None:
        counts = {
            "max_conditions": self.max_conditions,
            "max_boxes": self.max_boxes or 0,
            "The seed": self.seed,
        }
        for name, count in counts.items():
            if not isinstance(count, Integral) or count < 0:
                raise InputError(f"{name} must be a whole number, zero or more, not {count!r}.")
        if not 0 < self.effort < np.inf:
            raise InputError(f"effort must be above 0, such as 1 or 5, not {self.effort!r}.")

    def best(self, size: int | None = None, progress: Progress | None = None) -> Multibox:
        """The best list of at most `size` conditions."""
        field = self._field
        terms = self._terms(field, self.max_conditions if size is None else size)
        starts, pace = self._starts(field, terms), self._pace(field, min(max(terms.max_size, 5), 20))
        found = race(
            field.layout.board, terms, starts, pace, self.seed, self.threads, stage(progress, 0.2, 0.9)
        )
        # A constraint that holds on the sample may fail on all the rows, beyond the edges' power to mend.
        for each in found:
            rules, slack = self._finish(field, each)
            if slack >= 0:
                return rules
        return self._finish(field, found[0])[0]

    @cached_property
    def _field(self) -> _Field:
        table = self.data.features
        n_wanted = max(_NARROWED_TO, 2 * self.max_conditions)
        if len(table.names) > max(_MANY_COLUMNS, n_wanted):
            n_rows = min(max(_CELLS_TO_NARROW // len(table.names), _SAMPLE_ROWS // 8), _SAMPLE_ROWS)
            rough = self._lay_out(table, n_rows, _CUTS_TO_NARROW, may_smooth=False)
            terms = self._terms(rough, self.max_conditions)
            starts, pace = self._starts(rough, terms), self._pace(rough, 4)
            table = table.select(
                promising_columns(rough.layout, terms, starts, n_wanted, pace, self.seed, self.threads)
            )
        may_smooth = self.cautious and self.keep is None and not self.payoffs.constrained
        return self._lay_out(table, _SAMPLE_ROWS, _CUTS * self._fineness, may_smooth)

    def _lay_out(self, table: Table, n_rows: int, n_cuts: int, may_smooth: bool) -> _Field:
        sample = draw_sample(replace(self.data, table=table), n_rows, self.seed)
        axes, bins = bin_sample(table, sample, n_cuts, self.threads)
        rows = real = real_rows(self.data, sample, bins, self.payoffs, self.keep)
        stakes = real.stakes
        contested = len(np.unique(sample.classes[stakes > 0])) > 1
        smooth = may_smooth and contested and bool(axes) and len(sample.rows) in _ROWS_TO_SMOOTH
        if smooth:
            rows = smoothed(real, sample, axes, self.payoffs, self.seed, self.threads)
        hard = stakes[sample.classes != np.bincount(sample.classes).argmax()]
        grain = float((hard**2).sum() / hard.sum()) if hard.any() else float(stakes.max()) or 1.0
        layout = lay_out(rows, axes, self.payoffs.labels)
        return _Field(layout, real.perfect + grain, grain, sample, smooth)

    def _pace(self, field: _Field, n_conditions: int) -> Pace:
        if field.sample.share < _LARGE_TABLE_SHARE:
            walks, steps = _LARGE_TABLE_PACE
        else:
            exacting = self.payoffs.constrained or not self.cautious
            walks, steps = _EXACTING_PACE if exacting else _SMALL_TABLE_PACE
            steps *= min(max(len(self.payoffs.labels) - 1, 1), 5)  # a new box draws its label at random
        return Pace(walks, ceil(steps * n_conditions * self.effort))

    def _charge(self, field: _Field) -> float:
        return (_SMOOTHED_CHARGE if field.smoothed else _CHARGE) if self.cautious else 0.0

    def _terms(self, field: _Field, size: int) -> Terms:
        unit = field.layout.unit
        n_boxes = size if self.max_boxes is None else self.max_boxes
        return Terms(
            int(size),
            int(n_boxes),
            field.perfect * unit,
            self._charge(field) * sqrt(field.grain * unit),
            self._defaults[0],
            len(self._defaults) > 1,
        )

    @property
    def _fineness(self) -> int:
        return _FINER if self.payoffs.constrained else 1

    @property
    def _defaults(self) -> tuple[int, ...]:
        return self.payoffs.defaults if self.keep is None else (len(self.data.labels.levels),)

    def _starts(self, field: _Field, terms: Terms) -> list[Found]:
        return empty_plans(field.layout.board, terms, self._defaults)

    def _finish(self, field: _Field, found: Found) -> tuple[Multibox, float]:
        """The plan as a list, fitted to the real rows; and the slack that it has left on them."""
        (plan, merit), keep, classes = found, self.keep or Multibox(), self.data.labels.levels
        boxes = [*keep.boxes, *boxes_of(plan, field.layout, classes)]
        rules = replace(keep, boxes=boxes, default=[*classes, keep.default][plan[-1, ANSWER]])
        luck = field.luck(merit)
        polisher = Polisher(
            self.payoffs,
            # With no rows to point to, their order cannot matter.
            edge_prices(Pricer(self.data.table.take(slice(0)))),
            cuts_by_name(field.layout.axes),
            reach=_REACH * self._fineness,
            bit_worth=(_CHARGE_PER_BIT if self.cautious else 1e-6) * luck * sqrt(field.sample.share),
            inertia=_SMOOTHED_INERTIA if field.smoothed else 0.0,
            locked=range(len(keep.boxes)),
        )
        charge = self._charge(field) * luck + 1e-9 * field.grain
        sample = essentials(rules, self.data, self.payoffs.value).take(field.sample.rows)
        sample = replace(sample, weights=field.sample.weights)
        while True:
            rules, slack = polisher.polish(rules, self.data, self.threads)
            # A condition that paid on made-up rows, or before its neighbours moved, may be idle now.
            plain = replace(rules, derived=None)
            pruned = prune(
                plain, sample, self.payoffs, polisher.locked, lambda box: charge * box.n_conditions
            )
            if pruned.boxes == rules.boxes:
                return rules, slack
            rules = replace(rules, boxes=pruned.boxes)
