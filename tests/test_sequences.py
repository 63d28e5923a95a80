"""Random sequences of commands. After each step every door must agree, and only a request spends a seal."""

import io
import json
import secrets
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import luckybox as lb
from tests.doors import edit, studio_on

RULES, TABLE, GROWN = "rules.json", "table.csv", "grown.csv"
OPTIONS = {
    "sample": ["--sample", 400],
    "seal": ["--seal", 0.25],
    "missing": ["--missing", -999],
    "leave out": ["--leave-out", "race"],
    "group": ["--group", "shop"],
    "time": ["--time", "day"],
}
GOALS = [[], ["--goal", "balanced"], ["--goal", "accuracy"], ["--budget", 0.1], ["--precision", 0.7]]
STEPS = ["suggest", "tidy", "keep", "draw", "undo", "grow", "open seal", "open seal in studio"]


def loans(n_rows=660):
    random = np.random.default_rng(0)
    score, debt = random.integers(300, 850, n_rows), random.integers(1000, size=n_rows) / 10
    race, unscored = random.choice(["a", "b", "ç"], n_rows), random.random(n_rows) < 0.1
    bad = ((score < 420) & ~unscored) | ((race == "b") & (debt > 60))
    return pd.DataFrame(
        {
            "score": np.where(unscored, -999, score),
            "debt": debt,
            "race": race,
            "shop": random.integers(150, size=n_rows),
            "day": random.integers(365, size=n_rows),
            "y": np.where(bad ^ (random.random(n_rows) < 0.05), "bad", "good"),
        }
    )


def figures(node):
    """A certificate's JSON, to within rounding."""
    if isinstance(node, dict):
        return {key: figures(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return list(map(figures, node))
    return float(f"{node:.9g}") if isinstance(node, float) else node


class Session:
    """One rule file. Its options are given to the first command only, and must be remembered."""

    def __init__(self, run, options, goal):
        self.run, self.options = run, options
        loans()[:600].to_csv(TABLE, index=False)
        loans().to_csv(GROWN, index=False)
        flags = [flag for name in sorted(options) for flag in OPTIONS[name]]
        self.says("fit", TABLE, "--target", "y", "--max-conditions", 3, "--out", RULES, *flags, *goal)
        self.first = self.rules.origin
        self.is_sealed = bool({"seal", "time"} & options)

    @property
    def rules(self):
        return lb.Multibox.load(RULES)

    def says(self, *arguments):
        status, out, err = self.run(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    def refuses(self, *arguments):
        before = Path(RULES).read_bytes()
        status, _, err = self.run(*arguments)
        assert status != 0
        assert "Traceback" not in err
        assert Path(RULES).read_bytes() == before

    def searched(self, *arguments):
        """What a search prints is what a check of its file prints."""
        said = self.says(*arguments, "--out", RULES)
        assert figures(said["certificate"]) == figures(self.says("check", RULES, TABLE)["certificate"])

    def take(self, step):
        if step == "suggest":
            self.searched("suggest", RULES, TABLE, "--max-conditions", 2)
        elif step == "tidy":
            self.searched("tidy", RULES, TABLE)
        elif step == "keep":
            self.searched("fit", TABLE, "--keep", RULES, "--max-conditions", 2)
        elif step == "draw":
            box = [{"column": "score", "op": "<", "value": 380 + 7 * len(self.rules.boxes)}]
            reply = edit(studio_on(RULES, TABLE), action="add", layer=secrets.token_hex(4), conditions=box)
            assert "error" not in reply
        elif step == "undo":
            reply = edit(studio_on(RULES, TABLE), action="undo")
            assert reply.get("error") in (None, "There is nothing to undo.")
        elif step == "grow":
            self.refuses("check", RULES, GROWN, "--fresh")
            if self.is_sealed:
                self.refuses("check", RULES, GROWN)
                self.refuses("suggest", RULES, GROWN, "--out", RULES)
                with pytest.raises(lb.InputError, match="sealed"):
                    studio_on(RULES, GROWN)
        elif self.is_sealed:
            self.open_seal(in_studio=step.endswith("studio"))

    def open_seal(self, in_studio):
        Path("twin.json").write_bytes(Path(RULES).read_bytes())
        expected = self.says("check", "twin.json", TABLE, "--open-seal")["certificate"]
        if in_studio:
            assert "error" not in edit(studio_on(RULES, TABLE), action="open seal")
        else:
            self.says("check", RULES, TABLE, "--open-seal")
        shown = studio_on(RULES, TABLE).workspace.snapshot().analysis.sealed_certificate
        assert figures(shown.to_dict()) == figures(expected)
        assert expected["basis"] == "sealed"
        self.is_sealed = False

    def assert_doors_agree(self):
        rules, frame = self.rules, pd.read_csv(TABLE)
        checked = self.says("check", RULES, TABLE)
        expected = figures(checked["certificate"])
        with patch("luckybox.analysis.rows.STREAMED_CELLS", 0):
            assert figures(self.says("check", RULES, TABLE)["certificate"]) == expected
        assert figures(lb.certify(rules, frame.drop(columns="y"), frame.y).to_dict()) == expected
        studio = studio_on(RULES, TABLE)
        assert figures(studio.workspace.snapshot().analysis.certify().to_dict()) == expected
        assert studio.answer({"kind": "sql"})["text"] == checked["sql"] == rules.to_sql()

        answers = list(rules.classify(frame))
        assert pd.read_csv(io.StringIO(self.run("predict", RULES, TABLE)[1])).prediction.tolist() == answers
        assert [cell for (cell,) in duckdb.sql(f"SELECT {checked['sql']} FROM frame").fetchall()] == answers
        if "missing" in self.options:
            assert list(rules.classify(frame.replace(-999, np.nan))) == answers
        assert self.rules == rules

    def assert_all_is_remembered(self):
        origin = self.rules.origin
        for name in ("target", "group", "time", "reading", "left_out", "sample", "goal"):
            assert getattr(origin, name) == getattr(self.first, name)
        assert not ("leave out" in self.options and "race" in self.rules.columns)
        assert bool(origin.seal and not origin.seal.opened) == self.is_sealed
        assert (origin.seal and replace(origin.seal, opened=False, result=None)) == self.first.seal


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(
    st.sets(st.sampled_from(list(OPTIONS))),
    st.sampled_from(GOALS),
    st.lists(st.sampled_from(STEPS), min_size=2, max_size=4),
)
@example({"sample", "seal", "missing", "leave out"}, GOALS[3], STEPS)
@example({"sample", "group"}, GOALS[0], ["draw", "suggest", "grow"])
def test_every_door_agrees_and_no_seal_is_spent_unasked(run, tmp_path_factory, options, goal, steps):
    with chdir(tmp_path_factory.mktemp("session")):
        session = Session(run, options, goal)
        for step in steps:
            session.take(step)
            session.assert_doors_agree()
            session.assert_all_is_remembered()
