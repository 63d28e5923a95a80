"""Tables in shapes that nothing was tuned to, each with the list that generated its labels."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from luckybox import Box, Condition, Multibox
from luckybox.analysis import Analysis
from luckybox.table import Categories, Column, Dataset, Numbers, Table, as_labels

Shape = Callable[[int], tuple[Dataset, Multibox]]


def plain(n_rows: int) -> tuple[Dataset, Multibox]:
    return _labelled(_numbers(n_rows, 20), _corners())


def wide(n_rows: int) -> tuple[Dataset, Multibox]:
    """A tenth of the rows, so that the largest size fits in memory."""
    return _labelled(_numbers(n_rows // 10, 2000), _corners())


def many_levels(n_rows: int) -> tuple[Dataset, Multibox]:
    shops = np.random.default_rng(1).zipf(1.2, n_rows) % 50_000
    column = Categories("shop", shops.astype(np.int32), tuple(f"shop {code:05}" for code in range(50_000)))
    risky = Box(1, [Condition("shop", "in", column.levels[2:5])])
    return _labelled([*_numbers(n_rows, 19), column], Multibox([*_corners().boxes[:2], risky], default=0))


def many_classes(n_rows: int) -> tuple[Dataset, Multibox]:
    boxes = [Box(cell, _cell(cell % 5, cell // 5, 5, 4)) for cell in range(1, 20)]
    return _labelled(_numbers(n_rows, 20), Multibox(boxes, default=0))


def mostly_missing(n_rows: int) -> tuple[Dataset, Multibox]:
    random = np.random.default_rng(1)
    columns = [
        Numbers(each.name, np.where(random.random(n_rows) < 0.9, np.nan, each.values))
        for each in _numbers(n_rows, 20)
    ]
    return _labelled(columns, Multibox([Box(1, [Condition(f"x{j}", ">", 0.3)]) for j in range(3)], default=0))


def many_boxes(n_rows: int) -> tuple[Dataset, Multibox]:
    cells = np.random.default_rng(1).permutation(1000)[:500].tolist()
    boxes = [Box(1, _cell(cell % 40, cell // 40, 40, 25)) for cell in cells]
    return _labelled(_numbers(n_rows, 20), Multibox(boxes, default=0))


SHAPES: dict[str, Shape] = {
    "20 columns": plain,
    "2,000 columns": wide,
    "50,000 levels": many_levels,
    "20 classes": many_classes,
    "90% missing": mostly_missing,
    "500 boxes": many_boxes,
}


AN_AMOUNT = "an amount"


def analysis_of(shape: str, n_rows: int) -> Analysis:
    """One of the `SHAPES` with its list, or `AN_AMOUNT` to find segments of."""
    if shape != AN_AMOUNT:
        return Analysis.begin(*SHAPES[shape](n_rows))
    data, _ = plain(n_rows)
    return Analysis.of_frame(data.table, amounts(data), as_amount=True)


def amounts(data: Dataset) -> NDArray[np.float64]:
    """A skewed number that is higher outside the first class."""
    return np.random.default_rng(4).exponential(np.where(data.labels.codes, 20.0, 10.0))


def _numbers(n_rows: int, n_columns: int) -> list[Numbers]:
    values = np.random.default_rng(0).random((n_columns, n_rows))
    return [Numbers(f"x{j}", column) for j, column in enumerate(values)]


def _corners() -> Multibox:
    boxes = [Box(1, [Condition(f"x{j}", ">", 0.65), Condition(f"x{j + 1}", "<", 0.4)]) for j in (0, 2, 4)]
    return Multibox(boxes, default=0)


def _cell(across: int, up: int, n_across: int, n_up: int) -> list[Condition]:
    sides = (("x0", across, n_across), ("x1", up, n_up))
    return [
        Condition(name, op, (place + step) / count)
        for name, place, count in sides
        for step, op in enumerate((">=", "<"))
    ]


def _labelled(columns: list[Column], rules: Multibox) -> tuple[Dataset, Multibox]:
    """A tenth of the labels are drawn again at random."""
    table, random = Table(columns, len(columns[0])), np.random.default_rng(2)
    labels = rules.classify(table)
    noisy = np.where(random.random(table.n_rows) < 0.1, random.permutation(labels), labels)
    return Dataset(table, as_labels(noisy)), rules
