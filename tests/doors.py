"""The studio as `luckybox draw` opens it, without a server."""

import secrets
from pathlib import Path

from luckybox import Multibox
from luckybox.analysis import Analysis, FileRows
from luckybox.analysis.rows import Request
from luckybox.studio.protocol import Studio
from luckybox.studio.workspace import Workspace
from luckybox.table.read_options import ReadOptions


def studio_on(rule_file, table):
    rules = Multibox.load(rule_file)
    analysis = Analysis.begin(FileRows(table, Request(), ReadOptions(), rules), rules)
    return Studio(Workspace(analysis, Path(rule_file)))


def edit(studio, **change):
    after = studio.answer({"kind": "hello"})["state"]["revision"]
    return studio.answer({"kind": "edit", "id": secrets.token_hex(8), "after": after, "edit": change})
