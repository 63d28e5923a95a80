"""A list as a SQL `CASE` expression that picks the same rows as `Multibox.classify`."""

import math
from collections.abc import Iterable

from luckybox.errors import InputError
from luckybox.rules.condition import Condition
from luckybox.rules.multibox import Multibox
from luckybox.rules.portable import Exporter
from luckybox.rules.sql.dialects import get_dialect
from luckybox.rules.sql.formulas import formula_sql
from luckybox.table.columns import Kind, Level


def to_sql(rules: Multibox, dialect: str = "duckdb") -> str:
    writer = Writer(rules, dialect)
    branches = [(writer.box(box), writer.label(box.label)) for box in reversed(rules.boxes)]
    return case(branches, None if rules.default is None else writer.label(rules.default))


def case(branches: Iterable[tuple[str, object]], otherwise: object) -> str:
    lines = [f"WHEN {test} THEN {answer}" for test, answer in branches] or ["WHEN FALSE THEN NULL"]
    if otherwise is not None:
        lines.append(f"ELSE {otherwise}")
    return "\n  ".join(["CASE", *lines]) + "\nEND"


class Writer(Exporter[str]):
    """Writes the parts of one list in one dialect. A predicate that fails may be NULL: never negate it."""

    def __init__(self, rules: Multibox, dialect: str = "duckdb") -> None:
        super().__init__(rules)
        self.dialect = get_dialect(dialect)
        self._derived = {name: formula_sql(each, self.dialect) for name, each in self.formulas.items()}
        if not self.dialect.case_sensitive_names:
            _check_distinct(rules.columns, dialect)

    def numbered(self) -> str:
        """The number of the box that decides a row, from 1 as placed, or 0."""
        numbered = list(enumerate(self.rules.boxes, 1))
        return case(((self.box(box), number) for number, box in reversed(numbered)), 0)

    def runner_up(self, decider: str) -> str:
        """The number that would take the place of the SQL `decider` if that box were gone."""
        beaten = reversed(list(enumerate(self.rules.boxes[:-1], 1)))
        return case(((f"{decider} > {number} AND {self.box(box)}", number) for number, box in beaten), 0)

    def label(self, label: Level) -> str:
        literal = self.dialect.literal(label)
        if isinstance(label, float) and self.dialect.decimals and label * 16 % 1:
            return self.dialect.double.format(f"({literal})")  # as a decimal it would be another number
        return literal

    def all_of(self, tests: list[str]) -> str:
        return " AND ".join(tests) or "TRUE"

    def any_of(self, tests: list[str]) -> str:
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def marked(self, column: str, numbers: list[float], texts: list[str], truth: bool) -> str:
        return self.among(self.dialect.name(column), numbers, texts, truth)

    def among(self, value: str, numbers: list[float], texts: list[str], truth: bool) -> str:
        """`marked`, for any SQL `value`."""
        dialect, finite = self.dialect, list(filter(math.isfinite, numbers))
        tests = [
            f"{template.format(value)} IN ({', '.join(map(dialect.operand, listed))})"
            for template, listed in ((dialect.any_as_number, finite), (dialect.any_as_text, texts))
            if listed
        ]
        found = self.any_of(tests or ["FALSE"])
        return found if truth else f"NOT COALESCE({found}, FALSE)"

    def plain(self, condition: Condition, capped: bool = False) -> str:
        column = self._derived.get(condition.column) or self.dialect.name(condition.column)
        kind = self.kinds.get(condition.column) or condition.kind
        # A formula is never NaN.
        is_nan, is_not_nan = ([], []) if condition.column in self._derived else self._nan_tests(column, kind)
        if condition.op == "is not missing":
            return " AND ".join([f"{column} IS NOT NULL", *is_not_nan])
        test = [] if condition.op == "is missing" else [self._test(condition, column)]
        nan_passes = condition.op == "not in" or (condition.op[0] == ">" and self.dialect.nan == "greatest")
        if not condition.passes_missing:
            return " AND ".join(test + is_not_nan if nan_passes and not capped else test)
        return self.any_of([*test, f"{column} IS NULL", *([] if nan_passes else is_nan)])

    def present(self, value: str, kind: Kind | None) -> str:
        """That the SQL `value` is neither NULL nor NaN."""
        return " AND ".join([f"{value} IS NOT NULL", *self._nan_tests(value, kind)[1]])

    def _nan_tests(self, value: str, kind: Kind | None) -> tuple[list[str], list[str]]:
        """That `value` is NaN, and that it is not. Both are empty where it cannot be."""
        dialect = self.dialect
        if dialect.nan == "absent" or kind in ("text", "dates"):
            return [], []
        if kind == "numbers":
            return [dialect.is_nan.format(value)], [dialect.is_not_nan.format(value)]
        return [dialect.any_is_nan.format(value)], [f"NOT {dialect.any_is_nan.format(value)}"]

    def _test(self, condition: Condition, column: str) -> str:
        dialect, op, kind = self.dialect, condition.op, condition.kind
        if kind == "dates":
            return dialect.date_edge(column, op, condition.value)
        values = condition.value if condition.is_set else [condition.value]
        if formula := self.formulas.get(condition.column):  # not every engine takes 1 for TRUE
            as_given = bool if formula.kind == "booleans" else float
            values = [as_given(each) if each in (0, 1) else each for each in values]
        if kind == "text":
            column = dialect.text.format(column)
        elif (
            kind == "numbers"
            and condition.column not in self._derived
            and any(map(dialect.needs_double, values))
        ):
            column = dialect.double.format(column)
        literals = [dialect.operand(value) for value in values]
        if condition.is_edge:
            return f"{column} {op} {literals[0].removesuffix('.0')}"
        if len(values) == 1:
            return f"{column} {'=' if op == 'in' else '<>'} {literals[0]}"
        return f"{column} {op.upper()} ({', '.join(literals)})"


def _check_distinct(names: Iterable[str], dialect: str) -> None:
    first: dict[bytes, str] = {}
    for name in names:
        if (twin := first.setdefault(name.encode(errors="replace").lower(), name)) != name:
            raise InputError(f"{dialect} cannot tell column {twin!r} from {name!r}; rename one.")
