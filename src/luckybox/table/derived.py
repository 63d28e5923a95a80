"""Columns that are computed from a table's own, by derivations that are stored with the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from luckybox.errors import InputError
from luckybox.table.columns import Column, Table
from luckybox.table.embedding import Embedding


class Derivation(Protocol):
    """A frozen dataclass of plain values that computes some columns, each row from that row alone."""

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def outputs(self) -> tuple[str, ...]: ...

    @property
    def bits(self) -> float:
        """What choosing it adds to the price of a list."""

    def evaluate(self, table: Table) -> Sequence[Column]:
        """Its outputs, in order."""

    def sql(self, inputs: Sequence[str]) -> Sequence[str]:
        """SQL for each output, given that for each input. An `InputError` if there can be none."""

    def require_unseen(self, table: Table) -> None:
        """Refuse rows that it was fitted on, since its price does not pay for them."""


@dataclass(frozen=True)
class Derived:
    """One or more derivations. Each may use the outputs of those before it."""

    derivations: Sequence[Derivation]

    def __post_init__(self) -> None:
        object.__setattr__(self, "derivations", tuple(self.derivations))
        taken: set[str] = set()
        for each in self.derivations:
            if clashes := taken.intersection(each.outputs):
                raise InputError(f"Two columns are named {min(clashes)!r}; rename the derived one.")
            taken.update(each.inputs, each.outputs)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a table must have."""
        used = dict.fromkeys(name for each in self.derivations for name in each.inputs)
        return tuple(name for name in used if name not in self.outputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(name for each in self.derivations for name in each.outputs)

    @property
    def bits(self) -> float:
        return sum(each.bits for each in self.derivations)

    @property
    def embedding(self) -> Embedding:
        """The graph features, which are all that a rule file can hold."""
        match self.derivations:
            case [Embedding() as only]:
                return only
        raise InputError("A rule file holds one set of graph features, and no other derived columns.")

    def extend(self, table: Table) -> Table:
        """`table` with the derived columns, in place of any that have their names."""
        for each in self.derivations:
            kept = [column for column in table if column.name not in each.outputs]
            table = Table([*kept, *each.evaluate(table)], table.n_rows)
        return table

    def sql(self, quote: Callable[[str], str]) -> dict[str, str]:
        """SQL for each derived column. `quote` gives it for a column of the table."""
        written: dict[str, str] = {}
        for each in self.derivations:
            inputs = [written.get(name) or quote(name) for name in each.inputs]
            written.update(zip(each.outputs, each.sql(inputs), strict=True))
        return written

    def require_unseen(self, table: Table) -> None:
        """Refuse a table on which some derivation was fitted."""
        for place, each in enumerate(self.derivations):
            each.require_unseen(Derived(self.derivations[:place]).extend(table))
