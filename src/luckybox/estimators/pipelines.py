"""Whether a classifier is being fitted behind steps that have learnt from its rows.

scikit-learn tells a step nothing of the steps before it, so the pipeline is looked for among the callers.
"""

import traceback
from collections.abc import Iterator
from typing import Any

from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

_HARMLESS = (
    # These rename a column's values, so that the same sets of rows can be boxed as before.
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    # These learn nothing from the rows.
    preprocessing.Binarizer,
    preprocessing.FunctionTransformer,
    preprocessing.Normalizer,
    preprocessing.PolynomialFeatures,
)


def pipeline_doubts() -> tuple[tuple[str, str], ...]:
    """For `Dataset.doubts`. Call it from `fit`."""
    callers = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name.startswith("fit"))
    pipelines = (each for frame in callers if isinstance(each := frame.f_locals.get("self"), Pipeline))
    names = dict.fromkeys(
        name for each in pipelines for _, step in each.steps[:-1] for name in _learners(step)
    )
    if not names:
        return ()
    text = f"the pipeline's {' and '.join(names)} learnt from them or resampled them before this step"
    return ((text, "Certify the whole pipeline on other rows, with luckybox.certify(..., fresh=True)."),)


def _learners(step: Any) -> Iterator[str]:
    if isinstance(step, Pipeline):
        parts = [part for _, part in step.steps]
    elif isinstance(step, FeatureUnion):
        parts = [part for _, part in step.transformer_list]
    elif isinstance(step, ColumnTransformer):
        parts = [*(part for _, part, _ in step.transformers), step.remainder]
    else:
        if not (step is None or isinstance(step, str) or type(step) in _HARMLESS):
            yield type(step).__name__
        return
    for part in parts:
        yield from _learners(part)
