"""What the refit and the default threshold of `train` are worth on a small table.

python benchmarks/refitting.py DATA [--model tfidf] [--profile cpu] [--rows 400] [--repeats 10]

DATA has texts and two classes. Each repeat trains on a sample of it, and scores other groups' rows. No
official test row is used.
"""

import argparse
import warnings
from contextlib import redirect_stderr
from io import StringIO
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from incongruity import read_dataset, train

NEW_ROW_COUNT = 2000
FALSE_POSITIVE_RATE = 0.05


def measure_repeat(sample: pd.DataFrame, new_rows: pd.DataFrame, **options: str) -> dict[str, float]:
    """Return the scores on `new_rows` of models that were trained on `sample`."""

    def predict_new_rows(**train_options: float) -> pd.DataFrame:
        with TemporaryDirectory() as directory, redirect_stderr(StringIO()):
            return train(sample, directory, **options, **train_options).predict(new_rows)

    single, refitted = predict_new_rows(refit=False), predict_new_rows()
    limited, labels = predict_new_rows(false_positive_rate=FALSE_POSITIVE_RATE), new_rows["label"]
    fixed_macro_f1 = f1_score(labels, refitted["prob"] >= 0.5, average="macro")
    return {
        "ROC-AUC gain of the refit": roc_auc_score(labels, refitted["prob"])
        - roc_auc_score(labels, single["prob"]),
        "macro-F1 gain over a threshold of 0.5": f1_score(
            labels, refitted["pred"].astype(int), average="macro"
        )
        - fixed_macro_f1,
        f"false-positive rate, asked {FALSE_POSITIVE_RATE}": limited["pred"][labels == 0].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="tfidf")
    parser.add_argument("--profile", default="cpu")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)

    corpus = read_dataset(arguments.data)
    table = corpus.table.assign(label=corpus.labels())
    table = table[table["split"] != "test"] if "split" in table else table
    table = table.drop_duplicates("group")[["id", "text", "label"]]
    results = []
    for seed in range(arguments.repeats):
        shuffled = table.sample(frac=1, random_state=seed)
        sample, new_rows = shuffled[: arguments.rows], shuffled[arguments.rows :][:NEW_ROW_COUNT]
        results.append(measure_repeat(sample, new_rows, model=arguments.model, profile=arguments.profile))
    print((100 * pd.DataFrame(results).astype(float).agg(["mean", "sem"]).T).round(1))


if __name__ == "__main__":
    main()
