"""What a list remembers of where it came from, so that a later check stays honest."""

from dataclasses import dataclass, field
from typing import Any

from luckybox.table.read_options import ReadOptions


@dataclass(frozen=True)
class Seal:
    """A share of one table's rows, kept from everyone until it is opened, once."""

    fraction: float
    fingerprint: str
    opened: bool = False
    together: tuple[str, ...] = ()
    """Rows that are equal on these columns, such as copies, were sealed or left together."""
    sample: int | None = None
    """Where set, the share and the fingerprint are of a sample of this many rows."""
    result: dict[str, Any] | None = None
    """What the rows said when they were opened, so that it can be shown again."""


@dataclass(frozen=True)
class Promise:
    """The bounds that a list was certified with, to hold it to on newer rows."""

    digest: str
    """Of the list that was certified: an edited list has promised nothing."""
    delta: float
    error_upper: float
    precision_lower: tuple[float, ...]
    """One for each box, in the order placed."""


@dataclass(frozen=True)
class Sketch:
    """Hashes of a few random rows of a table, over `columns`."""

    columns: tuple[str, ...]
    hashes: tuple[int, ...] = field(repr=False)


@dataclass(frozen=True)
class Provenance:
    target: str | None = None
    """The column or expression that gave the labels."""
    group: str | None = None
    time: str | None = None
    independent: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    """What the user said of the file that the rules were made on."""
    left_out: tuple[str, ...] = ()
    """The columns that the user kept from the search."""
    sample: int | None = None
    """How many rows the user asked to work on."""
    goal: dict[str, Any] | None = None
    """What the list was made to be good at, as `goals.goal_to_json` gives it."""
    n_columns: int = 0
    """How many columns were on offer. Checking on a narrower table must not make the choice look cheap."""
    seen: tuple[str, ...] = ()
    """Short hashes of each table that it was made on, which can therefore never be declared fresh."""
    sketches: tuple[Sketch, ...] = ()
    seal: Seal | None = None
    promise: Promise | None = None
