"""The default group of a table: a column that names an author, a speaker or a thread."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from incongruity.data.assemble import assemble
from incongruity.data.corpus import Corpus
from incongruity.data.duplicates import clusters, link_equal
from incongruity.data.posts import Posts
from incongruity.data.splits import FOLDS, can_split

# The kinds of group, in order of preference.
GROUP_NOUNS = (
    "author|user|poster|commenter|sender|account|uploader|creator|owner|screenname|handle",
    "speaker",
    "thread|conversation|conv|convo|dialog|dialogue|discussion|(?:link|submission)(?=id)",
)
# These match a column name without its separators.
GROUP_COLUMNS = [
    re.compile(
        r"(?:input|data|meta|metadata|snippet|toplevelcomment|post|tweet|comment|message|twitter|reddit"
        r"|original|from|anon|anonymi[sz]ed|hashed)*"
        rf"(?:{nouns})(?:channel|account|user|screen|full|display|nick)?"
        r"(?:(?P<id>id|idstr|uid|uuid|hash|key)|name|handle|login)?(?:hash|hashed|anon|anonymi[sz]ed)?"
    )
    for nouns in GROUP_NOUNS
]
PLACEHOLDER = re.compile(
    r"[\[(<]?(deleted|removed|deleted[ _]user|unknown|unknown[ _]user|unk|anonymous|anon|guest|redacted"
    r"|none|null|nan|na|#?n/a|missing|undefined|-1|-+|\?+)[\])>]?",
    re.IGNORECASE,
)
MIN_GROUPS_PER_CLASS = 16  # as cross-validation requires
MAX_JOINT_GROUP_SHARE = 1 / FOLDS  # of a group that a second column has enlarged


def get_group_preference(column: str) -> tuple[int, bool] | None:
    """Return the sort key of `column` as a default group, lowest first, or None if it names no group."""
    name = re.sub(r"[\W_]", "", column)
    for rank, pattern in enumerate(GROUP_COLUMNS):
        if match := pattern.fullmatch(name):
            return rank, not match["id"]
    return None


def clear_group_placeholders(values: pd.Series) -> pd.Series:
    """Return `values` in lower case, with "", which links no rows, for a placeholder such as "[deleted]"."""
    keys = {value: value.strip().casefold() for value in values.unique()}
    return values.map({value: "" if PLACEHOLDER.fullmatch(key) else key for value, key in keys.items()})


def assemble_with_default_group(posts: Posts) -> Corpus:
    """Return the corpus of `posts`, grouped by the author and thread columns that leave it splittable.

    An official split is never changed. The corpus's notes give the decision on each such column.
    """
    preferences = {
        name.removeprefix("column_"): preference
        for name in posts.rows.filter(regex="^column_")
        if (preference := get_group_preference(name.removeprefix("column_")))
    }
    # A column in which most rows have a value of their own prevents little leakage, so it comes last.
    sizes = {column: _count_group_sizes(posts.rows, column) for column in preferences}
    columns = sorted(
        (column for column in preferences if sizes[column].max() > 1),
        key=lambda column: (
            2 * sizes[column][sizes[column] > 1].sum() < len(posts.rows),
            preferences[column],
        ),
    )
    if not columns or "group" in posts.rows:
        return assemble(posts)

    ungrouped = assemble(posts) if "split" in posts.rows else None
    if ungrouped and ungrouped.has_official_splits:
        return _add_notes(ungrouped, [_describe_official_split(ungrouped, columns[0])])
    notes: list[str] = []
    for index, column in enumerate(columns):
        if not (obstacle := _check_group_counts(posts, _link_groups(posts.rows, [column]))):
            joint_columns = _select_joint_columns(posts, columns[index:])
            for used_columns in (joint_columns[:count] for count in range(len(joint_columns), 0, -1)):
                groups = _link_groups(posts.rows, used_columns)
                grouped = assemble(replace(posts, rows=posts.rows.assign(group=groups)))
                if not (obstacle := _check_grouped_corpus(grouped)):
                    return _add_notes(grouped, [*notes, *_describe_grouping(used_columns, columns[index:])])
        notes.append(
            f"Rows are not grouped by {column!r}, as {obstacle}. A model can learn each {column!r} in place "
            "of the task, which inflates its scores."
        )
    return _add_notes(ungrouped or assemble(posts), notes)


def _get_group_kind(column: str) -> int | None:
    preference = get_group_preference(column)
    return preference[0] if preference else None


def _link_groups(rows: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Return a key that rows share if a chain of equal values in any of `columns` links them."""
    keys = [clear_group_placeholders(rows[f"column_{column}"]) for column in columns]
    if len(keys) == 1:
        return keys[0]
    links = np.concatenate([link_equal(column_keys) for column_keys in keys])
    return pd.Series(clusters(len(rows), links), index=rows.index).astype(str)


def _select_joint_columns(posts: Posts, columns: Sequence[str]) -> list[str]:
    """Return the first of `columns`, and one of each other kind that links no oversized group with it."""
    selected = [columns[0]]
    max_size = max(MAX_JOINT_GROUP_SHARE * len(posts.rows), _count_group_sizes(posts.rows, columns[0]).max())
    for column in columns[1:]:
        if _get_group_kind(column) not in map(_get_group_kind, selected):
            groups = _link_groups(posts.rows, [*selected, column])
            if groups.value_counts().max() <= max_size and not _check_group_counts(posts, groups):
                selected.append(column)
    return selected


def _describe_grouping(used_columns: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return a note on `used_columns`, and one on each of `columns` whose kind of group is not among them."""
    notes = [
        f"Rows with the same {' or '.join(map(repr, used_columns))} are never both trained and tested on. "
        "--group names another column, and --group none turns that off."
    ]
    return notes + [
        f"Rows are not also grouped by {column!r}, as the groups would be too few or too large. A model can "
        f"learn each {column!r} in place of the task. --group {column!r} uses that column alone."
        for column in columns
        if _get_group_kind(column) not in map(_get_group_kind, used_columns)
    ]


def _add_notes(corpus: Corpus, notes: list[str]) -> Corpus:
    return replace(corpus, notes=(*corpus.notes, *notes))


def _count_group_sizes(rows: pd.DataFrame, column: str) -> pd.Series:
    return clear_group_placeholders(rows[f"column_{column}"]).value_counts().drop("", errors="ignore")


def _check_group_counts(posts: Posts, groups: pd.Series) -> str:
    """Return why `groups` are too few to split, or ""."""
    labels = posts.rows[f"label_{next(iter(posts.tasks))}"]
    groups, labels = groups[labels != ""], labels[labels != ""]
    for name, class_groups in groups.groupby(labels):
        group_count = class_groups[class_groups != ""].nunique() + (class_groups == "").sum()
        if group_count < MIN_GROUPS_PER_CLASS:
            return (
                f"cross-validation needs {MIN_GROUPS_PER_CLASS} groups in each class, and the class "
                f"{name!r} has {group_count}"
            )
    return ""


def _check_grouped_corpus(corpus: Corpus) -> str:
    """Return why `corpus` cannot be split once its duplicates have linked its groups, or ""."""
    if can_split(replace(corpus, faults=())):
        return ""
    return "too few groups of usable rows would remain for cross-validation"


def _describe_official_split(corpus: Corpus, column: str) -> str:
    groups, splits = clear_group_placeholders(corpus.table[f"column_{column}"]), corpus.table["split"]
    training, test = (groups[splits == corpus.split_names[index]] for index in (0, -1))
    shared_count = (test.isin(training) & (test != "")).sum()
    note = f"The official split is kept, and rows are not grouped by {column!r}."
    if not shared_count:
        return f"{note} No test row shares its value with a training row."
    return (
        f"{note} {shared_count:,} of the {len(test):,} test rows share their value with a training row, "
        f"which can inflate scores. --group {column!r} excludes those training rows, and --split none splits "
        "by group."
    )
