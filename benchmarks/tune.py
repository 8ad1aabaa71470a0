"""Compare settings of the `cpu` profile without touching a row that fold 0 is tested on.

    python benchmarks/tune.py DATA MODEL[,MODEL] "schedule.head_lr=1e-3 gccn.dropout=0.3" "" ...

Each further argument is one candidate: `--set` values, separated by spaces. Fold 0's training and
validation rows are split again by the study's own protocol, and a candidate's score is its mean on the
first three inner folds. One validation part alone (about 500 rows of MultiBully) is too noisy to choose by.
A multi-task model's score is also a mean over its tasks.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from incongruity.data.splits import make_splits
from incongruity.study.paths import outputs
from incongruity.study.study import Study
from incongruity.training.runs import class_columns

INNER_FOLDS = 3


def score(rows: pd.DataFrame, classes: tuple[str, ...]) -> dict[str, float]:
    columns = {name: code for name, code in class_columns(classes).items() if (rows["label"] == code).any()}
    areas = [roc_auc_score(rows["label"] == code, rows[name]) for name, code in columns.items()]
    return {"roc_auc": fmean(areas), "macro_f1": f1_score(rows["label"], rows["pred"], average="macro")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models")
    parser.add_argument("candidates", nargs="+")
    parser.add_argument("--on", help="which dataset in DATA; by default, the one that ablations run on")
    arguments = parser.parse_args()

    for candidate in arguments.candidates:
        study = Study("cpu", arguments.data, outputs() / "tuning", candidate.split())
        corpus = study.corpora[arguments.on or study.ablated]
        first = study.splits(corpus)[0]
        allowed = corpus.table.iloc[sorted([*first.train, *first.steer])]
        table = allowed.drop(columns="split", errors="ignore").reset_index(drop=True)
        inner = replace(corpus, table=table, with_partial=None)
        for model in arguments.models.split(","):
            scores = []
            for split in make_splits(inner)[:INNER_FOLDS]:
                folder = study.run(study.recipes[model], inner, inner.main_task, split).ensure(study.out)
                rows = pd.read_parquet(folder / "predictions.parquet")
                for task, part in rows[rows["split"] == "test"].groupby("task"):
                    if task == inner.main_task or study.recipes[model].family == "multitask":
                        scores.append(score(part, inner.tasks[task]))
            mean = pd.DataFrame(scores).mean()
            print(
                f"{model:13} AUC {mean['roc_auc']:.4f}  macro-F1 {mean['macro_f1']:.4f}  {candidate}",
                flush=True,
            )


if __name__ == "__main__":
    main()
