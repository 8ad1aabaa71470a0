"""Which of a table's columns plays which part."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from incongruity.data.posts import fold_case
from incongruity.data.tables.formats import Sheet
from incongruity.data.tables.list_cells import NESTED_ADVICE
from incongruity.data.tables.split_names import parse_split_map
from incongruity.errors import DataError, SettingError, require_known

USUAL_NAMES = {
    "id": ("id",),
    "text": ("text",),
    "image": ("image",),
    "video": ("video",),
    "ocr": ("ocr",),
    "split": ("split",),
    "group": ("group", "episode"),
    "label": ("label",),
    "votes": (),
}
REPEATABLE = ("label", "positive", "votes", "missing", "keep", "splits")
NONE = "none"  # in place of a name: the table has no such column, whatever its header says


class MissingColumnError(DataError):
    """A table lacks a column that is needed, so it may not be a dataset at all."""


@dataclass(frozen=True)
class Options:
    """The options of every command that reads data. docs/tables.md describes them."""

    id: str | None = None
    text: str | None = None
    image: str | None = None
    video: str | None = None
    ocr: str | None = None
    split: str | None = None
    group: str | None = None
    label: str | Sequence[str] = ()
    votes: str | Sequence[str] = ()
    positive: str | Sequence[str] = ()
    images: str | Path | None = None
    encoding: str | None = None
    missing: str | Sequence[str] = ()
    keep: str | Sequence[str] = ()
    splits: str | Sequence[str] | Mapping[Any, str] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any] | None) -> Options:
        for name in given or {}:
            require_known("option", name, (field.name for field in fields(cls)))
        options = cls(**(given or {}))
        for name in given or {}:
            if name not in REPEATABLE and len(options.values(name)) > 1:
                raise SettingError(
                    f"--{name} takes one name. To use several columns, join them into one first."
                )
        return options

    def values(self, name: str) -> list[str]:
        value = getattr(self, name)
        if isinstance(value, Mapping):
            return [f"{key}={item}" for key, item in value.items()]
        listed = [] if value is None else value if isinstance(value, list | tuple) else [value]
        return [str(each) for each in listed]

    def given(self) -> dict[str, Any]:
        """The options that are set, as JSON can hold them."""
        values = {field.name: self.values(field.name) for field in fields(self)}
        return {name: value[0] if len(value) == 1 else value for name, value in values.items() if value}

    def get_split_map(self) -> dict[str, str]:
        """Return the split of each value or file name in --splits, or "" for one that is mapped to none."""
        return parse_split_map(self.values("splits"))

    def candidates(self, role: str, remembered: Mapping[str, str]) -> list[str]:
        """The names that a column in this role may have."""
        names = self.values(role) or [*filter(None, [remembered.get(role)]), *USUAL_NAMES[role]]
        return [] if names[:1] == [NONE] else [fold_case(name) for name in names]


def assign_roles(
    sheet: Sheet,
    options: Options,
    roles: Sequence[str],
    remembered: Mapping[str, str],
    list_headers: Callable[[], Sequence[Collection[str]]] = list,
    *,
    is_test_file: bool = False,
) -> dict[str, list[str]]:
    """Return the columns of `sheet` in each of `roles` that has any.

    A column that an option names must exist. If only another file of the table has it, the column with the
    role's usual name replaces it, unless a file has both. A test file may lack its labels and votes.

    Args:
        sheet: One file of the table.
        options: The table's options.
        roles: The roles to assign.
        remembered: The columns that a model was trained on.
        list_headers: Returns the column names of each file of the table.
        is_test_file: Whether `sheet` is the file of the test split.
    """
    columns_by_role = {}
    named = {fold_case(name) for role in ("text", "label", "votes") for name in options.values(role)}
    for role in roles:
        names = [_select_alternative(sheet, role, name) for name in options.candidates(role, remembered)]
        usual_names = [name for name in USUAL_NAMES[role] if name in sheet.columns and name not in named]
        has_both_columns = False
        if usual_names and names and names[0] not in sheet.columns:
            has_both_columns = any(
                usual_names[0] in header and _has_column(header, names[0]) for header in list_headers()
            )
        if has_both_columns:  # the usual name denotes other data, so it is no replacement
            names, usual_names = [name for name in names if name not in usual_names], []
        if not options.values(role):
            names = [name for name in names if name in sheet.columns and name not in named][:1]
        elif absent := [name for name in names if name not in sheet.columns]:
            is_in_other_file = all(
                any(_has_column(header, name) for header in list_headers()) for name in absent
            )
            if is_in_other_file and len(names) == 1 and usual_names:
                names = usual_names[:1]
            elif is_in_other_file and is_test_file and role in ("label", "votes") and absent == names:
                names = []
            else:
                advice = f"If the files name it differently, give each name: --{role} first,second."
                if has_both_columns:
                    advice = "If one of them holds the same data, rename it."
                raise missing_column(
                    sheet, role, f"no column {absent[0]!r}", advice if is_in_other_file else ""
                )
        for name in names:
            if sheet.columns.count(name) > 1:
                raise DataError(f"{sheet.name} has two columns called {name!r}. Rename one.")
        if names:
            columns_by_role[role] = names
    return columns_by_role


def _has_column(header: Collection[str], name: str) -> bool:
    """Return whether `header` has `name`, or one of the comma-separated alternatives in it."""
    return any(alternative in header for alternative in (name, *map(str.strip, name.split(","))))


def _select_alternative(sheet: Sheet, role: str, name: str) -> str:
    """Return the one of the comma-separated alternatives in `name` that `sheet` has, or else `name`."""
    alternatives = [part.strip() for part in name.split(",") if part.strip() in sheet.columns]
    if name in sheet.columns or not alternatives:
        return name
    if len(alternatives) > 1:
        advice = (
            f"Repeat --{role} for each" if role in REPEATABLE else "To use both, join them into one first"
        )
        raise SettingError(
            f"--{role} {name!r} lists alternative names of one column, and {sheet.name} has both "
            f"{alternatives[0]!r} and {alternatives[1]!r}. {advice}."
        )
    return alternatives[0]


def find_nested_columns(samples: Mapping[str, Sequence[Any]]) -> list[str]:
    """Return the columns in which most of the sampled cells are objects or lists of objects."""

    def is_nested(cell: Any) -> bool:
        if isinstance(cell, list):
            return any(isinstance(element, dict) for element in cell)
        # Hugging Face's image and Label Studio's multiple choice are single values.
        return isinstance(cell, dict) and not (cell.keys() <= {"bytes", "path"} or cell.keys() == {"choices"})

    return [name for name, cells in samples.items() if 2 * sum(map(is_nested, cells)) > len(cells)]


def describe_nested_columns(samples: Mapping[str, Sequence[Any]]) -> str:
    """Return advice on flattening the table if one of its columns is nested, or else ""."""
    names = find_nested_columns(samples)
    return f"Nested objects, as in {names[0]!r}, are not read. {NESTED_ADVICE}" if names else ""


def missing_column(sheet: Sheet, role: str, lack: str, advice: str = "") -> MissingColumnError:
    # With no header, the first row is a post, which a message should not repeat at length.
    names = ", ".join(name[:30] for name in sheet.columns[:20] if name) or "none"
    message = f"{sheet.name} has {lack}. Name the right one with --{role}. Its columns: {names}."
    return MissingColumnError(f"{message} {advice.strip()}".strip())
