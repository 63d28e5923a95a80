"""Watch live rules, batch after batch, for a box that has fallen below what it was certified to.

Against each promise stands a bet that is fair while the promise is kept. Batch t adds a fresh stake of
1/(t(t+1)), so a long good run cannot hide a later fall. All stakes sum to 1, so by Ville's inequality a
kept promise ever loses `claims / delta` with probability at most `delta / claims`.
"""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from luckybox.atomic import write_text
from luckybox.bounds.anytime import STAKES, log_winnings
from luckybox.bounds.tails import log_level
from luckybox.certificate.tally import Counter, Tally
from luckybox.dependence.doubts import find_doubts, suspected_groups
from luckybox.errors import InputError
from luckybox.guards.batches import Batches
from luckybox.guards.seen_tables import has_seen
from luckybox.rules import Multibox
from luckybox.table import Dataset
from luckybox.table.shuffle import one_per_group
from luckybox.versioned_json import Stored, parse, read_text
from luckybox.words import counted, percent, percent_down, percent_up

VERSION = 1


class Fall(Stored):
    """The batch, counted from 1, that raised an alarm, and what it showed."""

    batch: int
    rows: NonNegativeInt
    right: NonNegativeInt


class Claim(Stored):
    """That a box, or the whole list, is right on at least the share `promised` of the rows it decides."""

    promised: float = Field(ge=0, le=1)
    log_wealth: list[float] | None = Field(default=None, min_length=len(STAKES), max_length=len(STAKES))
    fall: Fall | None = None

    def bet(self, batch: int, rows: int, right: int, goal: float) -> None:
        stake = -math.log(batch * (batch + 1) * len(STAKES))
        wealth = stake if self.log_wealth is None else np.logaddexp(self.log_wealth, stake)
        self.log_wealth = (wealth + log_winnings(right, rows, self.promised)).tolist()
        if self.fall is None and rows and np.logaddexp.reduce(self.log_wealth) >= math.log(goal):
            self.fall = Fall(batch=batch, rows=rows, right=right)


class _State(Stored):
    format: Literal["luckybox watch"]
    version: int = Field(ge=1, le=VERSION)
    rules: str
    delta: float
    claims: list[Claim]
    """One for each box in the order placed, and then one for the whole list."""
    n_rows: NonNegativeInt = 0
    batches: Batches = Field(default_factory=Batches)


@dataclass(frozen=True)
class Watch:
    """Where a watch stands. An alarm stays raised until the rules are certified anew and watched afresh."""

    claims: tuple[Claim, ...]
    delta: float
    n_batches: int
    n_rows: int
    repeated: int
    """How many rows of this batch had been counted before."""

    @property
    def alarm(self) -> bool:
        return any(claim.fall for claim in self.claims)

    @property
    def fallen(self) -> list[int]:
        """The numbers, from 1, of the boxes that have fallen below their certified precision."""
        return [number for number, claim in enumerate(self.claims[:-1], 1) if claim.fall]

    @property
    def lines(self) -> list[str]:
        alarms = [
            f"Alarm: {self._broken(number, claim)}. In batch {claim.fall.batch:,} it was right on "
            f"{percent(claim.fall.right / max(1, claim.fall.rows))} of {counted(claim.fall.rows, 'row')}."
            for number, claim in enumerate(self.claims, 1)
            if claim.fall
        ]
        return [
            *(alarms or ["No alarm: no box has been shown to be below its certified precision."]),
            *[f"Fed before, and counted once: {counted(self.repeated, 'row')}."] * bool(self.repeated),
            f"Watched: {counted(self.n_rows, 'row')} in {counted(self.n_batches, 'batch', 'batches')}. "
            f"The chance of ever raising a false alarm is at most {percent_up(self.delta)}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        names = ("alarm", "fallen", "n_batches", "n_rows", "repeated", "delta", "lines")
        return {name: getattr(self, name) for name in names}

    def _broken(self, number: int, claim: Claim) -> str:
        if number == len(self.claims):
            return (
                f"the list as a whole is wrong more often than its certified {percent_up(1 - claim.promised)}"
            )
        return f"box {number} has fallen below its certified precision of {percent_down(claim.promised)}"


def watch(rules: Multibox, data: Dataset, path: str | os.PathLike[str], delta: float = 0.05) -> Watch:
    """Count one more batch of new rows in the watch kept at `path`, which the first batch creates.

    Rows that were fed before do not count again.
    """
    if has_seen(rules, data):
        raise InputError("These rules were made on this very table; watch them on newer rows.")
    if data.weights is not None and np.ptp(data.weights) > 0:
        raise InputError("A watch counts rows, so it cannot use weights.")
    state = _load(rules, path, delta)
    new = state.batches.add(data)
    if new.any():
        tally = _count(rules, data.take(new))
        answers = tally.answers(rules)
        rows, right = tally.counts.sum(axis=1), tally.right(answers)
        state.n_rows += int(rows.sum())
        rows[-1], right[-1] = rows[answers >= 0].sum(), right.sum()
        for claim, decided, correct in zip(state.claims, rows, right, strict=True):
            claim.bet(len(state.batches.names), int(decided), int(correct), len(state.claims) / delta)
        write_text(path, state.model_dump_json() + "\n")
    return Watch(tuple(state.claims), delta, len(state.batches.names), state.n_rows, int((~new).sum()))


def _count(rules: Multibox, data: Dataset) -> Tally:
    """Of rows that hang together, by a named group or by the look of them, one counts."""
    suspected = suspected_groups(data, find_doubts(data))
    groups = min(suspected, key=lambda each: len(each.levels), default=data.groups)
    if groups is not None:
        data = data.take(one_per_group(groups))
    counter = Counter(data)
    return Tally(data.labels.levels, counter.count(counter.regions(rules, rules.table(data.table))[1]))


def _load(rules: Multibox, path: str | os.PathLike[str], delta: float) -> _State:
    log_level(0, 0, delta, 0.0)
    if rules.promise is None or len(rules.promise.precision_lower) != len(rules.boxes):
        raise InputError(
            "These rules carry no certified precision to hold them to; "
            "watch a .json file as `luckybox fit` or `luckybox draw` saved it."
        )
    promised = [*rules.promise.precision_lower, 1 - rules.promise.error_upper]
    if not all(0 <= share <= 1 for share in promised):
        raise InputError("The bounds stored with these rules are damaged; restore a copy of the rule file.")
    if not Path(path).exists():
        claims = [Claim(promised=share) for share in promised]
        return _State(
            format="luckybox watch", version=VERSION, rules=rules.digest, delta=delta, claims=claims
        )
    state = parse(_State, read_text(path, "a watch file"), path, "a watch file")
    if state.rules != rules.digest or [claim.promised for claim in state.claims] != promised:
        raise InputError(f"{path} watches other rules, or another certificate of these; name a new file.")
    if state.delta != delta:
        raise InputError(f"{path} was begun with delta {state.delta}, which cannot change; give that delta.")
    return state
