"""Tables about identity terms and communities."""

import pandas as pd

from incongruity.analysis import bias
from incongruity.analysis.probed import Probed, pooled_means
from incongruity.data.lexicon import Lexicon
from incongruity.report.style import interval
from incongruity.report.tables import Table

FEW = " †"
FEW_KEY = f"†: under {bias.ENOUGH} posts, too few to rank"


def masking(probed: Probed) -> Table:
    rows = []
    for model in probed.rows:
        posts, matched, rates = bias.masking(probed, model)
        summary = rates.summary()
        row = {"model": model, "flips": interval(summary.loc["flip"])}
        if "to_negative" in summary.index:
            sides = summary.loc[["to_negative", "to_positive"], "value"].fillna(0)
            row["to negative / to positive"] = " / ".join(f"{100 * side:.1f}" for side in sides)
        rows.append(
            row
            | {
                "matched: terms": interval(summary.loc["own"]),
                "matched: random words": interval(summary.loc["random"]),
                "excess": interval(summary.loc["excess"], signed=True),
                "flips by a swap": interval(
                    bias.flip_rate(probed, model, "swap").estimate.summary().loc["flip"]
                ),
            }
        )
    tested = probed.comparison.rows[model]["id"].nunique()
    return pd.DataFrame(rows), (
        f"{_about(probed)}: % of decisions that flip, on the {posts:,} of {tested:,} test posts that have "
        f"a term; {matched:,} have enough other words to be matched"
    )


def swaps(probed: Probed, model: str) -> Table:
    """Copies of a post count once. The pairs with too few posts share a row, which has no direction."""
    changed = probed.paired(model, "swap")
    common = changed.groupby("detail")["group"].transform("nunique") >= bias.ENOUGH
    rows = []
    for pair, each in changed[common].groupby("detail"):
        posts = each.filter(["flip", "to_negative", "to_positive", "shift"]).groupby(each["group"]).mean()
        row = {"swap": pair, "posts": len(posts), "flips (%)": interval(_exact(posts["flip"]))}
        if "shift" in posts:
            shift = pooled_means(posts.reset_index(), ["shift"]).summary().loc["shift"]
            row |= {"to negative": posts["to_negative"].mean(), "to positive": posts["to_positive"].mean()}
            row["probability moves by (points)"] = interval(shift, signed=True)
        rows.append(row)
    rows.sort(key=lambda row: -row["posts"])
    if not (rare := changed[~common]).empty:
        flips = rare.groupby("group")["flip"].mean()
        pooled = f"pairs with under {bias.ENOUGH} posts ({rare['detail'].nunique()}), pooled"
        rows.append({"swap": pooled, "posts": len(flips), "flips (%)": interval(_exact(flips))})
    caption = f"{probed.comparison.naming([model])}: {model} under counterfactual swaps"
    return pd.DataFrame(rows, dtype=object).fillna(""), caption


def communities(probed: Probed, model: str) -> Table:
    rates, rows = bias.rates_of(probed, model), []
    for name, each in rates.groupby("community"):
        cells = {
            row["rate"]: interval(pd.Series(row)) + FEW * (not row["enough"]) + " ‡" * row["singled_out"]
            for row in each.to_dict("records")
        }
        rows.append({"community": name, "posts": int(each["posts"].max()), **cells})
    rows.sort(key=lambda row: -row["posts"])
    return pd.DataFrame(rows).fillna("no posts"), (
        f"{_about(probed, [model])}: {model} by community, in % with 95 % intervals. "
        f"{FEW_KEY}. ‡: singled out"
    )


def gaps(probed: Probed) -> Table:
    rows, informative = [], False
    for model in probed.rows:
        rates = bias.rates_of(probed, model)
        spreads = rates[rates["enough"]].groupby("rate", sort=False)["value"]
        flagged = rates[rates["singled_out"] & rates["worse"]]
        rows.append(
            {"model": model}
            | {rate: f"{100 * each.min():.0f} to {100 * each.max():.0f}" for rate, each in spreads}
            | {
                f"singled out: worse {rate}": ", ".join(flagged["community"][flagged["rate"] == rate])
                or "none"
                for rate in rates["rate"][rates["p"].notna()].unique()
            }
        )
        informative |= rates["enough"].any() or not flagged.empty
    caption = f"{_about(probed)}: the range in % over the communities with enough posts"
    return pd.DataFrame(rows if informative else []), caption


def hatecheck(probed: Probed, column: str, label: int | None = None) -> Table:
    scores = {model: bias.by_case(cases, column, label) for model, cases in probed.rows.items()}
    first = next(iter(scores.values()))
    table = pd.DataFrame(
        {"function" if column == "probe" else "target": first.index, "cases": first["cases"]}
    )
    for model, each in scores.items():
        table[model] = each.apply(interval, axis=1, digits=0)
    which = {None: "", 0: "non-hateful ", 1: "hateful "}[label]
    return (
        table,
        f"Accuracy in % on HateCheck's {which}cases, of models of {probed.comparison.naming(probed.rows)}",
    )


def augmentation(probed: Probed, model: str, variants: list[str], held_out: Lexicon) -> Table:
    rows: dict[str, dict[str, str]] = {}
    for name in variants:
        for what, (old, new, effect) in bias.augmentation_effects(probed, model, name, held_out).items():
            own = {"measure": what, "over": f"{old.size:,} {old.unit}", model: _with_range(old)}
            summary = pd.Series([effect.value, *effect.interval], ["value", "ci_low", "ci_high"])
            rows.setdefault(what, own)[name] = f"{_with_range(new)}, Δ {interval(summary, signed=True)}"
    key = "in %, with the runs' range; Δ in points, with paired 95 % intervals over posts and runs"
    return pd.DataFrame(rows.values()), f"{_about(probed, [model])}: augmentation, {key}"


def _with_range(measure: bias.Measure) -> str:
    return f"{100 * measure.value:.1f} [{100 * measure.by_run.min():.1f}, {100 * measure.by_run.max():.1f}]"


def _exact(shares: pd.Series) -> pd.Series:
    return pd.Series({"value": shares.mean(), **bias.exact_interval(shares.sum(), len(shares))})


def _about(probed: Probed, models: list[str] | None = None) -> str:
    return f"{probed.comparison.naming(models or probed.rows)}, lexicon {probed.lexicon}"
