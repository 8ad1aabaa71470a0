"""`incongruity predict`, as a function and as a saved model's method."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.torch import load_file
from tqdm import tqdm

from incongruity.data.assemble import collapse
from incongruity.data.discover import Data, Dataset, one_dataset
from incongruity.data.features import OCR
from incongruity.data.files import Row
from incongruity.data.media import DECODERS
from incongruity.data.tables.columns import NONE, Options
from incongruity.data.tables.locate import table_files
from incongruity.data.tables.reader import Table
from incongruity.encoders.coverage import count_text_problems
from incongruity.errors import DataError, ModelError, SettingError, require_known
from incongruity.serving.export import as_cell, check_destination, write_scores
from incongruity.serving.held_out import HELD_OUT, HeldOutResults
from incongruity.serving.saved import WEIGHTS, read_card
from incongruity.serving.scorer import Scorer
from incongruity.serving.submission import Submission
from incongruity.storage import recover_interrupted_write
from incongruity.training.policy import sureness
from incongruity.training.selection import decide

ESCAPED = "Ids that a spreadsheet would run as formulas got a leading apostrophe. Parquet keeps them exact."
MIN_REFUSED_EMPTY_ROWS = 5  # fewer posts may all lack a caption by chance
CHUNK = {
    "image": 512,
    "video": 64,
    "text": 4096,
}  # rows in memory; more of them sort into batches with less padding


@dataclass
class Written:
    """How many rows went to `path`, and of those, how many could not be scored for each reason."""

    path: Path
    rows: int = 0
    review: int = 0
    unscored: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        reasons = ", ".join(f"{reason}: {rows:,}" for reason, rows in self.unscored.most_common())
        scored = f"Scored {self.rows - self.unscored.total():,} of {self.rows:,} rows into {self.path}."
        left = [f"{self.review:,} rows are left for review, with a prob and no pred."] * bool(self.review)
        return "\n".join(
            [*self.notes, *left, f"{scored} The rest have a reason ({reasons})." if reasons else scored]
        )


class Model:
    """The model that `train` saved in `folder`."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser().resolve()
        recover_interrupted_write(self.folder)
        self.card = read_card(self.folder)
        self.recipe = self.card.recipe(self.folder)
        self._media = next((column for column in self.recipe.reads if column != "text"), None)
        self._read = self.recipe.words.load() if self.recipe.words else None
        try:  # now, while the files are those that the card vouches for
            heads = [len(self.card.classes), *self.card.extra]
            self._scorer = Scorer(self.recipe, load_file(self.folder / WEIGHTS), heads, self.card.keywords)
        except (ValueError, KeyError, RuntimeError, SafetensorError) as error:
            cause = " ".join(str(error).split())[:300]
            raise ModelError(f"The weights do not fit the settings in {self.folder}: {cause}") from error

    def scores(self) -> pd.DataFrame:
        """Return each held-out metric with its 95 % confidence interval, and warn of any possible leak."""
        results = HeldOutResults(self.folder, self.card)
        for message in results.leaks:
            warnings.warn(f"Possible leak: {message}", stacklevel=2)
        return results.compute_scores()

    def format_report(self) -> str:
        """Return the summary that `incongruity train` prints."""
        return HeldOutResults(self.folder, self.card).format_report()

    def predict(self, data: Data, **options: Any) -> pd.DataFrame:
        """A row for each row of `data`, in its order: `id`, `prob`, `pred`, and a `reason` if unscored."""
        parsed, notes = Options.of(options), list[str]()
        rows = pd.concat(self._stream(one_dataset(data, parsed), parsed, notes), ignore_index=True)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        # With a frame's own index, `frame["prob"] = rows["prob"]` is right however the frame was sorted.
        return rows.set_axis(data.index) if isinstance(data, pd.DataFrame) else rows

    def write(self, data: Data, out: str | Path, *, format: str | None = None, **options: Any) -> Written:
        """The same rows, streamed to a CSV or parquet file.

        `format="hasoc"` writes HASOC's submission file: of a benchmark's folder, the test rows alone.
        """
        if format is not None:
            require_known("format", format.lower(), ["hasoc"])
            if self.card.review_margin is not None:
                raise SettingError(
                    "A submission needs every decision, and this model leaves some for review."
                )
        submission = Submission(self.card.tasks) if format else None
        parsed, written = Options.of(options), Written(Path(out).expanduser())
        check_destination(written.path)
        dataset = one_dataset(data, parsed)
        inputs = [self.folder / HELD_OUT]
        if isinstance(dataset.place, Path):
            inputs += dataset.place.glob("**/*.csv") if dataset.benchmark else table_files(dataset.place)
        if written.path.exists() and any(path.exists() and written.path.samefile(path) for path in inputs):
            raise SettingError(f"--out names {out}, which is one of the inputs. Choose another file.")

        def counted() -> Iterator[pd.DataFrame]:
            for part in self._stream(dataset, parsed, written.notes, test_only=bool(submission)):
                written.rows += len(part)
                written.review += int(part["review"].sum()) if "review" in part else 0
                written.unscored.update(part["reason"].dropna())
                if written.path.suffix.lower() == ".csv" and ESCAPED not in written.notes:
                    written.notes += [ESCAPED] if any(as_cell(each) != each for each in part["id"]) else []
                yield submission(part) if submission else part

        write_scores(counted(), written.path)
        if len(self.card.classes) == 2 and not submission:
            written.notes.append(f"prob is the probability of {self.card.classes[1]!r}.")
        return written

    def _stream(
        self, dataset: Dataset, options: Options, notes: list[str], *, test_only: bool = False
    ) -> Iterator[pd.DataFrame]:
        with TemporaryDirectory() as scratch, tqdm(unit=" rows", mininterval=1, delay=2, leave=False) as bar:
            rows = self._rows(dataset, options, Path(scratch), notes)
            if test_only and dataset.benchmark:
                rows = (row for row in rows if row.get("split", "test") == "test")
            empty, text_problems = True, Counter[str]()
            while chunk := list(islice(rows, CHUNK[self._media or "text"])):
                yield self._score(pd.DataFrame(chunk), text_problems)
                empty = False
                bar.update(len(chunk))
                for embedded in Path(scratch).iterdir():
                    embedded.unlink()
        if empty:
            raise DataError("There are no rows to score.")
        if self.recipe.text and (count := text_problems["truncated"]):
            notes.append(f"Texts truncated at the model's {self.recipe.text.max_tokens:,} tokens: {count:,}.")
        if count := text_problems["unreadable"]:
            notes.append(
                f"Texts in a script that the text encoder cannot read: {count:,}. Distrust their scores."
            )

    def _rows(self, dataset: Dataset, options: Options, store: Path, notes: list[str]) -> Iterator[Row]:
        roles = ["id", *self.recipe.reads, *(["ocr"] if self.card.ocr else [])]
        if dataset.benchmark is None:
            needs_text = self.card.needs_text and not (self._media and options.text == NONE)
            table = Table(dataset.place, options, self.card.columns, () if needs_text else ["text"])
            for index, row in enumerate(table.rows(roles, store)):
                if index == 0 and needs_text and "text" in roles and not row["text"].strip():
                    reads_image_text = self.card.ocr is not None and (self.card.ocr.run or OCR in row)
                    notes += self._check_text_column(dataset, options, store, reads_image_text)
                yield row
            notes += table.notes
            return
        posts = dataset.posts(options)
        if self._media and self._media not in posts.rows:
            raise DataError(
                f"{posts.name} has no {self._media}s here, and the model {self.card.name} reads them."
            )
        if "text" in roles and self.card.needs_text and (posts.rows["text"] == "").all():
            raise DataError(f"{posts.name} has no text, and the model {self.card.name} reads it.")
        yield from posts.rows.filter(["id", "text", "image", "video", "split", OCR, "unreadable"]).to_dict(
            "records"
        )

    def _check_text_column(
        self, dataset: Dataset, options: Options, store: Path, reads_image_text: bool
    ) -> list[str]:
        """Refuse a text column that is empty in every row, or return a note if scoring can go on."""
        table, row_count = Table(dataset.place, options, self.card.columns), 0
        for row in table.rows(["text"], store):
            if row["text"].strip():
                return []
            row_count += 1
        problem = f"The text column {table.roles['text'][0]!r} of {table.name} is empty in every row"
        if reads_image_text:
            return [f"{problem}, so the model reads only the OCR text of the images."]
        if row_count < MIN_REFUSED_EMPTY_ROWS:
            return [f"{problem}."]
        alternative = f", or give --text none to score the {self._media}s alone" if self._media else ""
        raise DataError(
            f"{problem}, and the model reads text. Name the right column with --text{alternative}."
        )

    def _score(self, rows: pd.DataFrame, text_problems: Counter[str]) -> pd.DataFrame:
        """Return the output rows of one chunk, and add its truncated and unreadable texts to the counter."""
        reasons = np.array(rows.get("unreadable", [""] * len(rows)), dtype=object)
        media = []
        if self._media:
            with ThreadPoolExecutor(DECODERS) as pool:
                for row, opened in enumerate(pool.map(self._scorer.open, rows[self._media])):
                    if isinstance(opened, str):
                        reasons[row] = reasons[row] or opened
                    elif not reasons[row]:
                        media.append(opened)
        usable, tasks = reasons == "", self.card.tasks
        scores = [np.full((len(rows), len(classes)), np.nan, np.float32) for classes in tasks.values()]
        if usable.any():
            posts = rows[usable].assign(text=collapse(rows["text"][usable]))
            words = self.recipe.words
            texts = words.complete(posts, self.card.printed, self._read) if words else posts["text"].tolist()
            if self.recipe.text:
                text_problems.update(count_text_problems(self.recipe.text, texts))
            for task, probabilities in zip(scores, self._scorer(texts, media), strict=False):
                task[usable] = probabilities
        reasons[usable & np.isnan(scores[0]).any(1)] = "the model gave no number"

        columns = _columns(self.card.classes, scores[0], self.card.threshold, reasons == "")
        if self.card.review_margin is not None:
            unsure = sureness(scores[0], self.card.threshold) < self.card.review_margin
            columns |= {"pred": columns["pred"].mask(unsure), "review": unsure}
        for (name, classes), probabilities in zip(self.card.further.items(), scores[1:], strict=True):
            found = _columns(classes, probabilities, None, reasons == "")
            columns |= {f"{name}_{column}": values for column, values in found.items()}
        reason = pd.Series(reasons, dtype="string").where(reasons != "")
        return pd.DataFrame({"id": rows["id"].str.strip().astype("string"), **columns, "reason": reason})


def _columns(
    classes: tuple[str, ...], probabilities: np.ndarray, threshold: float | None, scored: np.ndarray
) -> dict[str, Any]:
    """One task's `prob` and `pred`, and with more than two classes the probability of each."""
    whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes)
    names = pd.Series(
        [int(name) if whole else name for name in classes], dtype="Int64" if whole else "string"
    )
    binary = len(classes) == 2
    return {
        "prob": probabilities[:, 1] if binary else probabilities.max(1),
        "pred": pd.Series(names.array[decide(probabilities, threshold)]).where(scored),
        **({} if binary else {f"prob_{name}": probabilities[:, k] for k, name in enumerate(classes)}),
    }


def predict(
    model: str | Path | Model,
    data: Data,
    out: str | Path | None = None,
    *,
    format: str | None = None,
    **options: Any,
) -> Any:
    """Score `data` with a saved model. Returns the rows, or with `out` streams them there and counts them."""
    model = model if isinstance(model, Model) else Model(model)
    if out is None and format is not None:
        raise SettingError("A format is that of a file. Name one with out.")
    return model.predict(data, **options) if out is None else model.write(data, out, format=format, **options)
