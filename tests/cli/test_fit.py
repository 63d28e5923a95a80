import json

import numpy as np
import pandas as pd
import pytest

from luckybox import Multibox, MultiboxClassifier

pytestmark = pytest.mark.usefixtures("claims")


def test_it_gives_what_python_gives_and_saves_it(run):
    status, out, _ = run("fit", "claims.csv", "--target", "status", "--out", "rules.json", "--json")
    frame, printed = pd.read_csv("claims.csv"), json.loads(out)
    model = MultiboxClassifier().fit(frame.drop(columns="status"), frame.status)
    assert status == 0
    assert Multibox.from_sql(printed["sql"]) == Multibox.load("rules.json") == model.multibox_
    assert printed["n_conditions"] == model.multibox_.n_conditions
    assert printed["certificate"]["error_upper"] == model.certificate_.error_upper


def test_with_no_table_it_finds_the_examples_rare_fraud_and_says_how(run):
    status, out, err = run("fit")
    assert (status, out.count(" fraud  "), "Real:" in out) == (0, 3, True)
    assert "the goal is balanced accuracy" in err


def test_noise_is_not_called_real(run):
    assert "Could be luck" in run("fit", "example:noise")[1]


def test_a_class_that_accuracy_ignores_is_found_unless_accuracy_is_asked_for(run):
    random = np.random.default_rng(0)
    x = random.random(10_000)
    late = random.random(10_000) < np.where(x > 0.7, 0.35, 0.03)
    pd.DataFrame({"x": x, "target": np.where(late, "late", "on time")}).to_csv("slices.csv", index=False)
    _, out, err = run("fit", "slices.csv", "--json")
    assert "'late'" in json.loads(out)["sql"]
    assert "never answer 'late'" in err
    assert json.loads(run("fit", "slices.csv", "--goal", "accuracy", "--json")[1])["n_conditions"] == 0


@pytest.mark.parametrize(
    ("options", "holds"),
    [
        ("--precision 0.9", lambda said, frame: (frame.status[said == "fraud"] == "fraud").mean() >= 0.9),
        ("--budget 0.05 --value amount", lambda said, frame: 0.04 < (said == "fraud").mean() <= 0.05),
        ("--budget 0.3 --label ok", lambda said, frame: 0.25 < (said == "ok").mean() <= 0.3),
        ("--coverage 0.5", lambda said, frame: 0.5 <= pd.notna(said).mean() < 0.8),
    ],
)
def test_each_goal_keeps_its_promise(run, claims, options, holds):
    run("fit", "claims.csv", "--target", "status", "--out", "rules.json", *options.split())
    assert holds(Multibox.load("rules.json").classify(claims), claims)


def test_kept_boxes_decide_first(run):
    run("fit", "claims.csv", "--target", "status", "--keep", "drawn.sql", "--out", "rules.json")
    *added, first = Multibox.load("rules.json").boxes
    assert (first,) == Multibox.load("drawn.sql").boxes
    assert any("country" in box.columns for box in added)


def test_sealed_rows_are_not_fitted_on_even_by_a_second_fit(run):
    arguments = ["fit", "claims.csv", "--target", "status", "--out", "rules.json", "--json"]
    first, second = (json.loads(run(*arguments, *more)[1]) for more in (["--seal", "0.25"], []))
    assert first["certificate"]["n_rows"] == second["certificate"]["n_rows"] == pytest.approx(1500, abs=60)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv"),
        ("claims.csv --target stauts", "'status'"),
        ("one_class.csv --target status", "only one class"),
        ("empty.csv --target status", "no rows"),
        ("claims.csv --target status --keep damaged.json", "damaged.json"),
        ("claims.csv --target status --precision 80", "at most 1"),
        ("claims.csv --target status --precision 0.8 --budget 0.1", "give one"),
        ("claims.csv --target status --value amount", "--budget"),
        ("claims.csv --target status --budget 0.1 --label fruad", "'fraud'"),
        ("claims.csv --target status --effort 0", "effort"),
        ("claims.csv --target status --delta 2", "delta"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_the_output_alone(run, claims, tmp_path, arguments, cause):
    claims.assign(status="ok").to_csv("one_class.csv", index=False)
    claims[:0].to_csv("empty.csv", index=False)
    (tmp_path / "damaged.json").write_text('{"boxes": [')
    (tmp_path / "rules.json").write_text("earlier")
    status, out, err = run("fit", *arguments.split(), "--out", "rules.json", "--force")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert (tmp_path / "rules.json").read_text() == "earlier"


def test_it_will_not_save_over_the_table(run):
    status, _, err = run("fit", "claims.csv", "--target", "status", "--out", "claims.csv")
    assert (status, "would overwrite" in err) == (2, True)
