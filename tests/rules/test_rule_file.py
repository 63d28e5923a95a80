import difflib
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given

from luckybox import Box, Condition, InputError, Multibox
from luckybox.rules.provenance import Promise, Provenance, Seal
from luckybox.rules.rule_file import from_json, to_json
from luckybox.table.read_options import ReadOptions
from tests.strategies import multiboxes

EVERYTHING = Multibox(
    [
        Box(
            "frau'd\n",
            [Condition('a"b', ">", 0.1 + 0.2, True), Condition("c", "in", ["2024-01-01", "é", 2**53 - 1])],
        ),
        Box(
            True,
            [Condition("t", "<", datetime(2024, 1, 2, 3, 4, 5, 6, UTC)), Condition("b", "not in", [False])],
            "late",
        ),
        Box(1.5, [Condition("t", ">=", datetime(2020, 1, 1)), Condition("m", "is missing")]),
    ],
    default=0,
    origin=Provenance(
        target="y",
        group="customer",
        time="t",
        n_columns=20,
        seen=("9:ab",),
        seal=Seal(0.2, "cd", True),
        promise=Promise("ef", 0.05, 0.2, (0.5, 0.25, 0.0)),
    ),
)


@given(multiboxes)
def test_round_trip(rules):
    assert from_json(to_json(rules)) == rules


def test_a_version_1_file_opens_whole():
    loaded = Multibox.load(Path(__file__).with_name("version_1.json"))
    assert repr(loaded) == repr(EVERYTHING)  # repr tells True from 1, and sees the names
    assert loaded.origin == EVERYTHING.origin
    assert repr(from_json(to_json(loaded))) == repr(loaded)


def test_how_the_rules_were_made_is_remembered():
    result = {"n_rows": 7, "error": 0.25, "group": None, "boxes": [{"label": True, "conditions": []}]}
    rules = EVERYTHING.with_origin(
        independent=True,
        reading=ReadOptions(separator="tab", header_row=2, missing=["-999", "score=0"], text=["zip"]),
        left_out=("race",),
        sample=2000,
        goal={"name": "catch", "label": 1, "budget": 0.02},
        seal=Seal(0.2, "cd", True, ("customer",), 2000, result),
    )
    assert json.loads(to_json(rules))["version"] == 2
    assert from_json(to_json(rules)).origin == rules.origin


def test_a_stored_promise_names_its_list_the_same_way_in_every_release():
    assert EVERYTHING.digest == "8cae1e646da27691"


def test_moving_an_edge_changes_one_line():
    before, after = (
        to_json(Multibox([Box(1, [Condition("x", ">", edge), Condition("y", "<", 2)])])).splitlines()
        for edge in (1, 3)
    )
    assert sum(line.startswith("+") for line in difflib.ndiff(before, after)) == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:90], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: json.dumps({"some": "other file"}), "not a rule file"),
        (lambda text: text.replace('"version": 2', '"version": 3, "new": 1'), "upgrade luckybox"),
        (lambda text: text.replace('">="', '"~"'), "damaged"),
        (lambda text: text.replace("or_missing", "or_mising"), "or_mising"),
        (lambda text: text.replace('"seal"', '"sael"'), "sael"),
        (lambda text: text.replace("0.30000000000000004", "[1]"), "damaged"),
        (lambda text: text.replace("0.30000000000000004", '"900"'), "'900' is not a date"),
    ],
)
def test_a_damaged_or_newer_file_gets_one_line(tmp_path, damage, cause):
    path = tmp_path / "rules.json"
    path.write_text(damage(to_json(EVERYTHING)), encoding="utf-8")
    with pytest.raises(InputError, match=cause) as error:
        Multibox.load(path)
    assert "\n" not in str(error.value)


def test_too_many_boxes_are_neither_saved_nor_loaded(tmp_path):
    path, box = tmp_path / "rules.json", Box("a", [Condition("conditions", "is missing")])
    Multibox([box] * 10_000).save(path)
    with pytest.raises(InputError, match="10,001 boxes, and a rule file holds 10,000"):
        Multibox([box] * 10_001).save(path)
    assert len(Multibox.load(path).boxes) == 10_000
    path.write_text(path.read_text().replace('"boxes": [', '"boxes": [{"label": 1, "conditions": []},'))
    with pytest.raises(InputError, match="10,001 boxes"):
        Multibox.load(path)


def test_boxes_that_are_equal_but_spelt_differently_are_each_saved_as_they_are():
    for label, name, level in [(1, "", 1), (True, "", 1), (1.0, "", 1), (1, "named", 1), (1, "", True)]:
        box = Box(label, [Condition("a", "in", [level])], name)
        assert repr(from_json(to_json(Multibox([box]))).boxes[0]) == repr(box)
