import numpy as np
import pandas as pd
import pytest

from incongruity import audit
from incongruity.analysis.audit.leaks import find_leaks
from incongruity.data.discover import read_dataset
from incongruity.data.duplicates import copies_across, without_copies_of
from incongruity.data.groups import TEMPLATE_NOTE
from incongruity.data.splits import make_splits
from incongruity.errors import DataError
from support import releases
from support.generated import edit_words, generate_posts


def create_table(texts):
    return pd.DataFrame({"text": texts, "label": np.arange(len(texts)) % 2})


def create_templated_texts(numbers):
    return [
        f"this is post number {number} and it is about {('kites', 'rivers')[number % 2]}"
        for number in numbers
    ]


def get_finding(table, kind):
    (finding,) = (finding for finding in audit(table).findings if finding.kind == kind)
    return finding


def test_audit_counts_clusters_of_posts_that_differ_in_a_link():
    table = create_table(
        [f"{post} https://example.org/{copy}" for copy in range(4) for post in generate_posts(150)]
    )
    assert read_dataset(table).table["group"].nunique() == 150
    assert get_finding(table, "duplicate").size == {
        "modality": "text",
        "rows": 450,
        "exact_rows": 0,
        "clusters": 150,
    }


def test_audit_reports_a_large_cluster():
    size = get_finding(create_table(generate_posts(200) + ["buy this thing now"] * 800), "large-cluster").size
    assert (size["rows"], size["share"], size["split"]) == (800, 0.8, None)


def test_audit_reports_a_cluster_that_is_large_in_the_test_split_only():
    table = create_table(generate_posts(980) + ["buy this thing now"] * 20)
    size = get_finding(table.assign(split=["train"] * 900 + ["test"] * 100), "large-cluster").size
    assert (size["rows"], size["share"], size["split"]) == (20, 0.2, "test")


@pytest.mark.parametrize("columns", [{}, {"split": ["train"] * 60 + ["val"] * 20 + ["test"] * 20}])
def test_templated_table_can_be_split(columns):
    corpus = read_dataset(create_table(create_templated_texts(range(100))).assign(**columns))
    assert corpus.table["group"].nunique() == 100 and TEMPLATE_NOTE in corpus.notes
    assert len(make_splits(corpus)[0].test) == 20


def test_templated_table_is_reported_as_a_leak():
    corpus = read_dataset(create_table(create_templated_texts(range(100))))
    assert find_leaks(corpus)[0].kind == "templated-text"


def test_templated_table_keeps_its_exact_duplicates_together():
    texts = create_templated_texts(range(100))
    corpus = read_dataset(create_table(texts + [f"@someone {text}" for text in texts]))
    assert corpus.table["group"].nunique() == 100


def test_templated_spam_among_other_posts_is_one_cluster():
    corpus = read_dataset(create_table(generate_posts(100) + create_templated_texts(range(0, 1000, 2))))
    assert corpus.table["group"].nunique() == 101


def test_short_posts_with_a_long_shared_footer_can_be_split():
    (footer,) = generate_posts(1, 60, 60, seed=1)
    corpus = read_dataset(create_table([f"{post} {footer}" for post in generate_posts(100, 6, 10)]))
    assert len(make_splits(corpus)[0].test) == 20


def test_near_copies_of_a_few_long_posts_are_refused():
    rng = np.random.default_rng(0)
    corpus = read_dataset(create_table([edit_words(post, 1, rng) for post in generate_posts(6, 25) * 30]))
    with pytest.raises(DataError, match="distinct posts"):
        make_splits(corpus)


def test_test_suite_keeps_its_own_groups():
    table = create_table(create_templated_texts(range(40))).assign(split="test", group=np.arange(40) // 4)
    assert read_dataset(table).table["group"].nunique() == 10


def test_without_copies_of_removes_near_duplicates():
    posts = generate_posts(6)
    other = read_dataset(create_table([f"RT @someone: {post} so true" for post in posts[:2]]))
    assert without_copies_of(read_dataset(create_table(posts)), [other]).table["text"].tolist() == posts[2:]


def test_without_copies_of_keeps_other_posts_of_a_template():
    corpus, other = (
        read_dataset(create_table(create_templated_texts(range(start, start + 100)))) for start in (0, 90)
    )
    assert len(without_copies_of(corpus, [other]).table) == 90


def test_copies_across_finds_near_duplicates(tmp_path):
    posts = generate_posts(3)
    for index in range(4):
        releases.picture(index).save(tmp_path / f"{index}.png")
    corpus, other = (
        read_dataset(create_table(texts).assign(image=images), images=tmp_path)
        for texts, images in [
            (posts[:2], ["0.png", "1.png"]),
            ([f"well {posts[1]}", posts[2]], ["2.png", "3.png"]),
        ]
    )
    assert copies_across(corpus, other).tolist() == [False, True]
