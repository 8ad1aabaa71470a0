"""The HCIG paper's transfer between tasks (sections 4.3 and 5.4): which tasks, and their recipes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from incongruity.data.corpus import MISSING, Corpus
from incongruity.data.duplicates import copies_across
from incongruity.data.splits import Split
from incongruity.training.recipe import Recipe

MODELS = ("gccn", "hcig")
SECOND = "second_task"
PAPERS = ("mmsd", "multibully")


@dataclass(frozen=True)
class Side:
    corpus: Corpus
    task: str

    @property
    def tag(self) -> str:
        return f"{self.corpus.name}_{self.task}"

    @property
    def title(self) -> str:
        return f"{self.corpus.name} ({self.task})"

    def in_domain(self, model: str) -> str:
        """The name of `model` when it is trained on this task alone."""
        return model if self.task == self.corpus.main_task else f"{model}-{SECOND}"


@dataclass(frozen=True)
class Direction:
    source: Side
    target: Side

    def name(self, model: str, how: str) -> str:
        return f"{model}-{how}_from_{self.source.tag}"

    @property
    def models(self) -> dict[str, str]:
        """All that is compared on the target, by a short name."""
        names = {"majority": self.target.in_domain("majority")}
        for model in MODELS:
            names[f"{model}, direct"] = self.name(model, "direct")
            names[f"{model}, fine-tuned"] = self.name(model, "tuned")
            names[f"{model}, in domain"] = self.target.in_domain(model)
        return names

    @property
    def overlap(self) -> str:
        """What the two sides have in common, as a sentence."""
        source, target = self.source, self.target
        if source.corpus is not target.corpus:
            return (
                f"{self.shared.sum():,} posts of {source.corpus.name} share a text or a picture with "
                f"{target.corpus.name}, and are left out of the source's training."
            )
        ours, theirs = (side.corpus.labels(side.task) for side in (source, target))
        same = (ours == theirs)[(ours != MISSING) & (theirs != MISSING)].mean()
        return f"{source.title} and {target.title} give the same label to {100 * same:.1f} % of posts."

    @property
    def is_papers(self) -> bool:
        return {self.source.corpus.name, self.target.corpus.name} == set(PAPERS)

    @cached_property
    def shared(self) -> np.ndarray:
        """Which of another dataset's rows copy a post of the target. On the same folds, none needs to go."""
        source, target = self.source.corpus, self.target.corpus
        return np.zeros(len(source.table), bool) if source is target else copies_across(source, target)

    def without_shared(self, split: Split) -> Split:
        """A split of the source that teaches nothing about any post of the target."""
        train, steer = (rows[~self.shared[rows]] for rows in (split.train, split.steer))
        return replace(split, train=train, steer=steer)


def directions(corpora: Mapping[str, Corpus], tasks: Callable[[Corpus], list[str]]) -> list[Direction]:
    """The paper's two datasets. Failing that, the first dataset's second task, and the second dataset.

    The head is kept, so only binary tasks can be paired.
    """
    paired = [each for each in corpora.values() if each.has_images and each.has_text]
    mains = {each.name: Side(each, each.main_task) for each in paired if len(each.tasks[each.main_task]) == 2}
    if all(name in mains for name in PAPERS):
        first, others = mains[PAPERS[0]], [mains[PAPERS[1]]]
    elif mains:
        first, *rest = mains.values()
        binary = (task for task in tasks(first.corpus)[1:] if len(first.corpus.tasks[task]) == 2)
        others = [*(Side(first.corpus, task) for task in islice(binary, 1)), *rest[:1]]
    else:
        return []
    return [each for other in others for each in (Direction(other, first), Direction(first, other))]


def recipes(catalogue: Mapping[str, Recipe], found: list[Direction]) -> list[Recipe]:
    second = [
        replace(catalogue[model], name=f"{model}-{SECOND}", transfer="source")
        for model in ("majority", *MODELS)
    ]
    known = {**catalogue, **{recipe.name: recipe for recipe in second}}
    return second + [
        replace(catalogue[model], name=each.name(model, how), start=start, transfer=how)  # type: ignore[arg-type]
        for each in found
        for model in MODELS
        for start in [known[each.source.in_domain(model)]]
        for how in ("direct", "tuned")
    ]
