"""What the picture of a box shows: two of its columns, some rows, and the rectangles that it covers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, product

import numpy as np
from matplotlib import dates, ticker
from numpy.typing import NDArray

from luckybox.report.axis import NO_AXIS, PALETTE, Axis, Floats, class_colours, make_axis
from luckybox.report.shading import MOST_DOTS, SHADES, SIDE, Ramp, Shading, anchors, direction, title
from luckybox.report.style import MUTED, shortened
from luckybox.rules import Box, Condition, cover
from luckybox.table import Categories, Column, Dataset, Dates, Numbers, Table, position
from luckybox.table.outcome import by_size

MOST_PICTURES = 60
_MOST_IN_LEGEND = 8
_MOST_DOTS = 4000
_MICROSECONDS_A_DAY = 86_400e6
_SEED = 2002_1998  # not 0, or a table generated from that seed would be sampled by its own values

Stretch = tuple[float, float]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Side:
    """One column of a picture, on the studio's axis."""

    title: str
    places: Floats
    """Where each row is drawn, from 0 to 1."""
    ticks: dict[float, str]
    inside: list[Stretch]
    """The stretches that pass the box's conditions on this column."""


@dataclass(frozen=True)
class Dots:
    """The rows of one class, or of one shade."""

    name: str
    colour: str
    x: Floats
    y: Floats


@dataclass(frozen=True)
class Picture:
    x: Side
    y: Side
    classes: list[Dots]
    """The commonest first, so that rare ones are drawn on top."""
    tint: str
    caption: str

    @property
    def legend(self) -> list[Dots]:
        named = [each for each in self.classes if each.name]
        return named if len(named) <= _MOST_IN_LEGEND else []

    @property
    def rectangles(self) -> list[tuple[Stretch, Stretch]]:
        return list(product(self.x.inside, self.y.inside))

    @property
    def dot_width(self) -> float:
        """In points. The fewer the dots, the larger."""
        return float(np.clip(12_000 / max(1, sum(len(each.x) for each in self.classes)), 5, 22) ** 0.5)

    @property
    def is_crowded(self) -> bool:
        """Whether the ticks along the bottom must be slanted."""
        neighbours = pairwise(sorted(self.x.ticks.items()))
        return any(len(f"{one} {other}") / 100 > right - left for (left, one), (right, other) in neighbours)


def picture_boxes(
    boxes: Sequence[Box], table: Table, labels: Categories, amount: Numbers | None = None
) -> Iterator[Picture]:
    """Each box on two of its columns, among the rows that pass its other conditions.

    With an `amount`, the labels are its arms.
    """
    shading = None if amount is None else Shading(Dataset(table, labels, amount=amount))
    merits = shading.pulls if shading else None
    random = np.random.default_rng(_SEED)
    # Most pictures find rows enough in one sample, and then need not sift the whole table.
    pool = _thinned(np.arange(table.n_rows), labels, 10 * _MOST_DOTS, random)
    colours = dict(enumerate(class_colours(labels)))
    axis_of = cache(lambda name, named: make_axis(table[name], "auto", labels, named, merits))
    for box in boxes:
        viewed = sorted(box.columns, key=lambda name: not isinstance(table[name], Numbers))[:2]
        others = Box(box.label, [each for each in box.conditions if each.column not in viewed])
        passing = cover.unpack(cover.inside([others], table)[0], table.n_rows)
        rows = pool[passing[pool]]
        rows = rows if len(rows) > _MOST_DOTS else np.flatnonzero(passing)
        if not shading:  # a shade rests on more rows than are drawn
            rows = _thinned(rows, labels, _MOST_DOTS, random)

        axes = [axis_of(name, named_codes(table[name], box)) for name in viewed]
        laid_out = [
            lay_out(table[name], axis, rows, box, random) for name, axis in zip(viewed, axes, strict=True)
        ]
        spread = [Side("", random.uniform(0.04, 0.96, len(rows)), {}, [(0, 1)]) for _ in range(2)]
        x, y = [*laid_out, *spread][:2]
        only = f" Only rows where {others.text} are shown." if others.conditions else ""
        if shading:
            shaded, key = _shaded(shading, rows, x.places, y.places, [*axes, NO_AXIS, NO_AXIS], random)
            value = shading.value(cover.unpack(cover.inside([box], table)[0], table.n_rows))
            tint = MUTED if value is None else PALETTE[direction(value, shading.overall)]
            yield Picture(x, y, shaded, tint, key + only)
            continue
        classes = [
            Dots(shortened(labels.levels[code], 14), colours[code], x.places[own], y.places[own])
            for code in by_size(labels.counts)
            if (own := labels.codes[rows] == code).any()
        ]
        caption = f"{box.label} if {box.text}.{only}"
        if len(rows) < np.count_nonzero(passing):
            caption += " Common classes are thinned."
        yield Picture(x, y, classes, colours.get(labels.code_of.get(box.label, -1), MUTED), caption)


def _shaded(
    shading: Shading, rows: Rows, x: Floats, y: Floats, axes: Sequence[Axis], random: np.random.Generator
) -> tuple[list[Dots], str]:
    """Some of these rows by shade, and what the shades stand for."""
    if shading.n_arms == 1 and shading.data.n_rows <= MOST_DOTS:
        ramp, key = Ramp.spanning(shading.deviations), f"Colour is each row's {shading.name}."
        shades = ramp.shades(shading.deviations[rows])
    else:
        across, up = ((places * SIDE).astype(int).clip(0, SIDE - 1) for places in (x, y))
        field, ramp = shading.nearby(up * SIDE + across, rows, (anchors(axes[0]), anchors(axes[1])))
        shades, key = (
            field[up * SIDE + across],
            f"Colour is the local {title(shading.name, shading.data.labels)}.",
        )
    low, overall, high = shading.legend(ramp)
    middle, is_drawn = len(SHADES) // 2, random.random(len(rows)) * len(rows) < _MOST_DOTS
    names = {0: f"{low} or less", middle: f"{overall}, as overall", 2 * middle: f"{high} or more"}
    dots = [
        Dots(names.get(shade, ""), colour, x[own := is_drawn & (shades == shade)], y[own])
        for shade, colour in enumerate(SHADES)
    ]
    return dots, key


def named_codes(column: Column, box: Box) -> tuple[int, ...]:
    """The categories of `column` that `box` lists."""
    if not isinstance(column, Categories):
        return ()
    listed = (
        value for each in box.conditions if each.is_set and each.column == column.name for value in each.value
    )
    return tuple(column.code_of[value] for value in listed if value in column.code_of)


def lay_out(column: Column, axis: Axis, rows: Rows, box: Box, random: np.random.Generator) -> Side:
    conditions = [each for each in box.conditions if each.column == column.name]
    if isinstance(column, Categories):
        cells: NDArray = column.codes[rows]
        others = np.setdiff1d(np.arange(len(column.levels)), axis.codes)[:1]
        probes: Column = replace(column, codes=np.array([*axis.codes, *others], dtype=np.int32))
        cuts = np.array([axis.gutter, *axis.starts[1:], 1])
        ticks = _spaced(axis, _level_ticks(axis, column, named_codes(column, box)), 0.045)
    else:
        cells = column.values[rows]
        listed = [
            value for each in conditions if each.is_set for value in each.value if not isinstance(value, str)
        ]
        marks = np.unique([*(position(each.value) for each in conditions if each.is_edge), *listed])
        # A probe for each mark, and for the stretch on either side of it. A listed value needs some width.
        probes = replace(
            column, values=np.append(-np.inf, np.ravel([marks, np.nextafter(marks, np.inf)], "F"))
        )
        starts, ends = axis.bands(marks)
        slack = np.where(np.isin(marks, listed) & (starts == ends), 0.004, 0)
        cuts = np.array([axis.gutter, *np.ravel([starts - slack, ends + slack], "F"), 1])
        ticks = _spaced(axis, _date_ticks(axis) if isinstance(column, Dates) else _number_ticks(axis), 0.11)
    starts, ends = axis.bands(cells)
    missing = column.take(rows).missing()
    starts[missing], ends[missing] = 0, axis.gutter
    inside = _passing(probes, conditions, cuts)
    if axis.gutter and all(each.passes_missing for each in conditions):
        joined = inside.pop(0)[1] if inside and inside[0][0] == axis.gutter else axis.gutter
        inside.insert(0, (0, joined))
    places = starts + random.uniform(0.1, 0.9, len(rows)) * (ends - starts)
    return Side(shortened(column.name), places, ticks, inside)


def _passing(probes: Column, conditions: Sequence[Condition], cuts: Floats) -> list[Stretch]:
    """Probe i stands for the stretch from cut i to cut i + 1. Neighbours that pass are joined."""
    passes = np.all([condition.bind(probes)(slice(None)) for condition in conditions], axis=0)
    changes = np.flatnonzero(np.diff(passes, prepend=False, append=False))
    return [(float(start), float(end)) for start, end in cuts[changes].reshape(-1, 2)]


def _spaced(axis: Axis, wanted: Sequence[tuple[float, str]], gap: float) -> dict[float, str]:
    """Of values and their texts, the most wanted first, those that have room."""
    ticks = {axis.gutter / 2: "missing"} if axis.gutter else {}
    for value, text in wanted:
        at = float(np.mean(axis.bands(np.array([value]))))
        is_shown = bool(axis.codes) or axis.stops[0] <= value <= axis.stops[-1]
        if is_shown and all(abs(at - other) > gap for other in ticks):
            ticks[at] = text
    return ticks


def _level_ticks(axis: Axis, column: Categories, named: Sequence[int]) -> list[tuple[float, str]]:
    codes = sorted(axis.codes, key=lambda code: (code not in named, -column.counts[code]))
    ticks: list[tuple[float, str]] = [(code, shortened(column.levels[code], 16)) for code in codes]
    return [*ticks, (-1, "(others)")] if len(codes) < len(column.levels) else ticks


def _date_ticks(axis: Axis) -> list[tuple[float, str]]:
    if len(axis.stops) == 1:
        return [(axis.stops[0], f"{dates.num2date(axis.stops[0] / _MICROSECONDS_A_DAY):%Y-%m-%d}")]
    locator = dates.AutoDateLocator(minticks=2, maxticks=6)
    days = locator.tick_values(*dates.num2date(axis.stops[[0, -1]] / _MICROSECONDS_A_DAY + [0, 1e-4]))
    texts = dates.AutoDateFormatter(locator).format_ticks(list(days))
    return [(day * _MICROSECONDS_A_DAY, text) for day, text in zip(days, texts, strict=True)]


def _number_ticks(axis: Axis) -> list[tuple[float, str]]:
    stops = axis.stops
    if axis.scale == "linear" and 1e-100 < np.abs(stops).max() < 1e100:  # the locator fails on extreme sizes
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.whole)
        values = list(locator.tick_values(stops[0], stops[-1]))
    else:
        # Values with a wide band, then powers of ten, then the stops with ever more digits.
        values = [*stops[axis.ends - axis.starts > 0.04], 0.0]
        stops = stops[np.abs(stops) >= 1] if axis.whole else stops
        if axis.scale == "log":
            values += [np.sign(stop) * 10 ** np.floor(np.log10(abs(stop))) for stop in stops if stop]
        values += [float(f"{stop:.{digits}g}") for digits in (1, 2, 4, 10) for stop in stops]
    style = "z,.0f" if axis.whole and np.abs(axis.stops).max() < 1e18 else "z,.10g"
    return [(value, format(value, style)) for value in dict.fromkeys(values)]


def _thinned(rows: Rows, labels: Categories, count: int, random: np.random.Generator) -> Rows:
    """About `count` of `rows`, and more where a rare class would otherwise vanish."""
    codes, fewest = labels.codes[rows], count / max(12, len(labels.levels))
    chances = np.maximum(count / max(1, len(rows)), fewest / np.bincount(codes).clip(1))
    return rows[random.random(len(rows)) < chances[codes]]
