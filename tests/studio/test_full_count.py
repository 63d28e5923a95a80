"""A table too large for memory is drawn on a sample and certified on every row."""

import html
import json

import pytest
from playwright.sync_api import expect

from luckybox import Multibox
from luckybox.studio import serving
from luckybox.studio.protocol import Studio
from tests.studio.driving import Client, Driver, command


def test_the_page_shows_the_certificate_that_check_gives_on_all_rows(page, frame, tmp_path, path, run):
    table = tmp_path / "table.parquet"
    frame.to_parquet(table)
    with command(table, "--target", "y", "--sample", 500, "--rules", path, "--port", 0) as url:
        studio = Driver.open(page, url)
        expect(page.locator(".subject")).to_contain_text("a sample of 500 rows")
        studio.view("a", "b")
        studio.draw((0.7, 0.6), (1.02, 1.02))
        expect(page.get_by_test_id("full-count")).to_have_text("Certified on all 2,000 rows.")
        checked = " ".join(run("check", path, table, "--sample", 500)[1].split())
        lines = studio.certificate.locator("li").all_inner_texts()
        assert lines
        assert all(line in checked for line in lines)
        held = (Multibox.load(path).decide(frame) == 0).sum()
        expect(studio.layers).to_contain_text(f"{held} rows")


@pytest.fixture
def draw(frame, tmp_path, path, run, monkeypatch):
    """`luckybox draw` with these options, and a client in place of its server."""
    frame.to_parquet(tmp_path / "table.parquet")

    def draw(*options):
        served = []
        monkeypatch.setattr(serving, "make_app", lambda workspace, _: workspace)
        monkeypatch.setattr(serving, "run", lambda workspace, _: served.append(workspace))
        run(
            "draw",
            tmp_path / "table.parquet",
            "--target",
            "y",
            "--rules",
            path,
            "--port",
            0,
            "--no-browser",
            *options,
        )
        client = Client(Studio(served[0]))
        client.edit("paste", sql="a > 7 AND b > 6")
        return client

    return draw


def test_a_count_stands_only_for_the_list_that_it_counted(draw):
    client = draw("--sample", 500)
    assert client.state["figure_rows"] == client.state["score_rows"] == "a sample of 500 rows"
    assert "checked on 2,000 rows" in client.job("report")["text"]
    state = client.edit("lock", layer=client.state["layers"][0]["id"])["state"]
    assert not state["counting"]
    assert (state["figure_rows"], state["score_rows"]) == ("all 2,000 rows", "a sample of 500 rows")
    assert client.edit("paste", sql="gap IS NULL")["state"]["counting"]


@pytest.mark.parametrize("sample", [[], ["--sample", 500]])
@pytest.mark.parametrize("seal", ["none", "closed", "opened"])
def test_the_screen_the_report_and_check_agree(draw, run, path, tmp_path, sample, seal):
    client = draw(*sample, *([] if seal == "none" else ["--seal", 0.2]))
    if seal == "opened":
        client.edit("open seal")
    state, report = client.job("count all")["state"], html.unescape(client.job("report")["text"])
    again = ["--open-seal"] if seal == "opened" else []  # shows the stored result
    checked = json.loads(run("check", path, tmp_path / "table.parquet", "--json", *again)[1])["certificate"]
    assert state["certificate"]["lines"] == checked["lines"][1:]
    assert all(line in report for line in checked["lines"][1:])
    assert state["layers"][0]["figures"]["rows"] == f"{checked['boxes'][0]['rows']:,.0f}"
    if sample or seal != "none":
        assert f" {checked['n_rows']:,} " in state["figure_rows"]
    if seal == "opened":
        assert "sealed" in state["figure_rows"]
        assert "sealed" not in state["score_rows"]


def test_a_seal_hides_neither_the_notes_on_reading_nor_a_leak(draw, frame, tmp_path):
    frame.assign(copy=frame["y"] + "!", y=frame["y"].where(frame.index > 4)).to_parquet(
        tmp_path / "table.parquet"
    )
    notes = " ".join(draw("--seal", 0.2).state["notes"])
    assert "Gives the target away: 'copy'" in notes
    assert "Read 1,596 rows" in notes  # the unsealed four fifths
    assert ": 5." in notes  # the rows with no label
