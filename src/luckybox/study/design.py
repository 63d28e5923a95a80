"""Choose a study's column pairs and draw their rows, or say what sizes the table could support."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import ceil, comb

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.study.protocol import Draw, Pair
from luckybox.study.settings import PAIRS, Settings
from luckybox.table import Dataset, Numbers
from luckybox.table.shuffle import one_per_group

_LEAST_PER_CLASS = 2
_TRIES_PER_PAIR = 50
_FEW_POINTS = 20
"""Below this, a plot shows a person no shape to draw round."""


@dataclass(frozen=True, eq=False)
class _Candidates:
    """The columns that can be plotted, and the rows that can be drawn."""

    columns: list[Numbers]
    labels: NDArray[np.int8]
    rows: NDArray[np.intp]


def draw_pairs(data: Dataset, settings: Settings, columns: Sequence[str] = ()) -> list[Pair]:
    """Random pairs of the number columns, or of those in `columns`, each with its rows."""
    source = _source(data, columns)
    possible = comb(len(source.columns), 2)
    if (settings.pairs or 0) > possible:
        raise InputError(
            f"The table's {len(source.columns)} number columns make {possible} pairs, "
            f"not {settings.pairs}; pass --pairs {possible} or fewer."
        )
    pairs = _draw(source, settings)
    if len(pairs) < (settings.pairs or 1):
        raise InputError(f"{_shortfall(source, settings, len(pairs))}; {_cure(source, settings)}.")
    return pairs


def sparse_warning(
    data: Dataset, settings: Settings, pairs: Sequence[Pair], columns: Sequence[str] = ()
) -> str | None:
    """If some first rounds would show very few points: how few, and sizes tried on this table that do not."""
    shown = _first_points(pairs, settings)
    if min(shown) >= _FEW_POINTS:
        return None
    points = f"{min(shown)} to {max(shown)}" if min(shown) < max(shown) else f"{min(shown)}"
    warning = f"Warning: the first round of a pair shows only {points} points, too few for people to draw on."
    source = _source(data, columns)
    for factor in (2, 3, 5, 10, 20, 50, 100):
        # The scoring rows are thinned as much as the training rows, so they grow too.
        *sizes, validation, out = (
            factor * size for size in (*settings.sizes, settings.validation, settings.out_of_sample)
        )
        larger = settings.model_copy(
            update={"sizes": tuple(sizes), "validation": validation, "out_of_sample": out}
        )
        drawn = _draw(source, larger)
        if len(drawn) >= len(pairs) and (fewest := min(_first_points(drawn, larger))) >= _FEW_POINTS:
            return f"{warning} A new study with {_size_options(larger)} shows {fewest} or more."
    keeping = "--no-equalise, " if settings.equalise else ""
    return f"{warning} Make a new study with {keeping}--complete-only, larger --sizes or a larger table."


def _first_points(pairs: Sequence[Pair], settings: Settings) -> list[int]:
    return [len(pair.draws[0].usable(settings.equalise, settings.sizes[0])) for pair in pairs]


def _size_options(settings: Settings) -> str:
    sizes = ",".join(map(str, settings.sizes))
    return f"--sizes {sizes} --validation {settings.validation} --out-of-sample {settings.out_of_sample}"


def _source(data: Dataset, names: Sequence[str]) -> _Candidates:
    labels = data.labels.compact()
    if len(labels.levels) != 2:
        raise InputError(
            f"A study needs two classes, and {labels.name!r} has {len(labels.levels)}; "
            f'give a test as the target, such as --target "{labels.name} = {labels.levels[0]!r}".'
        )
    offered = data.table.select(dict.fromkeys(names)) if names else data.features
    columns = [column for column in offered if isinstance(column, Numbers)]
    if names and len(columns) < len(offered.names):
        text = next(column.name for column in offered if not isinstance(column, Numbers))
        raise InputError(f"Column {text!r} holds categories, and a study plots only numbers; name another.")
    if len(columns) < 2:
        raise InputError(
            f"A study plots pairs of number columns, so it needs two or more, not {len(columns)}."
        )
    rows = np.arange(data.n_rows) if data.groups is None else one_per_group(data.groups)
    return _Candidates(columns, labels.codes.astype(np.int8), rows)


def _draw(source: _Candidates, settings: Settings) -> list[Pair]:
    """As many usable pairs as are wanted, or as can be found."""
    needs, wanted = np.array(settings.part_sizes), settings.pairs or PAIRS
    if needs.sum() > len(source.rows):
        return []
    random = np.random.default_rng(settings.seed)
    # One split for the whole study: a row shown for one pair is never out of sample for another.
    pools = np.split(random.permutation(source.rows), needs.cumsum()[:-1] * len(source.rows) // needs.sum())

    def draw(x: Numbers, y: Numbers, pool: NDArray[np.intp], need: int) -> Draw:
        if settings.complete_only:
            pool = pool[np.isfinite(x.values[pool]) & np.isfinite(y.values[pool])]
        rows = random.choice(pool, min(need, len(pool)), replace=False)
        return Draw(rows, np.column_stack([x.values[rows], y.values[rows]]), source.labels[rows])

    every = np.transpose(np.triu_indices(len(source.columns), 1))
    tried = random.choice(every, min(len(every), wanted * _TRIES_PER_PAIR), replace=False)
    drawn = (
        ((x.name, y.name), tuple(draw(x, y, pool, need) for pool, need in zip(pools, needs, strict=True)))
        for x, y in ((source.columns[i], source.columns[j]) for i, j in tried)
    )
    usable = ((names, draws) for names, draws in drawn if _is_usable(draws, settings))
    return [Pair(number, *each) for number, each in enumerate(islice(usable, wanted), 1)]


def _is_usable(draws: tuple[Draw, ...], settings: Settings) -> bool:
    smallest = settings.sizes[0], None, None
    return tuple(len(draw.labels) for draw in draws) == settings.part_sizes and all(
        np.bincount(draw.labels[draw.usable(False, first)], minlength=2).min() >= _LEAST_PER_CLASS
        for draw, first in zip(draws, smallest, strict=True)
    )


def _shortfall(source: _Candidates, settings: Settings, found: int) -> str:
    needed = sum(settings.part_sizes)
    if needed > len(source.rows):
        return f"These sizes need {needed:,} separate rows and the table has {len(source.rows):,}"
    return f"At these sizes only {found} column pairs have enough complete rows of both classes"


def _cure(source: _Candidates, settings: Settings) -> str:
    """Options that have been tried on this table and work."""
    rows = source.rows
    complete = float(np.median([np.isfinite(column.values[rows]).mean() for column in source.columns])) ** 2
    n_rows = int(len(rows) * (0.9 * complete if settings.complete_only else 1))
    rarest = np.bincount(source.labels[rows], minlength=2).min() * complete
    least = max(1, min(ceil(4 * _LEAST_PER_CLASS * len(rows) / max(rarest, 1)), n_rows // 3))

    shrink = min(1, n_rows / sum(settings.part_sizes))
    *sizes, validation = (
        max(least, int(size * shrink) // 5 * 5) for size in (*settings.sizes, settings.validation)
    )
    out = min(max(least, settings.out_of_sample), n_rows - sizes[-1] - validation)
    fitted = settings.model_copy(
        update={"sizes": tuple(sorted(set(sizes))), "validation": validation, "out_of_sample": out}
    )
    found = len(_draw(source, fitted)) if out > 0 else 0
    if not found:
        return "the table has too few complete rows of its rarer class for any sizes, so use a larger one"
    fewer = f" --pairs {found}" if found < (settings.pairs or 0) else ""
    return f"these fit: {_size_options(fitted)}{fewer}"
