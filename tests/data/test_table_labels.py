import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from incongruity import audit, read_dataset
from incongruity.data.tables.list_cells import parse_list_cells
from incongruity.errors import DataError


def create_table(label_counts, column="label"):
    labels = [label for label, count in label_counts.items() for _ in range(count)]
    return pd.DataFrame({"text": [f"post {index}" for index in range(len(labels))], column: labels})


def count_classes(corpus):
    """Return the row count of each class, in the task's order."""
    classes = corpus.tasks[corpus.main_task]
    return list(zip(classes, np.bincount(corpus.labels()).tolist(), strict=True))


def has_note(corpus, *fragments):
    return any(all(fragment in note for fragment in fragments) for note in corpus.notes)


@pytest.mark.parametrize(
    ("classes", "placeholder"),
    [
        *(
            (("0", "1"), value)
            for value in ("-1", "-1.0", "-100", "99", "NA", "#N/A", "?", "nan", "None", "-")
        ),
        *((("not hate", "hate"), value) for value in ("-1", "n/a", "NULL", "None", "unknown", "#VALUE!")),
        (("0", "1", "2"), "-1"),
        (("negative", "neutral", "positive"), "NA"),
        (("cat", "dog"), "N/A"),
    ],
)
def test_placeholder_is_a_missing_label(classes, placeholder):
    corpus = read_dataset(create_table(dict.fromkeys(classes, 4) | {placeholder: 2}))
    assert sorted(count_classes(corpus)) == [(name, 4) for name in sorted(classes)]
    assert corpus.ledger["reason"].tolist() == ["no label"] * 2
    assert has_note(corpus, "is read as no label", "--keep")


@pytest.mark.parametrize(
    "label_counts",
    [
        {"-1": 1, "1": 5},
        {"-2": 3, "-1": 1, "0": 3, "1": 3},
        {"+": 3, "-": 1, "0": 3},
        {"None": 1, "Individual": 3, "Community": 3},
        {"0": 3, "50": 3, "99": 1},
    ],
)
def test_class_that_resembles_a_placeholder_is_kept(label_counts):
    corpus = read_dataset(create_table(label_counts))
    assert dict(count_classes(corpus)) == label_counts
    assert not has_note(corpus, "no label")


@pytest.mark.parametrize(
    ("label_counts", "column"),
    [
        ({"-1": 4, "0": 4, "1": 4}, "label"),
        ({"-1": 1, "0": 4, "1": 4}, "sentiment"),
        ({"NA": 9, "racism": 2, "sexism": 2}, "label"),
        ({"NA": 2, "hate": 4}, "label"),
        ({"N/A": 1, "racism": 6, "sexism": 6}, "label"),
        ({"N/A": 5, "individual": 6, "group": 6}, "label"),
        ({"Nil": 1, "Low": 6, "High": 6}, "label"),
        ({"-1": 5, "0": 6, "1": 6, "2": 6}, "label"),
        ({"None": 1, "Harmless": 4, "Partially-Harmful": 4, "Very-Harmful": 2}, "label"),
    ],
)
def test_ambiguous_placeholder_is_a_class_with_a_note(label_counts, column):
    corpus = read_dataset(create_table(label_counts, column), label=column)
    assert dict(count_classes(corpus)) == label_counts
    assert has_note(corpus, "is read as a class", "--missing")


def test_keep_makes_a_placeholder_a_class():
    corpus = read_dataset(create_table({"-1": 1, "0": 4, "1": 4}), keep=-1)
    assert count_classes(corpus) == [("-1", 1), ("0", 4), ("1", 4)]


def test_missing_makes_a_class_a_missing_label():
    corpus = read_dataset(create_table({"unsure": 3, "no": 2, "yes": 2}), missing="Unsure")
    assert count_classes(corpus) == [("no", 2), ("yes", 2)]


def test_missing_rejects_an_unknown_label():
    with pytest.raises(DataError, match="--missing names 'unsur'"):
        read_dataset(create_table({"unsure": 3, "no": 2, "yes": 2}), missing="unsur")


def test_placeholder_that_fills_the_test_split_is_missing():
    table = create_table({"cat": 2, "dog": 2, "unknown": 5}).assign(split=["train"] * 4 + ["test"] * 5)
    assert read_dataset(table).tasks["label"] == ("cat", "dog")


def test_placeholder_that_fills_the_validation_and_test_splits_is_missing():
    table = create_table({"0": 2, "1": 2, "-1": 8}).assign(split=np.repeat(["train", "val", "test"], 4))
    assert count_classes(read_dataset(table)) == [("0", 2), ("1", 2)]


def test_placeholder_votes_that_fill_the_test_split_are_missing():
    votes = [[0, 0, 1], [1, 1, 0], [-1] * 3, [-1] * 3]
    table = pd.DataFrame({"text": list("abcd"), "votes": votes, "split": np.repeat(["train", "test"], 2)})
    assert count_classes(read_dataset(table, votes="votes")) == [("0", 1), ("1", 1)]


def test_spellings_that_differ_in_separators_are_one_class():
    corpus = read_dataset(
        create_table({"not_hate": 3, "not-hate": 1, "Not Hate": 1, "NotHate": 1, "hate": 2})
    )
    assert count_classes(corpus) == [("not_hate", 6), ("hate", 2)]


@pytest.mark.parametrize(
    "labels", [("-1", "1"), ("1.5", "15"), ("1-2", "12"), ("1-2", "1.2"), ("A-", "A"), ("c_-1", "c_1")]
)
def test_significant_separators_keep_classes_apart(labels):
    assert set(read_dataset(create_table(dict.fromkeys(labels, 2))).tasks["label"]) == set(labels)


@pytest.mark.parametrize("positive_count", [1, 5])
@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("LABEL_0", "LABEL_1"),
        ("__label__0", "__label__1"),
        ("F", "T"),
        ("N", "Y"),
        ("0 - none", "1 - hate"),
        ("2 - normal", "1 - hate"),
        ("1 - not hate", "0 - hate"),
        ("SFW", "NSFW"),
        ("safe for work", "not safe for work"),
        ("allowed", "not allowed"),
        ("allowed", "disallowed"),
        ("acceptable", "not_acceptable"),
        ("approved", "rejected"),
        ("NOT", "OFF"),
        ("real", "fake"),
        ("regular", "sarcasm"),
        ("hate-free", "hate"),
        ("doesn't contain abuse", "contains abuse"),
        ("No, it is safe", "Yes, it is harmful"),
        ("not_cyberbullying", "other_cyberbullying"),
        ("Not gloomy", "Gloomy"),
        ("unrelated", "related"),
        ("negative", "positive"),
        ("neutral", "negative"),
        ("Normal", "Hate speech (no target)"),
        ("Neither", "Offensive but not hate"),
        ("Not offensive", "Offensive, not targeted"),
        ("Offensive but not hate", "Hate"),
        ("Neither", "Not hate but offensive"),
        ("Not hate (normal)", "Hate"),
        ("None/other", "Hate"),
        ("hate_no", "hate_yes"),
        ("none_hate", "hate"),
        ("safe", "un-safe"),
        ("OK", "UN-SAFE"),
        ("Un-sarcastic", "Sarcastic"),
        ("un-offensive", "offensive"),
        ("appropriate", "in-appropriate"),
        ("fine", "in_violation"),
        ("counter-hate", "hate"),
        ("neutral", "anti-Muslim hate"),
        ("NAG", "AG"),
        ("Complies", "Doesn't comply"),
        ("Complies with the abuse policy", "Does not comply with the abuse policy"),
        ("Follows the rules", "Does not follow the rules"),
        ("consensual", "non-consensual"),
    ],
)
def test_positive_class_does_not_depend_on_frequency(negative, positive, positive_count):
    corpus = read_dataset(create_table({negative: 3, positive: positive_count}))
    assert corpus.tasks["label"] == (negative, positive)


def test_f_is_not_false_beside_another_class_than_t():
    assert read_dataset(create_table({"F": 1, "M": 3})).tasks["label"] == ("M", "F")


LABEL_LISTS = [[], ["Rain"], ["Rain", "Wind"], ["Wind", "Rain"], ["Wind"]]
LIST_FORMATS = {
    "list": list,
    "array": np.array,
    "json": json.dumps,
    "python": repr,
    "numpy": lambda labels: str(np.array(labels)),
    "unquoted": lambda labels: f"[{', '.join(labels)}]",
    "label_studio": lambda labels: labels[0] if len(labels) == 1 else json.dumps({"choices": labels}),
    "bars": lambda labels: "|".join(labels) or "Sun",
    "commas": lambda labels: ", ".join(labels) or "Sun",
}


@pytest.fixture(params=LIST_FORMATS)
def multi_label_table(request):
    return pd.DataFrame({"text": list("abcde"), "label": list(map(LIST_FORMATS[request.param], LABEL_LISTS))})


def test_list_is_never_a_class(multi_label_table):
    with pytest.raises(DataError, match=r"are lists.*--positive.*--votes.*--keep"):
        read_dataset(multi_label_table)


def test_positive_selects_one_label_of_the_lists(multi_label_table):
    corpus = read_dataset(multi_label_table, positive="rain")
    assert (corpus.tasks["label"], corpus.labels().tolist()) == (("not Rain", "Rain"), [0, 1, 1, 1, 0])


def test_list_of_one_label_is_that_label():
    corpus = read_dataset(create_table({'["yes"]': 2, "['no']": 3, "[]": 1}), missing="[]")
    assert count_classes(corpus) == [("no", 3), ("yes", 2)]


@pytest.mark.parametrize(
    "labels",
    [
        ("no, literal", "yes, mildly", "yes, strongly"),
        ("Yes", "Yes, mildly", "No"),
        ("0", "0,5", "1", "1,5"),
        ("4", "4,5", "5"),
        ("0", "0,33", "0,67", "1"),
    ],
)
def test_comma_in_a_class_name_is_not_a_list(labels):
    label_counts = dict.fromkeys(labels, 2)
    assert dict(count_classes(read_dataset(create_table(label_counts)))) == label_counts


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (("0", "0,5", "1", "1,5"), "1", [0, 0, 1, 0]),
        (("Hate", "Hate, but ironic", "Normal"), "Hate", [1, 0, 0]),
        (("Hate", "Hate, Irony", "Irony"), "Hate, Irony", [0, 1, 0]),
        (("Hate", "Hate, Irony", "Irony"), "Hate", [1, 1, 0]),
        (("Hate", "Hate|Irony", "Normal"), "Hate", [1, 1, 0]),
        (("0", "1", "2", "0,1", "1,2"), "1", [0, 1, 0, 1, 1]),
    ],
)
def test_positive_distinguishes_lists_from_classes_with_a_delimiter(labels, positive, expected):
    assert (
        read_dataset(create_table(dict.fromkeys(labels, 1)), positive=positive).labels().tolist() == expected
    )


def test_negative_class_that_contains_the_positive_one_is_reported():
    corpus = read_dataset(create_table({"Hate": 2, "Hate, spam": 2, "Normal": 2}), positive="Hate")
    assert has_note(corpus, "--positive='Hate, spam'")


def test_vote_lists_are_rejected_as_labels_even_with_positive():
    with pytest.raises(DataError, match="give --votes 'label'"):
        read_dataset(create_table({"[0, 0, 1]": 2, "[1, 1, 1]": 2}), positive=1)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.from_regex(r"[A-Za-zé][a-z ,;|]{0,8}[a-z]", fullmatch=True), max_size=4))
def test_serialized_list_round_trips(labels):
    expected = [" ".join(label.split()) for label in labels]
    for cell in (json.dumps(labels), repr(labels), str(np.array(labels))):
        assert parse_list_cells("label", [cell]) == {cell: expected}


VOTES = [["NO", "NO", "NO"], ["YES", "NO", "YES"], ["YES", "NO", "NO"], ["YES", "NO", "?"], ["YES", "", ""]]


def create_annotation_rows(annotator_column="annotator"):
    return pd.DataFrame(
        {"id": index, "text": f"post {index}", annotator_column: annotator, "choice": votes[annotator]}
        for annotator in range(3)
        for index, votes in enumerate(VOTES)
    )


def create_vote_table(**columns):
    return pd.DataFrame({"text": [f"post {index}" for index in range(len(VOTES))], **columns})


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (create_vote_table(choices=VOTES), {"votes": "choices"}),
        (create_vote_table(label=list(map(repr, VOTES))), {"votes": "label"}),
        (create_vote_table(choices=list(map(";".join, VOTES))), {"votes": "choices"}),
        (create_vote_table(**dict(zip("abc", np.array(VOTES).T, strict=True))), {"votes": ["a", "b", "c"]}),
        (create_annotation_rows(), {"label": "choice"}),
        (create_annotation_rows("WorkerId"), {"label": "choice"}),
        (create_vote_table(choices=list(map("/".join, VOTES))), {"votes": "choices"}),
        (create_vote_table(choices=list(map(" ".join, VOTES))), {"votes": "choices"}),
        (create_annotation_rows("annotator_username"), {"label": "choice"}),
        (create_annotation_rows().assign(text=""), {"label": "choice"}),
        (create_annotation_rows().assign(id=range(15), lead_time=range(15)), {"label": "choice"}),
        (create_annotation_rows().assign(id=range(15), mood=list("ab" * 8)[:15]), {"label": "choice"}),
        (create_annotation_rows("user"), {"label": "choice"}),
        (create_annotation_rows().drop(columns="id"), {"label": "choice"}),
        (create_annotation_rows().assign(id=range(15)), {"label": "choice"}),
        (create_annotation_rows().drop(columns="annotator"), {"votes": "choice"}),
    ],
)
def test_majority_of_votes_is_the_label(table, options):
    corpus = read_dataset(table, **options)
    assert (corpus.tasks[corpus.main_task], corpus.labels().tolist()) == (("NO", "YES"), [0, 1, 0, 1])
    assert corpus.table[["votes_0", "votes_1"]].to_numpy().tolist() == [[3, 0], [1, 2], [2, 1], [0, 1]]
    assert corpus.ledger["reason"].tolist() == ["tied votes"]
    assert not corpus.faults


def test_votes_are_binarized_before_the_majority():
    table = pd.DataFrame({"text": ["a", "b"], "votes": [["racist", "sexist", "ok"], ["ok", "ok", "sexist"]]})
    assert read_dataset(table, votes="votes", positive=["racist", "sexist"]).labels().tolist() == [1, 0]


def test_vote_that_wins_no_post_is_not_a_class():
    table = pd.DataFrame({"text": ["a", "b"], "votes": [["yes", "yes", "maybe"], ["no", "no", "yes"]]})
    assert read_dataset(table, votes="votes").tasks["votes"] == ("no", "yes")


def test_last_vote_of_an_annotator_counts():
    rows = create_annotation_rows()
    revision = pd.DataFrame([{"id": 1, "text": "post 1", "annotator": 0, "choice": "NO"}])
    corpus = read_dataset(pd.concat([rows, revision]), label="choice")
    assert corpus.table.loc[1, ["votes_0", "votes_1"]].tolist() == [2, 1]


def test_repeated_id_of_different_posts_is_not_merged():
    table = pd.DataFrame({"id": [1, 1, 2], "text": list("abc"), "annotator": [1, 2, 1], "label": [0, 1, 1]})
    assert read_dataset(table).ledger["reason"].tolist() == ["repeated id"]


def test_votes_none_reads_each_annotation_as_a_post():
    corpus = read_dataset(create_annotation_rows(), label="choice", id="none", votes="none")
    assert len(corpus.table) == 12


def test_audit_reports_agreement_of_annotation_rows():
    findings = audit(create_annotation_rows(), label="choice").to_dict()["findings"]
    (agreement,) = [finding for finding in findings if finding["kind"] == "agreement"]
    assert "unanimous on 33" in agreement["message"]


@pytest.mark.parametrize(
    ("pattern", "column", "none_count"),
    [("multibully/*.xlsx", "target", 2564), ("hasoc_meme_2025/*train*/*.csv", "target", 252)],
)
def test_none_is_a_class_in_benchmarks_read_as_tables(real_data, pattern, column, none_count):
    text = "img-text" if "multibully" in pattern else "ocr"
    corpus = read_dataset(next(real_data.glob(pattern)), text=text, label=column, image="none")
    assert dict(count_classes(corpus))["None"] == none_count


def test_annotation_rows_merge_despite_whitespace():
    rows = create_annotation_rows()
    rows.loc[0, "text"] = " post\N{NO-BREAK SPACE}0 "
    assert read_dataset(rows, label="choice").ledger["reason"].tolist() == ["tied votes"]


def test_repeated_posts_without_an_annotator_column_suggest_votes():
    corpus = read_dataset(create_annotation_rows().drop(columns="annotator"), label="choice")
    assert has_note(corpus, "--votes 'choice'")


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"text": ""}, {}),
        ({"context": [f"parent {index}" for index in range(40)]}, {}),
        ({"reply_to": range(100, 140)}, {}),
        ({"attachment": np.repeat(["a.png", "b.png"], 20)}, {}),
        ({"image": [f"{index}.png" for index in range(40)]}, {"image": "none"}),
    ],
)
def test_distinct_posts_with_equal_texts_are_not_merged(columns, options):
    texts, annotators = [f"post {index % 20}" for index in range(40)], np.repeat(["a", "b"], 20)
    table = pd.DataFrame({"id": range(40), "text": texts, "annotator": annotators, "label": [0, 1] * 20})
    assert len(read_dataset(table.assign(**columns), **options).table) == 40


def test_rows_without_content_are_not_merged_if_their_id_has_content():
    rows = create_annotation_rows()
    rows.loc[rows["annotator"] > 0, "text"] = ""
    assert "is repeated" in read_dataset(rows, label="choice").faults[0]


@pytest.mark.parametrize(
    ("answers", "options"), [(("yes", "no"), {}), (("hate", "spam"), {"positive": "hate"})]
)
def test_several_answers_per_annotator_and_post_are_refused(answers, options):
    rows = pd.concat([create_annotation_rows().assign(choice=answer) for answer in answers])
    with pytest.raises(DataError, match="a row per question or per label"):
        read_dataset(rows, label="choice", **options)


def test_repeated_identical_votes_count_once():
    corpus = read_dataset(pd.concat([create_annotation_rows()] * 2), label="choice")
    assert corpus.table.loc[1, ["votes_0", "votes_1"]].tolist() == [1, 2]


@pytest.fixture
def partly_overlapping_rows():
    return pd.DataFrame(
        {"text": f"post {index}", "annotator": annotator, "label": index % 2}
        for index in range(10)
        for annotator in range(3 if index < 2 else 1)
    )


@pytest.mark.parametrize("options", [{}, {"label": "label"}])
def test_votes_option_merges_any_share_of_rows(partly_overlapping_rows, options):
    assert len(read_dataset(partly_overlapping_rows, votes="label", **options).table) == 10


def test_few_shared_posts_suggest_votes(partly_overlapping_rows):
    assert has_note(read_dataset(partly_overlapping_rows), "--votes 'label'")


def test_overlap_of_two_files_does_not_suggest_votes(tmp_path):
    table = create_table({"0": 4, "1": 4}).assign(id=range(8))
    for name, rows in {"train": table[::2], "dev_seen": table[1::2], "dev_unseen": table[3::2]}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    assert not has_note(read_dataset(tmp_path), "--votes")


@pytest.mark.parametrize("cells", [("0 0 1", "1 1 0"), ("0,0", "1,1"), ("no/no/N/A", "yes / yes / no")])
def test_delimited_votes_are_split(cells):
    assert read_dataset(create_table(dict.fromkeys(cells, 1)), votes="label").table["votes_0"][0] == 2


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("0-0-1", "1-1-0"), "No post has more than one vote"),
        (("hate hate", "not hate not hate"), "may separate votes or the words"),
        (("hate", '{"choices": ["hate", "spam"]}'), "multiple choices"),
    ],
)
def test_ambiguous_vote_cells_are_refused(cells, cause):
    with pytest.raises(DataError, match=cause):
        read_dataset(create_table(dict.fromkeys(cells, 2)), votes="label")


def test_count_columns_are_refused_as_votes():
    table = pd.DataFrame([[3, 0, 0], [0, 2, 1], [0, 1, 2], [1, 3, 0]] * 3, columns=list("abc")).assign(
        text="a"
    )
    with pytest.raises(DataError, match="each class's number of votes"):
        read_dataset(table, votes=list("abc"))
