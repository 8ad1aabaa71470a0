"""What a path holds: benchmarks, known by their layout and not by their folder's name, or users' tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from incongruity.data.assemble import assemble
from incongruity.data.benchmarks import (
    cyberbullying_tweets,
    harmeme,
    hasoc_meme_2025,
    hatecheck,
    hatemm,
    hatexplain,
    mmhs150k,
    mmsd,
    mmsd2,
    multibully,
    mustard,
)
from incongruity.data.corpus import Corpus
from incongruity.data.posts import Posts, fold_case
from incongruity.data.tables.columns import MissingColumnError, Options
from incongruity.data.tables.default_group import assemble_with_default_group
from incongruity.data.tables.locate import children, has_only_text_files, list_tables, table_files
from incongruity.data.tables.reader import Table
from incongruity.data.tables.unsupported_layouts import describe_unsupported_layout
from incongruity.errors import DataError, SettingError, require_known

type Data = str | Path | pd.DataFrame

# Each has a MARKER, the pattern of a file that marks its layout, and `read(directory) -> Posts`.
BENCHMARKS: dict[str, Any] = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        *(multibully, harmeme, mmsd, mmsd2, mmhs150k, hasoc_meme_2025, mustard, hatemm),
        *(hatexplain, cyberbullying_tweets, hatecheck),
    )
}


@dataclass(frozen=True, eq=False)
class Dataset:
    """One dataset, found and not yet read. `benchmark` is None for a user's table."""

    place: Path | pd.DataFrame
    benchmark: str | None = None

    def posts(self, options: Options) -> Posts:
        if self.benchmark is None:
            return Table(self.place, options).read()
        if others := sorted(set(options.given()) - {"label"}):
            raise SettingError(
                f"--{others[0]} is for your own table, and {self.place} is the benchmark {self.benchmark}. "
                "To read one of its files as a table, name that file."
            )
        posts = BENCHMARKS[self.benchmark].read(self.place)
        for name in (named := [fold_case(name) for name in options.values("label")]):
            require_known(f"task of {posts.name}", name, posts.tasks)
        if named and named[0] != next(iter(posts.tasks)):  # the votes were on the usual task
            tasks = {name: posts.tasks[name] for name in (*named, *posts.tasks)}
            return replace(posts, tasks=tasks, rows=posts.rows.drop(columns="votes", errors="ignore"))
        return posts

    def read_corpus(self, options: Options) -> Corpus:
        """Return the dataset, read and checked. A table gets its default group unless --group is given."""
        posts = self.posts(options)
        has_default_group = self.benchmark is None and not options.values("group")
        return assemble_with_default_group(posts) if has_default_group else assemble(posts)


@dataclass
class Collection:
    """The corpora under a path, by name, and why each other folder or table there was not read."""

    corpora: dict[str, Corpus] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)


def find_datasets(path: Path, options: Options = Options()) -> list[Dataset]:  # noqa: B008
    """The dataset that `path` is, or else those that it holds one level down."""
    if path.is_file():  # a benchmark that is one file, unless options say how else to read it
        whole = None if options.given() else _benchmark_in(path.parent, path.name)
        return [Dataset(path.parent, whole) if whole else Dataset(path)]
    if name := _benchmark_in(path):
        return [Dataset(path, name)]
    directories = [child for child in children(path) if child.is_dir()]
    known = {directory: name for directory in directories if (name := _benchmark_in(directory))}
    if not known and table_files(path, options.get_split_map()):
        return [Dataset(path)]
    benchmarks = [Dataset(at, name) for name in BENCHMARKS for at, found in known.items() if found == name]
    files_by_table = {
        directory: files
        for directory in directories
        if directory not in known and (files := table_files(directory))
    }
    files_by_table |= {file: {file: ""} for file in list_tables(path)}
    tables = [table for table, files in files_by_table.items() if not has_only_text_files(files)]
    if len(benchmarks) + len(tables) != 1:  # a stray .txt file does not turn one dataset into several
        tables = list(files_by_table)
    return benchmarks + [Dataset(table) for table in sorted(tables)]


def require_datasets(path: Path, options: Options) -> list[Dataset]:
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    found = find_datasets(path, options)
    if not found:
        problem = (
            f"{path} holds no dataset: no table, and no benchmark in a layout that data/README.md gives."
        )
        raise DataError(f"{problem} {describe_unsupported_layout(path)}".strip())
    if len(found) > 1 and options.given():
        raise SettingError(f"Column options describe one dataset, and {_several(path, found)}")
    return found


def one_dataset(data: Data, options: Options) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return Dataset(data)
    found = require_datasets(Path(data).expanduser(), options)
    if len(found) > 1:
        raise DataError(_several(Path(data), found))
    return found[0]


def read_dataset(data: Data, **options: Any) -> Corpus:
    """One benchmark or table. The options are those of the commands, such as `text="sentence"`."""
    parsed = Options.of(options)
    return one_dataset(data, parsed).read_corpus(parsed)


def read_collection(path: Path, options: Mapping[str, Any] | None = None) -> Collection:
    parsed, collection = Options.of(options), Collection()
    found = require_datasets(path, parsed)
    places: dict[str, Path] = {}
    for dataset in found:
        try:
            corpus = dataset.read_corpus(parsed)
        except MissingColumnError:
            if len(found) == 1:
                raise
            collection.unread[dataset.place.name] = "its columns need options, so give it alone"
            continue
        key = corpus.name.casefold()  # a study's files are named by it, and some file systems ignore case
        if key in places:
            raise DataError(f"Both {places[key]} and {dataset.place} hold {corpus.name}. Name one.")
        places[key], collection.corpora[corpus.name] = dataset.place, corpus
    if not collection.corpora:
        raise DataError(f"No table in {path} has the usual columns. Name one of them, with column options.")
    if path not in places.values() and path.is_dir():
        seen = {dataset.place for dataset in found}
        others = [child.name for child in children(path) if child.is_dir() and child not in seen]
        collection.unread |= dict.fromkeys(others, "no table or benchmark is in it")
    return collection


def read_datasets(folder: str | Path) -> dict[str, Corpus]:
    """Every dataset in `folder` that needs no options, by name."""
    return read_collection(Path(folder)).corpora


def _benchmark_in(directory: Path, file: str | None = None) -> str | None:
    for name, module in BENCHMARKS.items():
        marker = next(directory.glob(module.MARKER), None) if file in (None, module.MARKER) else None
        if marker and marker.is_file():
            with marker.open("rb") as content:
                if getattr(module, "SIGNATURE", b"") in content.read(4096):
                    return name
    return None


def _several(path: Path, found: list[Dataset]) -> str:
    return f"{path} holds several: {', '.join(each.place.name for each in found)}. Name one."
