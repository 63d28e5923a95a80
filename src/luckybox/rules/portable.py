"""What every export needs to know of a list, with no table to look at."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Generic, TypeVar

import numpy as np

from luckybox.rules.box import Box
from luckybox.rules.condition import Condition
from luckybox.rules.multibox import Multibox
from luckybox.table.arrays import LONG
from luckybox.table.columns import Dates, Kind, Numbers, position
from luckybox.table.markers import Markers

Test = TypeVar("Test")

_MOMENT_FORMS = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S+00")


def column_kinds(rules: Multibox) -> dict[str, Kind]:
    """The kind of each column that some condition gives away."""
    kinds: dict[str, Kind] = {}
    for condition in rules.conditions:
        if condition.kind and kinds.get(condition.column, "booleans") == "booleans":
            kinds[condition.column] = condition.kind
    for formula in rules.used_derived.formulas if rules.used_derived else ():
        kinds[formula.name] = formula.kind
        kinds |= {name: kind for name, kind in formula.kinds.items() if kind and name not in kinds}
    return kinds


class Exporter(ABC, Generic[Test]):
    """Writes a list's boxes in some language, so that they take its markers, such as -999, for missing.

    A language writes plain conditions and joins tests. The logic of markers is here, once.
    """

    def __init__(self, rules: Multibox) -> None:
        self.rules, self.kinds = rules, column_kinds(rules)
        self.formulas = rules.used_derived.to_export() if rules.used_derived else {}

    @abstractmethod
    def plain(self, condition: Condition, capped: bool = False) -> Test:
        """`condition`, with no heed to markers. It needs no guard against NaN if its column is `capped`."""

    @abstractmethod
    def marked(self, column: str, numbers: list[float], texts: list[str], truth: bool) -> Test:
        """That a column of unknown type holds one of these, or if not `truth`, that it holds none."""

    @abstractmethod
    def all_of(self, tests: list[Test]) -> Test: ...

    @abstractmethod
    def any_of(self, tests: list[Test]) -> Test: ...

    def box(self, box: Box) -> Test:
        # Most engines rank NaN above every number, and an upper edge keeps it out.
        capped = {each.column for each in box.conditions if each.op in ("<", "<=") and not each.or_missing}
        return self.all_of([self.condition(each, each.column in capped) for each in box.conditions])

    def condition(self, condition: Condition, capped: bool = False) -> Test:
        tests = [self.plain(condition, capped), *self._marker_tests(condition)]
        if len(tests) == 1:
            return tests[0]
        return self.any_of(tests) if condition.passes_missing else self.all_of(tests)

    def _marker_tests(self, condition: Condition) -> list[Test]:
        """For the markers that `condition` treats unlike a missing value: tests that let them in, or out."""
        name, let_in = condition.column, condition.passes_missing
        if name in self.formulas:  # it is missing wherever an input is
            inputs = self.formulas[name].inputs
            presence = (Condition(each, "is missing" if let_in else "is not missing") for each in inputs)
            return [test for each in presence for test in self._marker_tests(each)]
        if not (markers := self.rules.markers_of(name)).texts:
            return []
        kind = self.kinds.get(name) if condition.kind in (None, "booleans") else condition.kind
        texts = markers.without(self.rules.named_values(name)).texts
        if kind is None:
            return [self.marked(name, markers.numbers, _spellings(Markers(texts)), let_in)] if texts else []
        if kind == "text":
            passes = condition.op in ("not in", "is not missing")
            listed = Condition(name, "in" if let_in else "not in", texts) if texts else None
            return [self.plain(listed)] if listed and passes != let_in else []

        values: Sequence[float | datetime] = markers.moments if kind == "dates" else markers.numbers
        probes = (Dates if kind == "dates" else Numbers)(name, np.array(list(map(position, values))))
        passing = condition.bind(probes)(slice(None))
        misread = [value for value, passes in zip(values, passing, strict=True) if passes != let_in]
        if kind == "booleans":
            return [self.marked(name, list(map(position, misread)), [], let_in)] if misread else []
        if let_in:
            return [self.all_of(list(map(self.plain, span))) for span in _spans(name, misread)]
        return [
            self.any_of([self.plain(replace(each.negated(), or_missing=False), capped=True) for each in span])
            for span in _spans(name, misread)
        ]


def _spans(name: str, values: list[float | datetime]) -> list[list[Condition]]:
    """Alternatives that together pass just `values`. No set holds dates, infinities or long numbers."""
    spans, listed = [], []
    for value in values:
        if isinstance(value, datetime) or LONG <= abs(value) < math.inf:
            spans.append([Condition(name, ">=", value), Condition(name, "<=", value)])
        elif math.isinf(value):
            spans.append(
                [Condition(name, ">" if value > 0 else "<", math.copysign(sys.float_info.max, value))]
            )
        else:
            listed.append(int(value) if value.is_integer() else value)
    return [[Condition(name, "in", listed)], *spans] if listed else spans


def _spellings(markers: Markers) -> list[str]:
    """The markers that are no finite numbers, as text, and as engines print them when they are typed."""
    words = [text for text in markers.texts if not any(map(math.isfinite, Markers((text,)).numbers))]
    words += [f"{moment:{form}}" for moment in markers.moments for form in _MOMENT_FORMS]
    for infinity in filter(math.isinf, markers.numbers):
        words += [word if infinity > 0 else f"-{word}" for word in ("inf", "Inf", "Infinity")]
    return list(dict.fromkeys(words))
