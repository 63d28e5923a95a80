"""One sheet of a workbook as rows of text, to be read as a CSV file is."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

from luckybox.errors import InputError, unknown
from luckybox.table.read_options import ReadOptions
from luckybox.table.screening import listing


def sheet_rows(
    path: Path, options: ReadOptions, remembered: ReadOptions
) -> tuple[Iterator[list[str]], list[str], ReadOptions]:
    """The cells of one sheet as text, notes on the choice of sheet, and the options in force."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if not options.sheet and remembered.sheet in names:
                options = replace(options, sheet=remembered.sheet)
            if options.sheet not in (None, *names):
                raise unknown("sheet", str(options.sheet), names)
            has_merges = path.suffix.lower() != ".ods"
            chosen = [options.sheet] if options.sheet else names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in chosen)
            sheet = next((each for each in sheets if each.height), None)
            if sheet is None:
                raise InputError(f"The table {path.name} is empty.")
            above, left = sheet.start or (0, 0)
            rows = sheet.to_python()
            # A cell merged down over several rows is the value of each.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                if top >= above and 0 <= column - left < sheet.width:
                    for row in rows[top - above + 1 : bottom - above + 1]:
                        row[column - left] = rows[top - above][column - left]
    except CalamineError as error:
        raise InputError(f"Cannot read {path.name} as a workbook ({error}); save it again.") from None
    others = [name for name in names if name != sheet.name and not options.sheet]
    notes = [f"Read sheet {sheet.name!r}; --sheet chooses another: {listing(others)}."] if others else []
    decimal = options.decimal or "."
    texts = ([_as_text(cell, decimal) for cell in row] for row in chain(repeat((), above), rows))
    return texts, notes, options


def _as_text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)
