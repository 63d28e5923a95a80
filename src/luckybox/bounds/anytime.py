"""Bounds that stay true when the decision to stop depends on what has been seen.

Each is a bet against a claimed rate that is fair if the claim is true. By Ville's inequality, the
chance that a fair bet ever multiplies its stake by 1/delta is at most delta.
"""

import math

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.tails import largest, log_level
from luckybox.errors import InputError

STAKES = 2.0 ** (3 - np.arange(24) / 2)
"""How hard each of 24 bettors bets: the bold ones catch a large gap soon, the timid a small one at last."""
_LOSSES = np.expm1(-STAKES)


def anytime_upper(k: int, n: int, delta: float = 0.05, bits: float = 0.0) -> float:
    """Like `upper`, but true at every `n` at once, so rows may be revealed until the bound is good enough.

    Parameters
    ----------
    k, n : int
        The events seen, and the trials.
    delta, bits : float
        The chance that the bound fails, and the hypothesis's length in a code fixed in advance.

    Examples
    --------
    >>> round(anytime_upper(10, 100, 0.05), 4)
    0.2275
    """
    level = log_level(k, n, delta, bits)
    if k == n:
        return 1.0
    log_mixture = math.lgamma(k + 0.5) + math.lgamma(n - k + 0.5) - math.lgamma(n + 1) - math.log(math.pi)
    return largest(lambda p: k * math.log(p) + (n - k) * math.log1p(-p) - log_mixture >= level, k / n)


def running_evalue(k: int, n: int, p: float) -> float:
    """The betting score against "every list that was used errs at a rate of `p` or more".

    Score each row with the list in force before it was shown, and pool `k` errors in `n` answers over all
    redraws. A score of 1/delta, at any time, rejects the claim.

    Parameters
    ----------
    k, n : int
        The errors and the answers so far.
    p : float
        The error rate to bet against.

    Examples
    --------
    >>> running_evalue(2, 200, 0.1) > 20
    True
    """
    if not (0 <= k <= n and 0 <= p <= 1):
        raise InputError(
            f"Give errors between 0 and the answers and a rate in [0, 1], not {k} of {n} at {p}."
        )
    with np.errstate(over="ignore"):
        return float(np.exp(_log_score(k, n, p)))


def running_upper(k: int, n: int, delta: float = 0.05) -> float:
    """At every moment, a bound on the average error rate of the lists used so far; not on the last list's.

    Parameters
    ----------
    k, n : int
        The errors and the answers so far, as for `running_evalue`.
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> round(running_upper(2, 200), 3)
    0.05
    """
    level = log_level(k, n, delta, 0.0)
    return 1.0 if k == n else largest(lambda p: _log_score(k, n, p) <= -level, k / n)


def log_winnings(k: float, n: float, p: float) -> NDArray[np.float64]:
    """ln of the factor by which each bettor gains, having bet that events are rarer than `p` a trial."""
    return -STAKES * k - np.log1p(_LOSSES * p) * n


def _log_score(k: int, n: int, p: float) -> float:
    return float(np.logaddexp.reduce(log_winnings(k, n, p))) - math.log(len(STAKES))
