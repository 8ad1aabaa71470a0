import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from incongruity import audit
from incongruity.analysis.audit.agreement import auc_ceiling, krippendorff_alpha
from incongruity.analysis.audit.shortcuts import _auc_excess
from incongruity.cli import app
from incongruity.data.control import COPIES, LEAK_RATE, control_corpus
from support import releases
from support.generated import DESIGNS, clean_table


def kinds(result):
    return {finding.kind for finding in result.findings}


def sizes(result, kind):
    return [finding.size for finding in result.findings if finding.kind == kind]


def test_the_control_corpus_shows_its_planted_faults_and_a_clean_one_none():
    result = audit(control_corpus())
    assert kinds(result) == {"whitespace", "duplicate"}
    assert sizes(result, "whitespace")[0]["accuracy"] == pytest.approx(LEAK_RATE, abs=0.04)
    copies = [(each["modality"], each["exact_rows"], each["rows"]) for each in sizes(result, "duplicate")]
    assert copies == [("image", COPIES, 2 * COPIES), ("text", 0, COPIES)]
    assert not audit(control_corpus(sizes={"train": 160, "val": 40, "test": 40}, clean=True)).findings


def test_clean_tables_seldom_raise_an_alarm():
    tables = [clean_table(seed, **design) for design in DESIGNS.values() for seed in range(20)]
    alarms = [bool(kinds(audit(table)) - {"untrainable"}) for table in tables]
    assert sum(alarms) <= 5


PLANTS = {
    "whitespace": lambda t, marked: t.assign(text=t["text"].where(~marked, "\t" + t["text"])),
    "length": lambda t, marked: t.assign(text=t["text"].where(~marked, t["text"] + " word" * 30)),
    "hashtags-emoji": lambda t, marked: t.assign(
        text=t["text"].str.replace("post", "#pos").where(marked, t["text"].str.replace("#", "x"))
    ),
    "id": lambda t, marked: t.assign(
        id=[str(int(i) + 10**5 * m) for i, m in zip(t["id"], marked, strict=True)]
    ),
    "column": lambda t, marked: t.assign(topic=2 * (t["user"] // 20) + marked).drop(columns="user"),
}


@pytest.mark.parametrize("kind", PLANTS)
@pytest.mark.parametrize("design", [{}, {"positive": 0.1}, {"classes": 3, "official": True, "rows": 900}])
def test_a_planted_shortcut_is_found_and_nothing_else(kind, design):
    table = clean_table(1, **design)
    marked = (table["label"] == 1) == (np.random.default_rng(0).random(len(table)) < 0.9)
    assert kinds(audit(PLANTS[kind](table, marked))) == {kind}


def test_a_leak_is_found_among_few_groups_or_on_few_rows():
    table = clean_table(0, 2000)
    spaced = table.assign(
        text=table["text"].str.strip() + [" " * k for k in table["label"]], group=table.index % 8
    )
    assert "whitespace" in kinds(audit(spaced))
    table = clean_table(0, 8000)
    tagged = (table["label"] == 1) & (table.index % 12 == 0)
    (size,) = sizes(audit(table.assign(platform=tagged)), "column")
    assert size["roc_auc"] < 0.55


def test_authors_on_both_sides_of_an_official_split_are_reported():
    table = clean_table(0, 900, official=True).assign(group=lambda t: t["user"])
    (size,) = sizes(audit(table), "shared-group")
    train, test = (table["user"][table["split"] == name] for name in ("train", "test"))
    assert (size["rows"], size["training_rows"]) == (test.isin(train).sum(), train.isin(test).sum())


def test_the_audit_names_the_class_that_would_stop_training():
    table = clean_table(0, 200)
    (finding,) = audit(table.assign(label=[7, 7, *table["label"][2:]])).findings
    assert finding.kind == "untrainable" and "'7' has 2 distinct" in finding.message


def test_a_cue_that_holds_only_in_training_rows_is_no_shortcut():
    table = clean_table(0, 1000, official=True)
    table["platform"] = table["label"].where(table["split"] != "test", table["likes"] % 2)
    assert not audit(table).findings


def test_image_sizes_file_names_and_missing_files_give_the_label_away(tmp_path):
    table = clean_table(0, 200).assign(
        image=lambda t: [f"{'ab'[k]}{n}.png" for n, k in enumerate(t["label"])]
    )
    for number, (name, label) in enumerate(zip(table["image"], table["label"], strict=True)):
        if not (label and number % 4 == 0):
            releases.picture(number, 40 + 8 * label).save(tmp_path / name)
    result = audit(table, images=tmp_path)
    assert kinds(result) == {"image-size", "file-name", "missing-media"}
    (missing,) = sizes(result, "missing-media")
    assert missing["uneven"] and missing["by_class"] == {"0": 0, "1": table["label"][::4].sum()}


def test_the_command_prints_one_object_with_counts_from_before_splitting(tmp_path):
    rows = [
        "1,Same!,a,train",
        "2,same,b,test",
        "3,other,a,test",
        "3,again,a,train",
        "4,,a,train",
        "5,,b,test",
        "6,x,,test",
    ]
    releases.write(tmp_path / "a.csv", "\n".join(["id,text,label,split", *rows]))
    facts = json.loads(CliRunner().invoke(app, ["audit", str(tmp_path / "a.csv"), "--json"]).stdout)
    assert (facts["rows"], facts["dropped"]) == (5, {"no label": 1, "repeated id": 1})
    assert (facts["splits"], facts["labels"]) == ({"train": 2, "test": 3}, {"a": 3, "b": 2})
    assert [each["kind"] for each in facts["findings"]] == ["untrainable", "duplicate", "conflicting-labels"]
    assert facts["findings"][1]["rows"] == 1
    text = CliRunner().invoke(app, ["audit", str(tmp_path / "a.csv")]).stdout
    assert "3 findings" in text and "Same!" not in text


@pytest.mark.parametrize("classes", [2, 4])
def test_the_rows_parts_add_up_to_the_area(classes):
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(classes, size=200), rng.integers(5, size=(200, classes))
    expected = np.mean([roc_auc_score(labels == k, scores[:, k]) for k in range(classes)])
    assert 0.5 + _auc_excess(labels, scores).sum() == pytest.approx(expected)


def test_alpha_matches_a_worked_example():
    # Pairs that differ: 2 of 6 ordered pairs within posts, and 18 of 30 overall.
    assert krippendorff_alpha(np.array([[2, 0], [1, 1], [0, 2]])) == pytest.approx(1 - (2 / 6) / (18 / 30))


@pytest.mark.parametrize(("a", "b", "panel"), [(2, 6, 3), (0.3, 0.3, 3), (8, 8, 5), (1, 2, 4)])
def test_the_ceiling_is_the_true_rates_own_area_even_after_rebalancing(a, b, panel):
    rng = np.random.default_rng(0)
    rates = rng.beta(a, b, 200_000)
    votes = rng.binomial(panel, rates)
    labels = 2 * votes >= panel
    for kept in (votes, votes[labels | (rng.random(len(votes)) < 0.3)]):
        assert auc_ceiling(np.bincount(kept)) == pytest.approx(roc_auc_score(labels, rates), abs=0.01)


def test_votes_in_a_table_give_agreement_and_a_ceiling():
    rng = np.random.default_rng(0)
    votes = (rng.random((1500, 3)) < rng.beta(2, 2, (1500, 1))).astype(int)
    table = pd.DataFrame(votes, columns=list("abc")).assign(text="", label=(votes.sum(1) > 1).astype(int))
    (size,) = sizes(audit(table, votes=list("abc")), "agreement")
    assert size["alpha"] == pytest.approx(1 / 5, abs=0.04)  # 1 / (a + b + 1)
    assert size["ci_low"] < 0.83 < size["ci_high"]
    assert "ceiling" not in sizes(audit(table.assign(label=table["a"]), votes=list("abc")), "agreement")[0]


def test_the_real_benchmarks_known_faults_are_found(real_corpora):
    results = {name: audit(real_corpora[name]) for name in ("mmsd", "mmsd2", "harmeme", "multibully")}
    assert sizes(results["mmsd"], "whitespace")[0]["accuracy"] > 0.93
    assert sizes(results["mmsd2"], "id")[0]["accuracy"] > 0.87 and "whitespace" not in kinds(results["mmsd2"])
    across = [each for each in sizes(results["harmeme"], "duplicate") if each["splits"] == ["train", "test"]]
    assert [each["exact_rows"] for each in across] == [27, 43]
    assert sizes(results["multibully"], "conflicting-labels")[0]["exact_sets"] == 60
