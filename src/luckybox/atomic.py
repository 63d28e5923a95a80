"""Replace a file whole or not at all, and one writer at a time."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from luckybox.errors import InputError

_LOCK_SECONDS = 120
_RETRY_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that, once written and on disk, takes the place of `path`.

    An error, a full disk or a kill leaves the previous file as it was.
    """
    target = Path(path).resolve()
    # The scratch name ends like the real one, since writers choose a format by suffix.
    scratch = target.parent / f".{secrets.token_hex(4)}.{target.name}"
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Name a file.")
        scratch.touch()
        try:
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            _move(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other processes and threads waiting while this one reads, changes and writes `path`.

    It may be nested, and a holder that dies lets go. Those who only read need no lock.
    """
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    marker = target.parent / f".{target.name}.lock"
    lock = FileLock(marker, timeout=_LOCK_SECONDS, is_singleton=True)
    with ExitStack() as stack:
        try:
            target.parent.stat()  # filelock would make a mistyped folder
            stack.enter_context(lock)
        except Timeout:
            raise InputError(
                f"Another luckybox is still writing {path}; try again when it is done."
            ) from None
        except OSError as error:
            raise _unwritable(path, error) from error
        try:
            yield
        finally:
            # Safe only while held: filelock sends a waiter on to a new file. On Windows it tidies up itself.
            if lock.lock_counter == 1:
                with suppress(OSError):
                    marker.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def require_writable(path: str | os.PathLike[str]) -> None:
    """Fail now as writing `path` would fail later, and leave it as it is."""
    with suppress(_RehearsedError), replacing(path):
        raise _RehearsedError


def _move(scratch: Path, target: Path) -> None:
    """On Windows, a virus scanner or an indexer may hold either file for a moment."""
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            scratch.replace(target)
            return
        time.sleep(pause)
    scratch.replace(target)


def _unwritable(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.")


class _RehearsedError(Exception):
    pass
