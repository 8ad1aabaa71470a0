"""Shortcut baselines: a small decision tree on one family of cues, scored on rows that it has not seen."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata, t
from sklearn.tree import DecisionTreeClassifier

from incongruity.analysis.audit.cues import Cue
from incongruity.analysis.audit.finding import Finding, percent
from incongruity.data.corpus import Corpus
from incongruity.data.splits import FOLDS

FALSE_ALARMS = 0.03  # the chance of any, shared among all of a dataset's baselines
# With enough rows every cue passes a test. One of these is the least that is worth a word.
SMALLEST_AUC, SMALLEST_GAIN = 0.55, 0.02
SMALLEST_SPLIT = 300  # rows; a smaller official split would miss leaks that cross-validation finds
LEAVES = 32
PRIOR_ROWS = 5  # how far a rare category's class shares are pulled towards the overall ones
# A group contributes at most this multiple of the median group's rows, or this share of the group count.
MAX_GROUP_SIZE_RATIO, MAX_GROUP_SHARE = 5, 0.01

Rounds = list[tuple[np.ndarray, np.ndarray]]


class Shortcut(NamedTuple):
    """`error` is the standard error of `roc_auc`."""

    kind: str
    subject: str
    advice: str
    rows: int
    accuracy: float
    majority: float
    roc_auc: float
    error: float
    found: bool = False


def official_round(corpus: Corpus) -> Rounds:
    """The official test rows and the rows outside their groups, if there are enough of both."""
    if not corpus.has_official_splits:
        return []
    groups, test = corpus.table["group"], corpus.table["split"] == corpus.split_names[-1]
    train = ~groups.isin(groups[test])
    enough = min(train.sum(), test.sum()) >= SMALLEST_SPLIT
    return [(np.flatnonzero(train), np.flatnonzero(test))] if enough else []


def score_shortcuts(corpus: Corpus, cues: Iterable[Cue]) -> list[Shortcut]:
    labels, (groups, _) = corpus.labels(), pd.factorize(corpus.table["group"], sort=True)
    folds = _deal(groups)
    rounds = official_round(corpus) or [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)
    ]
    priorities = np.random.default_rng(0).permutation(len(labels))[
        pd.factorize(corpus.table["id"], sort=True)[0]
    ]
    rounds = [
        (
            _subsample_large_groups(train, groups, priorities),
            _subsample_large_groups(test, groups, priorities),
        )
        for train, test in rounds
        if len(train) and len(test)
    ]
    rounds = [(train, test) for train, test in rounds if len(np.unique(labels[test])) > 1]
    if not rounds:
        return []
    scored = [_score(cue, labels, groups, rounds) for cue in cues]
    sizes = np.bincount(groups[np.concatenate([test for _, test in rounds])]).astype(float)
    independent = sizes.sum() ** 2 / np.square(sizes).sum()  # groups, with a large one counting for more
    bar = t.isf(FALSE_ALARMS / max(len(scored), 1), max(independent - 1, 1))

    def found(each: Shortcut) -> bool:
        large = each.roc_auc >= SMALLEST_AUC or each.accuracy - each.majority >= SMALLEST_GAIN
        return bool(large and each.roc_auc - 0.5 > bar * each.error)

    return [each._replace(found=found(each)) for each in scored]


def shortcut_finding(shortcut: Shortcut) -> Finding:
    size = {name: getattr(shortcut, name) for name in ("subject", "rows", "accuracy", "majority", "roc_auc")}
    verb = "gives the label away" if shortcut.roc_auc >= 0.75 else "hints at the label"
    beats = "and" if shortcut.accuracy > shortcut.majority else "though only"
    return Finding(
        shortcut.kind,
        f"{shortcut.subject[0].upper()}{shortcut.subject[1:]} {verb}. Alone, on {shortcut.rows:,} held-out "
        f"rows, it has a ROC-AUC of {100 * shortcut.roc_auc:.1f} where 50 is chance, {beats} an accuracy of "
        f"{percent(shortcut.accuracy)} against the majority class's {percent(shortcut.majority)}. "
        f"{shortcut.advice}",
        size,
    )


def _subsample_large_groups(
    row_indices: np.ndarray, groups: np.ndarray, priorities: np.ndarray
) -> np.ndarray:
    """Return `row_indices` with each oversized group reduced to its rows of lowest `priorities`."""
    by_group = pd.Series(priorities[row_indices]).groupby(groups[row_indices])
    sizes = by_group.size()
    limit = max(MAX_GROUP_SIZE_RATIO * sizes.median(), MAX_GROUP_SHARE * len(sizes))
    return row_indices[by_group.rank(method="first").to_numpy() <= limit]


def _deal(groups: np.ndarray) -> np.ndarray:
    """A random fold for each group. The study's stratified folds are slower, and refuse small classes."""
    return np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS


def _score(cue: Cue, labels: np.ndarray, groups: np.ndarray, rounds: Rounds) -> Shortcut:
    numbers = cue.values.select_dtypes(["number", "bool"])
    categories = [pd.factorize(cue.values[name])[0] for name in cue.values if name not in numbers]
    plain = numbers.to_numpy(dtype=np.float32)
    held_out = np.concatenate([test for _, test in rounds])
    rows, hits = len(held_out), 0
    excess = np.zeros(len(labels))
    for train, test in rounds:
        features = np.hstack([plain, *(_class_shares(each, labels, groups, train) for each in categories)])
        tree = DecisionTreeClassifier(
            max_leaf_nodes=LEAVES, min_samples_leaf=max(5, len(train) // 500), random_state=0
        ).fit(features[train], labels[train])
        scores = np.zeros((len(test), labels.max() + 1))
        scores[:, tree.classes_] = tree.predict_proba(features[test])
        hits += int((scores.argmax(1) == labels[test]).sum())
        excess[test] = len(test) * _auc_excess(labels[test], scores)
    excess /= rows
    # A group's rows move together, so their parts are summed first; a few groups can agree by luck, so the
    # variance is at least that of independent rows. Folds that train on each other at worst double it.
    parts = excess[held_out]
    between = np.square(np.bincount(groups[held_out], parts - parts.mean())).sum()
    variance = max(between, np.square(parts).sum()) * min(len(rounds), 2)
    majority = float(np.bincount(labels[held_out]).max() / rows)
    area = round(0.5 + float(excess.sum()), 12)
    return Shortcut(*cue[:3], rows, hits / rows, majority, area, float(np.sqrt(variance)))


def _auc_excess(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each row's part of ROC-AUC − 0.5, with each class against the rest in turn (Mann–Whitney)."""
    parts = []
    for code in np.unique(labels):
        member, ranks = labels == code, rankdata(scores[:, code])
        parts.append((member - member.mean()) * (ranks - ranks.mean()) / (member.sum() * (~member).sum()))
    return np.mean(parts, axis=0)


def _class_shares(
    category: np.ndarray, labels: np.ndarray, groups: np.ndarray, train: np.ndarray
) -> np.ndarray:
    """Each row's category as its class shares in training, which a tree can split however many there are.

    A training row's shares come from the other folds of groups, or a unique value would spell its label.
    """
    classes, inner = labels.max() + 1, np.full(len(labels), -1)
    inner[train] = _deal(pd.factorize(groups[train])[0])
    prior = np.bincount(labels[train], minlength=classes) / len(train)
    shares = np.empty((len(labels), classes), np.float32)
    for fold in range(-1, FOLDS):
        source = train[inner[train] != fold]
        counts = np.bincount(
            category[source] * classes + labels[source], minlength=(category.max() + 1) * classes
        )
        seen = counts.reshape(-1, classes)[category[inner == fold]]
        shares[inner == fold] = (seen + PRIOR_ROWS * prior) / (seen.sum(1, keepdims=True) + PRIOR_ROWS)
    return shares[:, 1:] if classes == 2 else shares
