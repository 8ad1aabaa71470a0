"""Keeping notebooks/NN_name.ipynb and notebooks/src/NN_name.py in step.

JupyterLab saves both forms through jupytext. Other editors save one, and file times, which git does not
keep, cannot say which. So each .ipynb carries a digest of the cells that the two last had in common.
"""

from pathlib import Path

import jupytext
import nbformat

from incongruity.errors import NotebookError
from incongruity.fingerprint import digest
from incongruity.storage import atomic

STAMP = "incongruity_cells"
FILTERS = {"notebook_metadata_filter": "-all", "cell_metadata_filter": "tags,-all"}


def read_source(source: Path) -> nbformat.NotebookNode:
    return jupytext.read(source, fmt="py:percent")


def twin(source: Path) -> Path:
    return source.parents[1] / f"{source.stem}.ipynb"


def cells_digest(notebook: nbformat.NotebookNode) -> str:
    return digest([(cell.cell_type, cell.source.strip()) for cell in notebook.cells if cell.source.strip()])


def stamp(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    notebook.metadata[STAMP] = cells_digest(notebook)
    return notebook


def synchronise(source: Path) -> bool:
    """Carry an edit of the .ipynb into the source, and say whether there was one."""
    if not twin(source).exists():
        return False
    notebook = nbformat.read(twin(source), as_version=4)
    shown, written, common = (
        cells_digest(notebook),
        cells_digest(read_source(source)),
        notebook.metadata.get(STAMP),
    )
    if shown == common:
        return False
    if written not in (shown, common):
        raise NotebookError(
            f"{twin(source)} and {source} were both edited, differently. Put the edits that you want in "
            "the .py file, and delete or `git restore` the .ipynb."
        )
    # The source goes first: once the stamp is renewed, nothing says that the .ipynb holds an edit.
    if written != shown:
        cells = nbformat.v4.new_notebook(cells=notebook.cells, metadata={"jupytext": FILTERS})
        with atomic(source) as draft:
            draft.write_text(jupytext.writes(cells, fmt="py:percent"), encoding="utf-8")
    replace_twin(source, notebook)
    return written != shown


def replace_twin(source: Path, notebook: nbformat.NotebookNode) -> None:
    with atomic(twin(source)) as draft:
        nbformat.write(stamp(notebook), draft)
    source.touch()  # jupytext refuses to open a notebook that is newer than its source
