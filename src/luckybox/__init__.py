"""Draw boxes on your data. Get rules anyone can read. Know whether they are real or luck."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from luckybox import bounds, search
    from luckybox.analysis.segments import segments
    from luckybox.certificate import Certificate
    from luckybox.certificate.comparison import Comparison
    from luckybox.errors import InputError
    from luckybox.estimators.certify import certify
    from luckybox.estimators.compare import compare
    from luckybox.estimators.multibox import MultiboxClassifier
    from luckybox.estimators.tree import from_tree
    from luckybox.rules import Box, Condition, Multibox
    from luckybox.search import rank_views
    from luckybox.studio.widget import draw
    from luckybox.table import mistakes, prepare
    from luckybox.table.examples import example
    from luckybox.theory.comparison import compare_bounds
    from luckybox.theory.machines import CertifiedSVC, SetCoveringMachine
    from luckybox.theory.selection import select
    from luckybox.theory.unlabelled import LaplacianFeatures, certify_unlabelled

__all__ = [
    "Box",
    "Certificate",
    "CertifiedSVC",
    "Comparison",
    "Condition",
    "InputError",
    "LaplacianFeatures",
    "Multibox",
    "MultiboxClassifier",
    "SetCoveringMachine",
    "bounds",
    "certify",
    "certify_unlabelled",
    "compare",
    "compare_bounds",
    "draw",
    "example",
    "from_tree",
    "mistakes",
    "prepare",
    "rank_views",
    "search",
    "segments",
    "select",
]

# Names load on first use: scikit-learn and numba take seconds to import, and `--help` needs neither.
_HOMES = {
    "Box": "rules",
    "Certificate": "certificate",
    "CertifiedSVC": "theory.machines",
    "Comparison": "certificate.comparison",
    "Condition": "rules",
    "InputError": "errors",
    "LaplacianFeatures": "theory.unlabelled",
    "Multibox": "rules",
    "MultiboxClassifier": "estimators.multibox",
    "SetCoveringMachine": "theory.machines",
    "certify": "estimators.certify",
    "certify_unlabelled": "theory.unlabelled",
    "compare": "estimators.compare",
    "compare_bounds": "theory.comparison",
    "draw": "studio.widget",
    "example": "table.examples",
    "from_tree": "estimators.tree",
    "mistakes": "table",
    "prepare": "table",
    "rank_views": "search",
    "segments": "analysis.segments",
    "select": "theory.selection",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"luckybox.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"luckybox.{name}")
    raise AttributeError(f"module 'luckybox' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
