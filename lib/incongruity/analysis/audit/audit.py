"""`incongruity audit`, as a function."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from incongruity.analysis.audit.agreement import agreement_finding
from incongruity.analysis.audit.copies import copy_findings, find_templates, shared_groups
from incongruity.analysis.audit.cues import cues
from incongruity.analysis.audit.finding import Finding, count
from incongruity.analysis.audit.missing_media import find_missing_media
from incongruity.analysis.audit.shortcuts import (
    Shortcut,
    official_round,
    score_shortcuts,
    shortcut_finding,
)
from incongruity.data.corpus import Corpus
from incongruity.data.discover import Data, read_dataset
from incongruity.data.splits import FOLDS, make_splits
from incongruity.errors import DataError

FORMAT_VERSION = 1
WIDTH = 100
SURELY_ENOUGH = 100  # groups in the smallest class


@dataclass(frozen=True, eq=False)
class Audit:
    """`shortcuts` has every baseline that was tried, and `findings` only what needs attention."""

    corpus: Corpus
    shortcuts: list[Shortcut]
    findings: list[Finding]

    @property
    def held_out(self) -> str:
        if official_round(self.corpus):
            return f"the {self.corpus.split_names[-1]} split"
        return f"{FOLDS}-fold cross-validation"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        corpus, ledger = self.corpus, self.corpus.ledger
        classes = corpus.tasks[corpus.main_task]
        by_class = ledger[ledger["label"] != ""].groupby("reason")["label"]
        return {
            "format": FORMAT_VERSION,
            "dataset": corpus.name,
            "task": corpus.main_task,
            "positive": classes[1] if len(classes) == 2 else None,
            "rows": len(corpus.table),
            "dropped": ledger["reason"].value_counts().to_dict(),
            "dropped_by_class": {reason: labels.value_counts().to_dict() for reason, labels in by_class},
            "splits": {name: int((corpus.table["split"] == name).sum()) for name in corpus.split_names},
            "labels": dict(
                zip(classes, np.bincount(corpus.labels(), minlength=len(classes)).tolist(), strict=True)
            ),
            "notes": list(corpus.notes),
            "held_out": self.held_out,
            "shortcuts": [
                {name: value for name, value in each._asdict().items() if name != "advice"}
                for each in self.shortcuts
            ],
            "findings": [{"kind": each.kind, "message": each.message, **each.size} for each in self.findings],
        }

    def __str__(self) -> str:
        facts = self.to_dict()

        def listed(counts: dict[str, int]) -> str:
            return "; ".join(f"{name}: {rows:,}" for name, rows in counts.items()) or "none"

        def labelled(label: str, text: str) -> str:
            return textwrap.fill(text, WIDTH, initial_indent=f"{label:10}", subsequent_indent=" " * 10)

        lines = [
            labelled("dataset", f"{self.corpus.title}, task {facts['task']}: {facts['rows']:,} usable rows"),
            labelled("classes", listed(facts["labels"])),
            *([labelled("positive", facts["positive"])] if facts["positive"] else []),
            *(labelled(name, listed(facts[name])) for name in ("splits", "dropped")),
            *(labelled("note", note) for note in facts["notes"]),
        ]
        if self.shortcuts:
            lines += ["", f"Shortcut baselines, on {self.held_out} (* marks a finding)"]
            lines.append(f"  {'':42}accuracy  majority   ROC-AUC")
            lines += [
                f"{'*' if each.found else ' '} {each.subject[:40]:40}{100 * each.accuracy:10.1f}"
                f"{100 * each.majority:10.1f}{100 * each.roc_auc:10.1f}"
                for each in self.shortcuts
            ]
        else:
            lines += ["", "No shortcut baseline was scored: that needs several groups with two classes."]
        lines += ["", f"{count(len(self.findings), 'finding')}"]
        for number, finding in enumerate(self.findings, start=1):
            text = f"[{finding.kind}] {finding.message}".replace(" %", "\xa0%")  # not to be wrapped there
            lines.append(textwrap.fill(text, WIDTH, initial_indent=f"{number:2}. ", subsequent_indent="    "))
        report = "\n".join(lines).replace("\xa0", " ")
        # A label could hold a terminal's control codes.
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", report)

    __repr__ = __str__


def audit(data: Data | Corpus, **options: Any) -> Audit:
    """Read a benchmark or a table, and find what gives its label away. Print the result to read it."""
    corpus = data if isinstance(data, Corpus) else read_dataset(data, **options)
    shortcuts = score_shortcuts(corpus, cues(corpus))
    strongest = sorted((each for each in shortcuts if each.found), key=lambda each: -each.roc_auc)
    findings = [
        _untrainable(corpus),
        *map(shortcut_finding, strongest),
        find_missing_media(corpus),
        *copy_findings(corpus),
        find_templates(corpus),
        shared_groups(corpus),
        agreement_finding(corpus),
    ]
    return Audit(corpus, shortcuts, [finding for finding in findings if finding])


def _untrainable(corpus: Corpus) -> Finding | None:
    """What `train` would stop at."""
    smallest = corpus.table["group"].groupby(corpus.labels()).nunique().min()
    try:
        if corpus.faults or corpus.split_names or smallest < SURELY_ENOUGH:  # folds take seconds to make
            make_splits(corpus)
    except DataError as error:
        return Finding("untrainable", str(error), {})
    return None
