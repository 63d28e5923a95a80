"""A file as a dataset: all of it, or a stated random sample where it is too large for memory."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from luckybox.errors import InputError
from luckybox.files import cell_formats
from luckybox.files.fetching import Numbered, clean_text, fetch, fetch_clean
from luckybox.files.infer_types import Need, Settler
from luckybox.files.source import Source
from luckybox.files.unmatched_options import require_matches
from luckybox.table.amounts import (
    LARGEST,
    ONE_ARM,
    Quantity,
    baseline_first,
    class_of_interest,
    class_test,
    per_case,
)
from luckybox.table.arrays import categories_of, has_long_numbers, level_of, recoded
from luckybox.table.columns import Categories, Column, Level, Table
from luckybox.table.database import errors, join_as_written, literal
from luckybox.table.dataset import Dataset
from luckybox.table.preparation import apart, assemble
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import (
    MOST_CLASSES,
    check_class_count,
    folded,
    is_measurement,
    listing,
    look_alikes,
)
from luckybox.table.shuffle import first_rows
from luckybox.table.target import Target

MOST_CELLS_IN_MEMORY = 250_000_000
SAMPLE_CELLS = 20_000_000

_BYTES_A_CELL = 32
"""A cell is held twice while it is read, and the search needs room too."""
_GLANCE_ROWS = 20_000
_FEW_CLASSES = 10
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})(\.0*)?").fullmatch
_DECIMAL = re.compile(r"[-+]?(0|[1-9][0-9]*)?(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?").fullmatch
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Roles:
    """Which columns are what."""

    target: str
    group: str | None = None
    time: str | None = None
    independent: bool = False
    leave_out: Sequence[str] = ()
    quantity: Quantity | None = None


class Spelling(NamedTuple):
    """A label as a file has it."""

    cell: Any
    text: str
    n_rows: int


def read_dataset(
    path: str | os.PathLike[str], target: str, *, options: ReadOptions | None = None, **roles: Any
) -> Dataset:
    """All rows of a CSV, TSV, JSON Lines, Parquet or spreadsheet file. `roles` are those of `Roles`."""
    with Source(path, options) as source:
        return Reader(source, Roles(target, **roles)).dataset()


class Reader:
    """Reads one source for one purpose.

    `needs` and `answers` are what some rules ask of columns and labels. Unless it is `learning`, a dirty
    column that nothing needs is no error.
    """

    def __init__(
        self,
        source: Source,
        roles: Roles,
        needs: Mapping[str, Need] | None = None,
        answers: Collection[Level] = (),
        learning: bool = True,
    ) -> None:
        quantity = roles.quantity
        answers = () if quantity else answers  # a segment's answer is no label
        self.source, self.roles, self._answers, self._learning = source, roles, answers, learning
        needs = dict(needs or {})
        source.adopt(needs)
        names = source.aliases
        if not roles.target:
            raise InputError(f"Name the column of labels with --target. There are {listing(names, 30)}.")
        with source.noted():
            self.target = Target.parse(roles.target, names)
            # Where the target is an amount, the labels are its arms.
            between = Target.parse(quantity.between, names) if quantity and quantity.between else None
        self._labelling = (between or Target(ONE_ARM, ())) if quantity else self.target
        self.between = between.name if between else None
        self.count = source.find(quantity.count) if quantity and quantity.count else None
        outcome = apart(
            self.target.columns, between.columns if between else (), [self.count] if self.count else ()
        )
        if used := [name for name in needs if name in outcome]:
            raise InputError(f"The rules test {used[0]!r}, which gives the target; choose another target.")
        self.names = [name for name in names if name not in outcome]
        self.group, self.time = (source.find(name) if name else None for name in (roles.group, roles.time))
        if both := {self.group, self.time} & set(outcome):
            raise InputError(f"{both.pop()!r} gives the target, so it cannot be the --group or --time too.")
        self.left_out = set(map(source.find, roles.leave_out))
        self.left_out |= {name for name in (self.group, self.time) if name}
        optional = (self.left_out if learning else set(self.names)) - {*needs, self.time}
        if not (self.target.expression or quantity):
            needs[self.target.name] = Need(
                listed=frozenset(each for each in answers if isinstance(each, str))
            )
        require_matches(source)
        self.settler = Settler(source, needs, optional - set(outcome))
        if quantity and not self.target.expression:
            self.target = self._as_amount(self.target.name)

    @property
    def rows_that_fit(self) -> int | None:
        """The size of a sample to work on, or None if the whole table fits in memory."""
        if self.source.n_cells <= min(MOST_CELLS_IN_MEMORY, self.source.memory / _BYTES_A_CELL):
            return None
        return max(1_000, SAMPLE_CELLS // max(10, len(self.source.aliases)))

    def dataset(self, n_rows: int | None = None) -> Dataset:
        """Every labelled row, or a random `n_rows` of them, which are the same ones every time."""
        if n_rows is None or n_rows >= self.n_labelled:
            self._refuse_many_classes()
            return self._dataset("raw")
        data = self._dataset(self._rows_at(first_rows(self.n_labelled, n_rows)))
        stated = f"Working on a random sample of {n_rows:,} of the table's {self.n_labelled:,} labelled rows."
        return replace(data, notes=(stated, *data.notes))

    def columns_at(self, places: Sequence[int] | NDArray[np.integer], names: Sequence[str]) -> Dataset:
        """The labelled rows at `places`, in that order, with only the columns `names` and the labels."""
        distinct, order = np.unique(np.asarray(places, dtype=np.intp), return_inverse=True)
        return self._columns_of(self._rows_at(distinct), names).take(order)

    def first_labelled(self, n_rows: int, names: Sequence[str]) -> Dataset:
        """`columns_at` for the first `n_rows` labelled rows. Below those, only the labels are read."""
        query = f"CREATE OR REPLACE TABLE top AS FROM {self.labelled_rows()} LIMIT {n_rows}"
        self.run(lambda: self.source.database.execute(query))
        return self._columns_of("top", names)

    def label_sql(self) -> str:
        """SQL for a row's label, as `labels` takes it."""
        labelling = self._labelling
        if not labelling.columns:
            label = literal(ONE_ARM)
        else:
            label = self._sql(labelling) if labelling.expression else self.settler.key_sql(labelling.name)
        if not self.roles.quantity:
            return label
        return f"(CASE WHEN abs({self.amount_sql()}) <= {LARGEST} THEN {label} END)"

    @property
    def label_name(self) -> str:
        return self._labelling.name

    def amount_sql(self) -> str:
        """SQL for a row's amount, where the target is one."""
        total = f"({self._sql(self.target)})::DOUBLE"
        return f"({total} / nullif({self.settler.present_sql(self.count)}, 0))" if self.count else total

    def is_measured(self) -> bool:
        """Whether the top of the target looks like an amount rather than classes."""
        if not self.target.expression and self.target.name in self.settler.as_text:
            return False
        if self._n_top_labels() <= _FEW_CLASSES:
            return False
        cell = f"TRY_CAST({self.label_sql()} AS DOUBLE)"
        query = f"SELECT coalesce({cell}, 'nan') AS cell FROM raw LIMIT {_GLANCE_ROWS}"
        cells = self.run(lambda: self.source.database.execute(query).fetchnumpy()["cell"])
        return is_measurement(categories_of(self.target.name, np.asarray(cells)))

    def _sql(self, target: Target) -> str:
        return target.sql({name: self.settler.present_sql(name) for name in target.columns})

    def _as_amount(self, name: str) -> Target:
        """A column of text gives the rate of one class."""
        if (kind := self.settler.form(name).kind) == "dates":
            raise InputError(f"The target {name!r} holds dates; give a number, such as a count of days.")
        if kind != "text":
            return self.target
        query = (
            f"SELECT {self.settler.sql(name)} AS cell, count(*) FROM raw WHERE cell IS NOT NULL GROUP BY cell"
        )
        counts = dict(
            self.run(lambda: self.source.database.execute(f"{query} LIMIT {MOST_CLASSES}").fetchall())
        )
        if not counts:
            raise InputError(f"The target {name!r} is empty in every row; choose another.")
        return Target.parse(class_test(name, class_of_interest(name, counts)), self.source.aliases)

    def labels(self, counts: Mapping[Any, int]) -> dict[Any, Level | None]:
        """The label that each value of `label_sql` stands for, given how many rows have it."""
        name, expression = self.label_name, self._labelling.expression
        as_typed = self.source.is_typed or expression or name in self.settler.as_text
        if as_typed:
            meant = {cell: level_of(name, cell) for cell in counts}
        else:  # a boolean is printed as True, so only that spelling comes back as it was typed
            truths = ("true", "false") if self.source.as_json else ("True", "False")
            meant = meanings(counts, self._answers, truths)
        if self.source.is_typed and not expression:  # text is blanked as it is read
            marked = self.source.options.markers(name).among_labels(self._answers).numbers
            meant = {cell: None if label in marked else label for cell, label in meant.items()}
        if "NA" in meant.values() and not as_typed and not self._answers and self._learning:
            raise InputError(
                f"The target {name!r} has the label 'NA'; say --missing {shlex.quote(f'{name}=NA')} if it "
                f"stands for no value, as in R, or --text {shlex.quote(name)} if it is a class."
            )
        meant = as_answered(meant, set(self._answers))
        totals: Counter[Level] = Counter()
        for cell, label in meant.items():
            if label is not None:
                totals[label] += counts[cell]
        if len(totals) > MOST_CLASSES:  # about to be refused for that
            return meant
        spelt = settle_case(name, totals, self._answers, self.source.options.label_case)
        return {cell: None if label is None else spelt[label] for cell, label in meant.items()}

    @cached_property
    def spellings(self) -> list[Spelling]:
        """The values of `label_sql` that stand for a label."""
        rows = self.run(
            lambda: self.source.database.execute(
                f"SELECT label, label::VARCHAR, count(*) FROM (SELECT {self.label_sql()} AS label FROM raw) "
                f"WHERE label IS NOT NULL GROUP BY label LIMIT {2 * MOST_CLASSES + 2}"
            ).fetchall()
        )
        labels = self.labels({cell: n for cell, _, n in rows})
        check_class_count(self.label_name, max(len(set(labels.values()) - {None}), len(rows) // 2))
        return [Spelling(cell, text, n) for cell, text, n in rows if labels[cell] is not None]

    @property
    def n_labelled(self) -> int:
        return sum(each.n_rows for each in self.spellings)

    def labelled_rows(self) -> str:
        """SQL for the rows that have a label, each with its `place` among them."""
        listed = ", ".join(literal(each.text) for each in self.spellings)
        return (
            "(SELECT *, row_number() OVER () - 1 AS place FROM raw "
            f"WHERE ({self.label_sql()})::VARCHAR IN ({listed}))"
        )

    def _refuse_many_classes(self) -> None:
        """The top of a long table shows an ID as target, before millions of labels are fetched."""
        if self.source.n_rows > _GLANCE_ROWS:
            check_class_count(self.label_name, self._n_top_labels() // 2)  # a class may be spelt in two ways

    def _n_top_labels(self) -> int:
        if self._is_label_a_column and (cells := self.source.clean_top(_GLANCE_ROWS)):
            return len(clean_text(self.settler, cells, self.target.name).levels)
        top = f"(FROM raw LIMIT {_GLANCE_ROWS})"
        query = f"(SELECT DISTINCT {self.label_sql()} AS label FROM {top} WHERE label IS NOT NULL)"
        return self.run(lambda: self.source.count(query))

    @property
    def _is_label_a_column(self) -> bool:
        return not (self.roles.quantity or self.target.expression)

    def _rows_at(self, places: NDArray[np.intp]) -> str:
        database = self.source.database
        database.register("places", {"place": np.array(places)})
        # Left to guess at sizes, DuckDB may hash the whole table instead of the places.
        join_as_written(database)
        query = f"FROM {self.labelled_rows()} SEMI JOIN places USING (place) ORDER BY place"
        self.run(lambda: database.execute(f"CREATE OR REPLACE TABLE chosen AS {query}"))
        return "chosen"

    def _columns_of(self, rows: str, names: Sequence[str]) -> Dataset:
        columns, numbered = self.run(
            lambda: fetch(self.settler, [*names, *self._amount_columns], {"label": self.label_sql()}, rows)
        )
        codes, cells = numbered["label"]
        # What a label means, and which spelling is kept, depends on the whole table.
        label_of = self.labels({each.cell: each.n_rows for each in self.spellings})
        labels = recoded(self.label_name, codes, [label_of[cell] for cell in cells])
        table = Table(columns, len(labels))
        if not self.roles.quantity:
            return Dataset(table, labels)
        amount = self.target.amounts(table)
        if self.count:
            amount = per_case(amount, table[self.count])[0]
        return Dataset(table.select(names), baseline_first(labels), amount=amount)

    @property
    def _amount_columns(self) -> list[str]:
        return [*self.target.columns, *filter(None, [self.count])] if self.roles.quantity else []

    @property
    def _aside(self) -> Sequence[str]:
        """The columns that an expression for the classes is made from."""
        return self.target.columns if self.target.expression and not self.roles.quantity else ()

    def _dataset(self, rows: str) -> Dataset:
        columns, labels, groups = self._fetch(rows)
        for column in columns:
            if self._learning and column.name not in self.left_out and has_long_numbers(column):
                self.settler.note_merging(column.name, rows)
        table = Table(columns, len(labels))
        times = table[self.time] if self.time else None
        data = assemble(
            table.select(self.names),
            labels if self._labelling.columns else None,
            groups,
            times,
            self.roles.independent,
            self.left_out,
            self._learning,
            self.target.amounts(table) if self.roles.quantity else None,
            table[self.count] if self.count else None,
            table.select(self._aside),
        )
        return replace(data, notes=(*data.notes, *self.settler.notes))

    def run(self, query: Callable[[], Any]) -> Any:
        """`Settler.run`, for a query that also computes the labels."""

        def blamed() -> Any:
            try:
                return query()
            except (errors().BinderException, errors().ConversionException) as error:
                computed = [each for each in (self.target, self._labelling) if each.expression]
                raise computed[0].failure(error) if computed else error from None

        return self.settler.run(blamed)

    def _keys(self) -> dict[str, str]:
        member = {"member": self.settler.key_sql(self.group)} if self.group else {}
        return {"label": self.label_sql()} | member

    def _fetch_clean(self, names: Sequence[str]) -> tuple[dict[str, Column], dict[str, Numbered]]:
        """Whichever of the columns and the `_keys` the quick pass can read."""
        if (cells := self.source.clean_cells()) is None:
            return {}, {}
        named = {"label": self.target.name if self._is_label_a_column else None, "member": self.group}
        keys = {key: clean_text(self.settler, cells, name) for key, name in named.items() if name}
        numbered = {key: (each.codes, list(each.levels)) for key, each in keys.items()}
        return fetch_clean(self.settler, cells, names), numbered

    def _fetch(self, rows: str) -> tuple[list[Column], Categories, Categories | None]:
        names = [*self.names, *self._amount_columns, *self._aside]
        found, numbered = self.run(lambda: self._fetch_clean(names)) if rows == "raw" else ({}, {})

        def the_rest() -> tuple[list[Column], dict[str, Numbered]]:
            keys = {key: value for key, value in self._keys().items() if key not in numbered}
            return fetch(self.settler, [name for name in names if name not in found], keys, rows)

        other_columns, other_keys = self.run(the_rest)
        found |= {column.name: column for column in other_columns}
        columns, numbered = [found[name] for name in names], numbered | other_keys
        codes, cells = numbered["label"]
        counts = np.bincount(codes + 1, minlength=len(cells) + 1)[1:].tolist()
        label_of = self.labels(dict(zip(cells, counts, strict=True)))
        labels = recoded(self.label_name, codes, [label_of[cell] for cell in cells])
        return columns, labels, recoded(self.group, *numbered["member"]) if self.group else None


def meanings(
    cells: Collection[str], answers: Collection[Level], truths: Collection[str]
) -> dict[str, Level | None]:
    """Numbers or booleans if all are, and otherwise text as typed, so that yes and no stay yes and no.

    `truths` are the spellings that make booleans. Rules that answer in text have labels read as text.
    """
    if any(isinstance(answer, str) for answer in answers):
        return {cell: cell for cell in cells}
    values = {cell: _value(cell) if answers or cell in truths else _number(cell) for cell in cells}
    if not answers and any(isinstance(each, float) and str(each) != cell for cell, each in values.items()):
        return {cell: cell for cell in cells}  # 1.10 is no 1.1
    others = [cell for cell, value in values.items() if value is None]
    if len(others) < len(values) and all(map(cell_formats.is_missing, others)):
        return values
    return {cell: cell for cell in cells}


def as_answered(meant: Mapping[Any, Level | None], answers: Collection[Level]) -> dict[Any, Level | None]:
    """Labels in the rules' spelling. One file's TRUE is another's boolean, and a third's 1."""
    held = set(meant.values())
    absent = {_value(str(answer)): answer for answer in answers if answer not in held}
    absent.pop(None, None)
    return {
        cell: label if label in answers else absent.get(_value(str(label)), label)
        for cell, label in meant.items()
    }


def settle_case(
    name: str, counts: Mapping[Level, int], answers: Collection[Level], choice: str | None
) -> dict[Level, Level]:
    """What each label becomes. Of those that differ only by case, the rules' or the commonest is kept."""
    texts = [label for label, _ in Counter(counts).most_common() if isinstance(label, str)]
    spellings = [*(answer for answer in answers if isinstance(answer, str)), *texts]
    told_apart = look_alikes(list(answers)) is not None
    if choice == "keep" or told_apart:
        return {label: label for label in counts}
    pair = look_alikes([each for each in spellings if folded(each) not in _BOOLEANS])
    if pair and choice is None:
        raise InputError(
            f"The target {name!r} has labels that differ only by case or a final period, {listing(pair)}; "
            "say --label-case merge if they are one class, or --label-case keep."
        )
    kept = {folded(each): each for each in reversed(spellings)}
    return {label: kept[folded(label)] if isinstance(label, str) else label for label in counts}


def _value(cell: str) -> Level | None:
    return _BOOLEANS.get(cell.lower(), _number(cell))


def _number(cell: str) -> Level | None:
    if _WHOLE(cell):
        return int(cell.partition(".")[0])
    return float(cell) if _DECIMAL(cell) and cell_formats.PLAIN.fits(cell) else None
