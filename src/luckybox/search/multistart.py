"""Many walks at once: to find a list, and before that to choose among very many columns."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from luckybox.search.jit import Progress, spread, stage
from luckybox.search.walk import (
    ALWAYS,
    BOX,
    COLUMN,
    FIRST,
    LAST,
    LITERAL,
    Board,
    Ints,
    Plan,
    Terms,
    leads,
    walk,
)

ScoredPlan = tuple[Plan, float]
"""A plan and its merit."""

_ROUNDS = 2
_HEAT = 0.002  # the share of the loss that an early step may give up, on average

_PASSES = 2


class Schedule(NamedTuple):
    """How much walking a round has. It is never the number of threads that decides."""

    walks: int
    steps: int


def empty_plans(board: Board, terms: Terms, defaults: Sequence[int]) -> list[ScoredPlan]:
    """A list with no boxes for each default."""
    plans = (np.array([[ALWAYS, BOX, default]], dtype=np.int64) for default in defaults)
    own, random = board.private(terms.max_size), np.random.default_rng(0)
    return [walk(own, terms, plan, 0, 0.0, random) for plan in plans]


def run_walks(
    board: Board,
    terms: Terms,
    starts: list[ScoredPlan],
    schedule: Schedule,
    seed: int,
    threads: int,
    progress: Progress | None = None,
) -> list[ScoredPlan]:
    """The plans that the walks end with, the best first. Each round sets out from the best two so far."""
    if not (len(board.shortlist) and terms.max_size and terms.max_boxes):
        return _ranked(starts)

    def run(best: list[ScoredPlan], round_: int, index: int) -> ScoredPlan:
        heat = _HEAT * min(max(terms.perfect - best[0][1], 0), terms.perfect)
        random = np.random.default_rng([seed, round_, index])
        start, _ = best[index % len(best)]
        return walk(board.private(terms.max_size), terms, start, schedule.steps, heat, random)

    found = starts
    for round_ in range(_ROUNDS):
        report = stage(progress, round_ / _ROUNDS, (round_ + 1) / _ROUNDS)
        found = _ranked(spread(partial(run, found[:2], round_), range(schedule.walks), threads, report))
    return _ranked([*found, *starts])


def _ranked(found: list[ScoredPlan]) -> list[ScoredPlan]:
    return sorted(found, key=lambda each: -each[1])


def promising_columns(
    board: Board,
    terms: Terms,
    starts: list[ScoredPlan],
    n_wanted: int,
    schedule: Schedule,
    seed: int,
    threads: int,
) -> Ints:
    """The columns that a quick search uses, that tell apart the rows it confuses, or that work in pairs.

    Asking again after each search keeps many copies of one signal from crowding out the next.
    """
    board = board.private(0)
    column_of = board.tests[:, COLUMN]
    paired = _leading(board, _pair_leads(board, terms.usual, threads))[: n_wanted // 5]
    chosen = np.append(paired, _leading(board, leads(board, starts[0][0])))
    for _ in range(_PASSES):
        chosen = _distinct(chosen)[:n_wanted]
        narrow = board._replace(shortlist=board.shortlist[np.isin(column_of[board.shortlist], chosen)])
        starts = run_walks(narrow, terms, starts, schedule, seed, threads)
        used = [column_of[plan[:-1, LITERAL] >> 1] for plan, _ in starts]
        fresh = _leading(board, leads(board, starts[0][0]))[: n_wanted // 3]
        chosen = np.concatenate([*used, fresh, chosen])
    return np.sort(_distinct(chosen)[:n_wanted])


def _pair_leads(board: Board, default: int, threads: int) -> Ints:
    """For each shortlisted test, its best lead within either half of any other column."""
    ranges = board.tests[board.shortlist][:, [FIRST, LAST]]
    halves = np.isin(board.shortlist, ranges.sum(axis=1) // 2)
    halving = board._replace(shortlist=board.shortlist[halves])

    def within(tests: Ints) -> Ints:
        most = np.zeros(len(halving.shortlist), dtype=np.int64)
        own = halving.private(0)
        for test in tests:
            plan: Plan = np.array([[2 * test, BOX, default], [ALWAYS, BOX, default]])
            most = np.maximum(most, leads(own, plan))
        return most

    most = np.zeros(len(halves), dtype=np.int64)
    most[halves] = np.max(spread(within, np.array_split(halving.shortlist, 8), threads), axis=0)
    return most


def _leading(board: Board, test_leads: Ints) -> Ints:
    """Columns, by the lead of their best test."""
    return _distinct(board.tests[board.shortlist[np.argsort(-test_leads, kind="stable")], COLUMN])


def _distinct(columns: Ints) -> Ints:
    return np.array(list(dict.fromkeys(columns.tolist())), dtype=np.int64)
