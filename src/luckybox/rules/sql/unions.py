"""AND, OR and NOT on sets of rows, each kept as a union of boxes."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, groupby, product

from luckybox.errors import InputError
from luckybox.rules.box import Box
from luckybox.rules.condition import Condition
from luckybox.rules.geometry import overlaps

Term = tuple[Condition, ...]
Union = list[Term]
"""The rows that pass every condition of some term. `[]` is no row and `[()]` is every row."""

MAX_BOXES = 10_000
MAX_CONDITIONS = 500_000


def all_of(unions: Iterable[Union]) -> Union:
    """Multiplying out drops the terms that no row can pass. A lone term stays as the user wrote it."""
    terms: Union = [()]
    for is_lone, run in groupby(unions, key=lambda union: len(union) == 1):
        for factor in [[tuple(chain(*(union[0] for union in run)))]] if is_lone else run:
            n_conditions = len(terms) * sum(map(len, factor)) + len(factor) * sum(map(len, terms))
            check_size(len(terms) * len(factor), n_conditions)
            terms = [tuple(dict.fromkeys(left + right)) for left, right in product(terms, factor)]
            if len(terms) > 1:
                terms = list(filter(_is_possible, terms))
    return terms


def any_of(unions: Iterable[Union]) -> Union:
    """Alternatives that one condition can state, as a longer set or with "or missing", become that one."""
    terms: Union = []
    listed: dict[str, list[Condition]] = {}
    n_conditions = 0
    for term in chain.from_iterable(unions):
        if len(term) == 1 and term[0].op == "in":
            listed.setdefault(term[0].column, []).append(term[0])
            if len(listed[term[0].column]) > 1:
                continue
        terms.append(term)
        n_conditions += len(term)
        check_size(len(terms), n_conditions)
    if () in terms:
        return [()]
    merged: dict[Term, Term] = {(sets[0],): (_merged(sets),) for sets in listed.values()}
    return _with_missing_folded(list(dict.fromkeys(merged.get(term, term) for term in terms)))


def complement(union: Union) -> Union:
    return all_of(any_of([(each.negated(),)] for each in term) for term in union)


def check_size(n_boxes: int, n_conditions: int) -> None:
    if n_boxes > MAX_BOXES or n_conditions > MAX_CONDITIONS:
        raise InputError(
            f"With each OR multiplied out, this SQL needs over {MAX_BOXES:,} boxes or {MAX_CONDITIONS:,} "
            "conditions, which is the limit; simplify it, or compute part of it as a column."
        )


def _is_possible(term: Term) -> bool:
    by_column = defaultdict(list)
    for condition in term:
        by_column[condition.column].append(condition)
    return all(len(tests) == 1 or _can_all_pass(frozenset(tests)) for tests in by_column.values())


@lru_cache(maxsize=MAX_BOXES)
def _can_all_pass(conditions: frozenset[Condition]) -> bool:
    """Multiplying out brings the same tests on a column together again and again."""
    box = Box(True, tuple(conditions))
    return bool(overlaps([box, box]).all())


def _merged(sets: list[Condition]) -> Condition:
    values = [value for each in sets for value in each.value]
    return Condition(sets[0].column, "in", values, any(each.or_missing for each in sets))


def _with_missing_folded(terms: Union) -> Union:
    alone = [term[0] for term in terms if len(term) == 1]
    hosts = {each.column: each for each in reversed(alone) if each.is_edge or each.is_set}
    changes: dict[Term, Term | None] = {}
    for each in alone:
        if each.op == "is missing" and (host := hosts.get(each.column)):
            changes[(each,)] = None
            changes[(host,)] = (Condition(host.column, host.op, host.value, or_missing=True),)
    return [kept for term in terms if (kept := changes.get(term, term))]
