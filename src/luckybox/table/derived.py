"""Columns that are computed from a table's own."""

from luckybox.table.embedding import Embedding

Derived = Embedding
