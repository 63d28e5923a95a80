"""The list search itself: a random walk over whole lists, on bitsets.

A *test* is a bitset of the rows that pass it, and a *literal* is a test (2t) or its opposite (2t + 1).
Missing values fail both. A *plan* is a list as an array, with a *slot* for each literal:

    LITERAL          LINK   ANSWER
    amount > 500     BOX    fraud      The first box that holds a row decides it.
    country is NG    AND    fraud
    country is RU    OR     fraud      OR binds tightest: this is `country in (NG, RU)`.
    age <= 3         BOX    ok
    ALWAYS           BOX    ok         The default comes last, so a plan's size is its length less one.

The 64 rows of a word share their payoffs, which makes any *total* a sum of weighted popcounts. A payoff
has its gain in the high half of an int64 and its slack in the low half, so that one sum adds up both.

The file reads from the top down: the walk, its kicks, how a plan settles, how the best literal for a slot
is found, how a plan is scored, and how its array is edited. It is one file because numba's cache
notices no change to a function in another.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from luckybox.search.jit import aligned_zeros, inlined, inner, kernel, lean, popcount

Ints = NDArray[np.int64]
Plan = Ints

LITERAL, LINK, ANSWER = range(3)  # the columns of a plan
COLUMN, KIND, ABSENT, FIRST, LAST = range(5)  # the columns of `Board.tests`
EDGE, LEVEL, IS_MISSING = range(3)  # kinds of test
NEVER, ALWAYS = range(2)  # the literals of test 0, which no row passes
SETS, MASKS, WEIGHTS = range(3)  # the uses of `Board.scratch`
FREE, INSIDE, EARLIER, REACH = range(4)  # its SETS of rows


def _arguments(count: int) -> list[int]:
    """0, 1, 2 and so on as NumPy's ints. numba compiles a function afresh for each plain int passed to it."""
    return list(np.arange(count))


BOX, AND, OR = _arguments(3)  # links
NEARBY, OWN_COLUMN, ANYWHERE = _arguments(3)  # where to look for a literal
PAYING, ENRICHING = _arguments(2)  # what to ask of it: the best total, or the best start for more literals
ZERO, ONE = _arguments(2)

_ADD, _REPLACE, _NARROW, _REPICK, _WIDEN, _ABSORB, _REORDER, _NEW_DEFAULT = range(8)  # kicks
_KICKS = np.repeat(np.arange(8), [40, 15, 13, 15, 7, 3, 3, 4])  # each as often as it comes in a hundred

_BOX_LENGTH = 0.1  # in literals
_NUDGE = 4  # how many cuts away is NEARBY

STRICT = 1e6
"""A fine for each unit of slack overdrawn that no gain makes up for."""


class Board(NamedTuple):
    """All that the walk knows of a table."""

    bits: Ints
    """`[test, word]`"""
    tests: Ints
    """For each test: its column, its kind, the test for that column's missing values (or 0), and the
    range of that column's tests."""
    every_test: Ints
    """0, 1, 2 and so on, so that a range of tests can be had without making an array."""
    everyone: Ints
    """The bits that stand for a row."""
    payoffs: Ints
    """`[answer, word]`. The last answer is to leave a row as it is."""
    labels: Ints
    """The answers that a box may give."""
    shortlist: Ints
    """The tests to try when any column will do: a few from each."""
    scratch: Ints
    """`[use, group, word]`. Each thread needs its own: see `private`."""

    def private(self, max_size: int) -> "Board":
        """This board with new scratch space, enough for any plan that a walk to that size meets."""
        n_groups = max_size + 8
        return self._replace(scratch=aligned_zeros(3, n_groups, len(self.everyone)))


class Terms(NamedTuple):
    """What makes one plan better than another, and how large it may be."""

    max_size: int
    max_boxes: int
    perfect: float
    """The gain if every row were right."""
    charge: float
    """Each literal must gain this times the root of the loss, which is about what luck would gain."""
    usual: int
    """The default that reads best. Another costs a part of a literal, and so does each box."""
    any_default: bool


@kernel
def walk(
    board: Board, terms: Terms, plan: Plan, steps: int, heat: float, random: Generator
) -> tuple[Plan, float]:
    """The best plan met, and its merit. Each step kicks the plan, lets it settle, and may keep the result.

    A worse result is kept if it loses less than a random allowance, whose mean cools from `heat` to 0.
    """
    total, fine = _total(board, plan), 1.0
    best, record = plan, _merit(terms, plan, total, STRICT)
    for step in range(steps):
        trial = _settle(board, terms, _kick(board, terms, plan, fine, random), fine)
        trial_total = _total(board, trial)
        allowance = -np.log(1 - random.random()) * heat * (1 - step / steps)
        if _merit(terms, trial, trial_total, fine) >= _merit(terms, plan, total, fine) - allowance:
            plan, total = trial, trial_total
        # The best plans only just keep their slack, so the fine swings to hold the walk near that border.
        fine = min(fine * 1.3, STRICT) if _slack(total) < 0 else max(fine / 1.3, 1e-3)
        if _slack(trial_total) < 0:
            trial = _settle(board, terms, trial.copy(), STRICT)
            trial_total = _total(board, trial)
        merit = _merit(terms, trial, trial_total, STRICT)
        if merit > record:
            best, record = trial, merit
    return best, record


@kernel
def leads(board: Board, plan: Plan) -> Ints:
    """For each shortlisted test, the most that it tells apart the rows of any one box, or of the default."""
    most = np.zeros(len(board.shortlist), dtype=np.int64)
    _copy(board.everyone, board.scratch[SETS, FREE])
    for start in range(len(plan)):
        if plan[start, LINK] != BOX:
            continue
        _decide(board, plan, start)
        _copy(board.scratch[SETS, INSIDE], board.scratch[MASKS, 0])
        answer = plan[start, ANSWER]
        for label in board.labels:
            if label != answer:
                _subtract(board.payoffs[label], board.payoffs[answer], board.scratch[WEIGHTS, 0])
                _centre(board, ONE)
                for place, test in enumerate(board.shortlist):
                    most[place] = max(most[place], abs(_weigh(board.scratch, ONE, board.bits[test])))
    return most


# Kicks


@inlined
def _kick(board: Board, terms: Terms, plan: Plan, fine: float, random: Generator) -> Plan:
    """A random change, large enough that settling does not simply undo it.

    A kick that does not apply to the slot drawn gives way to the next kind.
    """
    plan, kick = plan.copy(), _KICKS[_below(random, len(_KICKS))]
    slot = _below(random, len(plan) - 1)
    start, end = _box_start(plan, slot), _box_end(plan, slot)
    if kick == _ADD or len(plan) == 1:
        return _add_box(board, plan, fine, random)
    if kick == _REPLACE:
        return _add_box(board, _remove(plan, start, end), fine, random)
    if kick == _NARROW:
        return _narrow(
            board, plan, end, ANYWHERE if random.random() < 0.5 else OWN_COLUMN, PAYING, fine, random
        )
    if kick == _REPICK:
        return _repick(board, plan, slot, fine, random)
    if kick == _WIDEN and _may_widen(board, plan[slot, LITERAL]):
        return _widen(board, plan, slot, fine)
    if kick <= _ABSORB and end == start + 1 and end < len(plan) - 1:
        return _absorb(plan, start)
    if kick == _NEW_DEFAULT and terms.any_default and plan[-1, ANSWER] != len(board.payoffs) - 1:
        if len(board.labels) == 2 or random.random() < 0.5:
            return _invert(plan)
        plan[-1, ANSWER] = _one_of(board.labels, random)
        return _add_box(board, plan, fine, random)
    return _reorder(plan, start, end, random)


@inner
def _add_box(board: Board, plan: Plan, fine: float, random: Generator) -> Plan:
    """Grow a box of a few literals. A first one chosen blindly lets pairs show that neither does alone."""
    start, label = _box_start(plan, _below(random, len(plan))), _one_of(board.labels, random)
    if label == plan[start, ANSWER] == plan[-1, ANSWER]:  # it would seldom change an answer
        label = _one_of(board.labels, random)
    plan = _insert(plan, start, _random_literal(board, random), BOX, label)
    n_more, opening = int(4 * random.random()), random.random()
    if opening < 0.7:
        scope = ANYWHERE if opening < 0.3 else OWN_COLUMN
        _pick(board, plan, start, scope, ENRICHING if n_more else PAYING, fine)
    for n_left in range(n_more, 0, -1):
        end = _box_end(plan, start)
        if _may_widen(board, plan[end - 1, LITERAL]) and random.random() < 0.25:
            plan = _widen(board, plan, end - 1, fine)
        else:
            plan = _narrow(board, plan, end, ANYWHERE, ENRICHING if n_left > 1 else PAYING, fine, random)
    if n_more:
        _pick(board, plan, start, OWN_COLUMN, PAYING, fine)
    return plan


@inlined
def _narrow(board: Board, plan: Plan, end: int, scope: int, aim: int, fine: float, random: Generator) -> Plan:
    """Add a literal to the box that ends at `end`."""
    plan = _insert(plan, end, _random_literal(board, random), AND, plan[end - 1, ANSWER])
    _pick(board, plan, end, scope, aim, fine)
    return plan


@inlined
def _repick(board: Board, plan: Plan, slot: int, fine: float, random: Generator) -> Plan:
    """Choose each literal of a box again, perhaps after moving `slot` to a column drawn at random."""
    if _is_alone(plan, slot) and random.random() < 0.5:
        plan[slot, LITERAL] = _random_literal(board, random)
        _pick(board, plan, slot, OWN_COLUMN, ENRICHING, fine)
    for other in range(_box_start(plan, slot), _box_end(plan, slot)):
        scope = ANYWHERE if other != slot or random.random() < 0.5 else OWN_COLUMN
        _pick(board, plan, other, scope, PAYING, fine)
    return plan


@inlined
def _widen(board: Board, plan: Plan, slot: int, fine: float) -> Plan:
    """Add a level, or the missing values, to what `slot` passes."""
    wider = _insert(plan, slot + 1, plan[slot, LITERAL], OR, plan[slot, ANSWER])
    _pick(board, wider, slot + 1, OWN_COLUMN, PAYING, fine)
    return wider if _may_join(board, wider, slot + 1, wider[slot + 1, LITERAL]) else plan


@lean
def _may_widen(board: Board, literal: int) -> bool:
    return board.tests[literal >> 1, KIND] != EDGE or board.tests[literal >> 1, ABSENT] > 0


@inner
def _absorb(plan: Plan, start: int) -> Plan:
    """Turn a box of one literal into an exception within the next box."""
    plan[start, LITERAL] ^= 1
    plan[start, ANSWER], plan[start + 1, LINK] = plan[start + 1, ANSWER], AND
    return plan


@inner
def _reorder(plan: Plan, start: int, end: int, random: Generator) -> Plan:
    """Move a box to a random place in the list."""
    moved = _remove(plan, start, end)
    shift = _box_start(moved, _below(random, len(moved))) - start
    for slot in range(start, end):
        moved = _insert(moved, slot + shift, plan[slot, LITERAL], plan[slot, LINK], plan[slot, ANSWER])
    return moved


@inner
def _invert(plan: Plan) -> Plan:
    """Make the last box the default and box what lay outside it: much the same list, with new neighbours."""
    default, start = plan[-1, ANSWER], _box_start(plan, len(plan) - 2)
    plan[-1, ANSWER] = plan[start, ANSWER]
    for slot in range(start, len(plan) - 1):
        plan[slot, LITERAL] ^= 1
        plan[slot, LINK] = AND if plan[slot, LINK] == OR else BOX
        plan[slot, ANSWER] = default
    return plan


@inner
def _random_literal(board: Board, random: Generator) -> int:
    return 2 * _one_of(board.shortlist, random) + (random.random() < 0.5)


@inner
def _one_of(options: Ints, random: Generator) -> int:
    return options[_below(random, len(options))]


@inner
def _below(random: Generator, limit: int) -> int:
    return int(random.random() * limit)


# Settling


@inner
def _settle(board: Board, terms: Terms, plan: Plan, fine: float) -> Plan:
    """Nudge every edge, drop what does not pay or does not fit, and nudge what is left."""
    _nudge(board, plan, fine)
    pruned = _prune(board, terms, plan, fine)
    if len(pruned) < len(plan):
        _nudge(board, pruned, fine)
    return pruned


@inlined
def _nudge(board: Board, plan: Plan, fine: float) -> None:
    for slot in range(len(plan) - 1):
        if board.tests[plan[slot, LITERAL] >> 1, KIND] == EDGE:
            _pick(board, plan, slot, NEARBY, PAYING, fine)


@inlined
def _prune(board: Board, terms: Terms, plan: Plan, fine: float) -> Plan:
    """Drop the literal or box that is least missed, again and again."""
    more_to_drop = True
    while True:
        crowded = _count_boxes(plan) > terms.max_boxes
        must_shrink = crowded or len(plan) - 1 > terms.max_size
        if not (must_shrink or more_to_drop):
            return plan
        merit = _merit(terms, plan, _total(board, plan), fine)
        best, record, n_idle = plan, -np.inf if must_shrink else merit, 0
        for slot in range(len(plan) - 1):
            box_end = _box_end(plan, slot)
            for end in range(slot + 1, box_end + 1):
                whole_box, one_literal = plan[slot, LINK] == BOX and end == box_end, end == slot + 1
                if whole_box or (one_literal and not crowded):
                    trial = _remove(plan, slot, end)
                    trial_merit = _merit(terms, trial, _total(board, trial), fine)
                    n_idle += trial_merit >= merit
                    if trial_merit >= record:
                        best, record = trial, trial_merit
        plan, more_to_drop = best, n_idle > 1


# The best literal for one slot


@lean
def _pick(board: Board, plan: Plan, slot: int, scope: int, aim: int, fine: float) -> None:
    """Put the best literal within `scope` in `slot`. ANYWHERE is the shortlist, and then NEARBY its best."""
    base, n_groups = _stakes(board, plan, slot)
    if aim == ENRICHING:
        _centre(board, n_groups)
        base = 0
    if scope == ANYWHERE and _is_alone(plan, slot):
        _sweep(board, plan, slot, board.shortlist, base, n_groups, fine)
    test = plan[slot, LITERAL] >> 1
    first, last = board.tests[test, FIRST], board.tests[test, LAST]
    if scope != OWN_COLUMN and board.tests[test, KIND] == EDGE:
        first, last = max(first, test - _NUDGE), min(last, test + _NUDGE + 1)
    _sweep(board, plan, slot, board.every_test[first:last], base, n_groups, fine)


@lean
def _stakes(board: Board, plan: Plan, slot: int) -> tuple[int, int]:
    """The total if no row passed `slot`, and the number of groups of rows at stake.

    The rows that passing would win for its box go into MASKS, and what each would add into WEIGHTS,
    in groups by the answer that they get instead. Any literal is then scored in one pass over each group.
    """
    own, label, literal = _box_start(plan, slot), plan[slot, ANSWER], plan[slot, LITERAL]
    rows, reach = board.scratch[SETS, INSIDE], board.scratch[SETS, REACH]
    plan[slot, LITERAL] = ALWAYS
    _select(board, plan, own, board.everyone, reach)
    plan[slot, LITERAL] = NEVER
    _copy(board.everyone, board.scratch[SETS, FREE])
    total, n_groups, latest = 0, 0, label
    for start in range(len(plan)):
        if plan[start, LINK] != BOX:
            continue
        total += _decide(board, plan, start)
        answer = plan[start, ANSWER]
        if start <= own or answer == label:
            continue
        if answer != latest:
            _copy(board.bits[0], board.scratch[MASKS, n_groups])
            _subtract(board.payoffs[label], board.payoffs[answer], board.scratch[WEIGHTS, n_groups])
            n_groups, latest = n_groups + 1, answer
        mask = board.scratch[MASKS, n_groups - 1]
        for word in range(len(rows)):
            mask[word] |= rows[word] & reach[word]
    plan[slot, LITERAL] = literal
    return total, n_groups


@lean
def _centre(board: Board, n_groups: int) -> None:
    """Count the stakes' gains from their mean, and forget their slacks."""
    masks, weights = board.scratch[MASKS], board.scratch[WEIGHTS]
    total = n_rows = 0
    for group in range(n_groups):
        for word in range(masks.shape[1]):
            weights[group, word] -= _slack(weights[group, word])
            total += popcount(masks[group, word]) * weights[group, word]
            n_rows += popcount(masks[group, word])
    mean = (total >> 32) // max(n_rows, 1) << 32
    for group in range(n_groups):
        for word in range(masks.shape[1]):
            weights[group, word] -= mean


@lean
def _weigh(scratch: Ints, n_groups: int, rows: Ints) -> int:
    """The stakes of these rows."""
    total = 0
    for group in range(n_groups):
        mask, weights = scratch[MASKS, group], scratch[WEIGHTS, group]
        for word in range(len(rows)):
            total += popcount(rows[word] & mask[word]) * weights[word]
    return total


@lean
def _sweep(board: Board, plan: Plan, slot: int, tests: Ints, base: int, n_groups: int, fine: float) -> None:
    """Put the best of these tests, or of their opposites, in `slot`. A tie goes to what is there."""
    whole, best = _weigh(board.scratch, n_groups, board.everyone), -np.inf
    current, alone = plan[slot, LITERAL], _is_alone(plan, slot)
    absent = missing = 0
    for test in tests:
        if board.tests[test, ABSENT] != absent:
            absent = board.tests[test, ABSENT]
            missing = _weigh(board.scratch, n_groups, board.bits[absent])
        passing = _weigh(board.scratch, n_groups, board.bits[test])
        for literal, total in ((2 * test, passing), (2 * test + 1, whole - passing - missing)):
            score = _score(base + total, fine) + 0.5 * (literal == current)
            if score > best and (alone or _may_join(board, plan, slot, literal)):
                best, plan[slot, LITERAL] = score, literal


@lean
def _is_alone(plan: Plan, slot: int) -> bool:
    return plan[slot, LINK] != OR and plan[slot + 1, LINK] != OR


@lean
def _may_join(board: Board, plan: Plan, slot: int, literal: int) -> bool:
    """Whether the literals joined by OR would still be one condition: a set, or a test "or missing"."""
    first, end = slot, slot + 1
    while plan[first, LINK] == OR:
        first -= 1
    while plan[end, LINK] == OR:
        end += 1
    n_missing = n_levels = n_others = 0
    for other in range(first, end):
        each = literal if other == slot else plan[other, LITERAL]
        kind = board.tests[each >> 1, KIND]
        if kind == IS_MISSING:
            n_missing += 1 + (each & 1)  # "is not missing" joins nothing
        elif kind == LEVEL and not each & 1:
            n_levels += 1
        else:
            n_others += 1
    return n_missing <= 1 and n_others + min(n_levels, 1) == 1


# Scoring


@lean
def _slack(total: int) -> int:
    return (total << 32) >> 32


@lean
def _score(total: int, fine: float) -> float:
    """The gain, less a fine for overdrawn slack."""
    slack = _slack(total)
    return ((total - slack) >> 32) + fine * min(slack, 0)


@lean
def _merit(terms: Terms, plan: Plan, total: int, fine: float) -> float:
    """What the walk maximises: the score, less a charge for length."""
    score = _score(total, fine)
    length = len(plan) - 1 + _BOX_LENGTH * (_count_boxes(plan) + (plan[-1, ANSWER] != terms.usual))
    return score - length * (1 + terms.charge * np.sqrt(max(terms.perfect - score, 0.0)))


@lean
def _total(board: Board, plan: Plan) -> int:
    _copy(board.everyone, board.scratch[SETS, FREE])
    total = 0
    for start in range(len(plan)):
        if plan[start, LINK] == BOX:
            total += _decide(board, plan, start)
    return total


@lean
def _decide(board: Board, plan: Plan, start: int) -> int:
    """Move the rows of the box at `start` from FREE to INSIDE, and give their payoff."""
    free, rows = board.scratch[SETS, FREE], board.scratch[SETS, INSIDE]
    _select(board, plan, start, free, rows)
    total, payoffs = 0, board.payoffs[plan[start, ANSWER]]
    for word in range(len(rows)):
        total += popcount(rows[word]) * payoffs[word]
        free[word] ^= rows[word]
    return total


@lean
def _select(board: Board, plan: Plan, start: int, among: Ints, rows: Ints) -> None:
    """Set `rows` to those of `among` that are in the box at `start`."""
    earlier, end = board.scratch[SETS, EARLIER], _box_end(plan, start)
    for slot in range(start, end):
        test, flip = plan[slot, LITERAL] >> 1, -(plan[slot, LITERAL] & 1)
        bits, absent = board.bits[test], board.bits[board.tests[test, ABSENT]]
        if plan[slot, LINK] != OR and slot + 1 < end and plan[slot + 1, LINK] == OR:
            _copy(among if slot == start else rows, earlier)
        if slot == start:
            for word in range(len(rows)):
                rows[word] = among[word] & (bits[word] ^ flip) & ~absent[word]
        elif plan[slot, LINK] == AND:
            for word in range(len(rows)):
                rows[word] &= (bits[word] ^ flip) & ~absent[word]
        else:
            for word in range(len(rows)):
                rows[word] |= earlier[word] & (bits[word] ^ flip) & ~absent[word]


@lean
def _copy(source: Ints, target: Ints) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@lean
def _subtract(first: Ints, second: Ints, difference: Ints) -> None:
    for word in range(len(first)):
        difference[word] = first[word] - second[word]


# Editing plans


@lean
def _count_boxes(plan: Plan) -> int:
    n_boxes = 0
    for slot in range(len(plan) - 1):
        n_boxes += plan[slot, LINK] == BOX
    return n_boxes


@lean
def _box_start(plan: Plan, slot: int) -> int:
    while plan[slot, LINK] != BOX:
        slot -= 1
    return slot


@lean
def _box_end(plan: Plan, slot: int) -> int:
    slot += 1
    while slot < len(plan) and plan[slot, LINK] != BOX:
        slot += 1
    return slot


@inner
def _splice(plan: Plan, start: int, end: int, n_new: int) -> Plan:
    """A copy with `n_new` blank rows in place of those from `start` to `end`."""
    edited = np.empty((len(plan) - (end - start) + n_new, 3), dtype=np.int64)
    for field in range(3):
        for slot in range(start):
            edited[slot, field] = plan[slot, field]
        for slot in range(end, len(plan)):
            edited[slot - end + start + n_new, field] = plan[slot, field]
    return edited


@inner
def _insert(plan: Plan, slot: int, literal: int, link: int, answer: int) -> Plan:
    edited = _splice(plan, slot, slot, ONE)
    edited[slot, LITERAL], edited[slot, LINK], edited[slot, ANSWER] = literal, link, answer
    return edited


@inner
def _remove(plan: Plan, start: int, end: int) -> Plan:
    edited = _splice(plan, start, end, ZERO)
    edited[start, LINK] = min(plan[start, LINK], plan[end, LINK])  # what follows may now open the box
    return edited
