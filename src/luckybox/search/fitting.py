"""The whole search: sample, bin, smooth, encode, walk and polish."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, sqrt
from numbers import Integral

import numpy as np

from luckybox.certificate.price import Pricer
from luckybox.errors import InputError
from luckybox.goals import Accuracy, Catch, Goal, Payoffs, confusion
from luckybox.rules import Multibox
from luckybox.search.aiming import Aimed, aimed
from luckybox.search.binning import Bins, bin_sample, cuts_by_name
from luckybox.search.encoding import Encoding, decode, encode, real_rows, smoothed
from luckybox.search.jit import Progress, count_threads, stage
from luckybox.search.multistart import Schedule, ScoredPlan, empty_plans, promising_columns, run_walks
from luckybox.search.polishing import Polisher, edge_prices, needed_columns, prune
from luckybox.search.sampling import SearchSample, draw_sample
from luckybox.search.vetting import doubtful_columns, vet
from luckybox.search.walk import ANSWER, Board, Terms
from luckybox.table import Dataset, Table

_SAMPLE_ROWS = 1 << 15
_ROWS_TO_SMOOTH = range(20, 1 << 12)
_CUTS, _REACH = 63, 2
_FINER = 4  # under a constraint; or the room that coarse edges leave is filled by junk conditions
_MANY_COLUMNS, _NARROWED_TO = 64, 40
_CELLS_TO_NARROW, _CUTS_TO_NARROW = 1 << 22, 6

# Steps are for each condition. On few rows it is overfitting that limits accuracy, and more gain nothing;
# a large table can hide boxes so small that only many walks come upon them.
_SMALL_TABLE, _EXACTING, _LARGE_TABLE = Schedule(4, 5), Schedule(4, 10), Schedule(8, 15)
_EFFORT_FOR_A_BUDGET = 3  # a full budget has room for a new box only once another has shrunk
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
    """The best list that the search can find within the limits.

    Parameters
    ----------
    data : Dataset
        From `luckybox.prepare` or `luckybox.example`.
    max_conditions, max_boxes : int
        The most that it may add. It adds fewer if more would not pay.
    goal : Goal, optional
        `Accuracy()` unless given.
    keep : Multibox, optional
        Boxes that keep all their rows: new ones go beneath. With no default, `with_default` gives it one.
    seed, effort, n_jobs
        The random seed, a factor on the number of steps, and the threads. Threads never change the result.
    cautious : bool
        False fits the rows as they are: a small table is not smoothed, a condition need only gain a row,
        and a precision or recall is not aimed at new rows.
    progress : callable, optional
        Told the share done, from 0 to 1. It may raise to stop the search.

    Examples
    --------
    >>> from luckybox import example, search
    >>> search.fit(example("payments"), max_conditions=2, goal=search.BalancedAccuracy()).n_conditions
    2
    """
    settings = max_conditions, max_boxes, goal, keep, seed, effort, cautious, n_jobs, progress
    return aimed_fit(data, *settings).rules


def aimed_fit(
    data: Dataset,
    max_conditions: int = 10,
    max_boxes: int | None = None,
    goal: Goal | None = None,
    keep: Multibox | None = None,
    seed: int = 0,
    effort: float = 1.0,
    cautious: bool = True,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    on_top: bool = False,
) -> Aimed:
    """`fit`, with what it learnt of a target that is out of reach."""
    check_settings(max_conditions, max_boxes, seed, effort)
    goal, threads = goal or Accuracy(), count_threads(n_jobs)
    if isinstance(goal, Catch):
        effort *= _EFFORT_FOR_A_BUDGET
    if keep is not None:
        keep = with_default(keep, data, goal)

    def find(rows: Dataset, aim: Goal, size: int) -> Multibox:
        search = ListSearch(
            rows, aim.payoffs(rows), size, max_boxes, keep, seed, effort, cautious, threads, on_top
        )
        # A trial has no share of the bar, but must still be open to being stopped.
        return search.best(progress=progress if rows is data else stage(progress, 0, 0))

    return aimed(data, goal, max_conditions, find) if cautious else Aimed(find(data, goal, max_conditions))


def with_default(rules: Multibox, data: Dataset, goal: Goal) -> Multibox:
    """`rules` with a default, so that the best box to add is not one around everything.

    Parameters
    ----------
    rules, data, goal
        Rules with no default get the commonest class of the rows that they miss, unless the goal abstains.

    Examples
    --------
    >>> from luckybox import example
    >>> with_default(Multibox(), example("payments"), Accuracy()).default
    'ok'
    """
    if rules.default is not None:
        return rules
    defaults, no_answer = goal.payoffs(data).defaults, len(data.outcome.classes)
    if defaults[0] == no_answer:
        return rules
    missed = confusion(rules, data)[:, no_answer]
    return replace(rules, default=data.outcome.classes[max(defaults, key=missed.__getitem__)])


def check_settings(max_conditions: int, max_boxes: int | None, seed: int, effort: float) -> None:
    for name, count in {
        "max_conditions": max_conditions,
        "max_boxes": max_boxes or 0,
        "The seed": seed,
    }.items():
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"{name} must be a whole number, zero or more, not {count!r}.")
    if not 0 < effort < np.inf:
        raise InputError(f"effort must be above 0, such as 1 or 5, not {effort!r}.")


@dataclass(frozen=True, eq=False)
class _Problem:
    """The encoded rows, with the scale of their gains."""

    encoding: Encoding
    perfect: float
    hard_stake: float
    """The gain that hangs on a typical row which is hard to get right."""
    sample: SearchSample
    smoothed: bool
    bins: Bins
    """Those of the real rows."""

    def luck(self, merit: float) -> float:
        """The scale of what chance adds to the gain of a list with this merit."""
        loss = self.perfect - merit / self.encoding.unit
        return sqrt(np.clip(loss, self.hard_stake, abs(self.perfect) + self.hard_stake) * self.hard_stake)


@dataclass(frozen=True, eq=False)
class ListSearch:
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
    on_top: bool = False
    """Whether new boxes may overrule the kept ones."""

    def __post_init__(self) -> None:
        check_settings(self.max_conditions, self.max_boxes, self.seed, self.effort)

    def best(self, size: int | None = None, progress: Progress | None = None) -> Multibox:
        """The best list of at most `size` conditions."""
        problem = self._problem
        terms = self._terms(problem, self.max_conditions if size is None else size)
        board, schedule = problem.encoding.board, self._schedule(problem, min(max(terms.max_size, 5), 20))
        starts = empty_plans(board, terms, self._defaults)
        found = run_walks(board, terms, starts, schedule, self.seed, self.threads, stage(progress, 0.2, 0.9))
        # A constraint that holds on the sample may fail on all the rows, beyond the edges' power to mend.
        for each in found:
            rules, slack = self._finish(problem, each)
            if slack >= 0:
                return rules
        return self._finish(problem, found[0])[0]

    def board(self) -> Board:
        """The rows as the walk sees them."""
        return self._problem.encoding.board

    @cached_property
    def _problem(self) -> _Problem:
        table = self.data.features
        n_wanted = max(_NARROWED_TO, 2 * self.max_conditions)
        if len(table.names) > max(_MANY_COLUMNS, n_wanted):
            n_rows = min(max(_CELLS_TO_NARROW // len(table.names), _SAMPLE_ROWS // 8), _SAMPLE_ROWS)
            rough = self._prepare(table, n_rows, _CUTS_TO_NARROW, may_smooth=False)
            board, terms = rough.encoding.board, self._terms(rough, self.max_conditions)
            starts, schedule = empty_plans(board, terms, self._defaults), self._schedule(rough, 4)
            chosen = promising_columns(board, terms, starts, n_wanted, schedule, self.seed, self.threads)
            table = table.select([table.names[column] for column in chosen])
        may_smooth = self.cautious and self.keep is None and not self.payoffs.constrained
        return self._prepare(table, _SAMPLE_ROWS, _CUTS * self._fineness, may_smooth)

    @cached_property
    def _doubtful(self) -> frozenset[str]:
        problem = self._problem
        return doubtful_columns(problem.encoding.binnings, problem.bins, problem.sample.classes)

    def _prepare(self, table: Table, n_rows: int, n_cuts: int, may_smooth: bool) -> _Problem:
        sample = draw_sample(replace(self.data, table=table), n_rows, self.seed)
        binnings, bins = bin_sample(table, sample, n_cuts, self.threads)
        rows = real = real_rows(self.data, sample, bins, self.payoffs, self.keep, self.on_top)
        stakes = real.stakes
        contested = len(np.unique(sample.classes[stakes > 0])) > 1
        smooth = may_smooth and contested and bool(binnings) and len(sample.rows) in _ROWS_TO_SMOOTH
        if smooth:
            rows = smoothed(real, sample, binnings, self.payoffs, self.seed, self.threads)
        hard = stakes[sample.classes != np.bincount(sample.classes).argmax()]
        hard_stake = float((hard**2).sum() / hard.sum()) if hard.any() else float(stakes.max()) or 1.0
        encoding = encode(rows, binnings, self.payoffs.labels)
        # Rows that no list could afford to alert on are no loss, and give luck nothing to work with.
        perfect = real.within_slack(hard_stake) if self.payoffs.constrained else real.perfect
        return _Problem(encoding, perfect + hard_stake, hard_stake, sample, smooth, bins)

    def _schedule(self, problem: _Problem, n_conditions: int) -> Schedule:
        if problem.sample.share < _LARGE_TABLE_SHARE:
            walks, steps = _LARGE_TABLE
        else:
            exacting = self.payoffs.constrained or not self.cautious
            walks, steps = _EXACTING if exacting else _SMALL_TABLE
            steps *= min(max(len(self.payoffs.labels) - 1, 1), 5)  # a new box draws its label at random
        return Schedule(walks, ceil(steps * n_conditions * self.effort))

    def _charge(self, problem: _Problem) -> float:
        if not self.cautious:
            return 0.0
        return _SMOOTHED_CHARGE if problem.smoothed else _CHARGE

    def _terms(self, problem: _Problem, size: int) -> Terms:
        unit = problem.encoding.unit
        n_boxes = size if self.max_boxes is None else self.max_boxes
        charge = self._charge(problem) * sqrt(problem.hard_stake * unit)
        usual, *others = self._defaults
        return Terms(int(size), int(n_boxes), problem.perfect * unit, charge, usual, any_default=bool(others))

    @property
    def _fineness(self) -> int:
        return _FINER if self.payoffs.constrained else 1

    @property
    def _defaults(self) -> tuple[int, ...]:
        return self.payoffs.defaults if self.keep is None else (len(self.data.labels.levels),)

    def _finish(self, problem: _Problem, found: ScoredPlan) -> tuple[Multibox, float]:
        """The plan as a list, fitted to the real rows; and the slack that it has left on them."""
        (plan, merit), keep, classes = found, self.keep or Multibox(), self.data.labels.levels
        new = decode(plan, problem.encoding, classes)
        boxes = [*keep.boxes, *new] if self.on_top else [*new, *keep.boxes]
        rules = replace(keep, boxes=boxes, default=[*classes, keep.default][plan[-1, ANSWER]])
        luck = problem.luck(merit)
        polisher = Polisher(
            self.payoffs,
            # With no rows to point to, their order cannot matter.
            edge_prices(Pricer(self.data.table.take(slice(0)))),
            cuts_by_name(problem.encoding.binnings),
            reach=_REACH * self._fineness,
            bit_worth=(_CHARGE_PER_BIT if self.cautious else 1e-6) * luck * sqrt(problem.sample.share),
            inertia=_SMOOTHED_INERTIA if problem.smoothed else 0.0,
        )
        charge = self._charge(problem) * luck + 1e-9 * problem.hard_stake
        sample = needed_columns(rules, self.data, self.payoffs.value).take(problem.sample.rows)
        sample = replace(sample, weights=problem.sample.weights)
        while True:
            first = 0 if self.on_top else len(rules.boxes) - len(keep.boxes)
            locked = range(first, first + len(keep.boxes))
            rules, slack = replace(polisher, locked=locked).polish(rules, self.data, self.threads)
            # A condition that paid on synthetic rows, or before its neighbours moved, may be idle now.
            plain = replace(rules, derived=None)
            pruned = prune(plain, sample, self.payoffs, locked, lambda box: charge * box.n_conditions)
            if problem.smoothed:
                pruned = vet(pruned, sample, self.payoffs, self._doubtful, luck)
            if pruned.boxes == rules.boxes:
                return rules, slack
            rules = replace(rules, boxes=pruned.boxes, default=pruned.default)
