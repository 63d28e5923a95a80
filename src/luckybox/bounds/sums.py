"""One bound for sums over independent draws: a mean, a share of money, an average over groups.

Each draw gives a sum `a` and a size `b`, and the claim is about E a / E b. It is a bet against each value of
that ratio, and needs only sums and sums of squares. docs/appendix/bounds.md has the proof.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from luckybox.bounds.tails import LN2, kl_upper, log_level

STAKES = np.array([0.97, 0.9, 0.75, *(0.55 * (2 / 3) ** np.arange(21))])
"""The share of its wealth that each bettor risks on a draw. Bold ones suit few draws or a small variance."""
_LOG_CAPITAL = -np.log(np.arange(3, 27) * np.sum(1 / np.arange(3, 27)))
_ROUNDING = 1e-14
_LEAST_SCALE = 1e-140  # below it, squares underflow and would hide the variance
_STEPS = 8  # to a doubling


@dataclass(frozen=True)
class Moments:
    """Over `n` draws: the sums of a, b, a*a, a*b and b*b."""

    n: float
    a: float
    b: float
    aa: float
    ab: float
    bb: float

    @staticmethod
    def of(sums: ArrayLike, sizes: ArrayLike = 1.0, repeats: ArrayLike = 1.0) -> "Moments":
        """From each draw's sum and size, and how many draws are just like it."""
        a, b, times = np.broadcast_arrays(
            *(np.asarray(each, dtype=np.float64) for each in (sums, sizes, repeats))
        )
        return Moments(*(float((times * term).sum()) for term in (1.0, a, b, a * a, a * b, b * b)))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.sub, vars(self).values(), vars(other).values()))

    @property
    def ratio(self) -> float | None:
        return self.a / self.b if self.b > 0 else None

    def around(self, centre: float) -> tuple[float, float]:
        """The sum of a - centre * b, and of its square, which errs upwards."""
        plain = self.aa + centre**2 * self.bb
        return self.a - centre * self.b, plain - 2 * centre * self.ab + _ROUNDING * plain


def mean_lower(
    moments: Moments,
    low: float,
    high: float,
    delta: float = 0.05,
    bits: float = 0.0,
    *,
    cap: float = 1.0,
    dropped: int = 0,
) -> float:
    """A lower bound on E a / E b that fails with probability at most `delta * 2**-bits`.

    Parameters
    ----------
    moments : Moments
    low, high : float
        Limits on a / b in any draw. `high` matters only for draws that are `dropped`.
    delta, bits : float
        As for `upper`.
    cap : float
        A limit on b.
    dropped : int
        How many of the draws must not count, whichever they are.

    Examples
    --------
    >>> round(mean_lower(Moments.of([0.4, 0.5] * 15), 0, 1), 3)
    0.379
    """
    needed, ratio = -log_level(0, 0, delta, bits), moments.ratio
    if ratio is None:
        return low
    rejected, plausible = low, min(ratio, high)
    for _ in range(40):
        rate = (rejected + plausible) / 2
        scale = (rate - low) * cap
        if not rejected < rate < plausible or scale < _LEAST_SCALE:
            break
        total, squares = moments.around(rate)
        best = (high - rate) * cap
        if log_wealth(moments.n, total / scale, squares / scale**2, best / scale, dropped) >= needed:
            rejected = rate
        else:
            plausible = rate
    return rejected


def mean_upper(
    moments: Moments,
    low: float,
    high: float,
    delta: float = 0.05,
    bits: float = 0.0,
    *,
    cap: float = 1.0,
    dropped: int = 0,
) -> float:
    """The mirror image of `mean_lower`.

    >>> round(mean_upper(Moments.of([0.4, 0.5] * 15), 0, 1), 3)
    0.533
    """
    mirrored = Moments(moments.n, -moments.a, moments.b, moments.aa, -moments.ab, moments.bb)
    return 0.0 - mean_lower(mirrored, -high, -low, delta, bits, cap=cap, dropped=dropped)


def share_lower(moments: Moments, delta: float = 0.05, bits: float = 0.0, *, dropped: int = 0) -> float:
    """`mean_lower` for draws of size 1 between 0 and 1, or Hoeffding's bound where that is better.

    His needs no choice of stake, so it wins where most draws are 0 or 1. Each gets half of delta.

    >>> round(share_lower(Moments.of([0, 1, 1, 1] * 50)), 3)
    0.661
    """
    n, total = round(moments.n) - dropped, moments.a - dropped
    by_counting = 1 - kl_upper(max(n - total, 0), n, delta, bits + 1) if total > 0 else 0.0
    return max(by_counting, mean_lower(moments, 0, 1, delta, bits + 1, dropped=dropped))


def share_upper(moments: Moments, delta: float = 0.05, bits: float = 0.0, *, dropped: int = 0) -> float:
    """The mirror image of `share_lower`."""
    n, total = moments.n, moments.a
    rest = Moments(n, n - total, n, n - 2 * total + moments.aa, n - total, n)
    return 1 - share_lower(rest, delta, bits, dropped=dropped)


def log_wealth(
    n: float, total: float, squares: float, best: float = 0.0, dropped: int = 0, stake: float | None = None
) -> float:
    """At most ln of what the bettors win on `n` scores z >= -1 with this sum and this sum of squares.

    Of all such scores, those on just two values, one of them -1, win least. None is above `best`. With a
    `stake` there is just one bettor.
    """
    if n <= 0 or total <= -n:
        return -math.inf
    mean = total / n
    variance = max(squares / n - mean**2, 0.0)
    ruined, other = variance / (variance + (1 + mean) ** 2), mean + variance / (1 + mean)
    stakes, log_capital = (STAKES, _LOG_CAPITAL) if stake is None else (np.array([stake]), 0.0)
    logs = n * (ruined * np.log1p(-stakes) + (1 - ruined) * np.log1p(stakes * other))
    if dropped:
        logs -= dropped * np.log1p(stakes * max(best, 0.0))
    return float(np.logaddexp.reduce(logs + log_capital))


class Scores(NamedTuple):
    """Of `n` independent scores: their sum, the sum of their squares, and limits on each."""

    n: float
    total: float
    squares: float
    least: float
    most: float

    def log_wealth(self, dropped: int, stake: float | None = None) -> float:
        scale = -self.least
        if scale < _LEAST_SCALE:
            return -math.inf
        return log_wealth(
            self.n, self.total / scale, self.squares / scale**2, self.most / scale, dropped, stake
        )


def log2_chance_of_contrast(
    scores_at: Callable[[float], Scores], pooled: Moments, low: float, high: float, dropped: int = 0
) -> float:
    """lg of a p-value for "a contrast of values between `low` and `high` is at most 0".

    `scores_at` scores it around a centre. The bet is fair around the true mean of the `pooled` values, so it
    is scored at the worst centre that they allow.
    """
    if pooled.ratio is None or (hoped := scores_at(pooled.ratio).log_wealth(dropped) / LN2) <= 1:
        return 0.0
    # Half of the level goes to the centre, and half of that to each side.
    first, last = (end(pooled, low, high, 0.5, hoped, dropped=dropped) for end in (mean_lower, mean_upper))
    n, total, squares, least, most = zip(scores_at(first), scores_at(last), strict=True)
    # The stakes go by the true centre's floor, rounded out to a fixed grid, so each that could be is tried.
    shallowest = max(-least[0] * (high - last) / (high - first), -least[1] * (first - low) / (last - low))
    if shallowest <= 0:
        return 0.0
    steps = range(math.ceil(_STEPS * math.log2(shallowest)), math.ceil(_STEPS * math.log2(-min(least))) + 1)
    worst = (Scores(n[0], min(total), max(squares), -(2 ** (step / _STEPS)), max(most)) for step in steps)
    return min(0.0, 1 - min(hoped, *(each.log_wealth(dropped) / LN2 for each in worst)))


def log2_chance_of_planned(scores: Scores, expected_squares: float, bits: float, dropped: int = 0) -> float:
    """lg of a p-value for "the scores' means sum to at most 0", by the one stake that best wins `bits`.

    Neither `expected_squares` nor the scores' centres may depend on the values scored.
    """
    stake = -scores.least * math.sqrt(2 * bits * LN2 / expected_squares) if expected_squares > 0 else 1.0
    return min(0.0, -scores.log_wealth(dropped, min(stake, 0.75)) / LN2)


def log2_chance_of_wins(wins: int, trials: int) -> float:
    """lg of the chance of at least `wins` heads in `trials` tosses of a fair coin."""
    if 2 * wins <= trials:
        return 0.0
    heads = np.arange(wins, trials, dtype=np.float64)
    rest = np.cumprod((trials - heads) / (heads + 1)).sum()
    log_ways = math.lgamma(trials + 1) - math.lgamma(wins + 1) - math.lgamma(trials - wins + 1)
    return min(0.0, (log_ways + math.log1p(rest)) / LN2 - trials)
