"""Tables, figures and sentences about which modality a model relies on."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from incongruity.analysis import reliance
from incongruity.analysis.probed import Probed
from incongruity.analysis.scores import Comparison
from incongruity.report.findings import direction
from incongruity.report.ladder_figures import stacked
from incongruity.report.score_figures import draw_estimate
from incongruity.report.style import COLOURS, KEY_STYLE, interval, panels
from incongruity.report.tables import Table

MODALITIES = ("images", "texts")
MEASURES = {"shuffle": "by shuffling", "gates": "by one-hot gates"}


def taxonomy_figure(comparison: Comparison) -> Figure:
    """A bar per run, since the mean would hide how little the runs agree."""
    models = reliance.with_taxonomy(comparison)
    title = f"{comparison.title}: HateFusion's categories, run by run"
    figure, axes = panels(title, len(models), width=2.7, height=2.9, sharey=True)
    for axis, model in zip(axes, models, strict=True):
        rows = comparison.rows[model]
        run = "fold" if rows["fold"].nunique() > 1 else "seed"
        stacked(axis, 100 * _shares(rows, rows[run]))
        axis.set(title=model, xlabel="% of test posts")
    axes[0].set_ylabel(run)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def taxonomy_table(comparison: Comparison) -> Table:
    rows = [
        {
            "model": model,
            **_shares(each, each["model"]).iloc[0].to_dict(),
            "mean image gate": f"{each['gate_image'].mean():.2f}",
        }
        for model in reliance.with_taxonomy(comparison)
        for each in [comparison.rows[model]]
    ]
    return pd.DataFrame(
        rows
    ), f"{comparison.naming(reliance.with_taxonomy(comparison))}: shares of the test predictions of all runs"


def shuffle_figure(probed: Probed) -> Figure:
    title = f"{probed.title}: what shuffling one modality costs"
    figure, axes = panels(title, 2, width=4.8, height=1.0 + 0.34 * len(probed.rows), sharey=True)
    axes[1].sharex(axes[0])
    for axis, modality in zip(axes, MODALITIES, strict=True):
        for row, model in enumerate(probed.rows):
            draw_estimate(axis, row, reliance.shuffle_cost(probed, model, modality), "roc_auc", COLOURS[0])
        axis.axvline(0, color="black", linewidth=0.8)
        axis.set_yticks(range(len(probed.rows)), list(probed.rows))
        axis.set(
            xlabel=f"ROC-AUC lost with shuffled {modality} (points)", ylim=(len(probed.rows) - 0.5, -0.5)
        )
    figure.supxlabel("dot: mean of the runs     line: 95 % interval     ticks: single runs", **KEY_STYLE)
    return figure


def shuffle_table(probed: Probed) -> Table:
    rows = []
    for model in probed.rows:
        row: dict[str, object] = {"model": model, "encoders": probed.comparison.encoders[model]}
        for modality in MODALITIES:
            cost = reliance.shuffle_cost(probed, model, modality).summary().loc["roc_auc"]
            row[f"{modality}: ROC-AUC lost"] = interval(cost)
            row[f"{modality}: decisions changed"] = float(probed.paired(model, modality)["flip"].mean())
        rows.append(row)
    return pd.DataFrame(
        rows
    ), f"{probed.title}: with one modality shuffled; points, with paired 95 % intervals"


def annotators_table(probed: Probed) -> Table:
    rows = []
    for model in probed.rows:
        row = {"model": model, "encoders": probed.comparison.encoders[model]}
        for measure, modality in product(_measures(probed, model), ("image", "text")):
            estimate = reliance.matches_annotators(probed, model, measure, modality)
            row[f"{modality}, {MEASURES[measure]}"] = interval(estimate.summary().loc["roc_auc"])
        rows.append(row)
    counts = _positive_kinds(probed)
    return pd.DataFrame(rows).fillna("no gate"), (
        f"{probed.title}: ROC-AUC of reliance on a modality, for telling the "
        f"{counts['image']:,} posts that are positive in the image alone from the {counts['text']:,} that "
        "are so in the text alone; 50 is chance"
    )


def categories_by_kind(probed: Probed, model: str) -> Table:
    rows = probed.comparison.rows[model].query("label == 1")
    kinds = reliance.kinds(probed.posts, rows).rename("positive alone, for annotators")
    return _shares(
        rows, kinds
    ).reset_index(), f"{probed.comparison.naming([model])}: {model}'s categories on the positive posts"


def pairs_table(comparison: Comparison, posts: pd.DataFrame) -> Table:
    pairs, rows = reliance.only_as_a_pair(comparison, posts), []
    for model, each in comparison.rows.items():
        summary = pairs.scores(model).summary()
        others = each[(each["label"] == 1) & reliance.kinds(posts, each).isin(["text", "image", "both"])]
        rows.append(
            {
                "model": model,
                "encoders": comparison.encoders[model],
                "ROC-AUC": interval(summary.loc["roc_auc"]),
                "ROC-AUC on all posts": f"{100 * comparison.scores(model).runs['roc_auc'].mean():.1f}",
                "recall": interval(summary.loc["recall"]),
                "recall on the other positives": f"{100 * others['pred'].mean():.1f}",
            }
        )
    counts = pairs.rows[model].groupby("label")["id"].nunique()
    return pd.DataFrame(rows), (
        f"{comparison.title}: the {counts.get(1, 0):,} posts that are positive only as a pair, against the "
        f"{counts.get(0, 0):,} that are negative in every way"
    )


def pairs_finding(comparison: Comparison, posts: pd.DataFrame, model: str, alone: str) -> str:
    """`model` reads both modalities, and `alone` one."""
    pairs = reliance.only_as_a_pair(comparison, posts)
    area = 100 * pairs.scores(alone).runs["roc_auc"].mean()
    here, everywhere = (
        each.difference(model, alone).summary().loc["roc_auc"] for each in (pairs, comparison)
    )
    return (
        f"{comparison.title}: on these posts {alone}, with one modality, has a ROC-AUC of {area:.1f}. "
        f"{model} differs from it by {interval(here, signed=True)}, and on all posts by "
        f"{interval(everywhere, signed=True)}."
    )


def shuffle_findings(probed: Probed) -> list[str]:
    sentences = []
    for modality in MODALITIES:
        costs = {model: reliance.shuffle_cost(probed, model, modality) for model in probed.rows}
        means = pd.Series({model: 100 * cost.runs["roc_auc"].mean() for model, cost in costs.items()})
        unused = [model for model, cost in costs.items() if not direction(cost, "roc_auc", "used", "", "")]
        verdict = (
            f"It does not clearly hurt {', '.join(unused)}." if unused else "It clearly hurts every model."
        )
        sentences.append(
            f"{probed.title}: shuffling the {modality} costs from {means.min():.1f} points of ROC-AUC "
            f"({means.idxmin()}) to {means.max():.1f} ({means.idxmax()}). {verdict}"
        )
    return sentences


def taxonomy_finding(comparison: Comparison) -> str:
    rows = pd.concat(
        [comparison.rows[model] for model in reliance.with_taxonomy(comparison)], ignore_index=True
    )
    by_run = 100 * _shares(rows, [rows["model"], rows["seed"], rows["fold"]])
    ranges = ", and ".join(
        f"{by_run[name].min():.0f} to {by_run[name].max():.0f} % {name}" for name in reliance.SAVED[:2]
    )
    return f"{comparison.title}: from one run of a gated variant to another, posts are {ranges}."


def annotators_findings(probed: Probed) -> list[str]:
    sentences = []
    for (measure, words), modality in product(MEASURES.items(), ("image", "text")):
        models = [model for model in probed.rows if measure in _measures(probed, model)]
        estimates = [reliance.matches_annotators(probed, model, measure, modality) for model in models]
        areas = [100 * each.runs["roc_auc"].mean() for each in estimates]
        clear = sum(bool(direction(each, "roc_auc", "above", "", "", zero=0.5)) for each in estimates)
        if models:
            sentences.append(
                f"{probed.title}: reliance on the {modality}, {words}, agrees with the annotators better "
                f"than chance for {clear} of {len(models)} models "
                f"(ROC-AUC {min(areas):.1f} to {max(areas):.1f})."
            )
    return sentences


def _measures(probed: Probed, model: str) -> list[str]:
    return list(MEASURES) if model in reliance.with_taxonomy(probed.comparison) else ["shuffle"]


def _positive_kinds(probed: Probed) -> pd.Series:
    rows = next(iter(probed.comparison.rows.values())).query("label == 1").drop_duplicates("id")
    return reliance.kinds(probed.posts, rows).value_counts()


def _shares(rows: pd.DataFrame, by: object) -> pd.DataFrame:
    shares = pd.crosstab(by, reliance.taxonomy(rows), normalize="index")
    return shares.reindex(columns=list(reliance.CATEGORIES), fill_value=0.0).rename_axis(columns=None)
