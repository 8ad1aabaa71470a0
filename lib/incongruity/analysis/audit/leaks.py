"""The audit's findings that cast doubt on a trained model's held-out scores."""

from incongruity.analysis.audit.copies import find_templates
from incongruity.analysis.audit.cues import cues, describe_column
from incongruity.analysis.audit.finding import Finding, count
from incongruity.analysis.audit.missing_media import find_missing_media
from incongruity.analysis.audit.shortcuts import Shortcut, score_shortcuts, shortcut_finding
from incongruity.data.corpus import Corpus
from incongruity.data.features import OCR

COLLECTED_SEPARATELY = "The classes may come from different sources, which a model can learn to tell apart."
CONSEQUENCES = {
    "length": "The model may rely on it.",
    "hashtags-emoji": "The model may rely on it.",
    "image-size": "An image encoder may rely on traces of it.",
    "id": COLLECTED_SEPARATELY,
    "file-name": COLLECTED_SEPARATELY,
}
MAX_LISTED_COLUMNS = 3


def find_leaks(corpus: Corpus) -> list[Finding]:
    """Return the audit's findings that may inflate held-out scores, each with a message of one or two lines.

    Duplicates and shared groups are omitted because the splits keep them on one side, and whitespace because
    it is normalized. Other tasks' labels and the OCR text are omitted because they should predict the label.
    """
    shortcuts = [shortcut for shortcut in score_shortcuts(corpus, cues(corpus)) if shortcut.found]
    shortcuts.sort(key=lambda shortcut: -shortcut.roc_auc)
    findings = [
        find_templates(corpus),
        _report_columns(corpus, shortcuts),
        *(_report_shortcut(shortcut) for shortcut in shortcuts if shortcut.kind in CONSEQUENCES),
        _report_uneven_media(corpus),
    ]
    return [finding for finding in findings if finding]


def _report_shortcut(shortcut: Shortcut) -> Finding:
    message = (
        f"{shortcut.subject.capitalize()} alone predicts the label (ROC-AUC {shortcut.roc_auc:.3f}). "
        f"{CONSEQUENCES[shortcut.kind]}"
    )
    return Finding(shortcut.kind, message, shortcut_finding(shortcut).size)


def _report_columns(corpus: Corpus, shortcuts: list[Shortcut]) -> Finding | None:
    """Return one finding for all metadata columns that predict the label: a table may have dozens."""
    names = {
        describe_column(column): column.removeprefix("column_")
        for column in corpus.table.filter(regex="^column_")
        if column != OCR
    }
    predictive = [shortcut for shortcut in shortcuts if shortcut.subject in names]
    if not predictive:
        return None
    columns = [names[shortcut.subject] for shortcut in predictive]
    listing = ", ".join(map(repr, columns[:MAX_LISTED_COLUMNS]))
    if len(columns) > MAX_LISTED_COLUMNS:
        listing += f" and {len(columns) - MAX_LISTED_COLUMNS} more"
    strongest = predictive[0]
    statement = (
        f"The column {listing} predicts the label (ROC-AUC {strongest.roc_auc:.3f}). If it"
        if len(columns) == 1
        else f"The columns {listing} predict the label (ROC-AUC up to {strongest.roc_auc:.3f}). If one"
    )
    return Finding(
        "column",
        f"{statement} identifies an author, thread or source, the scores may be inflated: use it as --group.",
        shortcut_finding(strongest).size | {"columns": columns},
    )


def _report_uneven_media(corpus: Corpus) -> Finding | None:
    finding = find_missing_media(corpus)
    if finding is None or not finding.size["uneven"]:
        return None
    message = (
        f"A missing or unusable image or video excluded {count(finding.size['rows'], 'row')}, unevenly "
        "across the classes. The scored rows are a biased sample."
    )
    return Finding(finding.kind, message, finding.size)
