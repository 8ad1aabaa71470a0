"""`incongruity run`, as a function."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout

from incongruity.data.splits import describe_excess_rows
from incongruity.errors import DataError, NotebookError, SettingError
from incongruity.report.explorer import write_explorer
from incongruity.storage import cache_root, get_file_version, locked, require_writable
from incongruity.study import notebooks
from incongruity.study.catalogue import describe_encoders
from incongruity.study.disk import require_space
from incongruity.study.forecast import forecast
from incongruity.study.kernel import kernel
from incongruity.study.manifest import read_manifest, sha256, write_manifest
from incongruity.study.notebook_models import list_notebook_models
from incongruity.study.outputs import Status, archive_stale_outputs, list_parquets
from incongruity.study.pairing import synchronise, twin
from incongruity.study.paths import EXPLORER_WITH_POSTS, MANIFEST, SUMMARY_FILES, default_data
from incongruity.study.provenance import provenance
from incongruity.study.publish import check_publishable
from incongruity.study.publish import publish as copy_to_repository
from incongruity.study.spread.executors import as_variables, choose
from incongruity.study.study import Study
from incongruity.study.summary import Summary

ENCODERS = {
    "hcig": "text, image",
    "text_bert": "baseline_text",
    "image_resnet": "baseline_image",
    "mvp1": "ladder_text",
    "mvp2": "ladder_text, ladder_image",
    "dgp": "dgp_text, image, objects",
    "best": "best_text, best_image",
    "video": "baseline_text, baseline_image, and for a clip with no caption, speech",
}


def run_study(
    profile: str | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    *,
    only: list[str] | None = None,
    settings: Sequence[str] = (),
    publish: bool = False,
    show_posts: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    slurm: Sequence[str] = (),
    **options: Any,
) -> Path:
    """Print the plan, execute the notebooks and write the reports. Returns the study's folder.

    `show_posts` also writes an explorer with the posts' texts and thumbnails, which is never published.
    A `dry_run` prints the runs, disk and time ahead, and writes nothing there.
    The runs are spread over `workers` processes, or with `slurm`, which has sbatch's options, over a cluster.
    """
    study = Study(profile, data, out, settings, options)
    variables = as_variables(workers, slurm)
    study.executor = choose(variables, whole=only is None)
    sources = notebooks.select(only)
    if dry_run:
        if only is not None:
            raise SettingError("--dry-run counts the whole study, so leave out --only.")
        print(plan(study, sources), flush=True)
        print(forecast(study))
        require_space(study.unfinished(study.recipes), study.out)
        return study.out
    require_writable(study.out / MANIFEST)
    repository = check_publishable(study, whole=only is None) if publish else None
    for source in sources:
        if synchronise(source):
            print(f"Took the edits in {twin(source).name} into {source.name}.")
    print(plan(study, sources), flush=True)

    reports = study.out / "reports"
    page, private = reports / "explorer.html", study.out / EXPLORER_WITH_POSTS
    with _lock_study(study.out):
        # First, so that a misspelt encoder name moves no result to superseded/.
        study.check_prerequisites(study.recipes if only is None else list_notebook_models(study, sources))
        archive_stale_outputs(study)
        with _delete_stale_summaries(study):
            if only is None:  # all at once, so that no notebook's last run holds up the next one's first
                study.prepare(study.recipes)
            seconds = _execute(study, sources, variables)
        if any(path.is_relative_to(study.out / "predictions") for path in archive_stale_outputs(study)):
            raise NotebookError(
                "Some predictions do not match this run's data, encoders or settings: one of them changed "
                "meanwhile, or a notebook sets its own. Nothing is reported; run again."
            )
        parquets = study.current_parquets()
        for path in list_parquets(study, Status.EXTERNAL):
            print(f"Not scored: {path}, which this study did not compute.")
        summary = Summary(study.out, parquets, study.label)
        summary.write()
        write_explorer(page, summary.boards, summary.verdicts, study.out, summary.profile)
        write_manifest(study.out, list(study.collection.corpora), provenance(study, parquets, seconds))
        print(f"Done. Open {page}, or the notebooks in {study.out / 'notebooks'}.")
        print(f"The scores are in {reports / 'results.csv'}.")
        if show_posts:
            write_explorer(
                private, summary.boards, summary.verdicts, study.out, summary.profile, study.trained
            )
            print(f"{private} holds the posts themselves. Treat it as you treat the data.")
        if repository is not None:
            copy_to_repository(study, sources, repository)
            print("Published to notebooks/, outputs/published/ and reports/.")
    return study.out


@contextmanager
def _lock_study(directory: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(directory / "study", blocking=False))
        except Timeout as error:
            raise SettingError(
                f"Another run is writing to {directory}. Wait, or choose another --out."
            ) from error
        yield


@contextmanager
def _delete_stale_summaries(study: Study) -> Iterator[None]:
    """Keep the files that summarize all models only while the manifest lists exactly the study's parquets.

    So `--only` or an interrupt loses no report of an unchanged study, and leaves none of other results.
    """
    paths = [study.out / name for name in SUMMARY_FILES]
    if not _matches_manifest(study):
        for path in paths:
            path.unlink(missing_ok=True)
    earlier_versions = {path: get_file_version(path) for path in paths if path.exists()}
    try:
        yield
    finally:
        if earlier_versions and not _matches_manifest(study):
            for path, version in earlier_versions.items():
                if path.exists() and get_file_version(path) == version:  # no notebook wrote it again
                    path.unlink()


def _matches_manifest(study: Study) -> bool:
    try:
        manifest = read_manifest(study.out)
    except DataError:
        return False
    listed = {name: value for name, value in manifest["parquets"].items() if not name.startswith("ledgers/")}
    paths = list_parquets(study, Status.CURRENT)
    current = {path.relative_to(study.out).as_posix(): sha256(path) for path in paths}
    return manifest["profile"] == study.label and listed == current


def _execute(study: Study, sources: list[Path], variables: dict[str, str]) -> dict[str, int]:
    """The seconds that each notebook took."""
    seconds = {}
    with kernel(variables) as shared:
        for source in sources:
            print(f"{source.stem} ...", flush=True)
            start = time.monotonic()
            notebooks.execute(
                source, study.out / "notebooks" / f"{source.stem}.ipynb", study.arguments, shared
            )
            seconds[source.stem] = round(time.monotonic() - start)
            print(f"{source.stem} took {seconds[source.stem]} s", flush=True)
    return seconds


def plan(study: Study, sources: list[Path]) -> str:
    """Reads the data, so that a bad file is reported before any notebook starts."""
    lines = [
        f"profile    {study.profile_name}, on {study.device.type}",
        *([f"spread     over {study.executor}"] if study.executor else []),
        *(f"setting    {s}" for s in study.settings),
    ]
    for model, groups in ENCODERS.items():
        if any(study.runs(corpus, study.recipes[model]) for corpus in study.trained.values()):
            lines.append(f"encoders   {model}: {describe_encoders(study.recipes[model])}; set by {groups}")
    lines.append(f"lexicon    {study.lexicon.name}, {len(study.lexicon.communities):,} terms")
    if study.data is None:
        lines.append(f"data       synthetic. For real data, give --data or fill {default_data()}")
    for corpus in study.corpora.values():
        count = len(study.splits(corpus))
        lines.append(
            f"dataset    {corpus.title}: {len(corpus.table):,} rows ({len(corpus.ledger):,} dropped), "
            f"{count} {'seeds' if corpus.has_official_splits else 'folds'}"
            + (", with ablations" if corpus.name == study.ablated and corpus.has_images else "")
            + (", with the ladder's ablations" if corpus.name == study.laddered else "")
            + (", with the bias study" if corpus.name == study.worded else "")
            + (", with the multi-task model" if corpus.name in study.multitasked else "")
            + (", with the video model" if corpus.has_clips else "")
            + ("" if corpus.has_images else "; no images, so models that need them are skipped")
            + ("" if corpus.has_text else "; no text, so models that need it are skipped")
        )
        sparse = [task for task in corpus.post_tasks if task not in study.tasks(corpus)]
        notes = [
            *corpus.notes,
            *describe_excess_rows(corpus),
            *study.describe_text_coverage(corpus),
            *(f"The task {task} has too few labels of a second class to be studied." for task in sparse),
        ]
        lines += [f"           {note}" for note in notes]
    lines += [f"audit only {name} {reason}" for name, reason in study.untrained.items()]
    lines += [f"not read   {name}: {reason}" for name, reason in study.collection.unread.items()]
    lines += [
        f"notebooks  {', '.join(s.stem for s in sources)}",
        f"output     {study.out}",
        f"cache      {cache_root()}",
    ]
    return "\n".join(lines)
