import numpy as np
import pandas as pd


def awkward_table(n_rows=400):
    """Piles at round and unround values, missing values, dates and categories, with three classes."""
    random = np.random.default_rng(0)

    def piled(values, *piles):
        return np.where(random.random(n_rows) < 0.5, random.choice(piles, n_rows), values)

    frame = pd.DataFrame(
        {
            "gain": piled(10 ** random.uniform(2, 4.9, n_rows), 0, 0, 0, 99_999),
            "hours": piled(random.uniform(1, 99, n_rows), 40, 40, 50.3, np.nan),
            "tenths": random.integers(-20, 20, n_rows) / 10,
            "age": piled(random.integers(17, 90, n_rows), 30, 41, np.nan),
            "day": pd.Timestamp("2023-01-01")
            + pd.to_timedelta(piled(random.uniform(0, 700, n_rows), 212, 365, np.nan), unit="D").round("s"),
            "kind": random.choice(np.array([*"abcdefgggggg", None]), n_rows),
        }
    )
    noise = random.random(n_rows)
    return frame.assign(
        y=np.select([(frame.gain > 1000) & (noise < 0.8), noise > 0.8], ["bad", "odd"], "fine")
    )
