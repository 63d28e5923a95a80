"""Do the gradient criteria find good hypotheses (section 10), and does a certificate do better?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from math import isnan, log2, nan
from statistics import fmean, median

from luckybox.study import complexity
from luckybox.study.complexity import Criterion
from luckybox.study.scoring import Play
from luckybox.study.standings import Estimate, binomial_test, estimate, grouped, mean, welch_test

DELTA = 0.05

Series = list[Play]
"""One player's rounds on one pair, as the sample grows."""


@dataclass(frozen=True)
class Diagnostics:
    """Medians over rounds, of those that are defined, infinite or not. None of them is a bound."""

    boxes: float
    d1: float | None
    d2: float | None
    acc: float | None
    """The accuracy that Holloway's formula expects, with D1 for the complexity."""
    occam_boundary: float | None
    """At the validation error."""


@dataclass(frozen=True)
class Markers:
    """About the rounds that have a neighbour on each side, since only they can be flagged."""

    rounds: int
    minima: int
    """Rounds at a local minimum of E_out."""
    flagged: int
    flagged_minima: int
    p_minima: float | None
    """Holloway's question: exact and one-sided, against the base rate, taking rounds as independent."""
    minima_gain: Estimate
    """The share of flagged rounds at a minimum less the base rate, respecting the nesting."""
    mean_accuracy: float | None
    median_accuracy: float | None
    unflagged_accuracy: float | None
    p_unflagged: float | None
    """Holloway's t-tests of the flagged rounds' accuracy: against the same side's other rounds..."""
    p_rivals: float | None
    """...and against the rounds of the (other) algorithms."""


@dataclass(frozen=True)
class Picks:
    """How the hypotheses picked in one way did out of sample."""

    accuracy: float | None
    coverage: float | None
    net: float | None


@dataclass(frozen=True)
class Picking:
    """One hypothesis is picked from each series. Only series with a flag count, as the gradient needs one."""

    series: int
    flagged_series: int
    gradient: Picks
    """The last flagged round."""
    certificate: Picks
    """The round with the lowest bound on its error, from the validation rows that D2 also uses."""
    largest: Picks
    """The largest sample, which needs no theory."""
    accuracy_gain: Estimate
    """Certificate minus gradient."""
    net_gain: Estimate
    bounds_broken: int
    """Over all series: how often the error out of sample exceeded the bound of the certificate's pick."""


def all_series(plays: Iterable[Play]) -> list[Series]:
    return list(
        grouped(sorted(plays, key=lambda play: play.size), lambda play: (play.player, play.pair)).values()
    )


def flags(series: Series, criterion: Criterion) -> list[bool]:
    covered = [play.train.covered for play in series]
    return complexity.gradient_flags(
        covered, [p.d1 for p in series], [p.d2 for p in series], criterion
    ).tolist()


def diagnostics(plays: Sequence[Play]) -> Diagnostics:
    def middle(values: Iterable[float]) -> float | None:
        defined = [value for value in values if not isnan(value)]
        return median(defined) if defined else None

    return Diagnostics(
        boxes=median(play.boxes for play in plays),
        d1=middle(play.d1 for play in plays),
        d2=middle(play.d2 for play in plays),
        acc=middle(complexity.acc(play.train.covered, play.cells, play.d1) for play in plays if play.cells),
        occam_boundary=middle(
            complexity.occam_boundary(play.train.covered, play.validation.error) for play in plays
        ),
    )


def markers(plays: Sequence[Play], criterion: Criterion, rivals: Sequence[Play] = ()) -> Markers:
    inner: list[Play] = []
    is_minimum: list[bool] = []
    is_flagged: list[bool] = []
    for series in all_series(plays):
        inner += series[1:-1]
        is_minimum += complexity.valleys([play.out.error for play in series])[1:-1].tolist()
        is_flagged += flags(series, criterion)[1:-1]
    flagged, hits = list(compress(inner, is_flagged)), list(compress(is_minimum, is_flagged))
    base_rate = fmean(is_minimum) if inner else nan
    own = _accuracies(flagged)
    others = _accuracies(play for play, flag in zip(inner, is_flagged, strict=True) if not flag)
    return Markers(
        rounds=len(inner),
        minima=sum(is_minimum),
        flagged=len(flagged),
        flagged_minima=sum(hits),
        p_minima=binomial_test(sum(hits), len(hits), base_rate) if hits else None,
        minima_gain=estimate(flagged, [hit - base_rate for hit in hits]),
        mean_accuracy=mean(own),
        median_accuracy=median(own) if own else None,
        unflagged_accuracy=mean(others),
        p_unflagged=welch_test(own, others),
        p_rivals=welch_test(own, _accuracies(rivals)),
    )


def best_certified(series: Series) -> tuple[Play, float]:
    """The round with the lowest bound, and that bound. Paying for the choice keeps it valid."""
    bounds = [play.validation.error_upper(DELTA, log2(len(series))) for play in series]
    best = min(reversed(range(len(series))), key=bounds.__getitem__)
    return series[best], bounds[best]


def choice(plays: Sequence[Play], criterion: Criterion) -> Picking:
    every = all_series(plays)
    gradient, certified, largest, broken = [], [], [], 0
    for series in every:
        pick, bound = best_certified(series)
        if pick.out.error > bound:
            broken += 1
        if flagged := list(compress(series, flags(series, criterion))):
            gradient.append(flagged[-1])
            certified.append(pick)
            largest.append(series[-1])
    both = [(one.out, other.out) for one, other in zip(certified, gradient, strict=True)]
    return Picking(
        series=len(every),
        flagged_series=len(gradient),
        gradient=_picks(gradient),
        certificate=_picks(certified),
        largest=_picks(largest),
        accuracy_gain=estimate(gradient, [one.accuracy - other.accuracy for one, other in both]),
        net_gain=estimate(gradient, [one.net - other.net for one, other in both]),
        bounds_broken=broken,
    )


def _picks(plays: Sequence[Play]) -> Picks:
    outs = [play.out for play in plays]
    return Picks(mean(o.accuracy for o in outs), mean(o.coverage for o in outs), mean(o.net for o in outs))


def _accuracies(plays: Iterable[Play]) -> list[float]:
    return [play.out.accuracy for play in plays if play.out.covered]
