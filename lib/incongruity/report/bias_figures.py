"""Figures about identity terms and communities."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from incongruity.analysis import bias
from incongruity.analysis.probed import Probed
from incongruity.report.style import COLOURS, KEY_STYLE, panels, wrap_name


def masking(studied: list[Probed]) -> Figure:
    most = max(len(each.rows) for each in studied)
    title = "Decisions that flip when identity terms are masked, and when as many other words are"
    figure, axes = panels(title, len(studied), width=4.0, height=1.5 + 0.36 * most, per_row=3)
    kinds = {"own": "identity terms", "random": "random words"}
    for axis in axes[1:]:  # on scales of their own, 7 % would look like 36 %
        axis.sharex(axes[0])
    for axis, probed in zip(axes, studied, strict=True):
        for row, model in enumerate(probed.rows):
            summary = 100 * bias.masking(probed, model).rates.summary()
            for shift, colour, kind in zip((-0.14, 0.14), COLOURS, kinds, strict=False):
                axis.plot(
                    summary.loc[kind, ["ci_low", "ci_high"]], [row + shift] * 2, color=colour, linewidth=2
                )
                axis.plot(summary.at[kind, "value"], row + shift, "o", color=colour)
        axis.set_yticks(range(len(probed.rows)), list(probed.rows))
        axis.set(xlabel="flips (%), with 95 % intervals", ylim=(most - 0.5, -0.5))
        axis.set_title(wrap_name(probed.title, 30))
    axes[0].set_xlim(left=0)
    handles = [
        Line2D([], [], color=c, marker="o", label=name)
        for c, name in zip(COLOURS, kinds.values(), strict=False)
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def communities(probed: Probed, model: str) -> Figure:
    rates = bias.rates_of(probed, model)
    order = list(rates.groupby("community")["posts"].max().sort_values(ascending=False).index)
    names = [rate for rate in bias.RATES if rate in set(rates["rate"])]
    title = f"{probed.title}: {model} on the posts that name each community"
    figure, axes = panels(title, max(len(names), 1), width=3.5, height=1.4 + 0.3 * len(order), sharey=True)
    for axis, name in zip(axes, names, strict=False):
        for row in rates[rates["rate"] == name].to_dict("records"):
            colour, place = COLOURS[3 if row["singled_out"] else 0], order.index(row["community"])
            axis.plot(100 * np.array([row["ci_low"], row["ci_high"]]), [place] * 2, color=colour, linewidth=2)
            axis.plot(
                100 * row["value"],
                place,
                "o",
                color=colour,
                markerfacecolor=colour if row["enough"] else "white",
            )
        axis.set_yticks(range(len(order)), order)
        axis.set(xlabel=f"{name} (%)", xlim=(-2, 102), ylim=(len(order) - 0.5, -0.5))
    key = f"line: 95 % interval     hollow: under {bias.ENOUGH} posts     orange: singled out"
    figure.supxlabel(key, **KEY_STYLE)
    return figure
