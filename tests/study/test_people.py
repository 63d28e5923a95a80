import json
import shutil

import pytest
from starlette.testclient import TestClient

from benchmarks.study import ScriptedParticipant, count_lost, play_through_a_kill
from luckybox.study.server import join_link, make_app
from luckybox.study.store import Store

BOX = {"label": 1, "conditions": [{"column": "x0", "op": ">", "value": 0.0, "or_missing": False}]}


class Visitor:
    def __init__(self, store, token=None):
        self.client = TestClient(make_app(store, pairs_each=1), "http://127.0.0.1")
        self.token = token or store.join_token
        if not token:
            self.token = self.post("join", scripted=True).json()["token"]

    def post(self, name, **body):
        return self.client.post(f"/api/{name}", content=json.dumps(body), params={"token": self.token})

    def state(self):
        return self.client.get("/api/state", params={"token": self.token}).json()

    def finish(self, step, boxes=(BOX,)):
        return self.post("drawing", step=step, action="finish", boxes=boxes)


def test_nothing_shown_before_the_end_depends_on_hidden_rows_or_names(played, tmp_path):
    def transcript(store):
        visitor = Visitor(store)
        return [[visitor.state(), visitor.finish(step).json()] for step in range(4)], visitor.state()

    played.query("PRAGMA wal_checkpoint")
    with Store(shutil.copytree(played.folder, tmp_path / "altered")) as altered:
        altered.query("UPDATE draws SET label = 1 - label, x = x + 1 WHERE part != 'train'")
        altered.query("UPDATE pairs SET x = 'salary', y = 'age'")
        altered.query("UPDATE rounds SET out_wrong = 0")
        (shown, end), (also_shown, other_end) = transcript(played), transcript(altered)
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
    visitor.post("drawing", step=1, action="draw", boxes=[BOX])
    before = visitor.state()
    assert (before["step"], before["boxes"]) == (1, [BOX])
    assert Visitor(played, visitor.token).state() == before


def test_rounds_go_in_order_and_a_finished_one_is_final(played):
    visitor = Visitor(played)
    assert visitor.finish(1).status_code == 400
    assert [visitor.finish(step).json()["saved"] for step in (0, 1)] == [True, True]
    recorded = played.plays()
    assert visitor.finish(1, []).json() == {"saved": False}
    assert played.plays() == recorded


def test_pairs_are_dealt_in_turn_and_only_to_those_who_begin(played):
    visitors = [Visitor(played) for _ in range(5)]
    for visitor in visitors[1:]:
        visitor.finish(0)
    assert played.query("SELECT pair FROM tasks WHERE step = 1 ORDER BY player") == [(1,), (2,), (3,), (1,)]
    assert visitors[0].state()["step"] == 0


def test_each_token_does_only_its_own_job(played):
    visitor, joiner = Visitor(played), Visitor(played, played.join_token)
    assert joiner.state() == {"name": None}
    assert joiner.finish(0).status_code == visitor.post("join").status_code == 400
    assert Visitor(played, "mistyped").finish(0).status_code == 403
    assert visitor.token not in str(played.query("SELECT * FROM players"))


@pytest.mark.parametrize(
    "boxes",
    [
        [BOX | {"label": 2}],
        [BOX | {"conditions": [BOX["conditions"][0] | {"column": "age"}]}],
        [BOX | {"conditions": [BOX["conditions"][0] | {"value": float("nan")}]}],
        [BOX] * 201,
        "boxes",
    ],
)
def test_a_bad_drawing_is_refused_and_changes_nothing(played, boxes):
    visitor = Visitor(played)
    assert visitor.finish(0, boxes).status_code == 400
    assert visitor.state()["step"] == 0


def test_a_failed_save_is_not_acknowledged(played):
    visitor = Visitor(played)
    played.query("PRAGMA query_only = ON")
    assert visitor.finish(0).status_code == 503
    played.query("PRAGMA query_only = OFF")
    assert visitor.finish(0).json() == {"saved": True}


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
