import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import luckybox as lb
from luckybox.table import as_table, prepare
from luckybox.table.dataset import as_dataset

X = pd.DataFrame({"a": range(40), "b": [1, 2] * 20})
Y = X.a > 19


def test_a_record_batch_keeps_its_names():
    swapped = pa.RecordBatch.from_pandas(X[["b", "a"]])
    assert list(lb.Multibox.from_sql("a > 19").classify(swapped)) == list(Y)


@pytest.mark.parametrize(
    "use",
    [
        prepare,
        lambda X, y: lb.MultiboxClassifier(max_conditions=1).fit(X, y),
        as_dataset,
    ],
)
def test_labels_with_the_table_s_index_in_another_order_are_refused(use):
    shuffled = Y.sample(frac=1, random_state=0)
    with pytest.raises(lb.InputError, match="another order"):
        use(X, shuffled)
    use(X.loc[shuffled.index], shuffled)
    use(X.set_axis(X.index + 100), Y)


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.Table.from_pandas, pl.from_pandas])
@pytest.mark.parametrize("as_days", [False, True])
def test_dates_in_a_categorical_column_are_dates(convert, as_days):
    days = pd.Series(pd.to_datetime(["2024-01-02", None, "2024-03-04"]))
    frame = pd.DataFrame({"day": (days.dt.date if as_days else days).astype("category")})
    rules = lb.Multibox.from_sql("day > DATE '2024-02-01'")
    assert type(as_table(convert(frame))["day"]).__name__ == "Dates"
    assert list(rules.classify(convert(frame))) == [False, False, True]


def test_a_library_that_is_not_installed_is_named(monkeypatch):
    example = lb.example()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(lb.InputError, match="pip install pandas"):
        example.to_frame()
