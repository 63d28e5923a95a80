"""How kernels are compiled and run.

Kernels are serial and release the GIL, and Python threads run them side by side: numba's own
`parallel=True` aborts the process under a threaded server. The search uses no `@` on long arrays,
because BLAS's own threads would then spin on the cores that ours need.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from math import prod
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from luckybox.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[float], None]
"""Told the share done, from 0 to 1, in the caller's own thread. It may raise to stop the work."""

WORDS_PER_LINE = 8
"""A cache line, which is also the widest vector."""

_njit: Any = numba.njit  # its annotations lack the options used here
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code wherever there is somewhere to write it."""
    try:
        return _njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written to
        return _njit(**_OPTIONS)(function)


def inner(function: Function) -> Function:
    """A part of a kernel, which Python cannot call. It compiles sooner for having no wrapper.

    Keep it in its callers' file: their cached code notices no change to another.
    """
    return _njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def lean(function: Function) -> Function:
    """An `inner` function that makes no arrays, so that it need not count references to any.

    In the walk's hot loops the counting took longer than the work.
    """
    return _njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A part of a kernel that is compiled only within its callers.

    numba optimises a function together with all that it calls, so each level above a large one repeats that.
    """
    return _njit(inline="always", **_OPTIONS)(function)


def _count_ones(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


popcount = cast("Callable[[int], int]", intrinsic(_count_ones))


def aligned_zeros(*shape: int) -> NDArray[np.int64]:
    """Words that start on a cache line. With vectors that straddle two, the walk takes half as long again."""
    spare = np.zeros(prod(shape) + WORDS_PER_LINE, dtype=np.int64)
    start = -(spare.ctypes.data // spare.itemsize) % WORDS_PER_LINE
    return spare[start : start + prod(shape)].reshape(shape)


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0; give a number of threads, or -1 for every core.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return max(1, cores + 1 + (n_jobs or -1))


def spread(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, progress: Progress | None = None
) -> list[Result]:
    """`work` on each item, in order. How the work is divided must never depend on `threads`."""
    listed, results = list(items), []
    pool = ThreadPoolExecutor(threads, "luckybox-search")
    try:
        for result in (pool.map if min(threads, len(listed)) > 1 else map)(work, listed):
            results.append(result)
            if progress:
                progress(len(results) / len(listed))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def stage(progress: Progress | None, start: float, end: float) -> Progress | None:
    """The part of a progress bar from `start` to `end`."""
    return (lambda share: progress(start + share * (end - start))) if progress else None
