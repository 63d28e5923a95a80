"""Every bound that applies to a model, side by side, and how each would shrink with more rows."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import count
from typing import TYPE_CHECKING, Any

from luckybox import bounds
from luckybox.analysis import Analysis
from luckybox.bounds import Bound
from luckybox.bounds.formulas import fewest_rows, why_never
from luckybox.certificate import Certificate
from luckybox.certificate.price import Pricer, bill
from luckybox.errors import InputError, unknown
from luckybox.estimators.certify import ErrorCertificate, as_multibox, certify, chosen
from luckybox.estimators.tree import is_tree, log2_growth
from luckybox.rules import Multibox
from luckybox.table import Dataset, as_dataset
from luckybox.words import confidence, percent, percent_up

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CERTIFICATE, HOLD_OUT = "Certificate", "Hold-out of 20%"

Curve = Callable[[int], float]
"""A bound against the number of rows, if the model and its error rate stayed as they are."""
_Entries = Iterator[tuple[str, Curve | str]]
"""Each bound's name, with its curve or the reason why it does not apply."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """`print` it for a table. Each bound holds by itself; picking the smallest afterwards is not paid for."""

    certificate: Certificate | ErrorCertificate
    curves: dict[str, Curve]
    refusals: dict[str, str]
    """Why each of the other bounds does not apply."""
    target: float

    @property
    def bounds(self) -> dict[str, Bound]:
        """On these rows. The hold-out's is what a fifth of them would give if they showed the same error."""
        here = {name: Bound(curve(self.certificate.n_rows)) for name, curve in self.curves.items()}
        return here | {CERTIFICATE: Bound(self.certificate.error_upper)}

    def rows_needed(self, target: float | None = None, name: str = CERTIFICATE) -> int | None:
        """About how many rows would certify an error of `target`. With None comes a warning that says why."""
        if name not in self.curves:
            raise unknown("bound", name, self.curves)
        curve, target = self.curves[name], self.target if target is None else target
        if (needed := fewest_rows(curve, target)) is None:
            warnings.warn(why_never(curve, target), stacklevel=2)
        return needed

    def plot(self) -> "Figure":
        """A Matplotlib figure of each bound against the number of rows."""
        from luckybox.report.figures import plot_bounds

        return plot_bounds(self)

    def __repr__(self) -> str:
        rows = self._table()
        names, values, needs = (max(map(len, column)) for column in zip(*rows, strict=True))
        table = [f"{name:<{names}}  {value:>{values}}  {need:>{needs}}" for name, value, need in rows]
        return "\n".join([*table, "", *self._notes()])

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in self._table())
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table>{table}</table><p>{'<br>'.join(map(escape, self._notes()))}</p>"

    def _table(self) -> list[tuple[str, str, str]]:
        rows = [("Bound", "Error at most", f"Rows for {percent(self.target)}")]
        for name, bound in sorted(self.bounds.items(), key=lambda item: item[1]):
            needed = fewest_rows(self.curves[name], self.target)
            value = f"(vacuous) {percent_up(bound)}" if bound.vacuous else percent_up(bound)
            rows.append((name, value, "never" if needed is None else f"{needed:,}"))
        return rows

    def _notes(self) -> list[str]:
        certificate, curve = self.certificate, self.curves[CERTIFICATE]
        return [
            f"Wrong on {percent(certificate.error)} of {certificate.n_rows:,} rows; "
            f"each bound by itself has {confidence(certificate.delta)}.",
            "The hold-out and the rows needed are forecasts: they suppose the same model and error rate.",
            *([why_never(curve, self.target)] if fewest_rows(curve, self.target) is None else []),
            *(f"{name}: {reason}." for name, reason in self.refusals.items()),
        ]


def compare_bounds(
    model: Any, X: Any, y: Any, delta: float = 0.05, *, target: float = 0.05, independent: bool = False
) -> Comparison:
    """The bounds on a list, tree or `CertifiedSVC`, given the rows that it was chosen on.

    Parameters
    ----------
    model : Multibox or fitted estimator
    X, y : table or array, and labels
    delta, target : float
        The chance that each bound fails, and the error for which the table gives the rows needed.
    independent : bool
        As in `certify`.

    Examples
    --------
    >>> rules, X = Multibox.from_sql("x0 >= 200"), [[value] for value in range(400)]
    >>> compare_bounds(rules, X, rules.classify(X)).rows_needed(0.05) < 1000
    True
    """
    certificate, rules = certify(model, X, y, delta, independent=independent), as_multibox(model, X)
    if certificate.error is None:
        raise InputError("The rules answer none of these rows, so there is no error to bound.")
    if certificate.discounted:
        raise InputError(
            f"These bounds need independent rows, but {certificate.doubts[0]}; "
            "keep one row of each, or pass independent=True."
        )
    seen = _Seen(certificate.error, certificate.coverage, delta)
    if rules is not None:
        entries = dict(_of_list(rules, Analysis.look(as_dataset(X, y), rules).visible, seen, chosen(model)))
    elif hasattr(model, "machine_"):
        entries = dict(_of_svm(model.machine_, certificate.n_rows, delta))
    else:
        raise InputError(f"This {type(model).__name__} has only the one bound; see luckybox.certify.")
    entries[HOLD_OUT] = lambda n: bounds.upper(*seen.counts(n // 5), delta)
    return Comparison(
        certificate,
        {name: entry for name, entry in entries.items() if not isinstance(entry, str)},
        {name: entry for name, entry in entries.items() if isinstance(entry, str)},
        target,
    )


@dataclass(frozen=True)
class _Seen:
    error: float
    coverage: float
    delta: float

    def counts(self, n: int, anchors: int = 0) -> tuple[int, int]:
        """Errors and answers in `n` rows. Anchors are taken to be answered and right, the worst case."""
        answered = round(self.coverage * n)
        scored = max(0, answered - anchors)
        return min(scored, math.ceil(self.error * answered - 1e-6)), scored


def _of_list(rules: Multibox, data: Dataset, seen: _Seen, model: Any) -> _Entries:
    table = rules.derived.extend(data.table) if rules.derived else data.table
    classes, delta = data.labels.levels, seen.delta
    charged = bill(rules, Pricer(table), len(table.names), classes)
    anchors, bits = len(charged.anchors), charged.bits

    def by_code(n: int, share: float) -> float:
        return bounds.upper(*seen.counts(n, anchors), delta * share, bits)

    if is_tree(model):
        growth = log2_growth(model, data)
        yield (
            CERTIFICATE,
            lambda n: min(by_code(n, 1 / 4), bounds.hti(*seen.counts(n), 4 * n, delta / 2, growth(5 * n))),
        )
        yield "Code length", lambda n: by_code(n, 1)
    else:
        yield CERTIFICATE, lambda n: by_code(n, 1 / 2)
    yield "Any time", lambda n: bounds.anytime_upper(*seen.counts(n, anchors), delta, bits)
    if rules.default is None:
        yield "The classical bounds", "they need a list with a default, which answers every row"
        return
    yield (
        "Marchand-Sokolova",
        lambda n: bounds.marchand_sokolova(n, min(n, anchors), seen.counts(n, anchors)[0], bits, delta),
    )
    # The rest allow no anchors, so every value is spelt out.
    speller = Pricer(table.take(slice(0)))
    spelt = bill(rules, speller, len(table.names), classes).bits
    edges = [speller.edge(c.column, c.value).bits for box in rules.boxes for c in box.conditions if c.is_edge]
    yield from _by_capacity(spelt - sum(edges), len(edges), seen)
    yield "McAllester", _weighed(spelt, lambda n, mass: bounds.mcallester(n, mass, delta, seen.error))
    if seen.error or len(classes) > 2 or delta >= 0.5:
        yield "Luckiness theorem", "it needs two classes, no training errors and delta below 1/2"
    else:
        yield "Luckiness theorem", lambda n: bounds.luckiness_theorem(n, spelt, 0.0, delta)


def _by_capacity(shape_bits: float, n_edges: int, seen: _Seen) -> _Entries:
    """The lists of one shape, whose edges are free to move, as a class with its share of a prior."""
    delta, dimension = seen.delta, next(m for m in count(1) if m > n_edges * math.log2(m + 1)) - 1

    def growth(m: int) -> float:
        return shape_bits + n_edges * math.log2(m + 1)

    def structural_risk(n: int, weight: float) -> float:
        k = seen.counts(n)[0]
        return bounds.srm(n, dimension, k, weight, 1 / (k + 1) / (k + 2), delta) if n >= dimension else 1.0

    yield "Hypergeometric", lambda n: bounds.hti(*seen.counts(n), 4 * n, delta, growth(5 * n))
    yield "Vapnik, additive", lambda n: bounds.vc_vapnik(*seen.counts(n), delta, growth(2 * n))
    yield "Vapnik, relative", lambda n: bounds.vc_relative(*seen.counts(n), delta, growth(2 * n))
    yield "Structural risk", _weighed(shape_bits, structural_risk)


def _weighed(bits: float, bound: Callable[[int, float], float]) -> Curve | str:
    if bits > 1000:
        return "the prior probability of so long a list is too small for a float"
    return lambda n: bound(n, 2.0**-bits)


def _of_svm(machine: Any, n_rows: int, delta: float) -> _Entries:
    """Forecasts keep the share of rows that are support vectors, as happens on noisy data."""

    def counts(n: int) -> tuple[int, int, int]:
        scored, support, errors = (
            math.ceil(part * n / n_rows) for part in (len(machine.margins), machine.n_support, machine.errors)
        )
        return scored, support, min(errors, scored - support)

    def by_count(n: int, delta: float = delta) -> float:
        return bounds.svm_count(*counts(n), machine.n_settings, delta)

    def by_margin(n: int, delta: float = delta) -> float:
        return bounds.svm_margin(machine.margins, None, machine.n_kernels, delta, n=counts(n)[0])

    yield CERTIFICATE, lambda n: min(by_count(n, delta / 2), by_margin(n, delta / 2))
    yield "Support vectors", by_count
    yield "Margin", by_margin
    yield (
        "Marchand-Sokolova",
        lambda n: bounds.marchand_sokolova(*counts(n), math.log2(machine.n_settings), delta),
    )
    yield "Vapnik's bounds", "an RBF machine's VC dimension is infinite"
