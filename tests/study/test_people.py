import shutil

import pytest
from starlette.testclient import TestClient

from benchmarks.study import ScriptedParticipant, count_lost, play_through_a_kill
from luckybox.study.server import join_link, make_app
from luckybox.study.store import Store
from tests.study.visitor import BOX, Visitor


def test_nothing_shown_before_the_end_depends_on_hidden_rows_or_names(played, tmp_path):
    def transcript(store):
        visitor = Visitor(store)
        return [visitor.state(), *(visitor.finish(step).json() for step in range(4))]

    played.query("PRAGMA wal_checkpoint")
    with Store(shutil.copytree(played.folder, tmp_path / "altered")) as altered:
        altered.query("UPDATE draws SET label = 1 - label, x = x + 1 WHERE part != 'train'")
        altered.query("UPDATE pairs SET x = 'salary', y = 'age'")
        altered.query("UPDATE rounds SET out_wrong = 0")
        (*shown, end), (*also_shown, other_end) = transcript(played), transcript(altered)
    assert shown == also_shown
    assert end != other_end


def test_the_results_compare_the_participant_with_each_algorithm(played):
    visitor = Visitor(played)
    for step in range(4):
        visitor.finish(step, [BOX] if step < 3 else [])
    own, *rivals = visitor.state()["results"]
    drawn = [play for play in played.plays() if play.player.kind == "scripted"]
    assert [(play.pair, play.size) for play in drawn] == [(1, 60), (1, 120), (1, 180)]
    assert own["net"] == pytest.approx(sum(play.out.net for play in drawn) / 3)
    assert [each["name"] for each in rivals] == ["random", "guided", "scm", "search"]
    assert sum(each["wins"] for each in (own, *rivals)) == pytest.approx(3)


def test_a_participant_resumes_mid_round_on_a_new_server(played):
    visitor = Visitor(played)
    visitor.finish(0)
    visitor.edit(1, "draw", box="a", becomes=BOX)
    before = visitor.state()
    assert (before["step"], before["boxes"]) == (1, [{"id": "a"} | BOX])
    assert Visitor(played, visitor.token).state() == before


def test_rounds_go_in_order_and_a_finished_one_is_final(played):
    visitor = Visitor(played)
    assert "has not begun" in visitor.finish(1).json()["error"]
    assert [visitor.finish(step).json()["state"]["step"] for step in (0, 1)] == [1, 2]
    recorded = played.plays()
    late = visitor.edit(1, "finish").json()
    assert ("has been finished" in late["error"], late["conflict"], late["state"]["step"]) == (True, False, 2)
    assert played.plays() == recorded


def test_an_edit_sent_twice_is_made_once_and_a_stale_one_not_at_all(played):
    visitor = Visitor(played)
    first = {"after": "", "id": "first", "box": "a", "becomes": BOX}
    visitor.edit(0, "draw", **first)
    for action in ("draw", "finish"):
        assert visitor.edit(0, action, after="", box="b", becomes=BOX).json()["conflict"]
    visitor.edit(0, "delete", after="first", id="second", box="a")
    again = visitor.edit(0, "draw", **first).json()
    assert ("error" in again, again["state"]["boxes"], again["state"]["revision"]) == (False, [], "second")
    assert visitor.post("poll", revision="second").json() == {}
    assert visitor.post("poll", revision="first").json() == again


def test_a_box_keeps_its_place_when_changed_or_brought_back(played, monkeypatch):
    visitor = Visitor(played)
    for name in "abc":
        visitor.edit(0, "draw", box=name, becomes=BOX)
    visitor.edit(0, "delete", box="b")
    visitor.edit(0, "relabel", box="a", becomes=BOX | {"label": 0})
    visitor.edit(0, "undo", box="b", becomes=BOX, place=1)
    monkeypatch.setattr("luckybox.study.participants.MOST_BOXES", 3)
    assert "at most" in visitor.edit(0, "draw", box="d", becomes=BOX).json()["error"]
    assert [(box["id"], box["label"]) for box in visitor.state()["boxes"]] == [("a", 0), ("b", 1), ("c", 1)]


def test_pairs_are_dealt_in_turn_and_only_to_those_who_begin(played):
    visitors = [Visitor(played) for _ in range(5)]
    for visitor in visitors[1:]:
        visitor.finish(0)
    assert played.query("SELECT pair FROM tasks WHERE step = 1 ORDER BY player") == [(1,), (2,), (3,), (1,)]
    assert visitors[0].state()["step"] == 0


def test_each_token_does_only_its_own_job(played):
    visitor, joiner = Visitor(played), Visitor(played, played.join_token)
    assert joiner.post("hello", last="of another study").json() == {"last": None}
    assert joiner.post("hello", last=visitor.token).json()["last"]["name"] == "scripted-1"
    assert joiner.edit(0, "finish", after="").status_code == visitor.post("join").status_code == 400
    assert Visitor(played, "mistyped").post("hello").status_code == 403
    assert visitor.token not in str(played.query("SELECT * FROM players"))


@pytest.mark.parametrize(
    "box",
    [
        BOX | {"label": 2},
        BOX | {"conditions": [BOX["conditions"][0] | {"column": "age"}]},
        BOX | {"conditions": [BOX["conditions"][0] | {"value": float("nan")}]},
        "box",
    ],
)
def test_a_bad_drawing_is_refused_and_changes_nothing(played, box):
    visitor = Visitor(played)
    assert visitor.edit(0, "draw", box="a", becomes=box).status_code == 400
    assert visitor.state()["boxes"] == []


def test_a_failed_save_is_not_acknowledged(played):
    visitor = Visitor(played)
    played.query("PRAGMA query_only = ON")
    assert visitor.edit(0, "finish", after="").status_code == 503
    played.query("PRAGMA query_only = OFF")
    assert visitor.edit(0, "finish", after="").json()["state"]["step"] == 1


@pytest.mark.parametrize(
    ("host", "asked", "status"),
    [
        ("127.0.0.1", "192.0.2.7", 403),
        ("lab.test", "lab.test", 200),
        ("lab.test", "other.test", 403),
        ("0.0.0.0", "192.0.2.7", 200),
        ("0.0.0.0", "other.test", 403),
    ],
)
def test_only_the_organisers_host_is_answered(played, host, asked, status):
    client = TestClient(make_app(played, 1, host), f"http://{asked}")  # in this process: no socket is opened
    assert client.get("/", params={"token": played.join_token}).status_code == status
    assert "0.0.0.0" not in join_link(played, host, 80)


def test_fifty_scripted_participants_lose_nothing_to_a_kill(played):
    crowd = [ScriptedParticipant(seed) for seed in range(50)]
    outcome = play_through_a_kill(played.folder, crowd, kill_after=150)
    assert outcome["acknowledged before the kill"] >= 150
    assert outcome["still playing at the kill"] > 25
    assert (outcome["rounds or edits lost"], outcome["finished after the restart"]) == (0, 50)
    assert sum(play.player.kind == "scripted" for play in played.plays()) == 50 * 6
    assert count_lost(played.folder, crowd) == 0
    played.query("DELETE FROM rounds WHERE size = 60")
    assert count_lost(played.folder, crowd) > 50
