"""A study's design: which model runs on which dataset, task and split."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.counterfactuals import augment, halves
from incongruity.data.partly_labelled import with_partly_labelled
from incongruity.data.splits import Split
from incongruity.encoders.text import TextConfig
from incongruity.models.fusion import FusionConfig
from incongruity.study import best, dgp, ladder, multitask, transfer, video
from incongruity.study.catalogue import SPACING_PROBES, catalogue, lacks
from incongruity.study.sources import Sources
from incongruity.study.text_coverage import choose_text_encoder, get_encoder_group, summarize_text_problems
from incongruity.training.recipe import Recipe
from incongruity.training.runs import Run
from incongruity.training.stacking import StackRun, is_stack


class Design(Sources):
    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        """The catalogue, and the variants that are named after this study's data."""
        known = catalogue(self.profile, self.lexicon)
        groups = [replace(known["video"], name=name) for names in self.one_domain.values() for name in names]
        return known | {each.name: each for each in [*groups, *transfer.recipes(known, self.directions)]}

    @cached_property
    def directions(self) -> list[transfer.Direction]:
        return transfer.directions(self.corpora, self.tasks)

    @cached_property
    def domains(self) -> dict[str, pd.Series]:
        """For each dataset of clips that has platforms, or the like, each row's."""
        found = {name: video.domains(each, self.profile.clips.domain) for name, each in self.filmed.items()}
        return {name: each for name, each in found.items() if each is not None}

    @cached_property
    def one_domain(self) -> dict[str, list[str]]:
        """For each of those, the models that are trained on one domain."""
        return {
            name: [
                video.FROM + each for each in video.trainable(corpus, self.splits(corpus), self.domains[name])
            ]
            for name, corpus in self.filmed.items()
            if name in self.domains
        }

    @cached_property
    def _runs(self) -> dict[tuple[str, Recipe], list[Run]]:
        return {}

    def runs(self, corpus: Corpus, recipe: Recipe) -> list[Run]:
        """All that this model is to run on this corpus, which may be nothing."""
        if (corpus.name, recipe) not in self._runs:
            self._runs[corpus.name, recipe] = [
                self.run(recipe, corpus, task, split)
                for task in self._tasks(corpus, recipe)
                for split in self.splits(corpus, task)[: 1 if self._runs_once(recipe) else None]
            ]
        return self._runs[corpus.name, recipe]

    def _tasks(self, corpus: Corpus, recipe: Recipe) -> list[str]:
        if recipe.switched_off and recipe.start:
            return self._tasks(corpus, recipe.start)
        if recipe.transfer:
            return list(self._transfers(corpus, recipe))
        if lacks(corpus, recipe) or not self._belongs(corpus, recipe):
            return []
        if recipe.family == "multitask" or recipe.name == multitask.MAJORITY:
            return [corpus.main_task] if multitask.shares_layers(recipe) else self.tasks(corpus)
        if corpus.synthetic and recipe.name in ladder.AUGMENTED:
            return ["biased"]
        if corpus.synthetic and recipe.name == "mvp1":
            return [corpus.main_task, "biased"]
        one_task = (
            recipe.is_ablation or recipe.name in SPACING_PROBES or isinstance(recipe.model, FusionConfig)
        )
        both = corpus.synthetic and "either" in corpus.tasks and not one_task
        return [corpus.main_task, *(["either"] if both else [])]

    def _transfers(self, corpus: Corpus, recipe: Recipe) -> dict[str, transfer.Direction]:
        """The tasks of this corpus that a transfer recipe runs on, each with where it comes from."""
        return {
            each.target.task: each
            for each in self.directions
            if each.target.corpus is corpus
            and recipe.name
            in (each.name(recipe.family, str(recipe.transfer)), each.target.in_domain(recipe.family))
        }

    def _belongs(self, corpus: Corpus, recipe: Recipe) -> bool:
        if recipe.name.startswith(video.FROM):
            return recipe.name in self.one_domain.get(corpus.name, ())
        if recipe.name == multitask.MAJORITY:
            return corpus.name in self.multitasked
        if recipe.family == best.BEST:
            return corpus.name in self.corpora and (corpus.has_images or recipe.name != best.SAME_ENCODERS)
        if recipe.family == "video":
            return corpus.name in self.filmed
        if recipe.family == "multitask":
            return corpus.name in self.multitasked and self._is_multitask_variant(corpus, recipe)
        if recipe.name == ladder.WARM_START or corpus.name not in self.corpora:
            return recipe.name == ladder.WARM_START and corpus is self.tweets
        if recipe.name in SPACING_PROBES:
            return self.spaced is not None and self.spaced.name == corpus.name
        if not isinstance(recipe.model, FusionConfig):
            return not recipe.is_ablation or corpus.name == self.ablated
        if recipe.name in ladder.AUGMENTED:
            return corpus.name == self.worded
        if recipe.name in ladder.STARTS:
            return self.tweets is not None and corpus.name in (self.worded, self.laddered)
        if recipe.is_ablation and recipe.name not in ladder.WITHOUT_TERM.values():
            return corpus.name == self.laddered
        return corpus.has_images or corpus.name == self.worded

    def _is_multitask_variant(self, corpus: Corpus, recipe: Recipe) -> bool:
        """Only the fullest model that a corpus allows is varied. `english` needs another language."""
        own = multitask.variants(multitask.base_of(corpus))
        if recipe.name == own["english"]:
            return multitask.is_foreign(self.profile, corpus, self.splits(corpus)[0])
        return recipe.name in (*multitask.BASES, *own.values())

    def _runs_once(self, recipe: Recipe) -> bool:
        swept = recipe.name in (*ladder.SWEEPS, *dgp.SWEEP) and self.profile_name != "paper"
        return swept or recipe.name == ladder.WARM_START

    def run(self, recipe: Recipe, corpus: Corpus, task: str, split: Split) -> Run:
        start = None
        if recipe.start and recipe.start.name == ladder.WARM_START and self.tweets:
            (start,) = self.runs(self.tweets, recipe.start)
        elif recipe.start and recipe.transfer:
            start = self._source_run(recipe.start, self._transfers(corpus, recipe)[task], split)
        elif recipe.start:
            start = self.run(recipe.start, corpus, task, split)
        if recipe.raw_spacing and self.spaced:
            corpus = self.spaced
        if recipe.name in ladder.AUGMENTED:
            corpus, split = augment(corpus, split, halves(self.lexicon)[0], ladder.AUGMENTED[recipe.name])
        if recipe.name.startswith(video.FROM):
            split = video.within(split, self.domains[corpus.name] == recipe.name.removeprefix(video.FROM))
        if recipe.family == "multitask":
            whole = self.corpora[corpus.name]
            recipe = multitask.for_corpus(
                recipe, self.profile, whole, self.splits(whole)[0], self.tasks(whole)
            )
            main = self.splits(whole)[split.seed + split.fold]
            corpus, split = with_partly_labelled(corpus, split, recipe.tasks(corpus, task), main)
        recipe = best.for_corpus(recipe, self.profile, corpus)
        if recipe.text and recipe.name in (best.BEST, best.PROBE):
            recipe = replace(recipe, text=replace(recipe.text, name=self._choose_best_text(corpus)[0].name))
        return (StackRun if is_stack(recipe) else Run)(recipe, corpus, task, split, self.device, start)

    def describe_text_coverage(self, corpus: Corpus) -> list[str]:
        """Return the plan's notes on what the text encoders that run on `corpus` do not read of it.

        OCR text and transcripts are not counted, since they take too long to compute before the plan.
        """
        if not corpus.has_text:
            return []
        recipes: dict[tuple[str, int, bool], Recipe] = {}  # one for each encoder and length
        for recipe in self.recipes.values():
            if recipe.text:
                key = (get_encoder_group(recipe), recipe.text.max_tokens, recipe.family == "multitask")
                if key not in recipes and (runs := self.runs(corpus, recipe)):
                    recipes[key] = runs[0].recipe
        return [
            *(
                f"{best.BEST}, on the first training split: {note}"
                for note in self._choose_best_text(corpus)[1]
            ),
            *summarize_text_problems(recipes.values(), corpus.table["text"].tolist()),
        ]

    @cached_property
    def _best_texts(self) -> dict[str, tuple[TextConfig, list[str]]]:
        return {}

    def _choose_best_text(self, corpus: Corpus) -> tuple[TextConfig, list[str]]:
        """Return the text encoder of `best` on `corpus`, chosen as `train` chooses it, and the notes."""
        if corpus.name not in self._best_texts:
            whole = self.corpora.get(corpus.name, corpus)
            texts = whole.table["text"].iloc[self.splits(whole)[0].train].tolist()
            # In a study, `text.name` is the graph models' encoder and not an alias of `best_text.name`.
            settings = [setting for setting in self.settings if not setting.strip().startswith("text.")]
            recipe, _, notes = choose_text_encoder(self.recipes[best.BEST], self.profile, texts, settings)
            assert recipe.text is not None
            self._best_texts[corpus.name] = recipe.text, notes
        return self._best_texts[corpus.name]

    def _source_run(self, recipe: Recipe, direction: transfer.Direction, split: Split) -> Run:
        """On one corpus, the same fold or seed. Between two, the source's runs in turn."""
        corpus, task = direction.source.corpus, direction.source.task
        splits = self.splits(corpus, task)
        chosen = splits[(split.seed + split.fold) % len(splits)]
        return self.run(recipe, corpus, task, direction.without_shared(chosen))
