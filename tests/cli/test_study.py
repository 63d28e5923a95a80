import json
import sys

import numpy as np
import pytest

from benchmarks.study import write_claims
from luckybox.study.store import Store

SMALL = "--table", "example:noise:400", "--sizes", "40,20", "--validation", 50, "--out-of-sample", 50


def test_a_table_shaped_like_the_chapters_works_as_it_is_and_may_then_vanish(run, tmp_path):
    table, folder = tmp_path / "train.csv", tmp_path / "study"
    write_claims(table)
    status, out, _ = run("study", "new", folder, "--table", table, "--target", "target")
    assert (status, "351 rounds" in out) == (0, True)
    table.unlink()
    with Store(folder.rename(tmp_path / "moved")) as store:
        assert all(
            name != "ID" and int(name[1:]) % 7 != 1 for pair in store.columns.values() for name in pair
        )
        assert (
            np.median([len(store.pair(pair).round(100, store.settings).train) for pair in store.columns]) < 40
        )
        store.query("DELETE FROM draws WHERE pair > 2")
        store.query("DELETE FROM pairs WHERE pair > 2")
    assert run("study", "run", store.folder)[0] == 0
    report = json.loads(run("study", "report", store.folder, "--json")[1])
    assert (report["rounds"], list(report["oracles"])) == (18, ["random", "guided", "scm", "search"])
    assert report["oracles"]["search"].keys() >= {"wins", "mean_accuracy", "mean_coverage", "mean_net"}


def test_the_whole_recipe_with_an_oracle_of_ones_own(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "optimist.py").write_text(
        "import luckybox\ndef yes(sample): return luckybox.Multibox(default=1)"
    )
    assert (
        run("study", "new", "s", *SMALL, "--pairs", 2, "--as-printed", "--penalty", 2, "--boxes", 3)[0] == 0
    )
    assert "Played 4 rounds" in run("study", "run", "s", "--oracle", "optimist:yes")[1]
    assert "played already" in run("study", "run", "s")[1]

    status, out, _ = run("study", "report", "s", "--html", "s.html")
    assert status == 0
    assert all(words in out for words in ("as printed", "Table 10.2", "not bounds", "optimist:yes"))
    assert "optimist:yes" in (tmp_path / "s.html").read_text(encoding="utf-8")
    report = json.loads(run("study", "report", "s", "--json")[1])
    assert [report["oracles"]["optimist:yes"][key] for key in ("mean_accuracy", "mean_coverage")] == [0.5, 1]
    assert report["theory"]["random"]["diagnostics"]["boxes"] == 3
    assert run("study", "export", "s")[1].count("Wrote") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["new", "made", *SMALL], "already holds a study"),
        (["new", "s", "--table", "example:cancer"], "these fit: --sizes"),
        (["new", "s", *SMALL, "--alpha", 2], "--alpha cannot be 2"),
        (["new", "s", *SMALL, "--penalty", "nan"], "--penalty cannot be nan"),
        (["new", "s", *SMALL, "--sizes", "ten"], "--sizes cannot be ten"),
        (["new", "s", *SMALL, "--preprocess", "bleach"], "'whiten'"),
        (["new", "s", *SMALL, "--candidates", 2], "at least --boxes"),
        (["new", "made/study.sqlite/s", *SMALL], "Cannot make the folder"),
        (["run", "s"], "no study in s"),
        (["run", "made", "--oracle", "delphi"], "module:function"),
        (["run", "made", "--scheduler", "nonsense://"], "check the address"),
        (["report", "made"], "study run made"),
        (["report", "made", "--html", "made/study.sqlite"], "ends in .html"),
    ],
)
def test_a_mistake_is_one_line(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    run("study", "new", "made", *SMALL, "--pairs", 1)
    status, out, err = run("study", *arguments)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert not (tmp_path / "s").exists()


def test_the_options_in_a_report_make_the_same_study(run, tmp_path):
    unusual = "--no-equalise", "--as-printed", "--complete-only", "--alpha", 0.25, "--seed", 3, "--pairs", 2
    run("study", "new", tmp_path / "first", *SMALL, *unusual)
    with Store(tmp_path / "first") as first:
        run("study", "new", tmp_path / "again", *SMALL[:2], *" ".join(first.settings.as_options()).split())
        with Store(tmp_path / "again") as again:
            assert again.settings == first.settings
            assert again.query("SELECT * FROM draws") == first.query("SELECT * FROM draws")


def test_sparse_first_rounds_get_a_warning_whose_sizes_cure_it(run, tmp_path):
    making = "--table", "example:payments:30000", "--target", "status", "--pairs", 3
    status, _, err = run("study", "new", tmp_path / "sparse", *making)
    assert (status, "too few for people" in err) == (0, True)
    cure, fewest = " ".join(err.split()).partition("A new study with ")[2].split(" shows ")
    assert "Warning" not in run("study", "new", tmp_path / "full", *making, *cure.split())[2]
    with Store(tmp_path / "full") as store:
        first = [store.pair(pair).round(store.settings.sizes[0], store.settings) for pair in store.columns]
    assert min(len(each.train) for each in first) == int(fewest.split()[0]) >= 20


@pytest.mark.parametrize(
    ("arguments", "name"),
    [(["export", "s", "--out", "."], "participants.csv"), (["report", "s", "--html", "a.html"], "a.html")],
)
def test_an_output_replaces_only_an_earlier_one(run, tmp_path, monkeypatch, arguments, name):
    monkeypatch.chdir(tmp_path)
    run("study", "new", "s", *SMALL, "--pairs", 1)
    run("study", "run", "s")
    (tmp_path / name).write_text("player,kind,nickname,joined_at,consent")
    status, _, err = run("study", *arguments)
    assert (status, "--force" in err) == (2, True)
    assert {path.name for path in tmp_path.iterdir()} == {"s", name}
    assert (tmp_path / name).read_text().endswith("consent")
    assert [run("study", *arguments, *more)[0] for more in (["--force"], [])] == [0, 0]
