"""These rules on this table. The command line, the studio, the widget and the estimator only translate."""

from luckybox.analysis.analysis import Analysis
from luckybox.analysis.rows import FileRows, HeldRows, Request, TableRows

__all__ = ["Analysis", "FileRows", "HeldRows", "Request", "TableRows"]
