import duckdb
import numpy as np
import pandas as pd
import pytest

from luckybox import Multibox
from luckybox.files.reader import Reader, Roles
from luckybox.files.source import Source
from luckybox.guards import seen_tables
from luckybox.guards.seen_tables import as_seen, as_seen_file, has_seen, has_seen_file
from luckybox.rules.rule_file import from_json, to_json
from luckybox.table import Categories, Numbers, as_labels, prepare
from luckybox.table.hashing import by_value, row_hashes
from luckybox.table.shuffle import fingerprint, has_fingerprint, one_per_group

SOURCES = {
    "measured": lambda random, n: {
        "x": random.normal(size=n),
        "day": pd.Timestamp("2024") + pd.to_timedelta(random.integers(90, size=n), "D"),
        "town": random.choice(["Århus", "Bath", "Cork"], n),
    },
    "many flags": lambda random, n: {f"f{each}": random.random(n) < 0.5 for each in range(30)},
    "mostly zero": lambda random, n: {"x": random.normal(size=n) * (random.random(n) < 0.3)},
    "few flags": lambda random, n: {f"f{each}": random.random(n) < 0.5 for each in range(4)},
    "counts": lambda random, n: {"a": random.integers(60, size=n), "b": random.integers(60, size=n)},
    "long tail": lambda random, n: {"a": random.zipf(1.3, n) % 10**6},
    "numbered": lambda random, n: {"id": np.arange(n), "flag": random.random(n) < 0.5},
}
CHANGES = {
    "grown": lambda old, new: pd.concat([old, new[:200]]),
    "grown at the top": lambda old, new: pd.concat([new, old]),
    "cut": lambda old, new: old[700:1400],
    "grown and shuffled": lambda old, new: pd.concat([old, new]).sample(frac=1, random_state=0),
    "a column more": lambda old, new: old[::-1].assign(note="checked")[1:],
}


def draw(source, n_rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(SOURCES[source](random, n_rows) | {"y": random.choice(["no", "yes"], n_rows)})


def made_on(frame):
    return from_json(to_json(as_seen(Multibox([], "no"), prepare(frame, "y"))))


def seen_in_file(rules, frame, path):
    frame.to_csv(path, index=False)
    with Source(path) as source:
        return has_seen_file(rules, Reader(source, Roles("y"), learning=False))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("source", ["measured", "many flags", "mostly zero"])
def test_seen_rows_are_known_after_the_table_changes(source, change, tmp_path, monkeypatch):
    old = draw(source, 2000, 0)
    rules, changed = made_on(old), CHANGES[change](old, draw(source, 2000, 1))
    assert has_seen(rules, prepare(changed, "y"))
    monkeypatch.setattr(seen_tables, "_BATCH_ROWS", 700)
    assert seen_in_file(rules, changed, tmp_path / "table.csv")


@pytest.mark.parametrize("source", SOURCES)
def test_fresh_rows_are_accepted_and_appended_ones_are_not(source, tmp_path):
    for seed, n_old in enumerate([40, 300, 3000] * 3):
        old = draw(source, n_old, seed)
        rules = made_on(old)
        for n_new in (30, 300, 3000):
            new = draw(source, n_new, 100 + seed)
            assert not has_seen(rules, prepare(new, "y", learning=False))
        assert has_seen(rules, prepare(pd.concat([old, new]), "y", learning=False))
    assert not seen_in_file(rules, new, tmp_path / "table.csv")


def test_last_digits_lost_on_the_way_do_not_hide_a_row():
    old = draw("measured", 1000, 0)
    assert has_seen(made_on(old), prepare(old.assign(x=np.nextafter(old.x, 9)), "y"))


def test_a_file_is_remembered_beyond_its_sample(tmp_path):
    old = draw("measured", 3000, 0)
    old.to_csv(tmp_path / "table.csv", index=False)
    with Source(tmp_path / "table.csv") as source:
        reader = Reader(source, Roles("y"))
        rules = as_seen_file(Multibox([], "no"), reader)
        assert as_seen(rules, reader.dataset()) is rules
    assert has_seen(rules, prepare(old.sort_values("x")[:1500], "y"))


def test_a_fingerprint_is_the_same_on_every_python_and_format_1_still_matches():
    data = prepare(pd.DataFrame({"mood": ["\U0001fa77", "é"] * 5}), ["a", "b"] * 5, learning=False)
    assert fingerprint(data) == "be1f8a7e29d4eafddce799ecf0be5c35"
    data = prepare(pd.DataFrame({"mood": ["è", "é"] * 5}), ["a", "b"] * 5, learning=False)
    assert has_fingerprint(data, "28130a8e40a4f136c898c908d31480f4")  # from bf62604
    assert not has_fingerprint(data.take(slice(9)), fingerprint(data))
    assert not has_fingerprint(data, "")


def test_stored_row_hashes_never_change():
    columns = [Numbers("x", np.array([1.5, np.nan])), by_value(as_labels(["é", "b"]))]
    assert row_hashes(columns, 2).tolist() == [16280663623984960133, 5838097673240798923]  # from bf62604


def test_a_group_is_stood_for_by_the_same_row_in_memory_and_in_sql():
    codes = np.random.default_rng(0).integers(-1, 300, 1000).astype(np.int32)
    with duckdb.connect() as database:
        database.register("members", {"code": codes, "place": np.arange(1000)})
        query = "SELECT arg_min(place, hash(place)) AS place FROM members GROUP BY code ORDER BY place"
        expected = database.sql(query).fetchnumpy()["place"]
    assert one_per_group(Categories("g", codes, tuple(range(300)))).tolist() == expected.tolist()
