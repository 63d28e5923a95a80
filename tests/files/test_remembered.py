"""Reading options that rules remember, on the same file and on later ones that were saved another way."""

import pandas as pd
import pytest

from luckybox.errors import InputError
from luckybox.files.reader import Reader, Roles
from luckybox.files.source import Source
from luckybox.table import Numbers
from luckybox.table.read_options import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read(content, remembered=None, name="table.csv", **given):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        with Source(tmp_path / name, ReadOptions(**given), remembered) as source:
            data = Reader(source, Roles("y"), learning=False).dataset()
        return {column.name: cells(column) for column in data.table}, source

    return read


def cells(column):
    if isinstance(column, Numbers):
        return [None if value != value else column.to_user(value) for value in column.values]
    return [None if code < 0 else column.levels[code] for code in column.codes]


PLAIN = "x,c,y\n1.5,é,a\n1.234,b,b\n7,b,a\n"
SAVED_OTHERWISE = [
    ("x;c;y\n1,5;é;a\n1,234;b;b\n7;b;a\n", {"separator": ";", "decimal": ","}),
    (PLAIN.replace(",", ":"), {"separator": ":"}),
    (PLAIN.encode("cp1252"), {"encoding": "cp1252"}),
    (PLAIN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    ("a,title,here\n" + PLAIN, {"header_row": 2}),
    (PLAIN + "9.734,Total,\n", {"totals": "drop"}),
]


@pytest.mark.parametrize(("content", "options"), SAVED_OTHERWISE)
def test_a_layout_is_remembered_for_its_file_and_spares_a_plain_one(read, content, options):
    expected = {"x": [1.5, 1.234, 7], "c": ["é", "b", "b"]}
    first, source = read(content, **options)
    again, later = read(content, source.options)
    assert first == again == read(PLAIN, source.options)[0] == expected
    assert later.options == source.options
    assert later.notes[-1].startswith("Read as when the rules were made: --")


def test_a_remembered_header_is_found_in_another_row(read):
    source = read("a,b,c\n2023,2024,y\n1,2,a\n", header_row=2)[1]
    assert read("a,b,c\n\nd,e,f\n2023,2024,y\n1,2,a\n", source.options)[0] == {"2023": [1], "2024": [2]}


def test_a_remembered_order_of_dates_settles_only_what_the_file_leaves_open(read):
    remembered = ReadOptions(dates="day-first")
    assert read("t,y\n01/02/2024,a\n", remembered)[0]["t"][0].month == 2
    assert read("t,y\n01/02/2024,a\n01/31/2024,a\n", remembered)[0]["t"][0].month == 1
    assert read("t,y\n01/02/2024,a\n", remembered, dates="month-first")[0]["t"][0].month == 1


def test_a_remembered_sheet_is_read_where_there_is_one(read, tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for number, sheet in enumerate(["first", "second"]):
            pd.DataFrame({"x": [number], "y": ["a"]}).to_excel(book, sheet_name=sheet, index=False)
    assert read(None, ReadOptions(sheet="second"), "book.xlsx")[0] == {"x": [1]}
    assert read(None, ReadOptions(sheet="gone"), "book.xlsx")[0] == {"x": [0]}


def test_options_about_values_add_up_and_a_remembered_column_may_be_absent(read):
    remembered = ReadOptions(missing=["-999"], text=["zip", "gone"], unit=["kg"])
    columns, source = read("x,ZIP,y\n-999,12,a\n3 kg,13,b\nlost,13,b\n", remembered, missing=["lost"])
    assert columns == {"x": [None, 3, None], "ZIP": ["12", "13", "13"]}
    assert source.notes == [
        "Read as when the rules were made: --unit kg --missing -999 --text zip --text gone."
    ]
    with pytest.raises(InputError, match="gone"):
        read(None, remembered, text=["gone"])


def test_chosen_rows_come_in_order_with_the_whole_table_s_labels(tmp_path):
    (tmp_path / "table.csv").write_text("x,c,y\n0,a,1\n9,b,\n1,c,2\n2,d,many\n")
    with Source(tmp_path / "table.csv") as source:
        reader = Reader(source, Roles("y"))
        chosen, top = reader.columns_at([1, 0, 1], ["x"]), reader.first_labelled(2, ["c"])
        assert reader.columns_at([], []).n_rows == 0
        assert reader.first_labelled(9, []).n_rows == 3
    assert chosen.table.names == ["x"]
    assert (cells(chosen.table["x"]), cells(chosen.labels)) == ([1, 0, 1], ["2", "1", "2"])
    assert (cells(top.table["c"]), cells(top.labels)) == (["a", "c"], ["1", "2"])
