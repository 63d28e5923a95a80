"""Who won, by how much, and how sure that is: Table 10.2 and what it lacks.

The nine samples of a pair are nested and share their scoring rows, and one person's rounds share that
person. So the unit of evidence is the pair, or the pair and the person, and never the round.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import isnan, sqrt
from statistics import fmean
from typing import TypeVar

import numpy as np
from scipy.special import bdtr, bdtrc, stdtr, stdtrit

from luckybox.study.scoring import Play


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval and the two-sided p-value against zero. None where there is too little."""

    mean: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def clustered_mean(values: Sequence[float], *clusterings: Sequence[Hashable]) -> Estimate:
    """The mean of `values`, NaN aside, where those in one cluster of any clustering may move together.

    Each clustering gives a jackknife variance. Their sum counts the rounds' own noise more than once,
    which errs towards a wider interval.
    """
    array = np.array(values, dtype=np.float64)
    known = ~np.isnan(array)
    array = array[known]
    if not len(array):
        return Estimate(None)
    mean, variance, freedom = float(array.mean()), 0.0, len(array)
    for clustering in clusterings:
        cluster = np.unique(np.array(clustering)[known], return_inverse=True)[1]
        sizes = np.bincount(cluster)
        if len(sizes) < 2:
            return Estimate(mean)
        shifts = np.bincount(cluster, array - mean) / (len(array) - sizes)
        variance += (len(sizes) - 1) / len(sizes) * float(shifts @ shifts)
        freedom = min(freedom, len(sizes) - 1)
    if variance < 1e-24:  # clusters that all agree say nothing about their spread, but have a sign
        return Estimate(mean, p=sign_test(freedom + 1, 0) if abs(mean) > 1e-12 else 1.0)
    margin = float(stdtrit(freedom, 0.975)) * sqrt(variance)
    return Estimate(mean, mean - margin, mean + margin, _two_sided(mean / sqrt(variance), freedom))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided chance of a split at least this uneven, if each were a fair toss."""
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def binomial_test(hits: int, tries: int, rate: float) -> float:
    """The exact chance of at least this many hits."""
    return float(bdtrc(hits - 1, tries, rate)) if hits else 1.0


def welch_test(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Holloway's two-sided t-test, which takes every value as independent."""
    groups = [np.array(group) for group in (first, second)]
    if min(map(len, groups)) < 2 or not any(np.ptp(group) for group in groups):
        return None
    spreads = [float(group.var(ddof=1)) / len(group) for group in groups]
    freedom = sum(spreads) ** 2 / sum(
        s**2 / (len(group) - 1) for s, group in zip(spreads, groups, strict=True)
    )
    return _two_sided(float(groups[0].mean() - groups[1].mean()) / sqrt(sum(spreads)), freedom)


def _two_sided(t: float, freedom: float) -> float:
    return 2 * float(stdtr(freedom, -abs(t)))


Key = TypeVar("Key", bound=Hashable)

ALGORITHMS = "the algorithms"
TEAMS = {"person": "people", "scripted": "scripted participants"}


@dataclass(frozen=True)
class Standing:
    """Over some rounds. Accuracy and errors are on covered rows, and leave out rounds that covered none."""

    rounds: int
    wins: float
    """Out of `rounds`."""
    plays: int
    """More than `rounds` where several participants drew the same round."""
    wins_alone: float
    """Out of `plays`."""
    uncovered_rounds: int
    max_accuracy: float | None
    mean_accuracy: float | None
    min_accuracy: float | None
    mean_coverage: float
    mean_net: float
    mean_e_in: float | None
    mean_train_coverage: float
    mean_e_test: float | None
    mean_validation_coverage: float
    mean_e_out: float | None


@dataclass(frozen=True)
class HeadToHead:
    """One side against another on the rounds that both played. Differences are first minus second."""

    first: str
    second: str
    pairs: int
    ahead: int
    behind: int
    p_if_independent: float
    """The sign test of `ahead` against `behind`, which ignores the nesting."""
    lead: Estimate
    """The share of rounds ahead, less the share behind."""
    accuracy: Estimate
    net: Estimate


def grouped(plays: Iterable[Play], key: Callable[[Play], Key]) -> dict[Key, list[Play]]:
    groups = defaultdict(list)
    for play in plays:
        groups[key(play)].append(play)
    return dict(groups)


def by_round(plays: Iterable[Play]) -> dict[tuple[int, int], list[Play]]:
    return grouped(plays, lambda play: (play.pair, play.size))


def by_side(plays: Iterable[Play]) -> dict[str, list[Play]]:
    """Each algorithm is a side; so are all the people, and all the scripted participants."""
    return grouped(plays, lambda play: TEAMS.get(play.player.kind, play.player.name))


def win_shares(plays: Iterable[Play]) -> dict[Play, float]:
    """A round goes to the best accuracy out of sample. Ties split it, and covering nothing never wins."""
    shares: dict[Play, float] = {}
    for rivals in by_round(plays).values():
        best = max(map(_merit, rivals))
        winners = [play for play in rivals if play.out.covered and _merit(play) == best]
        shares |= dict.fromkeys(rivals, 0.0) | {play: 1 / len(winners) for play in winners}
    return shares


@dataclass(frozen=True)
class Contest:
    """Plays, and what each won: against all the others of its round, and with participants taken singly."""

    plays: list[Play]
    """An algorithm's play is here once for each participant who met it, so that means weigh rounds alike."""
    wins: dict[Play, float]
    wins_alone: dict[Play, float]

    @classmethod
    def of(cls, matches: Iterable[Sequence[Play]]) -> "Contest":
        """A match is one round, with at most one participant in it."""
        plays: list[Play] = []
        alone: dict[Play, float] = defaultdict(float)
        for match in matches:
            plays += match
            for play, share in win_shares(match).items():
                alone[play] += share
        return cls(plays, win_shares(alone), dict(alone))


def contests(plays: Sequence[Play]) -> dict[str, Contest]:
    """The algorithms among themselves, and then each other side against them on the rounds that it played.

    Within each, all sides played the same rounds, so their shares of the wins add up.
    An algorithm whose run was cut short is such a side, since its wins would be of fewer rounds.
    """
    sides = by_side(plays)
    algorithms = {name: own for name, own in sides.items() if own[0].player.kind == "algorithm"}
    most = max(map(len, algorithms.values()), default=0)
    ranked = [name for name, own in algorithms.items() if len(own) == most]
    rounds = by_round(play for name in ranked for play in sides.pop(name))
    found = {ALGORITHMS: Contest.of(rounds.values())} if rounds else {}
    for name, own in sides.items():
        found[name] = Contest.of([*rounds.get((play.pair, play.size), ()), play] for play in own)
    return found


def overall(plays: Sequence[Play]) -> Contest:
    """Everyone's wins against all who played the round, and against the ranked algorithms alone."""
    alone: dict[Play, float] = {}
    for contest in contests(plays).values():
        alone = contest.wins_alone | alone
    return Contest(list(plays), win_shares(plays), alone)


def standing(plays: Sequence[Play], contest: Contest) -> Standing:
    accuracies = [play.out.accuracy for play in plays if play.out.covered]
    distinct = dict.fromkeys(plays)
    return Standing(
        rounds=len(by_round(plays)),
        wins=sum(contest.wins[play] for play in distinct),
        plays=len(plays),
        wins_alone=sum(contest.wins_alone[play] for play in distinct),
        uncovered_rounds=len(plays) - len(accuracies),
        max_accuracy=max(accuracies, default=None),
        mean_accuracy=mean(accuracies),
        min_accuracy=min(accuracies, default=None),
        mean_coverage=fmean(play.out.coverage for play in plays),
        mean_net=fmean(play.out.net for play in plays),
        mean_e_in=mean(play.train.error for play in plays),
        mean_train_coverage=fmean(play.train.coverage for play in plays),
        mean_e_test=mean(play.validation.error for play in plays),
        mean_validation_coverage=fmean(play.validation.coverage for play in plays),
        mean_e_out=mean(play.out.error for play in plays),
    )


def estimate(plays: Sequence[Play], values: Sequence[float]) -> Estimate:
    """The mean of one value a play, over pairs and, where there are several, over players."""
    pairs, players = [play.pair for play in plays], [play.player.name for play in plays]
    return clustered_mean(values, pairs, players) if len(set(players)) > 1 else clustered_mean(values, pairs)


def compare(first: str, own: Sequence[Play], second: str, algorithm: Sequence[Play]) -> HeadToHead:
    rival = {(play.pair, play.size): play for play in algorithm}
    shared = [play for play in own if (play.pair, play.size) in rival]
    matches = [(play, rival[play.pair, play.size]) for play in shared]
    leads = [float(np.sign(_merit(one) - _merit(other))) for one, other in matches]
    ahead, behind = leads.count(1), leads.count(-1)
    return HeadToHead(
        first,
        second,
        pairs=len({play.pair for play in shared}),
        ahead=ahead,
        behind=behind,
        p_if_independent=sign_test(ahead, behind),
        lead=estimate(shared, leads),
        accuracy=estimate(shared, [one.out.accuracy - other.out.accuracy for one, other in matches]),
        net=estimate(shared, [one.out.net - other.out.net for one, other in matches]),
    )


def comparisons(sides: dict[str, list[Play]]) -> list[HeadToHead]:
    """Every side against every algorithm."""
    return [
        compare(first, sides[first], second, sides[second])
        for first, second in combinations(reversed(sides), 2)
        if sides[second][0].player.kind == "algorithm"
    ]


def mean(values: Iterable[float]) -> float | None:
    """Of those that are defined; None if none is."""
    known = [value for value in values if not isnan(value)]
    return fmean(known) if known else None


def _merit(play: Play) -> float:
    return play.out.accuracy if play.out.covered else -1.0
