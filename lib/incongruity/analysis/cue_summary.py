"""The structured features and the identity lexicon, as they turn out on a dataset."""

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.features import FEATURES, candidates
from incongruity.data.lexicon import WORD, Lexicon
from incongruity.data.splits import Split
from incongruity.encoders.cues import CueConfig, CueScaler


def selection(corpus: Corpus, splits: list[Split]) -> pd.DataFrame:
    """A row per fold and feature: its `correlation` on the training rows, and whether it is `selected`."""
    values, parts = candidates(corpus.table, corpus.keywords), []
    for fold, train in {split.fold: split.train for split in splits}.items():
        scaler = CueScaler().fit(
            values.to_numpy()[train], corpus.labels()[train], CueConfig().min_correlation
        )
        fitted = {name: getattr(scaler, name).numpy() for name in ("correlation", "selected")}
        supplied = values.notna().all().to_numpy()
        parts.append(
            pd.DataFrame(
                {"fold": fold, "feature": FEATURES, "supplied": supplied, "rows": len(train), **fitted}
            )
        )
    return pd.concat(parts, ignore_index=True)


def coverage(corpus: Corpus, lexicon: Lexicon, rows: np.ndarray) -> dict[str, float | int]:
    """Of these rows: the share of posts and of words that are hits, and the number of terms that occur."""
    texts = corpus.table["text"].iloc[rows]
    hits = [[hit[0].lower() for hit in lexicon.hits(text)] for text in texts]
    laden, positive = np.array([bool(each) for each in hits]), corpus.labels()[rows] == 1
    by_class = {"of positive posts": laden[positive].mean(), "of negative posts": laden[~positive].mean()}
    return {
        "terms that occur": len({word for each in hits for word in each}),
        "words that are terms": sum(map(len, hits)) / max(sum(len(WORD.findall(text)) for text in texts), 1),
        "posts with a term": float(laden.mean()),
        **(by_class if len(corpus.tasks[corpus.main_task]) == 2 else {}),
    }
