"""Posts that lack the main task's label and have another's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.data.cluster_limits import COPY_COLUMNS
from incongruity.data.corpus import MISSING, Corpus
from incongruity.data.splits import Split


def with_partly_labelled(
    corpus: Corpus, split: Split, tasks: list[str], main: Split | None = None
) -> tuple[Corpus, Split]:
    """Those labelled for one of `tasks` join the training rows, unless they go with held-out ones.

    `main` is the same split for the main task, whose held-out rows count for every task alike.
    """
    main = main or split
    wide = corpus.with_partial
    if wide is None:
        return corpus, split
    held = corpus.table["id"].iloc[np.concatenate([main.val, main.test])]
    usable = (wide[f"label_{corpus.main_task}"] == MISSING) & ~wide["id"].isin(corpus.table["id"])
    for column in wide.filter(["group", *COPY_COLUMNS]):
        usable &= ~wide[column].isin(wide[column][wide["id"].isin(held)])
    usable &= (wide[[f"label_{task}" for task in tasks]] != MISSING).any(axis=1)
    if "split" in wide:
        usable &= wide["split"] == corpus.split_names[0]
    if not usable.any():
        return corpus, split
    table = pd.concat([corpus.table, wide[usable]], ignore_index=True)
    train = np.concatenate([split.train, np.arange(len(corpus.table), len(table))])
    return replace(corpus, table=table, with_partial=None), replace(split, train=train)
