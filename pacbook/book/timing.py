"""Stopwatches for the benchmark chapter."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

Work = Callable[[], Any]


def seconds(work: Work, budget: float = 1.0) -> float:
    """The best wall time of `work`, run once and then again until `budget` seconds are spent."""
    times: list[float] = []
    while sum(times) < budget or not times:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


@contextlib.contextmanager
def cores(count: int) -> Iterator[None]:
    """Hold joblib, BLAS and OpenMP to this many cores."""
    with joblib.parallel_config(n_jobs=count), threadpool_limits(count):
        yield


def alone(prepare: Callable[[int], Work], size: int, warm_up: int) -> dict[str, Any]:
    """Run `prepare(size)()` in a new process, after `prepare(warm_up)()` has loaded its code.

    Returns its `result`, its `seconds`, and the `peak MB` of that whole process and its children.
    """
    with ProcessPoolExecutor(max_workers=1) as worker:
        process = psutil.Process(worker.submit(os.getpid).result())
        run, peak = worker.submit(_timed, prepare, size, warm_up), 0
        while not wait([run], timeout=0.02).done:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        return run.result() | {"peak MB": peak / 1e6}


def _timed(prepare: Callable[[int], Work], size: int, warm_up: int) -> dict[str, Any]:
    prepare(warm_up)()
    work, started = prepare(size), time.perf_counter()
    return {"result": work(), "seconds": time.perf_counter() - started}


def new_python(code: str, **environment: str) -> float:
    """The seconds that a new interpreter takes to start, run `code` and exit."""
    command = [sys.executable, "-c", code]
    return seconds(lambda: subprocess.run(command, env=os.environ | environment, check=True), 0)


def interrupt_delay(work: Work, after: float) -> float:
    """How long `work` goes on once it is interrupted."""
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    due = time.perf_counter() + after
    timer.start()
    try:
        work()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    finally:
        timer.cancel()
    raise ValueError(f"the work ended within {after} s, before it could be interrupted")
