"""The rows of an analysis: given in memory, or in a file that is read, sampled or streamed as needed."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from threading import RLock
from typing import TYPE_CHECKING, Any

from luckybox.certificate import Certificate, Certifier, grid
from luckybox.certificate.certificate import Basis
from luckybox.certificate.code import MOST_SHUFFLED
from luckybox.certificate.counting import MemoryRows
from luckybox.certificate.evidence import Rows
from luckybox.certificate.reserve import Reserve
from luckybox.errors import InputError
from luckybox.guards import seal as sealing
from luckybox.guards import seen_tables
from luckybox.rules import Multibox
from luckybox.rules.provenance import Provenance, Seal
from luckybox.table import Dataset, Table, as_labels, prepare
from luckybox.table.amounts import Quantity
from luckybox.table.preparation import as_times, is_measured, split_names
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import folded
from luckybox.table.target import find_column

if TYPE_CHECKING:
    from luckybox.files.reader import Reader
    from luckybox.files.source import Source

STREAMED_CELLS = 20_000_000
"""Past this size a table that need not be held is counted where it lies."""

Watcher = Callable[["Source", str], AbstractContextManager[None]]
"""Shows the progress of what is done with a source, given a word for it."""


@dataclass(frozen=True)
class Request:
    """What the user says of a table now. Whatever is left unsaid is as the rules remember it."""

    target: Any = None
    group: Any = None
    time: Any = None
    independent: bool = False
    leave_out: Sequence[str] = ()
    sample: int | None = None
    as_amount: bool | None = False
    """Whether the target is a number to average. None leaves that to what it looks like."""
    between: Any = None
    count: str | None = None
    weight: str | None = None

    def over(self, origin: Provenance, names: Sequence[str]) -> "Request":
        """This request with its gaps filled, on a table with these columns."""
        known = set(map(folded, names))
        left_out = [
            *(name for name in origin.left_out if folded(name) in known),
            *split_names(self.leave_out, names),
        ]
        known_as = origin.quantity or Quantity()
        between, count = (
            known_as.between if self.between is None else self.between,
            self.count or known_as.count,
        )
        as_amount = self.as_amount
        if origin.quantity or between is not None or count:
            as_amount = True
        elif as_amount is None and origin.target:  # rules that were begun on classes stay with them
            as_amount = False
        weight = origin.weight if self.weight is None else self.weight
        return Request(
            origin.target if self.target is None else self.target,
            origin.group if self.group is None and not self.independent else self.group,
            origin.time if self.time is None else self.time,
            self.independent or (origin.independent and self.group is None),
            tuple(dict.fromkeys(find_column(name, names) for name in left_out)),
            origin.sample if self.sample is None else self.sample,
            as_amount=as_amount,
            between=between,
            count=count,
            weight=find_column(weight, names) if weight else None,
        )


class TableRows:
    """What all rows offer. `facts` are what rules made on them are to remember."""

    held: Dataset
    """Those in memory, sealed ones included."""

    def __init__(self, **facts: Any) -> None:
        self.facts, self._lock = facts, RLock()
        self.sealed_table = lru_cache(maxsize=1)(lambda seal: sealing.sealed_table(seal, self.held))
        self._visible = lru_cache(maxsize=1)(self._unsealed)
        self._certifier = lru_cache(maxsize=1)(Certifier)

    @property
    def n_rows(self) -> int:
        """Of the whole table."""
        return self.held.n_rows

    @property
    def is_sample(self) -> bool:
        """Whether `held` has only some of the rows."""
        return False

    @property
    def is_loaded(self) -> bool:
        """Whether `held` is read anyway, so that asking for it costs nothing more."""
        return True

    @property
    def notes(self) -> Sequence[str]:
        return self.held.notes

    def matched(self, rules: Multibox) -> Multibox:
        """`rules`, with what they took for granted of the columns settled."""
        return rules.matched(self.held.table)

    def has_been_seen_by(self, rules: Multibox) -> bool:
        return seen_tables.has_seen(rules, self.held)

    def seen_by(self, rules: Multibox) -> Multibox:
        """`rules`, remembering this table."""
        n_columns = max(rules.origin.n_columns, len(self.held.table.names))
        return seen_tables.as_seen(rules, self.held).with_origin(n_columns=n_columns)

    def certify_held(self, rules: Multibox, delta: float, basis: Basis) -> Certificate:
        """On the rows in memory that no seal hides."""
        with self._lock:
            return self._certifier(self.visible(rules), delta, basis).certify(rules)

    def certify_all(self, rules: Multibox, delta: float, basis: Basis) -> Certificate:
        return self.certify_held(rules, delta, basis)

    def counted(self, rules: Multibox) -> Dataset | None:
        """The rows that a certificate rests on, or None where they are streamed."""
        return self.visible(rules)

    def reserve(self, rules: Multibox, delta: float) -> Reserve | None:
        """What splits the `counted` rows for a search. It shares its work with their certificates."""
        if (data := self.counted(rules)) is None:
            return None
        with self._lock:
            rows = self._certifier_of(data, delta, "seen").rows
        assert isinstance(rows, MemoryRows)
        return rows.reserve

    @contextmanager
    def counting(self, rules: Multibox, delta: float, basis: Basis, visible: bool = False) -> Iterator[Rows]:
        """What counts lists like `rules` on the `counted` rows, or just on the `visible` ones."""
        data = self.visible(rules) if visible else self.counted(rules)
        assert data is not None
        with self._lock:
            is_held = visible or sealing.closed_seal(rules)
            yield (self._certifier if is_held else self._certifier_of)(data, delta, basis).rows

    def _certifier_of(self, data: Dataset, delta: float, basis: Basis) -> Certifier:
        return self._certifier(data, delta, basis)

    def visible(self, rules: Multibox) -> Dataset:
        """The rows in memory that may be looked at: one object, for as long as they stay the same."""
        with self._lock:
            return self._visible(sealing.closed_seal(rules), rules.origin.left_out)

    def _unsealed(self, seal: Seal | None, left_out: tuple[str, ...]) -> Dataset:
        data = sealing.visible_rows(seal, self.sealed_table(seal)) if seal else self.held
        return replace(data, left_out=data.left_out.union(left_out)) if left_out else data


class HeldRows(TableRows):
    """Rows that were given in memory."""

    def __init__(self, data: Dataset, **facts: Any) -> None:
        self.held = data
        super().__init__(**facts)

    @classmethod
    def of_dataset(cls, data: Dataset, rules: Multibox) -> "HeldRows":
        """`data`, its columns in the roles that `rules` remember for them."""
        origin, table = rules.origin, rules.as_read(data.table)
        if origin.target in table.names and origin.target not in rules.columns:
            table = table.select(name for name in table.names if name != origin.target)
        if data.groups is None and not data.independent and origin.group and origin.group in table:
            groups = as_labels(table[origin.group])
            data = replace(data, groups=groups, left_out=data.left_out | {origin.group})
        if data.times is None and origin.time and origin.time in table:
            times = as_times(table[origin.time], table.n_rows)
            data = replace(data, times=times, left_out=data.left_out | {origin.time})
        if data.weights is None and origin.weight and origin.weight in table:
            data = replace(data, table=table).weighted_by(origin.weight)
            table = data.table
        independent = data.independent or (origin.independent and data.groups is None)
        facts: dict[str, Any] = {"independent": independent}
        if data.amount is not None:
            facts["quantity"] = origin.quantity or Quantity(data.between)
        elif origin.quantity:
            raise InputError("These rules are segments of an amount, and this table's target is classes.")
        return cls(replace(data, table=table, independent=independent), **facts)

    @classmethod
    def of_example(cls, example: Dataset, request: Request, rules: Multibox, learning: bool) -> "HeldRows":
        """A built-in table, whose own labels are the target unless another is named."""
        whole = Table([*example.table, *example.outcome_columns], example.n_rows)
        target = request.target or rules.origin.target or example.target.name
        if target == example.target.name and request.between is None and not rules.origin.target:
            request = replace(request, between=example.between)
        rows = cls.of_frame(whole, replace(request, target=target), rules, learning)
        return cls(replace(rows.held, notes=(*example.notes, *rows.held.notes)), **rows.facts)

    @classmethod
    def of_frame(cls, frame: Any, request: Request, rules: Multibox, learning: bool = True) -> "HeldRows":
        """A dataframe or an array, screened as a file would be."""
        from luckybox.table.frames import column_names

        asked = request.over(rules.origin, column_names(frame))
        as_amount = is_measured(frame, asked.target) if asked.as_amount is None else asked.as_amount
        data = prepare(
            frame,
            asked.target,
            group=asked.group,
            time=asked.time,
            independent=asked.independent,
            leave_out=asked.leave_out,
            learning=learning,
            as_amount=as_amount,
            between=asked.between,
            count=asked.count,
        )
        # Only a name means anything to a later command; values given directly have none in the table.
        roles = {"target": data.target, "group": data.groups, "time": data.times}
        named: dict[str, Any] = {
            role: column.name
            for role, column in roles.items()
            if column and isinstance(getattr(asked, role), str)
        }
        if as_amount:
            between = data.between if isinstance(asked.between, str) else None
            named["quantity"] = _quantity(rules, between, asked.count)
            if asked.count and "target" in named:  # the amount is named for both
                named["target"] = asked.target
        # The rules hold what the user left out, so that it can be taken back in.
        left_out = data.left_out.difference(asked.leave_out)
        return cls(
            replace(data, table=rules.as_read(data.table), left_out=left_out).weighted_by(asked.weight),
            **named,
            weight=asked.weight,
            independent=asked.independent,
            left_out=asked.leave_out,
        )


class FileRows(TableRows):
    """The rows of a file. They are loaded when first needed: all of them, or a sample of a huge table.

    Unless it is `learning`, a dirty column that `rules` do not test is no error.
    """

    def __init__(
        self,
        table: str | Dataset,
        request: Request,
        options: ReadOptions,
        rules: Multibox,
        learning: bool = True,
        watcher: Watcher = lambda source, doing: nullcontext(),
    ) -> None:
        from luckybox.files.matching import matched_to_source
        from luckybox.files.reader import Roles

        self._table, self._options, self._given = table, options, rules
        self._learning, self._watcher = learning, watcher
        self._open, self._counting = ExitStack(), RLock()
        weakref.finalize(self, self._open.close)
        source = self._source
        asked = request.over(rules.origin, list(source.aliases))
        if asked.sample is not None and asked.sample < 2:
            raise InputError(f"--sample takes a number of rows, such as 100000, not {asked.sample}.")
        target, self._weight = asked.target or source.usual_target, asked.weight
        self._roles = Roles(target, asked.group, asked.time, asked.independent, asked.leave_out)
        with source.explained():
            self._rules = rules = matched_to_source(rules, source)
            if asked.as_amount or (
                asked.as_amount is None and self._reader_for(rules, learning).is_measured()
            ):
                self._roles = replace(self._roles, quantity=Quantity(asked.between, asked.count))
            self._reader = reader = self._reader_for(rules, learning)
            # A seal is of certain rows, whatever this machine could hold or this command asks for.
            seal = sealing.closed_seal(rules)
            self._n_held = seal.sample if seal else asked.sample or reader.rows_that_fit
            # The reserve and the grid test need the rows in memory, and apply only up to so many.
            most = MOST_SHUFFLED if rules.origin.found else grid.MOST_ROWS
            self._holds_all = (
                source.n_cells <= STREAMED_CELLS
                or bool(reader.count)
                or (not reader.rows_that_fit and _has_at_most(reader, most))
            )
        self._whole_without = lru_cache(maxsize=1)(
            lambda names: replace(self._whole, left_out=self._whole.left_out.union(names))
        )
        self._whole_certifier = lru_cache(maxsize=1)(Certifier)
        super().__init__(
            target=reader.target.name,
            quantity=self._roles.quantity and _quantity(rules, reader.between, reader.count),
            group=reader.group,
            time=reader.time,
            independent=asked.independent,
            reading=source.options,
            left_out=asked.leave_out,
            sample=asked.sample,
            weight=asked.weight,
        )

    @cached_property
    def held(self) -> Dataset:  # type: ignore[override]
        return self._load(self._n_held)

    @cached_property
    def n_rows(self) -> int:
        if self._n_held is None:
            return self.held.n_rows
        with self._working("Reading"):
            return self._reader.n_labelled

    @property
    def is_sample(self) -> bool:
        return self._n_held is not None and self._n_held < self.n_rows

    @property
    def is_loaded(self) -> bool:
        return self._learning or "held" in vars(self)

    @property
    def notes(self) -> Sequence[str]:
        if self.is_loaded:
            return self.held.notes
        return self._whole.notes if "_whole" in vars(self) else self._reader.settler.notes

    def matched(self, rules: Multibox) -> Multibox:
        return replace(self._rules, origin=rules.origin) if rules == self._given else super().matched(rules)

    def has_been_seen_by(self, rules: Multibox) -> bool:
        if not self._is_streamed(rules):
            return seen_tables.has_seen(rules, self._whole)
        with self._working("Comparing"):
            return seen_tables.has_seen_file(rules, self._reader)

    def seen_by(self, rules: Multibox) -> Multibox:
        rules = super().seen_by(rules)
        if not self.is_sample:
            return rules
        with self._working("Reading"):
            return seen_tables.as_seen_file(rules, self._reader)

    def certify_all(self, rules: Multibox, delta: float, basis: Basis) -> Certificate:
        if self._is_streamed(rules):
            with self._streaming(rules) as rows:
                return Certifier(rows, delta, basis).certify(rules)
        if self._whole is vars(self).get("held"):
            return self.certify_held(rules, delta, basis)
        with self._counting:
            return self._whole_certifier(self.counted(rules), delta, basis).certify(rules)

    @contextmanager
    def counting(self, rules: Multibox, delta: float, basis: Basis, visible: bool = False) -> Iterator[Rows]:
        is_streamed = not visible and self.counted(rules) is None
        with (
            self._streaming(rules) if is_streamed else super().counting(rules, delta, basis, visible) as rows
        ):
            yield rows

    @contextmanager
    def _streaming(self, rules: Multibox) -> Iterator[Rows]:
        from luckybox.certificate.streaming import StreamedRows

        with self._working("Counting"):
            is_same = (rules.boxes, rules.used_derived) == (self._rules.boxes, self._rules.used_derived)
            yield StreamedRows(self._reader if is_same else self._reader_for(rules, learning=False))

    def counted(self, rules: Multibox) -> Dataset | None:
        if sealing.closed_seal(rules):
            return self.visible(rules)
        if self._is_streamed(rules):
            return None
        return (
            self.visible(rules)
            if self._whole is vars(self).get("held")
            else self._whole_without(rules.origin.left_out)
        )

    def _certifier_of(self, data: Dataset, delta: float, basis: Basis) -> Certifier:
        is_held = self._whole is vars(self).get("held")
        return (self._certifier if is_held else self._whole_certifier)(data, delta, basis)

    def _is_streamed(self, rules: Multibox) -> bool:
        """Graph features and weights are counted on as many rows as memory holds."""
        if self._weight:
            return False
        return rules.is_portable and not (self._holds_all or (self.is_loaded and not self.is_sample))

    @cached_property
    def _whole(self) -> Dataset:
        return self._load(None) if self._holds_all and self.is_sample else self.held

    @cached_property
    def _source(self) -> "Source":
        from luckybox.files.source import Source

        return self._open.enter_context(Source(self._table, self._options, self._given.origin.reading))

    def _reader_for(self, rules: Multibox, learning: bool) -> "Reader":
        from luckybox.files.predictions import reader_for

        return reader_for(rules, self._source, self._roles, learning)

    def _load(self, n_rows: int | None) -> Dataset:
        with self._working("Reading"):
            data = self._reader.dataset(n_rows)
        if self._n_held is None:  # the file is not needed again, and DuckDB holds a copy of it
            self._open.close()
        return replace(data, left_out=data.left_out.difference(self._roles.leave_out)).weighted_by(
            self._weight
        )

    @contextmanager
    def _working(self, doing: str) -> Iterator[None]:
        with self._counting, self._source.explained(), self._watcher(self._source, doing):
            yield


def _quantity(rules: Multibox, between: str | None, count: str | None) -> Quantity:
    return replace(rules.origin.quantity or Quantity(), between=between, count=count)


def _has_at_most(reader: "Reader", n_labelled: int) -> bool:
    """Whether so few rows have a label. A long file is read only until it shows more."""
    source = reader.source

    def top() -> dict[Any, int]:
        labels = f"SELECT {reader.label_sql()} AS label FROM raw WHERE label IS NOT NULL"
        query = f"SELECT label, count(*) FROM ({labels} LIMIT {n_labelled + 1}) GROUP BY label"
        return dict(source.database.execute(query).fetchall())

    counts = reader.run(top)
    if sum(counts.values()) <= n_labelled:
        return True
    # Some of those cells may stand for no label, and then only the whole file can tell.
    return None in reader.labels(counts).values() and reader.n_labelled <= n_labelled
