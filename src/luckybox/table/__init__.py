"""Dataframes and arrays in, typed columns out."""

from luckybox.table.columns import Categories, Column, Dates, Level, Numbers, Table, position
from luckybox.table.dataset import Dataset, as_dataset
from luckybox.table.frames import as_labels, as_table
from luckybox.table.preparation import prepare
from luckybox.table.target import mistakes

__all__ = [
    "Categories",
    "Column",
    "Dataset",
    "Dates",
    "Level",
    "Numbers",
    "Table",
    "as_dataset",
    "as_labels",
    "as_table",
    "mistakes",
    "position",
    "prepare",
]
