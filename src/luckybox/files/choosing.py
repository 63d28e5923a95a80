"""From some cells of a text column to its form, or to the question that the user must answer."""

import re
from collections import Counter
from dataclasses import dataclass

from luckybox.errors import InputError
from luckybox.files import cell_formats
from luckybox.files.cell_formats import Form
from luckybox.files.source import Source
from luckybox.table.arrays import are_clock_times, clock_warning
from luckybox.table.columns import Kind
from luckybox.table.screening import listing

_FEW_VALUES = 10
_has_digit = re.compile(r"\d").search
_has_leading_zero = re.compile(r"0\d+").fullmatch
_may_have_thousands_point = re.compile(r"-?(\d{1,3}|[1-9]\d{0,2}\.\d{3})").fullmatch
_dressed_number = re.compile(
    r"[-+(]?(?P<before>[$€£¥₹]|[A-Z]{3}(?= ))? ?-?\d+([,. ]\d{3})*([.,]\d+)?[-)]?"
    r"\s?(?P<after>[%$€£]|°?[^\W\d]{1,8}(/\w+)?)?"
).fullmatch


@dataclass
class Choice:
    source: Source
    name: str
    cells: Counter[str]
    """Trimmed, and without those that stand for no value."""
    wanted: Kind | None
    """The kind that some rules test it as."""
    remark: str = ""

    def form(self) -> Form:
        options = self.source.options
        if stated := self._stated_dates():
            return stated
        padded = all(map(str.isdecimal, self.cells)) and next(filter(_has_leading_zero, self.cells), None)
        if padded and not self.wanted:
            self.remark = f"Column {self.name!r} is read as text, since {padded!r} has a leading zero."
            return cell_formats.TEXT
        if not self.wanted and are_clock_times(self.cells):
            self.remark = clock_warning(self.name)
            return cell_formats.TEXT
        candidates = [
            *cell_formats.number_forms(options.decimal, tuple(options.unit)),
            *cell_formats.date_forms(options.dates),
            cell_formats.LOOSE_BOOLEANS if self.wanted else cell_formats.BOOLEANS,
        ]
        if self.wanted:  # a test for true, or for 1, suits numbers and booleans alike
            kinds = ("booleans", "numbers") if self.wanted == "booleans" else (self.wanted,)
            candidates = [form for form in candidates if form.kind in kinds]
        fitting = (form for form in candidates if all(map(form.fits, self.cells)))
        form = next(fitting, None)
        if form is None:
            self._check_strays(candidates)
            return cell_formats.TEXT
        if form is cell_formats.PLAIN and not options.decimal:
            self._check_thousands_points()
        rival = next(fitting, None) if form.option else None
        return self._break_tie(form, rival) if rival and rival.option else form

    def misfit(self, cell: str, kind: Kind) -> InputError:
        cure = "fix that cell, or name it with --missing if it stands for no value"
        dressed = _dressed_number(cell)
        if kind == "numbers" and dressed and (unit := dressed["before"] or dressed["after"]):
            cure = f"say --unit {unit!r} to drop the unit"
        elif kind == "numbers" and any(form.fits(cell) for form in cell_formats.number_forms(None, ())):
            cure = "write all its numbers in one way, and name that with --decimal"
        elif kind == "dates":
            cure = "fix that cell, give the format with --dates, or name it with --missing"
        return self._question(f"Column {self.name!r} should hold {kind}, but has {cell[:60]!r}; {cure}")

    def _question(self, text: str) -> InputError:
        return InputError(
            f"{text}." if self.wanted else f"{text}. --text {self.name!r} reads it as categories."
        )

    def _ambiguous(self, cell: str, *options: str) -> InputError:
        return self._question(
            f"In column {self.name!r}, {cell!r} can be read in more than one way; "
            f"say {' or '.join(map(repr, options))}"
        )

    def _stated_dates(self) -> Form | None:
        dates = self.source.options.dates
        if not (dates and "%" in dates and self.cells and self.wanted in (None, "dates")):
            return None
        form = cell_formats.stated_dates(dates)
        query = f"SELECT count({form.lenient('cell')}) >= 0.9 * count(*) FROM unnest($1) AS sample(cell)"
        return form if self.source.database.execute(query, [list(self.cells)]).fetchall()[0][0] else None

    def _check_thousands_points(self) -> None:
        """1.234 is a plain number, unless the file shows signs of coming from where it is a thousand."""
        if all(map(_may_have_thousands_point, self.cells)):
            dotted = [cell for cell in self.cells if "." in cell]
            if not dotted:
                return
            marks, separator = self.source.decimal_marks, self.source.separator
            is_suspect = separator == ";" or (separator == "\t" and len(dotted) < len(self.cells))
            if "," in marks or (is_suspect and not marks):
                raise self._ambiguous(dotted[0], "--decimal .", "--decimal ,")

    def _break_tie(self, first: Form, second: Form) -> Form:
        """Any cell of the whole column that fits only one of two forms chooses between them."""
        alias = self.source.aliases[self.name]
        one, other = first.lenient(alias), second.lenient(alias)
        n_first, n_second, disputed = self.source.database.execute(
            f"SELECT count({one}), count({other}), min({alias}) FILTER ({one} <> {other}) "
            f"FROM (SELECT DISTINCT {alias} FROM raw)"
        ).fetchall()[0]
        if n_first == n_second and disputed:
            raise self._ambiguous(disputed, first.option, second.option)
        return first if n_first >= n_second else second

    def _check_strays(self, candidates: list[Form]) -> None:
        """Refuse a column that no form fits, if it is clearly meant to be more than text."""
        cells, total = self.cells, self.cells.total()
        if not self.wanted and not any(map(_has_digit, cells)):
            return
        form = max(candidates, key=lambda form: sum(n for cell, n in cells.items() if form.fits(cell)))
        strays = Counter({cell: n for cell, n in cells.items() if not form.fits(cell)})
        stray, n_fitting = next(iter(strays)), total - strays.total()
        if all(map(cell_formats.is_short_date, strays)) and self.wanted in (None, "dates"):
            raise self._ambiguous(stray, "--dates day-first", "--dates month-first", "--dates %y-%m-%d")
        is_varied = len(cells) > min(_FEW_VALUES, total / 2)  # "36 months" and "60 months" are categories
        n_odd = sum(n for cell, n in strays.items() if not (is_varied and _dressed_number(cell)))
        if self.wanted or n_odd <= total / 10 or n_odd == 1 < n_fitting:
            raise self.misfit(stray, form.kind)
        if n_fitting >= total / 3:
            others = listing(strays, 2)
            self.remark = f"Column {self.name!r} is read as text, since beside {form.kind} it has {others}."
