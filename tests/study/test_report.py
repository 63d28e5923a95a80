import csv
import json

import pytest

from luckybox.study import wording
from luckybox.study.export import export
from luckybox.study.findings import analyse
from luckybox.study.report import render_report
from tests.study.visitor import Visitor

NICKNAME = '=1+1,"<script>$x^$'


@pytest.fixture
def attended(played):
    """One scripted participant has drawn no box at all in two rounds, and left."""
    played.columns[1] = "@SUM(1)<script>", "$y$"
    visitor = Visitor(played)
    for step in range(3):
        visitor.finish(step, [], nickname=NICKNAME)
    return played


def test_the_json_is_valid_and_its_wins_add_up(attended):
    report = json.loads(json.dumps(analyse(attended).to_dict(), allow_nan=False))
    players = report["oracles"]
    assert list(players) == ["random", "guided", "scm", "search", "scripted-1"]
    assert sum(each["wins"] for each in players.values()) == pytest.approx(report["rounds"]) == 9
    assert sum(each["by_size"]["60"]["wins"] for each in players.values()) == pytest.approx(3)
    keys = "wins", "mean_accuracy", "mean_coverage", "mean_net"
    assert [players["scripted-1"][key] for key in keys] == [0, None, 0, 0]


def test_the_words_call_scripted_participants_scripted(attended):
    study = analyse(attended)
    sections = list(wording.sections(study))
    assert "scripted participants won 0 of the 2 rounds" in wording.summary(study)[-1]
    assert not any("people" in row for section in sections for row in section.rows)
    assert all(len(row) == len(section.header) for section in sections for row in section.rows)


def test_the_page_has_figures_and_keeps_text_as_text(attended):
    page = render_report(attended, analyse(attended))
    assert page.count('src="data:image/svg') == 5
    assert "<script" not in page
    assert "&lt;script&gt;$x^$" in page


def test_the_csv_files_have_times_no_token_and_no_formula(attended, tmp_path):
    texts = [path.read_text(encoding="utf-8") for path in export(attended, tmp_path / "csv")]
    rounds, participants, edits = (list(csv.DictReader(text.splitlines())) for text in texts)
    assert (len(rounds), len(edits), participants[0]["nickname"]) == (38, 3, f"'{NICKNAME}")
    last = [row for row in rounds if row["kind"] == "scripted"][-1]
    assert (last["x"], last["e_out"]) == ("'@SUM(1)<script>", "")
    assert participants[0]["joined_at"] <= last["shown_at"] <= last["finished_at"] == edits[-1]["at"]
    assert min(float(row["net"]) for row in rounds) < 0
    assert "token" not in "".join(texts)


@pytest.mark.parametrize("width", [20, 80, 200])
def test_a_narrow_terminal_gets_every_cell_in_narrower_tables(attended, width):
    for section in wording.sections(analyse(attended)):
        slices, words = list(section.slices(width)), section.text_columns
        joined = [
            [*parts[0][:words], *(cell for part in parts for cell in part[words:])]
            for parts in zip(*slices, strict=True)
        ]
        assert joined == [list(row) for row in (section.header, *section.rows)]
        assert all(len("   ".join(row)) <= max(width, 80) for table in slices for row in table)
        assert not any(header[words] in ("Interval", "p") for header, *_ in slices)
        assert width < 200 or len(slices) == 1


def test_an_infinite_median_is_spelt_out(attended):
    attended.query("UPDATE rounds SET d1 = 9e999 WHERE player = 'random'")
    report = json.loads(json.dumps(analyse(attended).to_dict(), allow_nan=False))
    assert report["theory"]["random"]["diagnostics"]["d1"] == "inf"
