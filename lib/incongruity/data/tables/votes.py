"""Majority voting, and the validation of vote columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import pandas as pd

from incongruity.errors import DataError

TIED_VOTES = "tied votes"
# The variance of the row sums over the sum of the columns' variances is at least 1 for annotators who agree
# no less than by chance, and near 0 for counts of a fixed number of votes.
MAX_COUNT_VARIANCE_RATIO, MIN_COUNT_ROWS = 0.5, 10


def find_majority(votes: Sequence[str]) -> str:
    """Return the most frequent of `votes`, or "" if there is a tie or no vote."""
    ranked = Counter(votes).most_common(2)
    if not ranked or (len(ranked) == 2 and ranked[0][1] == ranked[1][1]):
        return ""
    return ranked[0][0]


def reject_count_columns(cell_tuples: pd.Series, columns: Sequence[str]) -> None:
    """Raise `DataError` if each of the vote `columns` counts the votes for a class."""
    complete_rows = [cells for cells in cell_tuples if len(cells) > 1 and all(cells)]
    cells = set(chain.from_iterable(complete_rows))
    if len(complete_rows) < MIN_COUNT_ROWS or not all(
        re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell) for cell in cells
    ):
        return
    counts = pd.DataFrame(complete_rows).astype(float)
    if counts.sum(axis="columns").var() < MAX_COUNT_VARIANCE_RATIO * counts.var().sum():
        raise DataError(
            f"The columns {', '.join(map(repr, columns))} hold each class's number of votes, as their sum "
            "hardly varies. --votes takes a column per annotator. Omit it, and name a column that holds each "
            "row's class with --label."
        )
