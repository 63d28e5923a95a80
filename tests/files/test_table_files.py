from datetime import date

import pandas as pd
import pytest

from luckybox import InputError
from luckybox.files.source import Source


@pytest.fixture
def write(tmp_path):
    def write(name, **columns):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_parquet(tmp_path / name)

    return write


def rows(table):
    with Source(table) as source:
        return [
            dict(zip(source.header, row, strict=True)) for row in source.database.sql("FROM raw").fetchall()
        ]


@pytest.mark.parametrize("table", ["rate=0.5/t", "rate=0.5/t/*.parquet", "rate=0.5/t/a.parquet", "rate=0.5"])
def test_folders_above_the_table_mean_nothing(write, tmp_path, table):
    write("run=1/rate=0.5/t/a.parquet", rate=[0.1])
    assert rows(tmp_path / "run=1" / table) == [{"rate": 0.1}]


@pytest.mark.parametrize("table", ["t", "t/**/*.parquet", "t/*/*/*/*/*"])
def test_folders_within_it_are_columns_unless_the_files_have_their_own(write, tmp_path, table):
    write("t/year=2023/day=2023-01-02/town=S%C3%A3o/x=9/a.parquet", x=[1], file_index=[5])
    write("t/year=2024/day=__HIVE_DEFAULT_PARTITION__/town=007/x=9/a.parquet", x=[2], file_index=[6])
    assert rows(tmp_path / table) == [
        {"x": 1, "file_index": 5, "day": date(2023, 1, 2), "town": "São", "year": 2023},
        {"x": 2, "file_index": 6, "day": None, "town": "007", "year": 2024},
    ]


@pytest.mark.parametrize("table", ["_t", "_t/*", "_t/**/*.parquet", "_*/*.parquet"])
def test_unfinished_and_hidden_files_are_never_read(write, tmp_path, table):
    write("_t/part-0.parquet", x=[1])
    write("_t/_temporary/0/part-0.parquet", x=[1])
    for name in ("_SUCCESS", ".1a2b.b.parquet", ".part-0.parquet.crc"):
        (tmp_path / "_t" / name).write_text("half")
    assert rows(tmp_path / table) == [{"x": 1}]


@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta"), (".hoodie/x", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize("table", ["t", "t/data", "t/data/*.parquet", "."])
def test_a_table_whose_log_says_which_files_count_is_refused_by_name(write, tmp_path, log, kind, table):
    write("t/data/a.parquet", x=[1])
    write(f"t/{log}", x=[0])
    with pytest.raises(InputError, match=kind):
        rows(tmp_path / table)
    assert rows(tmp_path / "t/data/a.parquet") == [{"x": 1}]


def test_spark_s_folder_of_text_parts_is_one_table(tmp_path):
    parts = {"_SUCCESS": "", "part-0.csv": "x,y\n1,a", "part-1.csv": "", "part-2.csv": "x,y\n2,b\n"}
    for name, text in parts.items():
        (tmp_path / name).write_text(text)
    assert rows(tmp_path) == [{"x": "1", "y": "a"}, {"x": "2", "y": "b"}]
    (tmp_path / "part-3.csv").write_text("y,x\nc,3\n")
    with pytest.raises(InputError, match=r"part-3\.csv"):
        rows(tmp_path)
