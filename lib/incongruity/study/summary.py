"""The files that sum a study up. Each is computed from its parquets alone, so it can be checked."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from incongruity.analysis.contrasts import contrasts_table
from incongruity.analysis.leaderboard import Board, boards
from incongruity.analysis.scores import compare, results_of
from incongruity.analysis.verdicts import verdicts_table
from incongruity.report.verdict_report import verdicts_page
from incongruity.storage import atomic


class Summary:
    """Of these prediction parquets, in the study's `folder`. `profile` also names any changed settings."""

    FILES = ("results.csv", "comparisons.csv", "verdicts.csv", "verdicts.md")

    def __init__(self, folder: Path, parquets: list[Path], profile: str) -> None:
        self.folder, self.comparisons = folder, compare(sorted(parquets))
        self.profile = profile

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return contrasts_table(self.comparisons)

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return verdicts_table(self.comparisons, self.folder, self.profile)

    @cached_property
    def boards(self) -> list[Board]:
        return boards(self.comparisons, self.folder / "reports")

    def texts(self) -> dict[str, str]:
        """What each of `FILES` holds."""
        tables = (results_of(self.comparisons), self.contrasts, self.verdicts)
        csv = [table.to_csv(index=False, float_format="%.10g", lineterminator="\n") for table in tables]
        return dict(zip(self.FILES, [*csv, verdicts_page(self.verdicts, self.profile)], strict=True))

    def write(self) -> None:
        for name, text in self.texts().items():
            with atomic(self.folder / "reports" / name) as draft:
                draft.write_text(text, encoding="utf-8", newline="\n")
