"""A Slurm job for each run, through submitit, which puts a pre-empted one back in the queue."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import torch
from tqdm import tqdm

from incongruity.errors import SettingError
from incongruity.study.paths import child_environment
from incongruity.study.spread.jobs import Batch

MINUTES = 720
THREADS = 8
ARRAY = 1000  # Slurm's default limit is 1,001 jobs
POLL_SECONDS = 30


class Slurm:
    """`options` are sbatch's long ones, such as `partition=gpu`. `time` is in minutes."""

    def __init__(self, options: Sequence[str]) -> None:
        given: dict[str, str | bool] = {}
        for option in options:
            if not (parts := re.fullmatch(r"-*([a-z][a-z_-]*)(?:=(.+))?", option.strip())):
                raise SettingError(f"--slurm {option!r} should look like partition=gpu.")
            given[parts[1].replace("_", "-")] = parts[2] or True
        self.minutes = _count(given, "time", MINUTES)
        self.threads = _count(given, "cpus-per-task", min(torch.get_num_threads(), THREADS))
        if ours := {"array", "job-name", "nodes", "ntasks", "output", "error"} & given.keys():
            raise SettingError(f"--slurm cannot set {min(ours)}: each run is one job, with a log of its own.")
        asked = any("gpu" in name or (name == "gres" and "gpu" in str(v)) for name, v in given.items())
        if asked and not torch.cuda.is_available():
            raise SettingError(
                "The notebooks run the jobs' models again, so they need a GPU as the jobs do. "
                "Start this command on a GPU node, with srun or sbatch."
            )
        self.options = given | ({"gres": "gpu:1"} if torch.cuda.is_available() and not asked else {})
        if not find_spec("submitit"):
            raise SettingError("--slurm needs submitit. Install the extra: pip install '.[slurm]'")
        if not shutil.which("sbatch"):
            raise SettingError("--slurm needs Slurm's commands, and sbatch is not on the PATH.")

    def __str__(self) -> str:
        return f"Slurm jobs of {self.threads} threads and at most {self.minutes} minutes"

    def run(self, batch: Batch, waves: list[range]) -> None:
        import submitit

        # Unlike a worker, a job holds a node while it waits at a lock. So each wave waits for the last.
        perform = import_module("incongruity.study.spread.worker").perform  # which imports the study
        name = f"incongruity-{batch.folder.name}"
        variables = child_environment() | {
            f"{x}_NUM_THREADS": str(self.threads) for x in ("OMP", "MKL", "OPENBLAS")
        }
        if not torch.cuda.is_available():
            variables["CUDA_VISIBLE_DEVICES"] = ""
        executor = submitit.SlurmExecutor(batch.folder)
        executor.update_parameters(
            job_name=name,
            time=self.minutes,
            cpus_per_task=self.threads,
            stderr_to_stdout=True,
            additional_parameters=self.options,
            setup=[f"export {key}={shlex.quote(value)}" for key, value in variables.items()],
            srun_args=[f"--cpus-per-task={self.threads}"],  # which srun does not inherit in every version
        )
        own = {key: value for key, value in os.environ.items() if key.startswith(("SLURM_CONF", "SBATCH_"))}
        try:
            for wave in waves:
                for jobs in (wave[start : start + ARRAY] for start in range(0, len(wave), ARRAY)):
                    with submitit.helpers.clean_env():  # this command may itself be in a job
                        os.environ.update(own)
                        executor.map_array(perform, [str(batch.folder)] * len(jobs), jobs)
                    _wait(name, batch, jobs)
        except submitit.core.utils.FailedJobError as error:
            raise SettingError(f"Slurm refused the jobs: {error}") from error
        except KeyboardInterrupt:
            subprocess.run(["scancel", f"--name={name}"], check=False)
            raise


def _count(given: dict[str, str | bool], name: str, default: int) -> int:
    value = str(given.pop(name, default))
    if not re.fullmatch(r"[1-9][0-9]*", value):
        raise SettingError(f"--slurm {name} is a whole number{' of minutes' * (name == 'time')}.")
    return int(value)


def _wait(name: str, batch: Batch, jobs: range) -> None:
    """By squeue. submitit asks sacct, which knows nothing of a killed job on a cluster with no accounting."""
    command, pause = ["squeue", "--all", "--noheader", f"--name={name}"], 0.5
    with tqdm(total=len(jobs), desc="Slurm jobs", leave=False) as bar:
        while True:
            time.sleep(pause := min(1.2 * pause, POLL_SECONDS))
            listed = subprocess.run(command, capture_output=True, check=False)
            bar.update(sum(batch.done(job).exists() for job in jobs) - bar.n)
            if bar.n == len(jobs) or not (listed.returncode or listed.stdout.strip()):
                return
