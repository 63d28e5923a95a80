"""A study with several scripted participants on a pair: its report, worked out again from its CSV files."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from luckybox.study import wording
from luckybox.study.export import export
from luckybox.study.findings import analyse
from luckybox.study.store import Store
from tests.study.visitor import Visitor

ROUND, TEAM = ["pair", "size"], "scripted participants"


def corner(edge, label):
    sides = [{"column": column, "op": ">", "value": edge, "or_missing": False} for column in ("x0", "x1")]
    return {"label": label, "conditions": sides}


@pytest.fixture(scope="module")
def outcome(_studies, tmp_path_factory):
    """Seven on three pairs. Two tie, one's boxes are all wrong, and nobody reaches the third pair's end."""
    folder = shutil.copytree(_studies / "played", tmp_path_factory.mktemp("crowd") / "study")
    with Store(folder) as store:
        before = analyse(store)
        for number, edge in enumerate([0.9, 0.7, 0.8, 0.9, 0.2, 0.5, 1.0]):
            visitor = Visitor(store)
            for step in range(2 if number % 3 == 2 else 4):
                visitor.finish(step, [corner(edge, int(number < 6))])
        study = analyse(store)
        rounds = pd.read_csv(export(store, folder)[0])
    rounds["accuracy"] = 1 - rounds.out_wrong / rounds.out_covered
    rounds["side"] = rounds.player.where(rounds.kind == "algorithm", TEAM)
    return before, study, json.loads(json.dumps(study.to_dict(), allow_nan=False)), rounds


def won(rows, by):
    best = rows.accuracy == rows.groupby(by).accuracy.transform("max")
    return (best / best.groupby([rows[key] for key in by]).transform("sum")).fillna(0)


def singly(rounds):
    """Each drawing beside the algorithms' plays of its round."""
    drawings = rounds[rounds.side == TEAM].assign(drawer=lambda rows: rows.player)
    met = rounds[rounds.side != TEAM].merge(drawings[[*ROUND, "drawer"]])
    rows = pd.concat([drawings, met], ignore_index=True)
    return rows.assign(alone=won(rows, [*ROUND, "drawer"]))


def of(sides, key):
    return pytest.approx({name: side[key] for name, side in sides.items()})


def test_the_algorithms_are_ranked_as_if_nobody_had_joined(outcome):
    before, study, report, rounds = outcome
    algorithms = rounds[rounds.side != TEAM]
    wins = won(algorithms, ROUND)
    assert wins.groupby(algorithms.side).sum().to_dict() == of(report["contests"]["the algorithms"], "wins")
    assert algorithms.win_alone.tolist() == pytest.approx(wins.tolist())
    assert algorithms.win.sum() < wins.sum()
    assert wording.summary(study)[2] == wording.summary(before)[2]
    assert next(wording.sections(study)) == next(wording.sections(before))


def test_the_participants_share_is_of_the_rounds_that_they_drew(outcome):
    _, study, report, rounds = outcome
    drawn = rounds[(rounds.side == TEAM).groupby([rounds.pair, rounds["size"]]).transform("any")]
    wins = won(drawn, ROUND).groupby(drawn.side).sum()
    assert wins.to_dict() == of(report["contests"][TEAM], "wins")
    assert dict.fromkeys(wins.index, 7) == of(report["contests"][TEAM], "rounds")
    assert wins[TEAM] > 1
    assert f"of the 7 rounds played ({wins[TEAM] / 7:.1%})" in wording.summary(study)[3]
    table = list(wording.sections(study))[1]
    assert {row[0]: row[2] for row in table.rows} == (wins / 7).map("{:.1%}".format).to_dict()


def test_wins_alone_and_means_weigh_every_side_by_the_same_drawings(outcome):
    *_, report, rounds = outcome
    rows, sides = singly(rounds), report["contests"][TEAM]
    assert rows.groupby("side").alone.sum().to_dict() == of(sides, "wins_alone")
    assert rows.groupby("side").size().to_dict() == of(sides, "plays")
    for column in ("accuracy", "coverage", "net"):
        assert rows.groupby("side")[column].mean().to_dict() == of(sides, f"mean_{column}")
    by_size = rows[rows.side == TEAM].groupby("size").alone.sum().rename(str)
    assert by_size.to_dict() == of(sides[TEAM]["by_size"], "wins_alone")
    assert rows[rows.side == TEAM].win_alone.tolist() == pytest.approx(rows[rows.side == TEAM].alone.tolist())
    for column, key in [("win", "wins"), ("win_alone", "wins_alone")]:
        assert rounds.groupby("player")[column].sum().to_dict() == of(report["oracles"], key)


def test_the_medians_count_infinite_values(outcome):
    *_, report, rounds = outcome
    assert np.isinf(rounds[rounds.side == TEAM].d1).any()
    for column in ("boxes", "d1", "d2"):
        medians = {name: float(each["diagnostics"][column]) for name, each in report["theory"].items()}
        assert rounds.groupby("side")[column].median().to_dict() == pytest.approx(medians)
