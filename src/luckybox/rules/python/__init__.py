"""Rules as Polars and pandas code."""
