"""Long work in the background. The page asks for a job again and again until it is done."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field

from luckybox.errors import InputError
from luckybox.studio import Json

Progress = Callable[[float], None]

_ABANDONED_AFTER = 3.0
_FORGOTTEN_AFTER = 300.0
_QUICK = 0.01


@dataclass
class _Job:
    result: Future[Json] = field(default_factory=Future)
    asked: float = field(default_factory=time.monotonic)
    share: float | None = None

    def report(self, share: float) -> None:
        if time.monotonic() - self.asked > _ABANDONED_AFTER:
            raise _AbandonedError
        self.share = share


class _AbandonedError(InputError):
    pass


class Jobs:
    """A job that nobody asks for any more stops at its next progress report."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job] = {}
        self._lock = threading.Lock()

    def ask(self, job_id: str, work: Callable[[Progress], Json]) -> Json:
        """Start `work` unless it has been started, and give its result or how far it is."""
        now = time.monotonic()
        with self._lock:
            self._jobs = {key: job for key, job in self._jobs.items() if now - job.asked < _FORGOTTEN_AFTER}
            job = self._jobs.get(job_id)
            if job is None or (job.result.done() and isinstance(job.result.exception(), _AbandonedError)):
                job = self._jobs[job_id] = _Job()
                threading.Thread(target=_run, args=(job, work), daemon=True).start()
            job.asked = now
        wait([job.result], _QUICK)
        return {"result": job.result.result()} if job.result.done() else {"progress": job.share}


def _run(job: _Job, work: Callable[[Progress], Json]) -> None:
    try:
        with _courtesy.giving_way():
            job.result.set_result(work(job.report))
    except Exception as error:
        job.result.set_exception(error)


class _Courtesy:
    """Each NumPy call in an edit gives up the interpreter lock, and would wait 5 ms to get it back."""

    def __init__(self) -> None:
        self._lock, self._running, self._usual = threading.Lock(), 0, 0.0

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        with self._lock:
            if not self._running:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(5e-5)
            self._running += 1
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    sys.setswitchinterval(self._usual)


_courtesy = _Courtesy()
