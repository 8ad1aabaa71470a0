"""`predict` on two-megapixel JPEGs, beside the model's bare encoders on the same posts, already decoded.

    python benchmarks/predicting.py MODEL [--posts 2000 --times 10]

MODEL is what `incongruity train` saved. A third run has `times` as many rows, to show its memory.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from side_by_side import Step, compare, options
from stand_ins import write_posts

from incongruity import Model
from incongruity.encoders.cache import batch_size
from incongruity.training.towers import in_chunks
from incongruity.training.trainer import default_device


def bare(model: Path, table: Path) -> Step:
    posts, device, batches = pd.read_csv(table), default_device(), []
    posts["image"] = [str(table.parent / name) for name in posts["image"]]
    for config in Model(model).recipe.encoders.values():
        encoder, items = config.load().to(device).eval(), posts[config.column].to_numpy(object)
        order = np.argsort(encoder.lengths(items), kind="stable")
        batches += [
            (encoder, encoder.prepare(part)) for part in in_chunks(items[order], batch_size(config, device))
        ]

    @torch.inference_mode()
    def run() -> dict:
        for encoder, inputs in batches:
            encoder(*(tensor.to(device) for tensor in inputs))
        return {}

    return run


def whole(model: Path, table: Path) -> Step:
    loaded = Model(model)

    def run() -> dict:
        assert not loaded.write(table, table.with_name("scores.parquet")).unscored
        return {}

    return run


if __name__ == "__main__":
    parser = options(__doc__, posts=2000, times=10)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        table = write_posts(Path(folder), arguments.posts, pixels=(1632, 1224))
        makers = {
            "bare encoders": partial(bare, arguments.model, table),
            "predict": partial(whole, arguments.model, table),
        }
        if arguments.times > 1:
            pd.concat([pd.read_csv(table)] * arguments.times).to_csv(
                longer := table.with_stem("longer"), index=False
            )
            makers[f"predict, {arguments.times} times"] = partial(whole, arguments.model, longer)
        compare(makers, rounds=0, tolerance=0)
