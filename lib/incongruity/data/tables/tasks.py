"""Derivation of a table's tasks, and of each post's labels, from its label and vote columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import pandas as pd

from incongruity.data.posts import Task
from incongruity.data.tables.annotation_rows import (
    detect_annotation_layout,
    may_hold_annotations,
    merge_annotations,
)
from incongruity.data.tables.columns import NONE, Options
from incongruity.data.tables.labels import (
    LabelMapping,
    LabelOptions,
    create_task,
    map_label_cells,
    map_labels,
)
from incongruity.data.tables.list_cells import parse_vote_cells
from incongruity.data.tables.placeholders import is_placeholder_like
from incongruity.data.tables.spelling import get_label_key
from incongruity.data.tables.votes import TIED_VOTES, find_majority, reject_count_columns
from incongruity.errors import DataError


class LabelledRows(NamedTuple):
    """A row per post, whose `label_<task>` and `votes` hold class names; the tasks; and the notes."""

    rows: pd.DataFrame
    tasks: dict[str, Task]
    notes: list[str]


def resolve_labels(
    rows: pd.DataFrame,
    column_by_task: Mapping[str, str],
    vote_columns: Sequence[str],
    options: Options,
    table_name: str,
) -> LabelledRows:
    """Return `rows` with their labels resolved to classes, and the tasks.

    Args:
        rows: The rows as read. `label_<task>` has a label column's cells, and `votes` a tuple of cells.
        column_by_task: The name of each task's column, the main task first. If the main task has no
            `label_<task>` in `rows`, the majority of `votes` supplies it.
        vote_columns: The names of the columns in `votes`.
        options: The table's options.
        table_name: The table's name.
    """
    rows, notes = rows.copy(), list[str]()
    main_task = next(iter(column_by_task))
    label_options = LabelOptions(table_name, *map(options.values, ("positive", "missing", "keep")))
    mappings: dict[str, LabelMapping] = {}
    for task, column in column_by_task.items():
        if f"label_{task}" in rows:
            cells = rows[f"label_{task}"]
            cells = cells.mask(cells.isin(_find_withheld_labels(cells, rows, label_options, notes)), "")
            task_options = label_options if task == main_task else replace(label_options, positive=())
            mappings[task] = map_label_cells(column, cells.value_counts(sort=False).to_dict(), task_options)
            rows[f"label_{task}"] = cells.map(mappings[task].class_by_value)

    vote_column_by_task = {}  # of the tasks whose label is a majority
    has_vote_per_row = False
    if vote_columns:
        reject_count_columns(rows["votes"], vote_columns)
        known_labels = mappings[main_task].class_by_value if main_task in mappings else {}
        votes = _parse_votes(rows["votes"], vote_columns[0], known_labels)
        has_vote_per_row = list(vote_columns) == [column_by_task[main_task]] and max(map(len, votes)) == 1
        if main_task not in mappings:
            all_votes = pd.Series(votes, index=rows.index).explode().dropna()
            if withheld := _find_withheld_labels(all_votes, rows, label_options, notes):
                votes = [[vote for vote in row_votes if vote not in withheld] for row_votes in votes]
            vote_counts = Counter(chain.from_iterable(votes))
            mappings[main_task] = map_labels(column_by_task[main_task], vote_counts, label_options)
            vote_column_by_task[main_task] = "votes"
        rows["votes"] = _map_votes(votes, mappings[main_task], notes)
    _require_named_labels(label_options, list(mappings.values()))

    if options.values("votes") != [NONE] and (layout := detect_annotation_layout(rows, has_vote_per_row)):
        for task in column_by_task:
            if task not in vote_column_by_task:
                rows[f"label_{task}"] = [[label] if label else [] for label in rows[f"label_{task}"]]
                vote_column_by_task[task] = f"label_{task}"
        if not vote_columns:
            rows["votes"] = rows[f"label_{main_task}"]
        rows, merge_notes = merge_annotations(rows, layout, list({"votes", *vote_column_by_task.values()}))
        notes += merge_notes
    elif has_vote_per_row and main_task in vote_column_by_task:
        example = max(chain.from_iterable(votes), key=len)
        raise DataError(
            f"No post has more than one vote in {vote_columns[0]!r}, which holds {example[:60]!r}. If a cell "
            "holds several votes, separate them with commas, semicolons or bars. If it holds the post's "
            "label, give --label in place of --votes. If each row is a vote, name the post's id with --id."
        )
    elif not options.values("votes") and may_hold_annotations(rows):
        notes.append(
            "Some rows repeat a post. If each is an annotator's vote, "
            f"--votes {column_by_task[main_task]!r} merges them by majority."
        )

    tasks = {}
    for task, column in column_by_task.items():
        notes += mappings[task].notes
        if task in vote_column_by_task:
            votes = rows[vote_column_by_task[task]].tolist()
            rows[f"label_{task}"] = [find_majority(post_votes) for post_votes in votes]
            is_tied = (rows[f"label_{task}"] == "") & pd.Series(map(bool, votes), index=rows.index)
            notes.append(_describe_majority(column, int(is_tied.sum())))
            if task == main_task:
                rows["reason"] = is_tied.map({True: TIED_VOTES, False: ""})
        class_counts = rows[f"label_{task}"].value_counts().to_dict()
        tasks[task], task_notes = create_task(column, class_counts, mappings[task])
        notes += task_notes
    if main_task in vote_column_by_task:  # a value that wins no majority is not a class
        classes = {name: name for name in tasks[main_task].classes}
        rows["votes"] = _map_votes(rows["votes"].tolist(), LabelMapping(classes), notes)
    return LabelledRows(rows, tasks, notes)


def _find_withheld_labels(
    labels: pd.Series, rows: pd.DataFrame, options: LabelOptions, notes: list[str]
) -> set[str]:
    """Return the placeholders that fill the validation or test split and occur in no split with other labels.

    The index of `labels` gives the row of each in `rows`, and may repeat.
    """
    if "split" not in rows:
        return set()
    pairs = pd.DataFrame({"label": labels, "split": rows["split"].loc[labels.index]}).drop_duplicates()
    pairs = pairs[(pairs["label"] != "") & (pairs["split"] != "")]
    is_filled = ~pairs["split"].duplicated(keep=False) & (pairs["split"] != "train")
    named_keys = {get_label_key(name) for name in (*options.keep, *options.missing, *options.positive)}
    withheld = {
        label
        for label in set(pairs["label"][is_filled]) - set(pairs["label"][~is_filled])
        if is_placeholder_like(label) and get_label_key(label) not in named_keys
    }
    for label in sorted(withheld):
        splits = " and ".join(pairs["split"][pairs["label"] == label])
        notes.append(
            f"Every {splits} row has the label {label!r}, which no other row has, so it is read as no label."
        )
    return withheld


def _parse_votes(cell_tuples: pd.Series, column: str, known_labels: Mapping[str, str]) -> list[list[str]]:
    votes_by_cell = parse_vote_cells(column, set(chain.from_iterable(cell_tuples)), known_labels)
    return [[vote for cell in row_cells for vote in votes_by_cell[cell] if vote] for row_cells in cell_tuples]


def _map_votes(votes: Sequence[list[str]], mapping: LabelMapping, notes: list[str]) -> list[list[str]]:
    """Return each row's votes as class names, without the abstentions, which a note counts."""
    class_by_key = {get_label_key(value): name for value, name in mapping.class_by_value.items()}
    class_by_key = {get_label_key(name): name for name in class_by_key.values()} | class_by_key
    class_by_vote = {vote: class_by_key.get(get_label_key(vote)) for vote in set(chain.from_iterable(votes))}
    mapped = [[name for vote in row_votes if (name := class_by_vote[vote])] for row_votes in votes]
    if abstention_count := sum(map(len, votes)) - sum(map(len, mapped)):
        notes.append(f"Votes that name no class count as abstentions: {abstention_count:,}.")
    return mapped


def _describe_majority(column: str, tie_count: int) -> str:
    note = f"The label is the majority of the votes in {column!r}."
    if tie_count:
        note += (
            f" Posts whose votes tie have no label: {tie_count:,}. Scores without these disputed posts are "
            "optimistic."
        )
    return note


def _require_named_labels(options: LabelOptions, mappings: Sequence[LabelMapping]) -> None:
    """Raise `DataError` if --missing or --keep names a value that no label column holds."""
    if not (options.missing or options.keep):
        return
    values = [value for mapping in mappings for value in mapping.class_by_value]
    values += [name for mapping in mappings for name in mapping.class_by_value.values()]
    keys = {get_label_key(value) for value in values}
    for option, labels in (("missing", options.missing), ("keep", options.keep)):
        for label in labels:
            if get_label_key(label) not in keys:
                listed = ", ".join(sorted({value[:30] for value in values if value})[:20])
                raise DataError(f"--{option} names {label!r}, and the labels are: {listed}.")
