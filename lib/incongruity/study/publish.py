"""Copying a finished study into the repository's tracked folders."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import nbformat

from incongruity.errors import NotebookError, SettingError
from incongruity.storage import atomic, recover_interrupted_write
from incongruity.study.manifest import read_manifest
from incongruity.study.pairing import cells_digest, read_source, replace_twin, synchronise
from incongruity.study.paths import CHECKOUT, DIAGNOSTIC_REPORTS, MANIFEST, REPORTS, relinked
from incongruity.study.study import Study


def check_publishable(study: Study, whole: bool) -> Path:
    """The repository to publish into. Called before the work, so that a refusal wastes none."""
    if study.profile_name == "demo":
        raise SettingError("A demo is not published: its data is synthetic. Give --data.")
    if not whole:
        raise SettingError("--publish takes the whole study, so leave out --only. Finished runs are skipped.")
    if CHECKOUT is None:
        raise SettingError("--publish writes into a clone of the repository, and this is an installed wheel.")
    return CHECKOUT


def publish(study: Study, sources: list[Path], root: Path) -> None:
    executed = {}
    for source in sources:
        synchronise(source)
        executed[source] = nbformat.read(study.out / "notebooks" / f"{source.stem}.ipynb", as_version=4)
        if cells_digest(executed[source]) != cells_digest(read_source(source)):
            raise NotebookError(f"{source.stem} was edited during the run. Nothing is published; run again.")

    published = root / "outputs" / "published"
    recover_interrupted_write(published)
    previous = read_manifest(published)["parquets"] if (published / MANIFEST).exists() else {}
    _replace_files(published, study.out, [*read_manifest(study.out)["parquets"], MANIFEST], previous)
    made, reports = study.out / "reports", root / "reports"
    recover_interrupted_write(reports / "figures")
    figures = [
        name for source in sources for name in _list_files(study.out / "figures", f"{source.stem}/*.png")
    ]
    previous_figures = _list_files(reports / "figures", "[0-9][0-9]_*/*.png")
    _replace_files(reports / "figures", study.out / "figures", figures, previous_figures)
    for name in DIAGNOSTIC_REPORTS:
        if (made / name).exists():
            with atomic(reports / name) as temporary_path:
                _copy(made / name, temporary_path)
        else:
            (reports / name).unlink(missing_ok=True)
    for name in REPORTS:
        with atomic(reports / name) as draft:
            _copy(made / name, draft)
    for source, notebook in executed.items():
        replace_twin(source, _relinked_outputs(notebook))


def _relinked_outputs(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    for shown in (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])):
        if "text/markdown" in shown:
            shown["text/markdown"] = relinked(shown["text/markdown"])
    return notebook


def _list_files(directory: Path, pattern: str) -> list[str]:
    return [path.relative_to(directory).as_posix() for path in directory.glob(pattern) if path.is_file()]


def _replace_files(target: Path, source: Path, names: list[str], previous_names: Iterable[str]) -> None:
    """Atomically replace `previous_names` under `target` by `names` from `source`, and keep other files."""
    other_names = set(_list_files(target, "**/*")) - {*names, *previous_names}
    with atomic(target) as temporary_directory:
        temporary_directory.mkdir()
        for directory, copied_names in ((source, names), (target, other_names)):
            for name in copied_names:
                (temporary_directory / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(directory / name, temporary_directory / name)


def _copy(file: Path, copy: Path) -> None:
    if file.suffix == ".md":
        copy.write_text(relinked(file.read_text(encoding="utf-8")), encoding="utf-8")
    else:
        shutil.copyfile(file, copy)
