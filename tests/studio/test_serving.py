import httpx
import pytest

from luckybox import Multibox
from luckybox.analysis import Analysis
from luckybox.studio import serving
from luckybox.studio.workspace import Workspace
from tests.studio.driving import served

HELLO = {"kind": "hello"}
TOKEN = {"authorization": "Bearer secret"}


@pytest.fixture
def http(data):
    with (
        served(Workspace(Analysis.begin(data))) as url,
        httpx.Client(base_url=url.partition("?")[0], trust_env=False) as client,
    ):
        yield client


def test_only_the_token_from_this_site_is_answered(http):
    assert http.post("/api", json=HELLO, headers=TOKEN).json()["state"]["rows"] == "2,000 rows"
    assert "default-src 'self'" in http.get("/?token=secret").headers["content-security-policy"]
    refusals = [
        http.get("/"),
        http.get("/?token=sécret"),
        http.post("/api", json=HELLO),
        http.post("/api", json=HELLO, headers={"authorization": "Bearer wrong"}),
        http.post("/api", json=HELLO, headers=TOKEN | {"host": "other.invalid"}),
        http.post("/api", json=HELLO, headers=TOKEN | {"origin": "http://other.invalid"}),
        http.post("/api", json=HELLO, headers=TOKEN | {"origin": "null"}),
    ]
    assert {reply.status_code for reply in refusals} == {403}


def test_only_the_pages_own_files_are_served(http):
    assert http.get("/static/studio/app.js").headers["content-type"].startswith("text/javascript")
    assert http.get("/static/studio/%2e%2e/server.py").status_code == 404


def test_a_bad_request_gets_one_line(http):
    assert http.post("/api", content="{", headers=TOKEN).json() == {"error": "A request must be JSON."}
    assert "Not understood" in http.post("/api", json=[1], headers=TOKEN).json()["error"]


def test_it_listens_on_loopback_and_names_a_port_that_is_taken(run, tmp_path):
    with serving.listen(0) as listener:
        host, port = listener.getsockname()
        status, _, err = run("draw", "--port", port, "--rules", tmp_path / "rules.json")
    assert (host, status) == ("127.0.0.1", 2)
    assert f"port {port}" in err


@pytest.mark.parametrize(
    ("sql", "message"),
    [("CASE WHEN amout > 5 THEN 'fraud' END", "'amout'; the nearest is 'amount'"), (None, "damaged")],
)
def test_rules_that_cannot_be_opened_are_left_alone(run, path, sql, message):
    Multibox.from_sql(sql).save(path) if sql else path.write_text("{")
    before = path.read_text()
    status, _, err = run("draw", "--port", 0, "--rules", path)
    assert status == 2
    assert message in err
    assert [each.read_text() for each in path.parent.iterdir()] == [before]


def test_rules_left_by_another_table_of_the_same_name_are_named(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Multibox.from_sql("CASE WHEN x > 1 THEN 1 ELSE 0 END").save("t.rules.json")
    (tmp_path / "t.csv").write_text("z,y\n1,0\n2,1\n3,1\n")
    status, _, err = run("draw", "t.csv", "--target", "y", "--port", 0, "--no-browser")
    assert (status, err.count("\n")) == (2, 1)
    assert "t.rules.json; --rules" in err
