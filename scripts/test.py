"""Install what the tests need into .venv, and run them. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def install_programs() -> None:
    """Browsers for the page, and database servers for the SQL."""
    has_chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    has_firefox = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    has_postgres = shutil.which("initdb") or any(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    has_mariadb = shutil.which("mariadbd") or Path("/usr/sbin/mariadbd").exists()
    has_apt = shutil.which("apt-get")
    # Ubuntu's chromium package is only a pointer to a snap; Playwright's own build serves there.
    debian = has_apt and "ID=debian" in Path("/etc/os-release").read_text().splitlines()
    if not has_chromium and not debian:
        run(PYTHON, "-m", "playwright", "install", "--with-deps", "chromium")
    present = {
        "chromium": has_chromium or not debian,
        "firefox-esr" if debian else "firefox": has_firefox,
        "postgresql": has_postgres,
        "mariadb-server-core" if has_apt else "mariadb": has_mariadb,  # the program alone, with no service
    }
    wanted = [package for package, found in present.items() if not found]
    if not wanted:
        return
    if has_apt:
        apt = ["sudo"] * (os.geteuid() != 0) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "-y", *wanted)
    elif shutil.which("brew"):
        run("brew", "install", *wanted)
        if not has_postgres:
            run("brew", "link", "--force", "postgresql")
    else:
        sys.exit(f"Install these and put their programs on PATH, then run this again: {', '.join(wanted)}.")


if __name__ == "__main__":
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test,lint]")
    install_programs()
    run(PYTHON, "-m", "pytest", "--numprocesses=auto", "--dist=loadfile", *sys.argv[1:])
