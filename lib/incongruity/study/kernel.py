"""The Jupyter kernel of a study. Its notebooks share one, since loading the libraries takes many seconds."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from incongruity.storage import translate_disk_full_errors
from incongruity.study.paths import ONE_RUN, child_environment

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
MAX_SOCKET_FOLDER = 90  # bytes; a socket's whole path may have about 100


class LoggingKernelManager(AsyncKernelManager):
    """Sends the kernel process's own stderr to `log_path`. The cells' output still reaches the client.

    ipykernel prints tracebacks there when it is interrupted while it starts or stops.
    """

    log_path: Path

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        with self.log_path.open("ab") as log_file:
            await super().start_kernel(**options | {"stderr": log_file})


@contextmanager
def kernel(variables: Mapping[str, str]) -> Iterator[AsyncKernelManager]:
    """This very interpreter and package, whatever kernels the user has. The first notebook starts it."""
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = KERNEL | {"argv": argv, "env": {**child_environment(), **variables, ONE_RUN: "1"}}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with translate_disk_full_errors(folder):
            (folder / KERNEL["name"]).mkdir()
            (folder / KERNEL["name"] / "kernel.json").write_text(json.dumps(spec))
        options: dict[str, Any] = {"kernel_spec_manager": KernelSpecManager(kernel_dirs=[scratch])}
        # A socket in a private folder, and not a port that others on a shared machine can reach.
        if os.name == "posix" and len(bytes(folder)) < MAX_SOCKET_FOLDER:
            options |= {"transport": "ipc", "ip": str(folder / "k")}
        manager = LoggingKernelManager(kernel_name=KERNEL["name"], **options)
        manager.log_path = folder / "kernel.log"
        try:
            yield manager
        except Exception:
            if manager.log_path.exists():  # it has the cause of a crash
                sys.stderr.write(manager.log_path.read_text(encoding="utf-8", errors="replace"))
            raise
        finally:
            if manager.has_kernel:
                # Shutting down starts with an interrupt, which a kernel logs as an error until it is idle.
                time.sleep(0.2)
                run_sync(manager.shutdown_kernel)()
