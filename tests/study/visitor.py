"""A scripted participant who makes the page's requests, in this process."""

import json
from uuid import uuid4

from starlette.testclient import TestClient

from luckybox.study.server import make_app

BOX = {"label": 1, "conditions": [{"column": "x0", "op": ">", "value": 0.0, "or_missing": False}]}


class Visitor:
    def __init__(self, store, token=None):
        self.client = TestClient(make_app(store, pairs_each=1), "http://127.0.0.1")
        self.token = token or store.join_token
        if not token:
            self.token = self.post("join", scripted=True).json()["token"]

    def post(self, kind, **body):
        return self.client.post(
            "/api", content=json.dumps({"kind": kind, **body}), params={"token": self.token}
        )

    def state(self):
        return self.post("hello").json()["state"]

    def edit(self, step, action, *, after=None, id=None, **fields):
        after = self.state()["revision"] if after is None else after
        return self.post(
            "edit", id=id or uuid4().hex, after=after, edit={"step": step, "action": action, **fields}
        )

    def finish(self, step, boxes=(BOX,), **fields):
        for number, box in enumerate(boxes):
            self.edit(step, "draw", box=f"box {number}", becomes=box)
        return self.edit(step, "finish", id=f"finish {step}", **fields)
