"""A table too large for memory is drawn on a sample and certified on every row."""

import pytest
from playwright.sync_api import expect

from luckybox import Multibox
from luckybox.certificate import Certifier
from luckybox.studio.full_count import Census
from luckybox.studio.protocol import Studio
from luckybox.studio.workspace import Workspace
from tests.studio.driving import Client, Driver, command


def test_the_page_shows_the_certificate_that_check_gives_on_all_rows(page, frame, tmp_path, path, run):
    table = tmp_path / "table.parquet"
    frame.to_parquet(table)
    with command(table, "--target", "y", "--sample", 500, "--rules", path, "--port", 0) as url:
        studio = Driver.open(page, url)
        expect(page.locator(".subject")).to_contain_text("a sample of 500 rows")
        studio.view("a", "b")
        studio.draw((0.7, 0.6), (1.02, 1.02))
        expect(page.get_by_test_id("census")).to_have_text("Certified on all 2,000 rows.")
        checked = " ".join(run("check", path, table, "--sample", 500)[1].split())
        lines = studio.certificate.locator("li").all_inner_texts()
        assert lines
        assert all(line in checked for line in lines)
        held = (Multibox.load(path).decide(frame) == 0).sum()
        expect(studio.layers).to_contain_text(f"{held} rows")


@pytest.fixture
def sampled(data):
    def sampled(**options):
        census = Census(Certifier(data).certify)
        client = Client(Studio(Workspace(data.take(slice(500)), Multibox(), census=census, **options)))
        client.edit("paste", sql="a > 7 AND b > 6")
        return client

    return sampled


def test_a_count_stands_only_for_the_list_that_it_counted(sampled):
    client = sampled()
    assert "checked on 2,000 rows" in client.job("report")["text"]
    assert not client.edit("lock", layer=client.state["layers"][0]["id"])["state"]["census"]["wanted"]
    assert client.edit("paste", sql="gap IS NULL")["state"]["census"]["wanted"]


def test_the_whole_table_is_not_counted_while_rows_are_sealed(sampled):
    client = sampled(seal_fraction=0.2)
    assert client.job("count all")["state"] == client.state
    assert "sealed" in client.state["census"]["text"]
    assert "checked on 400 rows" in client.job("report")["text"]
