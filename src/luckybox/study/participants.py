"""People as oracles: who has joined, what each is to draw next, and what they may see.

Until a participant has finished, everything returned here is made from training rows alone.
"""

import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from luckybox.errors import InputError
from luckybox.oracles.sample import Sample
from luckybox.report.axis import PALETTE
from luckybox.rules import Box, Multibox
from luckybox.rules.rule_file import SavedCondition
from luckybox.studio import Json, Message
from luckybox.study import standings
from luckybox.study.plot import Plot
from luckybox.study.scoring import Player, score
from luckybox.study.store import Store, pack

PRACTICE = 0
MOST_BOXES = 200


class Edge(SavedCondition):
    column: Literal["x0", "x1"]
    op: Literal["<", "<=", ">", ">="]
    value: float


class DrawnBox(Message):
    label: Literal[0, 1]
    conditions: Annotated[list[Edge], Field(max_length=4)]


class Drawing(Message):
    """All the boxes of one step, in the order placed, as they stand after `action`."""

    step: int
    action: Literal["draw", "reshape", "relabel", "delete", "undo", "finish"]
    boxes: Annotated[list[DrawnBox], Field(max_length=MOST_BOXES)]
    nickname: Annotated[str, Field(max_length=40)] = ""

    def rules(self) -> Multibox:
        return Multibox([Box(box.label, [side.parsed() for side in box.conditions]) for box in self.boxes])


class Participants:
    """Each draws a practice round and then every sample size of `pairs_each` pairs, smallest first."""

    def __init__(self, store: Store, pairs_each: int) -> None:
        self._store, self._pairs_each = store, min(pairs_each, len(store.columns))
        self._pair = lru_cache(maxsize=128)(store.pair)
        known = store.query("SELECT token_hash, player, kind FROM players WHERE token_hash IS NOT NULL")
        self._by_token = {hashed: Player(name, kind) for hashed, name, kind in known}

    def find(self, token: str) -> Player | None:
        return self._by_token.get(_hashed(token))

    def join(self, scripted: bool) -> str:
        """A new participant's token. Only its hash is kept."""
        token, store = secrets.token_urlsafe(18), self._store
        kind: Literal["scripted", "person"] = "scripted" if scripted else "person"
        with store.transaction():
            [(before,)] = store.query("SELECT count(*) FROM players WHERE kind = ?", kind)
            player = Player(f"{kind}-{before + 1}", kind)
            store.query("INSERT INTO players VALUES (?, ?, '', ?, ?)", *player, _hashed(token), _now())
            store.query("INSERT INTO tasks (player, step) VALUES (?, ?)", player.name, PRACTICE)
        self._by_token[_hashed(token)] = player
        return token

    def state(self, player: Player) -> Json:
        """The round in hand with the boxes drawn so far, or the results once none is left."""
        store, name = self._store, player.name
        with store.transaction():
            [(assigned,)] = store.query("SELECT max(step) FROM tasks WHERE player = ?", name)
            steps = assigned or self._pairs_each * len(store.settings.sizes)
            step, pair, size = self._task(player) or (steps + 1, 0, 0)
            where = "WHERE player = ? AND step = ?"
            store.query(f"UPDATE tasks SET shown_at = ? {where} AND shown_at IS NULL", _now(), name, step)
            last = store.query(f"SELECT boxes FROM edits {where} ORDER BY edit DESC LIMIT 1", name, step)
        about = {"name": name, "step": step, "steps": steps, "colors": PALETTE[:2]}
        if step > steps:
            return about | {"results": self._results(player)}
        plot = Plot(_practice()) if step == PRACTICE else Plot.of(self._pair(pair), size, store.settings)
        return about | {
            "scene": plot.scene(),
            "boxes": json.loads(last[0][0]) if last else [],
            "continues": step != PRACTICE and size != store.settings.sizes[0],
        }

    def record(self, player: Player, drawing: Drawing) -> bool:
        """Save an edit, or a finished round. False if that step was already finished, which is final."""
        store, now = self._store, _now()
        with store.transaction():
            task = self._task(player)
            if task is None or drawing.step < task[0]:
                return False
            step, pair, size = task
            if drawing.step > step:
                raise InputError(f"Round {drawing.step} has not begun; finish round {step} first.")
            boxes = json.dumps([box.model_dump() for box in drawing.boxes])
            store.query(
                "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?)",
                player.name,
                step,
                now,
                drawing.action,
                boxes,
            )
            if drawing.action == "finish":
                store.query(
                    "UPDATE tasks SET finished_at = ? WHERE player = ? AND step = ?", now, player.name, step
                )
                if step == PRACTICE:
                    self._enrol(player, drawing.nickname.strip())
                else:
                    rules = drawing.rules()
                    store.add_play(
                        score(player, rules, self._pair(pair).round(size, store.settings)), pack(rules)
                    )
        return True

    def _task(self, player: Player) -> Sequence[int] | None:
        select = "SELECT step, pair, size FROM tasks WHERE player = ? AND finished_at IS NULL ORDER BY step"
        return next(iter(self._store.query(f"{select} LIMIT 1", player.name)), None)

    def _enrol(self, player: Player, nickname: str) -> None:
        """Pairs are dealt after the practice, least drawn first, so that mere visitors take none."""
        store = self._store
        store.query("UPDATE players SET nickname = ? WHERE player = ?", nickname, player.name)
        select = "SELECT pair, count(*) FROM tasks JOIN players USING (player) WHERE kind = ? GROUP BY pair"
        dealt = dict(store.query(select, player.kind))
        pairs = sorted(store.columns, key=lambda pair: dealt.get(pair, 0))[: self._pairs_each]
        rounds = [(pair, size) for pair in pairs for size in store.settings.sizes]
        for step, task in enumerate(rounds, 1):
            store.query("INSERT INTO tasks VALUES (?, ?, ?, ?, NULL, NULL)", player.name, step, *task)

    def _results(self, player: Player) -> list[Json]:
        """The participant and then each algorithm, on the rounds that the participant drew."""
        plays = self._store.plays()
        own = [play for play in plays if play.player == player]
        algorithms = [play for play in plays if play.player.kind == "algorithm"]
        contest = standings.contests([*algorithms, *own])[standings.TEAMS[player.kind]]
        players = standings.grouped(contest.plays, lambda play: play.player.name)
        results = []
        for name, theirs in ({player.name: own} | players).items():
            standing = standings.standing(theirs, contest)
            versus = standings.compare(player.name, own, name, theirs)
            results.append(
                {
                    "name": name,
                    "wins": standing.wins,
                    "accuracy": standing.mean_accuracy,
                    "coverage": standing.mean_coverage,
                    "net": standing.mean_net,
                    "ahead": versus.ahead,
                    "behind": versus.behind,
                }
            )
        return results


def _practice() -> Sample:
    """Generated rows, so that practising shows nothing of the table."""
    labels = (np.arange(160) % 2).astype(np.int8)
    centres = np.array([[-1.0, -0.6], [1.0, 0.8], [1.6, -1.4], [1.0, 0.8]])[np.arange(160) % 4]
    return Sample(centres + np.random.default_rng(0).normal(0, 0.6, (160, 2)), labels)


def _hashed(token: str) -> str:
    return sha256(token.encode()).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
