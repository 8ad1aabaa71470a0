"""Workers on this machine: one for each GPU, or several that share the processor's cores."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Lock

import torch
from tqdm import tqdm

from incongruity.study.paths import child_environment
from incongruity.study.spread.jobs import Batch

# No estimate of the time left: the first jobs are the encoders' passes, each as long as hundreds of runs.
PROGRESS = "{desc}: {n_fmt} of {total_fmt} jobs done at {elapsed}{postfix}"


@dataclass(frozen=True)
class Workers:
    count: int

    def __str__(self) -> str:
        gpus = min(torch.cuda.device_count(), self.count)
        return f"{self.count} workers" + (f" on {gpus} GPUs" if gpus else "")

    def environment(self, slot: int) -> dict[str, str]:
        """Its share of the threads, and one of the GPUs that this process may use."""
        threads = str(max(torch.get_num_threads() // self.count, 1))
        own = {f"{library}_NUM_THREADS": threads for library in ("OMP", "MKL", "OPENBLAS")}
        if gpus := torch.cuda.device_count():
            allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
            own["CUDA_VISIBLE_DEVICES"] = allowed.split(",")[slot % gpus] if allowed else str(slot % gpus)
        return {**os.environ, **child_environment(), **own}

    def run(self, batch: Batch, waves: list[range]) -> None:
        """No wave waits for the last: a job that comes too early waits at the lock of what it needs."""
        queue: SimpleQueue[int] = SimpleQueue()
        for job in (job for wave in waves for job in wave):
            queue.put(job)
        started: list[subprocess.Popen[str]] = []
        titles, current = [job.title for job in batch.read()[1]], [""] * self.count

        stopping, start_lock = Event(), Lock()

        def serve(slot: int) -> None:
            if hasattr(signal, "pthread_sigmask"):
                # Workers inherit the mask, so Ctrl-C reaches the main thread alone, which kills them.
                signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            worker = None
            with suppress(Empty):
                while True:
                    job = queue.get_nowait()
                    with start_lock:
                        if stopping.is_set():
                            return
                        if worker is None:
                            started.append(worker := self._start(batch, slot))
                    current[slot] = titles[job]
                    bar.set_postfix_str("; ".join(filter(None, current)))
                    if not _ask(worker, job):
                        _record_crash(worker.wait(), batch.error(job))
                        worker = None
                    current[slot] = ""
                    bar.update()

        with (
            tqdm(total=queue.qsize(), desc=str(self), leave=False, bar_format=PROGRESS) as bar,
            ThreadPoolExecutor(self.count) as pool,
        ):
            try:
                list(pool.map(serve, range(self.count)))
            finally:  # also when interrupted
                with start_lock:
                    stopping.set()
                for worker in started:
                    worker.kill()
                for worker in started:
                    worker.wait()

    def _start(self, batch: Batch, slot: int) -> subprocess.Popen[str]:
        with (batch.folder / f"worker-{slot}.log").open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-P", "-m", "incongruity.study.spread.worker", str(batch.folder)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self.environment(slot),
                text=True,
            )


def _ask(worker: subprocess.Popen[str], job: int) -> bool:
    """Whether it lived to answer."""
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        print(job, file=worker.stdin, flush=True)
        return bool(worker.stdout.readline())
    return False


def _record_crash(status: int, error: Path) -> None:
    """A fault in compiled code raises nothing in Python, and would pass for a lack of memory."""
    if -status in (signal.SIGABRT, signal.SIGILL, signal.SIGSEGV):
        error.write_text(f"its process crashed ({signal.Signals(-status).name})", encoding="utf-8")
