"""A small finished study of hostile names, which no encoder is needed for."""

import pandas as pd

from incongruity import Study
from incongruity.study.manifest import write_manifest
from incongruity.study.provenance import provenance
from incongruity.study.summary import Summary
from support import releases

SCRIPT = "</script><img src=x onerror=document.title='run'>"
CLASSES = ("<b>calm</b>", "<i>rude</i>")


def finished(folder):
    """With its summary. Post 1 has markup in its id and its text, and every fifth is mislabelled."""
    table = releases.own_table(folder / "data", 100, CLASSES)
    rows = pd.read_csv(table, dtype=str)
    rows.loc[1, ["id", "text"]] = SCRIPT, f"{rows.at[1, 'text']} {SCRIPT}"
    rows.loc[::5, "label"] = rows["label"][::5].map(dict(zip(CLASSES, CLASSES[::-1], strict=True)))
    rows.to_csv(table, index=False)
    study = Study("cpu", table, folder / "study", options={"positive": [CLASSES[1]]})
    study.evaluate(["majority", "tfidf"])
    parquets = study.current_parquets()
    summary = Summary(study.out, parquets, study.label)
    summary.write()
    write_manifest(study.out, list(study.corpora), provenance(study, parquets, {}))
    return study, summary
