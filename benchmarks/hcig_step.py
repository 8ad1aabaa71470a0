"""A whole training step of HCIG in the `paper` profile, with both encoders tuned, beside the plain recipe's.

    python benchmarks/hcig_step.py DATA [--batch 6 --rounds 3] [--set text.name=...]

The plain recipe is the same model and trainer, with torch-geometric's edge lists and every text padded to the
maximum. Both read the same batch from its files, with dropout off so that their gradients can be compared.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from plain import EdgeList, padded
from side_by_side import Step, compare, options
from torch import nn

from incongruity import Study
from incongruity.encoders.base import reader
from incongruity.models.graph import GraphReason
from incongruity.training.network import Network
from incongruity.training.trainer import Trainer


def make_plain(network: Network, texts: pd.Series) -> None:
    for graph in [each for each in network.modules() if isinstance(each, GraphReason)]:
        graph.first, graph.second = EdgeList(graph.first), EdgeList(graph.second)
    tower = network.towers["text"]
    tower.read = reader(tower.encoder, texts, padded(tower.encoder)).read


def make_step(plain: bool, batch: int, arguments: argparse.Namespace) -> Step:
    study = Study("paper", arguments.data, settings=[*arguments.set, f"schedule.batch_size={batch}"])
    corpus = study.corpora[study.ablated]
    train = study.splits(corpus)[0].train
    torch.manual_seed(0)
    network = Network(study.recipes["hcig"], corpus, corpus.main_task, train, study.device).eval()
    network.train = lambda mode=True: network
    if plain:
        make_plain(network, corpus.table["text"])
    trainer = Trainer(network, corpus.labels(), study.profile.schedule)
    # The trainer batches texts of like length, so this takes the middle ones. The plain recipe's are as long.
    rows = np.array_split(train[np.argsort(network.sizes[train], kind="stable")], 2)[1][:batch]
    print(f"batch {batch}: density {trainer.predict(rows).diagnostics['edge_density'].mean():.0%}")

    def run() -> dict[str, object]:
        loss = trainer.step(rows, rate=0.0)  # the weights stay, and so the graphs do
        parts = {**network.towers, "head": network.head}
        norms = {
            f"{name} gradient": nn.utils.get_total_norm([each.grad for each in part.parameters()])
            for name, part in parts.items()
        }
        trainer.optimiser.zero_grad()
        return {"loss": loss, **norms}

    return run


if __name__ == "__main__":
    parser = options(__doc__, batch=6, rounds=3)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    makers = {
        "plain": partial(make_step, True, arguments.batch, arguments),
        "ours": partial(make_step, False, arguments.batch, arguments),
        f"ours, batch {4 * arguments.batch}": partial(make_step, False, 4 * arguments.batch, arguments),
    }
    compare(makers, arguments.rounds, tolerance=0.05 if torch.cuda.is_available() else 1e-3)  # bfloat16
