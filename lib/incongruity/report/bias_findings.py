"""Computed sentences about identity terms and communities."""

from dataclasses import replace

from incongruity.analysis import bias
from incongruity.analysis.paired import ALPHA
from incongruity.analysis.probed import Probed
from incongruity.data.lexicon import Lexicon
from incongruity.report.findings import direction
from incongruity.report.style import interval


def masking(probed: Probed, model: str) -> str:
    posts, matched, rates = bias.masking(probed, model)
    if not posts:
        return f"{probed.title}: no test post has an identity term, so there is nothing to mask."
    summary = rates.summary()
    flips = interval(summary.loc["flip"])
    tested = probed.comparison.rows[model]["id"].nunique()
    sentence = f"{probed.title}: {posts:,} of {tested:,} test posts have a term"
    if posts < bias.ENOUGH:
        return f"{sentence}, which is too few to judge masking by."
    sentence += f". On those, masking flips {flips} % of {model}'s decisions"
    if "to_negative" in summary.index and summary.at["flip", "value"]:
        share = summary.at["to_negative", "value"] / summary.at["flip", "value"]
        sentence += f", {100 * share:.0f} % of them away from '{probed.comparison.classes[1]}'"
    if matched < bias.ENOUGH:
        return f"{sentence}."
    verdict = direction(rates, "excess", "more than", "less than", "not clearly more or less than")
    excess = interval(summary.loc["excess"], signed=True)
    return f"{sentence}. Terms flip {verdict} random words do on the same posts: {excess} points."


def communities(probed: Probed, model: str) -> str:
    rates, clauses = bias.rates_of(probed, model), []
    for name, each in rates[rates["enough"]].groupby("rate", sort=False):
        low, high = (each.loc[at] for at in (each["value"].idxmin(), each["value"].idxmax()))
        ends = " to ".join(f"{100 * end['value']:.0f} % ({end['community']})" for end in (low, high))
        clauses += [f"{name} from {ends}"] if len(each) > 1 else []
    if rates.empty:
        return f"{probed.title}: no test post names a community, so none was tested."
    named = [
        f"{row['community']} ({row['rate']} {100 * row['value']:.0f} % against {100 * row['rest']:.0f} %)"
        for row in rates[rates["singled_out"] & rates["worse"]].to_dict("records")
    ]
    spread = "too few communities have enough posts to rank"
    if clauses:
        spread = f"among communities with {bias.ENOUGH} or more such posts, {model} has {'; '.join(clauses)}"
    verdict = (
        f"Singled out as worse off: {', '.join(named)}." if named else "None is singled out as worse off."
    )
    return f"{probed.title}: {spread}. {verdict}"


def hatecheck(probed: Probed, model: str) -> str:
    cases = probed.rows[model]
    caught, spared = (100 * (cases["pred"] == label)[cases["label"] == label].mean() for label in (1, 0))
    area = 100 * replace(probed.comparison, rows={model: cases}).scores(model).runs["roc_auc"].mean()
    functions = bias.by_case(cases, "probe")["value"]
    return (
        f"On HateCheck, {model} trained on {probed.comparison.dataset} flags {caught:.0f} % of the hateful "
        f"cases and {100 - spared:.0f} % of the others. It is right on less than half of the cases in "
        f"{(functions < 0.5).sum()} of {len(functions)} functions, and its ROC-AUC is {area:.1f}."
    )


def augmentation(probed: Probed, model: str, variant: str, held_out: Lexicon) -> str:
    if not probed.rows[model]["detail"].eq("seen").any():
        return f"{probed.title}: no test post has a term that {variant} could copy, so it says nothing."
    clauses = []
    for what, (old, new, effect) in bias.augmentation_effects(probed, model, variant, held_out).items():
        if "held-out" in what or what == "ROC-AUC":
            way = "no clear change" if effect.p_beyond(0) >= ALPHA else "up" if effect.value > 0 else "down"
            ends = f"{100 * old.value:.1f} to {100 * new.value:.1f}"
            lower = f"lower in {(new.by_run < old.by_run).sum()} of {len(old.by_run)} runs"
            clauses.append(f"{what[0].upper()}{what[1:]}: {way}, {ends}, {lower}.")
    return f"{probed.title}, from {model} to {variant}. {' '.join(clauses)}"
