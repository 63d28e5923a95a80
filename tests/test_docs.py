"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import luckybox

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (luckybox .*)\n((?:[^$\n].*\n|\n)*)", re.MULTILINE)
SERVERS = re.compile(r"luckybox (draw|study serve)")


@pytest.mark.parametrize(
    "path", [path for path in PAGES if BLOCK.search(path.read_text("utf-8"))], ids=lambda path: path.stem
)
def test_examples_run_from_top_to_bottom(path, tmp_path, monkeypatch, run):
    """Python blocks share their names. Each `$ luckybox` line must succeed, and print the lines under it."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, text in BLOCK.findall(path.read_text("utf-8")):
        if language == "python":
            exec(compile(text, path.name, "exec"), names)
        for line, shown in COMMAND.findall(text):
            if not SERVERS.match(line):
                status, out, err = run(*shlex.split(line, comments=True)[1:])
                assert status == 0, f"{line}\n{err}"
                for expected in shown.splitlines():
                    assert " ".join(expected.split()) in " ".join(out.split()), f"{line}\n{out}"


def test_the_notebook_runs_and_shows_rich_results(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = {kind for output in outputs for kind in output.get("data", ())}
    assert shown >= {"application/vnd.jupyter.widget-view+json", "text/html", "image/png"}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(path):
    for link in links(path):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_page_and_picture_is_linked():
    linked = {(path.parent / link.partition("#")[0]).resolve() for path in PAGES for link in links(path)}
    files = {*PAGES[1:], *(ROOT / "docs" / "images").glob("*.png")}
    assert {path.resolve() for path in files} <= linked


def test_every_public_name_is_in_the_api_page():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in luckybox.__all__ if not re.search(rf"`(lb\.)?{name}\b", page)] == []


def links(path):
    return re.findall(r'(?:\]\(|<img src=")(?!https?:)([^)"]+)', BLOCK.sub("", path.read_text("utf-8")))


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
