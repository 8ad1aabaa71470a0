"""Whether missing images or videos are evenly distributed over the classes."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from incongruity.analysis.audit.finding import Finding, count, percent
from incongruity.analysis.audit.shortcuts import FALSE_ALARMS
from incongruity.data.corpus import Corpus


def find_missing_media(corpus: Corpus) -> Finding | None:
    """Return the finding on rows dropped for their image or video, or None if there are none.

    These rows are not in the corpus, so an exact test replaces the fitted baseline.
    """
    lost = corpus.ledger["label"][corpus.ledger["reason"].str.match("image |video ")].value_counts()
    if lost.empty:
        return None
    kept = pd.Series(np.array(corpus.tasks[corpus.main_task])[corpus.labels()]).value_counts()
    total = kept.add(lost, fill_value=0).astype(int)
    lost = lost.reindex(total.index, fill_value=0)
    tests = (binomtest(lost[name], lost.sum(), total[name] / total.sum(), "greater") for name in total.index)
    uneven = bool(min(test.pvalue for test in tests) < FALSE_ALARMS / len(total))
    accuracy, majority = float((lost.max() + kept.max()) / total.sum()), float(total.max() / total.sum())
    by_class = ", ".join(f"{lost[name]:,} of {total[name]:,} {name!r}" for name in total.index)
    verdict = (
        f"That is uneven, so absence hints at the label: alone it labels {percent(accuracy)} of rows "
        f"correctly, against {percent(majority)} for the majority class."
        if uneven
        else "No class clearly loses more than its share."
    )
    return Finding(
        "missing-media",
        f"The image or clip is missing or unusable in {count(lost.sum(), 'row')}: {by_class}. {verdict} "
        "They are dropped. Restore the files if you can, and never fill in a blank.",
        {
            "rows": int(lost.sum()),
            "by_class": lost.to_dict(),
            "uneven": uneven,
            "accuracy": accuracy,
            "majority": majority,
        },
    )
