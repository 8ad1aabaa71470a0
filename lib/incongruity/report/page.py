"""What a notebook shows: sentences, tables and figures."""

import re
import shutil
from pathlib import Path

import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.figure import Figure

DPI = 110


def plain(text: object) -> str:
    """Markdown that shows `text` as it is: a name that a user chose must not become markup."""
    return re.sub(r"[\\`*<>\[\]|$&]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


class Page:
    """Shows a notebook's output, and keeps its figures in `folder`. Every table names the profile."""

    def __init__(self, folder: Path, profile: str) -> None:
        self.folder, self.profile = folder, profile
        shutil.rmtree(folder, ignore_errors=True)  # a figure of data that has since gone must go too

    def say(self, *sentences: str) -> None:
        """One sentence as a paragraph, or several as a list."""
        if sentences:
            bullet = "- " if len(sentences) > 1 else ""
            display(Markdown("\n".join(bullet + plain(sentence) for sentence in sentences)))

    def table(self, rows: pd.DataFrame, caption: str) -> None:
        body = "None."
        if not rows.empty:
            body = rows.map(_cell).rename(columns=plain).to_markdown(index=False, disable_numparse=True)
        display(Markdown(f"**{plain(caption)}** (profile {plain(self.profile)})\n\n{body}"))

    def figure(self, figure: Figure, *name: str) -> None:
        path = self.folder / f"{'_'.join(name)}.png"
        self.folder.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=DPI)
        display(Image(path.read_bytes(), alt=" ".join(figure.get_suptitle().split())))


def _cell(value: object) -> str:
    """Floats are shares."""
    if isinstance(value, float):
        return f"{100 * value:.1f} %"
    return f"{value:,}" if isinstance(value, int) else plain(value)
