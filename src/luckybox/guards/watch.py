"""Watch live rules, batch after batch, for a box that has fallen below what it was certified to.

Against each promise stands a bet that is fair while the promise is kept. Batch t adds a fresh stake of
1/(t(t+1)), so a long good run cannot hide a later fall. All stakes sum to 1, so by Ville's inequality a
kept promise ever loses `bets / delta` with probability at most `delta / bets`.

Where rows hang together, each unit's rows share one row's weight, which by Jensen's inequality keeps the bet
fair. A unit joins the running bet only once. So that returning customers can still raise an alarm, each batch
also makes a bet of its own on all its units, and the two kinds share delta.
"""

import math
import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, NonNegativeInt

from luckybox import bounds
from luckybox.atomic import locked, write_text
from luckybox.bounds.anytime import STAKES, log_winnings
from luckybox.bounds.tails import log_level
from luckybox.errors import InputError
from luckybox.guards.returning import Visitors
from luckybox.guards.seen_tables import has_seen
from luckybox.rules import Multibox
from luckybox.table import Dataset
from luckybox.table.hashing import Hashes, by_value, row_hashes
from luckybox.versioned_json import Stored, parse, read_text
from luckybox.words import counted, percent, percent_down, percent_up

VERSION = 2

_MOST_ROWS_KEPT = 4_000_000  # 43 MB of the file
_MOST_TWINS = 0.01
_DOUBT = 1e-3


class Fall(Stored):
    """The batch, counted from 1, that raised an alarm, and what it showed."""

    batch: int
    rows: NonNegativeInt
    right: NonNegativeInt


class Bet(Stored):
    """Against the promise that a box, or the whole list, is right on the share `promised` of its rows."""

    promised: float = Field(ge=0, le=1)
    log_wealth: list[float] | None = Field(default=None, min_length=len(STAKES), max_length=len(STAKES))
    fall: Fall | None = None

    def play(self, batch: int, rows: float, right: float) -> float:
        """Go on with the running bet. Returns ln of all the wealth."""
        wealth = _stake(batch) if self.log_wealth is None else np.logaddexp(self.log_wealth, _stake(batch))
        self.log_wealth = (wealth + log_winnings(right, rows, self.promised)).tolist()
        return float(np.logaddexp.reduce(self.log_wealth))

    def play_alone(self, batch: int, rows: float, right: float) -> float:
        """ln of what this batch's stake wins on this batch alone."""
        return float(np.logaddexp.reduce(_stake(batch) + log_winnings(right, rows, self.promised)))


def _stake(batch: int) -> float:
    return -math.log(batch * (batch + 1) * len(STAKES))


class Batches(Stored):
    """What has been fed so far. Counting a row twice would raise false alarms."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    names: list[str] = Field(default_factory=list)
    last_length: NonNegativeInt = 0
    """The rows of the last table, in case the next one is the same log grown longer."""
    rows: bytes = b""
    """Hashes of the latest rows counted, labels aside."""

    def add(self, data: Dataset) -> NDArray[np.bool_]:
        """Record a batch, and say which of its rows are new."""
        hashes = row_hashes(map(by_value, sorted(data.table, key=lambda each: each.name)), data.n_rows)
        labelled = hashes ^ row_hashes([by_value(data.labels)], data.n_rows)
        if (name := _name(labelled)) in self.names:
            return np.zeros(data.n_rows, dtype=np.bool_)
        earlier = np.frombuffer(self.rows, "<u8", len(self.rows) // 8)
        if self.names[-1:] == [_name(labelled[: self.last_length])]:
            new = np.arange(data.n_rows) >= self.last_length
        else:
            new = ~_repeats(hashes, earlier)
        if new.any():
            self.names.append(name)
            self.last_length = data.n_rows
            kept = np.concatenate([earlier, hashes[new]])[-_MOST_ROWS_KEPT:]
            self.rows = kept.astype("<u8").tobytes()
        return new


class _State(Stored):
    format: Literal["luckybox watch"]
    version: int = Field(ge=1, le=VERSION)
    rules: str
    delta: float
    claims: list[Bet]
    """One for each box in the order placed, and then one for the whole list."""
    n_rows: NonNegativeInt = 0
    batches: Batches = Field(default_factory=Batches)
    visitors: Visitors = Field(default_factory=Visitors)


@dataclass(frozen=True)
class Watch:
    """Where a watch stands. An alarm stays raised until the rules are certified anew and watched afresh."""

    bets: tuple[Bet, ...]
    delta: float
    n_batches: int
    n_rows: int
    repeated: int
    """How many rows of this batch had been counted before."""
    unit: str | None = None
    """What counted as one in this batch, if not a row."""
    returning: int = 0
    """How many rows of this batch were of units that earlier batches held."""

    @property
    def alarm(self) -> bool:
        return any(bet.fall for bet in self.bets)

    @property
    def fallen(self) -> list[int]:
        """The numbers, from 1, of the boxes that have fallen below their certified precision."""
        return [number for number, bet in enumerate(self.bets[:-1], 1) if bet.fall]

    @property
    def lines(self) -> list[str]:
        alarms = [
            f"Alarm: {self._broken(number, bet)}. In batch {bet.fall.batch:,} it was right on "
            f"{percent(bet.fall.right / max(1, bet.fall.rows))} of {counted(bet.fall.rows, 'row')}."
            for number, bet in enumerate(self.bets, 1)
            if bet.fall
        ]
        lines = alarms or ["No alarm: no box has been shown to be below its certified precision."]
        if self.repeated:
            lines.append(f"Fed before, and counted once: {counted(self.repeated, 'row')}.")
        if self.unit:
            lines.append(f"Each {self.unit} counts as one, by the average of its rows.")
        if self.returning:
            lines.append(
                f"Of a {self.unit} seen before, and so judged within this batch alone: "
                f"{counted(self.returning, 'row')}."
            )
        return [
            *lines,
            f"Watched: {counted(self.n_rows, 'row')} in {counted(self.n_batches, 'batch', 'batches')}. "
            f"The chance of ever raising a false alarm is at most {percent_up(self.delta)}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is valid JSON."""
        names = ("alarm", "fallen", "n_batches", "n_rows", "repeated", "unit", "returning", "delta", "lines")
        return {name: getattr(self, name) for name in names}

    def _broken(self, number: int, bet: Bet) -> str:
        if number == len(self.bets):
            return (
                f"the list as a whole is wrong more often than its certified {percent_up(1 - bet.promised)}"
            )
        return f"box {number} has fallen below its certified precision of {percent_down(bet.promised)}"


def watch(rules: Multibox, data: Dataset, path: str | os.PathLike[str], delta: float = 0.05) -> Watch:
    """Count one more batch of new rows in the watch kept at `path`, which the first batch creates.

    Rows that were fed before do not count again.
    """
    if has_seen(rules, data):
        raise InputError("These rules were made on rows of this table; watch them on newer rows.")
    if data.weights is not None and np.ptp(data.weights) > 0:
        raise InputError("A watch counts rows, so it cannot use weights.")
    with locked(path):
        state = _load(rules, path, delta)
        new = state.batches.add(data)
        unit, returning = None, 0
        if new.any():
            unit, returning = _play(state, rules, data.take(new))
            state.version = VERSION
            write_text(path, state.model_dump_json() + "\n")
    n_batches, repeated = len(state.batches.names), int((~new).sum())
    return Watch(tuple(state.claims), delta, n_batches, state.n_rows, repeated, unit, returning)


def _play(state: _State, rules: Multibox, data: Dataset) -> tuple[str | None, int]:
    """Settle the bets on a batch of new rows. Returns its unit, and how many rows were of returning ones."""
    regions = rules.decide(data.table).astype(np.intp) % len(state.claims)
    said = [*(box.label for box in rules.boxes), rules.default]
    codes = data.labels.code_of
    is_answered = np.array([label is not None for label in said])[regions]
    is_right = (
        np.array([-1 if label is None else codes.get(label, -1) for label in said])[regions]
        == data.labels.codes
    )

    def sums(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each claim, the weight of its rows and of those that it gets right."""
        both = np.array(
            [np.bincount(regions, weights * each, len(state.claims)) for each in (is_answered, is_right)]
        )
        both[:, -1] = both.sum(axis=1)
        return both.T.astype(np.float64)

    units, is_returning = state.visitors.add(data, is_answered & ~is_right)
    numbers = units.number(data) if units else np.arange(data.n_rows)
    shares = 1 / np.bincount(numbers)[numbers]
    may_return = units is not None and units.kind in ("group", "entity")
    batch, goal = (
        len(state.batches.names),
        math.log((2 if may_return else 1) * len(state.claims) / state.delta),
    )
    for bet, (rows, right), first_timers, everyone in zip(
        state.claims, sums(np.ones(data.n_rows)), sums(shares * ~is_returning), sums(shares), strict=True
    ):
        wealth = bet.play(batch, *first_timers)
        if may_return:
            wealth = max(wealth, bet.play_alone(batch, *everyone))
        if bet.fall is None and rows and wealth >= goal:
            bet.fall = Fall(batch=batch, rows=int(rows), right=int(right))
    state.n_rows += data.n_rows
    return units.name if units else None, int(is_returning.sum())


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
        claims = [Bet(promised=share) for share in promised]
        return _State(
            format="luckybox watch", version=VERSION, rules=rules.digest, delta=delta, claims=claims
        )
    state = parse(_State, read_text(path, "a watch file"), path, "a watch file")
    if not rules.has_digest(state.rules) or [bet.promised for bet in state.claims] != promised:
        raise InputError(f"{path} watches other rules, or another certificate of these; name a new file.")
    if state.delta != delta:
        raise InputError(f"{path} was begun with delta {state.delta}, which cannot change; give that delta.")
    return state


def _repeats(hashes: Hashes, earlier: Hashes) -> NDArray[np.bool_]:
    """Rows that are equal by chance are separate draws, and must all count.

    A new row matches an earlier one about as often as an earlier row has a twin. Matches are taken for
    repeats only where twins are rare and matches are more common beyond doubt.
    """
    distinct, sizes = np.unique(earlier, return_counts=True)
    twins, matched = int(sizes[sizes > 1].sum()), np.isin(hashes, distinct)
    by_chance = bounds.upper(twins, len(earlier), _DOUBT)
    telling = twins <= _MOST_TWINS * len(earlier)
    return matched & (telling and bounds.lower(int(matched.sum()), len(hashes), _DOUBT) > by_chance)


def _name(hashes: Hashes) -> str:
    """The same in any order of the rows."""
    return sha256(np.sort(hashes).astype("<u8").data).hexdigest()[:32]
