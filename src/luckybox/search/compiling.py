"""Compile the kernels ahead of their first use, on two cores."""

import subprocess
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from luckybox.goals import Accuracy
from luckybox.search import walk
from luckybox.search.fitting import ListSearch
from luckybox.search.views import rank_views
from luckybox.table import as_dataset

_ELSEWHERE = [sys.executable, "-P", "-c", f"import {__name__} as own; own._run_all_but_the_walk()"]


def warm_up() -> None:
    """Compile or load every kernel. Call it before starting worker processes, or each compiles them too.

    Examples
    --------
    >>> warm_up()
    """
    search = replace(_small_search(), cautious=False)
    if not is_compiled():
        search.board()  # both processes need these kernels, and must not write their cache at once
        # numba compiles one function at a time in a process, and the walk takes as long as all the others.
        with subprocess.Popen(_ELSEWHERE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            search.best()
    search.best()
    _run_all_but_the_walk()


def is_compiled() -> bool:
    """False where the next search will first spend some seconds compiling.

    Examples
    --------
    >>> warm_up()
    >>> is_compiled()
    True
    """
    largest: Any = walk.walk
    # Only numba's index knows whether its cache is stale: a file's time changes where its text does not.
    return bool(largest.signatures or (largest.stats.cache_path and largest._cache._cache_file._load_index()))


def _small_search() -> ListSearch:
    """On so few rows that they are smoothed."""
    values = np.random.default_rng(0).random((40, 2))
    data = as_dataset(values, values[:, 0] > 0.5)
    return ListSearch(data, Accuracy().payoffs(data), max_conditions=1, effort=0.01)


def _run_all_but_the_walk() -> None:
    search = _small_search()
    walk.leads(search.board().private(0), np.array([[walk.ALWAYS, walk.BOX, 0]], dtype=np.int64))
    rank_views(search.data.table, search.data.labels, n_jobs=1)
