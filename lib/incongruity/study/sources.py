"""A study's data: its datasets, the part that each plays, and their splits."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from incongruity.analysis.audit.cues import spacing
from incongruity.analysis.audit.shortcuts import score_shortcuts
from incongruity.data.control import control_corpus
from incongruity.data.control_clips import control_clips
from incongruity.data.corpus import Corpus
from incongruity.data.discover import Collection, find_datasets, read_collection, require_datasets
from incongruity.data.duplicates import without_copies_of
from incongruity.data.identity_terms import INVENTED, NEUTRAL, from_hatexplain
from incongruity.data.lexicon import Lexicon
from incongruity.data.splits import Split, make_splits
from incongruity.data.tables.columns import Options
from incongruity.errors import DataError, SettingError
from incongruity.study.paths import ONE_RUN, default_data, is_published, outputs
from incongruity.study.profiles import load_profile
from incongruity.training.trainer import default_device

# Ablations multiply the cost, so they run on one dataset: the first of these that has images.
ABLATION_ORDER = {"paper": ("mmsd", "mmsd2", "multibully", "harmeme")}
LADDER_ORDER = ("mmhs150k", "multibully", "harmeme")
MULTITASK = ("multibully", "hasoc_meme_2025")
# Read and audited, but among other datasets not trained on: they serve the models of those.
AUXILIARY = {
    "hatexplain": "is a source of identity terms",
    "cyberbullying_tweets": "is for warm starts",
    "hatecheck": "is for evaluation only",
}
# What takes seconds to work out, and depends on nothing but the arguments and the data.
READINGS = (
    "collection",
    "corpora",
    "tweets",
    "lexicon",
    "spaced",
    "filmed",
    "directions",
    "_splits",
    "_runs",
)
_earlier: dict[str, Sources] = {}


class Sources:
    """The arguments are those of `incongruity run`, and default as they do there.

    `options` are those that name a table's columns, as a dictionary.
    """

    def __init__(
        self,
        profile: str | None = None,
        data: str | Path | None = None,
        out: str | Path | None = None,
        settings: Sequence[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.device = default_device()
        if profile is None:
            has_data = data is not None or bool(find_datasets(default_data()))
            profile = "demo" if not has_data else "paper" if self.device.type == "cuda" else "cpu"
        self.profile_name, self.settings = profile, list(settings)
        self.profile = load_profile(profile, settings)
        if profile == "demo" and data is not None:
            raise SettingError("The demo profile runs on the control corpus. Choose cpu or paper for --data.")
        self.options = Options.of(options).given()
        if profile == "demo" and self.options:
            raise SettingError("Column options describe your own table. Name it with --data.")
        self.data = None if profile == "demo" else Path(data or default_data()).expanduser().resolve()
        if self.data is not None:
            require_datasets(self.data, Options.of(self.options))
        self.out = Path(out or outputs() / profile).resolve()
        if is_published(self.out):
            raise SettingError(f"{self.out} is written by --publish alone. Choose another --out.")
        if self.out.is_file():
            raise SettingError(f"--out names a folder, and {self.out} is a file.")
        self._splits: dict[tuple[str, str], list[Split]] = {}
        if ONE_RUN in os.environ:  # its notebooks read the data once. By hand, each study reads it afresh
            key = repr((profile, self.data, self.settings, self.options))
            known = vars(_earlier.get(key, self))
            vars(self).update({name: known[name] for name in READINGS if name in known})
            _earlier[key] = self

    @cached_property
    def collection(self) -> Collection:
        """Every dataset that was read, whether or not models are trained on it."""
        if self.data is None:
            return Collection({"control": control_corpus()})
        return read_collection(self.data, self.options)

    @cached_property
    def untrained(self) -> dict[str, str]:
        """The datasets that are only audited, each with why."""
        read, reasons = self.collection.corpora, {}
        for name, corpus in read.items():
            if not (corpus.has_text or corpus.has_images or corpus.has_clips):
                reasons[name] = "has no text, images or clips here"
            elif name in AUXILIARY and set(read) - set(AUXILIARY):
                reasons[name] = AUXILIARY[name]
            elif corpus.split_names == ("test",):
                reasons[name] = "has only test rows"
        return reasons

    @cached_property
    def corpora(self) -> dict[str, Corpus]:
        """The datasets that models are trained on."""
        corpora = {name: each for name, each in self.collection.corpora.items() if name not in self.untrained}
        if not corpora:
            why = "; ".join(f"{name} {reason}" for name, reason in self.untrained.items())
            raise DataError(f"There is nothing to train on: {why}. `incongruity audit` still reads it.")
        return corpora

    def auxiliary(self, name: str) -> Corpus | None:
        """A dataset that serves the others, without the posts that any of them also has."""
        if name not in self.untrained:
            return None
        return without_copies_of(self.collection.corpora[name], self.corpora.values())

    @cached_property
    def tweets(self) -> Corpus | None:
        """What the warm start is trained on, if enough of it is here."""
        tweets = self.auxiliary("cyberbullying_tweets")
        with suppress(DataError):  # as when a studied table was made from these very tweets
            return tweets if tweets and self.worded and self.splits(tweets) else None
        return None

    @cached_property
    def lexicon(self) -> Lexicon:
        if self.data is None:
            return INVENTED
        posts = self.auxiliary("hatexplain")
        return built if posts and (built := from_hatexplain(posts.table)).terms else NEUTRAL

    @cached_property
    def worded(self) -> str | None:
        """The dataset on which MVP 1 runs even without images, and its bias is studied in full."""
        return next((name for name in self._ladder_order if self.corpora[name].has_text), None)

    @cached_property
    def laddered(self) -> str | None:
        """The dataset on which the ladder's ablations run."""
        whole = (self.corpora[name] for name in self._ladder_order)
        return next((each.name for each in whole if each.has_text and each.has_images), None)

    @property
    def _ladder_order(self) -> list[str]:
        others = sorted(self.corpora, key=lambda name: not self.corpora[name].has_images)
        return [*(name for name in LADDER_ORDER if name in self.corpora), *others]

    @cached_property
    def ablated(self) -> str:
        """The dataset on which the graph models' ablations run."""
        preferred = [name for name in ABLATION_ORDER.get(self.profile_name, ()) if name in self.corpora]
        return min([*preferred, *self.corpora], key=lambda name: not self.corpora[name].has_images)

    @cached_property
    def multitasked(self) -> list[str]:
        """The datasets of the multi-task model: those made for it, or else any with several labels."""
        several = [name for name, c in self.corpora.items() if c.has_text and len(self.tasks(c)) > 1]
        return [name for name in MULTITASK if name in several] or several

    @cached_property
    def filmed(self) -> dict[str, Corpus]:
        """The datasets of the video model. The control clips go with any, to show what it can learn."""
        found = {name: each for name, each in self.corpora.items() if each.has_clips}
        if found or self.data is None:
            control = control_clips()
            found[control.name] = control
        return found

    @cached_property
    def spaced(self) -> Corpus | None:
        """The dataset whose spacing says most about its label, if any does, with its text as it came."""
        leaks = {
            name: shortcut.roc_auc
            for name, corpus in self.corpora.items()
            for shortcut in score_shortcuts(corpus, [spacing(corpus)])
            if shortcut.found
        }
        if not leaks:
            return None
        corpus = self.corpora[max(leaks, key=leaks.__getitem__)]
        return replace(corpus, table=corpus.table.assign(text=corpus.table["raw_text"]))

    def tasks(self, corpus: Corpus) -> list[str]:
        """The main task, and each other one that has two classes in every part of every split."""
        usable = [corpus.main_task]
        for task in corpus.post_tasks[1:]:
            with suppress(DataError):
                self.splits(corpus, task)
                usable.append(task)
        return usable

    def splits(self, corpus: Corpus, task: str | None = None) -> list[Split]:
        key = (corpus.name, task or corpus.main_task)
        if key not in self._splits:
            self._splits[key] = make_splits(corpus, task)
        return self._splits[key]
