"""The help texts of the command-line options that describe a table."""

# Option: its value's name in the help, and what it is.
TABLE_OPTIONS = {
    "text": ("COLUMN", "The posts' texts."),
    "image": (
        "COLUMN",
        "The images: file names, or embedded ones. By default, the one column that has them.",
    ),
    "images": ("DIR", "The directory that those names start from. By default, the table's."),
    "id": ("COLUMN", "The ids. Without one, rows are numbered from 1."),
    "encoding": ("NAME", "Of a text file that is neither Unicode nor Windows-1252, such as cp1251."),
    "video": ("COLUMN", "The clips' file names."),
    "ocr": ("COLUMN", "The words on each image, for DGP. For memes, name the texts' column again."),
    "label": ("COLUMN", "The labels, or a benchmark's task. Repeatable: the first is the main task."),
    "positive": ("CLASS", "The positive class. Repeatable: all other classes become the negative one."),
    "missing": ("LABEL", "A value that means no label, and is not a class. Repeatable."),
    "keep": (
        "LABEL",
        "A value that is a class, although it looks like a placeholder, as -1 does. Repeatable.",
    ),
    "split": ("COLUMN", "train, val or test. As for any column, none ignores it."),
    "splits": ("VALUE=SPLIT", "Maps split values or file names, as in 0=train,1=val,2=test. Repeatable."),
    "group": (
        "COLUMN",
        "Rows with one value are not both trained and tested on. By default, an author or thread column.",
    ),
    "votes": (
        "COLUMN",
        "An annotator's labels, or a list per cell. Without labels, the majority decides. Repeatable.",
    ),
}
REPEATABLE = ("label", "positive", "votes", "missing", "keep", "splits")
