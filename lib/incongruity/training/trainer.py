"""The one training loop, for every neural model."""

from collections import defaultdict
from math import ceil, cos, pi
from typing import NamedTuple, NoReturn

import numpy as np
import torch
from tqdm import tqdm

from incongruity.data.corpus import MISSING
from incongruity.errors import TrainingError
from incongruity.training.divergence import find_cause
from incongruity.training.network import Network
from incongruity.training.oversampling import oversampled
from incongruity.training.recipe import Schedule
from incongruity.training.selection import validation_score
from incongruity.training.towers import in_chunks

SORTING_POOL = 16  # steps


class Scored(NamedTuple):
    """`probabilities [rows, classes]`, a `[rows]` array per diagnostic, and further tasks' probabilities."""

    probabilities: np.ndarray
    diagnostics: dict[str, np.ndarray]
    extra: tuple[np.ndarray, ...] = ()


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def compute_dtype(schedule: Schedule, device: torch.device) -> torch.dtype:
    if schedule.precision != "auto":
        return getattr(torch, schedule.precision)
    if device.type != "cuda":
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


class Trainer:
    """`labels` has a row for each of the corpus table's, and a column per task. Seed torch first."""

    def __init__(self, network: Network, labels: np.ndarray, schedule: Schedule, title: str = "") -> None:
        self.network, self.schedule, self.title = network, schedule, title
        self.labels = labels.reshape(len(labels), -1)
        dtype = compute_dtype(schedule, network.device)
        self.autocast = lambda: torch.autocast(network.device.type, dtype, enabled=dtype != torch.float32)
        self.scaler = torch.amp.GradScaler(network.device.type, enabled=dtype == torch.float16)

        def decaying(weight: torch.Tensor) -> bool:
            return weight.ndim > 1 or schedule.decay_all

        groups = [
            {
                "params": [
                    weight
                    for weight in part.parameters()
                    if weight.requires_grad and decaying(weight) == decays
                ],
                "lr": rate,
                "weight_decay": schedule.weight_decay * decays,
            }
            for part, rate in ((network.towers, schedule.encoder_lr), (network.head, schedule.head_lr))
            for decays in (True, False)
        ]
        self.optimiser = torch.optim.AdamW(groups, fused=True)
        self.peak_rates = [group["lr"] for group in self.optimiser.param_groups]
        self.steps_taken = 0
        self.decay_alone = 1.0  # what a scalar of 1 in the head would have become with no gradient

    def scalars(self) -> dict[str, float]:
        learnt = self.network.head.scalars()
        return learnt and learnt | {"decay_alone": self.decay_alone}

    def fit(
        self, train: np.ndarray, steer: np.ndarray, rng: np.random.Generator, *, oversample: bool = False
    ) -> list[dict[str, float]]:
        """Train, leave the best epoch's weights in the network, and return a record of each epoch."""
        schedule = self.schedule
        step_size = schedule.batch_size * schedule.accumulate
        if oversample:
            train = oversampled(train, self.labels[train], rng)
        total = schedule.epochs * ceil(len(train) / step_size)
        self.network.head.weigh_classes(self.labels[train])
        history: list[dict[str, float]] = []
        best, best_epoch, best_weights = (-np.inf, -np.inf), 0, {}
        with tqdm(total=total, desc=self.title, mininterval=1, leave=False) as progress:
            for epoch in range(1, schedule.epochs + 1):
                loss = 0.0
                for rows in shuffled_steps(train, self.network.sizes, step_size, rng):
                    rate = rate_factor(self.steps_taken, total, schedule.warmup, schedule.fall)
                    loss += self.step(rows, rate) * len(rows) / len(train)
                    progress.update()
                scored = self.predict(steer)
                score = self._score(steer, scored)
                history.append(
                    {"epoch": epoch, "train_loss": loss, "val_loss": -score[1], "val_score": score[0]}
                    | {name: float(values.mean()) for name, values in scored.diagnostics.items()}
                    | self.scalars()
                )
                progress.set_postfix(loss=loss, val=score[0], refresh=False)
                if score > best:
                    best, best_epoch = score, epoch
                    best_weights = {k: v.to("cpu", copy=True) for k, v in self.network.state_dict().items()}
                elif epoch - best_epoch >= schedule.patience:
                    break
        self.network.load_state_dict(best_weights)
        return [record | {"kept": record["epoch"] == best_epoch} for record in history]

    def step(self, rows: np.ndarray, rate: float = 1.0) -> float:
        """One update from these rows, a batch at a time, at `rate` times the peak learning rates."""
        self.network.train()
        self.optimiser.zero_grad()
        for group, peak in zip(self.optimiser.param_groups, self.peak_rates, strict=True):
            group["lr"] = peak * rate
        total = 0.0
        for batch in in_chunks(rows, self.schedule.batch_size):
            labels = torch.from_numpy(self.labels[batch]).to(self.network.device)
            with self.autocast():
                loss = self.network.head.loss(self.network(batch), labels) * len(batch) / len(rows)
            if not loss.isfinite():
                self._diverged("loss", batch)
            self.scaler.scale(loss).backward()
            total += loss.item()
        self.scaler.unscale_(self.optimiser)
        norm = torch.nn.utils.get_total_norm(
            [w.grad for w in self.network.parameters() if w.grad is not None]
        )
        if not self.scaler.is_enabled() and not norm.isfinite():  # in float16 the scaler skips such a step
            self._diverged("gradient", batch)
        if self.schedule.max_grad_norm:
            torch.nn.utils.clip_grads_with_norm_(self.network.parameters(), self.schedule.max_grad_norm, norm)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.steps_taken += 1
        if self.schedule.decay_all and norm.isfinite():
            self.decay_alone *= 1 - self.schedule.head_lr * rate * self.schedule.weight_decay
        return total

    @torch.no_grad()
    def predict(self, rows: np.ndarray) -> Scored:
        """Scores in the order of `rows`."""
        self.network.eval()
        order = np.argsort(self.network.sizes[rows], kind="stable")
        probabilities, diagnostics = [], defaultdict(list)
        for batch in in_chunks(rows[order], 2 * self.schedule.batch_size):
            with self.autocast():
                output = self.network(batch)
            if not output.logits.isfinite().all():
                self._diverged("prediction", batch)
            probabilities.append([logits.float().softmax(1) for logits in (output.logits, *output.extra)])
            for name, values in output.diagnostics.items():
                diagnostics[name].append(values.float())

        def restore(parts: list[torch.Tensor]) -> np.ndarray:
            return torch.cat(parts).cpu().numpy()[np.argsort(order)]

        main, *extra = (restore(list(task)) for task in zip(*probabilities, strict=True))
        return Scored(main, {name: restore(parts) for name, parts in diagnostics.items()}, tuple(extra))

    def _score(self, rows: np.ndarray, scored: Scored) -> tuple[float, float]:
        """Of the main task, or the mean over the tasks that have two classes among these rows."""
        tasks = (scored.probabilities, *(scored.extra if self.schedule.every_task else ()))
        scores = [
            validation_score(self.schedule.monitor, labels[known], probabilities[known])
            for task, (labels, probabilities) in enumerate(zip(self.labels[rows].T, tasks, strict=False))
            for known in [labels != MISSING]
            if task == 0 or len(np.unique(labels[known])) > 1
        ]
        monitored, likelihood = np.mean(scores, axis=0).tolist()
        return monitored, likelihood

    def _diverged(self, what: str, rows: np.ndarray) -> NoReturn:
        with self.autocast():
            cause = find_cause(self.network, rows)
        raise TrainingError(
            f"{self.title}: the {what} is NaN or infinite at step {self.steps_taken + 1}: {cause}. "
            "Nothing was saved. Try a lower schedule.head_lr or schedule.encoder_lr, or "
            "schedule.precision=float32. Some models have a schedule of their own, such as dgp_schedule: "
            "docs/running.md lists them. The MVP ladder also has a precision in ladder_text and ladder_image."
        )


def rate_factor(step: int, total: int, warmup: float, fall: str = "linear") -> float:
    """The share of the peak learning rate at a step counted from 0. No step is wasted at a rate of 0."""
    rising = int(total * warmup)
    if step < rising:
        return (step + 1) / (rising + 1)
    left = (total - step) / (total - rising)
    return {"linear": left, "cosine": (1 - cos(pi * left)) / 2, "steady": 1.0}[fall]


def shuffled_steps(
    rows: np.ndarray, sizes: np.ndarray, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Every row once, `count` to a step. A step's texts have like lengths, which saves padding."""
    steps = [
        step
        for pool in in_chunks(rng.permutation(rows), count * SORTING_POOL)
        for step in in_chunks(pool[np.argsort(sizes[pool], kind="stable")], count)
    ]
    return [steps[index] for index in rng.permutation(len(steps))]
