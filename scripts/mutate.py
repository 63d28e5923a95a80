"""Make small edits to the certificate's and the watch's arithmetic, and show those that no test notices.

    pip install -e '.[test,mutate]'
    python scripts/mutate.py                                     # every file
    python scripts/mutate.py 'luckybox.certificate.price.*'      # arguments go to `mutmut run`

Read each survivor. One that can make a bound or a verdict stronger needs a test; one that only weakens a
bound, or changes nothing, may stay. mutmut leaves constants and decorated functions alone.
"""

import os
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
ARITHMETIC = [
    "bounds/sums.py",
    "certificate/assessment.py",
    "certificate/certifier.py",
    "certificate/claims.py",
    "certificate/code.py",
    "certificate/contrasts.py",
    "certificate/edits.py",
    "certificate/evidence.py",
    "certificate/price.py",
    "certificate/regions.py",
    "certificate/ruler.py",
    "certificate/segments.py",
    "certificate/verdicts.py",
    "guards/watch.py",
]
TESTS = [
    "tests/bounds/test_sums.py",
    "tests/certificate/test_price.py",
    "tests/certificate/test_segments.py",
    "tests/certificate/test_twin.py",
    "tests/certificate/test_units.py",
    "tests/guards/test_watch_twin.py",
]
SIMULATIONS = "search or noise or best_of_many or long_table or follow_the_label"  # slow, and blunt


def prepare(folder: Path) -> None:
    for name in ("src", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    settings = ConfigParser()
    settings["mutmut"] = {
        "source_paths": "src",
        "only_mutate": "\n".join(f"src/luckybox/{name}" for name in ARITHMETIC),
        "pytest_add_cli_args_test_selection": "\n".join(TESTS),
        "pytest_add_cli_args": f"--tb=no\n--noconftest\n-k\nnot ({SIMULATIONS})",
        # A plain fork would inherit cached results of the code as it was, which hide a mutant.
        "process_isolation": "forkserver",
    }
    with (folder / "setup.cfg").open("w") as file:
        settings.write(file)


def mutmut(folder: Path, *arguments: str, quiet: bool = True) -> str:
    command = [sys.executable, "-m", "mutmut", *arguments]
    environment = os.environ | {"PYTHONPATH": ""}
    output = subprocess.PIPE if quiet else sys.stderr
    return subprocess.run(command, cwd=folder, env=environment, check=True, text=True, stdout=output).stdout


if __name__ == "__main__":
    with TemporaryDirectory(prefix="luckybox-mutants-") as name:
        folder = Path(name)
        prepare(folder)
        mutmut(folder, "run", *sys.argv[1:], quiet=False)
        for line in mutmut(folder, "results").splitlines():
            mutant, status = line.strip().split(": ")
            if status == "survived":
                print(mutmut(folder, "show", mutant))
            elif status != "not checked":
                print(f"# {mutant}: {status}")
