"""Segments: where an amount is high, and where two groups differ."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape
from math import log2
from os import PathLike
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from luckybox.analysis.analysis import Analysis
from luckybox.certificate import Certificate, segment_wording
from luckybox.certificate.certificate import ConditionCertificate
from luckybox.certificate.claims import LIST, box_scope
from luckybox.errors import InputError
from luckybox.rules import Box, Multibox
from luckybox.table import Dataset, Table
from luckybox.table.amounts import may_be_class_test

if TYPE_CHECKING:
    from luckybox.analysis.searching import Reading, Share

USUAL_TOP, USUAL_SIZE = 5, 3
_USUAL, _HIGH = 0.85, 0.75


@dataclass(frozen=True, repr=False)
class Segment:
    """One box that stands alone, with what may be said of it.

    Attributes
    ----------
    rules : Multibox
        Answers True inside the segment and False outside.
    rows, share
        How many of the table's rows it holds, and their share.
    value : float
        The mean inside it; between two groups, the second's mean less the first's. NaN with no such rows.
    rest : float
        The same for the other rows.
    lower, upper : float
        Bounds on its value in new rows.
    is_real : bool
        Whether its value is unlike that of the rest, beyond what a search could make of chance.
    conditions : tuple
        Each has its `text`, and `is_real`: whether it matters, given the others.
    """

    rules: Multibox
    rows: int
    share: float
    value: float
    rest: float
    lower: float
    upper: float
    is_real: bool
    conditions: tuple[ConditionCertificate, ...]
    lines: tuple[str, ...] = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        figures = {name: getattr(self, name) for name in ("rows", "share", "value", "rest", "lower", "upper")}
        return {
            "sql": self.rules.to_sql() if self.rules.is_portable else None,
            **{name: None if np.isnan(figure) else figure for name, figure in figures.items()},
            "is_real": self.is_real,
            "conditions": [vars(each) for each in self.conditions],
        }

    def __repr__(self) -> str:
        return "\n".join(self.lines)


class Segments(Sequence[Segment]):
    """What `segments` found, the best first. `print` it for words.

    Attributes
    ----------
    rules : Multibox
        All the segments as one list, with the best placed last. It answers True inside any of them.
    certificate : Certificate
        Its claims all hold at once.
    overall : Claim
        The mean, or the difference, in the whole table.
    """

    def __init__(self, rules: Multibox, certificate: Certificate) -> None:
        self.rules, self.certificate = rules, certificate
        self.overall = segment_wording.value_claim(certificate, LIST)
        self._segments = [self._segment(index) for index in reversed(range(len(rules.boxes)))]

    def _segment(self, index: int) -> Segment:
        certificate = self.certificate
        box, claim = certificate.boxes[index], segment_wording.value_claim(certificate, box_scope(index))
        value, rest = (
            np.nan if side is None or side.value is None else side.value for side in (box.inside, box.outside)
        )
        assert claim.lower is not None
        assert claim.upper is not None
        return Segment(
            replace(self.rules, boxes=[self.rules.boxes[index]], default=False),
            int(box.rows),
            box.rows / certificate.n_rows,
            value,
            rest,
            claim.lower,
            claim.upper,
            bool(box.is_real),
            box.conditions,
            tuple(segment_wording.segment_lines(certificate, index)),
        )

    @overload
    def __getitem__(self, index: int) -> Segment: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Segment]: ...
    def __getitem__(self, index: int | slice) -> Segment | Sequence[Segment]:
        return self._segments[index]

    def __len__(self) -> int:
        return len(self._segments)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a rule file, which remembers the target, for `luckybox check`, `predict` and `draw`."""
        self.rules.save(path)

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        return {"segments": [each.to_dict() for each in self], "certificate": self.certificate.to_dict()}

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(lines) for lines in segment_wording.paragraphs(self.certificate))

    def _repr_html_(self) -> str:
        (verdict, *overall), *_, assumptions = segment_wording.paragraphs(self.certificate)
        header, *rows = segment_wording.table_rows(self.certificate)
        table = "".join([_html_row("th", header), *(_html_row("td", row) for row in rows)]) if rows else ""
        colour = "#009e73" if self.certificate.is_real and not self.certificate.doubts else "#e69f00"
        return (
            f'<div style="border-left:4px solid {colour};padding:.2em .8em;line-height:1.5">'
            f"<b>{escape(verdict)}</b><br>{'<br>'.join(map(escape, overall))}<table>{table}</table>"
            f"<small>{'<br>'.join(map(escape, assumptions))}</small></div>"
        )


def _html_row(tag: str, cells: Sequence[str]) -> str:
    sides = ("left", *["right"] * (len(cells) - 2), "left")
    pairs = zip(sides, map(escape, cells), strict=True)
    return (
        "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"
    )


def segments(
    data: Any,
    target: Any = None,
    between: Any = None,
    low: bool = False,
    top: int = USUAL_TOP,
    max_conditions: int = USUAL_SIZE,
    *,
    count: str | None = None,
    group: Any = None,
    time: Any = None,
    independent: bool = False,
    leave_out: Iterable[str] = (),
    derive: Mapping[str, str] | Sequence[str] | None = None,
    seal: float | None = None,
    reserve: "Share" = "auto",
    seed: int = 0,
    delta: float = 0.05,
    n_jobs: int | None = None,
) -> Segments:
    """Find where a number is high, or where two groups differ, and say whether that is real or luck.

    Parameters
    ----------
    data : dataframe, array or Dataset
    target : str or array-like
        A column of numbers or of two classes, an expression such as "loss_b - loss_a", or the values.
    between : str or array-like, optional
        Two groups, such as the arms of an experiment. A segment's value is then the difference between them.
    low : bool
        Look for where the value is low.
    top, max_conditions : int
        The most segments, and the most edges, listed values and missing tests in each.
    count : str, optional
        The column that says how many cases each row stands for. `target` is then their total.
    group, time, independent, leave_out, derive, seal
        As in `draw`. With a `time`, the latest fifth of the rows is sealed unless `seal` is 0.
    reserve : float or "auto"
        The share of the rows that the search leaves unread, to certify on.
    seed, delta, n_jobs
        The random seed, the chance that a bound fails, and the threads.

    Examples
    --------
    >>> import luckybox as lb
    >>> found = lb.segments(lb.example("deliveries"))
    >>> found[0].is_real, found[0].lower > found.overall.upper
    (True, True)
    """
    roles: dict[str, Any] = {"between": between, "count": count, "group": group, "time": time}
    if isinstance(data, Dataset):
        data, target, roles = _unpacked(data, target, roles)
    if target is None:
        raise InputError("Name the number to look at, as in segments(table, 'delay').")
    analysis = Analysis.of_frame(
        data,
        target,
        seal=seal,
        delta=delta,
        leave_out=leave_out,
        derive=derive,
        as_amount=True,
        independent=independent,
        **roles,
    )
    found = find(analysis, low, top, max_conditions, reserve, seed, n_jobs=n_jobs)
    certificate = found.certify()
    return Segments(found.remembered(certificate), certificate)


def _unpacked(data: Dataset, target: Any, roles: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    """A dataset as a table, whose own target and roles serve where no others are named."""
    own = {"between": None if target is not None else data.between, "group": data.groups, "time": data.times}
    filled = {name: own.get(name) if given is None else given for name, given in roles.items()}
    table = Table([*data.features, *data.outcome_columns], data.n_rows)
    return table, data.target.name if target is None else target, filled


def find(
    analysis: Analysis,
    low: bool | None = None,
    top: int = USUAL_TOP,
    max_conditions: int = USUAL_SIZE,
    reserve: "Share" = "auto",
    seed: int = 0,
    keep: bool = False,
    columns: Collection[str] | None = None,
    **options: Any,
) -> Analysis:
    """The best segments in place of the analysis's boxes, or after them if it is to `keep` those.

    `low` is as the rules remember unless given. `options` are `n_jobs` and `progress`.
    """
    from luckybox.analysis.searching import Reading
    from luckybox.search.segments import check_limits, find_segments

    quantity = analysis.rules.origin.quantity
    if quantity is None:
        raise InputError("Segments are of an amount, and this target is read as classes.")
    check_limits(top, max_conditions)
    low, kept = (
        quantity.low if low is None else bool(low),
        analysis.rules if keep and analysis.rules.boxes else None,
    )
    reading = Reading.of(analysis, "list", reserve, None, kept, {"seed": seed}, columns)
    known = kept and replace(kept, derived=None)
    boxes = find_segments(
        reading.data,
        low=low,
        top=top,
        max_conditions=max_conditions,
        known=known,
        units=_units_read(reading),
        **reading.options,
        **options,
    )
    rules = replace(analysis.rules, boxes=[*(kept.boxes if kept else ()), *reversed(boxes)], default=False)
    rules = rules.with_origin(quantity=replace(quantity, low=low))
    if reading.reserve:
        whole, split, settings = reading.reserve
        bits = settings.bits(reading.data) + settings_bits(reading.data, low, top, max_conditions)
        rules = whole.remembering(rules, split, bits)
    return replace(analysis, rules=rules, remarks=reading.remarks)


def _units_read(reading: "Reading") -> NDArray[np.intp] | None:
    """For each row that the search reads, the number of its unit, where rows hang together."""
    if reading.reserve is None:
        groups = reading.data.groups
        return None if groups is None else groups.codes.astype(np.intp) + 1
    whole, split, _ = reading.reserve
    return None if whole.units is None else whole.units.number(whole.data)[~whole.unread(split)]


def next_segment(analysis: Analysis, **options: Any) -> tuple[Analysis, Box | None]:
    """The rules with the best segment that they lack placed last, and that box. `options` are `find`'s."""
    longer = find(analysis, top=1, keep=True, **options)
    return (
        (longer, longer.rules.boxes[-1])
        if len(longer.rules.boxes) > len(analysis.rules.boxes)
        else (analysis, None)
    )


def settings_bits(read: Dataset, low: bool, top: int, max_conditions: int) -> float:
    """The price of the settings that only this search has. Their weights sum to at most 1."""
    assert read.amount is not None
    # Which of two classes counts as 1 may have been settled by all the rows, and that turns the direction.
    high = 0.5 if may_be_class_test(read.amount.name) else _HIGH
    weight = 1 - high if low else high
    for count, usual in ((top, USUAL_TOP), (max_conditions, USUAL_SIZE)):
        weight *= _USUAL if count == usual else (1 - _USUAL) / (count * (count + 1))
    return -log2(weight)
