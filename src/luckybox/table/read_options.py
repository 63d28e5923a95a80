"""The user's word on what a file leaves open."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from luckybox.errors import InputError
from luckybox.table.markers import Markers

_NOT_OPTIONS = ("header_names", "missing_in")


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
    header_names: Sequence[str] = ()
    """No option, but the first names in the row that `header_row` chose, to find it by in a later file."""
    missing_in: Sequence[tuple[str, str]] = ()
    """Each `--missing COL=VALUE`, once the table has shown that COL is a column."""

    def __post_init__(self) -> None:
        for name in ("unit", "missing", "text", "header_names", "missing_in"):
            listed = getattr(self, name)
            object.__setattr__(self, name, (listed,) if isinstance(listed, str) else tuple(listed))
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

    def markers(self, column: str) -> Markers:
        """The cells that stand for no value in `column`."""
        own = tuple(text for name, text in self.missing_in if name == column)
        return Markers(tuple(dict.fromkeys([*self.missing, *own])), own)

    def with_values_of(self, remembered: "ReadOptions") -> "ReadOptions":
        """These options, and those of `remembered` that suit a file however it was saved. Lists add up."""
        return replace(
            self,
            unit=tuple(dict.fromkeys([*remembered.unit, *self.unit])),
            missing=tuple(dict.fromkeys([*remembered.missing, *self.missing])),
            missing_in=tuple(dict.fromkeys([*remembered.missing_in, *self.missing_in])),
            text=tuple(dict.fromkeys([*remembered.text, *self.text])),
            label_case=self.label_case or remembered.label_case,
            number_duplicates=self.number_duplicates or remembered.number_duplicates,
        )

    def as_typed(self) -> list[str]:
        """Each option that is set, as on a command line."""
        typed = []
        for name in (field.name for field in fields(self) if field.name not in _NOT_OPTIONS):
            option, value = f"--{name.replace('_', '-')}", getattr(self, name)
            if value is True:
                typed.append(option)
            elif value:
                values = value if isinstance(value, tuple) else ["tab" if value == "\t" else str(value)]
                typed += [f"{option} {shlex.quote(each)}" for each in values]
        return typed + [f"--missing {shlex.quote(f'{name}={text}')}" for name, text in self.missing_in]
