import sqlite3
from contextlib import closing
from math import inf

import numpy as np
import pytest

from luckybox.errors import InputError
from luckybox.oracles import rectangle
from luckybox.rules import Box, Condition, Multibox
from luckybox.study.design import draw_pairs
from luckybox.study.store import Store, create, pack


def test_rows_and_settings_come_back_exactly(unplayed, data):
    assert (unplayed.settings.penalty, unplayed.classes) == (inf, ["0", "1"])
    for pair in draw_pairs(data, unplayed.settings):
        assert unplayed.pair(pair.number).columns == pair.columns
        np.testing.assert_equal(unplayed.pair(pair.number).draws, pair.draws)


def test_a_recorded_round_is_final_and_a_failed_transaction_leaves_nothing(unplayed, play):
    first = play(d1=inf)
    with unplayed.transaction():
        unplayed.add_play(first, "{}")
        unplayed.add_play(play(out=(1, 0)), "{}")

    def interrupted():
        with unplayed.transaction():
            unplayed.add_play(play("b"), "{}")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert unplayed.plays() == [first]


def test_a_hypothesis_comes_back_exactly(unplayed, play):
    odd = Box(0, [Condition("x0", "in", [1.5, 2.0], or_missing=True), Condition("x1", ">=", 0.1 + 0.2)])
    rules = Multibox([rectangle(-inf, 1e-300, 0.1 + 0.2, 2, 1), odd], default=1)
    with unplayed.transaction():
        unplayed.add_play(play(), pack(rules))
    assert unplayed.rules(play()) == rules


def test_a_study_is_never_replaced(played, data):
    with pytest.raises(InputError, match="already holds a study"):
        create(played.folder, played.settings, [], "other.csv", data.labels)
    assert len(played.plays()) == 36


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 3", "format 3, newer"),
        ("PRAGMA application_id = 0", "not a luckybox study"),
        ("UPDATE study SET settings = '{\"boxes\": 0}'", "damaged"),
        ("DROP TABLE study", "restore a copy"),
    ],
)
def test_a_newer_or_damaged_study_is_refused(unplayed, damage, message):
    with closing(sqlite3.connect(unplayed.path, isolation_level=None)) as db:
        db.execute(damage)
    with pytest.raises(InputError, match=message):
        Store(unplayed.folder)


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "study.sqlite").write_text("not a database at all")
    with pytest.raises(InputError, match="restore a copy"):
        Store(tmp_path)
