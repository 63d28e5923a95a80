"""A study that was begun in format 1 can be read, continued and finished."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from luckybox.study.export import export
from luckybox.study.findings import analyse
from luckybox.study.run import run
from luckybox.study.scoring import score
from luckybox.study.store import Store
from tests.study.visitor import BOX, Visitor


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
    visitor = Visitor(old, "own")
    state = visitor.state()
    assert (state["step"], state["boxes"][0]["conditions"][0]["value"]) == (2, 0.25)
    assert run(old, ["occam"]) == 3
    visitor.finish(2)
    assert len(visitor.finish(3).json()["state"]["results"]) == 6
    [drawn] = [play for play in old.plays() if play.player.kind == "scripted"][1:2]
    assert [box.conditions[0].value for box in old.rules(drawn).boxes] == [
        0.25,
        BOX["conditions"][0]["value"],
    ]


def test_reading_leaves_it_alone_and_serving_upgrades_it_whole(old, tmp_path):
    def exported():
        return [path.read_bytes() for path in export(old, tmp_path / "csv")]

    before = exported(), analyse(old).to_dict()
    assert old.query("PRAGMA user_version") == [(1,)]
    for _ in range(2):
        Visitor(old, "own")
    assert old.query("PRAGMA user_version") == [(2,)]
    assert (exported(), analyse(old).to_dict()) == before


def test_upgraded_it_has_the_tables_and_settings_of_a_new_study(old, unplayed):
    def layout(store):
        tables = "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
        return sorted(store.query(tables)), store.settings.model_fields_set

    old.upgrade()
    assert layout(unplayed) == layout(old)
