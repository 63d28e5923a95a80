"""Whether a classifier is being fitted behind steps that have learnt from its rows.

scikit-learn tells a step nothing of the steps before it, so the pipeline is looked for among the callers.
"""

import traceback
from collections.abc import Iterator
from typing import Any

from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

# These move a column's values, which changes distances but not the sets of rows that can be boxed.
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
# These learn nothing from the rows but which values there are.
_HARMLESS = (
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.Binarizer,
    preprocessing.FunctionTransformer,
    preprocessing.Normalizer,
    preprocessing.PolynomialFeatures,
)


def pipeline_doubts(uses_distances: bool = False) -> tuple[tuple[str, str], ...]:
    """For `Dataset.doubts`. Call it from `fit`."""
    callers = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name.startswith("fit"))
    pipelines = (each for frame in callers if isinstance(each := frame.f_locals.get("self"), Pipeline))
    steps = (part for each in pipelines for _, step in each.steps[:-1] for part in _parts(step))
    harmless = _HARMLESS if uses_distances else (*_HARMLESS, *_SCALERS)
    names = dict.fromkeys(type(step).__name__ for step in steps if type(step) not in harmless)
    if not names:
        return ()
    text = f"the pipeline's {' and '.join(names)} learnt from them or resampled them before this step"
    return ((text, "Certify the whole pipeline on other rows, with luckybox.certify(..., fresh=True)."),)


def _parts(step: Any) -> Iterator[Any]:
    if isinstance(step, Pipeline):
        parts = [part for _, part in step.steps]
    elif isinstance(step, FeatureUnion):
        parts = [part for _, part in step.transformer_list]
    elif isinstance(step, ColumnTransformer):
        parts = [*(part for _, part, _ in step.transformers), step.remainder]
    else:
        if not (step is None or isinstance(step, str)):
            yield step
        return
    for part in parts:
        yield from _parts(part)
