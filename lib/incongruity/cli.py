"""The command line. Each command is a thin call of a public function, imported late so that help is quick."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

import incongruity
from incongruity.cli_table_options import REPEATABLE, TABLE_OPTIONS
from incongruity.errors import IncongruityError
from incongruity.interrupts import exit_on_interrupt
from incongruity.study.paths import default_data

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

Data = Annotated[
    Path, typer.Argument(help="A benchmark's folder, or your table: a file, or a folder of splits.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", help="Change a setting, such as schedule.epochs=3. Repeatable.")
]
PANEL = "Your own table: a column called like its option needs none"


def command(*table_options: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A command that gets these options in its `**options`, and shows our errors without a traceback."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def guarded(**arguments: Any) -> None:
            given = {k: v for k, v in arguments.items() if k not in table_options or v is not None}
            try:
                with exit_on_interrupt():
                    function(**given)
            except (IncongruityError, OSError) as error:
                typer.echo(f"Error: {error}", err=True)
                raise typer.Exit(1) from error

        parameters = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
        for name in table_options:
            metavar, meaning = TABLE_OPTIONS[name]
            option = typer.Option(f"--{name}", metavar=metavar, help=meaning, rich_help_panel=PANEL)
            kind: Any = list[str] | None if name in REPEATABLE else str | None
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(name, keyword, default=None, annotation=Annotated[kind, option])
            )
        guarded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        guarded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return app.command()(guarded)

    return register


@app.callback()
def main() -> None:
    """A reproducible study of detectors of sarcasm, hate and bullying in posts with an image or a clip."""


@command(*TABLE_OPTIONS)
def audit(
    data: Data,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    **options: Any,
) -> None:
    """Read a dataset, and report what was dropped and which shortcuts give its label away."""
    result = incongruity.audit(data, **options)
    typer.echo(json.dumps(result.to_dict(), indent=1) if as_json else result)


@command(*TABLE_OPTIONS)
def run(
    profile: Annotated[
        str | None,
        typer.Option(help="demo, cpu or paper. By default: demo with no data, paper with a GPU, else cpu."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(help="A benchmark's folder, your table, or a folder of them.", show_default="data/raw"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The study's folder.", show_default="outputs/PROFILE")
    ] = None,
    only: Annotated[
        str | None, typer.Option(help="Run just these notebooks, such as baselines,hcig.")
    ] = None,
    settings: Settings = None,
    publish: Annotated[
        bool,
        typer.Option("--publish", help="Copy the result to notebooks/, outputs/published/ and reports/."),
    ] = False,
    show_posts: Annotated[
        bool,
        typer.Option("--show-posts", help="Also write an explorer with texts and thumbnails, for local use."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the runs, disk and rough time ahead, and stop.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(help="Train in this many processes.", show_default="one a GPU, or up to 4")
    ] = None,
    slurm: Annotated[
        list[str] | None,
        typer.Option(help="Train in Slurm jobs with this sbatch option, such as partition=gpu. Repeatable."),
    ] = None,
    **options: Any,
) -> None:
    """Print the plan, then execute the study's notebooks. Finished runs are skipped."""
    names = None if only is None else [name.strip() for name in only.split(",")]
    incongruity.run_study(
        profile,
        data,
        out,
        only=names,
        settings=settings or (),
        publish=publish,
        show_posts=show_posts,
        dry_run=dry_run,
        workers=workers,
        slurm=slurm or (),
        **options,
    )


@command(*TABLE_OPTIONS)
def train(
    data: Data,
    out: Annotated[Path, typer.Option(help="The folder to save the model in.")],
    model: Annotated[
        str | None,
        typer.Option(help="Such as hcig, dgp, multitask or video. By default: best, which is our own."),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(help="demo, cpu or paper. By default: paper with a GPU, else cpu.")
    ] = None,
    settings: Settings = None,
    threshold: Annotated[
        str | None,
        typer.Option(
            help="A probability, or val for the best macro-F1 on held-out rows.", show_default="val"
        ),
    ] = None,
    false_positive_rate: Annotated[
        float | None,
        typer.Option(help="Set the threshold to flag this share of negative posts, such as 0.05."),
    ] = None,
    review: Annotated[
        float | None, typer.Option(help="Leave this share of posts undecided, the least sure, such as 0.2.")
    ] = None,
    lexicon: Annotated[
        Path | None, typer.Option(help="HateXplain's folder, for the identity terms of mvp4_iw and its kin.")
    ] = None,
    refit: Annotated[
        bool,
        typer.Option(help="After scoring, fit again on all rows. --no-refit fits once, on the first split."),
    ] = True,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model in --out.")] = False,
    **options: Any,
) -> None:
    """Train one model, score it on held-out rows, refit it on all rows, and save it."""
    trained = incongruity.train(
        data,
        out,
        model=model,
        profile=profile,
        settings=settings or (),
        threshold=threshold,
        false_positive_rate=false_positive_rate,
        review=review,
        lexicon=lexicon,
        refit=refit,
        overwrite=overwrite,
        **options,
    )
    typer.echo(trained.format_report())
    typer.echo(f"Saved in {trained.folder}.")


@command("text", "image", "video", "images", "ocr", "id", "encoding", "splits")
def predict(
    model: Annotated[Path, typer.Argument(help="The folder that train saved.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file.")],
    format: Annotated[
        str | None,
        typer.Option(help="hasoc writes that shared task's submission file, from a multitask model."),
    ] = None,
    **options: Any,
) -> None:
    """Score new rows, labelled or not. Each gets an output row, in order, with a score or a reason."""
    written = incongruity.predict(model, data, out, format=format, **options)
    typer.echo(written)
    if written.unscored.total() == written.rows:
        raise IncongruityError(
            "No row could be scored. If the images or clips are elsewhere, name the folder with --images."
        )


@command()
def verify(
    study: Annotated[
        Path | None, typer.Argument(help="A study's folder.", show_default="the published study")
    ] = None,
) -> None:
    """Check a study's parquets against its manifest, and recompute its figures and verdicts from them."""
    checked = incongruity.verify(study)
    typer.echo(checked)
    if checked.faults:
        raise typer.Exit(1)


@command()
def download(
    name: Annotated[str, typer.Argument(help="mmsd2, harmeme or hatexplain.")],
    to: Annotated[Path | None, typer.Option(help="The folder of datasets.", show_default="data/raw")] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="In place of GitHub or the Hub.")] = None,
) -> None:
    """Fetch a benchmark that is served openly."""
    folder = incongruity.download(name, to or default_data(), mirror)
    typer.echo(f"Saved in {folder}. data/README.md has its credit and terms.")
