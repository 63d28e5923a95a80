"""The learners that luckybox is measured against, behind one small interface.

Each is given the table in the form that suits it best, made before the clock starts.
"""

import pickle
import subprocess
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import luckybox as lb

Predict = Callable[[Any], np.ndarray]


@dataclass(frozen=True)
class Outcome:
    predictions: np.ndarray
    n_conditions: int
    seconds: float


@dataclass(frozen=True)
class Learner:
    family: str
    setting: str
    fit: Callable[[Any, np.ndarray], tuple[Predict, int]]
    """Gives a function that predicts, and the model's size."""
    form: str = "numbers"
    """`frame` as it was read, `categories` with pandas categoricals, `filled` the same with no gaps, or
    `numbers` one-hot and imputed."""
    binary: bool = False

    @property
    def name(self) -> str:
        return f"{self.family}, {self.setting}"

    def run(self, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> Outcome:
        given, asked = in_form(self.form, train, test)
        with warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            predict, size = self.fit(given, y)
            seconds = time.perf_counter() - start
            return Outcome(np.asarray(predict(asked)), size, seconds)


@dataclass(frozen=True)
class SetCover:
    """pyscm-ml, which needs NumPy 1 and so runs under another Python. It times itself there."""

    python: str
    family = "pyscm-ml"
    name = "pyscm-ml, best of 6 settings"
    binary = True

    def run(self, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> Outcome:
        given, asked = in_form("numbers", train, test)
        request = pickle.dumps((given.tolist(), y.tolist(), asked.tolist()))
        script = Path(__file__).with_name("pyscm_runner.py")
        reply = subprocess.run([self.python, "-P", script], input=request, stdout=subprocess.PIPE, check=True)
        predictions, size, seconds = pickle.loads(reply.stdout)
        return Outcome(np.array(predictions), size, seconds)


def in_form(form: str, train: pd.DataFrame, test: pd.DataFrame) -> tuple[Any, Any]:
    if form == "frame":
        return train, test
    both = pd.concat([train, test], ignore_index=True)
    text = [name for name in both if not pd.api.types.is_numeric_dtype(both[name])]
    if form == "filled":
        medians = train.drop(columns=text).median().fillna(0).to_dict()
        both = both.astype(dict.fromkeys(medians, float)).fillna(dict.fromkeys(text, "missing") | medians)
    if form != "numbers":
        both = both.astype(dict.fromkeys(text, "category")).set_axis(
            [f"x{j}" for j in range(both.shape[1])], axis=1
        )
        return both[: len(train)], both[len(train) :]
    gaps = both.drop(columns=text).isna().add_suffix(" missing")
    numbers = pd.get_dummies(both, columns=text).join(gaps.loc[:, gaps.any()]).astype(float)
    cells = numbers.fillna(numbers[: len(train)].median()).fillna(0).to_numpy()
    return np.ascontiguousarray(cells[: len(train)]), np.ascontiguousarray(cells[len(train) :])


def ours(size: int, threads: int = 1, seed: int = 0) -> Learner:
    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        model = lb.MultiboxClassifier(size, n_jobs=threads, random_state=seed).fit(X, y)
        return model.predict, model.multibox_.n_conditions

    return Learner("luckybox", f"at most {size}", fit, "frame")


def cart(size: int) -> Learner:
    from sklearn.tree import DecisionTreeClassifier

    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        model = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0).fit(X, y)
        return model.predict, model.get_n_leaves() - 1

    return Learner("CART", f"{size + 1} leaves", fit)


def figs(size: int) -> Learner:
    from imodels import FIGSClassifier

    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        model = FIGSClassifier(max_rules=size, random_state=0).fit(X, y)
        return model.predict, model.complexity_

    return Learner("FIGS", f"{size} splits", fit)


def contree(depth: int) -> Learner:
    from pycontree import ConTree

    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        model = ConTree(max_depth=depth).fit(X, y)
        return model.predict, model.get_num_branching_nodes()

    return Learner("ConTree", f"optimal depth {depth}", fit)


def lickety_split(leaf_cost: float, depth: int = 5) -> Learner:
    """With its own binarizer, which is part of its time. A leaf must gain `leaf_cost` of the rows."""
    from licketysplit import LicketySPLITClassifier, ThresholdGuessBinarizer

    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        binarizer = ThresholdGuessBinarizer(n_estimators=40, max_depth=2, column_elimination=False).fit(X, y)
        model = LicketySPLITClassifier(lambda_leaf=leaf_cost, depth_budget=depth)
        model.fit(binarizer.transform(X), y)
        return lambda X: model.predict(binarizer.transform(X)), len(model.leaf_paths()) - 1

    return Learner("LicketySPLIT", f"{leaf_cost} a leaf", fit)


def ripper(size: int) -> Learner:
    """It tests for one bin of a number, so a short list needs wide bins: the best of three widths."""
    from wittgenstein import RIPPER

    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        rare, X = (
            int(np.bincount(y).argmin()),
            X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object)),
        )
        models = [RIPPER(max_total_conds=size, n_discretize_bins=bins, random_state=0) for bins in (2, 4, 10)]
        for model in models:
            model.fit(X, y, pos_class=rare)
        best = max(models, key=lambda model: np.mean(np.array(model.predict(X)) == (y == rare)))
        return lambda X: np.where(best.predict(X), rare, 1 - rare), best.ruleset_.count_conds()

    return Learner("RIPPER", f"at most {size}, best of 3 settings", fit, "frame", binary=True)


def prim() -> Learner:
    """EMA Workbench's first box for either class, at the point with the best training accuracy."""
    from ema_workbench.analysis.prim import Prim

    def inside(limits: pd.DataFrame, X: pd.DataFrame) -> np.ndarray:
        holds = np.ones(len(X), dtype=np.bool_)
        for name, (low, high) in limits.items():
            holds &= X[name].isin(low) if isinstance(low, set) else X[name].between(low, high)
        return holds

    def fit(X: pd.DataFrame, y: np.ndarray) -> tuple[Predict, int]:
        options = []
        for label in (0, 1):
            box = Prim(X, (y == label).astype(int), threshold=0.5).find_box()
            trail = box.peeling_trajectory
            right = (trail.mass * (2 * trail["mean"] - 1)).to_numpy(float) + np.mean(y != label)
            options.append((right.max(), label, box.box_lims[0], box.box_lims[int(right.argmax())]))
        _, label, whole, limits = max(options, key=lambda option: option[0])
        size = 0
        for name, (low, high) in limits.items():
            if isinstance(low, set):
                size += min(len(low), len(whole[name][0] - low))
            else:  # a side that was never peeled is open
                closed = [low > whole[name][0], high < whole[name][1]]
                limits[name], size = np.where(closed, [low, high], [-np.inf, np.inf]), size + sum(closed)
        return lambda X: np.where(inside(limits, X), label, 1 - label), size

    return Learner("PRIM", "one box", fit, "filled", binary=True)


def lightgbm(threads: int = 1, **settings: Any) -> Learner:
    from lightgbm import LGBMClassifier

    def fit(X: Any, y: np.ndarray) -> tuple[Predict, int]:
        model = LGBMClassifier(n_jobs=threads, random_state=0, verbose=-1, **settings).fit(X, y)
        leaves = model.booster_.model_to_string().split("num_leaves=")[1:]
        return model.predict, sum(int(tree.split(maxsplit=1)[0]) - 1 for tree in leaves)

    return Learner("LightGBM", "a black box", fit, "categories")
