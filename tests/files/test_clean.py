"""The quick pass and the careful one give the same columns, notes and errors."""

import gzip
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from luckybox import InputError
from luckybox.files import source
from luckybox.files.clean import CleanCells
from luckybox.files.infer_types import Settler
from luckybox.files.reader import Reader, Roles
from luckybox.files.source import Source
from luckybox.table.read_options import ReadOptions
from tests.cells import contents

USUAL = {
    "whole": ["1", "20", "-3"],
    "fractions": ["0.5", "-12.25", "7"],
    "thousands": ["1.234", "2.500", "3"],
    "days": ["2024-01-31", "1969-12-31"],
    "moments": ["2024-01-31 14:05:01", "2024-02-29T00:00"],
    "zoned": ["2024-01-31T14:05:01Z", "2024-01-31 14:05:01-02:00"],
    "booleans": ["true", "False"],
    "words": ["US", "NA", '"a, b"'],
    "empty": [""],
}
ODD = [
    *[
        "",
        '""',
        " ",
        "NA",
        "n/a",
        "?",
        "nan",
        "-",
        "#DIV/0!",
        "-999",
        "-999.0",
        "lost",
        "m\u0131ssing",
        "Total",
    ],
    *["02134", "4111111111111111111", "4111111111111111112", "1.10", "1e999", "-inf", "+1", "1_0", "0x10"],
    *[" 7", "7 ", '"7"', '"1,5"', '"1\n2"', "TRUE", " true", "yes", "e\u0301", "a\0b", "17:30"],
    *["2024-01-31 14", "2024-01-31T14Z", "2024-01-31T14+01", "2024-02-30", "2024-01-31 24:00:00", "20240131"],
    *["2024-01-31 14:05:60", "2024-01-31 14:05:01.1234567", "0000-01-01", "2024-01-31T14:05+0530"],
    *['5" pipe', ' "a"', '"a" ', '"a"b', '"open', '"say ""hi"""', "a,b", "a\r", "\n"],
]
OPTIONS = [
    {},
    {"missing": ["-999"]},
    {"missing": ["lost"]},
    {"missing": ["1969-12-31"]},
    {"text": ["x"]},
    {"decimal": ","},
    {"totals": "keep"},
]


def outcome(path, quick=True, **options):
    try:
        with Source(path, ReadOptions(**options), quick=quick) as file:
            data = Reader(file, Roles("label")).dataset()
    except InputError as error:
        return str(error)
    return repr(contents(data)), data.notes


def assert_read_alike(path, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Settler, "_is_plainly_numbers", lambda *_: False)
        careful = outcome(path, quick=False, **options)
    assert outcome(path, **options) == careful


@st.composite
def tables(draw):
    """Usual cells with a few odd ones, which may lie below the rows that forms are chosen from."""
    n_rows = draw(st.sampled_from([4, 104]))
    kinds = draw(st.tuples(*[st.sampled_from(list(USUAL.values()))] * 2, st.sampled_from(["ab", "01"])))
    rows = [[cells[row % len(cells)] for cells in kinds] for row in range(n_rows)]
    for _ in range(draw(st.integers(0, 2))):
        rows[draw(st.integers(-3, -1))][draw(st.integers(0, 2))] = draw(st.sampled_from(ODD))
    separator, end = draw(st.sampled_from(",;\t")), draw(st.sampled_from(["\n", "\r\n"]))
    return end.join(map(separator.join, [["x", "y", "label"], *rows])) + draw(st.sampled_from(["", end]))


def test_both_passes_agree(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_HEAD_CELLS", 0)

    @settings(max_examples=40, deadline=None)
    @given(tables(), st.sampled_from(OPTIONS), st.booleans())
    def check(text, options, is_small):
        monkeypatch.setattr(source, "_LOADED_CELLS", 10**6 * is_small)
        (tmp_path / "t.csv").write_bytes(text.encode())
        assert_read_alike(tmp_path / "t.csv", **options)

    check()


@pytest.mark.parametrize("kind", ["fractions", "moments", "zoned", "booleans"])
def test_no_odd_cell_is_cast_otherwise_than_in_sql(tmp_path, kind):
    path = tmp_path / "t.csv"
    path.write_text("x,label\n" + "".join(f"{cell},a\n" for cell in USUAL[kind]))
    with Source(path) as file:
        form, n_cast = Settler(file, {}).form("x"), 0
        value = form.strict("c0", ())
        value = f"epoch_us({value})" if form.kind == "dates" else value
        for cell in [*USUAL[kind], *(cell for cell in ODD if '"' not in cell)]:
            cells = CleanCells.read(f'x,y\n"{cell}",a\n'.encode(), path, ",", 2)
            casts = {"numbers": cells.numbers, "booleans": cells.booleans} if cells else {}
            if cells and form.kind == "dates":
                values = cells.moments("c0", (), form.zoned)
            else:
                values = casts[form.kind]("c0", ()) if cells else None
            if values is not None:
                query = f"SELECT coalesce(({value})::DOUBLE, 'nan') FROM (SELECT $1::VARCHAR AS c0)"
                assert repr(file.database.execute(query, [cell]).fetchall()) == repr([(values.item(),)]), cell
                n_cast += 1
    assert n_cast > 8


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize(
    "last",
    [b"3,a\n", b"3,a\r\n4,b\n", b"3\n", b'3,"a\n', b"\xff,a\n", b'"' + b"a\n" * 1_100_000 + b'",b\n'],
    ids=range(6),
)
def test_a_fault_far_down_is_met_alike(tmp_path, name, last):
    text = b"x,label\n" + (b"p" * 999 + b",a\nq,b\n") * 2_200 + last
    (tmp_path / name).write_bytes(gzip.compress(text, 1) if name.endswith("gz") else text)
    assert_read_alike(tmp_path / name)


def test_a_clean_file_needs_neither_duckdb_nor_pandas(tmp_path):
    rows = [[cells[row % len(cells)] for cells in USUAL.values()] for row in range(6)]
    rows[2][1] = "NA"
    lines = map(",".join, [list(USUAL), *rows])
    (tmp_path / "t.csv").write_text("\n".join(lines))
    script = (
        "import sys; from luckybox.files.reader import read_dataset;"
        "print(read_dataset(sys.argv[1], 'booleans').n_rows, {'duckdb', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "t.csv"]).strip() == b"6 set()"
