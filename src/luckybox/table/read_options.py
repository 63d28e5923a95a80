"""The user's word on what a file leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

from luckybox.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """Each is the command line's option of the same name."""

    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    totals: str | None = None
    number_duplicates: bool = False
    decimal: str | None = None
    dates: str | None = None
    unit: Sequence[str] = ()
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    label_case: str | None = None

    def __post_init__(self) -> None:
        choices = {"totals": ("drop", "keep"), "decimal": (".", ","), "label_case": ("merge", "keep")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"--{name.replace('_', '-')} takes {allowed[0]!r} or {allowed[1]!r}.")
        if self.dates not in (None, "day-first", "month-first") and "%" not in str(self.dates):
            raise InputError("--dates takes day-first, month-first, or a format such as '%d %m %Y'.")
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError("--separator takes one character, such as ';', or the word tab.")
        if self.header_row is not None and self.header_row < 1:
            raise InputError("--header-row counts from 1.")
