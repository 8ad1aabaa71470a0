"""The three phase reports: a page each, for a reader who will not open the notebooks."""

from collections.abc import Collection, Sequence

import pandas as pd

from incongruity.analysis import describe
from incongruity.analysis.audit.audit import Audit
from incongruity.analysis.contrasts import OURS
from incongruity.analysis.leaderboard import Board
from incongruity.analysis.probed import Probed
from incongruity.data.corpus import Corpus
from incongruity.report import (
    bias_figures,
    bias_findings,
    contrast_report,
    corpus_figures,
    findings,
    leaderboard_report,
    reliance_report,
    verdict_report,
)
from incongruity.report.page import Page

SHOWN = 2  # datasets that get figures


def data(page: Page, audits: list[Audit], trained: Collection[Corpus], notes: Sequence[str]) -> None:
    lead = "What the study read, what it dropped, and how each dataset gives its label away."
    report = page.report("data", "Phase 1: the data", lead, shown=False)
    report.say(*notes)
    overview = describe.overview(each.corpus for each in audits)
    report.section(
        "What was read", f"Each dropped row is in a ledger, with its reason: see {_link('01_data')}."
    )
    report.table(overview, "Datasets")
    report.say(*findings.cleaning(overview, describe.protocol(trained)))
    report.section("The labels", f"{_link('02_eda')} also has the other labels, and the texts' lengths.")
    report.figure(corpus_figures.class_balance(trained), "class_balance")
    report.section(
        "Shortcuts",
        "These baselines read only a post's surface. No model on a leaderboard is given ids or spacing.",
    )
    report.link_figure("shortcuts", "What each surface cue tells of the label")
    report.say(*findings.strongest_shortcuts(audits))


def modelling(page: Page, boards: list[Board], contrasts: pd.DataFrame, notes: Sequence[str]) -> None:
    lead = (
        "Every model on the same splits, with what it costs. A rank means little where the intervals overlap."
    )
    report = page.report("modelling", "Phase 2: the models", lead, shown=False)
    report.say(*notes)
    if ours := [each.comparison for each in boards if OURS in each.comparison.rows]:
        report.section(
            "Our own model",
            f"“Clearly” is after Holm's correction: see {_link('13_best')}.",
        )
        report.say(*(contrast_report.ours_finding(contrasts, each) for each in ours))
    report.section(
        "Leaderboards",
        "Training time leaves out the frozen encoders' one pass, and posts a second include it. "
        "The calibration error is the mean gap, in points, between a probability and how often it is true.",
    )
    for board in boards[:SHOWN]:
        report.table(*leaderboard_report.table(board))
        report.link_figure(f"{board.comparison.name}_cost", "Score against cost")
    if rest := [each.comparison.dataset for each in boards[SHOWN:]]:
        report.say(f"The notebook has the leaderboards of {', '.join(rest)}.")


def analysis(
    page: Page,
    verdicts: pd.DataFrame,
    contrasts: pd.DataFrame,
    shuffled: list[Probed],
    edited: list[Probed],
    notes: Sequence[str],
) -> None:
    lead = "Whether the named mechanisms do anything, what the models lean on, and whom their errors fall on."
    report = page.report("analysis", "Phase 3: the analysis", lead, shown=False)
    report.say(*notes)
    report.section(
        "The published claims", f"{verdict_report.tally(verdicts)} [The verdicts](verdicts.md) have each."
    )
    report.table(*verdict_report.by_source(verdicts))
    report.section(
        "Ablations", "[comparisons.csv](comparisons.csv) has each paired test, with Holm's correction."
    )
    report.table(*contrast_report.outcomes_table(contrasts))
    if shuffled:
        report.section(
            "Reliance",
            f"What a model loses with another post's image or text: {_link('15_modality_reliance')}.",
        )
        report.figure(reliance_report.shuffle_figure(shuffled[0]), "shuffle")
        report.say(*(line for each in shuffled for line in reliance_report.shuffle_findings(each)))
    if top := [
        (each, model)
        for each in edited
        for model in each.only(["mvp4_iwccs"]).rows or each.only(["mvp1"]).rows
    ]:
        report.section("Bias", f"Identity terms masked, and errors by community: {_link('16_bias')}.")
        report.figure(bias_figures.communities(*max(top, key=lambda pair: len(pair[0].posts))), "communities")
        report.say(
            *(
                finding(*each)
                for each in top
                for finding in (bias_findings.masking, bias_findings.communities)
            )
        )


def _link(notebook: str) -> str:
    return f"[{notebook}](../notebooks/{notebook}.ipynb)"
