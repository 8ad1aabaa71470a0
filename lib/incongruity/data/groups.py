"""Groups: the rows that no split may separate, from their duplicate clusters and the data's own groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.data.corpus import Corpus
from incongruity.data.duplicates import link_equal, name_clusters
from incongruity.data.splits import can_split
from incongruity.data.text_duplicates import TextClusters

CLUSTER_COLUMNS = ("text_copies", "image_copies", "video_copies", "given_group")
MAX_LINKED_SHARE = 0.25  # of the rows and of the data's own groups
# A cluster may be a template if it has this many distinct texts, and they are short or differ in label.
MIN_TEMPLATE_TEXTS, MAX_TEMPLATE_LETTERS = 4, 80
TEMPLATE_NOTE = (
    "The texts follow too few templates to split by template, so posts that differ in a word count as "
    "distinct. Scores hold for these templates only."
)


def name_groups(table: pd.DataFrame) -> pd.Series:
    """Return for each row the smallest id that shares a cluster with it, directly or through other rows.

    A few posts that many authors share can link most of the table into one group. Without official splits,
    such posts then link nothing, and the splits never score them.
    """
    links = [link_equal(table[column]) for column in CLUSTER_COLUMNS if column in table]
    groups = name_clusters(table["id"], np.concatenate(links))
    if "given_group" not in table or ("split" in table and table["split"].nunique() > 1):
        return groups
    given_shares = table["given_group"].groupby(groups).nunique() / table["given_group"].nunique()
    if np.minimum(given_shares, groups.value_counts(normalize=True)).max() <= MAX_LINKED_SHARE:
        return groups
    return name_clusters(table["id"], link_equal(table["given_group"]))


def separate_templated_texts(corpus: Corpus, text_clusters: TextClusters) -> Corpus:
    """Return `corpus`, with each template's texts as distinct posts if it cannot be split otherwise.

    Posts generated from a few templates are near-duplicates by any pairwise rule. Only the whole table tells
    them from copies: they make up most of a class, and leave it too few groups.
    """
    is_templated = pd.Series(_find_templated_rows(corpus, text_clusters))
    if is_templated.groupby(corpus.labels()).mean().max() <= 0.5 or can_split(corpus):
        return corpus
    separated = split_template_clusters(corpus, text_clusters)
    return separated if can_split(separated) else corpus


def split_template_clusters(corpus: Corpus, text_clusters: TextClusters) -> Corpus:
    """Return `corpus` with each template's cluster divided into its distinct texts."""
    copies = np.where(_find_templated_rows(corpus, text_clusters), text_clusters.exact, text_clusters.near)
    table = corpus.table.assign(
        text_copies=pd.factorize(copies)[0], text_template=corpus.table["text_copies"]
    )
    table["group"] = name_groups(table)
    return replace(corpus, table=table, notes=(*corpus.notes, TEMPLATE_NOTE))


def _find_templated_rows(corpus: Corpus, text_clusters: TextClusters) -> np.ndarray:
    by_cluster = pd.DataFrame(text_clusters._asdict()).assign(label=corpus.labels()).groupby("near")
    is_varied = by_cluster["exact"].transform("nunique") >= MIN_TEMPLATE_TEXTS
    is_short = by_cluster["letter_counts"].transform("mean") <= MAX_TEMPLATE_LETTERS
    has_mixed_labels = by_cluster["label"].transform("nunique") > 1
    return (is_varied & (is_short | has_mixed_labels)).to_numpy()
