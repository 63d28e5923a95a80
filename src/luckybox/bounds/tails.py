"""Binomial tail inversion: how high can a rate be, having seen it `k` times in `n`?

A hypothesis that takes `bits` to describe, in a code fixed in advance, gets the share 2**-bits of the
failure probability `delta`. By a union bound the result then holds for every hypothesis at once.
Everything is in logarithms, because that share underflows long before lists stop being plausible.
"""

import math
from collections.abc import Callable

import numpy as np

from luckybox.errors import InputError

LN2 = math.log(2)


def upper(k: int, n: int, delta: float = 0.05, bits: float = 0.0) -> float:
    """The largest rate at which `k` or fewer events in `n` trials has probability `delta * 2**-bits`.

    With `bits=0` this is the one-sided Clopper-Pearson bound.

    Parameters
    ----------
    k, n : int
        The events seen, and the trials.
    delta, bits : float
        The chance that the bound fails, and the hypothesis's length in a code fixed in advance.

    Examples
    --------
    >>> round(upper(10, 100, 0.05), 4)
    0.1637
    """
    level, p = log_level(k, n, delta, bits), kl_upper(k, n, delta, bits)
    if k == n:
        return 1.0
    # The tail's logarithm is concave in -ln(1 - p), so Newton's steps from above never pass the root.
    while k / n < p < 1:
        relative = _tail_over_last_term(k, n, p)
        log_tail = log_choose(n, k) + k * math.log(p) + (n - k) * math.log1p(-p) + math.log(relative)
        step = (1 - p) * math.expm1((level - log_tail) * relative / (n - k))
        if step <= max(1e-12 * min(p, 1 - p), math.ulp(p)):
            break
        p -= step
    return max(p, k / n)


def lower(k: int, n: int, delta: float = 0.05, bits: float = 0.0) -> float:
    """The smallest rate at which `k` or more events in `n` trials has probability `delta * 2**-bits`.

    Parameters
    ----------
    k, n : int
        The events seen, and the trials.
    delta, bits : float
        The chance that the bound fails, and the hypothesis's length in a code fixed in advance.

    Examples
    --------
    >>> round(lower(90, 100), 4)
    0.8363
    """
    log_level(k, n, delta, bits)
    return 1.0 - upper(n - k, n, delta, bits)


def kl_upper(k: float, n: int, delta: float = 0.05, bits: float = 0.0) -> float:
    """The Chernoff relaxation of `upper`: slightly looser, and `k` may be a sum of values in [0, 1].

    Parameters
    ----------
    k, n : float, int
        The sum seen, and the trials.
    delta, bits : float
        The chance that the bound fails, and the hypothesis's length in a code fixed in advance.

    Examples
    --------
    >>> round(kl_upper(10, 100), 4)
    0.1888
    """
    level = log_level(k, n, delta, bits)
    if k == n:
        return 1.0
    rate, needed = k / n, -level / n
    entropy = -(rate * math.log(rate) if k else 0.0) - (1 - rate) * math.log1p(-rate)
    # In t = -ln(1 - p) the divergence is convex, so Newton's steps from above never pass the root.
    t = (needed + entropy) / (1 - rate)
    if (p := rate + needed + math.sqrt(needed * (2 * rate + needed))) < 1:
        t = min(t, -math.log1p(-p))
    while k and (p := -math.expm1(-t)) > rate:
        excess = rate * math.log(rate / p) + (1 - rate) * (math.log1p(-rate) + t) - needed
        if not (step := excess / (1 - rate / p)) > 1e-12 * t:
            break
        t -= step
    return min(1.0, math.nextafter(-math.expm1(-t), 1))


def log_level(k: float, n: int, delta: float, bits: float) -> float:
    """ln(delta * 2**-bits), after checking the arguments that every bound shares."""
    if not 0 <= k <= n:
        raise InputError(f"A count must lie between 0 and its total, not {k} of {n}.")
    if not 0 < delta < 1:
        raise InputError(f"delta must lie strictly between 0 and 1, such as 0.05, not {delta}.")
    if not bits >= 0:
        raise InputError(f"bits must be zero or more, not {bits}.")
    return math.log(delta) - bits * LN2


def largest(plausible: Callable[[float], bool], low: float) -> float:
    """The rate in [low, 1] at which `plausible` turns false, erring upwards."""
    high = 1.0
    while high - low > 1e-12 * min(high, 1 - low) and low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if plausible(middle) else (low, middle)
    return high


def log_choose(n: float, k: float) -> float:
    """ln C(n, k)."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _tail_over_last_term(k: int, n: int, p: float) -> float:
    """P(X <= k) / P(X = k) for X ~ Binomial(n, p) and p > k/n, which neither underflows nor cancels."""
    if k == 0:
        return 1.0
    odds = (1 - p) / p
    # The ratios only shrink, so the first one tells how many terms can still move a float64.
    first = k * odds / (n - k + 1)
    terms = min(k, 10 * math.isqrt(k) + 50, math.ceil(45 / -math.log(first)) + 1)
    j = np.arange(k, k - terms, -1.0)
    return 1 + float(np.cumprod(j * odds / (n + 1 - j)).sum())
