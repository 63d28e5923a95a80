import json


def test_it_draws_every_figure_and_says_how_reliable_the_markers_are(run, tmp_path):
    status, out, _ = run("reproduce", "--out", tmp_path, "--seeds", 8)
    assert status == 0
    assert "114 wins against 91 is p = 0.12" in " ".join(out.split())
    for number in range(1, 7):
        assert (tmp_path / f"figure-10-{number}.png").read_bytes().startswith(b"\x89PNG")
    assert "placed by an algorithm" in (tmp_path / "index.html").read_text(encoding="utf-8")
    found = json.loads((tmp_path / "results.json").read_text())["criteria"]["section 9"]["markers"]
    assert 0 < found["flagged"] < found["rounds"] == 8 * 18
    assert f"{found['flagged']} of {found['rounds']}" in out


def test_it_replaces_only_its_own_results(run, tmp_path):
    arguments = "reproduce", "--out", tmp_path, "--seeds", 1
    for name in ("index.html", "results.json", "reliability.png"):
        (tmp_path / name).write_text("mine")
        assert run(*arguments)[0] == 2
        assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
        (tmp_path / name).unlink()
    assert [run(*arguments)[0] for _ in range(2)] == [0, 0]
