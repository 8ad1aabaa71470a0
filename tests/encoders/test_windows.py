"""Texts that are longer than one window."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from incongruity import predict, train
from incongruity.encoders.pooled import PooledTextConfig
from incongruity.encoders.text import TextConfig
from incongruity.encoders.windows import WINDOWS_PER_BATCH, split_into_windows
from incongruity.errors import EncoderError, SettingError
from incongruity.study.catalogue import catalogue
from incongruity.study.profiles import MINILM, PROFILES, load_profile
from support import tiny

WINDOW_TOKENS = 32
WORDS = tiny.WORDS.split()[1:]  # one token each


def generate_text(word_count, seed=0):
    return " ".join(np.random.default_rng(seed).choice(WORDS, word_count))


@torch.no_grad()
def encode(encoder, texts):
    states = encoder(*encoder.prepare(texts))
    return [hidden[present] for hidden, present in zip(states.hidden, states.present, strict=True)]


@pytest.fixture(scope="module", params=["tokens", "pooled"])
def encoder(request, encoders):
    config = TextConfig(encoders.text)
    if request.param == "pooled":
        config = PooledTextConfig(encoders.text, precision="float32")
    return replace(config, max_tokens=4096, window_tokens=WINDOW_TOKENS).load().eval()


@pytest.mark.parametrize("length", [11, 12, 18, 19, 100])
def test_windows_cover_each_token_once(length):
    token_ids = torch.arange(length)
    windows = split_into_windows(token_ids, 10)
    assert torch.cat([window[1:-1] for window in windows]).tolist() == token_ids[1:-1].tolist()
    assert all(len(window) <= 10 and window[[0, -1]].tolist() == [0, length - 1] for window in windows)


def test_a_short_text_has_the_embedding_of_a_single_pass(encoder):
    single_pass = replace(encoder.config, max_tokens=80, window_tokens=None).load().eval()
    texts = ["", generate_text(20)]
    for actual, expected in zip(encode(encoder, texts), encode(single_pass, texts), strict=True):
        assert torch.equal(actual, expected)


def test_an_embedding_does_not_depend_on_the_batch(encoder):
    texts = [generate_text(word_count) for word_count in (700, 0, 29, 30, 31, 5, 100)]
    for text, actual in zip(texts, encode(encoder, texts), strict=True):
        torch.testing.assert_close(actual, encode(encoder, [text])[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("index", [1, 1500, 2999])
def test_every_part_of_a_long_text_changes_its_embedding(encoder, index):
    words = generate_text(3000).split()
    changed = [*words[:index], "kite" if words[index] != "kite" else "badge", *words[index + 1 :]]
    first, second = encode(encoder, [" ".join(words), " ".join(changed)])
    assert (first - second).abs().amax(1).min() > 1e-5


def test_the_last_sentence_is_not_diluted_by_length(encoder):
    def measure_effect(word_count):
        text = generate_text(word_count)
        first, second = encode(encoder, [f"{text} red red red red", f"{text} blue blue blue blue"])
        return (first - second).norm()

    assert measure_effect(3000) > measure_effect(100) / 4


def test_the_encoder_gets_bounded_batches_and_each_token_once(encoder):
    shapes = []
    with encoder.model.register_forward_pre_hook(
        lambda module, args, kwargs: shapes.append(kwargs["input_ids"].shape), with_kwargs=True
    ):
        states = encode(encoder, [generate_text(3000, seed) for seed in range(3)])
    assert max(shape.numel() for shape in shapes) <= WINDOWS_PER_BATCH * WINDOW_TOKENS
    assert sum(shape.numel() for shape in shapes) < 1.15 * 3 * 3000
    assert max(map(len, states)) <= 3


def test_fine_tuning_has_gradients_from_the_middle_of_a_long_text(encoders):
    encoder = TextConfig(encoders.text, tuned=True, max_tokens=4096, window_tokens=WINDOW_TOKENS).load()
    encoder(*encoder.prepare(["red " * 600 + "kite" + " red" * 600])).summary[0, 0].backward()
    (kite,) = encoder.tokenizer.inner(" kite", add_special_tokens=False)["input_ids"]
    assert encoder.model.get_input_embeddings().weight.grad[kite].abs().sum() > 0


def test_a_limit_above_the_encoders_own_needs_windows():
    with pytest.raises(EncoderError, match="reads at most 512 tokens"):
        replace(MINILM, max_tokens=600).load()


def test_a_lora_encoder_refuses_windows():
    with pytest.raises(SettingError, match=r"ladder_text\.window_tokens"):
        load_profile("demo", ["ladder_text.window_tokens=64"])


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("model", ["best", "video", "multitask"])
def test_models_whose_source_fixes_no_length_read_long_texts(profile, model):
    assert catalogue(PROFILES[profile])[model].text.max_tokens == 16_384


@pytest.mark.parametrize(("model", "max_tokens"), [("hcig", 80), ("text_bert", 80), ("mvp1", 128)])
def test_the_paper_profile_keeps_the_sources_lengths(model, max_tokens):
    config = catalogue(PROFILES["paper"])[model].text
    assert (config.max_tokens, config.window_tokens) == (max_tokens, None)


@pytest.mark.parametrize("group", ["long_text", "baseline_text"])
def test_a_setting_changes_the_video_models_limit(group):
    assert catalogue(load_profile("cpu", [f"{group}.max_tokens=200"]))["video"].text.max_tokens == 200


@pytest.mark.parametrize(("model", "settings"), [("text_bert", []), ("best", ["best.ngrams=false"])])
def test_a_saved_model_reads_the_sentence_at_the_end(model, settings, tmp_path):
    endings = ["You are kind and lovely.", "You are stupid and rotten."]
    posts = pd.DataFrame(
        {"text": f"{generate_text(140, index)}. {endings[index % 2]}", "label": index % 2}
        for index in range(120)
    )
    trained = train(posts[:100], tmp_path / "model", model=model, profile="demo", settings=settings)
    assert roc_auc_score(posts["label"][100:], predict(trained, posts[100:][["text"]])["prob"]) > 0.9
