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


class Edit(Message):
    """A change to one box, which leaves the others as another tab may have them; or the end of a round."""

    step: int
    action: Literal["draw", "reshape", "relabel", "delete", "undo", "finish"]
    box: str = Field("", max_length=40)
    becomes: DrawnBox | None = None
    """None deletes the box."""
    place: Annotated[int, Field(ge=0, le=MOST_BOXES)] = MOST_BOXES
    """Where it goes in the order placed, if it is not there already."""
    nickname: Annotated[str, Field(max_length=40)] = ""

    def applied(self, boxes: list[Json]) -> list[Json]:
        others = [box for box in boxes if box["id"] != self.box]
        if self.becomes is None:
            return others
        if len(others) >= MOST_BOXES:
            raise InputError(f"A round can have {MOST_BOXES} boxes at most; delete one first.")
        place = next((place for place, box in enumerate(boxes) if box["id"] == self.box), self.place)
        return [*others[:place], {"id": self.box} | self.becomes.model_dump(), *others[place:]]


class ConflictError(InputError):
    """The edit was made to boxes that another tab has since changed."""


class Participants:
    """Each draws a practice round and then every sample size of `pairs_each` pairs, smallest first."""

    def __init__(self, store: Store, pairs_each: int) -> None:
        store.upgrade()
        self._store, self._pairs_each = store, min(pairs_each, len(store.columns))
        self._pair = lru_cache(maxsize=128)(store.pair)
        self._scene = lru_cache(maxsize=512)(self._make_scene)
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

    def progress(self, player: Player) -> Json:
        """Who this is, and how far they have got. Past the last step, they have finished."""
        [(nickname, assigned)] = self._store.query(
            "SELECT nickname, max(step) FROM tasks JOIN players USING (player) WHERE player = ?", player.name
        )
        steps = assigned or self._pairs_each * len(self._store.settings.sizes)
        step, *_ = self._task(player) or (steps + 1,)
        return {"name": player.name, "nickname": nickname, "step": step, "steps": steps}

    def revision(self, player: Player) -> str:
        """The id of their latest edit."""
        select = "SELECT coalesce(id, '') FROM edits WHERE player = ? ORDER BY step DESC, edit DESC LIMIT 1"
        latest = self._store.query(select, player.name)
        return latest[0][0] if latest else ""

    def state(self, player: Player) -> Json:
        """The round in hand with the boxes drawn so far, or the results once none is left."""
        store = self._store
        with store.transaction():
            about: Json = self.progress(player) | {"revision": self.revision(player), "colors": PALETTE[:2]}
            task, boxes = self._task(player), self._boxes(player, about["step"])
            store.query(
                "UPDATE tasks SET shown_at = ? WHERE player = ? AND step = ? AND shown_at IS NULL",
                *(_now(), player.name, about["step"]),
            )
        if task is None:
            return about | {"results": self._results(player)}
        step, pair, size = task
        continues = step != PRACTICE and size != store.settings.sizes[0]
        return about | {"scene": self._scene(pair, size), "boxes": boxes, "continues": continues}

    def record(self, player: Player, edit: Edit, edit_id: str, after: str) -> None:
        """Make an edit to the revision `after`, unless it is made already. A finished round is final."""
        store, now = self._store, _now()
        with store.transaction():
            if store.query("SELECT 1 FROM edits WHERE player = ? AND id = ?", player.name, edit_id):
                return
            task = self._task(player)
            if task is None or edit.step < task[0]:
                raise InputError("That round has been finished in another tab, and cannot be changed.")
            step, pair, size = task
            if edit.step > step:
                raise InputError(f"Round {edit.step} has not begun; finish round {step} first.")
            if after != self.revision(player):
                raise ConflictError("The boxes were changed in another tab.")
            boxes = edit.applied(self._boxes(player, step))
            store.query(
                "INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                *(player.name, step, now, edit.action, json.dumps(boxes), edit_id),
            )
            if edit.action != "finish":
                return
            store.query(
                "UPDATE tasks SET finished_at = ? WHERE player = ? AND step = ?", now, player.name, step
            )
            if step == PRACTICE:
                self._enrol(player, edit.nickname.strip())
            else:
                rules = _rules(boxes)
                store.add_play(
                    score(player, rules, self._pair(pair).round(size, store.settings)), pack(rules)
                )

    def _boxes(self, player: Player, step: int) -> list[Json]:
        select = "SELECT boxes FROM edits WHERE player = ? AND step = ? ORDER BY edit DESC LIMIT 1"
        latest = self._store.query(select, player.name, step)
        boxes = json.loads(latest[0][0]) if latest else []
        return [{"id": str(place)} | box for place, box in enumerate(boxes)]  # format 1 gave them no ids

    def _make_scene(self, pair: int | None, size: int) -> Json:
        plot = Plot(_practice()) if pair is None else Plot.of(self._pair(pair), size, self._store.settings)
        return plot.scene()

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


def _rules(boxes: list[Json]) -> Multibox:
    return Multibox(
        [Box(box["label"], [Edge(**side).parsed() for side in box["conditions"]]) for box in boxes]
    )


def _practice() -> Sample:
    """Generated rows, so that practising shows nothing of the table."""
    labels = (np.arange(160) % 2).astype(np.int8)
    centres = np.array([[-1.0, -0.6], [1.0, 0.8], [1.6, -1.4], [1.0, 0.8]])[np.arange(160) % 4]
    return Sample(centres + np.random.default_rng(0).normal(0, 0.6, (160, 2)), labels)


def _hashed(token: str) -> str:
    return sha256(token.encode()).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
