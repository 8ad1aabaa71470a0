"""A study: its design, carried out into the folder that its runs and predictions go to."""

import json
import re
import sys
from collections.abc import Collection, Container, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.analysis.predictions import with_keys, write_predictions
from incongruity.analysis.scores import Comparison, compare
from incongruity.data.corpus import Corpus
from incongruity.errors import require_known
from incongruity.models.head import HeadConfig
from incongruity.report.page import Page
from incongruity.storage import atomic
from incongruity.study.catalogue import describe_encoders, lacks
from incongruity.study.design import Design
from incongruity.study.disk import require_space
from incongruity.study.encoder_checks import require_loadable_encoders
from incongruity.study.outputs import (
    Status,
    archive_stale_outputs,
    get_status,
    list_parquets,
    require_not_external,
)
from incongruity.study.spread.executors import Executor, as_variables, carry_out, choose
from incongruity.study.spread.jobs import waves
from incongruity.study.stored_files import archive_file
from incongruity.training.inputs import with_words
from incongruity.training.recipe import Recipe
from incongruity.training.run_files import PREDICTIONS, RECORD
from incongruity.training.runs import Run

# Diagnostics that need only three digits, and then compress to half the size.
ROUGH = "^(gate|only|size|identity)_|^(text|image)_similarity$"
DATA_VARIANT = re.compile(r"(gccn|hcig)-(direct|tuned)_from_.+|video-from_.+")


class Study(Design):
    @cached_property
    def executor(self) -> Executor | None:
        return choose(as_variables())

    @property
    def arguments(self) -> dict[str, Any]:
        """What makes this study again, in a notebook or a worker."""
        return {
            "profile": self.profile_name,
            "data": self.data and str(self.data),
            "out": str(self.out),
            "settings": self.settings,
            "options": self.options,
        }

    @property
    def store(self) -> Path:
        return self.out / "runs"

    @property
    def trained(self) -> dict[str, Corpus]:
        """The corpora, the control clips, and the tweets of the warm start."""
        return self.corpora | self.filmed | ({self.tweets.name: self.tweets} if self.tweets else {})

    def ablations(self, model: str) -> list[str]:
        require_known("model", model, self.recipes)
        return [
            name for name, each in self.recipes.items() if name.startswith(f"{model}-") and not each.transfer
        ]

    def notes(self, models: Iterable[str] = (), datasets: Container[str | None] | None = None) -> list[str]:
        """What a reader must know first: that the data is synthetic, or where these models cannot run."""
        notes = [
            f"{corpus.name} is synthetic: its scores test the code, and say nothing about real posts."
            for corpus in self.corpora.values()
            if corpus.synthetic
        ]
        recipes = [self.recipes[name] for name in models]
        skipped: dict[tuple[str, str], list[str]] = {}
        for corpus in self.corpora.values():
            needy = [recipe for recipe in recipes if lacks(corpus, recipe)]
            if needy and (datasets is None or corpus.name in datasets):
                key = (lacks(corpus, needy[0]), ", ".join(recipe.name for recipe in needy))
                skipped.setdefault(key, []).append(corpus.name)
        return notes + [
            f"{', '.join(names)} {'has' if len(names) == 1 else 'have'} no {what} here, "
            f"so these are skipped: {who}."
            for (what, who), names in skipped.items()
        ]

    def evaluate(self, models: Sequence[str]) -> list[Comparison]:
        """Train whatever is not finished, write the models' parquets, and read them back for scoring."""
        work = self._work(models)
        self.prepare(models)
        for number, runs in enumerate(work, start=1):
            if pending := self._pending(runs):
                what = f"{runs[0].corpus.name} {runs[0].recipe.name}"
                print(
                    f"  [{number}/{len(work)}] {what}: {len(pending)} of {len(runs)} runs to do",
                    file=sys.stderr,
                )
            for run in pending:
                run.ensure(self.store)
            if all(run.is_finished(self.store) for run in runs):
                self._export(runs)
        return compare(self._parquet(runs[0]) for runs in work)

    def unfinished(self, models: Iterable[str]) -> list[list[Run]]:
        """For each of these models and each dataset, the runs still to do, if there are any."""
        return [pending for runs in self._work(models) if (pending := self._pending(runs))]

    def check_prerequisites(self, models: Collection[str]) -> None:
        """Raise an error unless these models' paths are free, and their unfinished runs' encoders load."""
        for runs in self._work(models):
            require_not_external(self, self._parquet(runs[0]))
        require_loadable_encoders(run for runs in self.unfinished(models) for run in runs)

    def prepare(self, models: Collection[str]) -> None:
        """Check the encoders and the disk for unfinished runs, and have the executor, if any, train them."""
        self.check_prerequisites(models)
        require_space(self.unfinished(models), self.out)
        if self.executor:
            jobs = waves((runs for runs in self._work(models) if self._pending(runs)), self.store)
            carry_out(self.executor, self.arguments, jobs, self.out / "jobs")

    def _work(self, models: Iterable[str]) -> list[list[Run]]:
        names = list(dict.fromkeys(models))
        for name in names:
            require_known("model", name, self.recipes)
        every = (self.runs(corpus, self.recipes[name]) for corpus in self.trained.values() for name in names)
        return [runs for runs in every if runs]

    def _pending(self, runs: list[Run]) -> list[Run]:
        """A model's predictions outlive its runs' folders."""
        begun = (self.store / runs[0].corpus.name / runs[0].recipe.name, self._parquet(runs[0]))
        if not any(path.exists() for path in begun):
            return runs  # without their keys, which can take hours of OCR to know
        absent = [run for run in runs if not run.is_finished(self.store)]
        return [] if absent and get_status(self, self._parquet(runs[0])) is Status.CURRENT else absent

    def switch_off(self, model: str, term: str) -> list[Comparison]:
        """`model` beside `<model>-<term>_off`: itself as trained, with that part of its head giving zeros."""
        require_known("model", model, self.recipes)
        silenced = self.recipes[model].switch_off(term)
        self.recipes[silenced.name] = silenced
        return self.evaluate([model, silenced.name])

    def as_read_by(self, model: str, corpus: Corpus) -> Corpus:
        """With the OCR text or the transcripts that this model adds."""
        return with_words(self.recipes[model].words, corpus)

    @property
    def label(self) -> str:
        """The profile, and which settings were changed. Not to what: that can be a local path."""
        changed = ", ".join(setting.partition("=")[0] for setting in self.settings)
        return f"{self.profile_name} with changed {changed}" if changed else self.profile_name

    def page(self, notebook: str) -> Page:
        return Page(self.out / "figures" / notebook, self.label)

    def write_ledgers(self) -> None:
        """A parquet per dataset, with each dropped row's id and the reason."""
        for corpus in self.collection.corpora.values():
            with atomic(self.out / "ledgers" / f"{corpus.name}.parquet") as draft:
                corpus.ledger.to_parquet(draft, index=False, compression="zstd")

    def current_parquets(self) -> list[Path]:
        """Return the predictions that today's data, settings and code would give.

        The study's stale parquets move to superseded/. Those that it did not compute stay, and are left out.
        """
        archive_stale_outputs(self)
        return [
            path
            for path in list_parquets(self, Status.CURRENT)
            if path.parents[1] == self.out / "predictions"
        ]

    def defines_model(self, name: str) -> bool:
        """Return whether `name` is a model of this study, or a variant that it defines on other data."""
        return self._recipe(name) is not None or DATA_VARIANT.fullmatch(name) is not None

    def runs_of(self, parquet: Path) -> list[Run]:
        corpus, recipe = self.trained.get(parquet.parent.name), self._recipe(parquet.stem)
        return self.runs(corpus, recipe) if corpus and recipe else []

    def _recipe(self, name: str) -> Recipe | None:
        """Also one that `switch_off` made in another process."""
        made = re.fullmatch(r"(.+)-([\w.]+)_off", name)
        base = self.recipes.get(made[1]) if made and name not in self.recipes else None
        if made and base and isinstance(base.model, HeadConfig):
            return base.switch_off(made[2])
        return self.recipes.get(name)

    def parquet(self, dataset: str, model: str) -> Path:
        return self.out / "predictions" / dataset / f"{model}.parquet"

    def _parquet(self, run: Run) -> Path:
        return self.parquet(run.corpus.name, run.recipe.name)

    def _export(self, runs: list[Run]) -> None:
        corpus, recipe = runs[0].corpus, runs[0].recipe
        frames, records = [], []
        for run in runs:
            folder = run.folder(self.store)
            rows = pd.read_parquet(folder / PREDICTIONS)
            which = {"model": recipe.name, "seed": run.split.seed, "fold": run.split.fold}
            rough = rows.filter(regex=ROUGH)
            rows[rough.columns] = rough.astype("float16").astype("float32")
            if recipe.family == "video" and corpus.name in self.domains:
                rows["domain"] = rows["id"].map(self.domains[corpus.name].set_axis(corpus.table["id"]))
            frames.append(with_keys(rows, dataset=corpus.name, **which))
            record = json.loads((folder / RECORD).read_bytes())
            kept = {name: record[name] for name in ("parameters", "threshold", "history")}
            records.append({"task": run.task, **which, "key": run.key, **kept})
        metadata = {
            "profile": self.profile_name,
            "synthetic": corpus.synthetic,
            "caveat": corpus.caveat,
            "encoders": describe_encoders(recipe),
            "settings": {name: runs[0].inputs[name] for name in ("model", "schedule")},
            "classes": {task: corpus.tasks[task] for run in runs for task in recipe.tasks(corpus, run.task)},
            "lexicon": recipe.cues.lexicon.name if recipe.cues and recipe.cues.lexicon else None,
            "runs": records,
        }
        path = self._parquet(runs[0])
        require_not_external(self, path)
        if get_status(self, path) is Status.STALE:
            archive_file(self.out, path)
        write_predictions(path, pd.concat(frames, ignore_index=True), metadata)
