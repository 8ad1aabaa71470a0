"""Parsing of cells that hold a list of labels: JSON, Python, NumPy or delimiter-separated."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping

from incongruity.data.files import as_text
from incongruity.data.tables.placeholders import is_placeholder_like
from incongruity.data.tables.polarity import NUMBER
from incongruity.data.tables.spelling import get_label_key, tidy_label
from incongruity.errors import DataError

DELIMITER = re.compile(r"[,;|]")
PUNCTUATION = re.compile(r",|;\s")  # the delimiters that also occur within a class name
DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
SLASH_SEPARATED_ELEMENT = re.compile(r"\s*#?n/a\b|[^/]+", re.IGNORECASE)
MULTI_CHOICE = re.compile(r"""\{\s*["']choices["']\s*:\s*(\[.*\])\s*\}""", re.DOTALL)  # Label Studio's
BRACKETED = re.compile(r"\[.*\]|\{.*\}|\([^()]*,[^()]*\)", re.DOTALL)
QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
ELEMENT = re.compile(rf"{QUOTED}|[^\s,;|][^,;|]*")
NUMPY_NUMBERS = re.compile(r"[\d\s.+-]+")
NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
NESTED = re.compile(rf"\{{\s*{QUOTED}\s*:|[\[(]\s*[\[{{]")
MAX_DELIMITED_ELEMENTS = 100  # distinct ones; free text with commas has more
NESTED_ADVICE = (
    "Export a flat table, with one column for the text and one for the label: in Label Studio, "
    "the CSV or JSON-MIN format; in Python, pandas.json_normalize."
)


def parse_list_cells(
    column: str, cells: Collection[str], classes: Collection[str] = ()
) -> dict[str, list[str]]:
    """Return the elements of each of the distinct `cells` that holds a list.

    Args:
        column: The column's name, for the error that a nested cell raises.
        cells: The column's distinct values.
        classes: Values known to be single labels. Each is evidence that a cell which contains it is a list.
    """
    lists = {}
    for cell in cells:
        if BRACKETED.fullmatch(stripped := cell.strip()):
            if multi_choice := MULTI_CHOICE.fullmatch(stripped):
                stripped = multi_choice[1]
            if NESTED.match(stripped):
                raise DataError(f"The column {column!r} holds nested objects, not labels. {NESTED_ADVICE}")
            lists[cell] = [tidy_label(element) for element in _parse_bracketed_list(stripped)]
    delimited = {
        cell: [tidy_label(element) for element in DELIMITER.split(cell) if element.strip()]
        for cell in cells
        if cell not in lists and cell not in classes and DELIMITER.search(cell)
    }
    label_keys = {get_label_key(label) for label in (*cells, *classes)}
    if delimited and not _are_decimals(delimited, label_keys) and _are_lists(delimited, label_keys):
        lists |= delimited
    return lists


def parse_vote_cells(column: str, cells: Collection[str], classes: Collection[str]) -> dict[str, list[str]]:
    """Return the votes in each of the distinct `cells`, where slashes or spaces may also separate them.

    The arguments are those of `parse_list_cells`.
    """
    if any(MULTI_CHOICE.fullmatch(cell.strip()) for cell in cells):
        raise DataError(
            f"The column {column!r} holds one annotator's multiple choices in a cell, not votes. Name it "
            "with --label in place of --votes, and the choice to detect with --positive."
        )
    single_votes = {cell: [tidy_label(cell)] for cell in cells}
    if lists := parse_list_cells(column, cells, classes):
        return single_votes | lists
    unknown_cells = [cell for cell in cells if cell not in classes]
    lists = {cell: list(map(tidy_label, SLASH_SEPARATED_ELEMENT.findall(cell))) for cell in unknown_cells}
    if _have_repeated_votes(lists.values()):
        return single_votes | lists
    lists = {cell: list(map(tidy_label, cell.split())) for cell in unknown_cells}
    if not _have_repeated_votes(lists.values()):
        return single_votes
    # A word is a whole vote if it fills a cell, unlike "not" in "not hate not hate".
    whole_votes = {*classes, *(votes[0] for votes in lists.values() if len(set(votes)) == 1)}
    for cell, votes in sorted(lists.items()):
        if not all(
            vote in whole_votes or NUMBER.fullmatch(vote) or is_placeholder_like(vote) for vote in votes
        ):
            raise DataError(
                f"In {column!r}, the spaces in {cell[:60]!r} may separate votes or the words of one vote. "
                "Separate the votes with commas, semicolons or bars."
            )
    return single_votes | lists


def _have_repeated_votes(lists: Collection[list[str]]) -> bool:
    """Return whether one of the `lists` of several elements is unanimous, or most have a repetition."""
    lists = [elements for elements in lists if len(elements) > 1]
    repeating_count = sum(len(set(elements)) < len(elements) for elements in lists)
    return any(len(set(elements)) == 1 for elements in lists) or 2 * repeating_count > len(lists)


def _parse_bracketed_list(cell: str) -> list[str]:
    try:
        return [as_text(element) for element in json.loads(cell)]
    except json.JSONDecodeError:
        # ast.literal_eval would concatenate the elements of NumPy's ['a' 'b'], and rejects [a, b].
        content = NUMPY_SCALAR.sub(r"\1", cell[1:-1])
    if NUMPY_NUMBERS.fullmatch(content):
        return [number.removesuffix(".") for number in content.split()]
    elements = [element.strip() for element in ELEMENT.findall(content)]
    return [
        element[1:-1] if re.fullmatch(QUOTED, element) else "" if element in ("None", "nan") else element
        for element in elements
    ]


def _are_decimals(elements_by_cell: Mapping[str, list[str]], label_keys: set[str]) -> bool:
    """Return whether the cells are numbers with a decimal comma, such as "0,5", and not pairs of labels.

    They are if they are all halves, or if the digits after a comma are never a label or a first element.
    """
    if not all(DECIMAL_COMMA.fullmatch(cell.strip()) for cell in elements_by_cell):
        return False
    integer_parts, fractions = map(set, zip(*elements_by_cell.values(), strict=True))
    return fractions - {"0"} == {"5"} or not fractions <= integer_parts | label_keys


def _are_lists(elements_by_cell: Mapping[str, list[str]], label_keys: set[str]) -> bool:
    """Return whether the delimiters separate labels, unlike the comma in the one class "yes, mildly".

    They do if an element is repeated in a cell, occurs in another order, or is also a whole label. Where the
    delimiter may be punctuation, the last also needs every other element of the cell to occur elsewhere.
    """
    keys_by_cell = {cell: tuple(map(get_label_key, elements)) for cell, elements in elements_by_cell.items()}
    combinations = {frozenset(keys) for keys in keys_by_cell.values()}
    combination_counts = Counter(key for combination in combinations for key in combination)
    if len(combination_counts) > MAX_DELIMITED_ELEMENTS:
        return False
    if len(combinations) < len(set(keys_by_cell.values())):
        return True
    recurring_keys = label_keys | {key for key, count in combination_counts.items() if count > 1}
    return any(
        len(set(keys)) < len(keys)
        or (
            label_keys.intersection(keys)
            and (recurring_keys.issuperset(keys) or not PUNCTUATION.search(cell))
        )
        for cell, keys in keys_by_cell.items()
    )
