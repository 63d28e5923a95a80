"""A label and the conditions under which it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from luckybox.rules.condition import Condition, as_level
from luckybox.table import Level


@dataclass(frozen=True)
class Box:
    """A label for the rows that pass some conditions.

    Parameters
    ----------
    label : str, number or bool
        Its answer.
    conditions : sequence of Condition
        A row must pass them all. With none, every row is inside.
    name : str
        Shown beside it, and no part of its meaning.

    Examples
    --------
    >>> print(Box("fraud", [Condition("amount", ">", 900), Condition("age", "is missing")]))
    fraud if amount > 900 and age is missing
    """

    label: Level
    conditions: Sequence[Condition] = ()
    name: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", as_level(self.label, "A box's label"))
        object.__setattr__(self, "conditions", tuple(dict.fromkeys(self.conditions)))

    @cached_property
    def n_conditions(self) -> int:
        return sum(condition.size for condition in self.conditions)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.conditions))

    @cached_property
    def spelling(self) -> str:
        """A key for what is remembered of a box. Equality overlooks its name, and takes True for 1."""
        return repr(self)

    @cached_property
    def text(self) -> str:
        """Its conditions in words."""
        parts = [f"({each})" if each.or_missing else str(each) for each in self.conditions]
        return " and ".join(parts) or "always"

    def __str__(self) -> str:
        return f"{self.label} if {self.text}"
