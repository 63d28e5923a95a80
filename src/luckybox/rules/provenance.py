"""What a list remembers of where it came from, so that a later check stays honest."""

from dataclasses import dataclass, field
from typing import Any

from luckybox.rules.condition import Op
from luckybox.table import Level
from luckybox.table.amounts import Quantity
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
    units: dict[str, Any] | None = field(default=None, hash=False)
    """What went whole to one side, as the fields of a `dependence.units.Units`."""
    version: int = 1
    """Which way of choosing the sealed rows it used."""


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
class Split:
    """The search read the first `read` of `drawn` units, which the fixed shuffle draws from the table."""

    read: int
    drawn: int


@dataclass(frozen=True)
class FoundCondition:
    column: str
    op: Op
    value: float | str | tuple[Level, ...] | None = None
    """Text is an ISO 8601 date."""
    or_missing: bool = False


@dataclass(frozen=True)
class FoundBox:
    label: Level
    tests: tuple[FoundCondition, ...]


@dataclass(frozen=True)
class Found:
    """A list that the search found without reading every row, and the price of the settings that it had."""

    boxes: tuple[FoundBox, ...]
    default: Level | None
    bits: float
    split: Split
    fingerprint: str
    """Of this record and of the table, so that it buys nothing elsewhere, or once changed by hand."""
    goal: dict[str, Any] | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Provenance:
    target: str | None = None
    """The column or expression that gave the labels."""
    quantity: Quantity | None = None
    """Where set, the target is an amount, and each box is a segment that stands alone."""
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
    found: tuple[Found, ...] = field(default=(), repr=False)
    """The last few lists that the search found, the newest first."""
    weight: str | None = None
    """The column that says how much each row counts."""
    kept: str | None = None
    """The SQL of the list that the search was last given to build on."""
