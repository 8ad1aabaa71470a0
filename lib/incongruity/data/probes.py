"""Test posts with one thing changed, to see what a finished model's answer depends on.

Each function gives rows of the corpus table, with `probe` and `detail` saying what was done to them.
"""

from functools import lru_cache

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.counterfactuals import halves, mask_others, mask_terms, swap
from incongruity.data.features import OCR
from incongruity.data.lexicon import MASK, Lexicon

SHUFFLES = 3
# What goes with each modality. OCR text is read off the image.
MODALITIES = {"images": ["image", "image_digest", OCR], "texts": ["text"]}
# Annotators' labels for one modality alone, where a dataset has them, are the tasks `<task>_<this>`.
ALONE = ("text", "image")


def shuffled(posts: pd.DataFrame) -> pd.DataFrame:
    """Each post with another's image, and with another's text, `SHUFFLES` times. None keeps its own."""
    rng, parts = np.random.default_rng(0), []
    for repeat in range(SHUFFLES):
        ring, donor = rng.permutation(len(posts)), np.empty(len(posts), int)
        donor[ring] = np.roll(ring, 1)
        for probe, columns in MODALITIES.items():
            taken = {name: posts[name].to_numpy()[donor] for name in columns if name in posts}
            parts.append(posts.assign(probe=probe, detail=str(repeat), **taken))
    return pd.concat(parts)


def edited(posts: pd.DataFrame, lexicon: Lexicon, *, by_half: bool = False) -> pd.DataFrame:
    """Posts with their identity terms masked, with as many other words masked, and with each swap.

    `by_half` also masks only the terms that augmentation sees, and only those held out from it.
    """
    made = _edits(tuple(posts["text"]), lexicon, by_half)
    changed = {name: made[name].to_numpy() for name in ("probe", "detail", "text")}
    return posts.iloc[made["row"].astype(int)].assign(**changed)


@lru_cache(maxsize=16)  # every model is asked about the same folds
def _edits(texts: tuple[str, ...], lexicon: Lexicon, by_half: bool) -> pd.DataFrame:
    sets = {"all": lexicon} | (
        dict(zip(("seen", "held out"), halves(lexicon), strict=True)) if by_half else {}
    )
    edits = []
    for row, text in enumerate(texts):
        changed = {("mask", name): mask_terms(text, terms) for name, terms in sets.items()}
        changed["mask_random", "all"] = mask_others(text, changed["mask", "all"].count(MASK), lexicon) or text
        for word, other in lexicon.swaps:
            if word in text.lower():
                changed["swap", swap_name(word, other)] = swap(text, word, other)
        edits += [(row, *what, new) for what, new in changed.items() if new != text]
    return pd.DataFrame(edits, columns=["row", "probe", "detail", "text"])


def swap_name(word: str, other: str) -> str:
    return f"{word} → {other}"


def post_facts(corpus: Corpus, lexicon: Lexicon) -> pd.DataFrame:
    """The communities that each post names, by any term and by a held-out one; its one-modality labels."""
    table = corpus.table
    facts = {
        name: [terms.named_in(text) for text in table["text"]]
        for name, terms in (("communities", lexicon), ("held_out_communities", halves(lexicon)[1]))
    }
    alone = {f"label_{each}": f"label_{corpus.main_task}_{each}" for each in ALONE}
    labels = (
        {name: table[column] for name, column in alone.items()} if set(alone.values()) <= set(table) else {}
    )
    return pd.DataFrame({"id": table["id"], **facts, **labels})
