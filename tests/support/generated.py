"""Tables in which nothing but the words' meaning could give the label."""

import numpy as np
import pandas as pd

DESIGNS = {
    "balanced": {"rows": 300},
    "10 % positive": {"rows": 300, "positive": 0.1},
    "four classes": {"rows": 300, "classes": 4},
    "official splits": {"rows": 900, "official": True},
    "25 authors": {"rows": 300, "authors": 25},
}


def clean_table(seed, rows=600, classes=2, positive=0.5, official=False, authors=None):
    """With `authors`, each writes alike and leans to a class, which only a careless test takes for a leak."""
    rng = np.random.default_rng(seed)
    author = rng.integers(authors, size=rows) if authors else np.arange(rows)
    shares = [1 - positive, *[positive / (classes - 1)] * (classes - 1)]
    leaning = rng.choice(classes, author.max() + 1, p=shares)[author]
    lengths = rng.integers(4, 30, author.max() + 1)[author]
    words = np.array([f"w{number}" for number in range(3000)] + ["#tag", "😂", ""] * 40)
    table = pd.DataFrame(
        {
            "id": (10**17 + rng.permutation(20 * rows)[:rows]).astype(str),
            "text": [" ".join(["post", *rng.choice(words, length)]) for length in lengths],
            "label": np.where(rng.random(rows) < 0.8, leaning, rng.choice(classes, rows, p=shares)),
            "platform": rng.choice(list("abcde"), rows),
            "user": rng.integers(rows // 3, size=rows),
            "likes": rng.geometric(0.01, rows),
        }
    )
    if authors:
        table["group"] = author
    if official:
        table["split"] = rng.choice(["train", "val", "test"], rows, p=[0.5, 0.1, 0.4])
    return table


def generate_posts(post_count, min_words=14, max_words=30, seed=0):
    """Return unrelated posts whose words follow Zipf's law."""
    rng = np.random.default_rng(seed)
    words = np.array([f"word{index}" for index in range(30_000)], object)
    cumulative = np.cumsum(1 / np.arange(1, len(words) + 1))
    return [
        " ".join(words[np.searchsorted(cumulative, cumulative[-1] * rng.random(length))])
        for length in rng.integers(min_words, max_words + 1, post_count)
    ]


def edit_words(text, edit_count, rng):
    """Return `text` with `edit_count` random words inserted, deleted or replaced."""
    words = text.split()
    for _ in range(edit_count):
        index, (removed, added) = rng.integers(len(words)), [(0, 1), (1, 0), (1, 1)][rng.integers(3)]
        words[index : index + removed] = [f"new{rng.integers(10**4)}"] * added
    return " ".join(words)


def generate_labelled_posts(row_count, signal=0.3, positive_share=0.5, seed=0):
    """Distinct posts of 12 words. Each of four cue words is `signal` more probable in a positive post."""
    rng = np.random.default_rng(seed)
    labels = (rng.permutation(row_count) < positive_share * row_count).astype(int)
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (500, 4))
    words = rng.choice(["".join(word) for word in letters], (row_count, 12))
    has_cue = rng.random((row_count, 4)) < 0.1 + signal * labels[:, None]
    words[:, :4] = np.where(has_cue, ["kite", "blue", "post", "near"], words[:, :4])
    texts = [" ".join(rng.permutation(row)) for row in words]
    return pd.DataFrame({"id": np.arange(row_count).astype(str), "text": texts, "label": labels})
