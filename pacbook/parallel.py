"""Independent jobs through joblib, so that `joblib.parallel_config` decides where they run."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, TypeVar

import joblib
from joblib.parallel import get_active_backend

from pacbook.progress import progress

Result = TypeVar("Result")


def run_jobs(
    function: Callable[..., Result],
    jobs: Sequence[tuple[Any, ...]],
    *,
    description: str,
    prefer: Literal["threads", "processes"],
) -> Iterator[Result]:
    """Yield `function(*job)` for each job in order, on every core unless joblib is told otherwise.

    Jobs may run on another machine, so they return their results and change nothing in place.
    """
    backend, configured = get_active_backend()
    # A pool's worker is a daemon: it has one core, and may not start processes.
    nested = backend.nesting_level > 0 or multiprocessing.current_process().daemon
    workers = 1 if nested or len(jobs) < 2 else configured or -1
    # Dask would send plain arguments ahead to one worker, and lose them if that worker died.
    calls: Iterator[Callable[[], Result]] = (partial(function, *job) for job in jobs)
    streams = workers == 1 or backend.supports_return_generator
    if not streams:  # the multiprocessing back end, whose plain pickle cannot send a closure
        calls = map(joblib.wrap_non_picklable_objects, calls)
    parallel = joblib.Parallel(workers, prefer=prefer, return_as="generator" if streams else "list")
    results = parallel(joblib.delayed(call)() for call in calls)
    yield from progress(results, description=description, total=len(jobs))
