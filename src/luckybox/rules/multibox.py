"""An ordered list of boxes: the classifier."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property, reduce
from hashlib import sha256
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from luckybox.rules import cover, matching, offering
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition, as_level
from luckybox.rules.provenance import Promise, Provenance
from luckybox.table import Categories, Level, Table, as_table
from luckybox.table.derived import Derived
from luckybox.table.formula import split_definition
from luckybox.table.frames import column_names
from luckybox.table.markers import Markers, as_numbers
from luckybox.table.screening import folded

if TYPE_CHECKING:
    import polars
    from matplotlib.figure import Figure


def _same_on_every_python(printed: str) -> str:
    """`repr` escapes a character that is newer than its Python, and a later Python does not."""

    def unescaped(escape: re.Match[str]) -> str:
        character = chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else " "
        return character if unicodedata.category(character) == "Cn" else escape[0]

    return re.sub(r"\\(u[0-9a-f]{4}|U[0-9a-f]{8}|.)", unescaped, printed) if "\\" in printed else printed


@dataclass(frozen=True)
class Multibox:
    """An ordered list of boxes. The last placed wins, so text and SQL list it first.

    Parameters
    ----------
    boxes : sequence of Box
        In the order placed, in which they are numbered from 1.
    default : label, optional
        For a row in no box. With None, such a row gets no answer.
    derived : Derived, optional
        Computes the columns that the boxes test beyond the table's own.
    origin : Provenance
        How the list was made, which includes the cells that it takes for missing.
    assumed : sequence of Assumption
        What `from_sql` took for granted of the columns. `matched` settles it.

    Examples
    --------
    >>> print(Multibox([Box("fraud", [Condition("amount", ">", 900)])], default="ok"))
    Box 1: fraud if amount > 900
    Otherwise: ok
    """

    boxes: Sequence[Box] = ()
    default: Level | None = None
    derived: Derived | None = field(default=None, repr=False)
    origin: Provenance = field(default=Provenance(), compare=False, repr=False)
    assumed: tuple[matching.Assumption, ...] = field(default=(), compare=False, repr=False)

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

    def markers_of(self, column: str) -> Markers:
        """The cells, such as -999, that stood for no value in `column`."""
        return self.origin.reading.markers(column)

    @property
    def columns(self) -> list[str]:
        """The columns that a table needs in order to be classified."""
        used = [name for box in self.boxes for name in box.columns]
        if derived := self.used_derived:
            used = [*derived.inputs, *(name for name in used if name not in derived.outputs)]
        return list(dict.fromkeys(used))

    @cached_property
    def used_derived(self) -> Derived | None:
        """`derived`, less the formulas that no box tests. Those are on offer, and no part of its meaning."""
        return self.derived and self.derived.only({each.column for each in self.conditions})

    @property
    def definitions(self) -> list[str]:
        """`NAME = EXPRESSION` for each formula that a box tests, unless its name already says it."""
        formulas = self.used_derived.formulas if self.used_derived else ()
        return [
            f"{each.name} = {each.untyped}" for each in formulas if folded(each.name) != folded(each.untyped)
        ]

    @property
    def is_portable(self) -> bool:
        """Whether it can be exported and streamed. Graph features are beyond SQL."""
        return self.used_derived is None or self.used_derived.is_portable

    @property
    def answers(self) -> list[Level | None]:
        """Each box's label and then the default, so that `decide`'s result indexes it."""
        return [*(box.label for box in self.boxes), self.default]

    @cached_property
    def digest(self) -> str:
        """Changes whenever the meaning might. It is the same on every Python."""
        return self._digest(_same_on_every_python)

    def has_digest(self, stored: str) -> bool:
        """Whether a stored digest is this list's. Format 1's depended on which characters Python knew."""
        return stored in (self.digest, self._digest(str))

    def _digest(self, spelt: Callable[[str], str]) -> str:
        # Stored in rule files, so it is built from plain values and not from the classes that hold them.
        boxes = [
            (box.label, [(c.column, c.op, spelt(str(c.value)), c.or_missing) for c in box.conditions])
            for box in self.boxes
        ]
        derivations: Sequence[Any] = self.used_derived.derivations if self.used_derived else ()
        derived: list[Any] = sorted(map(astuple, derivations), key=ascii) or [None]
        meaning = [boxes, self.default, *derived]
        return sha256(spelt(repr(meaning)).encode()).hexdigest()[:16]

    @property
    def promise(self) -> Promise | None:
        """The bounds it was last certified with, unless it has been edited since."""
        promise = self.origin.promise
        return promise if promise and self.has_digest(promise.digest) else None

    def with_origin(self, **changes: Any) -> "Multibox":
        """The same list, remembering something else of how it was made.

        Parameters
        ----------
        **changes
            Fields of `Provenance`.

        Examples
        --------
        >>> Multibox().with_origin(target="fraud").origin.target
        'fraud'
        """
        return replace(self, origin=replace(self.origin, **changes))

    def deriving(self, definitions: Mapping[str, str] | Iterable[str], columns: Any) -> "Multibox":
        """The same list, with more columns on offer. A formula is paid for once a box tests it.

        Parameters
        ----------
        definitions : dict, or list of "NAME = EXPRESSION"
            Each may use those before it. One that no box tests may be defined anew.
        columns : dataframe, array or list of names
            What the formulas may use. The target's columns must not be among them.

        Examples
        --------
        >>> rules = Multibox.from_sql("load > 0.4").deriving(["load = x0 / x1"], ["x0", "x1"])
        >>> rules.classify([[50, 100], [50, 0]]).tolist()
        [True, False]
        """
        listed = [definitions] if isinstance(definitions, str) else definitions
        pairs = list(listed.items() if isinstance(listed, Mapping) else map(split_definition, listed))
        if not pairs:
            return self
        are_names = isinstance(columns, list | tuple | Mapping | Set) and all(
            isinstance(c, str) for c in columns
        )
        names = list(columns) if are_names else column_names(columns)
        rules = self
        for name, expression in pairs:
            rules = offering.with_definition(rules, name, expression, names)
        return rules if are_names else rules.matched(columns)

    def offering(self, derived: Derived | None) -> "Multibox":
        """The same list, with the derived columns of another on offer too.

        Parameters
        ----------
        derived : Derived or None
            A formula takes the place of one with its name, unless a box tests that.

        Examples
        --------
        >>> Multibox().offering(Multibox.from_sql("x0 / x1 > 2").derived).derived.outputs
        ('x0 / x1',)
        """
        return reduce(offering.with_derivation, derived.derivations if derived else (), self)

    def matched(self, X: Any) -> "Multibox":
        """Rules that were read from SQL, in the names and types of a table. Others stay as they are.

        It is done whenever rules meet a table, and refuses where an engine would pick other rows.

        Parameters
        ----------
        X : dataframe or array
            Columns are found by name; an array's are x0, x1, ...

        Examples
        --------
        >>> print(Multibox.from_sql("X0 IN ('7995')").matched([[7995], [5411]]).boxes[0])
        True if x0 is 7995
        """
        if not (self.assumed or self.derived):
            return self
        return matching.matched(
            self, column_names(X), lambda name: self.markers_of(name).blank(as_table(X, [name])[name])
        )

    def renamed(self, names: Mapping[str, str]) -> "Multibox":
        """The same list on columns with other names.

        Parameters
        ----------
        names : dict
            From old names to new, for the table's own columns.

        Examples
        --------
        >>> Multibox.from_sql("x0 > 900").renamed({"x0": "amount"}).columns
        ['amount']
        """
        derived = self.derived.outputs if self.derived else ()
        names = {old: new for old, new in names.items() if old != new and old not in derived}
        if not names:
            return self
        boxes = [
            replace(
                box, conditions=[replace(c, column=names.get(c.column, c.column)) for c in box.conditions]
            )
            for box in self.boxes
        ]
        assumed = matching.renamed_assumptions(self.assumed, names)
        return replace(
            self, boxes=boxes, derived=self.derived and self.derived.renamed(names), assumed=assumed
        )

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
        """`table` with the `markers` missing in every column, or the same object if it holds none.

        Parameters
        ----------
        table : Table
            It is not changed.

        Examples
        --------
        >>> from luckybox.table.read_options import ReadOptions
        >>> rules = Multibox().with_origin(reading=ReadOptions(missing=["-999"]))
        >>> rules.as_read(as_table([[-999], [5]]))["x0"].values.tolist()
        [nan, 5.0]
        """
        if not (self.origin.reading.missing or self.origin.reading.missing_in):
            return table
        numeric = {each.column for each in self.conditions if each.kind == "numbers"}
        numeric.update(
            name for each in (self.derived.formulas if self.derived else ()) for name in each.sizes
        )
        columns = []
        for column in table:
            is_text = isinstance(column, Categories)
            named = self.named_values(column.name) if is_text else ()
            read = self.markers_of(column.name).without(named).blank(column)
            if read is not column and isinstance(read, Categories) and column.name in numeric:
                read = as_numbers(read)
            columns.append(read)
        return table if columns == list(table) else Table(columns, table.n_rows)

    def table(self, X: Any) -> Table:
        """The columns that the boxes test, as they see them: markers missing, and derived ones added.

        Parameters
        ----------
        X : dataframe or array
            Columns are found by name; an array's are x0, x1, ...

        Examples
        --------
        >>> Multibox.from_sql("x0 > 900").table([[20, 1]]).names
        ['x0']
        """
        return self.matched(X)._tested(X)

    def _tested(self, X: Any) -> Table:
        table = self.as_read(as_table(X, self.columns))
        return self.used_derived.extend(table) if self.used_derived else table

    def decide(self, X: Any) -> NDArray[np.signedinteger]:
        """For each row, the index in `boxes` of the box that decides it, or -1 where none does.

        Parameters
        ----------
        X : dataframe or array
            Columns are found by name; an array's are x0, x1, ...

        Examples
        --------
        >>> Multibox.from_sql("x0 > 900").decide([[20], [1500]]).tolist()
        [-1, 0]
        """
        rules = self.matched(X)
        table = rules._tested(X)
        return cover.decide(rules.boxes, lambda boxes: cover.inside(boxes, table), table.n_rows)

    def classify(self, X: Any) -> np.ndarray:
        """An array with each row's label, None where the list abstains.

        Parameters
        ----------
        X : dataframe or array
            Columns are found by name; an array's are x0, x1, ...

        Examples
        --------
        >>> Multibox.from_sql("x0 > 900").classify([[20], [1500]]).tolist()
        [False, True]
        """
        answers = self.answers
        native = {type(answer) for answer in answers} in ({int}, {float}, {bool})
        return np.array(answers, dtype=None if native else object).take(self.decide(X))

    # The modules below load on first use: predicting needs no sqlglot, pydantic or Matplotlib.

    @staticmethod
    def from_sql(sql: str, dialect: str = "duckdb") -> "Multibox":
        """Read rules from SQL.

        Parameters
        ----------
        sql : str
            A `CASE` expression, or a bare condition, which answers True and False.
        dialect : str
            "duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery" or "snowflake".

        Examples
        --------
        >>> print(Multibox.from_sql("age BETWEEN 18 AND 25").boxes[0])
        True if age >= 18 and age <= 25
        """
        from luckybox.rules.sql.reading import from_sql

        return from_sql(sql, dialect)

    def to_sql(self, dialect: str = "duckdb") -> str:
        """A `CASE` expression that picks the same rows as `classify`.

        Parameters
        ----------
        dialect : str
            "duckdb", "sqlite", "postgres", "mysql", "spark", "bigquery" or "snowflake".

        Examples
        --------
        >>> print(Multibox.from_sql("x0 > 900").to_sql("sqlite"))
        CASE
          WHEN `x0` > 900 THEN TRUE
          ELSE FALSE
        END
        """
        from luckybox.rules.sql.writing import to_sql

        return to_sql(self, dialect)

    def to_polars(self) -> "polars.Expr":
        """A Polars expression, named `prediction`, that picks the same rows as `classify`.

        Examples
        --------
        >>> import polars as pl
        >>> pl.DataFrame({"x0": [1500]}).select(Multibox.from_sql("x0 > 900").to_polars()).item()
        True
        """
        from luckybox.rules.python.dataframes import to_polars

        return to_polars(self)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Multibox":
        """Read saved rules. No code is ever run.

        Parameters
        ----------
        path : str or path
            A `.json` rule file or a `.sql` file.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     Multibox(default="ok").save(f"{folder}/rules.json")
        ...     print(Multibox.load(f"{folder}/rules.json"))
        Otherwise: ok
        """
        from luckybox.rules.rule_file import load

        return load(path)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a rule file, whole or not at all.

        Parameters
        ----------
        path : str or path
            A name that ends in `.sql` gets just the `CASE` expression.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     Multibox.from_sql("x0 > 900").save(f"{folder}/rules.json")
        """
        from luckybox.rules.rule_file import save

        save(self, path)

    def plot(self, X: Any, y: Any) -> "Figure":
        """A Matplotlib figure with a picture of each box.

        Parameters
        ----------
        X : dataframe or array
            Columns are found by name; an array's are x0, x1, ...
        y : array-like
            Each row's label.

        Examples
        --------
        >>> figure = Multibox.from_sql("x0 > 900").plot([[20, 1], [1500, 2]], [False, True])
        """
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
        otherwise = ("Otherwise", "no answer" if self.default is None else str(self.default))
        return [*reversed(lines), otherwise, *(("Where", each) for each in self.definitions)]
