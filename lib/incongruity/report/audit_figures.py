"""Figures of what an audit found."""

from matplotlib.figure import Figure

from incongruity.analysis.audit.audit import Audit
from incongruity.report.style import COLOURS, KEY_STYLE, panels, shorten_name, wrap_name

MOST_CUES = 12  # in one panel; the strongest are kept


def shortcuts(audits: list[Audit]) -> Figure:
    rows = min(max(len(audit.shortcuts) for audit in audits), MOST_CUES)
    title = "How well each cue alone ranks held-out posts"
    figure, axes = panels(title, len(audits), width=5.4, height=0.9 + 0.16 * rows, per_row=2)
    for axis, audit in zip(axes, audits, strict=True):
        strongest = sorted(audit.shortcuts, key=lambda each: -each.roc_auc)[:MOST_CUES]
        for row, each in enumerate(strongest):
            low, high = (min(100 * (each.roc_auc + sign * 1.96 * each.error), 100) for sign in (-1, 1))
            colour = COLOURS[3] if each.found else "0.55"
            axis.plot([low, high], [row, row], color=colour, linewidth=2)
            axis.plot(100 * each.roc_auc, row, "o", color=colour, markersize=4)
        axis.set_yticks(
            range(len(strongest)), [shorten_name(each.subject.removeprefix("the "), 33) for each in strongest]
        )
        axis.axvline(50, color="black", linewidth=0.8, zorder=1)
        axis.set(title=wrap_name(audit.corpus.title, 36), xlabel="ROC-AUC (%)", xlim=(35, 102))
        axis.set_ylim(len(strongest) - 0.4, -0.6)
    figure.supxlabel("orange: a finding     line: 95 % interval     50 is chance", **KEY_STYLE)
    return figure
