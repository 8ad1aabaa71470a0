"""`incongruity train`, as a function."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from charset_normalizer.utils import iana_name
from tqdm import tqdm

from incongruity.data.corpus import MISSING, Corpus
from incongruity.data.counterfactuals import augment
from incongruity.data.discover import BENCHMARKS, Data, read_dataset
from incongruity.data.duplicates import without_copies_of
from incongruity.data.features import OCR
from incongruity.data.identity_terms import NEUTRAL, from_hatexplain
from incongruity.data.lexicon import Lexicon
from incongruity.data.partly_labelled import with_partly_labelled
from incongruity.data.splits import Split, describe_excess_rows, make_splits
from incongruity.data.tables.columns import NONE
from incongruity.encoders.ocr import OcrConfig
from incongruity.errors import DataError, SettingError, require_known
from incongruity.serving.model import Model
from incongruity.serving.output_directory import check_output_directory, reserve_output_directory
from incongruity.storage import atomic
from incongruity.study import best, multitask
from incongruity.study.catalogue import catalogue, describe_encoders, lacks
from incongruity.study.encoder_checks import require_loadable_encoders
from incongruity.study.ladder import AUGMENTED, STARTS, WARM_START
from incongruity.study.profiles import Profile, load_profile
from incongruity.study.text_coverage import adapt_text_encoder
from incongruity.study.train_outputs import save_final_fit, save_held_out
from incongruity.training.deployment import DeploymentFitter
from incongruity.training.inputs import with_words
from incongruity.training.policy import Policy
from incongruity.training.recipe import Recipe
from incongruity.training.runs import Run
from incongruity.training.trainer import default_device


def train(
    data: Data,
    out: str | Path,
    *,
    model: str | None = None,
    profile: str | None = None,
    settings: Sequence[str] = (),
    threshold: float | str | None = None,
    false_positive_rate: float | None = None,
    review: float | None = None,
    lexicon: str | Path | None = None,
    refit: bool = True,
    overwrite: bool = False,
    **options: Any,
) -> Model:
    """Score one model on held-out rows of `data`, refit it, and return it as saved in the directory `out`.

    Args:
        threshold: A probability. By default, the one with the best macro-F1 on held-out rows.
        false_positive_rate: Sets the threshold so that at most this share of negative posts is flagged.
        review: The share of posts to leave undecided.
        lexicon: HateXplain's directory, for identity terms in place of the neutral list.
        refit: If False, the model is fitted once, on the first split, and that fit is scored and saved.
    """
    output_directory, device = Path(out).expanduser().resolve(), default_device()
    profile = profile or ("paper" if device.type == "cuda" else "cpu")
    load_profile(profile, settings)  # so that an error names the setting as it was typed
    # One model has one encoder of each kind, so `text` and `image` name ours too.
    aliases = [f"best_{each.strip()}" for each in settings if each.strip().startswith(("text.", "image."))]
    chosen = load_profile(profile, [*aliases, *settings])
    if model is not None:
        require_known(
            "model", model, (name for name, each in catalogue(chosen).items() if _stands_alone(each))
        )
    policy = Policy(threshold, false_positive_rate, review)
    with reserve_output_directory(output_directory, overwrite):
        corpus = read_dataset(data, **options)
        terms = NEUTRAL if lexicon is None else _read_lexicon(lexicon, corpus)
        recipe = best.for_corpus(catalogue(chosen, terms)[_choose(model, corpus)], chosen, corpus)
        if not isinstance(recipe.words, OcrConfig):  # it gets no OCR column later, so must not learn one
            corpus = replace(corpus, table=corpus.table.drop(columns=OCR, errors="ignore"))
        if lacking := lacks(corpus, recipe):
            raise DataError(f"{corpus.name} has no {lacking}, which the model {recipe.name} reads.")
        policy.check(corpus.main_task, len(corpus.tasks[corpus.main_task]))
        splits = make_splits(corpus)
        _print_dataset(corpus)
        recipe = _adapt_recipe(recipe, chosen, corpus, splits[0], settings)
        require_loadable_encoders([Run(recipe, corpus, corpus.main_task, splits[0], device)])

        fitter = DeploymentFitter(
            recipe, corpus, policy, device, partial(_extend_rows, recipe, corpus, terms)
        )
        splits = splits if refit and fitter.can_cross_validate else splits[:1]
        _print_line("rows", _describe_splits(splits))
        _print_line("model", _describe_model(recipe, terms))
        evaluation_fits = [fitter.fit_split(splits[0])]  # the first fit has its own progress bars
        evaluation_fits += map(fitter.fit_split, tqdm(splits[1:], "cross-validating", delay=2, leave=False))
        final_fit = fitter.refit(evaluation_fits) if refit else evaluation_fits[0]

        with atomic(output_directory, overwrite=overwrite) as temporary_directory:
            save_final_fit(
                temporary_directory, recipe, corpus, final_fit, profile, _remembered(corpus, options)
            )
            save_held_out(temporary_directory, recipe, corpus, evaluation_fits, final_fit, profile)
            check_output_directory(output_directory, overwrite)
        return Model(output_directory)


def _adapt_recipe(
    recipe: Recipe, profile: Profile, corpus: Corpus, split: Split, settings: Sequence[str]
) -> Recipe:
    """Return `recipe` with the tasks and the text encoder that suit `corpus`, and print notes on them."""
    if recipe.family == "multitask":
        recipe = _configure_multitask(recipe, profile, corpus, split)
    texts = with_words(recipe.words, corpus).table["text"].tolist()
    recipe, notes = adapt_text_encoder(recipe, profile, texts, settings)
    _print_line("note", *notes)
    return recipe


def _choose(model: str | None, corpus: Corpus) -> str:
    if model == multitask.FULL and not corpus.has_images:
        print(f"{corpus.name} has no images, so the model's text branch is trained alone.", file=sys.stderr)
        return multitask.TEXT
    if model is not None:
        return model
    return "video" if corpus.has_clips and not (corpus.has_text or corpus.has_images) else best.BEST


def _extend_rows(recipe: Recipe, corpus: Corpus, terms: Lexicon, split: Split) -> tuple[Corpus, Split]:
    """Return the corpus and the split with the training rows that only this model gets."""
    if recipe.name in AUGMENTED:
        return augment(corpus, split, terms, AUGMENTED[recipe.name])
    if recipe.family == "multitask":
        return with_partly_labelled(corpus, split, recipe.tasks(corpus, corpus.main_task))
    return corpus, split


def _configure_multitask(recipe: Recipe, profile: Profile, corpus: Corpus, split: Split) -> Recipe:
    """Return `recipe` with its tasks and its text encoder, and print notes on both."""
    tasks = [task for task in corpus.post_tasks if len(set(corpus.labels(task)[split.train]) - {MISSING}) > 1]
    recipe = multitask.for_corpus(recipe, profile, corpus, split, tasks)
    notes = [f"Tasks: {', '.join(recipe.tasks(corpus, corpus.main_task))}."]
    notes += [
        f"{task} is left out: training has no two classes of it."
        for task in corpus.post_tasks
        if task not in tasks
    ]
    if recipe.text:
        notes += [
            f"Unknown tokens with {Path(row['encoder']).name}: {100 * row['unknown']:.1f} %."
            for row in multitask.coverage_table(profile, {corpus: split}).to_dict("records")
        ]
    _, wider = with_partly_labelled(corpus, split, recipe.tasks(corpus, corpus.main_task))
    if more := len(wider.train) - len(split.train):
        notes.append(f"Of the rows dropped with no label, {more:,} have another task's, and are trained on.")
    _print_line("note", *notes)
    return recipe


def _remembered(corpus: Corpus, options: dict[str, Any]) -> dict[str, str]:
    """The columns for `predict`. Words that were withheld from training are withheld there too."""
    columns = dict(getattr(BENCHMARKS.get(corpus.name), "TABLE_COLUMNS", {}))
    columns |= {"ocr": "ocr"} if OCR in corpus.table else {}
    for role in ("id", "text", "image", "video", "ocr"):
        if options.get(role) and (options[role] != NONE or role in ("text", "ocr")):
            columns[role] = options[role]
    if options.get("encoding"):
        columns["encoding"] = iana_name(options["encoding"], strict=False)
    return columns


def _stands_alone(recipe: Recipe) -> bool:
    """Whether one dataset is enough to train it, and it is an honest detector."""
    return not recipe.raw_spacing and recipe.name not in (WARM_START, *STARTS)


def _read_lexicon(folder: str | Path, corpus: Corpus) -> Lexicon:
    posts = read_dataset(folder)
    if "column_communities" not in posts.table:
        raise SettingError(f"--lexicon names HateXplain's folder, and {folder} holds {posts.name}.")
    lexicon = from_hatexplain(without_copies_of(posts, [corpus]).table)
    if not lexicon.terms:
        raise DataError(f"{folder} gives no identity term, once the posts of {corpus.name} are left out.")
    return lexicon


def _print_line(heading: str, *messages: str) -> None:
    for message in messages:
        print(f"{heading:11}{message}", file=sys.stderr)


def _print_dataset(corpus: Corpus) -> None:
    reasons, classes = corpus.ledger["reason"].value_counts(), corpus.tasks[corpus.main_task]
    dropped = ", ".join(f"{reason}: {row_count:,}" for reason, row_count in reasons.items())
    _print_line("dataset", f"{corpus.title}: {len(corpus.table):,} rows; dropped {dropped or 'none'}")
    _print_line("classes", ", ".join(map(repr, classes)) + " (the second is positive)" * (len(classes) == 2))
    _print_line("note", *corpus.notes, *describe_excess_rows(corpus))


def _describe_model(recipe: Recipe, terms: Lexicon) -> str:
    description = f"{recipe.name}, encoders: {describe_encoders(recipe)}"
    uses_terms = recipe.name in AUGMENTED or (recipe.cues and recipe.cues.lexicon)
    return f"{description}, identity terms: {terms.name}" if uses_terms else description


def _describe_splits(splits: list[Split]) -> str:
    split = splits[0]
    description = f"{len(split.train):,} train, {len(split.val):,} validation, {len(split.test):,} test"
    if len(splits) > 1:
        return f"{description} in the first of {len(splits)} folds"
    if len(split.left_out):
        return f"{description}; {len(split.left_out):,} left out, being in a test row's group"
    return description
