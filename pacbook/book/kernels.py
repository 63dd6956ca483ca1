"""Kernels that do not outlive their build, however it ends."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from jupyter_client.manager import AsyncKernelManager

_THREADS = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Its input closes when the build ends, even by SIGKILL. A kernel's own watch on its parent waits
# for compiled code to return, and spares the kernel's worker processes.
_WATCHDOG = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


@contextmanager
def watched_kernels(cores: int | None) -> Iterator[type[AsyncKernelManager]]:
    """A kind of kernel manager whose kernels use `cores` at most, and end with this block."""
    shared = cores is not None and cores < (os.cpu_count() or 1)
    environment = dict.fromkeys(_THREADS if shared else (), str(cores)) | dict(os.environ)

    class Watched(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env=environment)
            if group := getattr(self.provisioner, "pgid", None):  # Windows has no groups
                command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(group)]
                quiet, pipe = subprocess.DEVNULL, subprocess.PIPE
                watchdogs.enter_context(
                    subprocess.Popen(command, stdin=pipe, stderr=quiet, start_new_session=True)
                )

    with ExitStack() as watchdogs:
        yield Watched
