"""Imagination sampling: the 351 rounds, who wins them, the SCM's fit, and 50 scripted participants at once.

python -m benchmarks.study --tables DIR [--quick]

DIR holds magic.csv.gz and spambase.csv.gz.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import product
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import numpy as np
import polars as pl

from benchmarks.common import arguments_parser, best_time, duration, print_table
from luckybox import SetCoveringMachine
from luckybox.study.store import Store

LUCKYBOX = [sys.executable, "-m", "luckybox"]


@dataclass
class ScriptedParticipant:
    """Draws random boxes through the page's own requests, and remembers what the server acknowledged."""

    seed: int
    token: str = ""
    name: str = ""
    finished: dict[int, list[Any]] = field(default_factory=dict)
    edits: int = 0
    waits: list[float] = field(default_factory=list)
    results: list[Any] | None = None

    def play(self, link: str) -> None:
        """Join or resume, and go on until the results come or the server goes away."""
        address = urlsplit(link)
        connection = HTTPConnection(address.netloc, timeout=60)
        random = np.random.default_rng([self.seed, self.edits])

        def ask(kind: str, token: str = "", **fields: Any) -> Any:
            start, headers = time.perf_counter(), {"Authorization": f"Bearer {token or self.token}"}
            connection.request("POST", "/api", json.dumps({"kind": kind, **fields}), headers)
            response = connection.getresponse()
            reply = response.read()
            assert response.status == 200, reply
            self.waits.append(time.perf_counter() - start)
            return json.loads(reply)

        def edit(state: Any, action: str, **fields: Any) -> Any:
            change = {"step": state["step"], "action": action, **fields}
            reply = ask("edit", id=uuid4().hex, after=state["revision"], edit=change)
            assert "error" not in reply, reply
            return reply["state"]

        try:
            self.token = (
                self.token or ask("join", parse_qs(address.query)["token"][0], scripted=True)["token"]
            )
            state = ask("hello")["state"]
            self.name = state["name"]
            while "results" not in state:
                while len(state["boxes"]) < 3:
                    state = edit(state, "draw", box=uuid4().hex, becomes=_random_box(state["scene"], random))
                    self.edits += 1
                drawn, state = state, edit(state, "finish")
                self.finished[drawn["step"]] = drawn["boxes"]
            self.results = state["results"]
        except (ConnectionError, HTTPException):
            pass
        finally:
            connection.close()


@contextmanager
def serving(folder: Path, *options: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """`study serve` on a free port, and its join link. It ends by a kill that it cannot catch."""
    command = [*LUCKYBOX, "study", "serve", str(folder), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()


def play_through_a_kill(
    folder: Path, crowd: Sequence[ScriptedParticipant], kill_after: int
) -> dict[str, int]:
    """All play at once. After so many rounds the server is killed, its file checked, and all resume."""
    with ThreadPoolExecutor(len(crowd)) as pool:
        with serving(folder) as (_, link):
            games = [pool.submit(each.play, link) for each in crowd]
            while sum(len(each.finished) for each in crowd) < kill_after and not all(
                game.done() for game in games
            ):
                time.sleep(0.005)
        for game in games:
            game.result()
        outcome = {
            "acknowledged before the kill": sum(len(each.finished) for each in crowd),
            "still playing at the kill": sum(each.results is None for each in crowd),
            "rounds or edits lost": count_lost(folder, crowd),
        }
        with serving(folder) as (_, link):
            list(pool.map(lambda each: each.play(link), crowd))
    return outcome | {"finished after the restart": sum(each.results is not None for each in crowd)}


def count_lost(folder: Path, crowd: Iterable[ScriptedParticipant]) -> int:
    """Acknowledged rounds that are missing, unscored or altered, and acknowledged edits that are missing."""
    with Store(folder) as store:
        kept = {
            (player, step): json.loads(boxes)
            for player, step, boxes in store.query(
                "SELECT player, step, edits.boxes FROM edits JOIN tasks USING (player, step) "
                "LEFT JOIN rounds USING (player, pair, size) "
                "WHERE action = 'finish' AND (step = 0 OR rules NOT NULL)"
            )
        }
        edits = dict(store.query("SELECT player, count(*) FROM edits WHERE action = 'draw' GROUP BY player"))
    return sum(
        max(0, each.edits - edits.get(each.name, 0))
        + sum(kept.get((each.name, step)) != boxes for step, boxes in each.finished.items())
        for each in crowd
    )


def _random_box(scene: Any, random: np.random.Generator) -> dict[str, Any]:
    conditions = [
        {"column": axis["column"], "op": op, "value": edge, "or_missing": False}
        for axis in (scene["x"], scene["y"])
        for op, edge in zip(
            (">=", "<="), sorted(random.uniform(axis["stops"][0], axis["stops"][-1], 2)), strict=True
        )
    ]
    return {"label": int(random.integers(2)), "conditions": conditions}


def write_claims(path: Path) -> None:
    """A generated table in the shape of the chapter's: ID, target, and v1 to v131, 19 of them text."""
    random, n_rows = np.random.default_rng(0), 114_321
    target = (random.random(n_rows) < 0.76).astype(int)
    gappy = random.random(n_rows) < 0.43
    columns = {"ID": np.arange(n_rows) * 2 + 3, "target": target}
    for number in range(1, 132):
        if number % 7 == 1:
            levels = pl.Series([f"L{level:X}" for level in range(20_000 if number == 22 else 9)])
            cells = levels.gather(random.integers(len(levels), size=n_rows))
        else:
            cells = pl.Series((20 * random.random(n_rows) + target).round(3))
        columns[f"v{number}"] = cells.scatter(np.flatnonzero(gappy), None) if number % 5 else cells
    pl.DataFrame(columns).write_csv(path)


def _luckybox(*arguments: object) -> str:
    return subprocess.run(
        [*LUCKYBOX, *map(str, arguments)], capture_output=True, text=True, check=True
    ).stdout


def _contest(table: Path, seed: int, pairs: int, folder: Path) -> list[object]:
    making = "study", "new", folder, "--table", table, "--pairs", pairs, "--seed", seed
    times = [best_time(partial(_luckybox, *each), repeats=1) for each in (making, ("study", "run", folder))]
    report = json.loads(_luckybox("study", "report", folder, "--json"))
    rounds, players = report["rounds"], report["oracles"].values()
    scores = (f"{each['wins'] / rounds:.1%}, {each['mean_net']:+.3f}" for each in players)
    return [table.name.partition(".")[0], seed, rounds, *map(duration, times), *scores]


def _machines(n_rows: int) -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    for n_columns in (2, 20):
        X = random.random((2 * n_rows, n_columns))
        y = ((X[:, 0] > 0.4) & (X[:, 1] < 0.7)) ^ (random.random(len(X)) < 0.1)
        for p, most in ((1.0, 10), (inf, n_rows)):
            model = SetCoveringMachine(p=p, max_squares=most)
            seconds = best_time(partial(model.fit, X[:n_rows], y[:n_rows]))
            errors = (f"{each:.1%}" for each in (1 - model.score(X[n_rows:], y[n_rows:]), model.error_upper_))
            yield [n_rows, n_columns, p, len(model.squares_), duration(seconds), *errors]


def main(argv: Sequence[str] | None = None) -> None:
    options = arguments_parser(__doc__, tables=True).parse_args(argv)
    n_seeds, pairs, n_rows, n_scripted = (1, 2, 500, 5) if options.quick else (3, 39, 5000, 50)

    with TemporaryDirectory() as name:
        scratch = Path(name)
        write_claims(claims := scratch / "generated claims.csv")
        real = options.tables / "magic.csv.gz", options.tables / "spambase.csv.gz"
        contests = [*product(real, range(n_seeds)), (claims, 0)]
        print_table(
            "The four algorithms: share of rounds won, and net score",
            ["Table", "Seed", "Rounds", "`study new`", "`study run`", "random", "guided", "scm", "search"],
            (_contest(*each, pairs, scratch / str(number)) for number, each in enumerate(contests)),
        )
        print_table(
            "The Set Covering Machine, on a planted box with 10% noise",
            ["Rows", "Columns", "p", "Squares", "Fit", "Error on new rows", "Bound"],
            _machines(n_rows),
        )
        crowd = [ScriptedParticipant(seed) for seed in range(n_scripted)]
        outcome = play_through_a_kill(scratch / "0", crowd, kill_after=8 * n_scripted)
    waits = np.quantile([wait for each in crowd for wait in each.waits], [0.5, 0.99])
    print_table(
        f"{n_scripted} scripted participants at once, never pausing, with the server killed midway",
        [*map(str.capitalize, outcome), "Median reply", "99th percentile"],
        [[*outcome.values(), *map(duration, waits)]],
    )


if __name__ == "__main__":
    main()
