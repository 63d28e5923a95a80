"""Columns that are computed from a table's own, by derivations that are stored with the rules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from luckybox.errors import InputError
from luckybox.table.columns import Column, Table
from luckybox.table.embedding import NOT_PORTABLE
from luckybox.table.formula import Formula


class Derivation(Protocol):
    """A frozen dataclass of plain values that computes some columns, each row from that row alone."""

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def outputs(self) -> tuple[str, ...]: ...

    def bits_among(self, n_columns: int) -> float:
        """What choosing it adds to the price of a list, on a table with that many columns of its own."""

    def evaluate(self, table: Table) -> Sequence[Column]:
        """Its outputs, in order."""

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
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(each for each in self.derivations if isinstance(each, Formula))

    @property
    def is_portable(self) -> bool:
        """Whether it can be exported, and so streamed."""
        return len(self.formulas) == len(self.derivations)

    def bits_among(self, n_columns: int) -> float:
        return sum(each.bits_among(n_columns) for each in self.derivations)

    def only(self, names: Collection[str]) -> "Derived | None":
        """Without the formulas that the columns `names` do not need."""
        needed, kept = set(names), []
        for each in reversed(self.derivations):
            if not isinstance(each, Formula) or each.name in needed:
                needed.update(each.inputs)
                kept.append(each)
        return Derived(kept[::-1]) if kept else None

    def renamed(self, names: Mapping[str, str]) -> "Derived":
        """The formulas, on inputs with other names."""
        return Derived(
            [each.renamed(names) if isinstance(each, Formula) else each for each in self.derivations]
        )

    def to_export(self) -> dict[str, Formula]:
        if not self.is_portable:
            raise InputError(NOT_PORTABLE)
        return {each.name: each for each in self.formulas}

    def extend(self, table: Table) -> Table:
        """`table` with the derived columns, in place of any that have their names."""
        for each in self.derivations:
            kept = [column for column in table if column.name not in each.outputs]
            table = Table([*kept, *each.evaluate(table)], table.n_rows)
        return table

    def require_unseen(self, table: Table) -> None:
        """Refuse a table on which some derivation was fitted."""
        for place, each in enumerate(self.derivations):
            if not isinstance(each, Formula):
                each.require_unseen(Derived(self.derivations[:place]).extend(table))
