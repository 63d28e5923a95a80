"""A study that was begun in format 1 can be read, continued and finished."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from luckybox.study.findings import analyse
from luckybox.study.participants import Drawing, Participants
from luckybox.study.run import run
from luckybox.study.scoring import score
from luckybox.study.store import VERSION, Store


@pytest.fixture
def old(tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.sqlite")) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    with Store(tmp_path) as opened:
        yield opened


def test_its_report_is_the_same(old):
    players = analyse(old).to_dict()["oracles"]
    wins = {name: each["wins"] for name, each in players.items()}
    assert wins == {"random": 0.5, "guided": 0.5, "scm": 0, "search": 2, "scripted-1": 0}
    assert [54 * each["mean_net"] for each in players.values()] == pytest.approx([5, 4, 7, 11, 15])


def test_its_rows_and_boxes_still_give_its_scores(old):
    for play in old.plays():
        again = score(play.player, old.rules(play), old.pair(play.pair).round(play.size, old.settings))
        assert again == replace(play, d1=pytest.approx(play.d1))


def test_a_participant_carries_on_and_a_new_oracle_joins(old):
    participants = Participants(old, pairs_each=1)
    player = participants.find("own")
    state = participants.state(player)
    assert (state["step"], state["boxes"][0]["conditions"][0]["value"]) == (2, 0.25)
    assert run(old, ["occam"]) == 3
    for step in (2, 3):
        participants.record(player, Drawing(step=step, action="finish", boxes=[]))
    assert len(participants.state(player)["results"]) == 6


def test_other_tables_or_settings_need_another_version(old, unplayed):
    def layout(store):
        tables = "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
        return sorted(store.query(tables)), store.settings.model_fields_set

    assert VERSION > 1 or layout(unplayed) == layout(old)
