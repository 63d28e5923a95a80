"""Tables whose rows hang together, with labels unrelated to the columns; and innocent ones like them."""

import numpy as np
import pandas as pd


def frame(values, **more):
    return pd.DataFrame(values, columns=[f"x{place}" for place in range(values.shape[1])]).assign(**more)


def ar(random, n_rows, n_columns, rho):
    values = random.normal(size=(n_rows, n_columns))
    for row in range(1, n_rows):
        values[row] = rho * values[row - 1] + (1 - rho**2) ** 0.5 * values[row]
    return values


def series(random, rho=0.98, n_rows=2000):
    values = ar(random, n_rows, 9, rho)
    return frame(values[:, 1:]), values[:, 0] > np.median(values[:, 0])


def entities(random, name, n_entities, size, spell=int, noise=0.3, purity=1.0):
    who = random.permutation(np.repeat(np.arange(n_entities), size))
    values = random.normal(size=(n_entities, 8))[who] + noise * random.normal(size=(len(who), 8))
    own = random.permutation(n_entities) % 2 == 0
    labels = np.where(random.random(len(who)) < purity, own[who], random.random(len(who)) < 0.5)
    return frame(values, **{name: [spell(each) for each in 1000 + 7 * who]}), labels


def rare_copy(random, **stamps):
    values, labels = random.normal(size=(10_000, 8)), random.random(10_000) < 0.03
    values[:35], labels[:35] = values[0], True
    order = random.permutation(10_000)
    return frame(values[order], customer_id=np.arange(10_000)), labels[order]


def copied(random, n_rows=40, times=30):
    rows = random.permutation(np.repeat(np.arange(n_rows), times))
    return frame(random.normal(size=(n_rows, 5))[rows]), (random.permutation(n_rows) % 2 == 0)[rows]


def stamped_copies(random):
    X, y = copied(random, 300, 5)
    return X.assign(
        at=pd.date_range("2024", periods=len(X), freq="min"), ticket=random.permutation(len(X))
    ), y


def oversampled(random, n_rare=60):
    values = random.integers(2, size=(2000, 8))
    rows = random.permutation(np.append(np.arange(2000), random.integers(n_rare, size=2000 - 2 * n_rare)))
    return frame(values[rows]), rows < n_rare


def smote(random, n_columns=8, n_rare=60):
    values = random.normal(size=(2000, n_columns))
    rare = values[:n_rare]
    nearest = np.linalg.norm(rare[:, None] - rare, axis=2).argsort()[:, 1:6]
    start = random.integers(n_rare, size=2000 - 2 * n_rare)
    end = nearest[start, random.integers(5, size=len(start))]
    made = rare[start] + random.random((len(start), 1)) * (rare[end] - rare[start])
    return frame(np.vstack([values, made])), np.append(np.arange(2000) < n_rare, np.ones(len(made), bool))


DEPENDENT = {
    "series at 0.98": series,
    "series at 0.9": lambda random: series(random, 0.9),
    "random walks": lambda random: series(random, 0.9999),
    "16 patients": lambda random: entities(random, "patient_id", 16, 100),
    "6 sites": lambda random: entities(random, "site", 6, 300, "s{}".format),
    "80 drivers": lambda random: entities(random, "driver", 80, 25, "d{}".format),
    "noisy drivers": lambda random: entities(random, "driver", 80, 25, "d{}".format, noise=1, purity=0.6),
    "numbered patients": lambda random: entities(random, "patient_nbr", 80, 25),
    "one rare copy": rare_copy,
    "40 rows copied": copied,
    "stamped copies": stamped_copies,
    "oversampled flags": oversampled,
    "lightly oversampled flags": lambda random: oversampled(random, 200),
    "smote": smote,
    "smote on two columns": lambda random: smote(random, 2),
}


def signal(random, n_rows=2000):
    values = random.normal(size=(n_rows, 6))
    values[:, 1] += values[:, 0]
    return frame(values), values[:, 0] + values[:, 2] / 2 + random.normal(size=n_rows) / 2 > 0


def sorted_by(random, *names, digits=9):
    X, y = signal(random)
    X = X.round(digits).assign(y=y).sort_values(list(names), ignore_index=True)
    return X.drop(columns="y"), X["y"].to_numpy()


def product_types(random, n_types=12):
    kind = random.integers(n_types, size=3000)
    X = frame(random.normal(size=(3000, 4)), kind=[f"type {each}" for each in kind])
    X["price"] = np.exp(random.normal(size=n_types)[kind] + random.normal(size=3000) / 2)
    return X, random.random(3000) < random.permutation(np.linspace(0.05, 0.95, n_types))[kind]


def flags(random):
    values = random.integers(2, size=(3000, 8))
    chance = np.where(values[:, 0] & values[:, 1] | values[:, 2] & values[:, 3], 0.9, 0.0)
    return frame(values), random.random(3000) < chance


def one_hot(random):
    X = pd.DataFrame(random.integers(4, size=(3000, 4))).astype(str)
    return pd.get_dummies(X, dtype=float), random.random(3000) < np.where(X[0] == "1", 0.8, 0.2)


INDEPENDENT = {
    "shuffled": signal,
    "sorted by the label": lambda random: sorted_by(random, "y"),
    "sorted by a column": lambda random: sorted_by(random, "x0"),
    "sorted by the label and a column": lambda random: sorted_by(random, "y", "x0"),
    "sorted by every rounded column": lambda random: sorted_by(
        random, "x0", "x1", "x2", "x3", "x4", digits=0
    ),
    "rounded": lambda random: sorted_by(random, "x5", digits=1),
    "12 product types": product_types,
    "4 product types": lambda random: product_types(random, 4),
    "40 product types": lambda random: product_types(random, 40),
    "flags": flags,
    "one-hot": one_hot,
}
