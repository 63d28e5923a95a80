"""The luckier the hypothesis, the tighter the bound.

A luckiness function ranks hypotheses on a sample without seeing its labels. A hypothesis's *level* is the
number of labelings of the sample that hypotheses at least as lucky can produce. The function is *probably
smooth* if luck on `m` rows still caps the level, by `phi`, on all but a share `eta` of twice as many.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from luckybox.bounds.formulas import Bound, log2_sauer, surprise
from luckybox.bounds.tails import log_level, lower
from luckybox.errors import InputError

_MOST_ENUMERATED = 12
_MOST_SUBSAMPLES = 100_000


class Luckiness(Protocol):
    """What the luckiness theorem needs to know. It must not depend on the order of the rows.

    Examples
    --------
    >>> from luckybox.bounds import Margin
    >>> Margin(radius=5)([[3, 4]], [1, 0])
    3.0
    """

    @property
    def higher_is_luckier(self) -> bool:
        """False for an unluckiness, such as a size."""

    def __call__(self, X: Any, hypothesis: Any) -> float:
        """The luck of `hypothesis` on the rows of `X`."""

    def log2_level(self, m: int, luck: float) -> float:
        """lg of a cap on the level, on `m` rows, of a hypothesis that has this luck on them."""

    def log2_phi(self, m: int, luck: float, delta: float) -> float:
        """lg of a cap on its level on those rows and `m` more, which may fail with probability `delta`."""

    def eta(self, m: int, luck: float, delta: float) -> float:
        """The share of the `2 * m` rows that may be left out to meet that cap."""


class Unluckiness:
    """A base for the usual case: a size that more rows never increase, which is smooth with no exceptions.

    Subclasses give `__call__` and `log2_level`.

    Examples
    --------
    >>> from luckybox.bounds import CodeLength
    >>> CodeLength(len).eta(100, luck=8, delta=0.05)
    0.0
    """

    higher_is_luckier = False

    def log2_level(self, m: int, luck: float) -> float:
        raise NotImplementedError

    def log2_phi(self, m: int, luck: float, delta: float) -> float:
        return self.log2_level(2 * m, luck)

    def eta(self, m: int, luck: float, delta: float) -> float:
        return 0.0


def luckiness_bound(luckiness: Luckiness, hypothesis: Any, X: Any, y: Any, delta: float = 0.05) -> Bound:
    """The luckiness theorem, for a two-class `hypothesis` that makes no error on `X` and `y`.

    Parameters
    ----------
    luckiness : Luckiness
    hypothesis : Multibox, fitted estimator, function of the rows, or vector of weights
    X, y : arrays
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> from luckybox.bounds import CodeLength
    >>> X = np.linspace(-1, 1, 1000)[:, None]
    >>> round(luckiness_bound(CodeLength(lambda weights: 8), [1], X, X[:, 0] > 0), 3)
    0.053
    """
    truth, said = np.asarray(y), predictions(hypothesis, X)
    if truth.shape != said.shape:
        raise InputError(f"X has {len(said):,} rows but y has shape {truth.shape}; they must match.")
    if len(set(truth.tolist())) > 2:
        raise InputError("The luckiness theorem is about two classes; use luckybox.certify for more.")
    if errors := np.count_nonzero(said != truth):
        raise InputError(
            f"The luckiness theorem needs a hypothesis with no training errors, and this one has {errors:,}; "
            "luckybox.certify allows errors."
        )
    m, luck = len(truth), luckiness(X, hypothesis)
    surprise(0, m, delta)
    share = delta / (8 * m)
    return luckiness_theorem(m, luckiness.log2_phi(m, luck, share), luckiness.eta(m, luck, share), delta)


def luckiness_theorem(m: int, log2_phi: float, eta: float = 0.0, delta: float = 0.05) -> Bound:
    """The bound for no errors in `m` rows, with `phi` and `eta` taken at `delta / (8 * m)`.

    Parameters
    ----------
    m : int
    log2_phi, eta : float
        As a `Luckiness` gives them.
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> round(luckiness_theorem(10_000, log2_phi=80), 3)
    0.02
    """
    surprise(0, m, delta, log2_phi)
    if not (delta < 0.5 and eta >= 0):
        raise InputError(f"The luckiness theorem needs delta below 1/2 and eta >= 0, not {delta} and {eta}.")
    return Bound(2 / m * (1 + max(log2_phi, 1) + math.log2(8 * m / delta)) + 4 * eta * math.log2(4 * m))


def luckiness_vc(m: int, d: int, delta: float = 0.05) -> Bound:
    """The luckiness theorem for no errors in `m` rows, at VC dimension `d` of a hierarchy.

    Parameters
    ----------
    m, d : int
    delta : float
        The chance that the bound fails.

    Examples
    --------
    >>> round(luckiness_vc(m=10_000, d=10), 4)
    0.0291
    """
    return luckiness_theorem(m, log2_sauer(2 * m, d) if m > 0 else 0.0, 0.0, delta)


def predictions(hypothesis: Any, X: Any) -> NDArray[Any]:
    """The labels from a Multibox, a fitted estimator, a function of the rows, or a vector of weights."""
    for name in ("classify", "predict", "__call__"):
        if method := getattr(hypothesis, name, None):
            return np.asarray(method(X))
    return np.asarray(X) @ np.asarray(hypothesis) > 0


@dataclass(frozen=True)
class LuckLevel:
    """How many labelings of `n_rows` rows come from hypotheses at least as lucky as the one in question."""

    bits: float
    """lg of that number where `exact`, and of a cap on it otherwise."""
    n_rows: int
    exact: bool

    @property
    def count(self) -> float:
        return math.inf if self.bits >= 1024 else round(2.0**self.bits) if self.exact else 2.0**self.bits

    @property
    def share(self) -> float:
        """level / 2**m: the chance that coin-flip labels are fitted by some hypothesis at least as lucky."""
        return max(2.0 ** (self.bits - self.n_rows), math.ulp(0))


def level(
    luckiness: Luckiness, hypothesis: Any, X: Any, hypotheses: Sequence[Any] | None = None
) -> LuckLevel:
    """The level of `hypothesis` on the rows of `X`, as `.count`, `.bits` and `.share`.

    Parameters
    ----------
    luckiness : Luckiness
    hypothesis : Multibox, fitted estimator, function of the rows, or vector of weights
    X : array
    hypotheses : sequence, optional
        The whole class, which makes the level exact. So it is for boxes and leaves on up to 12 rows.

    Examples
    --------
    >>> from luckybox.bounds import Margin
    >>> level(Margin(radius=2), [1], [[-1], [2]], hypotheses=[[1], [-1]]).count
    2
    """
    m, luck = len(X), luckiness(X, hypothesis)
    if hypotheses is not None:
        rivals = [hypothesis, *hypotheses]
        said = [predictions(rival, X) for rival in rivals]
        return LuckLevel(math.log2(_levels(luckiness, X, rivals, _as_codes(said))[0]), m, exact=True)
    if m <= _MOST_ENUMERATED and hasattr(luckiness, "labelings"):
        return LuckLevel(math.log2(len(luckiness.labelings(X, luck))), m, exact=True)
    return LuckLevel(min(m, luckiness.log2_level(m, luck)), m, exact=False)


@dataclass(frozen=True)
class Smoothness:
    """On how many double samples a luckiness function broke its own `phi` and `eta`."""

    failures: int
    trials: int
    delta: float

    @property
    def passed(self) -> bool:
        """False where failures exceed `delta` beyond reasonable doubt. To pass is evidence, not proof."""
        return lower(self.failures, self.trials, 0.001) <= self.delta

    def __bool__(self) -> bool:
        return self.passed


def check_smoothness(
    luckiness: Luckiness,
    hypotheses: Sequence[Any],
    draw: Callable[[np.random.Generator, int], tuple[Any, Any]],
    m: int,
    delta: float = 0.05,
    trials: int = 200,
    seed: int = 0,
) -> Smoothness:
    """Test probable smoothness over a finite class.

    A double sample fails if a hypothesis with no error on its first half has a level above `phi` on every
    subsample that `eta` allows.

    Parameters
    ----------
    luckiness : Luckiness
    hypotheses : sequence
        The whole class.
    draw : callable
        `draw(random, n)` gives arrays X and y of `n` rows.
    m, trials, seed : int
        The rows in half of a double sample, how many to draw, and from which seed.
    delta : float
        The share of them that may fail.

    Examples
    --------
    >>> from luckybox.bounds import Prior
    >>> draw = lambda random, n: (X := random.normal(size=(n, 1)), X[:, 0] > 0)
    >>> check_smoothness(Prior(lambda weights: 0.5), [[1], [-1]], draw, m=4, trials=20).passed
    True
    """
    log_level(0, m, delta, 0.0)
    random, failures, tested = np.random.default_rng(seed), 0, False
    for _ in range(trials):
        X, y = map(np.asarray, draw(random, 2 * m))
        truth, *said = _as_codes([y, *(predictions(each, X) for each in hypotheses)])
        sample = _DoubleSample(luckiness, hypotheses, X, np.array(said))
        fitting = [index for index, labels in enumerate(said) if (labels[:m] == truth[:m]).all()]
        if not all(sample.keeps_its_word(index, delta) for index in fitting):
            failures += 1
        tested |= bool(fitting)
    if not tested:
        raise InputError("No hypothesis ever fitted the labels, so nothing was tested; label by one of them.")
    return Smoothness(failures, trials, delta)


class _DoubleSample:
    def __init__(self, luckiness: Luckiness, hypotheses: Sequence[Any], X: NDArray, said: NDArray) -> None:
        self._luckiness, self._hypotheses, self._X, self._said = luckiness, hypotheses, X, said
        self._levels: dict[tuple[int, ...], NDArray[np.intp]] = {}

    def keeps_its_word(self, index: int, delta: float) -> bool:
        n_rows, m = len(self._X), len(self._X) // 2
        luck = self._luckiness(self._X[:m], self._hypotheses[index])
        cap = self._luckiness.log2_phi(m, luck, delta) + 1e-9
        spare = min(n_rows, math.floor(self._luckiness.eta(m, luck, delta) * n_rows))
        if n_rows - spare <= cap:  # so few rows have no more labelings than that
            return True
        for dropped in range(spare + 1):
            if math.comb(n_rows, dropped) > _MOST_SUBSAMPLES:
                raise InputError(f"Leaving {dropped} of {n_rows} rows out has too many cases; lower m.")
            if any(
                math.log2(self._levels_without(rows)[index]) <= cap
                for rows in combinations(range(n_rows), dropped)
            ):
                return True
        return False

    def _levels_without(self, rows: tuple[int, ...]) -> NDArray[np.intp]:
        if rows not in self._levels:
            X, said = np.delete(self._X, rows, axis=0), np.delete(self._said, rows, axis=1)
            self._levels[rows] = _levels(self._luckiness, X, self._hypotheses, said)
        return self._levels[rows]


def _levels(luckiness: Luckiness, X: Any, hypotheses: Sequence[Any], said: NDArray) -> NDArray[np.intp]:
    """The level of each hypothesis, where `said` holds their labelings of `X`."""
    sign = -1 if luckiness.higher_is_luckier else 1
    unluck = np.array([sign * luckiness(X, hypothesis) for hypothesis in hypotheses])
    luckiest: dict[bytes, float] = {}
    for index in np.argsort(unluck):
        luckiest.setdefault(said[index].tobytes(), unluck[index])
    return np.searchsorted(list(luckiest.values()), unluck, side="right")


def _as_codes(labelings: Sequence[NDArray[Any]]) -> NDArray[np.intp]:
    codes: dict[Any, int] = {}
    return np.array([[codes.setdefault(label, len(codes)) for label in each.tolist()] for each in labelings])


@dataclass(frozen=True)
class PermutationTest:
    p_value: float
    as_good: int
    """The shuffles on which the learner did at least as well as on the true labels."""
    n_permutations: int
    errors: int
    """Its training errors on the true labels."""


def permutation_test(
    learner: Any,
    X: Any,
    y: Any,
    luckiness: Luckiness | None = None,
    *,
    n_permutations: int = 199,
    n_jobs: int | None = None,
    seed: int = 0,
) -> PermutationTest:
    """Refit a scikit-learn `learner` on shuffled labels. A progress bar shows on a terminal or in a notebook.

    A shuffle does as well if its fit has fewer training errors, or as many and at least as much luck. This
    tests the learner, not a person who chose the learner after looking.

    Parameters
    ----------
    learner : estimator
    X, y : arrays
    luckiness : Luckiness, optional
        Breaks ties in the errors.
    n_permutations, n_jobs, seed : int
        How many shuffles, how many at a time, and from which seed.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> stump, X = DecisionTreeClassifier(max_depth=1), np.arange(40)[:, None]
    >>> permutation_test(stump, X, X[:, 0] > 20, n_permutations=19).p_value
    0.05
    """
    from joblib import Parallel, delayed
    from rich.console import Console
    from rich.progress import track

    if n_permutations < 1:
        raise InputError(f"n_permutations must be at least 1, such as 199, not {n_permutations}.")
    labels, random = np.asarray(y), np.random.default_rng(seed)
    observed = _standing(learner, X, labels, luckiness)
    standings = Parallel(n_jobs, return_as="generator")(
        delayed(_standing)(learner, X, random.permutation(labels), luckiness) for _ in range(n_permutations)
    )
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        standings = track(standings, "Shuffling labels", n_permutations, console=console, transient=True)
    as_good = sum(standing <= observed for standing in standings)
    return PermutationTest((as_good + 1) / (n_permutations + 1), as_good, n_permutations, observed[0])


def _standing(learner: Any, X: Any, y: NDArray[Any], luckiness: Luckiness | None) -> tuple[int, float]:
    """Lower is better. Ranking all fits on one scale is what makes the p-value valid."""
    from sklearn.base import clone

    model = clone(learner).fit(X, y)
    errors = int(np.count_nonzero(predictions(model, X) != y))
    if luckiness is None:
        return errors, 0.0
    luck = float(luckiness(X, getattr(model, "multibox_", model)))
    return errors, -luck if luckiness.higher_is_luckier else luck
