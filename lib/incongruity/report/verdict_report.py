"""verdicts.md, which the verdicts notebook shows too."""

from typing import Any
from urllib.parse import quote

import pandas as pd

from incongruity.analysis.claims import SOURCES
from incongruity.analysis.verdicts import SEEN, UNTESTABLE, VERDICTS
from incongruity.report.page import plain
from incongruity.report.style import interval
from incongruity.report.tables import Table

KEY = """\
| verdict | meaning |
|---|---|
| seen here | Our runs bear the claim out. |
| not seen here | Our runs rule it out. For a gain, they rule out one as large as the row's margin. |
| inconclusive | They do neither: there is too little data to tell. |
| not testable with this data | The row says what is missing. |

Figures are × 100. Intervals are at 95 %, and cover both the choice of test posts and the luck of training. \
A verdict also has Holm's correction within its source, so it can be inconclusive where the interval alone \
would decide."""


def verdicts_page(verdicts: pd.DataFrame, profile: str) -> str:
    source = "Generated from the parquets. [17_verdicts](../notebooks/17_verdicts.ipynb) has the method."
    parts = [f"# Verdicts on the published claims\n\n{tally(verdicts)} {source}", scope(profile), KEY]
    return "\n\n".join([*parts, *sections(verdicts, "##")]) + "\n"


def tally(verdicts: pd.DataFrame) -> str:
    counts = verdicts["verdict"].value_counts()
    return (
        f"Of {len(verdicts)} claims: " + ", ".join(f"{counts.get(each, 0)} {each}" for each in VERDICTS) + "."
    )


def by_source(verdicts: pd.DataFrame) -> Table:
    counts = pd.crosstab(verdicts["source"], verdicts["verdict"])
    counts = counts.reindex(index=verdicts["source"].unique(), columns=list(VERDICTS), fill_value=0)
    return counts.rename_axis("source").reset_index(), "The verdicts, by source"


def scope(profile: str) -> str:
    how = (
        "our own implementations"
        if profile.startswith("paper")
        else "encoders that are frozen or only lightly adapted"
    )
    return (
        f"“Here” means the profile {plain(profile)}: {how}, and the data that each row names. A claim that "
        "is not seen here is not thereby refuted for the source's own model and data."
    )


def sections(verdicts: pd.DataFrame, level: str) -> list[str]:
    """A heading and a table for each source."""
    parts = []
    for source in SOURCES:
        own = verdicts[verdicts["source"] == source.name]
        links = [_links(row) for row in own.to_dict("records")]
        table = cells(own).drop(columns="source").map(plain).assign(evidence=links)
        table["verdict"] = table["verdict"].str.replace(f"^({'|'.join(VERDICTS)})", r"**\1**", regex=True)
        lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
        parts.append(
            f"{level} {source.name}\n\n{source.credit}\n\n"
            + "\n".join(f"| {' | '.join(line)} |" for line in lines)
        )
    return parts


def cells(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The rows as plain text."""
    return pd.DataFrame(map(_row, verdicts.astype(object).where(verdicts.notna(), None).to_dict("records")))


def _row(row: dict[Any, Any]) -> dict[str, str]:
    signed, measured = row["test"] in ("gain", "same", "at_most"), row["value"] is not None
    low, high = row["seen_above"], row["ruled_out_below"]
    test = {
        "gain": f"a gain; margin {high:.3g}",
        "same": f"within ±{high:.3g}",
        "at_most": f"at most +{high:.3g}",
    }.get(row["test"], f"above {low:.4g}")
    theirs = f"Theirs: {row['their_data']}; {row['their_encoders']}."
    caveat = f", {row['caveat']}" if row["caveat"] else ""
    ours = ""
    if measured:
        models = row["models"].replace(" ", " against ")
        ours = (
            f"Ours: {models} on {row['dataset']} ({row['posts']:,.0f} test posts{caveat}); {row['encoders']}."
        )
    published = row["published"]
    return {
        "source": row["source"],
        "claim": row["claim"],
        "test": f"{row['measure']}: {test}",
        "published": "no figure"
        if published is None
        else format(published, "+g" if signed else "g").replace("-", "−"),
        "ours": interval(pd.Series(row), signed=signed, scale=1, digits=2 if signed else 1)
        if measured
        else "",
        "verdict": row["verdict"] + _remark(row),
        "how the settings differ": " ".join(filter(None, [theirs, ours, row["caution"] if measured else ""])),
    }


def _remark(row: dict[Any, Any]) -> str:
    if row["verdict"] == UNTESTABLE:
        return f": {row['why']}"
    if row["runs"] == 1:
        return ": one run, whose interval leaves out the luck of training"
    smaller = row["verdict"] == SEEN and row["test"] == "gain" and row["ci_high"] < (row["published"] or 0)
    return ", but smaller than published" if smaller else ""


def _links(row: dict[Any, Any]) -> str:
    links = [f"[notebook](../notebooks/{row['notebook']}.ipynb)"]
    for path in row["parquets"].split("|") if isinstance(row["parquets"], str) else ():
        name = "probe" if path.startswith("probes/") else path.rpartition("/")[2].removesuffix(".parquet")
        links.append(f"[{plain(name)}](../{quote(path)})")
    return ", ".join(links)
