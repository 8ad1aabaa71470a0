"""A verdict on each claim, computed from a study's saved predictions."""

from collections.abc import Sequence
from fnmatch import filter as matching
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from incongruity.analysis.claims import DATASETS, SOURCES, Claim, Source
from incongruity.analysis.leaderboard import ranked
from incongruity.analysis.measures import Evidence
from incongruity.analysis.paired import ALPHA, Effect, holm
from incongruity.analysis.scores import Comparison

SEEN, NOT_SEEN, INCONCLUSIVE, UNTESTABLE = VERDICTS = (
    "seen here",
    "not seen here",
    "inconclusive",
    "not testable with this data",
)
STAND_INS = ("multibully", "harmeme")  # after the source's own dataset; then the largest
COLUMNS = [
    *("source", "claim", "test", "measure", "published", "value", "ci_low", "ci_high", "runs"),
    *("seen_above", "ruled_out_below", "p_for", "p_against", "why", "dataset", "task", "models"),
    *("posts", "caveat", "encoders", "their_data", "their_encoders", "caution", "notebook", "parquets"),
]


def verdicts_table(
    comparisons: Sequence[Comparison], folder: Path, profile: str, sources: Sequence[Source] = SOURCES
) -> pd.DataFrame:
    """The rows of verdicts.csv, with figures × 100. Holm's correction is within a source.

    Synthetic data is evidence about no claim.
    """
    real = [each for each in comparisons if each.caveat != "synthetic"]
    rows = [
        {
            "source": source.name,
            "their_encoders": source.encoders,
            "notebook": claim.notebook or source.notebook,
        }
        | _describe(claim)
        | _test(claim, real, folder, profile)
        for source in sources
        for claim in source.claims
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    for column in ("p_for", "p_against"):
        table[column] = table.groupby("source")[column].transform(holm)
    cases = [table["p_for"].isna(), table["p_for"] < ALPHA, table["p_against"] < ALPHA]
    table.insert(2, "verdict", np.select(cases, [UNTESTABLE, SEEN, NOT_SEEN], INCONCLUSIVE))
    return table


def _describe(claim: Claim) -> dict[str, Any]:
    low, high = claim.limits
    return {
        "claim": claim.says,
        "test": claim.test,
        "measure": claim.measure.name,
        "published": claim.published,
        "seen_above": low,
        "ruled_out_below": high,
        "their_data": DATASETS[claim.on],
        "caution": claim.caution or None,
    }


def _test(claim: Claim, comparisons: list[Comparison], folder: Path, profile: str) -> dict[str, Any]:
    if claim.lacking:
        return {"why": claim.lacking}
    for evidence in _candidates(claim, comparisons, folder):
        if measured := claim.measure.of(evidence):
            break
    else:
        where = f"on {claim.on}" if _needs_own_data(claim) else "on real data"
        return {"why": f"this study has no such model {where}"}
    effect, comparison = Effect.of(*measured, evidence.shared.groups), evidence.comparison
    parquets = [f"predictions/{comparison.dataset}/{model}.parquet" for model in evidence.models]
    if claim.measure.probe:
        parquets.append(f"probes/{claim.measure.probe}/{comparison.dataset}/{evidence.models[0]}.parquet")
    found = {
        **dict(
            zip(("value", "ci_low", "ci_high"), 100 * np.array([effect.value, *effect.interval]), strict=True)
        ),
        "runs": effect.runs,
        "dataset": comparison.dataset,
        "task": comparison.task,
        "models": " ".join(evidence.models),
        "posts": _posts(evidence.shared),
        "caveat": comparison.caveat or None,
        "encoders": comparison.encoders[evidence.models[0]],
        "parquets": "|".join(parquets),
    }
    if why := _obstacle(claim, evidence, profile):
        return found | {"why": why}
    low, high = np.array(claim.limits) / 100
    if claim.test == "same":
        return found | {"p_for": effect.p_within(high), "p_against": effect.p_beyond(high)}
    if claim.test == "at_most":
        return found | {"p_for": effect.p_below(high), "p_against": effect.p_above(high)}
    return found | {"p_for": effect.p_above(low), "p_against": effect.p_below(high)}


def _candidates(claim: Claim, comparisons: list[Comparison], folder: Path) -> list[Evidence]:
    """Each main task that has the claim's models, the likest to the source's first. No score has a say."""
    order = [claim.on, *STAND_INS]
    main = sorted(
        (each for each in comparisons if ranked(each)),
        key=lambda each: ([*order, each.dataset].index(each.dataset), -_posts(each), each.name),
    )
    found = []
    for comparison in (each for each in main if each.dataset == claim.on or not _needs_own_data(claim)):
        tasks = [each for each in comparisons if each.dataset == comparison.dataset]
        for names in [claim.models] if isinstance(claim.models, str) else claim.models:
            models = tuple(min(matching(comparison.rows, name), default="") for name in names.split())
            found += [Evidence(comparison, tasks, models, folder)] if all(models) else []
    return found


def _obstacle(claim: Claim, evidence: Evidence, profile: str) -> str:
    """Why a figure that we do have is no test of the claim."""
    if claim.test == "reaches" and (profile != "paper" or evidence.comparison.caveat):
        return "a published score needs the source's encoders, tuned on its training rows"
    # A model that has learnt nothing is as good without any of its parts.
    comparison, family = evidence.comparison, evidence.models[0].partition("-")[0]
    lows = [
        comparison.scores(name).summary()["ci_low"] for name in comparison.among([family, *evidence.models])
    ]
    if claim.test != "reaches" and not any(low["roc_auc"] > 0.5 and low["mcc"] > 0 for low in lows):
        return "these models are not clearly better than chance here"
    return claim.measure.obstacle(evidence)


def _needs_own_data(claim: Claim) -> bool:
    return claim.data_alone or claim.test == "reaches"


def _posts(comparison: Comparison) -> int:
    return max(rows["id"].nunique() for rows in comparison.rows.values())
