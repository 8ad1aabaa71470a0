"""From a reader's rows to a corpus: what is done to every dataset alike."""

from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.data.clip_cache import check_clips
from incongruity.data.corpus import MISSING, SPLITS, Corpus
from incongruity.data.duplicates import clusters, link_equal, same_clip, same_picture
from incongruity.data.features import OCR
from incongruity.data.groups import name_groups, separate_templated_texts, split_template_clusters
from incongruity.data.media import check_images
from incongruity.data.posts import Posts, Task
from incongruity.data.text_duplicates import TextClusters, cluster_texts
from incongruity.errors import DataError


def collapse(texts: pd.Series) -> list[str]:
    """Stray spaces alone predict MMSD's label, so no model may see them."""
    return [" ".join(text.split()) for text in texts]


def assemble(posts: Posts) -> Corpus:
    """Check the rows, move the unusable ones to the ledger, and cluster the duplicates."""
    corpus = separate_templated_texts(*_assemble(posts, [next(iter(posts.tasks))]))
    if len(posts.tasks) > 1 and (corpus.ledger["reason"] == "no label").any():
        labelled = posts.rows[[f"label_{task}" for task in corpus.post_tasks]] != ""
        unlabelled = corpus.ledger["source"][corpus.ledger["reason"] == "no label"]
        if (labelled.any(axis=1) & posts.rows["source"].isin(unlabelled)).any():
            partial, text_clusters = _assemble(posts, corpus.post_tasks)
            if "text_template" in corpus.table:
                partial = split_template_clusters(partial, text_clusters)
            return replace(corpus, with_partial=partial.table)
    return corpus


def _assemble(posts: Posts, needed: list[str]) -> tuple[Corpus, TextClusters]:
    """A row must have a label for one of the tasks `needed`."""
    if posts.rows.empty:
        raise DataError(f"{posts.name} has no rows.")
    rows, main = posts.rows.reset_index(drop=True), next(iter(posts.tasks))
    table = pd.DataFrame({"id": rows["id"].str.strip(), "raw_text": rows["text"]})
    table["text"] = collapse(rows["text"])
    table = table.join(rows.filter(regex="^(split$|image$|video$|agreement$|column_)"))
    for name, task in posts.tasks.items():
        table[f"label_{name}"] = task.encode(rows[f"label_{name}"], rows["source"])
    if "votes" in rows:
        table = table.join(_count_votes(rows, posts.tasks[main]))

    reason = rows["reason"].copy() if "reason" in rows else pd.Series("", index=rows.index)
    if "unreadable" in rows:
        reason = rows["unreadable"].where(rows["unreadable"] != "", reason)
    reason[(reason == "") & (table[[f"label_{task}" for task in needed]] == MISSING).all(axis=1)] = "no label"
    reason[(reason == "") & (table["id"] == "")] = "no id"
    if "split" in table:
        reason[(reason == "") & (table["split"] == "")] = "no split"
    checks = clips = None
    if "video" in table:
        clips = pd.DataFrame(check_clips(table["video"].where(reason == "", "").tolist()))
        table["video_digest"], table["video_seconds"] = clips["digest"], clips["seconds"]
        reason = reason.where(reason != "", clips["fault"])
    if "image" in table:
        checks = check_images(table["image"].where(reason == "", "").tolist())
        table["image_digest"], table["image_format"] = checks.digests, checks.formats
        table[["image_width", "image_height", "image_bytes"]] = checks.sizes
        reason = reason.where(reason != "", checks.faults)
    repeats = _repeats(table[reason == ""])
    reason[repeats] = "repeated id"

    kept = (reason == "").to_numpy()
    if not kept.any():
        raise DataError(f"{posts.name} has no usable row. Dropped: {reason.value_counts().to_dict()}.")
    ledger = pd.DataFrame(
        {
            "source": rows["source"],
            "id": table["id"],
            "split": table.get("split", ""),
            "label": table[f"label_{main}"].map(dict(enumerate(posts.tasks[main].classes))).fillna(""),
            "reason": reason,
        }
    )[~kept].reset_index(drop=True)
    faults = []
    if len(repeats) and not posts.repeats_allowed:
        faults += _describe_repeated_ids(posts.name, table[kept | table.index.isin(repeats)], rows["source"])

    table = table[kept].reset_index(drop=True)
    if (classes := posts.tasks[main].classes) and table[f"label_{main}"].nunique() == 1:
        only = classes[table.at[0, f"label_{main}"]]
        faults.append(f"{posts.name} has only one class, {only!r}. A model needs posts of at least two.")
    # Where a post has no text, the words on its image are all that DGP reads.
    text_clusters = cluster_texts(table["text"].where(table["text"] != "", table.get(OCR, "")))
    if posts.synthetic or _is_test_suite(rows):  # their posts differ in a word by design
        text_clusters = text_clusters._replace(near=text_clusters.exact)
    links = {"text": link_equal(pd.Series(text_clusters.near))}
    if checks is not None:
        links["image"] = same_picture(table, checks.thumbnails[kept])
    if clips is not None:
        links["video"] = same_clip(
            table, *(np.stack(clips[name][kept]) for name in ("thumbnail", "envelope"))
        )
    for modality, pairs in links.items():
        table[f"{modality}_copies"] = clusters(len(table), pairs)
    if "group" in rows:
        given_links = link_equal(rows["group"][kept].str.strip().str.casefold())
        table["given_group"] = clusters(len(table), given_links)
    table["group"] = name_groups(table)
    tasks = {name: task.classes for name, task in posts.tasks.items()}
    facts = (posts.synthetic, posts.notes, tuple(faults), posts.numbered, posts.keywords, posts.printed)
    return Corpus(posts.name, table, ledger, tasks, *facts), text_clusters


def _is_test_suite(rows: pd.DataFrame) -> bool:
    """Return whether the data has only test rows and groups them itself, as HateCheck does by template."""
    return "group" in rows and "split" in rows and bool((rows["split"] == "test").all())


def _count_votes(rows: pd.DataFrame, task: Task) -> pd.DataFrame:
    votes = task.encode(rows["votes"].explode().fillna("").astype(str), rows["source"])
    return pd.DataFrame(
        {f"votes_{code}": (votes == code).groupby(level=0).sum() for code in range(len(task.classes))}
    )


def _describe_repeated_ids(dataset_name: str, table: pd.DataFrame, sources: pd.Series) -> list[str]:
    """Return the fault if `table` repeats an id, except in identical rows of two files of one split."""
    table = table[table["id"].duplicated(keep=False)]
    file_names = sources[table.index].str.rpartition(" row ")[0]
    post_columns = ["id", *table.filter(regex="^(text|split|image_digest|video_digest)$")]
    row_columns = [*post_columns, *table.filter(regex="^label_")]
    is_overlap = table.duplicated(row_columns) & ~table.assign(file=file_names).duplicated(["id", "file"])
    table = table[~is_overlap]
    repeats = _repeats(table)
    if repeats.empty:
        return []
    repeated_id = table.at[repeats[0], "id"]
    first, second = table.index[table["id"] == repeated_id][:2]
    advice = "Give each post its own, or number the rows with --id none."
    is_same_post = table.loc[[first, second]].duplicated(post_columns).any()
    if is_same_post and file_names[first] != file_names[second]:
        advice = (
            f"The files overlap and their labels differ: skip one with --splits '{file_names[second]}=none'."
        )
    return [
        f"{dataset_name}: the id {repeated_id!r} is repeated, in {sources[first]} and {sources[second]}; "
        f"{len(repeats):,} of the rows repeat an id. {advice}"
    ]


def _repeats(table: pd.DataFrame) -> pd.Index:
    """Rows whose id stands earlier, or in a later split: a test row is never the one to go."""
    if "split" in table and not table.empty:
        table = table.sort_values("split", key=lambda split: -split.map(SPLITS.index), kind="stable")
    return table.index[table["id"].duplicated()]
