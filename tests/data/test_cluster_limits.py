import numpy as np
import pandas as pd
import pytest

from incongruity import read_dataset, train
from incongruity.data.cluster_limits import compute_row_limit
from incongruity.data.splits import describe_excess_rows, make_splits
from support.generated import generate_labelled_posts


def add_copies(posts, copy_count, **columns):
    ids = [f"copy{index}" for index in range(copy_count)]
    copies = pd.DataFrame({"id": ids, "text": "buy my thing now", "label": 1, **columns})
    return pd.concat([posts, copies], ignore_index=True)


def get_largest_group_share(corpus, indices):
    return corpus.table["group"].iloc[indices].value_counts(normalize=True).max()


def test_thousands_of_copies_score_as_the_deduplicated_table(tmp_path):
    posts = generate_labelled_posts(400, signal=0.2)
    deduplicated, with_copies = (
        train(add_copies(posts, count), tmp_path / str(count), model="tfidf").scores().at["roc_auc", "value"]
        for count in (1, 3000)
    )
    assert deduplicated < 0.85 and with_copies == pytest.approx(deduplicated, abs=0.04)


def test_excess_copies_are_in_no_part_and_are_announced():
    corpus = read_dataset(add_copies(generate_labelled_posts(400), 3000))
    assert {len(split.train) + len(split.val) + len(split.test) for split in make_splits(corpus)} == {405}
    assert describe_excess_rows(corpus)[0].startswith("2,995 rows are excess copies")


def test_a_cluster_that_is_small_in_the_table_does_not_dominate_a_rare_class():
    corpus = read_dataset(add_copies(generate_labelled_posts(4000, positive_share=0.005), 35))
    test_indices = np.concatenate([split.test for split in make_splits(corpus)])
    assert corpus.labels()[test_indices].sum() == 20 + 5


def test_copies_do_not_dominate_an_official_test_split():
    posts = generate_labelled_posts(400).assign(split=np.repeat(["train", "test"], 200))
    corpus = read_dataset(add_copies(posts, 1000, split="test"))
    test_indices = make_splits(corpus)[0].test
    assert set(range(200, 400)) < set(test_indices) and get_largest_group_share(corpus, test_indices) < 0.05


def test_an_official_test_split_of_one_large_group_stays_whole():
    posts = generate_labelled_posts(400).assign(
        split=np.repeat(["train", "test"], 200), group=np.arange(400).clip(0, 220)
    )
    assert make_splits(read_dataset(posts))[0].test.tolist() == list(range(200, 400))


@pytest.mark.parametrize("is_official", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_large_group_dominates_no_held_out_part_and_is_never_on_two_sides(seed, is_official):
    posts = generate_labelled_posts(1500, seed=seed).assign(group=np.arange(1500).clip(min=800))
    if is_official:
        posts["split"] = np.repeat(["train", "test"], [1400, 100])
    corpus = read_dataset(posts)
    groups = corpus.table["group"]
    for split in make_splits(corpus):
        assert max(get_largest_group_share(corpus, indices) for indices in (split.val, split.test)) < 0.2
        assert not set(groups.iloc[split.train]) & set(groups.iloc[np.concatenate([split.val, split.test])])
        assert np.isin(np.arange(801), split.train).sum() in (0, 801)


def test_the_rows_that_remain_do_not_depend_on_row_order():
    posts = add_copies(generate_labelled_posts(200), 100)
    corpora = [read_dataset(table) for table in (posts, posts.sample(frac=1, random_state=0))]
    first, second = (
        [set(corpus.table["id"].iloc[split.test]) for split in make_splits(corpus)] for corpus in corpora
    )
    assert first == second


def test_clusters_of_equal_size_are_not_limited():
    posts = generate_labelled_posts(40).drop(columns="id")
    assert not describe_excess_rows(read_dataset(pd.concat([posts] * 50)))


def test_two_clusters_that_are_most_of_a_test_class_are_both_limited():
    posts = generate_labelled_posts(260).assign(split=np.repeat(["train", "test"], [200, 60]))
    posts.loc[200:, "label"] = np.repeat([1, 0], [3, 57])
    table = posts.iloc[[*range(260), *[200] * 500, *[201] * 400]].drop(columns="id")
    corpus = read_dataset(table)
    assert corpus.labels()[make_splits(corpus)[0].test].sum() == 5 + 5 + 1


@pytest.mark.parametrize("seed", range(5))
def test_the_row_limit_is_the_largest_size_within_the_share(seed):
    sizes = [*np.random.default_rng(seed).zipf(2.2, 3000).tolist(), 5000]
    expected = max(limit for limit in range(1, 200) if limit <= 0.01 * np.minimum(sizes, limit).sum())
    assert compute_row_limit(np.array(sizes), 0.01, 5) == expected


def test_a_post_that_all_authors_share_neither_links_them_nor_is_scored():
    posts = generate_labelled_posts(400).assign(author=np.arange(400) % 40)
    posts.loc[:39, "text"] = "thank you so much"
    corpus = read_dataset(posts)
    splits, authors = make_splits(corpus), posts["author"]
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(40, 400))
    assert not any(set(authors[split.train]) & set(authors[split.test]) for split in splits)
