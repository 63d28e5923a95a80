import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from luckybox import InputError, Multibox, certify
from luckybox.analysis import Analysis
from luckybox.table import prepare
from luckybox.table.shuffle import sealed_rows
from tests.studio.driving import Client

CORNER = [{"column": "a", "op": ">", "value": 7}, {"column": "b", "op": ">", "value": 6}]
LEFT = [{"column": "a", "op": "<", "value": 3}]


@pytest.fixture
def reopen(data, path):
    return lambda **options: Client.of(data, path, **options)


@pytest.fixture
def client(reopen):
    return reopen()


def texts(path):
    return [str(box) for box in Multibox.load(path).boxes]


def test_a_new_box_takes_the_label_it_most_enriches_whatever_the_page_guessed(client, path):
    client.edit("add", layer="1", conditions=CORNER, label=1)
    client.edit("add", layer="2", conditions=LEFT, label=0)
    client.edit("add", layer="3", conditions=[{"column": "a", "op": ">", "value": 5}], label=1)
    assert [box.label for box in Multibox.load(path).boxes] == ["bad", "fine", "bad"]


def test_the_certificate_is_the_one_that_certify_gives(client, frame, path):
    client.edit("add", layer="1", conditions=CORNER)
    expected = certify(Multibox.load(path), frame.drop(columns="y"), frame["y"])
    assert client.state["certificate"]["lines"] == expected.lines[1:]
    assert "{judgement}: {reason}".format(**client.state["certificate"]) == expected.verdict
    assert Multibox.load(path).promise.error_upper == expected.error_upper


def test_layers_and_history_survive_a_restart(client, reopen, path):
    client.edit("add", layer="1", conditions=CORNER)
    client.edit("add", layer="2", conditions=LEFT)
    client.edit("rename", layer="1", name="corner")
    client.edit("lock", layer="1")
    client.edit("hide", layer="2")
    client.edit("set default", label=None)
    client.edit("undo")
    assert texts(path) == ["bad if a > 7 and b > 6"]

    again = reopen()
    assert again.state == client.state
    again.edit("redo")
    assert Multibox.load(path).default is None
    for _ in range(6):
        again.edit("undo")
    assert texts(path) == []
    assert again.edit("undo")["error"] == "There is nothing to undo."
    again.edit("redo")
    assert texts(path) == ["bad if a > 7 and b > 6"]


def test_reordering_changes_which_box_wins(client, path):
    client.edit("add", layer="1", conditions=CORNER)
    client.edit("add", layer="2", conditions=[])
    assert client.state["layers"][0]["figures"]["rows"] == "0"
    client.edit("reorder", layer="1", place=1)
    assert texts(path)[-1] == "bad if a > 7 and b > 6"
    assert client.state["layers"][1]["figures"]["figure"][1] == "100%"


@pytest.mark.parametrize(
    ("action", "fields", "message"),
    [
        ("delete", {"layer": "1"}, "locked"),
        ("reshape", {"layer": "1", "conditions": LEFT}, "locked"),
        ("paste", {"sql": "a > 1", "replace": True}, "locked"),
        ("reorder", {"layer": "1", "place": 1}, "locked"),
        ("delete", {"layer": "gone"}, "deleted"),
        ("set default", {"label": 7}, "no class"),
        ("add", {"layer": "2", "conditions": [{"column": "sise", "op": ">", "value": 1}]}, "'size'"),
        ("add", {"layer": "2", "conditions": [{"column": "kind", "op": ">", "value": 1}]}, "categories"),
        ("add", {"layer": "2", "conditions": [{"column": "when", "op": ">", "value": "soon"}]}, "not a date"),
        ("paste", {"sql": "CASE WHEN a > 1 THEN 'awful' END"}, "spell them alike"),
        ("leave out", {"columns": ["a", "b", "gap", "size", "kind", "when"]}, "must stay"),
        ("explode", {}, "Not understood"),
    ],
)
def test_a_refused_edit_changes_nothing(client, reopen, path, action, fields, message):
    client.edit("add", layer="1", conditions=CORNER)
    client.edit("lock", layer="1")
    before, state = path.read_text(), client.state
    assert message in client.edit(action, **fields)["error"]
    assert path.read_text() == before
    assert reopen().state == state


def test_an_edit_that_cannot_be_saved_is_not_acknowledged(client, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patched:
        patched.setattr("os.fsync", full_disk)
        assert "No space left" in client.edit("add", layer="1", conditions=CORNER)["error"]
    state = client.ask("hello")["state"]
    assert (state["layers"], state["undo"]) == ([], None)


def test_an_edit_sent_twice_is_made_once(client):
    client.edit("add", layer="1", conditions=CORNER)
    client.edit("add", layer="2", conditions=LEFT)
    request = {"id": "once", "after": client.state["revision"], "edit": {"action": "undo"}}
    assert [len(client.ask("edit", **request)["state"]["layers"]) for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("another_process", [False, True])
def test_an_edit_to_an_old_revision_is_refused_unless_it_only_adds(client, reopen, path, another_process):
    client.edit("add", layer="1", conditions=CORNER)
    other = reopen() if another_process else Client(client.studio)
    client.edit("reshape", layer="1", conditions=LEFT)
    assert other.edit("delete", layer="1")["conflict"]
    client.edit("rename", layer="1", name="left")
    assert "error" not in other.edit("add", layer="2", conditions=CORNER)
    assert [box.name for box in Multibox.load(path).boxes] == ["left", ""]


@pytest.mark.parametrize("while_running", [False, True])
def test_a_file_changed_from_outside_is_taken_in_and_can_be_undone(client, reopen, path, while_running):
    client.edit("add", layer="1", conditions=CORNER)
    Multibox.from_sql("CASE WHEN gap IS NULL THEN 'bad' END").save(path)
    if while_running:
        assert client.edit("delete", layer="1")["conflict"]
    else:
        client = reopen()
    assert [layer["text"] for layer in client.state["layers"]] == ["gap is missing"]
    client.edit("undo")
    assert texts(path) == ["bad if a > 7 and b > 6"]
    client.edit("redo")
    assert texts(path) == ["bad if gap is missing"]


def test_a_file_damaged_from_outside_is_never_overwritten(client, path):
    client.edit("add", layer="1", conditions=CORNER)
    path.write_text("{ half an edit")
    assert "damaged" in client.edit("add", layer="2", conditions=LEFT)["error"]
    assert path.read_text() == "{ half an edit"


def test_a_version_1_history_opens_whole(path):
    """The files in released/ were written by the first release, on this table."""
    table = pd.DataFrame({"a": np.arange(500) * 37 % 101, "b": np.arange(500) * 11 % 53})
    data = prepare(table.assign(y=np.where(table["a"] > 70, "bad", "fine")), "y")
    released = Path(__file__).parent / "released"
    shutil.copy(released / "rules.json", path)
    with closing(sqlite3.connect(path.with_name(".rules.json.history"))) as history:
        history.executescript((released / "history.sql").read_text())
    for _ in range(2):
        client = Client.of(data, path)
        assert [(each["locked"], each["hidden"]) for each in client.state["layers"]] == [
            (True, False),
            (False, True),
        ]
        assert (client.state["undo"], client.state["figure_rows"]) == ("leave out", "the 100 sealed rows")
        assert Multibox.load(path).origin.left_out == ("b",)
    client.edit("undo")
    assert Multibox.load(path).origin.left_out == ()


def test_a_newer_history_is_refused(client, reopen, path):
    with closing(sqlite3.connect(path.with_name(".rules.json.history"))) as history:
        history.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer luckybox"):
        reopen()


def test_a_sql_file_is_opened_but_never_rewritten(data, path):
    sql = path.with_suffix(".sql")
    sql.write_text(text := "-- mine\nCASE WHEN a > 7 THEN 'bad' END")
    Client.of(data, sql).edit("add", layer="2", conditions=LEFT)
    assert sql.read_text() == text
    assert texts(path) == ["bad if a > 7", "fine if a < 3"]


def test_a_pasted_condition_is_a_box_for_the_rarest_class(client, path):
    client.edit("paste", sql="a > 7 AND b > 6")
    client.edit("paste", sql="CASE WHEN kind = 'p' THEN 'fine' END")
    assert texts(path) == ["bad if a > 7 and b > 6", "fine if kind is 'p'"]
    assert Multibox.load(path).default == "fine"


@pytest.mark.parametrize("role", [None, "group", "time"])
def test_nothing_about_sealed_rows_reaches_the_page_the_search_or_the_report(frame, role):
    """Whatever the sealed rows hold, every reply is the same."""
    frame["level"] = 1
    roles = {role: {"group": np.arange(len(frame)) // 4, "time": "when"}[role]} if role else {}
    sealed, altered = sealed_rows(prepare(frame, "y", **roles), 0.2), frame.copy()
    altered.loc[sealed, ["a", "kind", "y", "level"]] = [1e9, "secret", "hidden class", 2]
    view = {"x": "a", "y": "kind"}

    def replies(table):
        dataset = prepare(table, "y", **roles)
        client = Client.of(dataset, seal=0.2)
        state = client.edit("add", layer="1", conditions=CORNER)["state"]
        return [
            {key: state[key] for key in state.keys() - {"workspace", "revision"}},
            client.ask("scene", view=view),
            client.ask("box rows", layer="1"),
            client.ask("levels", column="kind"),
            client.ask("hello")["view"],
            client.ask("scene", view=view | {"shuffle": 1, "only": "errors"}),
            client.ask("point", view=view, point=[0.9, 0.9], reach=[1, 1]),
            client.advice("views"),
            *(
                [(each["boxes"], each["score"]) for each in client.advice(topic, size=3)["proposals"]]
                for topic in ("next box", "tidy", "list", "rival", "size curve", "box curve")
            ),
            client.job("report")["text"],
        ]

    assert replies(altered) == replies(frame)


def test_a_seal_is_opened_once_and_undo_does_not_close_it(reopen, path):
    client = reopen(seal=0.2)
    assert not Multibox.load(path).origin.seal.opened
    client.edit("add", layer="1", conditions=CORNER)
    assert (client.state["rows"], client.state["sealed"]) == ("1,600 rows", "400 rows sealed")
    client.edit("open seal")
    assert Multibox.load(path).origin.seal.opened
    assert "400 rows that were sealed" in " ".join(reopen().state["certificate"]["lines"])
    client.edit("undo")
    assert Multibox.load(path).origin.seal.opened
    assert client.state["rows"] == "2,000 rows"
    assert "sealed" not in " ".join(client.state["certificate"]["lines"])
    assert "already" in client.edit("open seal")["error"]


def test_a_seal_opened_elsewhere_stays_open_even_if_the_old_file_comes_back(reopen, data, path):
    client = reopen(seal=0.2)
    client.edit("add", layer="1", conditions=CORNER)
    closed = path.read_text()
    Analysis.begin(data, Multibox.load(path)).open_seal().rules.save(path)
    assert client.ask("poll", revision=client.state["revision"])["state"]["sealed"] is None
    path.write_text(closed)
    assert "already" in Client(client.studio).edit("open seal")["error"]
    assert Multibox.load(path).origin.seal.opened


@pytest.mark.parametrize(("ours", "theirs"), [(0.2, None), (None, 0.2), (0.2, 0.3)])
def test_a_file_with_another_seal_stops_the_studio_and_spends_neither(reopen, data, path, ours, theirs):
    client = reopen(seal=ours)
    state, own = client.edit("add", layer="1", conditions=CORNER)["state"], path.read_text()
    Analysis.begin(data, seal=theirs).rules.save(path)
    other = path.read_text()
    assert "same rows sealed" in client.ask("poll", revision=state["revision"])["error"]
    assert "same rows sealed" in client.edit("add", layer="2", conditions=LEFT)["error"]
    assert client.ask("hello")["state"] == state
    assert path.read_text() == other
    path.write_text(own)
    assert client.edit("add", layer="2", conditions=LEFT)["state"]["sealed"] == state["sealed"]


def test_a_pasted_condition_on_an_even_table_differs_from_otherwise():
    x = np.linspace(0, 1, 100)
    state = Client.of(prepare(x[:, None], np.where(x > 0.5, "yes", "no"))).edit("paste", sql="x0 > 0.5")[
        "state"
    ]
    assert (state["layers"][0]["says"], state["default"]["says"]) == ("yes", "no")


def test_a_new_seal_forgets_boxes_that_saw_every_row(client, reopen, path):
    client.edit("add", layer="1", conditions=CORNER)
    client.edit("hide", layer="1")
    path.unlink()
    state = reopen(seal=0.2).state
    assert (state["layers"], state["undo"]) == ([], None)


def test_awkward_values_and_an_empty_box_make_valid_json():
    import polars as pl

    table = pl.DataFrame({"x": [1.0, np.nan, None, np.inf] * 5, "z": [1.0, 2, 3, 4, 5] * 4, "y": [0, 1] * 10})
    client = Client.of(prepare(table, "y"))
    replies = [
        client.edit("add", layer="all", conditions=[]),
        client.edit("add", layer="none", conditions=[{"column": "z", "op": ">", "value": 99}]),
        client.ask("scene", view={"x": "x", "y": "z"}),
        client.ask("box rows", layer="none"),
        client.ask("box rows", layer="all"),
    ]
    assert not any("error" in reply for reply in json.loads(json.dumps(replies, allow_nan=False)))
    assert {row["cells"][0] for row in replies[-1]["rows"]["rows"]} == {"1", None, "inf"}


def test_three_classes_are_drawn_and_empty_columns_are_noted_with_no_row_lost():
    table = pd.DataFrame({"x": [0, 1, 2] * 40, "empty": np.nan, "constant": 7, "y": ["a", "b", "c"] * 40})
    client = Client.of(prepare(table, "y"))
    for edge in (1, 2):
        client.edit("add", layer=str(edge), conditions=[{"column": "x", "op": "in", "value": [edge]}])
    state = client.state
    assert [layer["says"] for layer in state["layers"]] == ["b", "c"]
    assert (state["rows"], state["certificate"]["headline"][0]["figure"]) == ("120 rows", "0%")
    assert [column["name"] for column in state["columns"]] == ["x"]
    assert all(f"'{name}'" in " ".join(state["notes"]) for name in ("empty", "constant"))


def test_groups_and_times_reach_the_certificate_and_the_seal(frame):
    frame["customer"] = np.arange(len(frame)) // 4
    grouped = Client.of(prepare(frame, "y", group="customer"), seal=0.2)
    assert grouped.state["sealed"] == "400 rows sealed, by customer"
    assert "a new 'customer'" in grouped.state["certificate"]["lines"][0]
    timed = Client.of(prepare(frame, "y", time="when"))
    assert timed.state["sealed"] == "400 latest rows sealed"
    assert sum(line.startswith("From 2024") for line in timed.state["certificate"]["lines"]) == 5
