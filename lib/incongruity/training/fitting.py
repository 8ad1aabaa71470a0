"""Fitting one recipe on one split."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from incongruity.data.corpus import Corpus
from incongruity.data.splits import Split
from incongruity.encoders.cache import CachedStates
from incongruity.errors import DataError
from incongruity.models.classical import ClassicalConfig, TfidfConfig
from incongruity.training.inputs import cached_states
from incongruity.training.network import Network
from incongruity.training.recipe import Recipe
from incongruity.training.selection import validation_score
from incongruity.training.towers import Weights, in_chunks
from incongruity.training.trainer import Scored, Trainer


class Fitted(NamedTuple):
    """Scores of the split's validation rows, then its test rows. `history` has each epoch or candidate.

    A network gives its `weights`, and a classical model its fitted `estimators`: transform and classifier.
    `parameters` counts those that were trained.
    """

    scored: Scored
    history: list[dict[str, Any]]
    parameters: int
    weights: dict[str, torch.Tensor] | None
    estimators: tuple[Any, Any] | None = None


def fit(
    recipe: Recipe,
    corpus: Corpus,
    task: str,
    split: Split,
    device: torch.device,
    start: Weights | None = None,
) -> Fitted:
    """`start` has the weights of `recipe.start`."""
    assert (start is None) == (recipe.start is None)
    if isinstance(recipe.model, ClassicalConfig):
        return _fit_classical(recipe, corpus, task, split, device)
    assert recipe.schedule is not None
    # Each fold starts from other weights, so that a mean over folds does not rest on one lucky draw.
    rng = np.random.default_rng([split.seed, split.fold])
    torch.manual_seed(int(rng.integers(2**31)))
    whole_start = recipe.switched_off or recipe.transfer in ("direct", "tuned")
    network = Network(recipe, corpus, task, None if whole_start else split.train, device, start)
    title = f"{corpus.name} {task} {recipe.name} seed {split.seed} fold {split.fold}"
    labels = np.column_stack([corpus.labels(each) for each in recipe.tasks(corpus, task)])
    trainer = Trainer(network, labels, recipe.schedule, title)

    rows = np.concatenate([split.val, split.test])
    if not recipe.trains:
        return Fitted(trainer.predict(rows), [], 0, network.state_dict())
    untrained = trainer.predict(rows).diagnostics if network.head.watched else {}
    initial = {name: untrained[name] for name in network.head.watched}
    before = {name: float(values[np.isin(rows, split.steer)].mean()) for name, values in initial.items()}
    before |= trainer.scalars()
    history = trainer.fit(split.train, split.steer, rng, oversample=recipe.oversample)
    scored = trainer.predict(rows)
    scored.diagnostics.update({f"{name}_initial": values for name, values in initial.items()})
    if before:
        history.insert(0, {"epoch": 0, **before, "kept": False})
    trained = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
    return Fitted(scored, history, trained, network.state_dict())


# NumPy and SciPy each bring a pool of threads, and the solver is many times slower when the two compete.
@threadpool_limits.wrap(limits=1, user_api="blas")
def _fit_classical(recipe: Recipe, corpus: Corpus, task: str, split: Split, device: torch.device) -> Fitted:
    assert isinstance(recipe.model, ClassicalConfig)
    inputs, labels, classes = (
        classical_inputs(recipe, corpus, device),
        corpus.labels(task),
        corpus.tasks[task],
    )
    transform = recipe.model.transform()
    try:
        train, steer = transform.fit_transform(inputs[split.train]), transform.transform(inputs[split.steer])
    except ValueError as error:
        if not isinstance(recipe.model, TfidfConfig):
            raise
        raise DataError(
            f"No two training texts of {corpus.name} share a pair of characters, so {recipe.name} has "
            "nothing to learn from. Check that --text names the right column, or give --text none."
        ) from error
    candidates = recipe.model.candidates()
    scores = {
        name: validation_score(
            "roc_auc",
            labels[split.steer],
            classify(model.fit(train, labels[split.train]), steer, len(classes)),
        )
        for name, model in candidates.items()
    }
    chosen = max(scores, key=scores.__getitem__)
    history = [
        {"candidate": name, "val_score": score, "val_loss": -likelihood, "kept": name == chosen}
        for name, (score, likelihood) in scores.items()
    ]
    model, held = candidates[chosen], transform.transform(inputs[np.concatenate([split.val, split.test])])
    parameters = sum(np.size(getattr(model, name, ())) for name in ("coef_", "intercept_"))
    return Fitted(
        Scored(classify(model, held, len(classes)), {}), history, parameters, None, (transform, model)
    )


def classical_inputs(recipe: Recipe, corpus: Corpus, device: torch.device) -> np.ndarray:
    assert isinstance(recipe.model, ClassicalConfig)
    pooled = {name: _pool(cached_states(config, corpus, device)) for name, config in recipe.encoders.items()}
    return recipe.model.inputs(corpus.table["text"], pooled)


def classify(classifier: Any, features: Any, classes: int) -> np.ndarray:
    probabilities = np.zeros((features.shape[0], classes), np.float32)
    probabilities[:, classifier.classes_] = classifier.predict_proba(features)
    return probabilities


@lru_cache(maxsize=2)
def _pool(states: CachedStates) -> dict[str, np.ndarray]:
    summary, mean = np.empty((2, len(states.lengths), states.width), np.float32)
    for rows in in_chunks(np.argsort(states.lengths), 64):
        batch = states[rows]
        summary[rows], mean[rows] = batch.summary.numpy(), batch.mean.numpy()
    return {"summary": summary, "mean": mean}
