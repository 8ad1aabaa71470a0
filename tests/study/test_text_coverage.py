"""Unreadable scripts and truncated texts: detection, the choice of an encoder, and the notes."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from incongruity import Study
from incongruity.encoders.coverage import count_text_problems
from incongruity.encoders.text import TextConfig
from incongruity.errors import DataError
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import MINILM, MULTILINGUAL_MINILM, PROFILES, FallbackEncoder, load_profile
from incongruity.study.text_coverage import adapt_text_encoder

ENGLISH = "The weather in our town is very good today"
THAI = "วันนี้อากาศในเมืองของเราดีมาก"
HINDI = "आज हमारे शहर में मौसम बहुत अच्छा है"
RUSSIAN = "Сегодня в нашем городе хорошая погода"
CHEROKEE = "ᎣᏏᏲ ᏙᎯᏧ ᎣᏍᏓ ᎢᎦ"  # in no multilingual encoder's vocabulary
OTHER_SCRIPTS = {
    "thai": THAI,
    "hindi": HINDI,
    "russian": RUSSIAN,
    "arabic": "الطقس في مدينتنا جميل اليوم",
    "chinese": "今天我们城市的天气很好",
    "korean": "오늘 우리 동네 날씨가 아주 좋아요",
    "with a link": "@someone_else_entirely ดีมาก https://example.org/a/long/path",
}
READABLE = {
    "empty": "",
    "emoji": "😂😂😂 ❤️❤️❤️",
    "emoticon": r"¯\_(ツ)_/¯",
    "foreign word": f"{ENGLISH} ดีมาก",
    "accents": "Hôm nay trời rất đẹp, café déjà vu",
}


def adapt(model, texts, settings=(), **profile_fields):
    profile = replace(load_profile("demo", settings), **profile_fields)
    recipe, notes = adapt_text_encoder(catalogue(profile)[model], profile, texts, settings)
    return recipe, "\n".join(notes)


@pytest.mark.parametrize("name", [MINILM.name, "FacebookAI/roberta-base"])
class TestEnglishEncoder:
    @pytest.mark.parametrize("text", OTHER_SCRIPTS.values(), ids=OTHER_SCRIPTS)
    def test_another_script_is_unreadable(self, name, text):
        assert count_text_problems(TextConfig(name, max_tokens=256), [text, ENGLISH]) == {"unreadable": 1}

    @pytest.mark.parametrize("text", READABLE.values(), ids=READABLE)
    def test_a_latin_text_is_readable(self, name, text):
        assert not count_text_problems(TextConfig(name), [text])


def test_a_multilingual_encoder_reads_other_scripts():
    assert not count_text_problems(TextConfig(MULTILINGUAL_MINILM), list(OTHER_SCRIPTS.values()))


def test_only_a_text_above_the_limit_is_truncated():
    assert count_text_problems(MINILM, ["red " * 78, "red " * 79, "!" * 78, "!" * 79]) == {"truncated": 2}


def test_no_texts_have_no_problems():
    assert not count_text_problems(MINILM, [])


@pytest.mark.parametrize("model", ["best", "text_bert", "hcig", "linear_probe", "dgp", "video", "multitask"])
def test_an_encoder_that_cannot_read_the_script_is_replaced_and_announced(model):
    recipe, notes = adapt(model, [THAI] * 10)
    assert recipe.text == replace(adapt(model, [ENGLISH])[0].text, name=MULTILINGUAL_MINILM)
    assert "10 of 10 texts (100.0 %), so the text encoder is paraphrase-multilingual-MiniLM-L12-v2" in notes


def test_every_stage_of_a_chain_gets_the_replacement():
    stage, names = adapt("mvp4", [RUSSIAN])[0], []
    while stage:
        names.append(stage.text.name)
        stage = stage.start
    assert names == [MULTILINGUAL_MINILM] * 3


def test_english_with_emoji_and_foreign_words_has_no_note():
    recipe, notes = adapt("text_bert", [ENGLISH, *READABLE.values()])
    assert (recipe.text.name, notes) == (MINILM.name, "")


def test_a_small_unreadable_minority_is_reported():
    recipe, notes = adapt("text_bert", [ENGLISH] * 9 + [THAI])
    assert recipe.text.name == MINILM.name and "cannot read the script of 1 of 10 texts (10.0 %)" in notes


def test_a_large_unreadable_minority_gets_the_replacement():
    assert adapt("text_bert", [ENGLISH] * 7 + [THAI] * 3)[0].text.name == MULTILINGUAL_MINILM


def test_a_large_unreadable_part_of_each_text_is_reported():
    assert "% of the texts' letters" in adapt("text_bert", [f"{ENGLISH} {THAI}"])[1]


@pytest.mark.parametrize("text", [THAI, HINDI], ids=["unknown tokens", "stripped vowel signs"])
def test_a_named_encoder_that_loses_the_text_is_refused(text):
    with pytest.raises(DataError, match=f"Use --set baseline_text.name={MULTILINGUAL_MINILM}, which reads"):
        adapt("text_bert", [text], [f"baseline_text.name={MINILM.name}"])


def test_a_named_byte_level_encoder_is_kept_and_reported():
    recipe, notes = adapt("text_bert", [THAI], ["baseline_text.name=FacebookAI/roberta-base"])
    assert recipe.text.name == "FacebookAI/roberta-base" and "roberta-base cannot read the script" in notes


def test_the_default_model_keeps_a_named_encoder_since_its_ngrams_read_any_script():
    recipe, notes = adapt("best", [THAI], [f"best_text.name={MINILM.name}"])
    assert recipe.text.name == MINILM.name and "n-grams still read them" in notes


def test_the_multitask_model_keeps_a_named_encoder():
    settings = [f"baseline_text.name={MINILM.name}"]
    profile = load_profile("demo", settings)
    replaced = replace(catalogue(profile)["multitask"], text=profile.multilingual_text)
    assert adapt_text_encoder(replaced, profile, [ENGLISH] * 9 + [THAI], settings)[0].text.name == MINILM.name


def test_the_english_ablation_keeps_its_encoder():
    assert adapt("multitask-english", [THAI])[0].text.name == MINILM.name


def test_a_replacement_that_cannot_read_the_script_is_skipped(encoders):
    recipe, _ = adapt("text_bert", [THAI], multilingual_text=TextConfig(encoders.text))
    assert recipe.text.name == MULTILINGUAL_MINILM


def test_a_script_that_no_encoder_reads_is_refused():
    with pytest.raises(DataError, match="--model tfidf read any script"):
        adapt("text_bert", [CHEROKEE])


def test_a_replacement_that_cannot_be_loaded_is_reported(tmp_path):
    recipe, notes = adapt("best", [THAI], best_multilingual_text=FallbackEncoder(str(tmp_path)))
    assert recipe.text.name == MULTILINGUAL_MINILM and "cannot be loaded" in notes


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("hcig", "80 tokens. --set text.max_tokens"),
        ("mvp1", "80 tokens. --set ladder_text.max_tokens"),
        ("dgp", "80 tokens. --set dgp_text.max_tokens"),
        ("best", "16,384 tokens. --set best_text.max_tokens"),
        ("video", "16,384 tokens. --set long_text.max_tokens"),
    ],
)
def test_the_truncated_share_is_reported_with_its_setting(model, expected):
    _, notes = adapt(model, [ENGLISH] * 3 + ["red " * 17_000])
    assert f"1 of 4 texts (25.0 %) are truncated at {expected}" in notes


@pytest.fixture(scope="module")
def thai_study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("thai")
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list(THAI), 30)) for _ in range(75)]
    texts += [" ".join(rng.choice(ENGLISH.split(), 100)) + f" {index}" for index in range(25)]
    pd.DataFrame({"text": texts, "label": [0, 1] * 50}).to_csv(directory / "posts.csv", index=False)
    with patch.dict(PROFILES, cpu=PROFILES["demo"]):  # small encoders, without naming them in settings
        return Study("cpu", directory / "posts.csv", directory / "study")


@pytest.mark.parametrize(
    ("model", "expected"),
    [("best", MULTILINGUAL_MINILM), ("best-linear_probe", MULTILINGUAL_MINILM), ("text_bert", MINILM.name)],
)
def test_a_study_replaces_only_its_own_models_encoder(thai_study, model, expected):
    runs = thai_study.runs(thai_study.corpora["posts"], thai_study.recipes[model])
    assert {run.recipe.text.name for run in runs} == {expected}


def test_a_study_reports_the_text_coverage_of_a_dataset(thai_study):
    replacement, truncated, unreadable = thai_study.describe_text_coverage(thai_study.corpora["posts"])
    assert "so the text encoder is paraphrase-multilingual-MiniLM-L12-v2" in replacement
    assert "25.0 % at ladder_text.max_tokens=80" in truncated
    assert unreadable == "Texts in an unreadable script: 75.0 % for all-MiniLM-L6-v2."
