"""The passes of encoders over whole datasets that some runs need, and what each costs for one post."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import torch

from incongruity.data.corpus import Corpus
from incongruity.encoders.base import EncoderConfig, reader
from incongruity.encoders.cache import encode_batch
from incongruity.encoders.lora import Adapted, LoraConfig
from incongruity.encoders.objects import ObjectsConfig
from incongruity.encoders.pooled import PooledEncoderConfig
from incongruity.encoders.states import States
from incongruity.encoders.text import TextConfig, tokenizer_of
from incongruity.training.inputs import below_adapter, is_cached
from incongruity.training.runs import Run

TEXTS = 500  # whose mean length stands for a dataset's


class Pass(NamedTuple):
    """Through the "whole" encoder, or its "lower" or "upper" layers. An adapter's `owner` trained it."""

    config: EncoderConfig
    corpus: Corpus
    part: Literal["whole", "lower", "upper"]
    owner: object = None


class Measured(NamedTuple):
    """The width, and the bytes of the adapter or else of all weights. By part, bytes and seconds a unit."""

    width: int
    weights: int
    bytes: dict[str, float]
    seconds: dict[str, float]


def passes(runs: Iterable[Run]) -> list[Pass]:
    """Each once. A dataset with copies added, or with other spacing, counts as the dataset."""
    found: dict[tuple, Pass] = {}
    for run in runs:
        for role, config in run.recipe.encoders.items():
            own = []
            if isinstance(config, LoraConfig):
                if config.layers:
                    own.append(Pass(below_adapter(config), run.corpus, "lower"))
                if not config.tuned:
                    own.append(
                        Pass(config, run.corpus, "upper" if config.layers else "whole", _owner(run, role))
                    )
            elif is_cached(config):
                own.append(Pass(config, run.corpus, "whole"))
            for each in own:
                found.setdefault((each.config, each.corpus.name, each.part, each.owner), each)
    return list(found.values())


def _owner(run: Run, role: str) -> tuple[str, int, int]:
    while run.start and not (run.recipe.trains and run.recipe.encoders[role].tuned):
        run = run.start
    return run.recipe.name, run.split.seed, run.split.fold


def units(config: EncoderConfig, corpus: Corpus) -> float:
    """The dataset's size for this encoder: its tokens, or its pictures or clips."""
    distinct = corpus.table[config.identity_column].drop_duplicates()
    if not isinstance(config, TextConfig):
        return len(distinct)
    return len(distinct) * float(
        np.mean(tokenizer_of(config).lengths(distinct[:: len(distinct) // TEXTS + 1].tolist()))
    )


def stored_units(config: EncoderConfig, corpus: Corpus) -> float:
    """A pooled encoder stores as much for a long text as for a short one."""
    return len(corpus.table) if isinstance(config, PooledEncoderConfig) else units(config, corpus)


def plainest(config: EncoderConfig) -> EncoderConfig:
    """Variants that cost the same are measured once."""
    config = below_adapter(config) if isinstance(config, LoraConfig) else replace(config, tuned=False)
    return replace(config, lowercase=False) if isinstance(config, TextConfig) else config


def measure(config: EncoderConfig, corpus: Corpus, device: torch.device, posts: int) -> Measured:
    """By running the encoder on a batch of this many posts of middling length."""
    encoder = config.load().to(device).eval()
    items = corpus.table[config.column].drop_duplicates()
    middle = items.iloc[np.argsort(items.str.len().to_numpy(), kind="stable")[len(items) // 2 :][:posts]]
    some = replace(corpus, table=corpus.table.loc[middle.index])

    def cost(forward: Callable[..., States] | None) -> tuple[float, float]:
        source, rows = reader(encoder, middle, forward), np.arange(len(middle))
        encode_batch(source, rows)  # the first batch also chooses kernels
        began = time.perf_counter()
        stored = sum(row.nbytes for row in encode_batch(source, rows))
        return stored / stored_units(config, some), (time.perf_counter() - began) / units(config, some)

    sizes, seconds = {}, {}
    sizes["whole"], seconds["whole"] = cost(None)
    width = encoder.measure_width()
    if isinstance(config, ObjectsConfig):  # these few pictures may have no object
        sizes["whole"] = 2 * width * (config.regions.count + 1)
    if isinstance(encoder, Adapted) and encoder.config.layers:
        sizes["lower"], seconds["lower"] = cost(encoder.lower)
        sizes["upper"], seconds["upper"] = sizes["whole"], max(seconds["whole"] - seconds["lower"], 0)
    trainable = encoder.adapter if isinstance(encoder, Adapted) else encoder
    return Measured(width, sum(weight.nbytes for weight in trainable.parameters()), sizes, seconds)
