import hashlib

import numpy as np
import pandas as pd
import pytest

from incongruity import read_dataset
from incongruity.data.splits import make_splits

ROW_COUNT = 120
AUTHORS = [f"user{index % 40}" for index in range(ROW_COUNT)]


def create_table(**columns):
    texts = [hashlib.sha256(bytes([index])).hexdigest() for index in range(ROW_COUNT)]
    return pd.DataFrame({"text": texts, "label": np.arange(ROW_COUNT) % 2} | columns)


def count_groups(corpus):
    return corpus.table["group"].nunique()


def has_note(corpus, fragment):
    return any(fragment in note for note in corpus.notes)


@pytest.mark.parametrize(
    "column",
    [
        "author",
        "user_id",
        "UserName",
        "screen_name",
        "Speaker",
        "thread_id",
        "conversationId",
        "authorChannelId",
        "authorDisplayName",
        "ownerUsername",
        "Input.author",
        "author_id_hashed",
    ],
)
def test_author_column_is_the_default_group(column):
    table = create_table(**{column: AUTHORS})
    corpus = read_dataset(table)
    assert corpus.table["group"].equals(read_dataset(table, group=column).table["group"])
    assert count_groups(corpus) == 40
    assert has_note(corpus, f"Rows with the same {column.lower()!r}")


@pytest.mark.parametrize("column", ["annotator_id", "user_followers", "author_gender", "in_reply_to_user_id"])
def test_other_columns_are_not_groups(column):
    assert count_groups(read_dataset(create_table(**{column: AUTHORS}))) == ROW_COUNT


def test_group_none_disables_the_default():
    assert count_groups(read_dataset(create_table(author=AUTHORS), group="none")) == ROW_COUNT


def test_default_group_remains_a_spare_column():
    assert read_dataset(create_table(speaker=AUTHORS)).table["column_speaker"].tolist() == AUTHORS


@pytest.mark.parametrize("options", [{}, {"group": "author"}])
def test_placeholder_authors_link_no_rows(options):
    authors = AUTHORS[:80] + ["[deleted]", "Unknown", "anonymous", ""] * 10
    assert count_groups(read_dataset(create_table(author=authors), **options)) == 40 + 40


@pytest.mark.parametrize(
    ("authors", "reason"),
    [
        ([f"user{index % 10}" for index in range(ROW_COUNT)], "needs 16 groups in each class"),
        (["owner"] * 100 + AUTHORS[:20], "needs 16 groups in each class"),
    ],
)
def test_unsplittable_column_is_reported_and_not_used(authors, reason):
    corpus = read_dataset(create_table(author=authors))
    assert count_groups(corpus) == ROW_COUNT
    assert has_note(corpus, reason)


@pytest.mark.parametrize("linked_count", [12, 40])
def test_default_group_holds_if_a_duplicate_post_spans_the_authors(linked_count):
    table = create_table(author=AUTHORS)
    table.loc[: linked_count - 1, "text"] = "the same text, posted by many authors"
    corpus = read_dataset(table)
    assert count_groups(corpus) == 40
    assert sorted(np.concatenate([split.test for split in make_splits(corpus)])) == list(
        range(linked_count, ROW_COUNT)
    )


@pytest.mark.parametrize("authors", [AUTHORS, [*range(ROW_COUNT - 1), 0]])
def test_neither_an_author_nor_a_thread_spans_two_groups(authors):
    table = read_dataset(create_table(thread_id=np.arange(ROW_COUNT) // 2, author=authors)).table
    for column in ("column_author", "column_thread_id"):
        assert table.groupby(column)["group"].nunique().max() == 1


def test_one_prolific_author_does_not_turn_grouping_off():
    assert count_groups(read_dataset(create_table(author=["owner"] * 80 + AUTHORS[:40]))) == 41


def test_author_is_preferred_if_threads_would_link_all_authors():
    corpus = read_dataset(create_table(thread_id=np.arange(ROW_COUNT) // 3, author=AUTHORS))
    assert corpus.table.groupby("column_author")["group"].nunique().tolist() == [1] * 40
    assert count_groups(corpus) == 40
    assert has_note(corpus, "not also grouped by 'thread_id'")


def test_thread_is_preferred_to_nearly_unique_authors_that_would_link_a_large_group():
    authors = np.arange(ROW_COUNT)
    authors[:60:4] = 0
    corpus = read_dataset(create_table(thread_id=np.arange(ROW_COUNT) // 4, author=authors))
    assert count_groups(corpus) == 30


def test_author_name_does_not_link_distinct_author_ids():
    assert (
        count_groups(read_dataset(create_table(author_id=AUTHORS, author_name=np.arange(ROW_COUNT) % 20)))
        == 40
    )


def test_thread_is_used_if_authors_are_too_few():
    corpus = read_dataset(create_table(thread_id=np.arange(ROW_COUNT) // 2, author=np.arange(ROW_COUNT) % 3))
    assert count_groups(corpus) == 60


def test_episode_is_preferred_to_speaker():
    assert count_groups(read_dataset(create_table(speaker=AUTHORS, episode=np.arange(ROW_COUNT) // 2))) == 60


def test_default_group_keeps_an_official_split_whole():
    corpus = read_dataset(create_table(author=AUTHORS, split=["train"] * 60 + ["val"] * 20 + ["test"] * 40))
    assert len(make_splits(corpus)[0].train) == 60
    assert has_note(corpus, "40 of the 40 test rows share their value")


def test_unlabelled_test_rows_are_no_official_split():
    table = create_table(author=AUTHORS, split=["train"] * 100 + ["test"] * 20)
    table["label"] = table["label"].where(table["split"] == "train")
    assert count_groups(read_dataset(table)) == 40
