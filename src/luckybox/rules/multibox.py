"""An ordered list of boxes: the classifier."""

import os
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from luckybox.rules import cover
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition, as_level
from luckybox.rules.provenance import Promise, Provenance
from luckybox.table import Categories, Level, Table, as_table
from luckybox.table.derived import Derived
from luckybox.table.markers import Markers, as_numbers

if TYPE_CHECKING:
    import polars
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Multibox:
    """Boxes in the order placed. The last placed wins, so text and SQL list it first.

    A row in no box gets `default`, or no answer where that is None. Boxes are numbered from 1 as placed.

    >>> rules = Multibox.from_sql("CASE WHEN x0 > 900 THEN 'fraud' ELSE 'ok' END")
    >>> rules.classify([[20.0], [1500.0]]).tolist()
    ['ok', 'fraud']
    """

    boxes: Sequence[Box] = ()
    default: Level | None = None
    derived: Derived | None = field(default=None, repr=False)
    """The map that adds the derived columns which the boxes use, if any."""
    origin: Provenance = field(default=Provenance(), compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "boxes", tuple(self.boxes))
        if self.default is not None:
            object.__setattr__(self, "default", as_level(self.default, "The default label"))
        kinds = set(map(type, self.answers))
        if bool in kinds and kinds & {int, float}:  # True is 1, and a column of answers has one type
            number = int if int in kinds else float
            boxes = (
                replace(box, label=number(box.label)) if isinstance(box.label, bool) else box
                for box in self.boxes
            )
            object.__setattr__(self, "boxes", tuple(boxes))
            if isinstance(self.default, bool):
                object.__setattr__(self, "default", number(self.default))

    @property
    def n_conditions(self) -> int:
        """Its size: edges, listed category values and missing tests."""
        return sum(box.n_conditions for box in self.boxes)

    @property
    def conditions(self) -> list[Condition]:
        """Those of every box, in order."""
        return [condition for box in self.boxes for condition in box.conditions]

    @property
    def markers(self) -> Markers:
        """The cells, such as -999, that stood for no value in the table that it was made on."""
        return Markers(tuple(self.origin.reading.missing))

    @property
    def columns(self) -> list[str]:
        """The columns that a table needs in order to be classified."""
        used = [name for box in self.boxes for name in box.columns]
        if self.derived:
            used = [*self.derived.inputs, *(name for name in used if name not in self.derived.outputs)]
        return list(dict.fromkeys(used))

    @property
    def answers(self) -> list[Level | None]:
        """Each box's label and then the default, so that `decide`'s result indexes it."""
        return [*(box.label for box in self.boxes), self.default]

    @property
    def digest(self) -> str:
        """Changes whenever the meaning might."""
        # Stored in rule files, so it is built from plain values and not from the classes that hold them.
        boxes = [
            (box.label, [(c.column, c.op, str(c.value), c.or_missing) for c in box.conditions])
            for box in self.boxes
        ]
        derived: list[Any] = list(self.derived.derivations) if self.derived else []
        meaning = [boxes, self.default, *(list(map(astuple, derived)) or [None])]
        return sha256(repr(meaning).encode()).hexdigest()[:16]

    @property
    def promise(self) -> Promise | None:
        """The bounds it was last certified with, unless it has been edited since."""
        promise = self.origin.promise
        return promise if promise and promise.digest == self.digest else None

    def with_origin(self, **changes: Any) -> "Multibox":
        return replace(self, origin=replace(self.origin, **changes))

    def named_values(self, column: str) -> frozenset[str]:
        """The text values that its conditions list for `column`."""
        return frozenset(self._named_values.get(column, ()))

    @cached_property
    def _named_values(self) -> dict[str, set[str]]:
        named: dict[str, set[str]] = {}
        for each in self.conditions:
            if each.kind == "text":
                named.setdefault(each.column, set()).update(
                    value for value in each.value if isinstance(value, str)
                )
        return named

    def as_read(self, table: Table) -> Table:
        """`table` with the `markers` missing in every column, or the same object if it holds none."""
        if not self.markers.texts:
            return table
        numeric = {each.column for each in self.conditions if each.kind == "numbers"}
        columns = []
        for column in table:
            is_text = isinstance(column, Categories)
            read = self.markers.without(self.named_values(column.name) if is_text else ()).blank(column)
            if read is not column and isinstance(read, Categories) and column.name in numeric:
                read = as_numbers(read)
            columns.append(read)
        return table if columns == list(table) else Table(columns, table.n_rows)

    def table(self, X: Any) -> Table:
        """The columns of `X` that the boxes test, derived ones included."""
        table = self.as_read(as_table(X, self.columns))
        return self.derived.extend(table) if self.derived else table

    def decide(self, X: Any) -> NDArray[np.signedinteger]:
        """For each row, the index in `boxes` of the box that decides it, or -1 where none does."""
        table = self.table(X)
        return cover.deciders(cover.inside(self.boxes, table), table.n_rows)

    def classify(self, X: Any) -> np.ndarray:
        """An array of labels, None where the list abstains."""
        answers = self.answers
        native = {type(answer) for answer in answers} in ({int}, {float}, {bool})
        return np.array(answers, dtype=None if native else object).take(self.decide(X))

    # The modules below load on first use: predicting needs no sqlglot, pydantic or Matplotlib.

    @staticmethod
    def from_sql(sql: str, dialect: str = "duckdb") -> "Multibox":
        """Read a `CASE` expression, or a bare condition."""
        from luckybox.rules.sql.reading import from_sql

        return from_sql(sql, dialect)

    def to_sql(self, dialect: str = "duckdb") -> str:
        """A `CASE` expression that picks the same rows as `classify`."""
        from luckybox.rules.sql.writing import to_sql

        return to_sql(self, dialect)

    def to_polars(self) -> "polars.Expr":
        """A Polars expression that picks the same rows as `classify`."""
        from luckybox.rules.python.dataframes import to_polars

        return to_polars(self)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Multibox":
        """Read a saved `.json` rule file or a `.sql` file. No code is ever run."""
        from luckybox.rules.rule_file import load

        return load(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a rule file, atomically."""
        from luckybox.rules.rule_file import save

        save(self, path)

    def plot(self, X: Any, y: Any) -> "Figure":
        """A Matplotlib figure with a picture of each box on the rows of `X`."""
        from luckybox.report.figures import plot_boxes

        return plot_boxes(self, X, y)

    def __str__(self) -> str:
        return "\n".join(f"{title}: {answer}" for title, answer in self._lines())

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'
        rows = ("".join(cell.format(escape(text)) for text in line) for line in self._lines())
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def _lines(self) -> list[tuple[str, str]]:
        lines = [
            (f"Box {number}" + (f" ({box.name})" if box.name else ""), str(box))
            for number, box in enumerate(self.boxes, 1)
        ]
        return [*reversed(lines), ("Otherwise", "no answer" if self.default is None else str(self.default))]
