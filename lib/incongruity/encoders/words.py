"""Words that are read off a post's picture or sound, and complete its text before any encoder sees it."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pandas as pd
from tqdm import tqdm

from incongruity.errors import StorageError
from incongruity.fingerprint import digest
from incongruity.storage import cache_root, locked

# SQLITE_ERROR is for a missing table or column.
CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

Read = Callable[[str, str], str]  # a file's path, and a hint such as its language


@dataclass(frozen=True)
class WordsConfig(ABC):
    column: ClassVar[str]  # of the corpus table: the files that are read

    @abstractmethod
    def key(self, hint: str) -> str:
        """All that a reading with this hint depends on, but for the file."""

    @abstractmethod
    def load(self) -> Read:
        """Its models are loaded at the first reading."""

    @abstractmethod
    def hints(self, table: pd.DataFrame, printed: bool) -> Sequence[str | None]:
        """For each post, None if its file need not be read. `printed` is as in `Corpus`."""

    @abstractmethod
    def join(self, table: pd.DataFrame, readings: Sequence[str]) -> list[str]: ...

    def complete(self, table: pd.DataFrame, printed: bool, read: Read | None = None) -> list[str]:
        """Each post's text. Readings are cached by the file's content, unless a `read` is given."""
        wanted = {row: hint for row, hint in enumerate(self.hints(table, printed)) if hint is not None}
        paths = table[self.column].tolist()
        if read is not None or not wanted:
            found = {row: read(paths[row], hint) for row, hint in wanted.items() if read}
        else:
            found = self._cached(paths, table[f"{self.column}_digest"].tolist(), wanted)
        return [
            " ".join(text.split()) for text in self.join(table, [found.get(r, "") for r in range(len(paths))])
        ]

    def _cached(self, paths: list[str], contents: list[str], wanted: dict[int, str]) -> dict[int, str]:
        """Each reading is committed as it is made, so a killed pass resumes."""
        path, read = cache_root() / "words" / f"{self.column}.sqlite", self.load()
        readers = {hint: self.key(hint) for hint in set(wanted.values())}
        keys = {row: digest(contents[row], readers[hint]) for row, hint in wanted.items()}
        with locked(path), _open_database(path) as store:
            stored = dict(store.execute("SELECT key, words FROM readings"))
            missing = {key: row for row, key in keys.items() if key not in stored}
            title = f"reading words from each {self.column}"
            for key, row in tqdm(missing.items(), title, mininterval=1, delay=1, leave=False):
                stored[key] = read(paths[row], wanted[row])
                store.execute("INSERT INTO readings VALUES (?, ?)", (key, stored[key]))
        return {row: stored[key] for row, key in keys.items()}


@contextmanager
def _open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection to the database at `path`, which is created again if it is corrupt."""
    try:
        if path.exists() and _is_corrupt(path):
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
            path.unlink()
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute("CREATE TABLE IF NOT EXISTS readings (key TEXT PRIMARY KEY, words TEXT)")
            yield connection
    except sqlite3.OperationalError as error:
        raise StorageError(f"Cannot write {path}: {error}.") from error


def _is_corrupt(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as connection:
        connection.text_factory = bytes.decode
        try:
            rows = connection.execute("SELECT key, words FROM readings").fetchall()
            has_only_text = all(isinstance(cell, str) for row in rows for cell in row)
            return not has_only_text or connection.execute("PRAGMA integrity_check").fetchone() != ("ok",)
        except UnicodeDecodeError:
            return True
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in CORRUPTION_CODES:  # the low byte is the primary code
                raise
            return True
