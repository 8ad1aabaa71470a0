"""Runs of our own model, which cross-validates within its training rows and needs no trainer."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from incongruity.data.corpus import Corpus
from incongruity.data.splits import Split
from incongruity.encoders.base import EncoderConfig
from incongruity.encoders.cache import CachedStates
from incongruity.encoders.pooled import PooledEncoderConfig
from incongruity.encoders.states import States
from incongruity.fingerprint import code_digest
from incongruity.models.stack import Inputs, Stack, StackConfig, fit_stack
from incongruity.training.fitting import Fitted
from incongruity.training.inputs import cached_states
from incongruity.training.recipe import Recipe
from incongruity.training.runs import WEIGHTS, Run
from incongruity.training.towers import in_chunks
from incongruity.training.trainer import Scored


def view(config: EncoderConfig, states: States) -> np.ndarray:
    """One vector for each post: all that a pooled encoder gives, or else the class token and the mean."""
    if isinstance(config, PooledEncoderConfig):
        return states.hidden.flatten(1).cpu().numpy()
    return torch.cat([states.summary, states.mean], dim=1).cpu().numpy()


def stack_inputs(recipe: Recipe, corpus: Corpus, device: torch.device) -> Inputs:
    views = {
        name: _views(each, cached_states(each, corpus, device)) for name, each in recipe.encoders.items()
    }
    return Inputs(corpus.table["text"].to_numpy(dtype=object), views)


@lru_cache(maxsize=2)
def _views(config: EncoderConfig, states: CachedStates) -> np.ndarray:
    return np.vstack([view(config, states[rows]) for rows in in_chunks(np.arange(len(states.lengths)), 64)])


def fit_on(
    recipe: Recipe, corpus: Corpus, task: str, split: Split, device: torch.device
) -> tuple[Fitted, np.ndarray]:
    """With the training rows' out-of-fold probabilities."""
    config: Any = recipe.model
    inputs = stack_inputs(recipe, corpus, device)
    labels = np.column_stack([corpus.labels(each) for each in recipe.tasks(corpus, task)])[split.train]
    groups = corpus.table["group"].to_numpy(dtype=object)[split.train]
    stack, unseen = fit_stack(config, inputs.take(split.train), labels, len(corpus.tasks[task]), groups)
    held_out_indices = np.concatenate([split.val, split.test])
    scored = Scored(stack(inputs.take(held_out_indices)) if len(held_out_indices) else unseen[:0], {})
    weights = {name: torch.from_numpy(array) for name, array in stack.arrays.items()}
    return Fitted(scored, [], stack.parameters, weights), unseen


def is_stack(recipe: Recipe) -> bool:
    return isinstance(recipe.model, StackConfig)


@dataclass(frozen=True, eq=False)
class StackRun(Run):
    """A class of its own, so that an edit of our model makes no other model's runs stale."""

    @cached_property
    def inputs(self) -> dict[str, Any]:
        return super().inputs | {"code": code_digest(__name__)}

    @property
    def scored_tasks(self) -> list[str]:
        """The other labels merely help."""
        return [self.task]

    def score(self, store: Path, posts: Corpus) -> np.ndarray:
        """The finished model's probabilities for other posts."""
        config: Any = self.recipe.model
        return Stack(config, load_file(self.ensure(store) / WEIGHTS))(
            stack_inputs(self.recipe, posts, self.device)
        )

    def _fit(self, start: dict[str, torch.Tensor] | None) -> Fitted:
        return fit_on(self.recipe, self.corpus, self.task, self.split, self.device)[0]
