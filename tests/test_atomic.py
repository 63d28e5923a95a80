import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from luckybox import InputError
from luckybox.atomic import locked, write_text


@pytest.fixture
def path(tmp_path):
    (tmp_path / "rules.json").write_text("before")
    return tmp_path / "rules.json"


def test_a_full_disk_leaves_the_previous_file_and_no_litter(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_text(path, "after")
    assert [each.read_text() for each in path.parent.iterdir()] == ["before"]


def test_a_kill_during_a_save_leaves_the_previous_file(path):
    script = """
import os, sys
from luckybox.atomic import replacing
with replacing(sys.argv[1]) as scratch:
    scratch.write_text("half of the new")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_text() == "before"


def test_permissions_and_links_survive(path):
    path.chmod(0o600)
    link = path.with_name("link.json")
    link.symlink_to(path)
    write_text(link, "after")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("after", 0o600, True)


@pytest.mark.parametrize("name", ["no/such/folder.json", "."])
def test_an_impossible_place_is_named(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        write_text(tmp_path / name, "text")
    with pytest.raises(InputError, match="Cannot write"), locked(tmp_path / name):
        write_text(tmp_path / name, "text")
    assert not list(tmp_path.iterdir())


def test_a_file_that_a_scanner_holds_for_a_moment_is_still_replaced(path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "Access is denied")] * 2, Path.replace

    def held(scratch, target):
        if refusals:
            raise refusals.pop()
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    write_text(path, "after")
    refusals += [PermissionError(errno.EACCES, "Access is denied")] * 100
    with pytest.raises(InputError, match="Access is denied"):
        write_text(path, "never")
    assert [each.read_text() for each in path.parent.iterdir()] == ["after"]


def test_processes_and_threads_that_lock_lose_no_update_and_leave_no_litter(path):
    script = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from luckybox.atomic import locked, write_text

def add(_):
    with locked(sys.argv[1]):
        with locked(sys.argv[1]):
            before = Path(sys.argv[1]).read_text()
        time.sleep(0.002)
        write_text(sys.argv[1], before + "+")

list(ThreadPoolExecutor(2).map(add, range(30)))
"""
    link = path.with_name("link.json")
    link.symlink_to(path)
    writers = [subprocess.Popen([sys.executable, "-c", script, each]) for each in (path, path, link)]
    assert [each.wait() for each in writers] == [0, 0, 0]
    assert path.read_text() == "before" + "+" * 90
    assert set(path.parent.iterdir()) == {path, link}


def test_a_holder_that_dies_lets_go(path):
    script = "import os, sys\nfrom luckybox.atomic import locked\nwith locked(sys.argv[1]): os._exit(9)"
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    with locked(path):
        write_text(path, "after")
    assert [each.read_text() for each in path.parent.iterdir()] == ["after"]
