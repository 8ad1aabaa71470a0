"""Which modality a model leans on: by HateFusion's one-hot gates, and by shuffling its inputs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.analysis.bootstrap import Estimate
from incongruity.analysis.probed import POST, Probed
from incongruity.analysis.scores import Comparison

BRANCHES = ("text", "image", "struct")
SAVED = tuple(f"{branch.title()} Saved" for branch in BRANCHES)
CATEGORIES = ("Convergent Correct", *SAVED, "Emergent Multimodal", "Fusion Failure")
UNSURE = (0.4, 0.6)


def with_taxonomy(comparison: Comparison) -> list[str]:
    """The models that have a gate, on a binary task."""
    return [
        m for m, rows in comparison.rows.items() if "only_text" in rows and rows["only_text"].notna().all()
    ]


def taxonomy(rows: pd.DataFrame) -> pd.Series:
    """Each prediction's category, by which branches are both confident and right when heard alone."""
    alone = rows[[f"only_{branch}" for branch in BRANCHES]].to_numpy()
    sure = np.where(rows[["label"]] == 1, alone >= UNSURE[1], alone <= UNSURE[0])
    names = np.select(
        [rows["pred"] != rows["label"], sure.sum(1) > 1, *sure.T],
        ["Fusion Failure", "Convergent Correct", *SAVED],
        "Emergent Multimodal",
    )
    return pd.Series(names, rows.index)


def shuffle_cost(probed: Probed, model: str, modality: str) -> Estimate:
    """What each metric loses when `modality` ("images" or "texts") comes from another post."""
    return probed.comparison.scores(model) - probed.scores(model, modality)


def reliance_on(probed: Probed, model: str, measure: str, modality: str) -> pd.DataFrame:
    """The model's test rows, with `prob` replaced by how much it relies on the "image" or the "text".

    By "shuffle", that is what the true class loses without it; by "gates", what it gets from that branch.
    """
    rows = probed.comparison.rows[model]
    if measure == "gates":
        return rows.assign(
            prob=rows[f"only_{modality}"].where(rows["label"] == 1, 1 - rows[f"only_{modality}"])
        )
    lost = probed.paired(model, f"{modality}s").groupby(POST)["drop"].mean()
    return rows.drop(columns="prob").join(lost.rename("prob"), on=POST)


def kinds(posts: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """For each row, which modality annotators found positive alone; NaN where they did not say."""
    names = {(0, 0): "neither", (1, 0): "text", (0, 1): "image", (1, 1): "both"}
    known = posts[["label_text", "label_image"]].itertuples(index=False, name=None)
    return rows["id"].map(dict(zip(posts.index, map(names.get, known), strict=True)))


def in_every_run(probed: Probed, *cases: tuple[int, str]) -> bool:
    """Whether each run of a binary task has test posts of each (label, kind)."""
    if "label_text" not in probed.posts or len(probed.comparison.classes) != 2:
        return False
    rows = next(iter(probed.comparison.rows.values()))
    runs = rows.assign(kind=kinds(probed.posts, rows)).groupby(["seed", "fold"])
    return all(set(cases) <= set(zip(run["label"], run["kind"], strict=True)) for _, run in runs)


def matches_annotators(probed: Probed, model: str, measure: str, modality: str) -> Estimate:
    """Of the posts that are positive in one modality alone: is reliance on `modality` higher on its own?

    See `roc_auc`. Each modality is scored apart, or a model that ignores the image would pass by its text.
    """
    rows = reliance_on(probed, model, measure, modality)
    kind = kinds(probed.posts, rows)
    one_sided = (rows["label"] == 1) & kind.isin(["text", "image"])
    rows = rows.assign(label=(kind == modality).astype(int))[one_sided]
    return replace(probed.comparison, rows={model: rows}).scores(model)


def only_as_a_pair(comparison: Comparison, posts: pd.DataFrame) -> Comparison:
    """The same models on the posts whose text and image are each harmless alone. Positives need both."""
    return replace(comparison, rows={m: r[kinds(posts, r) == "neither"] for m, r in comparison.rows.items()})
