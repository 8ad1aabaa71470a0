import numpy as np
import pandas as pd
import pytest

from incongruity import audit
from incongruity.analysis.audit.leaks import find_leaks
from incongruity.data.control import control_corpus
from incongruity.data.discover import read_dataset
from support import releases
from support.generated import clean_table


def find_leak_kinds(table, **options):
    return [finding.kind for finding in find_leaks(read_dataset(table, **options))]


def create_table_with_biased_sources():
    return clean_table(0).drop(columns="user").assign(outlet=lambda rows: rows.index % 30 * 2 + rows["label"])


def test_clean_table_has_no_leak():
    assert find_leak_kinds(clean_table(0)) == []


def test_whitespace_and_duplicates_are_not_reported():
    assert find_leaks(control_corpus()) == []


def test_predictive_column_is_named():
    (finding,) = find_leaks(read_dataset(create_table_with_biased_sources()))
    assert "'outlet'" in finding.message and "--group" in finding.message


def test_column_used_as_group_is_not_reported():
    assert find_leak_kinds(create_table_with_biased_sources(), group="outlet") == []


def create_table_with_authors():
    table = clean_table(0, 700)[["text"]]
    authors = [f"user{index // 2}" for index in range(480)] + ["[deleted]"] * 20 + ["prolific"] * 200
    return table.assign(author=authors, label=[0] * 460 + [1] * 240)


def test_default_group_column_is_not_a_shortcut():
    table = create_table_with_authors()
    assert "given_group" in read_dataset(table).table
    assert "the column 'author'" not in [shortcut.subject for shortcut in audit(table).shortcuts]


def test_column_coarser_than_the_group_is_reported():
    table = create_table_with_biased_sources()
    assert find_leak_kinds(table.assign(author=table.index % 150 * 2 + table["label"])) == ["column"]


def test_predictive_columns_share_one_short_finding():
    table = clean_table(0)
    table = table.assign(**{f"copy{index}": table["label"] for index in range(8)})
    (finding,) = find_leaks(read_dataset(table))
    assert len(finding.size["columns"]) == 8
    assert "and 5 more" in finding.message and len(finding.message) < 200


def test_ocr_column_is_not_reported():
    table = clean_table(0).assign(ocr=lambda rows: rows["label"].map({0: "hello", 1: "go away"}))
    assert find_leak_kinds(table, ocr="ocr") == []


@pytest.mark.parametrize("kind", ["length", "id"])
def test_planted_shortcut_is_reported(kind):
    table = clean_table(0)
    planted = {
        "length": table.assign(text=table["text"] + [" word" * 30 * label for label in table["label"]]),
        "id": table.assign(id=table["label"].astype(str) + table["id"]),
    }
    assert find_leak_kinds(planted[kind]) == [kind]


@pytest.mark.parametrize(("is_uneven", "expected"), [(True, ["missing-media"]), (False, [])])
def test_only_uneven_missing_images_are_reported(tmp_path, is_uneven, expected):
    table = clean_table(0, 160).assign(image=lambda rows: rows["id"] + ".png")
    is_missing = (table.index % 3 == 0) & ((table["label"] == 1) | (not is_uneven))
    for index, name in table["image"][~is_missing].items():
        releases.picture(index).save(tmp_path / name)
    assert find_leak_kinds(table, images=tmp_path) == expected


def test_large_cluster_does_not_dominate_shortcut_scores():
    table = clean_table(0)[["text", "label"]]
    table["text"] += np.where(table["label"] == 1, " word" * 30, "")
    copies = pd.DataFrame({"text": ["buy this thing now"] * 5000, "label": 1})
    expected, actual = (
        next(shortcut for shortcut in audit(rows).shortcuts if shortcut.kind == "length")
        for rows in (table, pd.concat([table, copies], ignore_index=True))
    )
    assert actual.found and actual.rows <= expected.rows + 5
    assert actual.accuracy == pytest.approx(expected.accuracy, abs=0.03)
