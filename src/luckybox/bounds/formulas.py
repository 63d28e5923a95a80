"""The published bounds on an error rate: by a class's capacity, within a pool, by few rows, by a margin."""

import math
import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from luckybox.bounds.chance import log_hypergeometric_tail
from luckybox.bounds.tails import LN2, kl_upper, log_choose, log_level, upper
from luckybox.errors import InputError
from luckybox.words import percent, percent_up

_MOST_ROWS = 10**10
_SECANT_STEPS = 12


class Bound(float):
    """An upper bound on an error rate. It is a float, capped at 1.

    Parameters
    ----------
    value : float

    Examples
    --------
    >>> Bound(0.25), Bound(3.7)
    (0.25, 1.0 (vacuous: no better than a coin))
    """

    def __new__(cls, value: float) -> "Bound":
        return super().__new__(cls, value if value < 1 else 1.0)

    @property
    def vacuous(self) -> bool:
        """Whether tossing a coin between two classes would promise as much."""
        return self >= 0.5

    def __repr__(self) -> str:
        return f"{float(self)!r} (vacuous: no better than a coin)" if self.vacuous else repr(float(self))


def surprise(k: float, n: int, delta: float, bits: float = 0.0) -> float:
    """ln(2**bits / delta), after checking the arguments. These bounds divide by `n`, so they need a row."""
    if n < 1:
        raise InputError(f"This bound needs at least one row, not {n}.")
    return -log_level(k, n, delta, bits)


def weight_bits(weight: float, what: str) -> float:
    """lg(1/weight), for one of some weights that were fixed in advance and sum to at most 1."""
    if not 0 < weight <= 1:
        raise InputError(f"{what} is a prior probability, so it must lie in (0, 1], not {weight}.")
    return -math.log2(weight)


def rows_needed(bound_at: Callable[[int], float], target: float) -> int | None:
    """About how many rows bring `bound_at(rows)` down to `target`.

    If ten billion would not, it gives None, and a warning says why.

    Parameters
    ----------
    bound_at : callable
        From a number of rows to a bound, which falls as they grow.
    target : float
        The error to certify.

    Examples
    --------
    >>> from luckybox.bounds import upper
    >>> rows_needed(lambda n: upper(0, n, delta=0.05), 0.05)
    59
    """
    needed = fewest_rows(bound_at, target)
    if needed is None:
        warnings.warn(why_never(bound_at, target), stacklevel=2)
    return needed


def why_never(bound_at: Callable[[int], float], target: float) -> str:
    """For a `target` that `fewest_rows` does not reach."""
    return (
        f"No number of rows would certify {percent(target)}: on ten billion the bound would still be "
        f"{percent_up(bound_at(_MOST_ROWS))}, since it never falls below the error seen. "
        "Aim higher, or find a model that errs less."
    )


def fewest_rows(bound_at: Callable[[int], float], target: float) -> int | None:
    """`rows_needed`, with no warning."""
    if not 0 < target < 1:
        raise InputError(f"The error to certify must lie between 0 and 1, such as 0.05, not {target}.")
    too_few, enough = 0, 1
    while bound_at(enough) > target:
        if enough > _MOST_ROWS:
            return None
        too_few, enough = enough, 2 * enough
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (middle, enough) if bound_at(middle) > target else (too_few, middle)
    return enough


def log2_sauer(m: int, d: int) -> float:
    """lg of the most labelings that a class of VC dimension `d` gives to `m` rows, by Sauer's lemma.

    Parameters
    ----------
    m, d : int

    Examples
    --------
    >>> round(log2_sauer(1000, 10), 1)
    80.9
    """
    if not 0 <= d < math.inf:
        raise InputError(f"A VC dimension must be finite and not negative, not {d}.")
    return float(m) if d >= m else d * math.log2(math.e * m / max(d, 1))


def vc_vapnik(k: int, n: int, delta: float, log2_growth: float) -> Bound:
    """Vapnik's additive bound, for a class with at most `2**log2_growth` labelings of `2 * n` rows.

    Parameters
    ----------
    k, n : int
        The errors seen, and the rows.
    delta, log2_growth : float
        The chance that the bound fails, and lg of that number of labelings.

    Examples
    --------
    >>> round(vc_vapnik(20, 2000, 0.05, log2_growth=80), 3)
    0.183
    """
    capacity = _capacity(k, n, delta, log2_growth)
    return Bound((k + 1) / n + math.sqrt(capacity))


def vc_relative(k: int, n: int, delta: float, log2_growth: float) -> Bound:
    """Vapnik's relative bound, for `2**log2_growth` labelings of `2 * n` rows. Better where errors are few.

    Parameters
    ----------
    k, n : int
        The errors seen, and the rows.
    delta, log2_growth : float
        The chance that the bound fails, and lg of that number of labelings.

    Examples
    --------
    >>> round(vc_relative(20, 2000, 0.05, log2_growth=80), 3)
    0.139
    """
    capacity = _capacity(k, n, delta, log2_growth)
    return Bound(k / n + 2 * capacity * (1 + math.sqrt(1 + k / n / capacity)))


def srm(m: int, d: int, k: int, p_d: float, q_k: float, delta: float = 0.05) -> Bound:
    """The structural-risk bound for `k` errors in `m` rows by a member of a class of VC dimension `d`.

    Parameters
    ----------
    m, d, k : int
    p_d, q_k : float
        That class's share of a prior over the hierarchy, and this count's of a prior over the errors.
        Both are fixed in advance; `q_k=1` stakes everything on one count.
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> round(srm(10_000, d=10, k=50, p_d=0.01, q_k=0.001), 3)
    0.051
    """
    bits = log2_sauer(2 * m, d) if m > 0 else 0.0
    capacity = _capacity(k, m, delta, bits + weight_bits(p_d, "p_d") + weight_bits(q_k, "q_k"))
    if d > m:
        raise InputError(f"The structural-risk bound needs at least d = {d:,} rows, not {m:,}.")
    return Bound(2 * k / m + 4 * capacity)


def mcallester(m: int, mass: float, delta: float = 0.05, error: float = 0.0) -> Bound:
    """McAllester's bound on the prior-weighted average error of a set of hypotheses, not on any one member.

    Parameters
    ----------
    m : int
    mass, error : float
        The set's prior probability, and its prior-weighted error rate on the `m` rows.
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> round(mcallester(2000, mass=2**-40), 3)
    0.023
    """
    if not 0 <= error <= 1:
        raise InputError(f"error is a rate, so it must lie in [0, 1], not {error}.")
    cost = surprise(0, m, delta, weight_bits(mass, "mass")) + 2 * math.log(m)
    return Bound((cost + 1) / m if error == 0 else error + math.sqrt(cost / (2 * m)) + 1 / m)


def _capacity(k: int, n: int, delta: float, bits: float) -> float:
    return (surprise(k, n, delta, bits) + math.log(4)) / n


def transductive(k: int, labelled: int, pool: int, delta: float = 0.05, bits: float = 0.0) -> Bound:
    """The error on the unlabelled rows of a pool, of which a random `labelled` rows show `k` errors.

    The code may depend on every row's columns, but on no label. Nothing is claimed about other rows.

    Parameters
    ----------
    k, labelled, pool : int
        The errors seen, the labelled rows, and all the rows.
    delta, bits : float
        The chance that the bound fails, and the hypothesis's length in a code fixed in advance.

    Examples
    --------
    >>> round(transductive(5, 500, 2000, bits=20), 3)
    0.064
    """
    level = log_level(k, labelled, delta, bits)
    if pool <= labelled:
        raise InputError(
            f"A pool of {pool} rows with {labelled} labelled leaves no row to make a claim about."
        )
    return Bound((_most_marked(k, labelled, pool, level) - k) / (pool - labelled))


def hti(k: int, n: int, ghost: int, delta: float, log2_growth: float) -> Bound:
    """Hypergeometric tail inversion, for a class with at most `2**log2_growth` labelings of `n + ghost` rows.

    Parameters
    ----------
    k, n : int
        The errors seen, and the rows.
    ghost : int
        Imagined further rows, chosen before `k` is seen; `4 * n` is a good choice.
    delta, log2_growth : float
        The chance that the bound fails, and lg of that number of labelings.

    Examples
    --------
    >>> round(hti(20, 2000, 8000, 0.05, log2_growth=80), 3)
    0.06
    """
    level = -surprise(k, n, delta, log2_growth) - math.log(4)
    if ghost < 1:
        raise InputError(f"The ghost sample needs at least one row, not {ghost}; try {4 * n}.")
    return Bound(1.0 if k == n else max(1, _most_marked(k, n, n + ghost, level) - k) / ghost)


def _most_marked(k: int, draws: int, total: int, level: float) -> int:
    """The most marked rows in `total` for which `k` or fewer in `draws` has a log-probability above `level`.

    The root of minus the log-tail is nearly straight, so a secant finds it in a few steps.
    """
    plausible, implausible = k, total - draws + k + 1
    if k == draws:
        return total
    if level == -math.inf:
        return implausible - 1
    goal = math.sqrt(-level) + 1e-9  # rounding errs towards more errors
    last, last_depth = k * total / draws, math.sqrt(math.log(2)) / 2
    guess = last + goal * (math.sqrt(2 * k) + 1) * total / draws
    steps = 0
    while implausible - plausible > 1:
        if steps >= _SECANT_STEPS or not plausible - 1 <= guess <= implausible + 1:
            guess = (plausible + implausible) / 2
        marked = min(max(round(guess), plausible + 1), implausible - 1)
        depth = math.sqrt(abs(log_hypergeometric_tail(draws - k, total, total - marked, draws)))
        plausible, implausible = (marked, implausible) if depth < goal else (plausible, marked)
        rise = depth - last_depth
        guess = marked + (goal - depth) * (marked - last) / rise if rise else math.nan
        last, last_depth, steps = marked, depth, steps + 1
    return plausible


def compression(n: int, size: int, k: int, message_bits: float = 0.0, delta: float = 0.05) -> Bound:
    """For a hypothesis that a fixed procedure rebuilds from `size` of the `n` rows and a message.

    Parameters
    ----------
    n, size, k : int
        All the rows, those that rebuild it, and its errors on the others.
    message_bits, delta : float
        The message's length, and the chance that the bound fails.

    Examples
    --------
    >>> round(compression(2000, size=6, k=20), 3)
    0.049
    """
    bits = _subset_bits(n, size, k, message_bits, delta) + math.log2(n + 1)
    return Bound(upper(k, n - size, delta, bits))


def marchand_sokolova(n: int, size: int, k: int, message_bits: float = 0.0, delta: float = 0.05) -> Bound:
    """A closed form of `compression`, for comparison: with errors, it never approaches the observed rate.

    Parameters
    ----------
    n, size, k : int
        All the rows, those that rebuild it, and its errors on the others.
    message_bits, delta : float
        The message's length, and the chance that the bound fails.

    Examples
    --------
    >>> round(marchand_sokolova(2000, size=6, k=20), 3)
    0.079
    """
    bits = _subset_bits(n, size, k, message_bits, delta)
    if size + k == n:
        return Bound(1.0)
    counts = 2 * math.log(math.pi**2 / 6 * (size + 1) * (k + 1))
    cost = bits * LN2 + log_choose(n - size, k) + counts - math.log(delta)
    return Bound(-math.expm1(-cost / (n - size - k)))


def svm_count(n: int, support: int, k: int, grid: int = 1, delta: float = 0.05) -> Bound:
    """For an SVM refitted on its `support` rows alone, with one of `grid` settings declared in advance.

    Parameters
    ----------
    n, support, k, grid : int
        All the rows, the support vectors, the errors on the other rows, and the settings.
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> round(svm_count(2000, support=30, k=0, grid=9), 3)
    0.081
    """
    return compression(n, support, k, _grid_bits(grid), delta)


def svm_margin(
    margins: ArrayLike, mu: float | None = None, grid: int = 1, delta: float = 0.05, *, n: int | None = None
) -> Bound:
    """The PAC-Bayes margin bound for a linear classifier in one of `grid` feature spaces fixed in advance.

    Parameters
    ----------
    margins : array
        `y * w.x / (|w| |x|)` for each row.
    mu : float, optional
        The bound holds for every `mu` at once, so by default the best is sought.
    grid : int
    delta : float
        The chance that the bound fails.
    n : int, optional
        Asks what the bound would be if that many rows had such margins.

    Examples
    --------
    >>> round(svm_margin([0.3] * 2000), 2)
    0.07
    """
    from scipy.optimize import minimize_scalar
    from scipy.special import ndtr

    margins = np.asarray(margins, dtype=np.float64)
    if margins.ndim != 1 or not len(margins) or not (np.abs(margins) <= 1 + 1e-9).all():
        raise InputError("Give one normalised margin for each row: y * w.x / (|w| |x|), between -1 and 1.")
    n = len(margins) if n is None else n
    surprise(0, n, delta)
    bits = _grid_bits(grid) + math.log2(n + 1)

    def twice_gibbs(mu: float) -> float:
        return 2 * kl_upper(n * float(ndtr(-mu * margins).mean()), n, delta, bits + mu**2 / 2 / LN2)

    if mu is not None:
        if not 0 < mu < math.inf:
            raise InputError(f"mu must be a positive number, not {mu}.")
        return Bound(twice_gibbs(mu))
    # Beyond sqrt(2n), the price of mu alone makes the bound vacuous.
    best = minimize_scalar(
        lambda log_mu: twice_gibbs(math.exp(log_mu)),
        bounds=(-1, math.log(2 * n) / 2),
        options={"xatol": 0.01},
    )
    return Bound(best.fun)


def _subset_bits(n: int, size: int, k: int, message_bits: float, delta: float) -> float:
    surprise(size, n, delta, message_bits)
    if not 0 <= k <= n - size:
        raise InputError(
            f"Errors are counted on the {n - size:,} rows outside the set, so {k} is impossible."
        )
    return max(0.0, log_choose(n, size)) / LN2 + message_bits


def _grid_bits(grid: int) -> float:
    if not grid >= 1:
        raise InputError(f"grid counts the settings that were on offer, so it is at least 1, not {grid}.")
    return math.log2(grid)
