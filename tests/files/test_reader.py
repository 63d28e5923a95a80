import csv
import gzip
import io
import json
from datetime import UTC, datetime, time

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow.csv import write_csv

from luckybox import InputError
from luckybox.files import cell_formats, fetching, source
from luckybox.files.reader import Reader, Roles, read_dataset
from luckybox.files.source import Source
from luckybox.table import as_table
from luckybox.table.database import connect
from luckybox.table.read_options import ReadOptions
from tests.cells import cells, contents
from tests.table.test_frames import ARROW

CLEAN = """day,amount,country,note,ok,label
2024-01-15,1234.5,US,"a, b",true,yes
2024-02-03,-12.25,NA,café,false,no
2024-03-20,,FR,"say ""hi""\",true,no
"""
EXPECTED = {
    "day": [datetime(2024, 1, 15), datetime(2024, 2, 3), datetime(2024, 3, 20)],
    "amount": [1234.5, -12.25, None],
    "country": ["US", "NA", "FR"],
    "note": ["a, b", "café", 'say "hi"'],
    "ok": [True, False, True],
    "label": ["yes", "no", "no"],
}
SEMICOLONS = CLEAN.replace(",", ";").replace("a; b", "a, b")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", /, target="label", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_dataset(tmp_path / name, target, options=ReadOptions(**options))

    return read


@pytest.fixture
def column(read):
    """Read some cells as one column."""

    def column(*texts, **options):
        rows = (f'"{text}",{row % 3},{"ab"[row % 2]}\n' for row, text in enumerate(texts))
        return read("x,other,label\n" + "".join(rows), **options)

    return column


SAVED_ANOTHER_WAY = {
    "as it is": CLEAN,
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace("1234.5", "1.234,5").replace("12.25", "12,25"),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "quoted first cells": SEMICOLONS.replace("2024-01-15", '"2024-01-15"'),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": f"{HEADER}\r\n{BODY}",
    "title": f"Sales\n\n{CLEAN}",
    "title over semicolons": f"Sales, all regions\n\n{SEMICOLONS}",
    "padded title": f"Sales,,,,,\nExported,by me,,,,\n,,,,,\n{CLEAN}",
    "empty rows": f"{HEADER}\n\n,,,,,\n  \n{BODY}\n\n,,,,,\n",
    "spaces": CLEAN.replace(",", ", ").replace("a,  b", "a, b"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "missing": CLEAN.replace(",,", ",#DIV/0!,"),
    "missing, in German": CLEAN.replace(",,", ",#NV,"),
    "missing, quoted": CLEAN.replace(",,", ',"",'),
    "group names above": f"when,money,where,,flags,\n{CLEAN}",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "capitals": CLEAN.replace("true", "TRUE"),
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, way):
    assert contents(read(SAVED_ANOTHER_WAY[way], target="LABEL")) == EXPECTED


@pytest.mark.parametrize(
    "name", ["t.CSV.GZ", "it's [1] *?.csv.gz", "'); DROP TABLE raw; --.csv.gz", "a=1.csv.gz"]
)
def test_a_file_name_is_only_a_name(read, name):
    assert contents(read(gzip.compress(CLEAN.encode()), name)) == EXPECTED


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_the_separator_is_found_whatever_the_cells_hold(read, separator, quoting):
    random = np.random.default_rng(0)
    awkward = ["a, b", "a;b", "a|b", "O'Neil", '5" pipe', "two\nlines", "C:\\", "plain"]
    for _ in range(4):
        table = {name: random.choice(awkward, 12).tolist() for name in ("u", "v", "label")}
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
        writer.writerows([table, *zip(*table.values(), strict=True)])
        assert contents(read(text.getvalue())) == table


def test_a_row_of_words_does_not_pass_for_a_header_that_lacks_a_name(read):
    data = read("x,z,,label\na,b,c,yes\nb,d,e,no\nc,d,f,yes\ng,h,4,no\n", text=["unnamed_3"])
    assert (data.table.names, data.n_rows) == (["x", "z", "unnamed_3"], 4)


def test_a_header_of_numbers_is_doubted(read):
    notes = read("5.1,3.5,0\n4.9,3,1\n4.7,3.2,0\n", target="0").notes
    assert "Row 1 ('5.1', '3.5', '0') is taken as the header; if it is data, add one." in notes


def test_a_cell_may_be_a_whole_document(column):
    assert cells(column("a" * 200_000, "b").table["x"]) == ["a" * 200_000, "b"]


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_huge_last_line_never_vanishes(read, name):
    text = b"x,label\n1,a\n2,b\n" + b"a" * 40_000_000 + b",b\n"
    with pytest.raises(InputError, match="line 4 is longer than 2 MB"):
        read(gzip.compress(text, 1) if name.endswith("gz") else text, name)


def test_json_lines(read):
    rows = [dict(zip(EXPECTED, row, strict=True)) for row in zip(*EXPECTED.values(), strict=True)]
    lines = (
        json.dumps({key: cell for key, cell in row.items() if cell is not None}, default=str) for row in rows
    )
    assert contents(read("\n".join(lines), "table.jsonl")) == EXPECTED


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Data")
    for row in [["Sales"], [], list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]:
        sheet.append(row)
    sheet.merge_cells("F5:F6")
    book.save(path)
    assert contents(read_dataset(path, "label", options=ReadOptions(sheet="Data"))) == EXPECTED
    with pytest.raises(InputError, match=r"no column 'label'.*--sheet chooses another: 'Data'"):
        read_dataset(path, "label")
    with pytest.raises(InputError, match="no sheet 'Dat'; the nearest is 'Data'"):
        read_dataset(path, "label", options=ReadOptions(sheet="Dat"))


@pytest.mark.parametrize("kind", ARROW)
def test_parquet_reads_as_its_dataframe_does(tmp_path, kind):
    array = pa.concat_arrays([ARROW[kind][0]] * 2)
    labels = np.arange(len(array))
    pq.write_table(pa.table({"x": array, "X": labels, "y": labels % 2}), tmp_path / "t.parquet")
    data = read_dataset(tmp_path / "t.parquet", "y")
    assert contents(data) == {
        "x": cells(as_table(pa.table({"x": array}))["x"]),
        "X": list(labels),
        "y": list(labels % 2),
    }


def test_globs_and_folders_of_parquet(tmp_path):
    for year, table in ((2023, {"x": [1], "y": ["a"]}), (2024, {"y": ["b"], "x": [2.5], "new": [True]})):
        (tmp_path / f"year={year}").mkdir()
        pq.write_table(pa.table(table), tmp_path / f"year={year}" / "part.parquet")
    for path in (tmp_path, tmp_path / "*" / "*.parquet"):
        data = read_dataset(path, "y")
        assert contents(data) == {"x": [1, 2.5], "new": [None, True], "year": [2023, 2024], "y": ["a", "b"]}
        assert any("Not in every file" in note and "'new'" in note for note in data.notes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024/1/31", datetime(2024, 1, 31)),
        ("2024.01.31", datetime(2024, 1, 31)),
        ("31/01/2024", datetime(2024, 1, 31)),
        ("1/31/2024 2:05 PM", datetime(2024, 1, 31, 14, 5)),
        ("2024-01-31 2:05:01 pm", datetime(2024, 1, 31, 14, 5, 1)),
        ("31.01.2024 14:05:01.25", datetime(2024, 1, 31, 14, 5, 1, 250_000)),
        ("31-OCT-2024", datetime(2024, 10, 31)),
        ("January 31, 2024", datetime(2024, 1, 31)),
        ("2024-01-31T14:05:01.000001", datetime(2024, 1, 31, 14, 5, 1, 1)),
        ("2024-01-31T14:05Z", datetime(2024, 1, 31, 14, 5, tzinfo=UTC)),
        ("2024-01-31 14:05:01 +0530", datetime(2024, 1, 31, 8, 35, 1, tzinfo=UTC)),
        ("2024-01-31 14:05:01-02:00", datetime(2024, 1, 31, 16, 5, 1, tzinfo=UTC)),
        ("1 234,5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("\u22121e-3", -0.001),
        ("02134", "02134"),
        ("192.168.0.1", "192.168.0.1"),
        ("36 months", "36 months"),
    ],
)
def test_spellings(column, text, expected):
    assert cells(column(text, text, "", "NULL").table["x"]) == [expected, expected, None, None]


@pytest.mark.parametrize(
    ("texts", "message", "options", "expected"),
    [
        (["01/02/2024"], "'01/02/2024'.*--dates day-first", {"dates": "day-first"}, [datetime(2024, 2, 1)]),
        (["1/2/2024"], "--dates month-first", {"dates": "month-first"}, [datetime(2024, 1, 2)]),
        (["31/01/24"], "--dates day-first", {"dates": "day-first"}, [datetime(2024, 1, 31)]),
        (["24-01-31"], "--dates %y-%m-%d", {"dates": "%y-%m-%d"}, [datetime(2024, 1, 31)]),
        (["1,234", "5"], "'1,234'.*--decimal", {"decimal": "."}, [1234, 5]),
        (["1,234", "5"], "'1,234'.*--decimal", {"decimal": ","}, [1.234, 5]),
        (["12 kg", "7.5kg", "3"], "'12 kg'.*--unit 'kg'", {"unit": ["kg"]}, [12, 7.5, 3]),
        (["$1,200.50", "-$3"], r"--unit '\$'", {"unit": ["$"]}, [1200.5, -3]),
        (["1", "2", "lost"], "'x'.*'lost'.*--missing", {"missing": ["lost", "2.0"]}, [1, None, None]),
        (["1", "2", "3+"], r"'3\+'.*--text 'x'", {"text": ["X"]}, ["1", "2", "3+"]),
        (
            ["2024-02-28", "2024-02-30"],
            "'2024-02-30'",
            {"missing": ["2024-02-30"]},
            [datetime(2024, 2, 28), None],
        ),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(column, texts, message, options, expected):
    with pytest.raises(InputError, match=message):
        column(*texts, "")
    assert cells(column(*texts, "", **options).table["x"]) == [*expected, None]


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (CLEAN + "Total,1222.25,,,,\n", "totals.*--totals drop", {"totals": "drop"}),
        (
            CLEAN.replace(",yes", ",No") + "2024-01-01,1,US,a,true,yes\n",
            "only by case.*--label-case",
            {"label_case": "merge"},
        ),
        (
            CLEAN.replace("note", "country"),
            "named 'country'.*--number-duplicates",
            {"number_duplicates": True},
        ),
        (CLEAN.encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "not UTF-8.*--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "not UTF-8.*--encoding", {"encoding": "utf-16-le"}),
        (SEMICOLONS.replace(";", "~"), "--separator", {"separator": "~"}),
        (f"a,b,c,d,e,f\n{CLEAN}", "no column 'label'", {"header_row": 2}),
    ],
    ids=range(8),
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, message, options):
    with pytest.raises(InputError, match=message):
        read(text)
    data = read(text, **options)
    assert [cells(each)[:3] for each in data.table] == list(EXPECTED.values())[:-1]
    assert data.labels.levels == ("no", "yes")


def test_a_row_of_sums_is_noticed_without_its_name(read):
    text = "a,b,label\n1,5,x\n2,6,y\n4,7,x\n7,18,y\n"
    with pytest.raises(InputError, match="totals"):
        read(text)
    with pytest.raises(InputError, match="totals"):
        read("a;b;label\n1,5;5;x\n2;6;y\n4;7;x\n7,5;18;y\n")
    assert "The last row ('7', '18', 'y') was dropped as a row of totals." in read(text, totals="drop").notes
    assert read(text, totals="keep").n_rows == read(text.replace("18", "19")).n_rows == 4


def test_a_thousands_point_is_doubted_beside_decimal_commas(read):
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        read("n;rate;label\n1.234;0,5;a\n2.500;1,25;b\n")
    for text in ("n;label\n1.234;a\n2.500;b\n", "n\tlabel\n1.234\ta\n25\tb\n"):
        with pytest.raises(InputError, match="--decimal"):
            read(text)
    assert cells(read("n;rate;label\n1.234;0.5;a\n2;1;b\n").table["n"]) == [1.234, 2]
    assert cells(read("n,label\n1.234,a\n2.500,b\n").table["n"]) == [1.234, 2.5]


@pytest.mark.parametrize("loaded", [True, False])
def test_cells_far_down_count_as_much_as_the_first(column, monkeypatch, loaded):
    monkeypatch.setattr(source, "_LOADED_CELLS", 10**6 * loaded)
    for top, last, expected in [
        ("7", "1,234.5", (7, 1234.5)),
        ("7", "n/a", (7, None)),
        ("", "word", (None, "word")),
        ("NA", "0.5", (None, 0.5)),
        ("01/02/2024", "13/02/2024", (datetime(2024, 2, 1), datetime(2024, 2, 13))),
    ]:
        values = cells(column(*[top] * 1100, last).table["x"])
        assert (values[0], values[-1]) == expected
    with pytest.raises(InputError, match="'x' should hold numbers, but has 'about 3'"):
        column(*["7"] * 1100, "about 3")


def test_what_was_decided_is_said(column):
    assert "Read 'n/a' as missing in 'x'." in column("1", "n/a").notes
    assert "Read as with '--decimal ,': 'x'." in column("1,5", "2").notes
    assert any("beside numbers it has 'A5', 'B7'" in note for note in column("1", "2", "A5", "B7").notes)
    assert any("both 'US', 'us'" in note for note in column("US", "us").notes)


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["yes", "no"], ["yes", "no"]),
        (["true", "false", "true", "TRUE"], ["true", "false", "true", "true"]),
        (["True", "False", "NA"], [True, False]),
        (["1", "0.0", "NA"], [1, 0]),
        (["SA", "EU", "N/A"], ["SA", "EU"]),
        (["01", "1"], ["01", "1"]),
        (["9007199254740993", "-1"], [9007199254740993, -1]),
    ],
)
def test_labels_stay_as_typed(read, texts, labels):
    data = read("x,label\n" + "".join(f"{row},{text}\n" for row, text in enumerate(texts)))
    assert list(map(repr, cells(data.labels))) == list(map(repr, labels))


def test_a_target_expression_on_a_file(read):
    data = read(CLEAN, target="Amount > 0 AND day < '2025-01-01'")
    assert (cells(data.labels), data.table.names) == ([True, False], ["country", "note", "ok", "label"])
    with pytest.raises(InputError, match="does not suit its columns"):
        read(CLEAN, target="country > 1")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", HEADER, "no rows"),
        ("t.csv", CLEAN + "1,2\n", "line 5 has fewer cells"),
        ("t.csv", CLEAN + "1,2,3,4,5,6,7\n", "line 5 has more cells"),
        ("t.csv", 'a,label\n1,"x\n2,y\n3,x\n', "quote"),
        ("t.csv", "label\na\nb\n", "No column is left"),
        ("t.csv", "," * 20_001 + "label\n", "limit is 20,000"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-20], "Cannot read"),
        ("t.csv.gz", gzip.compress(b"x,label\n" + b"1,a\n2,b\n" * 400_000)[:-40], "Cannot read"),
        ("t.parquet", CLEAN, "Cannot read"),
        ("t.xlsx", CLEAN, "as a workbook"),
        ("t.jsonl", '{"label": 1}\n{"lab', "Cannot read"),
        ("t.jsonl", '{"x": 1, "label": 1}\n{"X": 2, "label": 0}', "'x', 'X' differ only by letter case"),
        ("t.tsv", 'x\tlabel\n"a\ta\nb\tb\n', "quote"),
        ("t.jsonl", "", "is empty"),
        ("t.json", "[1, 2]", "a JSON object for each row"),
        ("t.jsonl", json.dumps(dict.fromkeys(range(20_001), 1)), "limit is 20,000"),
        ("t.csv", "x,label\n" + "".join(f"1,{row}\n" for row in range(30_000)), "more than 1,000 classes"),
        ("t.csv.zip", "PK", r"Cannot read \.zip files"),
    ],
    ids=range(19),
)
def test_damaged_files(read, name, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text, name)
    assert "\n" not in str(error.value)


def test_only_local_files_are_read_and_no_extension_is_fetched(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        Source(f"file://{tmp_path}/t.csv")
    settings = (
        "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    )
    with connect() as database:
        assert database.execute(settings).fetchall() == [(False, False)]


def test_long_and_short_tables_read_alike(read, monkeypatch):
    monkeypatch.setattr(fetching, "_FEW_ROWS", 0)
    assert contents(read(SAVED_ANOTHER_WAY["spaces"])) == EXPECTED


def test_text_is_tidied_alike_in_sql_and_in_python():
    tidy = cell_formats.Tidying(False, frozenset({"", "N/A"}))
    with connect() as database:

        @given(st.lists(st.text("N/Ae\u0301 \t\n\xa0\u2003\u200b\u3000\ufeff\0", max_size=5), min_size=1))
        def check(texts):
            query = f"SELECT {tidy.sql('cell')} FROM unnest($1) AS cells(cell)"
            assert database.execute(query, [texts]).fetchall() == [(tidy(text),) for text in texts]

        check()


def test_a_sample_is_stated_and_random(tmp_path):
    labels = [None if row % 10 == 0 else "ab"[row > 4000] for row in range(5000)]
    pq.write_table(pa.table({"x": np.arange(5000), "y": labels}), tmp_path / "t.parquet", row_group_size=500)
    with Source(tmp_path / "t.parquet") as file:
        reader = Reader(file, Roles("y"))
        sample = reader.dataset(1000)
        assert sample.notes[0] == "Working on a random sample of 1,000 of the table's 4,500 labelled rows."
        assert cells(sample.labels) == [labels[int(row)] for row in sample.table["x"].values]
        assert np.histogram(sample.table["x"].values, bins=5)[0].min() > 160
        assert contents(sample) == contents(reader.dataset(1000))


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ([4111111111111111111, 4111111111111111112, None, 4111111111111111113], "say --text 'x'"),
        ([time(9, 5), time(17, 17), None, time(23)], "number of hours"),
        ([10**18, 10**18, None, 10**18 + 10**9], None),
    ],
)
def test_long_codes_and_times_of_day_get_a_note(read, name, values, advice):
    table, file = pa.table({"x": values, "other": [1, 2, 3, 4], "label": list("abab")}), io.BytesIO()
    (write_csv if name.endswith("csv") else pq.write_table)(table, file)
    notes = [note for note in read(file.getvalue(), name).notes if note.startswith("Column 'x'")]
    assert [advice in note for note in notes] == [True] * bool(advice)
    as_text = read(file.getvalue(), name, text=["x"])
    assert len(as_text.table["x"].levels) == len(set(values)) - 1
    assert len(as_text.notes) == 1


@pytest.mark.parametrize(
    ("typed", "labels"),
    [(["1.1", "1.10", "2.0"], ("1.1", "1.10", "2.0")), (["1", "1.0", "0.5"], (0.5, 1))],
)
def test_labels_are_numbers_only_if_they_stay_as_typed(read, typed, labels):
    rows = (f"{row},{label}\n" for row, label in enumerate(typed))
    assert read("x,label\n" + "".join(rows)).labels.levels == labels


def test_a_long_list_of_values_keeps_rows_in_order(tmp_path):
    rows = np.arange(600_000)
    table = pa.table({"x": rows, "y": np.array(["a", "b", "N/A"])[rows % 3]})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=20_000)
    query = f"SELECT c0, {cell_formats.Tidying(False, cell_formats.MISSING_TEXT).sql('c1')} FROM raw"
    with Source(tmp_path / "t.parquet") as file:
        for _ in range(2):  # a sample changes the database's settings
            assert "JOIN" not in file.database.execute(f"EXPLAIN {query}").fetchall()[0][1].upper()
            assert np.array_equal(file.database.execute(query).fetchnumpy()["c0"], rows)
            Reader(file, Roles("y")).dataset(100)
