"""The short-video model's tables, figures and findings."""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from incongruity.analysis.scores import Comparison
from incongruity.data.corpus import Corpus
from incongruity.report.findings import change, direction
from incongruity.report.style import COLOURS, KEY_STYLE, METRIC_NAMES, interval, panels
from incongruity.report.tables import Table

MODEL = "video"
BY_WEIGHT = ("video-no_consistency", MODEL, "video-strong_consistency")
STREAMS = ("frames", "sound", "caption")
METRICS = ("accuracy", "macro_f1", "roc_auc", "mcc", "kappa")


def clips_table(corpora: list[Corpus]) -> Table:
    rows = [
        {
            "dataset": corpus.title,
            "clips": len(corpus.table),
            "groups": corpus.table["group"].nunique(),
            "seconds": "{:.1f} ({:.1f} to {:.1f})".format(
                *corpus.table["video_seconds"].agg(["median", "min", "max"])
            ),
            "with no caption": int((corpus.table["text"] == "").sum()),
            "dropped as unusable": int(corpus.ledger["reason"].str.startswith("video ").sum()),
        }
        for corpus in corpora
    ]
    return pd.DataFrame(rows), "The clips. Seconds are the median and the range"


def training_figure(comparison: Comparison) -> Figure:
    curves = {
        "train_loss": "training loss, with its consistency term",
        "val_loss": "validation log loss",
        "consistency": "validation cosine between streams",
    }
    figure, axes = panels(f"{comparison.title}: training", len(curves), width=4.0, height=3.0)
    for colour, model in zip(COLOURS, BY_WEIGHT, strict=False):
        for number, (_, run) in enumerate(comparison.histories[model].groupby(["seed", "fold"])):
            for axis, column in zip(axes, curves, strict=True):
                axis.plot(run["epoch"], run[column], color=colour, alpha=0.7, label=None if number else model)
                axis.plot(run["epoch"][run["kept"]], run[column][run["kept"]], "o", color=colour)
    for axis, label in zip(axes, curves.values(), strict=True):
        axis.set(xlabel="epoch", title=label, ylabel="cosine" if axis is axes[-1] else "loss")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.supxlabel("a line per run     dot: the epoch that was kept", **KEY_STYLE)
    return figure


def mechanism_findings(comparison: Comparison) -> list[str]:
    attention = comparison.means(MODEL, [f"attention_{stream}" for stream in STREAMS]).runs
    weights = ", ".join(
        f"{stream} {runs.mean():.2f} ({runs.min():.2f} to {runs.max():.2f} by run)"
        for stream, (_, runs) in zip(STREAMS, attention.items(), strict=True)
    )
    without, with_loss, strong = (
        interval(comparison.means(model, ["consistency"]).summary().iloc[0], scale=1, digits=2)
        for model in BY_WEIGHT
    )
    return [
        f"{comparison.title}: the mean attention is {weights}.",
        f"{comparison.title}: the streams' mean cosine is {without} without the consistency loss, "
        f"{with_loss} with it, and {strong} at ten times its weight.",
    ]


def above_chance(comparison: Comparison) -> str:
    """Both its ranking and its decisions must clear chance, since on few clips one alone can by luck."""
    scores = comparison.scores(MODEL).summary()
    clear = scores.at["roc_auc", "ci_low"] > 0.5 and scores.at["mcc", "ci_low"] > 0
    shown = ", ".join(f"{METRIC_NAMES[m]} {interval(scores.loc[m])}" for m in ("accuracy", "mcc", "roc_auc"))
    plain = interval(comparison.scores("video-early_fusion").summary().loc["roc_auc"])
    return (
        f"{comparison.title}: the model {'has learnt' if clear else 'has not clearly learnt'} the task, "
        f"with {shown}. Early fusion has a ROC-AUC of {plain}."
    )


def domain_table(comparison: Comparison, trained: dict[str, str], column: str) -> Table:
    """`trained` has the domain that each model learnt from."""
    rows = [
        {"trained on": source, "tested on": domain, "test clips": part.rows[MODEL]["id"].nunique()}
        | {
            METRIC_NAMES[m]: interval(part.scores(model).summary().loc[m])
            for m in ("accuracy", "mcc", "roc_auc")
        }
        | {"always the commonest class": float(part.rows[MODEL]["label"].value_counts(normalize=True).max())}
        for domain, part in _by_domain(comparison).items()
        for model, source in {MODEL: "all", **trained}.items()
    ]
    return pd.DataFrame(rows), f"{comparison.naming([MODEL])}: by {column}, × 100, with 95 % intervals"


def domain_findings(comparison: Comparison, trained: dict[str, str]) -> list[str]:
    """Against the model that learnt from the tested domain, if there is one, since that has as few rows."""
    sentences, own = [], {domain: model for model, domain in trained.items()}
    for domain, part in _by_domain(comparison).items():
        for model, source in trained.items():
            if source != domain:
                gap = part.difference(model, own.get(domain, MODEL))
                effect = direction(gap, "accuracy", "raises", "lowers", "does not clearly change")
                sentences.append(
                    f"{comparison.title}, tested on {domain}: training on {source} in place of "
                    f"{domain if domain in own else 'all clips'} {effect} accuracy, "
                    f"{change(gap, 'accuracy').removesuffix(', in one run')}."
                )
    return sentences


def _by_domain(comparison: Comparison) -> dict[str, Comparison]:
    """With the folds pooled, since one fold may hold only a clip or two of a domain."""
    models = {model: rows for model, rows in comparison.rows.items() if "domain" in rows}
    return {
        domain: replace(
            comparison, rows={m: r[r["domain"] == domain].assign(fold=0) for m, r in models.items()}
        )
        for domain in sorted(models[MODEL]["domain"].unique())
    }
