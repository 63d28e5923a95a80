"""Run cells in a real JupyterLab, with settings of its own."""

import json
import os
import re
import sys
from contextlib import contextmanager

from playwright.sync_api import expect

from tests.browsers import once_started, running

LINK = r"(http://127.0.0.1:[1-9]\d*/lab)(\?token=\w+)"
SETTINGS = {"@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"}}


@contextmanager
def jupyterlab(page, folder, sources):
    """Open a notebook of these cells, and give their locator once its kernel is ready."""
    cells = [
        {
            "cell_type": "code",
            "id": f"c{i}",
            "source": source,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for i, source in enumerate(sources)
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    (folder / "studio.ipynb").write_text(json.dumps(notebook))
    (folder / "overrides.json").write_text(json.dumps(SETTINGS))
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    options = [
        *[
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            f"--LabApp.app_settings_dir={folder}",
        ],
        *["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"],
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = folder / "lab.log"
    with (
        log.open("w") as output,
        running(
            [sys.executable, "-m", "jupyterlab", *options],
            cwd=folder,
            env=os.environ | {name: str(folder / name) for name in homes},
            stderr=output,
        ) as lab,
    ):
        link = once_started(lab, lambda: re.search(LINK, log.read_text()))
        page.goto(f"{link[1]}/tree/studio.ipynb{link[2]}")
        wait_for_kernel(page)
        yield page.locator(".jp-Notebook .jp-Cell")


def wait_for_kernel(page):
    expect(page.get_by_text("| Idle")).to_be_visible()


def run_cell(cell):
    cell.locator(".cm-content").click()
    cell.page.keyboard.press("Control+Enter")
