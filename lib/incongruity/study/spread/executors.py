"""Choosing where runs are computed, and seeing them through."""

import os
import shlex
import shutil
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import psutil
import torch

from incongruity.errors import SettingError, TrainingError
from incongruity.storage import translate_disk_full_errors
from incongruity.study.spread.jobs import Batch, Job
from incongruity.study.spread.local import Workers
from incongruity.study.spread.slurm import Slurm

WORKERS, SLURM = "INCONGRUITY_WORKERS", "INCONGRUITY_SLURM"
MOST_WORKERS = 256
SHOWN = 10
# More would leave each too few threads for an encoder's pass, which one worker makes alone.
CPU_WORKERS, WORKER_BYTES = 4, 8 * 2**30

Executor = Workers | Slurm


def as_variables(workers: int | None = None, slurm: Sequence[str] = ()) -> dict[str, str]:
    """The choice in the form that reaches a notebook's kernel. With neither, it is the environment's."""
    if workers is None and not slurm:
        return {name: os.environ.get(name, "") for name in (WORKERS, SLURM)}
    return {WORKERS: "" if workers is None else str(workers), SLURM: shlex.join(slurm)}


def choose(variables: dict[str, str], *, whole: bool = False) -> Executor | None:
    """By default, a worker for each GPU, or for a `whole` study a few on the CPU. None is this process."""
    if variables[SLURM] and variables[WORKERS]:
        raise SettingError("--slurm and --workers are two places to run. Choose one.")
    if variables[SLURM]:
        return Slurm(shlex.split(variables[SLURM]))
    count = variables[WORKERS].strip() or str(torch.cuda.device_count() or (_on_cpu() if whole else 1))
    if not (count.isdecimal() and 1 <= int(count) <= MOST_WORKERS):
        raise SettingError(f"--workers is a number from 1 to {MOST_WORKERS}, and not {count!r}.")
    return Workers(int(count)) if int(count) > 1 else None


def _on_cpu() -> int:
    """A head's tensors are small, so two processes of one thread beat one of two."""
    room = psutil.virtual_memory().total // WORKER_BYTES  # not what is free: threads can change a score
    return max(min(CPU_WORKERS, torch.get_num_threads(), room), 1)


def carry_out(executor: Executor, study: dict[str, Any], waves: list[list[Job]], logs: Path) -> None:
    """Every job is tried, whatever becomes of the others. Their logs are kept only if one fails."""
    jobs = [job for wave in waves for job in wave]
    if not jobs:
        return
    with translate_disk_full_errors(logs):
        logs.mkdir(parents=True, exist_ok=True)
        batch = Batch(Path(mkdtemp(dir=logs)))
        batch.write(study, jobs)
        try:
            executor.run(batch, [range(*ends) for ends in pairwise(accumulate(map(len, waves), initial=0))])
        except KeyboardInterrupt:
            if not any(batch.error(index).exists() for index in range(len(jobs))):
                shutil.rmtree(batch.folder, ignore_errors=True)
            raise
    if failed := [number for number in range(len(jobs)) if not batch.done(number).exists()]:
        lines = [f"  {jobs[number].title}: {_cause(batch.error(number))}" for number in failed[:SHOWN]]
        raise TrainingError(
            "\n".join([f"{len(failed):,} of {len(jobs):,} jobs failed:", *lines])
            + f"\nTheir logs are in {batch.folder}. The same command again repeats only these."
        )
    shutil.rmtree(batch.folder, ignore_errors=True)


def _cause(error: Path) -> str:
    if error.exists():
        return error.read_text(encoding="utf-8") or f"cannot write {error}; the disk may be full"
    return "it was stopped, perhaps for lack of memory or time"
