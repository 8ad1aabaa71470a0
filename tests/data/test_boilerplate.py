import numpy as np
import pandas as pd
import pytest

from incongruity.data.cluster_limits import find_excess_rows
from incongruity.data.discover import read_dataset
from incongruity.data.text_duplicates import cluster_texts
from support.generated import edit_words, generate_posts

FOOTER = (
    "this message was written by a program and nobody reads the replies so please write to the people who "
    "run the forum if anything is wrong"
)


def count_clusters(texts):
    return len(set(cluster_texts(texts).near))


@pytest.mark.parametrize(
    "template",
    ["{post} {footer}", "{footer} {post}", "{footer} {post} {footer}", "{post} {footer} ticket {index}"],
)
def test_posts_with_shared_boilerplate_stay_apart(template):
    posts = generate_posts(200, 6, 12)
    texts = [template.format(post=post, footer=FOOTER, index=index) for index, post in enumerate(posts)]
    assert count_clusters(texts) == 200


def test_posts_with_shared_hashtags_stay_apart():
    hashtags = " ".join(f"#tag{index}" for index in range(25))
    assert count_clusters(f"{post} {hashtags}" for post in generate_posts(100, 7, 7)) == 100


def test_copies_are_found_with_and_without_boilerplate():
    posts = generate_posts(100, 7, 7)
    texts = [f"{post} {FOOTER}" for post in posts] + [f"well {post} {FOOTER}" for post in posts] + posts
    assert pd.factorize(cluster_texts(texts).near)[0].tolist() == list(range(100)) * 3


@pytest.mark.parametrize("columns", [{}, {"split": ["train", "train", "val", "test"] * 75}])
def test_no_post_is_excluded_for_its_footer(columns):
    labels = (np.arange(300) % 3 > 0).astype(int)
    texts = [
        f"{post} {FOOTER * label}" for post, label in zip(generate_posts(300, 7, 7), labels, strict=True)
    ]
    corpus = read_dataset(pd.DataFrame({"text": texts, "label": labels, **columns}))
    assert not find_excess_rows(corpus, 5).unscored.any()


def test_post_with_many_short_comments_is_one_cluster():
    assert count_clusters(f"{comment} {FOOTER}" for comment in generate_posts(300, 1, 4)) == 1


def test_post_with_many_long_marked_quotes_is_one_cluster():
    assert count_clusters(f"{comment} RT @ann: {FOOTER}" for comment in generate_posts(300, 6, 20)) == 1


def test_many_posts_that_are_each_quoted_often_remain_clusters():
    comments = generate_posts(40 * 15, 6, 6, seed=1)
    posts = generate_posts(40, 20, 20) * 15
    assert count_clusters(f"{comment} {post}" for comment, post in zip(comments, posts, strict=True)) == 40


def test_scattered_edits_are_not_distinct_posts():
    rng = np.random.default_rng(0)
    post = " ".join(f"word{index}" for index in range(16))
    assert count_clusters([post, *(edit_words(post, 4, rng) for _ in range(13))]) == 1


def test_boilerplate_removal_does_not_depend_on_row_order():
    texts = [f"{post} {FOOTER}" for post in generate_posts(200, 1, 9)]
    assert cluster_texts(texts).near.tolist() == cluster_texts(texts[::-1]).near[::-1].tolist()
