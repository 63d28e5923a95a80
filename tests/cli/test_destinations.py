"""What an output may replace, for every command that writes one."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from luckybox import Multibox
from luckybox.analysis import Analysis

QUICK = ["--target", "status", "--max-conditions", "1"]
WRITERS = {
    "fit": ["fit", "claims.csv", *QUICK, "--out"],
    "suggest": ["suggest", "drawn.sql", "claims.csv", *QUICK, "--out"],
    "tidy": ["tidy", "drawn.sql", "claims.csv", "--target", "status", "--out"],
    "curve": ["curve", "claims.csv", *QUICK, "--pick", "1", "--out"],
    "predict": ["predict", "drawn.sql", "claims.csv", "--out"],
    "report": ["check", "drawn.sql", "claims.csv", "--target", "status", "--report"],
}
WATCH = ["check", "r.json", "new.csv", "--watch"]
DRAW = ["draw", "claims.csv", "--target", "status", "--no-browser", "--rules"]
OTHER_TABLE = Multibox.from_sql("petal > 2")

pytestmark = pytest.mark.usefixtures("claims")


def refused(run, *arguments):
    """The message of a command that must stop and leave every file as it was."""

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n"), files() == before) == (2, "", 1, True)
    return err


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        *((each, "package.json", '{"name": "app"}') for each in WRITERS),
        ("fit", "watch.json", '{"format": "luckybox watch", "version": 1}'),
        ("fit", "query.sql", "-- agreed with risk\nCASE WHEN amount > 5 THEN 'fraud' END"),
        ("fit", "Makefile", "all:"),
        ("predict", "notes.txt", "to do"),
        ("predict", "other.csv", "petal,prediction\n1,a\n"),
        ("predict", "other.parquet", "not even Parquet"),
        ("report", "index.html", "<!doctype html><title>Mine</title>"),
    ],
)
def test_another_kind_of_file_is_replaced_only_by_force(run, command, name, text):
    Path(name).write_text(text)
    assert "--force" in refused(run, *WRITERS[command], name)
    assert run(*WRITERS[command], name, "--force")[0] == 0
    assert Path(name).read_bytes() != text.encode()


@pytest.mark.parametrize("command", [WATCH, DRAW])
def test_a_file_that_is_added_to_must_be_of_its_kind(run, claims, command):
    claims.assign(amount=claims.amount + 0.5, age=claims.age + 0.5)[:500].to_csv("new.csv", index=False)
    run(*WRITERS["fit"], "r.json")
    Path("package.json").write_text('{"name": "app"}')
    assert "package.json" in refused(run, *command, "package.json")
    assert "claims.csv" in refused(run, *command, "claims.csv")


@pytest.mark.parametrize("name", ["mine.json", "mine.sql"])
def test_rules_for_another_table_are_kept(run, name):
    OTHER_TABLE.save(name)
    assert "rules for 'status' in this table" in refused(run, *WRITERS["fit"], name)
    assert run(*WRITERS["fit"], name, "--force")[0] == 0


def test_rules_for_another_target_are_kept_and_never_become_predictions(run):
    Multibox.from_sql("amount > 2").with_origin(target="country").save("mine.json")
    assert "--force" in refused(run, *WRITERS["fit"], "mine.json")
    assert "--force" in refused(run, *WRITERS["predict"], "mine.json")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((each, "out.json") for each in WRITERS if each != "report"),
        *(("predict", f"out.{suffix}") for suffix in ("csv", "tsv.gz", "jsonl", "parquet")),
        ("fit", "out.sql"),
        ("fit", "rules"),
        ("report", "out.html"),
    ],
)
def test_a_command_may_be_run_again_and_an_empty_file_is_no_loss(run, command, name):
    Path(name).touch()
    assert [run(*WRITERS[command], name)[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_predictions_with_odd_column_names_may_be_made_again(run, name):
    Path("odd.csv").write_text(",,amount,age,distance,x,X\n1,2,3,4,5,6,7\n")
    assert [run("predict", "drawn.sql", "odd.csv", "--out", name)[0] for _ in range(2)] == [0, 0]


def test_rules_may_be_improved_in_place(run):
    assert run(*WRITERS["tidy"], "drawn.sql")[0] == 0


@pytest.mark.parametrize("table", ["parts", "parts/*.parquet", "~/parts", "~/**/*.parquet", "link"])
def test_no_file_of_the_table_is_replaced_or_added(run, claims, tmp_path, monkeypatch, table):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("parts").mkdir()
    claims.to_parquet("parts/a.parquet")
    Path("link").symlink_to("parts")
    Path("hard").hardlink_to("parts/a.parquet")
    for out in ("parts/a.parquet", "~/parts/a.parquet", "link/a.parquet", "hard"):
        assert "this command reads" in refused(run, "predict", "drawn.sql", table, "--out", out, "--force")
    assert "would become part" in refused(run, "predict", "drawn.sql", table, "--out", "parts/new.parquet")
    assert run("predict", "drawn.sql", table, "--out", "parts/new.csv")[0] == 0


@pytest.mark.parametrize("name", ["x.feather", "notes.py", "x.xlsx"])
def test_predictions_are_not_written_under_another_format_s_name(run, name):
    assert "are not written as" in refused(run, *WRITERS["predict"], name)


def test_standard_output_is_appended_to():
    Path("log.csv").write_text("earlier\n")
    with Path("log.csv").open("a") as log:
        subprocess.run([sys.executable, "-m", "luckybox", *WRITERS["predict"], "/dev/stdout"], stdout=log)
    lines = Path("log.csv").read_text().splitlines()
    assert (lines[0], lines[1].endswith(",prediction"), len(lines)) == ("earlier", True, 2002)


def test_a_terminated_run_leaves_no_partial_file():
    script = f"""
import time
from luckybox.cli import main
from luckybox.files import predictions

def stall(rules, source, path, *columns):
    path.write_text("half")
    print(flush=True)
    time.sleep(60)

predictions.write_predictions = stall
main({[*WRITERS["predict"], "out.parquet"]})
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(list(Path().iterdir())) == 3
        process.send_signal(signal.SIGTERM)
    assert (process.returncode != 0, len(list(Path().iterdir()))) == (True, 2)


@pytest.mark.parametrize(
    "command", [[*WRITERS["fit"], "r.json"], ["check", "r.json", "claims.csv", "--open-seal"]]
)
def test_another_writer_s_edit_is_not_lost(run, monkeypatch, command):
    run(*WRITERS["fit"], "r.json", "--seal", 0.2)
    remembered = Analysis.remembered

    def meanwhile(*arguments):
        OTHER_TABLE.save("r.json")
        return remembered(*arguments)

    monkeypatch.setattr(Analysis, "remembered", meanwhile)
    status, out, err = run(*command)
    assert (status, out, "was changed while" in err) == (2, "", True)
    assert json.loads(Path("r.json").read_text())["boxes"][0]["conditions"][0]["column"] == "petal"


def test_an_absurd_limit_is_one_line(run):
    assert "conditions" in refused(run, "fit", "claims.csv", "--target", "status", "--max-conditions", 10**20)
