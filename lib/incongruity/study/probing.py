"""Running a study's finished models on changed posts, and saving what they answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.analysis.predictions import with_keys, write_predictions
from incongruity.analysis.probed import Probed, read_probed
from incongruity.data import probes
from incongruity.data.features import OCR
from incongruity.errors import require_known
from incongruity.fingerprint import code_digest, digest
from incongruity.study.ladder import AUGMENTED
from incongruity.study.outputs import get_lexicon_digest, require_not_external
from incongruity.study.stored_files import archive_file, read_parquet_info
from incongruity.study.study import Study
from incongruity.training.rescoring import rescore
from incongruity.training.runs import Run, class_columns, data_digest
from incongruity.training.selection import decide
from incongruity.training.stacking import StackRun

Posts = Callable[[Run, pd.DataFrame], pd.DataFrame | None]


def shuffle(study: Study, models: Sequence[str]) -> list[Probed]:
    """The models that read both modalities, with the images and then the texts shuffled among test posts."""
    return _probe(
        study,
        "shuffle",
        models,
        lambda run, test: probes.shuffled(test) if len(run.recipe.reads) > 1 else None,
    )


def identity(study: Study, models: Sequence[str]) -> list[Probed]:
    """Masking, its random control and the swaps, on the datasets that the ladder runs on."""

    def posts(run: Run, test: pd.DataFrame) -> pd.DataFrame | None:
        if not study.runs(study.corpora[run.corpus.name], study.recipes["mvp1"]):
            return None
        by_half = run.corpus.name == study.worded and run.recipe.name in ("mvp1", *AUGMENTED)
        return probes.edited(test, study.lexicon, by_half=by_half)

    return _probe(study, "identity", models, posts)


def lowercase(study: Study, models: Sequence[str]) -> list[Probed]:
    """Models that learnt from cased text, fed lowercase: the slip that a recipe refuses, made on purpose."""

    def posts(run: Run, test: pd.DataFrame) -> pd.DataFrame | None:
        return test.assign(probe="lowercase", detail="") if run.corpus.name == study.laddered else None

    return _probe(study, "lowercase", models, posts, lowercase=True)


def hatecheck(study: Study, models: Sequence[str]) -> list[Probed]:
    """HateCheck has no images, so it is for text models. Their positive class is read as hateful."""
    cases = study.collection.corpora.get("hatecheck")

    def posts(run: Run, test: pd.DataFrame) -> pd.DataFrame | None:
        suits = run.recipe.reads == ["text"] and len(run.corpus.tasks[run.task]) == 2
        if cases is None or not suits or run.corpus.name != study.worded:
            return None
        named = {
            "probe": "column_functionality",
            "detail": "column_target",
            f"label_{run.task}": "label_hate",
        }
        return cases.table[["id", "group", "text"]].assign(
            **{new: cases.table[old] for new, old in named.items()}
        )

    return _probe(study, "hatecheck", models, posts)


def _probe(
    study: Study, kind: str, models: Sequence[str], posts: Posts, **text_settings: Any
) -> list[Probed]:
    for name in models:
        require_known("model", name, study.recipes)
    comparisons, folder = study.evaluate(models), study.out / "probes" / kind
    for corpus in study.corpora.values():
        is_probed = False
        for name in models:
            path = folder / corpus.name / f"{name}.parquet"
            require_not_external(study, path)
            runs = study.runs(corpus, study.recipes[name])
            made = [(run, posts(run, run.corpus.table.iloc[run.split.test])) for run in runs]
            if asked := [(run, rows) for run, rows in made if rows is not None]:
                _write_answers(study, path, asked, text_settings)
                is_probed = True
            elif path.exists():
                archive_file(study.out, path)
        if is_probed:
            facts = probes.post_facts(corpus, study.lexicon)
            metadata = {"lexicon": study.lexicon.name}
            write_predictions(folder.with_name("posts") / f"{corpus.name}.parquet", facts, metadata)
    return read_probed(folder, comparisons)


def _write_answers(
    study: Study, path: Path, asked: list[tuple[Run, pd.DataFrame]], text_settings: dict[str, Any]
) -> None:
    """Unless the file has these runs' answers to these very posts already."""
    posts = [
        (
            data_digest(replace(run.corpus, table=rows), run.task),
            rows[["probe", "detail"]].to_numpy().tolist(),
        )
        for run, rows in asked
    ]
    metadata = {
        "profile": study.profile_name,
        "runs": [run.key for run, _ in asked],
        "posts": digest(posts, text_settings, code_digest(rescore.__module__)),
    }
    if path.parents[1].name == "identity":
        metadata["lexicon"] = get_lexicon_digest(study)
    info = read_parquet_info(path)
    if info is None or not metadata.items() <= info.metadata.items():
        answers = [_answers(study, run, rows, text_settings) for run, rows in asked]
        write_predictions(path, pd.concat(answers), metadata)


def _answers(study: Study, run: Run, posts: pd.DataFrame, text_settings: dict[str, Any]) -> pd.DataFrame:
    rows = posts[["probe", "detail", "id", "group"]].assign(label=posts[f"label_{run.task}"])
    columns = class_columns(run.corpus.tasks[run.task])
    if posts.empty:
        rows = rows.assign(pred=rows["label"], **dict.fromkeys(columns, 0.0))
    else:
        inputs = posts.groupby([*posts.filter(["text", "image_digest", OCR])], sort=False).ngroup()
        distinct = posts[~inputs.duplicated().to_numpy()]
        if isinstance(run, StackRun):
            scores = run.score(study.store, replace(run.corpus, table=distinct.reset_index(drop=True)))[
                inputs
            ]
        else:
            scores = rescore(run, study.store, distinct, **text_settings)[inputs]
        rows = rows.assign(pred=decide(scores), **{name: scores[:, code] for name, code in columns.items()})
    which = {"task": run.task, "model": run.recipe.name, "seed": run.split.seed, "fold": run.split.fold}
    return with_keys(rows, dataset=run.corpus.name, **which)
