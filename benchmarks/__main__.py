"""Run every benchmark, each in a process of its own, and print Markdown. Leave the machine otherwise idle."""

import os
import platform
import subprocess
import sys

from benchmarks.common import arguments_parser

ON_THEIR_OWN_TABLES = ("search", "studio", "exports", "bounds", "noise", "sweep", "segments", "risk")
ON_GIVEN_TABLES = ("accuracy", "study", "tables")

parser = arguments_parser(__doc__, tables=True)
arguments = parser.parse_args()
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")

failed = []
for name in (*ON_GIVEN_TABLES, *ON_THEIR_OWN_TABLES):
    options = ["--quick"] if arguments.quick else []
    if name in ON_GIVEN_TABLES:
        options += ["--tables", arguments.tables]
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
