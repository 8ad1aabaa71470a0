"""Conversion of the values of a label column to class names and a task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from incongruity.data.posts import Task, fold_case
from incongruity.data.tables.list_cells import DECIMAL_COMMA, DELIMITER, parse_list_cells
from incongruity.data.tables.placeholders import Interpretation, interpret_placeholders
from incongruity.data.tables.polarity import NUMBER, choose_positive_class
from incongruity.data.tables.spelling import get_label_key, tidy_label
from incongruity.errors import DataError

MAX_CLASSES = 100


@dataclass(frozen=True)
class LabelOptions:
    """The values of --positive, --missing and --keep for one column, and the name of its table."""

    table_name: str
    positive: Sequence[str] = ()
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()


@dataclass
class LabelMapping:
    """The class name of each value of a column, or "" where the value is a missing label.

    `binary_classes` are the negative and the positive class, if --positive defined them.
    """

    class_by_value: dict[str, str]
    binary_classes: tuple[str, str] | None = None
    notes: list[str] = field(default_factory=list)


def map_label_cells(column: str, cell_counts: Mapping[str, int], options: LabelOptions) -> LabelMapping:
    """Return the mapping of a label column's cells. A list of several labels needs `options.positive`."""
    named_keys = {get_label_key(label) for label in (*options.missing, *options.keep, *options.positive)}
    labels = {cell: tidy_label(cell) for cell in cell_counts}
    named_labels = {label for label in labels.values() if named_keys and get_label_key(label) in named_keys}
    lists = parse_list_cells(column, set(labels.values()) - named_labels, named_labels)
    if any(len(elements) != 1 for elements in lists.values()):
        mapping = _map_label_lists(column, _sum_counts(cell_counts, labels), lists, options)
    else:
        labels = {cell: lists.get(label, [label])[0] for cell, label in labels.items()}
        mapping = map_labels(column, _sum_counts(cell_counts, labels), options)
    mapping.class_by_value = {cell: mapping.class_by_value[label] for cell, label in labels.items()}
    return mapping


def map_labels(column: str, label_counts: Mapping[str, int], options: LabelOptions) -> LabelMapping:
    """Return the mapping of single labels. Each class is named by its most frequent spelling."""
    spelling_by_key: dict[str, str] = {}
    class_by_value = {"": ""}
    class_counts: Counter[str] = Counter()
    for label, count in sorted(label_counts.items(), key=lambda item: (-item[1], item[0])):
        if label:
            class_by_value[label] = spelling_by_key.setdefault(get_label_key(label), label)
            class_counts[class_by_value[label]] += count
    missing_labels, notes = _find_missing_labels(column, class_counts, options)
    classes = _sort_classes([name for name in class_counts if name not in missing_labels])
    if len(classes) > MAX_CLASSES:
        raise DataError(
            f"The column {column!r} has {len(classes):,} different values, and a task has at most "
            f"{MAX_CLASSES} classes. Name the column of labels with --label."
        )
    if variants := [
        f"{label!r} as {name!r}"
        for label, name in class_by_value.items()
        if fold_case(label) != fold_case(name)
    ]:
        notes.append(
            f"In {column!r}, spellings that differ in separators are one class: {', '.join(variants)}."
        )

    final_names = {name: name for name in classes}
    binary_classes = None
    if options.positive:
        positives = _find_positive_classes(column, classes, options)
        negatives = [name for name in classes if name not in positives]
        if not negatives:
            raise DataError(f"--positive names every class of {column!r}, which leaves no negative one.")
        binary_classes = (" or ".join(negatives), " or ".join(positives))
        final_names = {name: binary_classes[name in positives] for name in classes}
        positive_keys = set(map(get_label_key, positives))
        notes += [
            f"In {column!r}, {name!r} is read as one class, and is negative. --positive={name!r} adds it."
            for name in negatives
            if positive_keys.intersection(map(get_label_key, DELIMITER.split(name)))
            and not DECIMAL_COMMA.fullmatch(name)
        ]
    class_by_value = {label: final_names.get(name, "") for label, name in class_by_value.items()}
    return LabelMapping(class_by_value, binary_classes, notes)


def create_task(
    column: str, class_counts: Mapping[str, int], mapping: LabelMapping
) -> tuple[Task, list[str]]:
    """Return the task of the classes in `class_counts`, and a note on its positive class if it has one."""
    if mapping.binary_classes:
        note = f"The positive class of {column!r} is {mapping.binary_classes[1]!r}, as named."
        return Task(mapping.binary_classes), [note]
    classes = _sort_classes([name for name in class_counts if name])
    if len(classes) != 2:
        return Task(tuple(classes)), []
    positive, reason = choose_positive_class({name: class_counts[name] for name in classes})
    note = f"The positive class of {column!r} is {positive!r}, {reason}. --positive names another."
    return Task(tuple(sorted(classes, key=lambda name: name == positive))), [note]


def _sum_counts(cell_counts: Mapping[str, int], label_by_cell: Mapping[str, str]) -> Counter[str]:
    label_counts: Counter[str] = Counter()
    for cell, count in cell_counts.items():
        label_counts[label_by_cell[cell]] += count
    return label_counts


def _sort_classes(names: Sequence[str]) -> list[str]:
    return sorted(names, key=float if all(NUMBER.fullmatch(name) for name in names) else fold_case)


def _find_positive_classes(column: str, classes: Sequence[str], options: LabelOptions) -> list[str]:
    class_keys = {get_label_key(name) for name in classes}
    for name in options.positive:
        if get_label_key(name) not in class_keys:
            raise DataError(
                f"--positive names {name!r}, and {column!r} holds: {', '.join(classes[:MAX_CLASSES])}."
            )
    positive_keys = {get_label_key(name) for name in options.positive}
    return [name for name in classes if get_label_key(name) in positive_keys]


def _find_missing_labels(
    column: str, label_counts: Mapping[str, int], options: LabelOptions
) -> tuple[list[str], list[str]]:
    """Return the labels that mean "no label", and a note on each of them and on each ambiguous one."""
    missing_keys = {get_label_key(label) for label in options.missing}
    kept_keys = {get_label_key(label) for label in (*options.keep, *options.positive)}
    missing_labels = [label for label in label_counts if get_label_key(label) in missing_keys]
    notes = [
        f"In {column!r}, {label!r} ({label_counts[label]:,}) is read as no label, as named."
        for label in missing_labels
    ]
    other_counts = {label: count for label, count in label_counts.items() if label not in missing_labels}
    for label, interpretation in interpret_placeholders(
        other_counts, f"{options.table_name} {column}"
    ).items():
        if get_label_key(label) in kept_keys:
            continue
        subject = f"In {column!r}, {label!r} ({label_counts[label]:,})"
        if interpretation == Interpretation.MISSING:
            missing_labels.append(label)
            notes.append(f"{subject} is read as no label. If it is a class, give --keep={label!r}.")
        elif interpretation == Interpretation.AMBIGUOUS:
            notes.append(f"{subject} is read as a class. If it means no label, give --missing={label!r}.")
    return missing_labels, notes


def _map_label_lists(
    column: str, cell_counts: Mapping[str, int], lists: Mapping[str, list[str]], options: LabelOptions
) -> LabelMapping:
    """Return the binary mapping of a multi-label column. `lists` has the cells that are lists."""
    example = max(sorted(lists), key=lambda cell: (len(lists[cell]) != 1, len(lists[cell])))
    problem = f"The cells of {column!r} are lists, such as {example[:60]}, and a list is not a class."
    votes_advice = f"If they are annotators' votes, give --votes {column!r} in place of --label."
    keep_advice = "If such a value is one class, name it with --keep."
    if any(len(set(map(get_label_key, labels))) < len(labels) for labels in lists.values()):
        raise DataError(f"{problem} {votes_advice} {keep_advice} Otherwise, put each task in its own column.")
    if not options.positive:
        empty_advice = (
            " If an empty list means no label, give --missing='[]'." if [] in lists.values() else ""
        )
        raise DataError(
            f"{problem} If they are a post's labels, name the one to detect with --positive. "
            f"{votes_advice} {keep_advice}{empty_advice}"
        )

    missing_cells, notes = _find_missing_labels(
        column, {cell: count for cell, count in cell_counts.items() if cell}, options
    )
    labels_by_cell = {
        cell: lists.get(cell, [cell]) for cell in cell_counts if cell and cell not in missing_cells
    }
    spelling_by_key = {get_label_key(label): label for labels in labels_by_cell.values() for label in labels}
    positives = _find_positive_classes(column, sorted(filter(None, spelling_by_key.values())), options)
    positive_keys = {get_label_key(name) for name in positives}
    binary_classes = (f"not {' or '.join(positives)}", " or ".join(positives))
    class_by_value = dict.fromkeys(cell_counts, "") | {
        cell: binary_classes[any(get_label_key(label) in positive_keys for label in labels)]
        for cell, labels in labels_by_cell.items()
    }
    notes.append(
        f"The cells of {column!r} are lists. A row is positive if its list holds {binary_classes[1]!r}."
    )
    return LabelMapping(class_by_value, binary_classes, notes)
