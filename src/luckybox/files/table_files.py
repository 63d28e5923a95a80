"""Which files make up a table that is named by a file, a folder or a glob, and what their folders say."""

import glob
import re
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from luckybox.errors import InputError

PARQUET = (".parquet", ".pq", ".parq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON = (".jsonl", ".ndjson", ".json")

_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
"""In these formats a log says which files still count."""
_NO_VALUE = ("", "NULL", "__HIVE_DEFAULT_PARTITION__")
_has_wildcard = re.compile(r"[*?[]").search


def format_of(path: Path) -> str:
    """The suffix that says how a file is written."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@dataclass(frozen=True)
class TableFiles:
    name: str
    root: Path
    """The file, the folder, or a glob's folder before its first wildcard. Nothing above it has a meaning."""
    pattern: tuple[str, ...] = ()
    """The rest of a glob."""

    @classmethod
    def named(cls, name: str) -> "TableFiles":
        path = Path(name).expanduser()
        if path.exists():
            return cls(name, path)
        fixed = list(takewhile(lambda part: not _has_wildcard(part), path.parts))
        return cls(name, Path(*fixed), path.parts[len(fixed) :])

    def paths(self) -> list[Path]:
        """In a fixed order, and never none."""
        if self.root.exists() and not (self.pattern or self.root.is_dir()):
            return [self.root]
        pattern = str(Path(*self.pattern or ("**", "*")))
        matched = glob.glob(pattern, root_dir=self.root, recursive=True)  # noqa: PTH207
        found = [self.root / each for each in matched if self._counts(Path(each))]
        found = sorted(filter(Path.is_file, found))
        if not found and self.root.is_dir() and not self.pattern:
            raise InputError(f"{self.name} is a folder with no Parquet files in it; name a file.")
        if not found:
            raise InputError(f"There is no file {self.name}; check the name and the folder.")
        self._refuse_logged(found)
        return found

    def includes(self, path: Path) -> bool:
        """Whether `path` is one of the files, by any link, or would be one once it is written."""
        if path.exists():
            return any(map(path.samefile, self.paths()))
        if not (self.root.is_dir() and path.resolve().is_relative_to(self.root.resolve())):
            return False
        below = path.resolve().relative_to(self.root.resolve())
        return self._counts(below) and _matches(below.parts, self.pattern or ("**", "*"))

    def partitions(self, paths: list[Path]) -> dict[str, list[str | None]]:
        """For each key in folders named like year=2024, its value for each of `paths`."""
        folders = ([name.partition("=") for name in path.relative_to(self.root).parts[:-1]] for path in paths)
        pairs = [
            {unquote(key): unquote(value) for key, sign, value in each if key and sign} for each in folders
        ]
        return {
            key: [None if each.get(key, "") in _NO_VALUE else each[key] for each in pairs]
            for key in sorted(set().union(*pairs))
        }

    def _counts(self, below: Path) -> bool:
        """Writers keep unfinished work and their own records under names that start with _ or a dot."""
        asked_for = [part for part in self.pattern if part.startswith(("_", "."))]
        for part in below.parts:
            is_hidden = part.startswith(".") or (part.startswith("_") and "=" not in part)
            if is_hidden and not any(fnmatch(part, each) for each in asked_for):
                return False
        return bool(self.pattern) or format_of(below) in PARQUET or below.name.startswith("part-")

    def _refuse_logged(self, paths: list[Path]) -> None:
        for folder in {folder for path in paths for folder in path.absolute().parents}:
            for kind, log in _LOGS.items():
                if any(folder.glob(log)):
                    raise InputError(
                        f"{self.name} is in a table of {kind}, whose files may hold deleted rows; "
                        "save its current rows as plain Parquet, or count there with `export --count-in`."
                    )


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not (parts and pattern):
        return parts == pattern or (not parts and pattern == ("**",))
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatch(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
