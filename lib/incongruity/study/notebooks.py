"""Executing a notebook from its source, with papermill."""

import re
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.exceptions import PapermillExecutionError

from incongruity.errors import NotebookError, require_known
from incongruity.storage import atomic, translate_disk_full_errors
from incongruity.study.kernel import KERNEL
from incongruity.study.pairing import read_source, stamp
from incongruity.study.paths import NOTEBOOKS

# So that a notebook sees none of the last one's names, and runs as it would by hand.
RESET = "%reset -f"
HIDDEN = {"reset", "injected-parameters"}


def select(only: list[str] | None = None) -> list[Path]:
    """The sources, in order. `only` names some of them, as `hcig` or `09_hcig`."""
    sources = {
        path.stem.partition("_")[2]: path for path in sorted((NOTEBOOKS / "src").glob("[0-9][0-9]_*.py"))
    }
    if only is None:
        return list(sources.values())
    by_stem = {path.stem: name for name, path in sources.items()}
    names = [by_stem.get(name, name) for name in only]
    for name in names:
        require_known("notebook", name, sources)
    return [path for name, path in sources.items() if name in names]


def execute(source: Path, target: Path, parameters: dict[str, Any], kernel: AsyncKernelManager) -> None:
    """Run `source` and save it as `target`. If it fails, save it as `<name>.failed.ipynb` instead."""
    notebook = read_source(source)
    notebook.metadata["kernelspec"] = KERNEL
    notebook.cells.insert(0, nbformat.v4.new_code_cell(RESET, metadata={"tags": ["reset"]}))
    failed = target.with_suffix(".failed.ipynb")
    with TemporaryDirectory() as scratch, translate_disk_full_errors(failed):
        draft = Path(scratch) / target.name
        with translate_disk_full_errors(draft):
            nbformat.write(notebook, draft)
        for name in parameters:  # papermill would only warn
            require_known(f"parameter of {source.stem}", name, papermill.inspect_notebook(draft))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        try:
            executed = papermill.execute_notebook(
                draft,
                failed,  # under this name until it has finished, so a kill leaves nothing that looks done
                parameters,
                kernel_name=KERNEL["name"],
                progress_bar=False,
                stderr_file=sys.stderr,  # the progress bars
                km=kernel,
            )
        except PapermillExecutionError as error:
            raise NotebookError(
                _describe(source, error.source, f"{error.ename}: {error.evalue}", failed)
            ) from error
        except DeadKernelError as error:
            cells = nbformat.read(failed, as_version=4).cells
            last = [
                cell for cell in cells if cell.get("execution_count") or cell.metadata.papermill.start_time
            ][-1]
            raise NotebookError(
                _describe(source, last.source, "Python was killed, perhaps for lack of memory.", failed)
            ) from error
    with atomic(target) as finished:
        nbformat.write(_tidy(executed), finished)
    failed.unlink()


def _describe(source: Path, cell: str, cause: str, saved: Path) -> str:
    sources = [each.source for each in read_source(source).cells]
    where = f"cell {sources.index(cell) + 1}" if cell in sources else "its parameters"
    code = re.sub(r"(?m)^", "    ", cell)
    return f"{source.stem} failed in {where}:\n{code}\n{cause}\nThe traceback is in {saved}."


def _tidy(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Without progress bars, timings and local paths, and with stable ids, so that a rerun changes little."""
    notebook.cells = [cell for cell in notebook.cells if HIDDEN.isdisjoint(cell.metadata.get("tags", []))]
    counts = count(1)
    for number, cell in enumerate(notebook.cells, start=1):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            cell.execution_count = next(counts)
            for output in (each for each in cell.outputs if "execution_count" in each):
                output.execution_count = cell.execution_count
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    return stamp(nbformat.from_dict(notebook))
