from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest

from luckybox import Multibox
from luckybox.analysis import Analysis
from luckybox.studio.workspace import Workspace
from luckybox.table import prepare
from tests.studio.driving import Driver, served


@pytest.fixture
def frame():
    """'bad' in the top right corner of (a, b), and wherever `gap` is missing."""
    random, n_rows = np.random.default_rng(0), 2000
    a, b = random.uniform(0, 10, (2, n_rows))
    gap = np.where(random.random(n_rows) < 0.05, np.nan, random.random(n_rows))
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "gap": gap,
            "size": 10 ** random.uniform(0, 4, n_rows),
            "kind": random.choice(["p", "q", "r", "s", "t"], n_rows),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.uniform(0, 366, n_rows), unit="D"),
            "y": np.where(((a > 7) & (b > 6)) | np.isnan(gap), "bad", "fine"),
        }
    )


@pytest.fixture
def data(frame):
    return prepare(frame, "y")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rules.json"


@pytest.fixture
def open_studio(page, path):
    """Serve a table whose target is `y`, and drive its page."""
    with ExitStack() as stack:

        def open_studio(table, sql=None, title="", **options):
            rules = Multibox.from_sql(sql) if sql else Multibox()
            url = stack.enter_context(
                served(Workspace(Analysis.begin(prepare(table, "y"), rules, **options), path, title=title))
            )
            return Driver.open(page, url)

        yield open_studio
        page.goto("about:blank")


@pytest.fixture
def studio(open_studio, frame):
    driver = open_studio(frame)
    driver.view("a", "b")
    driver.plot.focus()
    return driver
