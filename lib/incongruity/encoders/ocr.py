"""The words printed on a picture: the dataset's own, or else RapidOCR's, or for Indic scripts Tesseract's."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import pandas as pd
import regex
import torch
from PIL import Image

from incongruity.data.features import OCR
from incongruity.data.images import open_image
from incongruity.encoders.words import Read, WordsConfig
from incongruity.errors import EncoderError
from incongruity.fingerprint import code_digest, digest, versions

# Tesseract's language for each script that RapidOCR's wheel has no weights for. Bodo is in Devanagari.
INDIC = {
    **{"DEVANAGARI": "hin", "BENGALI": "ben", "GUJARATI": "guj", "GURMUKHI": "pan", "ORIYA": "ori"},
    **{"TAMIL": "tam", "TELUGU": "tel", "KANNADA": "kan", "MALAYALAM": "mal"},
}
RAPID = ""  # in place of a language
MIN_SIDE, MAX_SIDE = 448, 1280
MIN_CONFIDENCE = 50  # of a word, for Tesseract, which otherwise finds letters in any texture
LOOKALIKES = str.maketrans("0l15", "oiis")
LONG_WORD = 5  # letters, for each misread one that is forgiven
SEARCHED = 5000  # characters of a text, more than an encoder reads


@dataclass(frozen=True)
class OcrConfig(WordsConfig):
    """A picture is read in the script of its post's text, unless `language` names one of Tesseract's.

    A dataset's own OCR column is taken as it is: a blank means no print. Without `run`, none is read.
    """

    run: bool = True
    language: str | None = None

    column: ClassVar[str] = "image"

    def key(self, hint: str) -> str:
        engine = versions("rapidocr") if hint == RAPID else _installed(hint)
        return digest(code_digest(__name__), versions("pillow"), engine)

    def load(self) -> Read:
        return read_print

    def hints(self, table: pd.DataFrame, printed: bool) -> Sequence[str | None]:
        if OCR in table or not self.run:
            return [None] * len(table)
        return [None if printed and text else self.language or language_of(text) for text in table["text"]]

    def join(self, table: pd.DataFrame, readings: Sequence[str]) -> list[str]:
        return [joined(*pair) for pair in zip(table["text"], table.get(OCR, readings), strict=True)]


def joined(text: str, printed: str) -> str:
    """The text, and then what is printed and is not in it.

    Of a line that is mostly in the text, only the new words are added. They may be misreadings, but they may
    also be the one word that turns the sense round.
    """
    own = [_letters(word) for word in text[:SEARCHED].split()]
    known, glued, new = {"", *own, *_words(text[:SEARCHED])}, "".join(own), []

    def is_held(letters: str) -> bool:
        """OCR loses spaces and misreads letters, so a long word may lie anywhere, and differ a little."""
        slips = min(len(letters) // LONG_WORD, 3)
        return letters in known or bool(slips and regex.search(f"(?:{letters}){{e<={slips}}}", glued))

    for line in printed[:SEARCHED].splitlines():
        fresh = [word for word in line.split() if not is_held(_letters(word))]
        mostly_new = len(_letters("".join(fresh))) > len(_letters(line)) / 3
        new += line.split() if mostly_new else fresh
    return " ".join([text, *new]).strip()


def language_of(text: str) -> str:
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in text)
    return next(
        (INDIC[script] for script, count in scripts.most_common() if script in INDIC and count > 2), RAPID
    )


def read_print(path: str, language: str) -> str:
    """A line of text for each line of print."""
    picture = open_image(path, MAX_SIDE)
    scale = min(max(MIN_SIDE / min(picture.size), 1), MAX_SIDE / max(picture.size))
    size = (max(round(picture.width * scale), 32), max(round(picture.height * scale), 32))
    picture = picture.resize(size, Image.Resampling.BICUBIC)
    return "\n".join(_rapid()(picture).txts or ()) if language == RAPID else _tesseract(picture, language)


def _words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text).casefold().translate(LOOKALIKES)
    return list(regex.findall(r"[\p{L}\p{M}\p{N}]+", folded))


def _letters(text: str) -> str:
    return "".join(_words(text))


@cache
def _rapid() -> Any:
    from rapidocr import RapidOCR

    settings = {
        "Global.log_level": "error",
        "Det.limit_side_len": 32,  # or it would enlarge the picture again
        "EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads(),
    }
    return RapidOCR(params=settings)


@cache
def _installed(language: str) -> tuple[str, str]:
    """Tesseract's version, and the languages to give it: memes mix in English."""
    import pytesseract

    try:
        installed = pytesseract.get_languages()
    except pytesseract.TesseractNotFoundError:
        installed = []
    if absent := [each for each in language.split("+") if each not in installed]:
        raise EncoderError(
            f"Reading these pictures needs Tesseract with the language {absent[0]!r}, which is not here. "
            f"On Debian or Ubuntu: apt install tesseract-ocr tesseract-ocr-{absent[0]}. Or give the "
            "pictures' text in a column called ocr."
        )
    return str(pytesseract.get_tesseract_version()), f"{language}+eng" if "eng" in installed else language


def _tesseract(picture: Image.Image, language: str) -> str:
    import pytesseract

    found = pytesseract.image_to_data(picture, _installed(language)[1], output_type=pytesseract.Output.DICT)
    words = pd.DataFrame(found).query(f"conf >= {MIN_CONFIDENCE}").astype({"text": str})
    return "\n".join(words.groupby(["block_num", "par_num", "line_num"])["text"].agg(" ".join))
