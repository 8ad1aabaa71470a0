import shutil
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont

from incongruity import read_dataset
from incongruity.encoders import ocr, speech
from incongruity.encoders.ocr import OcrConfig, joined
from incongruity.encoders.speech import SpeechConfig
from incongruity.errors import EncoderError
from support import clips

DEVANAGARI = Path("/usr/share/fonts/truetype/lohit-devanagari/Lohit-Devanagari.ttf")
HINDI = "आज मौसम बहुत अच्छा है"


def printed(path, words, font=None):
    picture = Image.new("RGB", (640, 240), "white")
    ImageDraw.Draw(picture).text((30, 60), words, "black", font or ImageFont.load_default(44), spacing=20)
    picture.save(path)
    return str(path)


def texts(frame, **options):
    corpus = read_dataset(frame.assign(label=frame.index % 2), **options)
    return OcrConfig().complete(corpus.table, corpus.printed)


@pytest.mark.parametrize(
    ("text", "found", "whole"),
    [
        ("When the bus is late again", "WHENTHE BUS 1S\nLATE AGAIN!", "When the bus is late again"),
        (
            "When the bus is late",
            "WHEN THE BUS IS LATE\nbus stop closed",
            "When the bus is late bus stop closed",
        ),
        (
            "lovely weather",
            "severe weather warning in force",
            "lovely weather severe weather warning in force",
        ),
        ("I love Mondays", "I hate Mondays", "I love Mondays hate"),
        ("so proud of our town", "not proud of our town", "so proud of our town not"),
        ("I know this is fine", "NO", "I know this is fine NO"),
        ("ok", "OK\n...", "ok"),
        ("", "a sign", "a sign"),
        (HINDI, "आज मौसम बहुत अच्चा है", HINDI),
    ],
)
def test_only_print_that_the_text_lacks_is_joined_to_it(text, found, whole):
    assert joined(text, found) == whole


def test_rapidocr_reads_each_picture_once_and_a_datasets_own_text_comes_first(tmp_path, empty_cache):
    sign, blank = printed(tmp_path / "a.png", "ROAD CLOSED\nuntil Monday"), printed(tmp_path / "b.png", "")
    frame = pd.DataFrame(
        {"text": ["Great start", "road closed until monday", "hm"], "image": [sign, sign, blank]}
    )
    with patch.object(ocr, "read_print", wraps=ocr.read_print) as reading:
        for _ in range(2):
            assert texts(frame) == ["Great start ROAD CLOSED until Monday", "road closed until monday", "hm"]
    assert reading.call_count == 2

    with patch.object(ocr, "read_print", side_effect=AssertionError):
        own, fresh = "word " * 60 + "end", printed(tmp_path / "c.png", "NEVER READ")
        frame["image"] = fresh
        assert texts(frame.assign(OCR=[own, "", ""]))[:2] == [
            f"Great start {own}",
            "road closed until monday",
        ]
        assert texts(frame, ocr="text") == frame["text"].tolist()


def test_posts_with_no_text_and_the_same_ocr_text_are_copies():
    frame = pd.DataFrame({"text": ["", "", "a", "b"], "ocr": ["A sign!", "a sign"] * 2, "label": [0, 1] * 2})
    assert read_dataset(frame).table["group"].tolist() == ["1", "1", "3", "4"]


@pytest.mark.skipif(not (shutil.which("tesseract") and DEVANAGARI.exists()), reason="see .ci/run")
def test_tesseract_reads_the_picture_of_a_post_in_devanagari(tmp_path):
    sign = printed(tmp_path / "a.png", HINDI, ImageFont.truetype(DEVANAGARI, 52))
    found, _ = texts(pd.DataFrame({"text": ["देखो ज़रा", "x"], "image": sign}))
    assert found.startswith("देखो ज़रा") and "बहुत" in found


def test_a_missing_tesseract_language_says_what_to_install(tmp_path):
    with pytest.raises(EncoderError, match="tesseract-ocr-xyz"):
        ocr.read_print(printed(tmp_path / "a.png", "a"), "xyz")


def test_only_a_clip_with_sound_and_no_caption_is_transcribed_and_once(tmp_path, empty_cache):
    sounds = {"said.mp4": 440, "heard.mp4": 880, "silent.mp4": 0, "mute.mp4": None}
    paths = [str(clips.write(tmp_path / name, 0.5, hertz=hertz)) for name, hertz in sounds.items()]
    table = read_dataset(
        pd.DataFrame({"text": ["own", " ", "", ""], "video": paths, "label": [0, 1] * 2})
    ).table
    with patch.object(speech, "_transcribe", return_value=" some  words") as whisper:
        for _ in range(2):
            assert SpeechConfig("openai/whisper-tiny").complete(table, False) == ["own", "some words", "", ""]
    assert whisper.call_count == 1


def test_whisper_hears_most_of_real_captions(real_corpora):
    table = real_corpora["sarcasm_clips"].table.iloc[:6]
    heard = SpeechConfig("openai/whisper-tiny").complete(table.assign(text=""), False)
    assert (
        sum(
            len(joined(said, words)) < 1.25 * len(said) < 2 * len(words)
            for said, words in zip(table["text"], heard, strict=True)
        )
        >= 4
    )
