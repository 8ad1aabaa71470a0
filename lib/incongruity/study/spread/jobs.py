"""What another process is told, so that it can find a run again and compute it."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from incongruity.training.inputs import is_cached
from incongruity.training.runs import Run


@dataclass(frozen=True)
class Address:
    """The run `number` of this model on this dataset, or the stage `back` steps before it."""

    dataset: str
    model: str
    number: int
    back: int
    key: str


@dataclass(frozen=True)
class Job:
    """Trains its one run; or with a `role`, fills the cache of that encoder for each of its runs."""

    title: str
    runs: list[Address]
    role: str | None = None


def waves(models: Iterable[list[Run]], store: Path) -> list[list[Job]]:
    """The jobs that would finish these models' runs. A wave needs only what the waves before it make."""
    stages: dict[int, list[Job]] = {}
    readers: dict[tuple[str, str], dict[str, Address]] = {}
    seen = set()
    for runs in models:
        for number, last in enumerate(runs):
            chain = _stages(last)
            for back, run in enumerate(chain):
                if (folder := run.folder(store)) in seen or run.is_finished(store):
                    break
                seen.add(folder)
                address = Address(last.corpus.name, last.recipe.name, number, back, run.key)
                which = f"seed {run.split.seed} fold {run.split.fold}"
                title = f"{run.corpus.name} {run.task} {run.recipe.name} {which}"
                stages.setdefault(len(chain) - back, []).append(Job(title, [address]))
                for role, config in run.recipe.encoders.items():
                    if is_cached(config):  # one job for each network, since one process fills a cache
                        reads = f"{run.corpus.name} {run.inputs['encoders'][role]}"
                        readers.setdefault((role, config.name), {}).setdefault(reads, address)
    passes = [
        Job(f"encoding with {Path(name).name}", list(runs.values()), role)
        for (role, name), runs in readers.items()
    ]
    return [wave for wave in (passes, *(stages[depth] for depth in sorted(stages))) if wave]


def _stages(run: Run) -> list[Run]:
    return [run, *(_stages(run.start) if run.start else [])]


@dataclass(frozen=True)
class Batch:
    """A folder with some jobs, the arguments of their study, and what became of each job."""

    folder: Path

    def write(self, study: dict[str, Any], jobs: list[Job]) -> None:
        content = {"study": study, "jobs": [asdict(job) for job in jobs]}
        (self.folder / "jobs.json").write_text(json.dumps(content), encoding="utf-8")

    def read(self) -> tuple[dict[str, Any], list[Job]]:
        content = json.loads((self.folder / "jobs.json").read_bytes())
        return content["study"], [
            Job(**job | {"runs": [Address(**run) for run in job["runs"]]}) for job in content["jobs"]
        ]

    def done(self, job: int) -> Path:
        return self.folder / f"{job}.done"

    def error(self, job: int) -> Path:
        return self.folder / f"{job}.error"
