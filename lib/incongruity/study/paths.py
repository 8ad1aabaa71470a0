"""Where things are, defined once."""

import os
import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# The repository, if the package runs from one and not from a wheel.
CHECKOUT = PACKAGE.parents[1] if (PACKAGE.parents[1] / "notebooks" / "src").is_dir() else None
NOTEBOOKS = (CHECKOUT or PACKAGE) / "notebooks"
# What a study writes under reports/. Any other file there is its user's, and is never touched.
OVER_ALL_MODELS = (
    *("results.csv", "comparisons.csv", "verdicts.csv", "verdicts.md", "costs.csv"),
    *("explorer.html", "modelling.md", "analysis.md"),
)
DATA_REPORTS = ("data.md", "lexicon.md")
REPORTS = (*OVER_ALL_MODELS, *DATA_REPORTS)
DIAGNOSTIC_REPORTS = tuple(
    f"diagnostics/{name}.md" for name in ("bias_off", "case_audit", "gate_collapse", "variant_comparison")
)
EXPLORER_WITH_POSTS = "explorer-with-posts.html"
MANIFEST = "manifest.json"
# Under a study's directory, the files that are derived from all its predictions and probes.
SUMMARY_FILES = (*(f"reports/{name}" for name in OVER_ALL_MODELS), EXPLORER_WITH_POSTS, MANIFEST)
ONE_RUN = "INCONGRUITY_ONE_RUN"  # a variable of the kernel in which `incongruity run` executes notebooks


def default_data() -> Path:
    return (CHECKOUT or Path.cwd()) / "data" / "raw"


def outputs() -> Path:
    return (CHECKOUT or Path.cwd()) / "outputs"


def child_environment() -> dict[str, str]:
    """What a kernel or a worker needs, to run this very package as fast as it can."""
    # glibc hands each large tensor back to the system and faults it in again, unless told to keep it.
    keep = {"MALLOC_MMAP_THRESHOLD_": str(2**28), "MALLOC_TRIM_THRESHOLD_": str(2**30)}
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    return {name: os.environ.get(name, value) for name, value in keep.items()} | {"PYTHONPATH": path}


def is_published(folder: Path) -> bool:
    """Whether a study in this folder would overwrite the repository's own."""
    if CHECKOUT is None:
        return False
    tracked = (CHECKOUT / name for name in ("notebooks", "reports", "outputs/published"))
    return folder == CHECKOUT or any(folder.is_relative_to(each) for each in tracked)


def relinked(markdown: str) -> str:
    """With its links as they must be in the repository, where the figures and the parquets lie elsewhere."""
    markdown = re.sub(r"(?<!\\)\]\(((?:\.\./)*)\.\./figures/", r"](\1figures/", markdown)
    return re.sub(r"(?<!\\)\]\(\.\./(predictions|probes)/", r"](../outputs/published/\1/", markdown)
