"""Independent jobs through joblib, so that `joblib.parallel_config` decides where they run."""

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
    alone = len(jobs) < 2 or backend.nesting_level > 0
    parallel = joblib.Parallel(
        n_jobs=1 if alone else configured or -1, prefer=prefer, return_as="generator"
    )
    # Dask would send plain arguments ahead to one worker, and lose them if that worker died.
    results = parallel(joblib.delayed(partial(function, *job))() for job in jobs)
    yield from progress(results, description=description, total=len(jobs))
