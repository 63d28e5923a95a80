import sys
import threading
import time

import numpy as np
import pytest

from luckybox import Multibox, goals, search
from luckybox.analysis import Analysis
from luckybox.rules import rule_file
from luckybox.studio import jobs
from luckybox.table import prepare
from luckybox.words import percent, percent_down
from tests.studio.driving import Client


@pytest.fixture
def client(data):
    return Client.of(data)


def columns(view):
    return {view["scene"]["x"]["column"], view["scene"]["y"]["column"]}


def used(proposal):
    return {condition["column"] for box in proposal["boxes"] for condition in box["conditions"]}


def test_views_are_ranked_on_what_is_still_missed(client):
    client.edit("paste", sql="gap IS NULL")
    assert columns(client.advice("views")["views"][0]) == {"a", "b"}
    client.edit("paste", sql="a > 7 AND b > 6", replace=True)
    assert "gap" in columns(client.advice("views")["views"][0])


def test_views_inside_a_box_are_ranked_on_its_rows(client):
    client.edit("paste", sql="a < 7")
    assert "gap" in columns(client.advice("views", within=client.state["layers"][0]["id"])["views"][0])


def test_a_column_left_out_is_in_no_view_or_proposal(client):
    client.edit("leave out", columns=["a"])
    assert not any("a" in columns(view) for view in client.advice("views")["views"])
    assert "a" not in used(client.advice("list")["proposals"][0])


def test_an_accepted_proposal_scores_as_it_said(client):
    client.edit("paste", sql="a > 7 AND b > 6")
    [proposal] = client.advice("next box")["proposals"]
    kept = client.state["layers"][0]["id"]
    client.edit("accept", rules=proposal["rules"])
    assert client.state["score"] == proposal["score"]
    assert client.state["layers"][0]["id"] == kept
    assert client.state["layers"][1]["text"] == "gap is missing"


def test_an_accepted_list_keeps_what_the_search_left_unread(path):
    a, b, chance = np.random.default_rng(0).random((3, 4000))
    data = prepare(np.column_stack([a, b]), (a > b) ^ (chance < 0.1))
    client = Client.of(data, path)
    [proposal] = client.advice("list", size=12)["proposals"]
    accepted = client.edit("accept", rules=proposal["rules"])["state"]
    assert accepted["score"] == proposal["score"]
    assert "did not read" in " ".join(accepted["certificate"]["lines"])
    client.edit("undo")
    assert client.edit("redo")["state"]["certificate"] == accepted["certificate"]
    assert Client.of(data, path).state["certificate"] == accepted["certificate"]


def test_the_headline_and_the_cards_are_the_certificates_claims(client):
    client.edit("paste", sql="kind = 'p' AND size > 5000")
    state = client.edit("paste", sql="a > 7 AND b > 6 AND size > 1.01")["state"]
    certificate = client.studio.workspace.snapshot().certificate
    precision = certificate.claim("list", "precision")
    assert state["certificate"]["headline"][1] == {
        "figure": percent(precision.observed),
        "name": "right",
        "bound": f"at least {percent_down(precision.lower)}",
    }
    lucky, real = (layer["figures"] for layer in state["layers"])
    assert (lucky["verdict"], real["verdict"]) == ("could be luck", "real")
    assert [each["real"] for each in real["conditions"]] == [True, True, False]


def test_a_slice_is_suggested_even_where_its_class_is_nowhere_the_majority():
    a, b, chance = np.random.default_rng(0).random((3, 20_000))
    labels = np.where(chance < np.where(a > 0.6, 0.35, 0.03), "wrong", "right")
    client = Client.of(prepare(np.column_stack([a, b]), labels))
    [proposal] = client.advice("next box")["proposals"]
    assert ([box["says"] for box in proposal["boxes"]], used(proposal)) == (["wrong"], {"x0"})
    client.edit("accept", rules=proposal["rules"])
    assert not client.advice("next box")["proposals"]


@pytest.mark.parametrize("goal", ["accuracy", "balanced", "recall", "catch", "lowest error"])
def test_a_whole_list_keeps_locked_boxes(client, goal):
    client.edit("paste", sql="gap IS NULL")
    client.edit("lock", layer=client.state["layers"][0]["id"])
    [before] = client.edit("set goal", name=goal, share=0.8)["state"]["layers"]
    [proposal] = client.advice("list", size=3)["proposals"]
    assert "error" not in client.edit("accept", rules=proposal["rules"])
    [after] = [layer for layer in client.state["layers"] if layer["locked"]]
    assert (after["id"], after["figures"]["rows"]) == (before["id"], before["figures"]["rows"])
    assert client.state["default"]["says"] == "fine"


def test_a_whole_list_on_locked_boxes_is_the_one_that_fit_keep_gives(frame, data, path, tmp_path, run):
    frame.to_parquet(table := tmp_path / "table.parquet")
    client = Client.of(data, path)
    client.edit("paste", sql="gap IS NULL AND a < 7")
    client.edit("lock", layer=client.state["layers"][0]["id"])
    run("fit", table, "--target", "y", "--keep", path, "--max-conditions", 4, "--out", tmp_path / "kept.json")
    client.edit("accept", rules=client.advice("list", size=4)["proposals"][0]["rules"])
    assert Multibox.load(path) == Multibox.load(tmp_path / "kept.json")


@pytest.mark.parametrize(("goal", "most_flagged"), [("accuracy", 1), ("catch", 0.25)])
def test_a_locked_box_that_is_mostly_wrong_is_not_covered_up(client, data, goal, most_flagged):
    client.edit("paste", sql="a < 2")
    client.edit("lock", layer=client.state["layers"][0]["id"])
    [before] = client.edit("set goal", name=goal, share=most_flagged)["state"]["layers"]
    [proposal] = client.advice("list", size=4)["proposals"]
    *others, after = client.edit("accept", rules=proposal["rules"])["state"]["layers"]
    assert (after["id"], after["figures"]["rows"]) == (before["id"], before["figures"]["rows"])
    assert others
    flagged = goals.answers(rule_file.from_json(proposal["rules"]), data) == data.outcome.code("bad")
    assert flagged.mean() <= most_flagged


def test_the_goal_and_the_columns_left_out_are_remembered_shown_and_used(data, path):
    first = Client.of(data, path)
    first.edit("set goal", name="catch", label=data.outcome.code("bad"), share=0.06)
    first.edit("leave out", columns=["gap"])
    path.with_name(".rules.json.history").unlink()
    client = Client.of(data, path)
    goal = search.Catch("bad", 0.06)
    assert client.state["goal"] == {"name": "catch", "label": 0, "share": 0.06, "text": str(goal)}
    assert [column["name"] for column in client.state["columns"] if column["left_out"]] == ["gap"]
    for topic in ("next box", "list", "rival", "size curve"):
        advice = client.advice(topic, size=3)
        assert str(goal) in advice["text"]
        for proposal in advice["proposals"]:
            assert "gap" not in used(proposal)
            assert (rule_file.from_json(proposal["rules"]).decide(data.table) >= 0).mean() <= 0.06
    client.edit("leave out", columns=[])
    assert any("gap" in columns(view) for view in client.advice("views")["views"])
    client.edit("undo")
    assert Multibox.load(path).origin.left_out == ("gap",)


def test_a_goal_that_the_form_cannot_set_is_kept(data, path):
    goal = search.Accuracy({"bad": 5})
    Analysis.begin(data).with_goal(goal).rules.save(path)
    client = Client.of(data, path)
    assert (client.state["goal"]["name"], client.state["goal"]["text"]) == ("other", str(goal))
    client.edit("accept", rules=client.advice("next box")["proposals"][0]["rules"])
    assert Analysis.begin(data, Multibox.load(path)).goal == goal


@pytest.mark.parametrize(
    ("form", "goal", "leads_with"),
    [
        ({"name": "precision", "share": 0.9}, search.Precision("bad", 0.9), "flagged"),
        ({"name": "catch", "share": 0.1, "value": "size"}, search.Catch("bad", 0.1, "size"), "flagged"),
        (
            {"name": "costs", "miss": "0.5 * size", "alert": 20},
            search.Costs("bad", "0.5 * size", 20),
            "net gain",
        ),
    ],
)
def test_the_form_sets_goals_in_whose_terms_the_certificate_leads(client, form, goal, leads_with):
    client.edit("set goal", label=0, **form)
    rules = client.advice("list", size=4)["proposals"][0]["rules"]
    client.edit("accept", rules=rules)
    assert client.studio.workspace.snapshot().rules.origin.goal == rule_file.from_json(rules).origin.goal
    assert client.state["goal"].items() >= (form | {"text": str(goal)}).items()
    names = [each["name"] for each in client.state["certificate"]["headline"]]
    assert names[0] == leads_with
    assert ("of value" in names) == ("value" in form)
    assert "error" in client.edit("set goal", name="costs", miss="no_such_column")


def test_a_proposal_says_that_locked_boxes_break_the_budget(client):
    client.edit("paste", sql="a > 7")
    client.edit("lock", layer=client.state["layers"][0]["id"])
    client.edit("set goal", name="catch", label=0, share=0.05)
    [remark] = client.advice("list")["remarks"]
    assert "breaks the budget" in remark
    assert remark in client.advice("next box")["text"]


def test_a_proposal_is_compared_with_the_list_as_it_is_now(client, frame):
    rules = client.advice("list", size=4)["proposals"][0]["rules"]
    client.edit("paste", sql="a > 7")
    changed = (rule_file.from_json(rules).classify(frame) == "bad") != (frame.a > 7)
    comparison = client.job("compare", rules=rules)
    assert comparison["judgement"] == "Better"
    assert f"changes on {changed.sum():,} of" in comparison["changes"][0]
    client.edit("accept", rules=rules)
    assert client.job("compare", rules=rules)["judgement"] == "No change"


def test_the_rival_is_no_larger_and_tidy_is_smaller(client):
    client.edit("paste", sql="a > 7.0001234 AND b > 6 AND size > 0.5")
    assert int(dict(client.advice("rival")["proposals"][0]["score"])["Conditions"]) <= 3
    assert used(client.advice("tidy")["proposals"][0]) == {"a", "b"}


@pytest.mark.parametrize("topic", ["size curve", "box curve"])
def test_a_curve_runs_from_left_to_right(client, topic):
    across = [proposal["at"][0] for proposal in client.advice(topic, size=4)["proposals"]]
    assert len(across) > 1
    assert across == sorted(across)


def test_drawing_does_not_wait_for_a_search(client, monkeypatch):
    started, release = threading.Event(), threading.Event()
    monkeypatch.setattr(Analysis, "fit", lambda self, **_: (started.set(), release.wait(), self)[-1])
    request = {"job": "slow", "question": {"topic": "list"}}
    while not started.is_set():
        assert "progress" in client.ask("ask", **request)
    assert client.edit("paste", sql="a > 7")["state"]["size"] == 1
    assert client.ask("scene", view={"x": "a", "y": "b"})["scene"]
    release.set()


def test_a_job_that_nobody_asks_for_stops(monkeypatch):
    monkeypatch.setattr(jobs, "_ABANDONED_AFTER", 0.2)
    stopped = threading.Event()

    def endless(progress):
        try:
            while True:
                assert sys.getswitchinterval() < 0.001
                progress(0.5)
                time.sleep(0.01)
        except jobs._AbandonedError:
            stopped.set()
            raise

    assert "progress" in jobs.Jobs().ask("job", endless)
    assert stopped.wait(30)
