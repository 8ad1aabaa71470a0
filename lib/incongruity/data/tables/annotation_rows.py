"""Detection and merging of a table that has one row per annotator and post."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import pandas as pd

from incongruity.data.assemble import collapse
from incongruity.data.features import OCR
from incongruity.data.tables.media_index import MEDIA_SUFFIX
from incongruity.errors import DataError

# The column patterns match a name without its separators.
ANNOTATOR_NOUNS = (
    "annotator|annot|worker|turker|rater|coder|judge|labell?er|reviewer|moderator|assessor|contributor"
    "|participant|prolific"
)
ANNOTATOR_COLUMN = re.compile(
    rf"(anon|anonymi[sz]ed|hashed)?({ANNOTATOR_NOUNS})(user|display|full)?"
    r"(id|idx|pid|uid|uuid|name|email|login|number|no)?(hash|hashed)?"
    r"|(completed|annotated|labell?ed|rated)by"
)
# Annotation tools also call the annotator "user". That is evident only where one post id has several.
USER_COLUMN = re.compile(r"user(id|name)?")
ANNOTATION_METADATA_COLUMN = re.compile(
    rf".*({ANNOTATOR_NOUNS}|assignment|rating|confidence|rationale|reason|explanation|time|duration|seconds).*"
    r"|answer.+|.*date|.*edat|notes?|comments?|unnamed\d+|index|row(id|number)?|ip|trust"
)
CONTEXT_COLUMN = re.compile(r".*(context|parent|image|img|video|meme|title|caption|ocr)(id|name|text|url)?")
MAX_ANSWER_VALUES = 10  # distinct ones, in a column that holds the answer to another question
MIN_SHARED_ROW_SHARE = 0.5
MAX_SUPERSEDED_SHARE, MIN_SUPERSEDED_LIMIT = 0.05, 2


class AnnotationLayout(NamedTuple):
    """The index of each row's post, and the column of `rows` that names each row's annotator, if any."""

    post_indices: pd.Series
    annotator_column: str | None


def detect_annotation_layout(rows: pd.DataFrame, is_declared: bool) -> AnnotationLayout | None:
    """Return the layout if `rows` has a row per annotator and post, or None if it has a row per post.

    Rows of one post have the same content, split and id. Where every id is distinct, and so may identify
    the annotation, the content and the other per-post columns identify the post. Most rows must then share
    their post with another annotator.

    Args:
        rows: The table's rows.
        is_declared: Whether --votes says that each row's label is one vote, so that neither an annotator
            column nor a minimum share of rows is required.
    """
    ids = rows["id"].str.strip()
    has_repeated_ids = bool(ids[ids != ""].duplicated().any())
    names = {column: _normalize_column_name(column) for column in rows.filter(regex="^column_")}
    annotator_columns = [column for column, name in names.items() if ANNOTATOR_COLUMN.fullmatch(name)]
    user_columns = [column for column, name in names.items() if USER_COLUMN.fullmatch(name)]
    candidates = annotator_columns + (user_columns if has_repeated_ids or is_declared else [])
    if not (candidates or is_declared):
        return None

    keys = rows.filter(["image", "video"]).assign(text=collapse(rows["text"]))
    if has_repeated_ids:
        has_content = (keys != "").any(axis="columns")
        is_identified = has_content | ((ids != "") & ~ids.isin(ids[has_content]))
        keys["id"] = ids
    else:
        media_columns = [column for column in names if column == OCR or _holds_media_names(rows[column])]
        keys = keys.join(rows[media_columns])
        is_identified = (keys != "").any(axis="columns")
        other_columns = [column for column in names if column not in (*media_columns, *candidates)]
        post_columns = [column for column in other_columns if _is_post_column(rows, column, candidates)]
        keys = keys.join(rows.filter(["group", *post_columns]))
    # The distinct `source` keeps each row that nothing identifies apart from all others.
    keys = keys.join(rows.filter(["split"])).assign(source=rows["source"].mask(is_identified, ""))
    post_indices = keys.groupby(list(keys), sort=False).ngroup()

    min_share = 0.0 if has_repeated_ids or is_declared else MIN_SHARED_ROW_SHARE
    for column in candidates:
        if (rows[column].groupby(post_indices).transform("nunique") > 1).mean() > min_share:
            return AnnotationLayout(post_indices, column)
    if is_declared and post_indices.duplicated().any():
        return AnnotationLayout(post_indices, next(iter(annotator_columns), None))
    return None


def may_hold_annotations(rows: pd.DataFrame) -> bool:
    """Return whether rows of one file repeat a post's id, or its content with another annotator."""
    has_annotator_column = any(
        ANNOTATOR_COLUMN.fullmatch(_normalize_column_name(column)) for column in rows.filter(regex="^column_")
    )
    if not (has_annotator_column or rows["id"].duplicated().any()):
        return False
    if not (layout := detect_annotation_layout(rows, is_declared=True)):
        return False
    file_names = rows["source"].str.rpartition(" row ")[0]
    voters = rows[layout.annotator_column] if layout.annotator_column else rows["source"]
    return bool((voters.groupby([layout.post_indices, file_names]).nunique() > 1).any())


def _normalize_column_name(column: str) -> str:
    return re.sub(r"[\W_]", "", column.removeprefix("column_"))


def _holds_media_names(values: pd.Series) -> bool:
    return bool(values[values != ""].str.strip().str.contains(MEDIA_SUFFIX).mean() > 0.5)


def _is_post_column(rows: pd.DataFrame, column: str, annotator_columns: Sequence[str]) -> bool:
    """Return whether `column` describes the post, which is assumed without evidence of the contrary."""
    name = _normalize_column_name(column)
    if CONTEXT_COLUMN.fullmatch(name):
        return True
    if ANNOTATION_METADATA_COLUMN.fullmatch(name):
        return False
    return rows[column].nunique() > MAX_ANSWER_VALUES and not any(
        rows[column].groupby(rows[annotator]).nunique().max() == 1 for annotator in annotator_columns
    )


def _find_superseded_rows(
    rows: pd.DataFrame, layout: AnnotationLayout, vote_columns: Sequence[str]
) -> pd.Series:
    """Return which rows precede another by the same annotator on the same post.

    Raises:
        DataError: If they are too many to be revisions, and some of them have another label.
    """
    if not layout.annotator_column:
        return pd.Series(False, index=rows.index)
    keys = pd.DataFrame({"post": layout.post_indices, "annotator": rows[layout.annotator_column]})
    has_annotator = keys["annotator"] != ""
    is_superseded = keys.duplicated(keep="last") & has_annotator
    if is_superseded.sum() > max(MIN_SUPERSEDED_LIMIT, MAX_SUPERSEDED_SHARE * len(rows)):
        is_same_vote = keys.join(rows[list(vote_columns)].map(tuple)).duplicated(keep="last")
        if (is_conflicting := is_superseded & ~is_same_vote).any():
            raise DataError(
                f"In {is_superseded.sum():,} of the {len(rows):,} rows, such as "
                f"{rows['source'][is_conflicting].iloc[0]}, an annotator labels a post that they label again "
                "later, so the table may have a row per question or per label. Keep one row per post and "
                "annotator: put each question in its own column, and several labels in one list."
            )
    return is_superseded


def merge_annotations(
    rows: pd.DataFrame, layout: AnnotationLayout, vote_columns: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row per post, with the lists in each of `vote_columns` concatenated, and the notes."""
    post_indices, is_superseded = layout.post_indices, _find_superseded_rows(rows, layout, vote_columns)
    posts = rows[~post_indices.duplicated()].reset_index(drop=True)
    for column in vote_columns:
        vote_lists: list[list[list[str]]] = [[] for _ in range(len(posts))]
        for post_index, votes in zip(post_indices[~is_superseded], rows[column][~is_superseded], strict=True):
            vote_lists[post_index].append(votes)
        posts[column] = [list(chain.from_iterable(lists)) for lists in vote_lists]

    notes = [
        f"The table has a row per annotator: {len(rows):,} rows are the votes on {len(posts):,} posts. "
        "--votes none reads each row as a post."
    ]
    if is_superseded.any():
        notes.append(f"Of an annotator's votes on one post, the last counts: {is_superseded.sum():,} do not.")
    value_counts = rows.filter(regex="^column_(?!ocr$)").groupby(post_indices).nunique()
    if varying_columns := [column for column in value_counts if (value_counts[column] > 1).any()]:
        listed = ", ".join(column.removeprefix("column_") for column in varying_columns)
        notes.append(f"Columns that differ between the rows of a post are not audited: {listed}.")
    return posts.drop(columns=varying_columns), notes
