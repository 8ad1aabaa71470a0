"""Copies of one text or picture: across splits, and under conflicting labels."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from incongruity.analysis.audit.finding import Finding, count, percent
from incongruity.data.corpus import Corpus

SPLIT_NAMES = {"train": "training", "val": "validation", "test": "test"}
NEAR = {
    "image": "resized, recompressed or barely altered",
    "video": "resized or re-encoded",
    "text": "differing only in case, punctuation, links, mentions, emoji or a few words",
}
LARGE_CLUSTER_SHARE, LARGE_CLUSTER_ROWS = 0.05, 20


def copy_findings(corpus: Corpus) -> Iterator[Finding]:
    table = corpus.table
    for modality in ["image"] * corpus.has_images + ["video"] * corpus.has_clips + ["text"]:
        near = table[f"{modality}_copies"]
        # Empty texts are no copies of each other, and each has a cluster of its own.
        exact = table.groupby([near, "text" if modality == "text" else f"{modality}_digest"]).ngroup()
        if corpus.has_official_splits:
            for pair in combinations(corpus.split_names, 2):
                yield from _across(corpus, pair, modality, exact, near)
        elif copies := int(near.duplicated().sum()):
            identical = int(exact.duplicated().sum())
            cluster_count = near[near.duplicated()].nunique()
            yield Finding(
                "duplicate",
                f"Another row's {modality} is repeated in {count(copies, 'row')} "
                f"({percent(copies / len(table))}), in {count(cluster_count, 'cluster')}: "
                f"{_kinds(identical, copies, modality)}. A random split would put copies on both sides. "
                "Keep each cluster in one fold, as this study does.",
                {"modality": modality, "rows": copies, "exact_rows": identical, "clusters": cluster_count},
            )
        yield from _find_large_cluster(corpus, modality)
        yield from _conflicts(pd.Series(corpus.labels()), modality, exact, near)


def shared_groups(corpus: Corpus) -> Finding | None:
    """The data's own groups, such as authors, that lie on both sides of its official split."""
    table = corpus.table
    if not corpus.has_official_splits or "given_group" not in table:
        return None
    first, last = (table["given_group"][table["split"] == corpus.split_names[at]] for at in (0, -1))
    tested, trained = last[last.isin(first)], first[first.isin(last)]
    if tested.empty:
        return None
    return Finding(
        "shared-group",
        f"Of the held-out rows, {len(tested):,} ({percent(len(tested) / len(last))}) share a group with "
        f"{len(trained):,} of the {len(first):,} training rows, which this study would leave out. Split by "
        "group with --split none, or if the groups do not matter, give --group none.",
        {"groups": tested.nunique(), "rows": len(tested), "training_rows": len(trained)},
    )


def find_templates(corpus: Corpus) -> Finding | None:
    """Return the finding on near-duplicate texts that count as distinct posts, or None if there are none."""
    if "text_template" not in corpus.table:
        return None
    sizes = corpus.table.groupby("text_template")["text_copies"].agg(["size", "nunique"])
    row_counts = sizes["size"][sizes["nunique"] > 1]
    return Finding(
        "templated-text",
        f"The texts of {count(row_counts.sum(), 'row')} are near-duplicates of "
        f"{count(len(row_counts), 'template')}, too few to hold any out. Scores hold for these templates "
        "only: test on independently written posts.",
        {"rows": int(row_counts.sum()), "templates": len(row_counts)},
    )


def _find_large_cluster(corpus: Corpus, modality: str) -> Iterator[Finding]:
    """Yield the cluster with the largest share of the table or of an official split, if it is large."""
    table = corpus.table
    scopes = table["split"] if corpus.has_official_splits else pd.Series("", table.index)
    sizes = table.groupby([scopes.rename("scope"), f"{modality}_copies"]).size()
    shares = (sizes / sizes.groupby("scope").transform("sum"))[sizes >= LARGE_CLUSTER_ROWS]
    large_shares = shares[shares >= LARGE_CLUSTER_SHARE]
    if large_shares.empty:
        return
    split, cluster = large_shares.idxmax()
    row_count, share = int(sizes[split, cluster]), float(large_shares.max())
    example_id = table["id"][(scopes == split) & (table[f"{modality}_copies"] == cluster)].min()
    scope = f"the {SPLIT_NAMES[split]} split" if split else "the table"
    yield Finding(
        "large-cluster",
        f"One cluster of duplicate {modality}s holds {count(row_count, 'row')}, {percent(share)} of {scope}, "
        f"among them id {example_id!r}. A score over all rows would largely measure that one post. Check "
        "whether it is spam or a placeholder, and keep one copy.",
        {"modality": modality, "split": split or None, "rows": row_count, "share": share, "id": example_id},
    )


def _across(
    corpus: Corpus, pair: tuple[str, str], modality: str, exact: pd.Series, near: pd.Series
) -> Iterator[Finding]:
    earlier, later = (corpus.table["split"] == name for name in pair)
    identical, alike = (keys[later & keys.isin(keys[earlier])] for keys in (exact, near))
    if alike.empty:
        return
    first, second = (SPLIT_NAMES[name] for name in pair)
    advice = (
        "A model can recall these. Keep their copies out of training, as this study does."
        if pair == (corpus.split_names[0], corpus.split_names[-1])
        else "Choose epochs and settings without these copies, as this study does."
    )
    yield Finding(
        "duplicate",
        f"The {first} split has the {modality} of {count(len(alike), f'{second} row')} "
        f"({percent(len(alike) / later.sum())}): {_kinds(len(identical), len(alike), modality)}. {advice}",
        {
            "modality": modality,
            "splits": list(pair),
            "shared": identical.nunique(),
            "exact_rows": len(identical),
            "rows": len(alike),
        },
    )


def _conflicts(labels: pd.Series, modality: str, exact: pd.Series, near: pd.Series) -> Iterator[Finding]:
    identical, alike = (labels.groupby(keys).agg(["size", "nunique"]) for keys in (exact, near))
    torn, exact_sets = alike[alike["nunique"] > 1], int((identical["nunique"] > 1).sum())
    if len(torn):
        rows, sets = int(torn["size"].sum()), (alike["size"] > 1).sum()
        yield Finding(
            "conflicting-labels",
            f"Labels conflict in {len(torn):,} of the {count(sets, 'set')} of posts with the same or nearly "
            f"the same {modality} ({rows:,} rows), and in {exact_sets:,} if only identical {modality}s "
            "count. Unless the posts' differences explain it, some of those labels are wrong: review them.",
            {"modality": modality, "exact_sets": exact_sets, "sets": len(torn), "rows": rows},
        )


def _kinds(identical: int, total: int, modality: str) -> str:
    kinds = {"identical": identical, NEAR[modality]: total - identical}
    return " and ".join(f"{number:,} {kind}" for kind, number in kinds.items() if number)
