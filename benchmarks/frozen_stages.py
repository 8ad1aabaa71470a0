"""HateFusion's five frozen stages, 5 epochs each, beside a plain recipe that reruns both encoders.

    python benchmarks/frozen_stages.py DATA [--posts 500 --profile cpu] [--set ladder_text.name=...]

Ours starts from an empty cache, so its encoding is in its time. Both load their encoders, and start from the
same untrained MVP 2, which costs what a trained one does.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from plain import padded
from side_by_side import Step, compare, options
from torch import nn

from incongruity import Study
from incongruity.data.corpus import Corpus
from incongruity.data.splits import make_splits
from incongruity.encoders.base import reader
from incongruity.encoders.lora import LoraConfig
from incongruity.encoders.states import States
from incongruity.storage import scratch_cache
from incongruity.study.ladder import IW_FAMILY
from incongruity.study.rehearsal import rehearsal
from incongruity.training import network
from incongruity.training.fitting import fit
from incongruity.training.towers import Weights

STAGES = ("mvp3", "mvp4", *IW_FAMILY)


class RerunTower(nn.Module):
    def __init__(self, config: LoraConfig, corpus: Corpus, start: Weights, device: torch.device) -> None:
        super().__init__()
        encoder = config.load().to(device)
        encoder.adapter.load_state_dict(start)
        forward = padded(encoder) if config.column == "text" else None
        self.read, lengths = reader(encoder, corpus.table[config.column], forward)
        self.width = encoder.measure_width()
        self.lengths = lengths  # so that both form the same batches

    @torch.no_grad()
    def forward(self, rows: np.ndarray) -> States:
        states = self.read(rows)
        longest = 1 + int(states.content.sum(1).max())  # the cues' width
        return States(*(each[:, :longest] for each in states))


def make_step(plain: bool, arguments: argparse.Namespace) -> Step:
    settings = [*arguments.set, "fusion_schedule.epochs=5", "fusion_schedule.patience=5"]
    study = Study(arguments.profile, arguments.data, settings=settings)
    whole = study.corpora[study.laddered]
    table = whole.table.sample(arguments.posts, random_state=0, ignore_index=True)
    corpus = replace(whole, table=table.drop(columns="split", errors="ignore"), with_partial=None)
    split = make_splits(corpus)[0]
    torch.manual_seed(0)
    with rehearsal(study.runs(whole, study.recipes["mvp2"])[0]) as (trainer, _):
        start = trainer.network.cpu().state_dict()
    if plain:
        network.InheritedTower = RerunTower

    def run() -> dict[str, np.ndarray]:
        with scratch_cache():
            recipes = (study.recipes[name] for name in STAGES)
            fits = {
                each.name: fit(each, corpus, corpus.main_task, split, study.device, start) for each in recipes
            }
        return {name: each.scored.probabilities for name, each in fits.items()}

    return run


if __name__ == "__main__":
    parser = options(__doc__, posts=500, profile="cpu")
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    makers = {"plain": partial(make_step, True, arguments), "ours": partial(make_step, False, arguments)}
    compare(makers, rounds=0, tolerance=0.01)
